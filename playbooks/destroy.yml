---
- name: Destroy an EKS cluster
  hosts: "{{ eks_hosts | default('localhost', true) }}"
  serial: "{{ eks_serial | default(1, true) }}"
  max_fail_percentage: 0
  gather_facts: false
  connection: local
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - role: converge.eks.destroy
      vars:
        destroy_spec: "{{ eks_spec | default('') }}"
        destroy_cluster_name: "{{ eks_cluster_name | default('') }}"
        destroy_region: "{{ eks_region | default('') }}"
        destroy_aws: "{{ eks_aws | default('') }}"
        destroy_account_id: "{{ eks_account_id | default('') }}"
        destroy_wait_timeout: "{{ eks_wait_timeout | default('') }}"
        destroy_confirm: "{{ eks_confirm | default('') }}"
