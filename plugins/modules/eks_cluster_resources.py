#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_cluster_resources
short_description: Converge the add-ons and node groups of an EKS cluster together
version_added: 0.1.0
description:
  - Plans every item, refuses before the first write if any is wrong, and then works on independent items at the same time.
  - vpc-cni, kube-proxy and eks-pod-identity-agent come before node groups, and all other add-ons after them.
  - A failure stops what depends on the failed item and lets the rest finish. Removals start only when everything that should exist has succeeded.
author:
  - converge.eks contributors (@converge)
extends_documentation_fragment:
  - converge.eks.connection
  - converge.eks.waiting
  - converge.eks.attributes
  - converge.eks.in_cluster
options:
  addons:
    description:
      - Add-ons. Each item takes the options of M(converge.eks.eks_addon), C(state) included. If omitted, no add-on is touched.
      - The cluster, the connection options, O(wait) and O(wait_timeout) belong to the task, not to an item.
    type: list
    elements: dict
  nodegroups:
    description: Managed node groups. Each item takes the options of M(converge.eks.eks_nodegroup) in the same way. If omitted, no node group is touched.
    type: list
    elements: dict
  purge:
    description:
      - The lists to make exact, by deleting what the cluster has and they lack. If omitted, only items with C(state=absent) are deleted.
      - Naming a list that is not given is refused. Give it empty to delete all.
      - A purged vpc-cni, coredns or kube-proxy keeps running in the cluster, no longer managed by EKS.
    type: list
    elements: str
    choices: [addons, nodegroups]
  concurrency:
    description: How many items may be worked on at once, at least 1. If omitted, 32.
    type: int
seealso:
  - module: converge.eks.eks_addon
  - module: converge.eks.eks_nodegroup
  - module: converge.eks.eks_provision
"""

EXAMPLES = r"""
- name: Give a cluster its nodes and add-ons
  converge.eks.eks_cluster_resources:
    cluster_name: shop
    nodegroups:
      - name: general
        node_role: shop-node
        instance_types: [m7i.large]
        scaling_config: {min_size: 2, max_size: 10}
    addons:
      - name: vpc-cni
      - name: kube-proxy
      - name: coredns
        configuration_values: {replicaCount: 3}

- name: Create a new node group, and only then delete every other
  converge.eks.eks_cluster_resources:
    cluster_name: shop
    nodegroups:
      - name: general-arm
        node_role: shop-node
        ami_type: AL2023_ARM_64_STANDARD
        instance_types: [m7g.large]
        scaling_config: {min_size: 2, max_size: 10}
    purge: [nodegroups]
"""

RETURN = r"""
addons:
  description: The listed add-ons that exist, each with the fields that M(converge.eks.eks_addon) returns.
  returned: on success, when O(addons) is given
  type: list
  elements: dict
nodegroups:
  description: The listed node groups that exist, each with the fields that M(converge.eks.eks_nodegroup) returns.
  returned: on success, when O(nodegroups) is given
  type: list
  elements: dict
steps:
  description: What was done, or in check mode what would be.
  returned: always
  type: list
  elements: dict
  contains:
    resource:
      description: What the step acts on, such as V(nodegroup/general).
      type: str
    action:
      description: The kind of step, such as V(create), V(update), V(tag), V(delete) or V(wait).
      type: str
    summary:
      description: The step in words.
      type: str
update_ids:
  description: The EKS updates that the task started or joined, for M(converge.eks.eks_update_info).
  returned: unless the options are invalid
  type: list
  elements: str
error_code:
  description: AWS's error code, or the status that the resource failed with.
  returned: on a failure that has a code
  type: str
resource_actions:
  description: The AWS actions that the task called.
  returned: on success, with O(debug_botocore_endpoint_logs=true)
  type: list
  elements: str
"""

from ..module_utils._input.options import IN_CLUSTER, WAITING
from ..module_utils._lifecycle.contents import converge_contents
from ..module_utils._lifecycle.lists import OPTIONS
from ..module_utils._module import run_module
from ..module_utils._resources.site import Site


def main() -> None:
    run_module({**IN_CLUSTER, **OPTIONS, **WAITING}, lambda task: converge_contents(task.run, Site(task.aws, task.options["cluster_name"]), task.options))


if __name__ == "__main__":
    main()
