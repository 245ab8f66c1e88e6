#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._engine.steps import Json
from ..module_utils._input.options import IN_CLUSTER, flag, text
from ..module_utils._input.versions import read_minor
from ..module_utils._module import Task, run_module
from ..module_utils._resources.reports import addons
from ..module_utils._resources.site import Site


def report(task: Task) -> Json:
    options = task.options
    minor = read_minor(options["kubernetes_version"], "kubernetes_version") if "kubernetes_version" in options else None
    return {"addons": addons(Site(task.aws, options["cluster_name"]), options, minor, task.run.journal)}


def main() -> None:
    run_module({**IN_CLUSTER, "name": text(aliases=["addon_name"]), "version": text(), "kubernetes_version": text(), "available": flag(default=False)}, report)


if __name__ == "__main__":
    main()
