---
galaxy_info:
  author: converge.eks contributors
  description: Audit EKS clusters and write one report for all of them
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
