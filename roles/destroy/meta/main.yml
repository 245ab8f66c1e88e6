---
galaxy_info:
  author: converge.eks contributors
  description: Destroy an EKS cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
