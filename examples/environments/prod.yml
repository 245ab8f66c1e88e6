---
# Replace the account. A run with the credentials of another is refused.
eks_account_id: "111122223333"
eks_spec:
  name: prod
  tags: {environment: prod}
  deletion_protection: true
  # A list of plain values replaces that of base.yml.
  logging: [api, audit, authenticator]
  network: {nat: per_zone}
  nodegroups:
    # This is merged into the group of that name, and the next is added.
    - name: general
      instance_types: [m7i.2xlarge]
      scaling_config: {min_size: 3, max_size: 30}
    - name: batch
      capacity_type: spot
      scaling_config: {min_size: 0}
  addons:
    - name: coredns
      configuration_values: {replicaCount: 3}
    - eks-pod-identity-agent
