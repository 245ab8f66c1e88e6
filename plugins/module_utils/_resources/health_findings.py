"""What a health report collects as it goes: issues, and the parts that could not be read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from .._engine.errors import Failure
from .._engine.steps import Json

T = TypeVar("T")

MOST_NAMED = 20


@dataclass
class Findings:
    issues: list[Json] = field(default_factory=list)
    unreadable: list[Json] = field(default_factory=list)

    def issue(self, resource: str, code: str, message: str) -> None:
        self.issues.append({"resource": resource, "code": code, "message": message})

    def miss(self, part: str, reason: str) -> None:
        self.unreadable.append({"part": part, "reason": reason})

    def from_aws(self, part: str, read: Callable[[], T]) -> T | None:
        """What cannot be read from AWS may be broken, so it counts as an issue too."""
        try:
            return read()
        except Failure as failure:
            self.miss(part, str(failure))
            self.issue(part, "Unreadable", str(failure))
            return None


def few(problems: list[str], *, between: str = "; ", before_rest: str = "; ") -> str:
    """For a message, which thousands of nodes must not flood."""
    rest = len(problems) - MOST_NAMED
    return between.join(problems[:MOST_NAMED]) + (f"{before_rest}and {rest} more" if rest > 0 else "")
