---
# The subnets and roles are made up. The demo puts stand-ins for them in the sandbox.
eks_spec:
  name: shop
  region: eu-west-1
  version: "1.33"
  role_arn: arn:aws:iam::111122223333:role/shop-cluster
  subnets: [subnet-0aaaaaaaaaaaaaaaa, subnet-0bbbbbbbbbbbbbbbb]
  logging: [api, audit]
  nodegroups:
    - name: general
      node_role: arn:aws:iam::111122223333:role/shop-node
      instance_types: [m7i.large]
      scaling_config: {min_size: 2, max_size: 10}
      labels: {tier: general}
  addons:
    - name: vpc-cni
    - name: kube-proxy
    - name: coredns
      configuration_values: {replicaCount: 3}
  kubeconfig: {path: ~/.kube/config, context: shop}
