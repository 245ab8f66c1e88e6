---
# What every environment shares. Give it first, and then one environment's file:
#   ansible-playbook converge.eks.provision -e eks_spec_file=base.yml,prod.yml
eks_spec:
  region: eu-west-1
  version: "1.35"
  tags: {team: platform}
  logging: [api, audit]
  network: {nat: single}
  nodegroup_defaults:
    instance_types: [m7i.large]
    scaling_config: {min_size: 2, max_size: 4}
    node_repair_config: {enabled: true}
  nodegroups:
    - name: system
      labels: {tier: system}
    - name: general
  addons:
    - vpc-cni
    - kube-proxy
    - name: coredns
      configuration_values: {replicaCount: 2}
  purge: [nodegroups]
