"""Look at a resource until the answer can be trusted, as AWS's answers can lag behind a write."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .._common.errors import LAG_SECONDS, LONGEST_LAG_SECONDS, Failure, Recreated, StalePlan
from .graph import Resource
from .plan import Action, Plan, Step, Write
from .planner import ResourcePlan, plan_resource
from .retry import Clock
from .upstream import Upstream

MOST_LOOKS = 4


class StableReader:
    """Plans one resource again and again, and knows which writes it is still expected to need.

    A stale answer shows as a plan that departs from them: it is refused, has lost a write, or has gained one.
    Such a plan is believed only when a later look gives it too. If it could be from before this run's own writes, that
    look must come after the longest lag. A run that goes as planned makes no extra call.
    """

    def __init__(
        self, resource: Resource, upstream: Upstream, first: ResourcePlan, clock: Clock, *, follows_writes: bool
    ) -> None:
        self.latest = first
        self._follows_writes = follows_writes
        self._resource = resource
        self._upstream = upstream
        self._clock = clock
        self._first = first.plan
        self._expected = _write_keys(first.plan)
        self._accepted: list[Write] = []
        self._finished_once: set[str] = set()
        self._written: set[str] = set()
        # When this run last knew the resource to change. What it depends on may have changed until just now.
        self._changed_at = clock.now()

    def note_written(self, step: Step) -> None:
        """The step's write took effect, or may have."""
        self._written.add(step.key)
        self._changed_at = self._clock.now()
        with suppress(ValueError):
            self._expected.remove(step.key)

    def note_accepted(self, write: Write) -> None:
        self._accepted.append(write)
        self._changed_at = self._clock.now()

    def note_finished(self, step: Step) -> None:
        self._changed_at = self._clock.now()
        if step.once:
            self._finished_once.add(step.key)

    def plan(self) -> Plan:
        plan, late_looks = self._look_for_progress(), 1
        while not self._is_expected(plan) and late_looks < MOST_LOOKS:
            self._clock.sleep(LAG_SECONDS)
            is_early = self._clock.now() < self._changed_at + LONGEST_LAG_SECONDS
            earlier, plan = plan, self._look_for_progress()
            if is_early and self._may_be_old(plan):
                continue
            if (_objections(plan), _write_keys(plan)) == (_objections(earlier), _write_keys(earlier)):
                break
            late_looks += 1
        if not _starts_by_waiting(plan):
            self._expected = _write_keys(plan)
        return plan

    def is_needless(self, step: Step, *, after_lag: bool = False) -> bool:
        """Whether a new plan lacks the step. A write that lost a race can be rejected with any error code."""
        if after_lag:
            self._clock.sleep(LAG_SECONDS)
        with suppress(Failure):
            plan = self._look()
            return not plan.refusals and all(other.key != step.key for other in plan.steps)
        return False

    def look_at_started(self, step: Step) -> None:
        """After a step that is not waited for. An update does not show until it ends, but a creation should at once."""
        plan = self._look()
        if step.action is Action.CREATE and any(other.action is Action.CREATE for other in plan.steps):
            self._clock.sleep(LAG_SECONDS)
            self._look()

    def outlast_lag(self, since: float) -> None:
        """So soon after a deletion was sent, "not found" does not prove that it has ended."""
        if (left := since + LAG_SECONDS - self._clock.now()) > 0:
            self._clock.sleep(left)

    def _look(self) -> Plan:
        found = plan_resource(self._resource, self._upstream)
        found.plan.steps = [step for step in found.plan.steps if step.key not in self._finished_once]
        self.latest = (
            found if found.observed is not None or not found.plan.refusals else replace(self.latest, plan=found.plan)
        )
        return found.plan

    def _look_for_progress(self) -> Plan:
        plan = self._look()
        if self._first.removes and plan.identity not in (None, self._first.identity):
            if self._first.identity is None:
                raise Failure(
                    "It is to be absent, but was made during this run, so it is left as it is. "
                    "Find out what made it, such as another item of the spec, before you run this again."
                )
            raise Recreated("It")
        if plan.steps and not plan.refusals and (step := plan.steps[0]).write in self._accepted:
            # Each look reads the whole resource, so they grow rarer as the lag lasts.
            self._clock.sleep(min(LAG_SECONDS, (self._clock.now() - self._changed_at) / 2))
            raise StalePlan(
                f'The request to "{step.summary}" was accepted, but the result does not show. '
                "Something else may be changing it back."
            )
        return plan

    def _may_be_old(self, plan: Plan) -> bool:
        """Whether an earlier state of the account could give this unexpected plan."""
        # The need for a write may come from an earlier write of the run, which an old answer lacks.
        has_lost_a_write = self._follows_writes and not set(self._expected) <= set(_write_keys(plan))
        return bool(_objections(plan) or self._written or has_lost_a_write)

    def _is_expected(self, plan: Plan) -> bool:
        return not _objections(plan) and (_write_keys(plan) == self._expected or _starts_by_waiting(plan))


def _write_keys(plan: Plan) -> list[str]:
    return [step.key for step in plan.writes]


def _objections(plan: Plan) -> list[str]:
    return plan.refusals + plan.missing_prerequisites


def _starts_by_waiting(plan: Plan) -> bool:
    """Waiting does no harm, and another look follows it."""
    return bool(plan.steps) and plan.steps[0].write is None
