---
- name: Run the collection's provision playbook
  ansible.builtin.import_playbook: converge.eks.provision
