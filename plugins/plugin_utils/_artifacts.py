"""What the roles publish for AWX workflows, in the form that set_stats returns."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

_PLAN_OF_A_JOB = re.compile(r"eks_plan_job_\d+")
# The key that tells which of a workflow's plans are slices of one preview.
_ORIGIN = "previewed_by"


def published(command: str, result: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
    """Ansible merges the values of all hosts and waves."""
    data = {f"eks_{command}": result.get("outcome") or {}}
    if result.get("plan"):
        data["eks_plan"] = dict(result["plan"])
    if "awx_workflow_job_id" in variables:
        if "eks_plan" in data:
            data["eks_plan"][_ORIGIN] = f"{variables['awx_workflow_job_id']}/{variables.get('awx_job_template_id')}"
        # AWX keeps one slice's value for each name, so each job also publishes under a name of its own.
        data |= {f"{name}_job_{variables.get('awx_job_id')}": value for name, value in data.items()}
    return {"data": data, "per_host": False, "aggregate": True}


def with_other_slices(plan: Any, variables: Mapping[str, Any]) -> Any:
    """After a sliced preview, the artifact eks_plan holds only the clusters of the slice that ended last."""
    if not (_has_clusters(plan) and plan.get(_ORIGIN)):
        return plan
    others = (variables[name] for name in variables if _PLAN_OF_A_JOB.fullmatch(name))
    slices = [other for other in others if _has_clusters(other) and other.get(_ORIGIN) == plan[_ORIGIN]]
    return {**plan, "clusters": {key: entry for each in (*slices, plan) for key, entry in each["clusters"].items()}}


def _has_clusters(plan: Any) -> bool:
    return isinstance(plan, Mapping) and isinstance(plan.get("clusters"), Mapping)
