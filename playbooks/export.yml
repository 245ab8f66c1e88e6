---
- name: Write an EKS cluster out as a spec
  hosts: "{{ query('converge.eks.eks_play', 'hosts') }}"
  serial: "{{ query('converge.eks.eks_play', 'serial') }}"
  max_fail_percentage: 0
  gather_facts: false
  connection: local
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    # Unlike the default filter, this does not hide a variable that refers to an undefined one.
    __eks_given: "{{ query('ansible.builtin.varnames', '^eks_') }}"
    __eks_path: "{{ (eks_spec_path or '') | string | trim if 'eks_spec_path' in __eks_given else '' }}"
  tasks:
    - name: Export the cluster
      converge.eks.eks_export:
        spec: "{{ lookup('converge.eks.eks_play', 'eks_spec') }}"
        cluster_name: "{{ eks_cluster_name if 'eks_cluster_name' in __eks_given else '' }}"
        region: "{{ (eks_region if 'eks_region' in __eks_given else '') or omit }}"
        connection: "{{ lookup('converge.eks.eks_play', 'eks_aws') }}"
        account_id: "{{ eks_account_id if 'eks_account_id' in __eks_given else '' }}"
        # Modules run in this playbook's folder, but a relative path means the user's.
        path: "{{ ['.' | realpath, __eks_path | expanduser] | path_join if __eks_path else '' }}"
      register: export_result

    - name: Show where the spec is
      ansible.builtin.debug:
        msg: "{{ export_result.path }}"

    - name: Publish the outcome for workflows
      ansible.builtin.set_stats:
        data:
          eks_export: "{{ export_result.outcome }}"
        aggregate: true
        per_host: false
