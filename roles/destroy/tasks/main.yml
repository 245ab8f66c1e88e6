---
- name: Destroy the cluster
  converge.eks.eks_destroy:
    spec: "{{ destroy_spec }}"
    cluster_name: "{{ destroy_cluster_name }}"
    region: "{{ destroy_region or omit }}"
    connection: "{{ destroy_aws }}"
    kubernetes: "{{ destroy_kubernetes }}"
    account_id: "{{ destroy_account_id }}"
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
    aggregate: true
    per_host: false
