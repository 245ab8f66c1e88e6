"""Wait for work under way before a difference from the plan is believed.

While AWS creates or updates a resource, as after a killed apply, its description is not yet what it will be.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from ..._aws.eks.updates import StatusSettles
from ..._common.errors import RetryableError
from ..._engine.planner import TaskPlan
from ..._engine.run import Run


def wait_if_all_busy(run: Run, plan: TaskPlan, labels: Collection[str]) -> bool:
    """Says whether it waited. It does not if one of these resources is at rest, as the run is refused anyway."""
    # Other waits are for what the run itself has yet to do.
    busy = [
        (label, step, step.wait)
        for label, step in plan.steps
        if label in labels and not step.write and isinstance(step.wait, StatusSettles) and step.wait.pending
    ]
    if not busy or {label for label, _step, _wait in busy} != set(labels):
        return False
    for label, step, wait in busy:
        with run.progress.waiting(label, step.summary):
            run.retrier.retry(partial(wait.check, run.gateway, {}), on=RetryableError, minutes=step.minutes)
    return True
