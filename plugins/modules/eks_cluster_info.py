#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._input.options import text
from ..module_utils._input.values import snake_case
from ..module_utils._module import run_module
from ..module_utils._resources.reports import clusters


def main() -> None:
    run_module({"name": text(aliases=["cluster_name"])}, lambda task: {"clusters": snake_case(clusters(task.aws, task.options.get("name")))})


if __name__ == "__main__":
    main()
