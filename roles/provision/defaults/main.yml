---
# Blank means omitted.
provision_spec: ""
provision_cluster_name: ""
provision_region: ""
provision_aws: ""
provision_kubernetes: ""
provision_account_id: ""
provision_wait_timeout: ""
