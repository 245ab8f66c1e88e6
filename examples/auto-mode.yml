---
# EKS runs the nodes, networking, block storage and load balancing, so there are no node groups or add-ons to list.
eks_spec:
  name: auto-mode
  region: eu-west-1
  auto_mode:
    enabled: true
    node_pools: [general-purpose, system]
