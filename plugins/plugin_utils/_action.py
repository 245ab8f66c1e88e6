"""The action plugin of every module: it starts the module, ties it to its task, and shows its progress.

Every task pays for this file's imports, so it takes nothing heavy from module_utils.
"""

from __future__ import annotations

from . import _controller_python  # noqa: F401 - it must run first  # pylint: disable=unused-import

# isort: split
import hashlib
import io
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from urllib.parse import quote

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action.normal import ActionModule as NormalAction

from ._launcher import installed_module, is_safe_for, launcher
from ._lease import lease, leave_signals_to_main_thread, require_main_process
from ._play.arguments import complete_arguments
from ._screen import is_of_plan, may_show, prints_json, show, with_host

# The module reads these.
RUN_VARIABLE = "CONVERGE_EKS_RUN"
PROGRESS_VARIABLE = "CONVERGE_EKS_PROGRESS_FILE"
LEASE_VARIABLE = "CONVERGE_EKS_LEASE_FILE"
FOLDER_VARIABLE = "CONVERGE_EKS_WORKING_FOLDER"

POLL_SECONDS = 0.2

# Ansible buffers its output when that goes to a pipe or a file, as in CI, so progress would show only at a task's end.
# Only the main process can change that. It imports the action plugin that is named like the task's module, which is
# why each module has a file in plugins/action/ and no entry under plugin_routing.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(line_buffering=True)


class ModuleAction(NormalAction):
    has_plan = False
    has_relayed_plan = False

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Any:
        variables = task_vars or {}
        require_main_process()
        return complete_arguments(self, variables) or self._run_module(variables)

    def _run_module(self, variables: dict[str, Any]) -> Any:
        """Run the module. The task's arguments are final by now."""
        with ExitStack() as stack:
            environment = {RUN_VARIABLE: _run_id(), **self._local_environment(stack, variables)}
            stack.enter_context(self._with_environment(environment))
            return super().run(task_vars=variables)  # type: ignore[no-untyped-call]

    def _local_environment(self, stack: ExitStack, variables: dict[str, Any]) -> dict[str, str]:
        """The environment variables for a local module. The files that they name exist until `stack` is closed."""
        task = self._task
        wants_progress = self._switch("eks_progress", variables, default=not prints_json())
        if self._connection.transport != "local":
            return {}
        # It is encoded because Ansible templates the environment, and a folder's name may hold braces.
        environment = {FOLDER_VARIABLE: quote(os.getcwdb())}
        if task.async_val:  # The module is meant to outlive the task.
            if self.has_plan and task.poll and may_show(task):
                # Ansible polls after this plugin has returned, and keeps it until then. The result does not pass here.
                self._while_polled = ExitStack()
                environment[PROGRESS_VARIABLE] = self._while_polled.enter_context(_relaying(self._show_plan))
            return environment
        # Mitogen would run the module in a process that later tasks need, and a stopped module ends its process.
        variables.setdefault("mitogen_task_isolation", "fork")
        environment[LEASE_VARIABLE] = stack.enter_context(lease(for_another_user=bool(self._connection.become)))
        if wants_progress and not (task.no_log or task.check_mode):
            relay = partial(self._show_progress, str(variables.get("inventory_hostname")))
            environment[PROGRESS_VARIABLE] = stack.enter_context(_relaying(relay))
        return environment

    def _show_progress(self, host: str, lines: list[str]) -> None:
        self.has_relayed_plan |= any(map(is_of_plan, lines))
        show(line if is_of_plan(line) else with_host(line, host) for line in lines)

    def _show_plan(self, lines: list[str]) -> None:
        show(filter(is_of_plan, lines))

    def _execute_module(self, *arguments: Any, **options: Any) -> Any:
        """Use the launcher where possible. Mitogen replaces this method, so it never uses the launcher."""
        task, variables = self._task, options.get("task_vars") or {}
        module = self._may_launch(variables) and installed_module(task.action, task.collections)
        if not module:
            return super()._execute_module(*arguments, **options)
        with launcher(module) as name:
            return super()._execute_module(*arguments, **{**options, "module_name": name})

    def _may_launch(self, variables: dict[str, Any]) -> bool:
        is_wanted = self._switch("eks_launcher", variables, default=True)
        return is_wanted and self._runs_as_the_controller_does(variables) and is_safe_for(self._task.args)

    def _runs_as_the_controller_does(self, variables: dict[str, Any]) -> bool:
        task = self._task
        # Pipelining keeps the arguments off the disk, which the launcher cannot.
        if (
            self._connection.transport != "local"
            or task.async_val
            or task.delegate_to
            or self._connection.become
            or self._is_pipelining_enabled("new")
        ):
            return False
        return bool(self._templar.template(variables.get("ansible_python_interpreter")) == sys.executable)

    def _switch(self, variable: str, variables: dict[str, Any], *, default: bool) -> bool:
        """Read a variable, else the same name in capitals from the task's environment, else from Ansible's."""
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)  # type: ignore[no-untyped-call]
        settings = (
            (variable, self._templar.template(variables.get(variable, ""))),
            (variable.upper(), environment.get(variable.upper())),
            (variable.upper(), os.environ.get(variable.upper())),
        )
        for name, value in settings:
            if value is not None and (answer := str(value).strip()):
                try:
                    return bool(boolean(answer))
                except TypeError:
                    raise AnsibleActionFail(
                        f'{name} is "{answer}". Set it to true or false, or leave it out.'
                    ) from None
        return default

    @contextmanager
    def _with_environment(self, more: dict[str, str]) -> Iterator[None]:
        before = self._task.environment
        self._task.environment = [*(before if isinstance(before, list) else [before]), more]
        try:
            yield
        finally:
            self._task.environment = before


def _run_id() -> str:
    """Ansible makes a folder of a random name for each run, and all its workers know it."""
    return hashlib.sha256(os.fsencode(constants.DEFAULT_LOCAL_TMP)).hexdigest()[:32]  # type: ignore[attr-defined]


@contextmanager
def _relaying(receive: Callable[[list[str]], None]) -> Iterator[str]:
    """Yield the path of a new file, and hand on the lines that are appended to it."""
    ended = threading.Event()

    def relay() -> None:
        leave_signals_to_main_thread()
        unfinished, is_last_read = b"", False
        while not is_last_read:
            is_last_read = ended.wait(POLL_SECONDS)
            *lines, unfinished = (unfinished + file.read()).split(b"\n")
            receive([line.decode(errors="replace") for line in lines])

    # Ansible removes its own folder even when this process is interrupted.
    folder = constants.DEFAULT_LOCAL_TMP  # type: ignore[attr-defined]
    with tempfile.NamedTemporaryFile(prefix="eks-progress-", dir=folder, buffering=0) as file:
        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        try:
            yield file.name
        finally:
            ended.set()
            thread.join()
