---
# Small and cheap.
eks_spec:
  name: dev
  tags: {environment: dev}
  # null takes out what base.yml gives.
  logging: null
  nodegroup_defaults:
    capacity_type: spot
    scaling_config: {min_size: 1}
