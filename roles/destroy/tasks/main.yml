---
# Not `always`: max_fail_percentage overlooks a host whose last task succeeds, and would start the next wave.
- name: Destroy, and publish the outcome in any case
  block:
    - name: Destroy the cluster
      converge.eks.eks_destroy:
        spec: "{{ destroy_spec }}"
        cluster_name: "{{ destroy_cluster_name }}"
        region: "{{ destroy_region or omit }}"
        connection: "{{ destroy_aws }}"
        kubernetes: "{{ destroy_kubernetes }}"
        account_id: "{{ destroy_account_id }}"
        spec_file: "{{ destroy_spec_file }}"
        save_plan: "{{ destroy_save_plan }}"
        plan_markdown: "{{ destroy_plan_markdown }}"
        fail_on_change: "{{ destroy_fail_on_change }}"
        plan: "{{ destroy_plan }}"
        lock: "{{ destroy_lock }}"
        lock_timeout: "{{ destroy_lock_timeout }}"
        wait_timeout: "{{ destroy_wait_timeout or omit }}"
        confirm: "{{ destroy_confirm }}"
      register: destroy_result

    - name: Show the steps
      ansible.builtin.debug:
        msg: "{{ destroy_result.steps | map(attribute='resource') | zip(destroy_result.steps | map(attribute='summary')) | map('join', ': ') | list }}"
      when: destroy_result.steps | length > 0

    - name: Publish the outcome for workflows
      ansible.builtin.set_stats:
        data:
          eks_destroy: "{{ destroy_result.outcome }}"
          "{{ __destroy_job_artifact }}": "{{ destroy_result.outcome }}"
        aggregate: true
        per_host: false

  rescue:
    - name: Publish the failure for workflows
      ansible.builtin.set_stats:
        data:
          eks_destroy: "{{ destroy_result.outcome | default({}) }}"
          "{{ __destroy_job_artifact }}": "{{ destroy_result.outcome | default({}) }}"
        aggregate: true
        per_host: false

    - name: Fail for this cluster
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg | default('The task failed. See its output above.') }}"
