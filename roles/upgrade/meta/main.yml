---
galaxy_info:
  author: converge.eks contributors
  description: Upgrade an EKS cluster with its node groups and add-ons
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
