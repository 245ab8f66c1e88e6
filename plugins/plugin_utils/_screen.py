"""Show plans, progress and errors as lines. Ansible shows a result as JSON, which is one long line."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.utils.color import stringc
from ansible.utils.display import Display

from ..module_utils._common.text import printable
from ._play.imports import COLLECTION

# These callbacks print JSON, which a line of ours would corrupt.
JSON_CALLBACKS = ("json", "jsonl")
# The setting that colours a plan's line, by the mark that it starts with.
_COLOURS = {"  +  ": "COLOR_DIFF_ADD", "  -/+": "COLOR_CHANGED", "  -  ": "COLOR_DIFF_REMOVE"}


class TaskFailed(AnsibleActionFail):
    """Fails one of the collection's own tasks. It skips `failed_when` and `until`, so it is not for a user's task."""

    # Since 2.19, Ansible otherwise prints the message a second time, with an excerpt of the task's file.
    omit_exception_key = True

    def __init__(self, message: str, result: dict[str, Any] | None = None) -> None:
        super().__init__(message, result={"changed": False, **(result or {})})  # type: ignore[no-untyped-call]
        # Before 2.19, Ansible adds a line about a traceback that there is not, and would template the message.
        if older := vars(self).get("result"):
            older.pop("exception", None)
            older["msg"] = import_module("ansible.utils.unsafe_proxy").wrap_var(message)


def prints_json() -> bool:
    return str(constants.DEFAULT_STDOUT_CALLBACK).rpartition(".")[2] in JSON_CALLBACKS  # type: ignore[attr-defined]


def is_ours(task: Any) -> bool:
    """Whether the task is in one of the collection's roles or playbooks."""
    path = Path(str(task.get_path()).rpartition(":")[0]).resolve()
    return path.is_relative_to(COLLECTION / "roles") or path.is_relative_to(COLLECTION / "playbooks")


def may_show(task: Any) -> bool:
    return not (task.no_log or prints_json())


def show(lines: Iterable[str]) -> None:
    """The lines go out together, so that no other host's come between them."""
    if plain := [printable(line) for line in lines]:
        Display().display("\n".join(map(_coloured, plain)), screen_only=True)
        Display().display("\n".join(plain), log_only=True)


def _coloured(line: str) -> str:
    setting = _COLOURS.get(line[:5])
    return str(stringc(line, getattr(constants, setting))) if setting else line


def show_error(heading: str, message: str) -> None:
    lines = (printable(line) for line in (f"ERROR: {heading}", *message.split("\n")))
    Display().display("\n".join(lines), color=constants.COLOR_ERROR)  # type: ignore[attr-defined]


def error_of(result: Mapping[str, Any]) -> str:
    """A module that could not start says why only in its output."""
    parts = (str(result.get(key) or "").strip() for key in ("msg", "module_stderr", "module_stdout"))
    return "\n".join(filter(None, parts)) or "The task gave no result."


def failure(task: Any, heading: str, message: str) -> TaskFailed:
    """The failure for an error that was shown. It repeats the error only for a program or a play that reads it."""
    is_read = not may_show(task) or _is_rescued(task)
    return TaskFailed(message if is_read else f"{heading} The error is above.")


def _is_rescued(task: Any) -> bool:
    parent = task._parent
    return parent is not None and (bool(getattr(parent, "rescue", None)) or _is_rescued(parent))


def is_of_plan(line: str) -> bool:
    """A module's other lines start with [CLUSTER]."""
    return not line.startswith("[")


def with_host(line: str, host: str) -> str:
    """A fleet's clusters may share a name, so there a progress line names the host too."""
    if host in constants.LOCALHOST:
        return line
    cluster, _bracket, rest = line[1:].partition("] ")
    return f"[{host if host.split('.')[0] == cluster else f'{cluster} on {host}'}] {rest}"
