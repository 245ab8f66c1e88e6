---
requires_ansible: ">=2.16.0"
action_groups:
  eks:
    - eks_addon
    - eks_addon_info
    - eks_cluster
    - eks_cluster_info
    - eks_cluster_resources
    - eks_destroy
    - eks_kubeconfig
    - eks_nodegroup
    - eks_nodegroup_info
    - eks_nodegroup_labels
    - eks_provision
    - eks_update_info
