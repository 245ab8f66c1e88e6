"""What the resources of one task share, and the validation of their plans."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._common.errors import Failure, Pending, Refusal
from .journal import Journal
from .plan import Plan, Step
from .progress import Progress
from .retry import Retrier

_ASSUMED = "This preview assumes that an earlier task sees to it."


class WriteGuard:
    """Is asked before every write, and raises to prevent it. This base class allows all."""

    def check_step(self, label: str, plan: Plan, step: Step) -> None:
        """Called once for a step, with the plan that it belongs to."""

    def before_send(self) -> None:
        """Called immediately before each attempt."""


@dataclass(kw_only=True)
class Run:
    # The engine only hands this to writes and waits.
    gateway: Any
    retrier: Retrier
    check_mode: bool = False
    wait: bool = True
    # False when this task is the whole run, so that no earlier task can create what a preview finds missing.
    follows_other_tasks: bool = True
    journal: Journal = field(default_factory=Journal)
    progress: Progress = field(default_factory=Progress)
    guard: WriteGuard = field(default_factory=WriteGuard)

    def validate(self, plans: Sequence[Plan]) -> None:
        """Raise all the reasons against these plans at once, or else record their warnings."""
        reasons = refusals(self.gateway, plans)
        missing = [reason for plan in plans for reason in plan.missing_prerequisites]
        if self.check_mode and self.follows_other_tasks:
            self.journal.warn(f"{reason} {_ASSUMED}" for reason in missing)
        else:
            reasons = missing + reasons
        if reasons:
            raise Refusal(reasons)
        self.journal.warn(warning for plan in plans for warning in (*plan.warnings, *plan.drift))

    def wait_until(self, label: str, goal: str, check: Callable[[], None], *, summary: str, minutes: float) -> None:
        """The wait of a task that only reads, and so has no plan. A preview checks once, and only warns.

        `check` raises Pending while the goal may yet be reached, and another Failure if it will not be.
        """
        if self.check_mode:
            try:
                check()
            except Failure:
                self.journal.warn([f"A real run would wait until {goal}. {_ASSUMED}"])
            return
        self.progress.begin(label, summary)
        try:
            self.retrier.retry(check, on=Pending, minutes=minutes)
        except Failure:
            self.progress.end("failed")
            raise
        self.progress.end("done")


def refusals(gateway: Any, plans: Sequence[Plan]) -> list[str]:
    """The planners' own refusals or, if there are none, what is wrong with the requests."""
    writes = (step.write for plan in plans for step in plan.steps if step.write)
    stated = [reason for plan in plans for reason in plan.refusals]
    return stated or [problem for write in writes for problem in write.problems(gateway)]
