#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._engine.graph import converge, converge_one
from ..module_utils._engine.steps import Json
from ..module_utils._input.options import WAITING
from ..module_utils._lifecycle.removal import removal_nodes
from ..module_utils._module import Task, run_module
from ..module_utils._resources.cluster import Cluster
from ..module_utils._resources.cluster_fields import OPTIONS
from ..module_utils._resources.site import Site


def converge_cluster(task: Task) -> Json:
    site = Site(task.aws, task.options["name"])
    if task.options["state"] == "absent":
        converge(task.run, removal_nodes(site, cascade=task.options["cascade"], lift_protection=task.options.get("deletion_protection") is False))
        return {}
    cluster = Cluster(site, task.options)
    return cluster.result(converge_one(task.run, cluster))


def main() -> None:
    run_module({**OPTIONS, **WAITING}, converge_cluster)


if __name__ == "__main__":
    main()
