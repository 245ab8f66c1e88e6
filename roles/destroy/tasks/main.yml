---
# Ansible counts no change and publishes no artifact for a task that fails. So this one passes, and the last fails for it.
- name: Plan and apply the teardown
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
  failed_when: false

- name: Record a failure
  ansible.builtin.set_fact:
    destroy_result: "{{ destroy_result | combine({'failed': true}) }}"
  when: destroy_result.msg is defined

- name: Report the outcome
  converge.eks.eks_outcome:
    role: destroy
