# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Ends a role. The result never passes through the task's arguments, so nothing in it is templated."""

from __future__ import annotations

from ..plugin_utils import _controller_python  # noqa: F401 - it must run first  # pylint: disable=unused-import

# isort: split
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._artifacts import published
from ..plugin_utils._screen import error_of, failure, may_show, show, show_error

OPTIONS = {"role": {"type": "str", "required": True, "choices": ["provision", "upgrade", "destroy", "audit"]}}


class ActionModule(ActionBase):
    _requires_connection = False
    # A role's keyword reaches all its tasks. This one has nothing to leave running.
    _supports_async = True

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Any:
        super().run(tmp, task_vars)
        role = self.validate_argument_spec(OPTIONS)[1]["role"]  # type: ignore[no-untyped-call]
        variables, heading = task_vars or {}, f"The {role} role failed."
        if role == "audit":
            if reasons := variables["audit_report"]["reasons"]:
                raise self._fail(heading, "\n".join(reasons), is_shown=False)
            return {"changed": False}
        result = variables.get(f"{role}_result") or {}
        # Under async, the result did not pass through the module's action plugin.
        is_shown = "ansible_job_id" not in result
        if may_show(self._task) and not is_shown:
            show(result.get("summary") or ())
        outcomes = (result.get("outcome") or {}).values()
        if result.get("failed") or not outcomes or any(outcome["failed"] for outcome in outcomes):
            raise self._fail(heading, error_of(result), is_shown=is_shown)
        return {"changed": False, "ansible_stats": published(role, result, variables)}

    def _fail(self, heading: str, message: str, *, is_shown: bool) -> Exception:
        if may_show(self._task) and not is_shown:
            show_error(heading, message)
        return failure(self._task, heading, message)
