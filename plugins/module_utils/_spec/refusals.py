"""Name the file and line in the refusals that need a look at AWS first."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._common.places import Source
from .._engine.plan import Plan
from .._engine.planner import ResourcePlan, TaskPlan
from .._engine.run import refusals


def located_plans(gateway: Any, plan: TaskPlan, source: Source) -> list[Plan]:
    """The plans, for `Run.validate`. What it would find wrong with their requests is among their refusals."""
    if not source.scopes:
        return plan.plans
    is_refused = any(each.refusals for each in plan.plans)

    def located(each: ResourcePlan) -> Plan:
        reasons = each.plan.refusals if is_refused else refusals(gateway, [each.plan])
        return replace(
            each.plan,
            refusals=[source.locate_for(each.label, reason) for reason in reasons],
            missing_prerequisites=[source.locate_for(each.label, reason) for reason in each.plan.missing_prerequisites],
        )

    return [located(each) for each in plan.resources]
