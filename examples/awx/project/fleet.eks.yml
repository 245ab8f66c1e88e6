---
plugin: converge.eks.eks
regions:
  - eu-west-1
