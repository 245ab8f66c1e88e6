"""Take one resource to its wanted state: one step, then a new plan, until the plan is empty."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

from .._common.errors import Failure, StalePlan, Timeout
from .consistency import StableReader
from .graph import Resource
from .plan import Action, AnyWrite, Plan, Step
from .planner import ResourcePlan
from .reporter import StepReporter
from .retry import SHORTEST_PAUSE
from .run import Run
from .sender import WriteSender
from .upstream import Upstream

MOST_ROUNDS = 200


class _Round(Enum):
    AGAIN = auto()
    # As AGAIN, after a write that was accepted.
    WRITTEN = auto()
    CONVERGED = auto()
    LEFT_RUNNING = auto()


@dataclass(frozen=True)
class Applied:
    """How a resource was left."""

    latest: ResourcePlan
    is_left_running: bool = False


class Executor:
    def __init__(
        self, run: Run, resource: Resource, upstream: Upstream, first: ResourcePlan, *, last_wait: bool
    ) -> None:
        self._run = run
        self._first = first
        self._last_wait = last_wait
        upstream = replace(
            upstream, is_first_look=lambda: self._reader.latest is first, has_planned_steps=bool(first.plan.steps)
        )
        self._reader: StableReader = StableReader(
            resource, upstream, first, run.retrier.clock, follows_writes=run.journal.changed
        )
        self._reporter = StepReporter(first.label, run.journal, run.progress)
        self._sender = WriteSender(run, self._reader, self._reporter)
        self._rejected: list[AnyWrite] = []
        # The latest repeated rejection, so that the failure can name its step if it lasts.
        self._stalled: tuple[StalePlan, Step] | None = None
        # The step that was begun last, and its plan.
        self._begun: tuple[Plan, Step] | None = None
        self._has_waited = False

    def converge(self) -> Applied:
        try:
            return self._converge()
        except Failure as failure:
            if outcome := self._take_back():
                raise Failure(f"{failure}\n{outcome}", code=failure.code) from failure
            raise

    def _take_back(self) -> str:
        """Take the last step's `on_failure`, and say how that went."""
        if self._begun is None:
            return ""
        plan, failed = self._begun
        if failed.action is Action.DELETE and self._reporter.has_written(failed):
            return ""
        for step in failed.on_failure:
            try:
                self._run.guard.check_step(self._first.label, plan, step)
                self._reporter.begin(step, planned=False)
                self._sender.take_back(step)
            except Failure as failure:
                self._reporter.end("failed", failure)
                return f"What was begun is not all taken back. Could not {step.summary}: {failure}"
            self._reporter.end("done" if self._reporter.has_written(step) else "no longer needed")
        done = [step.summary for step in failed.on_failure if self._reporter.has_written(step)]
        return f"What was begun is taken back: {'; '.join(done)}." if done else ""

    def _converge(self) -> Applied:
        try:
            if self._first.joins_running:
                self._join(self._first.plan.steps, planned=True)
            for _round in range(MOST_ROUNDS):
                outcome = self._run.retrier.retry(self._take_round, on=StalePlan)
                if outcome in (_Round.CONVERGED, _Round.LEFT_RUNNING):
                    self._reporter.end("no longer needed")
                    return Applied(self._reader.latest, outcome is _Round.LEFT_RUNNING)
            raise Failure(f"It did not settle in {MOST_ROUNDS} rounds: something else keeps changing it.")
        except Exception as error:
            self._reporter.end("failed", error)
            if self._stalled and (stale := self._stalled[0]) is error:
                raise Failure(f"Could not {self._stalled[1].summary}: {stale}", code=stale.code) from stale
            raise

    def _take_round(self, *, nothing_is_running: bool = False) -> _Round:
        plan = self._reader.plan()
        self._run.validate([plan])
        if not plan.steps:
            return self._confirm(plan)
        step, wait = plan.steps[0], self._last_wait or len(plan.steps) > 1
        if step.write is None and not wait:
            return _Round.LEFT_RUNNING
        if step.wait_for_running and not nothing_is_running:
            running = step.wait_for_running.running(self._run.gateway)
            self._join(running, planned=False)
            # The plan must be newer than the end of the last operation, or it could ask for what that one just did.
            return _Round.AGAIN if running else self._take_round(nothing_is_running=True)
        if step.write is None:
            self._begun = (plan, step)
            self._wait(step)
            return _Round.AGAIN
        outcome = self._write(plan, step, step.write, wait=wait)
        for following in plan.steps[1:]:
            if not (outcome is _Round.WRITTEN and following.needs_no_look and following.write):
                break
            outcome = self._write(plan, following, following.write, wait=True)
        return outcome

    def _confirm(self, plan: Plan) -> _Round:
        """A writer that was held up by the same wait starts as soon as it ends, and its update does not show yet."""
        if not (self._has_waited and self._last_wait and plan.wait_for_running):
            return _Round.CONVERGED
        running = plan.wait_for_running.running(self._run.gateway)
        self._join(running, planned=False)
        return _Round.AGAIN if running else _Round.CONVERGED

    def _write(self, plan: Plan, step: Step, write: AnyWrite, *, wait: bool) -> _Round:
        self._run.guard.check_step(self._first.label, plan, step)
        self._begun = (plan, step)
        self._reporter.begin(step)
        try:
            self._sender.perform(step, wait=wait)
        except StalePlan as stale:
            if write in self._rejected:
                self._stalled = (stale, step)
                raise
            # A new round restarts the retry timer, so that each different write gets the whole of it.
            self._rejected.append(write)
            self._run.retrier.clock.sleep(SHORTEST_PAUSE)
            return _Round.AGAIN
        self._reader.note_finished(step)
        if step.wait and not wait:
            self._reporter.end("left running")
            self._reader.look_at_started(step)
            return _Round.LEFT_RUNNING
        self._has_waited |= step.wait is not None
        self._reporter.end("done")
        return _Round.WRITTEN

    def _wait(self, step: Step, *, planned: bool = True) -> None:
        self._reporter.begin(step, planned=planned)
        self._reporter.record_wait(step)
        self._has_waited = True
        self._run.retrier.clock.sleep(SHORTEST_PAUSE)
        self._sender.follow(step, {})
        self._reader.note_finished(step)
        self._reporter.end("done")

    def _join(self, running: list[Step], *, planned: bool) -> None:
        for step in running:
            try:
                self._wait(step, planned=planned)
            except Timeout:
                raise
            except Failure as failure:
                # The failed update was started elsewhere. Warn, and let the next plan decide what is left to do.
                self._reporter.end("failed", failure)
                self._reporter.warn(str(failure))
