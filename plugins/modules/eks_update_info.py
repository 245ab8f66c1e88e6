#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._engine.steps import Json
from ..module_utils._input.options import IN_CLUSTER, WAITING, text
from ..module_utils._input.values import snake_case
from ..module_utils._module import Task, run_module
from ..module_utils._resources.site import Site
from ..module_utils._resources.update import SCOPES, read_updates


def report(task: Task) -> Json:
    return {"updates": snake_case(read_updates(task.run, Site(task.aws, task.options["cluster_name"]), task.options))}


def main() -> None:
    run_module({**IN_CLUSTER, **{scope: text() for scope in SCOPES}, "update_id": text(aliases=["id"]), **WAITING}, report)


if __name__ == "__main__":
    main()
