# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils import _controller_python  # noqa: F401 - it must run first  # pylint: disable=unused-import

# isort: split
from typing import Any

from ..plugin_utils._action import ModuleAction
from ..plugin_utils._screen import error_of, failure, is_ours, may_show, show, show_error


class ActionModule(ModuleAction):
    """In the export playbook, says which cluster went to which file, or why not."""

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Any:
        task, result = self._task, super().run(tmp, task_vars)
        if not is_ours(task):
            return result
        if result.get("failed"):
            # This is imported late, so that a task that succeeds does not pay for it.
            from ..module_utils._workflows.outcome import failed_target

            if may_show(task):
                host = str((task_vars or {}).get("inventory_hostname"))
                show_error(f"export failed for {failed_target(task.args, result, host)}.", error_of(result))
            raise failure(task, "The export failed.", error_of(result))
        if may_show(task):
            account, region, name = next(iter(result["outcome"])).split("/")
            verb = "is already in" if not result["changed"] else "would go to" if task.check_mode else "is now in"
            show([f"{name} (account {account}, {region}): its spec {verb} {result['path']}"])
        return result
