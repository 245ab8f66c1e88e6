"""Name the file and line in the refusals that need a look at AWS first."""

from __future__ import annotations

from dataclasses import replace

from .._common.places import source_of
from .._common.types import Json
from .._engine.plan import Plan
from .._engine.planner import TaskPlan


def located_plans(plan: TaskPlan, options: Json) -> list[Plan]:
    """The plans, for validation. Those of resources that no file lists stay as they are."""
    source = source_of(options)
    return [
        replace(
            each.plan,
            refusals=[source.locate(reason, scope) for reason in each.plan.refusals],
            missing_prerequisites=[source.locate(reason, scope) for reason in each.plan.missing_prerequisites],
        )
        if (scope := source.scopes.get(each.label)) is not None
        else each.plan
        for each in plan.resources
    ]
