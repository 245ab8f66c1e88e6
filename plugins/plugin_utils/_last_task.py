"""Whether a role's last task can be relied on to fail for the task that plans and applies."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ._play.values import words_in_templates

# With one of these, a condition depends on more than variables.
_LOOKS_OUTSIDE = {
    *("lookup", "query", "q", "fileglob", "now", "random"),
    *("exists", "file", "is_file", "directory", "is_dir", "link", "is_link", "link_exists"),
}


def is_result_hidden(task: Any, role: str) -> bool:
    """Whether a variable that beats a registered one has the name of the role's result."""
    parameters = task._role.get_role_params(task.get_dep_chain()) if task._role else ()
    return f"{role}_result" in {*task.get_variable_manager().extra_vars, *task.get_include_params(), *parameters}


def may_be_skipped(task: Any, role: str, variables: Mapping[str, Any]) -> bool:
    """Ansible evaluates a `when` around a role anew for each task, and this task may change the answer."""
    words: set[str] = set()
    found = words_in_templates(f"{{{{ {condition} }}}}" for condition in task.when)
    while new := found - words:
        words |= new
        found = words_in_templates(variables[name] for name in new if name in variables and name != "vars")
    return not words.isdisjoint({f"{role}_result", *_LOOKS_OUTSIDE})
