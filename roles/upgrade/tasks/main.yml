---
# Not `always`: max_fail_percentage overlooks a host whose last task succeeds, and would start the next wave.
- name: Upgrade, and publish the outcome in any case
  block:
    - name: Upgrade the cluster
      converge.eks.eks_upgrade:
        spec: "{{ upgrade_spec }}"
        cluster_name: "{{ upgrade_cluster_name }}"
        region: "{{ upgrade_region or omit }}"
        connection: "{{ upgrade_aws }}"
        kubernetes: "{{ upgrade_kubernetes }}"
        account_id: "{{ upgrade_account_id }}"
        spec_file: "{{ upgrade_spec_file }}"
        save_plan: "{{ upgrade_save_plan }}"
        plan_markdown: "{{ upgrade_plan_markdown }}"
        fail_on_change: "{{ upgrade_fail_on_change }}"
        plan: "{{ upgrade_plan }}"
        lock: "{{ upgrade_lock }}"
        lock_timeout: "{{ upgrade_lock_timeout }}"
        wait_timeout: "{{ upgrade_wait_timeout or omit }}"
        version: "{{ upgrade_version }}"
        patch_only: "{{ upgrade_patch_only }}"
        addon_versions: "{{ upgrade_addon_versions }}"
        resolve_conflicts: "{{ upgrade_resolve_conflicts }}"
        parallelism: "{{ upgrade_parallelism }}"
        canary: "{{ upgrade_canary }}"
        force_eviction: "{{ upgrade_force_eviction }}"
        skip_intermediate_rolls: "{{ upgrade_skip_intermediate_rolls }}"
        launch_template_versions: "{{ upgrade_launch_template_versions }}"
        waive_insights: "{{ upgrade_waive_insights }}"
        force: "{{ upgrade_force }}"
        allow_unhealthy: "{{ upgrade_allow_unhealthy }}"
      register: upgrade_result

    - name: Show the steps
      ansible.builtin.debug:
        msg: "{{ upgrade_result.steps | map(attribute='resource') | zip(upgrade_result.steps | map(attribute='summary')) | map('join', ': ') | list }}"
      when: upgrade_result.steps | length > 0

    - name: Publish the outcome for workflows
      ansible.builtin.set_stats:
        data:
          eks_upgrade: "{{ upgrade_result.outcome }}"
          "{{ __upgrade_job_artifact }}": "{{ upgrade_result.outcome }}"
        aggregate: true
        per_host: false

  rescue:
    - name: Publish the failure for workflows
      ansible.builtin.set_stats:
        data:
          eks_upgrade: "{{ upgrade_result.outcome | default({}) }}"
          "{{ __upgrade_job_artifact }}": "{{ upgrade_result.outcome | default({}) }}"
        aggregate: true
        per_host: false

    - name: Fail for this cluster
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg | default('The task failed. See its output above.') }}"
