---
# Not `always`: max_fail_percentage overlooks a host whose last task succeeds, and would start the next wave.
- name: Provision, and publish the outcome in any case
  block:
    - name: Make the cluster match its spec
      converge.eks.eks_provision:
        spec: "{{ provision_spec }}"
        cluster_name: "{{ provision_cluster_name }}"
        region: "{{ provision_region or omit }}"
        connection: "{{ provision_aws }}"
        kubernetes: "{{ provision_kubernetes }}"
        account_id: "{{ provision_account_id }}"
        spec_file: "{{ provision_spec_file }}"
        save_plan: "{{ provision_save_plan }}"
        plan_markdown: "{{ provision_plan_markdown }}"
        fail_on_change: "{{ provision_fail_on_change }}"
        plan: "{{ provision_plan }}"
        lock: "{{ provision_lock }}"
        lock_timeout: "{{ provision_lock_timeout }}"
        wait_timeout: "{{ provision_wait_timeout or omit }}"
      register: provision_result

    - name: Show the steps
      ansible.builtin.debug:
        msg: "{{ provision_result.steps | map(attribute='resource') | zip(provision_result.steps | map(attribute='summary')) | map('join', ': ') | list }}"
      when: provision_result.steps | length > 0

    - name: Publish the outcome for workflows
      ansible.builtin.set_stats:
        data:
          eks_provision: "{{ provision_result.outcome }}"
          "{{ __provision_job_artifact }}": "{{ provision_result.outcome }}"
        aggregate: true
        per_host: false

  rescue:
    - name: Publish the failure for workflows
      ansible.builtin.set_stats:
        data:
          eks_provision: "{{ provision_result.outcome | default({}) }}"
          "{{ __provision_job_artifact }}": "{{ provision_result.outcome | default({}) }}"
        aggregate: true
        per_host: false

    - name: Fail for this cluster
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg | default('The task failed. See its output above.') }}"
