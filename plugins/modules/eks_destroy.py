#!/usr/bin/python
# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..module_utils._engine.steps import Json
from ..module_utils._input.options import text
from ..module_utils._lifecycle.destroy import destroy
from ..module_utils._lifecycle.target import TARGET, check_account, lift_settings, target_site
from ..module_utils._module import Task, run_module


def destroy_cluster(task: Task) -> Json:
    site = target_site(task.aws, task.options)
    check_account(task.aws, task.options)
    return destroy(task.run, site, task.options)


def main() -> None:
    run_module({**TARGET, "confirm": text()}, destroy_cluster, prepare=lift_settings)


if __name__ == "__main__":
    main()
