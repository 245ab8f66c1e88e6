---
- name: Make an EKS cluster match its spec
  hosts: "{{ eks_hosts | default('localhost', true) }}"
  serial: "{{ eks_serial | default(1, true) }}"
  max_fail_percentage: 0
  gather_facts: false
  connection: local
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - role: converge.eks.provision
      vars:
        provision_spec: "{{ eks_spec | default('') }}"
        provision_cluster_name: "{{ eks_cluster_name | default('') }}"
        provision_region: "{{ eks_region | default('') }}"
        provision_aws: "{{ eks_aws | default('') }}"
        provision_account_id: "{{ eks_account_id | default('') }}"
        provision_wait_timeout: "{{ eks_wait_timeout | default('') }}"
