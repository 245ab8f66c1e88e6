---
galaxy_info:
  author: converge.eks contributors
  description: Make an EKS cluster match its spec
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
