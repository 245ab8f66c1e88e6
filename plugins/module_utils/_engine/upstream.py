"""What a resource can know about the resources that it depends on. This is the only way to predict a future state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._common.trees import overlay
from .._common.types import Json
from .plan import Plan


@dataclass(frozen=True)
class Dependency:
    """The latest plan of a resource that comes earlier."""

    plan: Plan
    # True until its steps have been taken.
    is_pending: bool


@dataclass(frozen=True)
class Upstream:
    """Answers by label. Several nodes may share one, as the steps of an upgrade do; the later ones win."""

    dependencies: Callable[[str], Sequence[Dependency]] = lambda label: ()
    # False while the whole task is planned, when resources may share reads. True afterwards, when each read is new.
    is_applying: bool = False
    # True if the plan is only to be shown. A check that a run with nothing to do should not pay for may read then.
    is_preview: bool = False
    # True during an executor's first look, when it has written nothing yet.
    is_first_look: Callable[[], bool] = lambda: False
    # True while steps that were planned for the resource are taken. To leave it unread would then drop them.
    has_planned_steps: bool = False

    def has(self, label: str) -> bool:
        """Whether the task takes care of that resource before this one."""
        return bool(self.dependencies(label))

    def outputs(self, label: str) -> Json:
        """What that resource will be or, once it has converged, what it is."""
        return _merged([dependency.plan for dependency in self.dependencies(label)])

    def pending(self, label: str) -> Json:
        """The outputs of that resource while it still has steps to take, and nothing afterwards."""
        return _merged(self._pending(label))

    def predict(self, label: str, live: Json | None) -> Json | None:
        """The live description with the pending outputs laid over it; None if the resource will not exist."""
        if self.removes(label):
            return None
        pending = self.pending(label)
        return overlay(live or {}, pending) if pending else live

    def removes(self, label: str) -> bool:
        """Whether that resource has yet to be removed, and will be before this one is applied."""
        return any(plan.removes for plan in self._pending(label)[-1:])

    def _pending(self, label: str) -> list[Plan]:
        return [dependency.plan for dependency in self.dependencies(label) if dependency.is_pending]


NOTHING_UPSTREAM = Upstream()


def _merged(plans: list[Plan]) -> Json:
    merged: Json = {}
    for plan in plans:
        merged = overlay(merged, plan.outputs)
    return merged
