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
        cluster_name: "{{ lookup('converge.eks.eks_play', 'eks_cluster_name') }}"
        region: "{{ lookup('converge.eks.eks_play', 'eks_region') or omit }}"
        connection: "{{ lookup('converge.eks.eks_play', 'eks_aws') }}"
        account_id: "{{ lookup('converge.eks.eks_play', 'eks_account_id') }}"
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
