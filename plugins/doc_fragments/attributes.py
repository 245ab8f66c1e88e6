# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    # For modules that write.
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Plans what a real run would do and writes nothing, also when the cluster does not exist yet.
    support: full
  diff_mode:
    description: Shows the fields that differ.
    support: full
  action_group:
    description: Use C(group/converge.eks.eks) in C(module_defaults) to set defaults for this module.
    support: full
    membership: [converge.eks.eks]
"""

    # For modules that only read.
    INFO = r"""
options: {}
attributes:
  check_mode:
    description: Runs in check mode, as it never writes.
    support: full
  diff_mode:
    description: Shows the fields that differ.
    support: N/A
    details: This module changes nothing.
  action_group:
    description: Use C(group/converge.eks.eks) in C(module_defaults) to set defaults for this module.
    support: full
    membership: [converge.eks.eks]
"""
