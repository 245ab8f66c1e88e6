#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._input.options import IN_CLUSTER, WAITING
from ..module_utils._module import run_child
from ..module_utils._resources.nodegroup import Nodegroup
from ..module_utils._resources.nodegroup_fields import OPTIONS


def main() -> None:
    run_child({**IN_CLUSTER, **OPTIONS, **WAITING}, Nodegroup)


if __name__ == "__main__":
    main()
