#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_cluster_info
short_description: Describe EKS clusters
version_added: 0.1.0
description:
  - Returns one cluster, or every cluster of the account in a region.
author:
  - converge.eks contributors (@converge)
extends_documentation_fragment:
  - converge.eks.connection
  - converge.eks.attributes.info
options:
  name:
    description: The name of a cluster. If omitted, all are returned.
    type: str
    aliases: [cluster_name]
seealso:
  - module: converge.eks.eks_cluster
"""

EXAMPLES = r"""
- name: Describe every cluster in a region
  converge.eks.eks_cluster_info:
    region: eu-west-1
  register: fleet

- name: Show their versions
  ansible.builtin.debug:
    msg: "{{ fleet.clusters | items2dict(key_name='name', value_name='version') }}"
"""

RETURN = r"""
clusters:
  description: The clusters by order of name, each with the fields that M(converge.eks.eks_cluster) returns. Empty if the named one does not exist.
  returned: success
  type: list
  elements: dict
steps:
  description: Empty, as this module only reads.
  returned: always
  type: list
  elements: dict
update_ids:
  description: Empty, as this module only reads.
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

from ..module_utils._input.options import text
from ..module_utils._input.values import snake_case
from ..module_utils._module import run_module
from ..module_utils._resources.reports import clusters


def main() -> None:
    run_module({"name": text(aliases=["cluster_name"])}, lambda task: {"clusters": snake_case(clusters(task.aws, task.options.get("name")))})


if __name__ == "__main__":
    main()
