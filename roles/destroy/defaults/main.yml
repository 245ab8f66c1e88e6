---
# Blank means omitted.
destroy_spec: ""
destroy_cluster_name: ""
destroy_region: ""
destroy_aws: ""
destroy_kubernetes: ""
destroy_account_id: ""
destroy_wait_timeout: ""
destroy_confirm: ""
