---
- name: Run the collection's destroy playbook
  ansible.builtin.import_playbook: converge.eks.destroy
