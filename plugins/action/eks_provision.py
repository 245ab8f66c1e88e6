# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Starts a module, and shows its progress while it runs. meta/runtime.yml routes every module that waits here; ansible-test wants the name of one of them.

Every task pays for this file's imports, so it takes nothing from module_utils until a task has failed.
"""

from __future__ import annotations

import io
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action.normal import ActionModule as NormalAction
from ansible.utils.display import Display

from ..plugin_utils._launcher import installed_module, launcher

FILE_VARIABLE = "CONVERGE_EKS_PROGRESS_FILE"  # _module.py reads it
LOOK_SECONDS = 0.2
# A line of text would spoil their output for whatever parses it.
JSON_CALLBACKS = ("json", "jsonl")
WITH_OUTCOME = ("eks_provision", "eks_upgrade", "eks_destroy")

# Into a pipe or a file, as in CI, Ansible holds its output back until the task ends. Only its main process can change that,
# and all it does is import the action plugin named like the task's module. Hence the other files in this folder:
# action redirects would do too, but they give every module the module_defaults of this one.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(line_buffering=True)


class ActionModule(NormalAction):
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Any:
        result = self._run_with_progress(tmp, task_vars)
        # A spec, not the task, asks for the kubeconfig to be returned, so the role cannot know to set no_log. Failures hold none, and stay readable.
        if "kubeconfig" in (result.get("kubeconfig") or {}):
            self._task.no_log = True
        if result.get("failed") and self._task.action.rpartition(".")[2] in WITH_OUTCOME:
            from ..module_utils._lifecycle.outcome import failed_outcome

            host = str((task_vars or {}).get("inventory_hostname"))
            result["outcome"] = failed_outcome(self._task.args, result, host, check_mode=bool(self._task.check_mode))
        return result

    def _run_with_progress(self, tmp: Any, task_vars: dict[str, Any] | None) -> Any:
        variables = task_vars or {}
        if not (self._is_wanted(variables) and self._can_show()):
            return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]
        # Ansible removes its own folder even when this process is interrupted.
        folder = constants.DEFAULT_LOCAL_TMP  # type: ignore[attr-defined]
        with (
            tempfile.NamedTemporaryFile(prefix="eks-progress-", dir=folder, buffering=0) as file,
            self._with_environment({FILE_VARIABLE: file.name}),
            _relaying(file, str(variables.get("inventory_hostname"))),
        ):
            return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]

    def _execute_module(self, *arguments: Any, **options: Any) -> Any:
        module = self._runs_as_the_controller_does(options.get("task_vars") or {}) and installed_module(self._task.action, self._task.collections)
        if not module:
            return super()._execute_module(*arguments, **options)
        with launcher(module) as name:
            return super()._execute_module(*arguments, **{**options, "module_name": name})

    def _runs_as_the_controller_does(self, variables: dict[str, Any]) -> bool:
        task = self._task
        # Pipelining keeps the arguments off the disk, which the launcher cannot.
        if self._connection.transport != "local" or task.async_val or task.delegate_to or self._connection.become or self._is_pipelining_enabled("new"):
            return False
        return bool(self._templar.template(variables.get("ansible_python_interpreter")) == sys.executable)

    def _can_show(self) -> bool:
        """The module must run on this machine, and end before the task does."""
        task = self._task
        return self._connection.transport == "local" and not (task.async_val or task.no_log or task.check_mode)

    def _is_wanted(self, variables: dict[str, Any]) -> bool:
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)  # type: ignore[no-untyped-call]
        settings = (
            ("eks_progress", self._templar.template(variables.get("eks_progress", ""))),
            ("EKS_PROGRESS", environment.get("EKS_PROGRESS")),
            ("EKS_PROGRESS", os.environ.get("EKS_PROGRESS")),
        )
        for name, value in settings:
            if value is not None and (answer := str(value).strip()):
                try:
                    return bool(boolean(answer))
                except TypeError:
                    raise AnsibleActionFail(f'{name} is "{answer}". Set it to true or false, or leave it out.') from None
        return str(constants.DEFAULT_STDOUT_CALLBACK).rpartition(".")[2] not in JSON_CALLBACKS  # type: ignore[attr-defined]

    @contextmanager
    def _with_environment(self, more: dict[str, str]) -> Iterator[None]:
        before = self._task.environment
        self._task.environment = [*(before if isinstance(before, list) else [before]), more]
        try:
            yield
        finally:
            self._task.environment = before


@contextmanager
def _relaying(file: IO[bytes], host: str) -> Iterator[None]:
    """Display each line that is added to the file, up to the last."""
    ended = threading.Event()

    def relay() -> None:
        unfinished, is_last_look = b"", False
        while not is_last_look:
            is_last_look = ended.wait(LOOK_SECONDS)
            *lines, unfinished = (unfinished + file.read()).split(b"\n")
            for line in lines:
                Display().display(f"[{host}] {line.decode(errors='replace')}")

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
