---
# Ansible counts no change and publishes no artifact for a task that fails. So this one passes, and the last fails for it.
- name: Plan and apply the spec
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
  failed_when: false

- name: Record a failure
  ansible.builtin.set_fact:
    provision_result: "{{ provision_result | combine({'failed': true}) }}"
  when: provision_result.msg is defined

- name: Report the outcome
  converge.eks.eks_outcome:
    role: provision
