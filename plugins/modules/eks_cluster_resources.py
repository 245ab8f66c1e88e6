#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._input.options import IN_CLUSTER, WAITING
from ..module_utils._lifecycle.contents import converge_contents
from ..module_utils._lifecycle.lists import OPTIONS
from ..module_utils._module import run_module
from ..module_utils._resources.site import Site


def main() -> None:
    run_module({**IN_CLUSTER, **OPTIONS, **WAITING}, lambda task: converge_contents(task.run, Site(task.aws, task.options["cluster_name"]), task.options))


if __name__ == "__main__":
    main()
