"""The action plugin of provision, upgrade and destroy, whose roles publish an `outcome`."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from ..module_utils._common.text import is_off
from ._action import ModuleAction
from ._artifacts import published
from ._last_task import is_result_hidden, may_be_skipped
from ._play.names import PREVIEWING
from ._screen import TaskFailed, error_of, is_ours, may_show, show, show_error

# Each explains the line that Ansible prints next.
PREVIEW_NOTE = "This was a preview, and none of that was done."
FAILURE_NOTE = "(Ansible still prints ok or changed for this task. The role's last task fails.)"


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
        host, command = str(variables.get("inventory_hostname")), task.action.rpartition("eks_")[2]
        if result.get("failed"):
            # This is imported late, so that a task that succeeds does not pay for it.
            from ..module_utils._workflows.outcome import failed_result

            result.update(failed_result(task.args, result, host, check_mode=bool(task.check_mode)))
        if shows and result.get("changed") and any(not is_off(task.args.get(each)) for each in PREVIEWING):
            show([PREVIEW_NOTE])
        if not in_role:
            return result
        if not Display().verbosity:
            _shorten_diff(result)
        if result.get("failed"):
            self._tell_failure(command, result, variables, shows=shows)
        # A later task would not run if another host of the wave timed out here.
        return {**result, "ansible_stats": published(command, result, variables)}

    def _tell_failure(self, role: str, result: dict[str, Any], variables: dict[str, Any], *, shows: bool) -> None:
        """The role lets this task pass and fails in its last. Where that one might not, this one fails after all."""
        from ..module_utils._workflows.outcome import failed_target

        task = self._task
        result.pop("exception", None)
        if is_result_hidden(task, role) or may_be_skipped(task, role, variables):
            raise TaskFailed(error_of(result), {key: value for key, value in result.items() if key != "msg"})
        if shows:
            target = failed_target(task.args, result, str(variables.get("inventory_hostname")))
            show_error(f"{role} failed for {target}.", f"{error_of(result)}\n{FAILURE_NOTE}")


def _shorten_diff(result: dict[str, Any]) -> None:
    """The plan has said in a line what is created or deleted, for which the diff takes a page."""
    if not (diff := result.pop("diff", None)):
        return
    whole = {resource for side in diff.values() for resource, options in side.items() if "state" in options}
    rest = {name: {key: value for key, value in side.items() if key not in whole} for name, side in diff.items()}
    if any(rest.values()):
        result["diff"] = rest
