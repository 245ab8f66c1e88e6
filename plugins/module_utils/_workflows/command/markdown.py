"""A plan as a pull request comment."""

from __future__ import annotations

from collections.abc import Sequence

from .summary import PlanSummary


def as_markdown(summary: PlanSummary, command: str, warnings: Sequence[str]) -> str:
    return "".join(f"    {line}\n" for line in (command, *summary.lines, *warnings))
