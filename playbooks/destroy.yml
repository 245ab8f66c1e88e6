---
- name: Destroy an EKS cluster
  hosts: "{{ query('converge.eks.eks_play', 'hosts') }}"
  serial: "{{ query('converge.eks.eks_play', 'serial') }}"
  max_fail_percentage: 0
  # Other strategies ignore max_fail_percentage, and would start the wave after a failed one.
  strategy: ansible.builtin.linear
  gather_facts: false
  connection: local
  become: false
  vars:
    # An inventory's variables beat the keywords above. Another host or user would have other credentials.
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    # Unlike the default filter, this does not hide a variable that refers to an undefined one.
    __eks_given: "{{ query('ansible.builtin.varnames', '^eks_') }}"
  roles:
    - role: converge.eks.destroy
      vars:
        destroy_spec: "{{ lookup('converge.eks.eks_play', 'eks_spec') }}"
        destroy_cluster_name: "{{ lookup('converge.eks.eks_play', 'eks_cluster_name') }}"
        destroy_region: "{{ lookup('converge.eks.eks_play', 'eks_region') }}"
        destroy_aws: "{{ lookup('converge.eks.eks_play', 'eks_aws') }}"
        destroy_kubernetes: "{{ lookup('converge.eks.eks_play', 'eks_kubernetes') }}"
        destroy_account_id: "{{ lookup('converge.eks.eks_play', 'eks_account_id') }}"
        destroy_wait_timeout: "{{ eks_wait_timeout if 'eks_wait_timeout' in __eks_given else '' }}"
        destroy_confirm: "{{ eks_confirm if 'eks_confirm' in __eks_given else '' }}"
        destroy_spec_file: "{{ eks_spec_file if 'eks_spec_file' in __eks_given else '' }}"
        destroy_save_plan: "{{ eks_save_plan if 'eks_save_plan' in __eks_given else '' }}"
        destroy_plan_markdown: "{{ eks_plan_markdown if 'eks_plan_markdown' in __eks_given else '' }}"
        destroy_fail_on_change: "{{ eks_fail_on_change if 'eks_fail_on_change' in __eks_given else '' }}"
        destroy_plan: "{{ eks_plan if 'eks_plan' in __eks_given else '' }}"
        destroy_lock: "{{ eks_lock if 'eks_lock' in __eks_given else '' }}"
        destroy_lock_timeout: "{{ eks_lock_timeout if 'eks_lock_timeout' in __eks_given else '' }}"
