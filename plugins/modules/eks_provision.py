#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._engine.steps import Json
from ..module_utils._lifecycle.provision import provision
from ..module_utils._lifecycle.spec import read_spec
from ..module_utils._lifecycle.target import TARGET, check_account, lift_settings, target_site
from ..module_utils._module import Task, run_module


def provision_cluster(task: Task) -> Json:
    site = target_site(task.aws, task.options)
    spec = read_spec(site, task.options.get("spec"))
    check_account(task.aws, task.options)
    return provision(task.run, site, spec)


def main() -> None:
    run_module(TARGET, provision_cluster, prepare=lift_settings)


if __name__ == "__main__":
    main()
