"""The action plugin of provision, upgrade and destroy, whose roles publish an `outcome`."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from ._action import ModuleAction
from ._artifacts import published
from ._screen import error_of, is_ours, may_show, show, show_error


class OutcomeAction(ModuleAction):
    """Shows the plan if progress did not, and completes a failed result: the module may not even have started."""

    has_plan = True

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Any:
        task, variables = self._task, task_vars or {}
        # This is asked first, as a result that holds a kubeconfig turns no_log on.
        shows, in_role = may_show(task), is_ours(task)
        try:
            result = super().run(tmp, task_vars)
        except AnsibleActionFail as error:
            result = {"failed": True, "changed": False, "steps": [], "msg": error.message}
        if shows and (summary := result.get("summary")) and not self.has_relayed_plan:
            show(summary)
        if in_role and not Display().verbosity:
            _shorten_diff(result)
        if not result.get("failed"):
            return result
        # This is imported late, so that a task that succeeds does not pay for it.
        from ..module_utils._workflows.outcome import failed_result, failed_target

        host, command = str(variables.get("inventory_hostname")), task.action.rpartition("eks_")[2]
        result.update(failed_result(task.args, result, host, check_mode=bool(task.check_mode)))
        if in_role:
            # The role lets this task pass and fails in its last, which then can publish nothing.
            result["ansible_stats"] = published(command, result, variables)
            result.pop("exception", None)
            if shows:
                show_error(f"{command} failed for {failed_target(task.args, result, host)}.", error_of(result))
        return result


def _shorten_diff(result: dict[str, Any]) -> None:
    """The plan has said in a line what is created or deleted, for which the diff takes a page."""
    if not (diff := result.pop("diff", None)):
        return
    whole = {resource for side in diff.values() for resource, options in side.items() if "state" in options}
    rest = {name: {key: value for key, value in side.items() if key not in whole} for name, side in diff.items()}
    if any(rest.values()):
        result["diff"] = rest
