---
# As base.yml, with room for load tests.
eks_spec:
  name: staging
  tags: {environment: staging}
  nodegroups:
    - name: general
      scaling_config: {max_size: 10}
