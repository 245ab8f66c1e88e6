"""A plan as people read it."""

from __future__ import annotations

from dataclasses import dataclass

from ..._engine.planner import TaskPlan
from .target import Target


@dataclass(frozen=True)
class PlanSummary:
    lines: list[str]


def summarise(target: Target, plan: TaskPlan) -> PlanSummary:
    rows = [f"  {label}: {step.summary}" for label, step in plan.steps if step.write]
    return PlanSummary([f"{target}: {len(rows)} to write.", *rows])
