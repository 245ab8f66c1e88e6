#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._engine.steps import Json
from ..module_utils._input.options import IN_CLUSTER, text
from ..module_utils._module import Task, run_module
from ..module_utils._resources.reports import nodegroups
from ..module_utils._resources.site import Site


def report(task: Task) -> Json:
    return {"nodegroups": nodegroups(Site(task.aws, task.options["cluster_name"]), task.options.get("name"), task.run.journal)}


def main() -> None:
    run_module({**IN_CLUSTER, "name": text(aliases=["nodegroup_name"])}, report)


if __name__ == "__main__":
    main()
