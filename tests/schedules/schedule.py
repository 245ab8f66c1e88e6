"""One schedule: an edit, its runs under faults, and the clean runs after them."""

import hashlib
import random
from dataclasses import dataclass, field

from tests.schedules import checks
from tests.schedules.account import read_account
from tests.schedules.faults import LONGEST_LAG, Faults
from tests.schedules.meaning import SELF_MANAGED, differences
from tests.schedules.writers import possible_changes


@dataclass
class Outcome:
    seed: int
    kind: str = "not run"
    story: list = field(default_factory=list)
    fired: set = field(default_factory=set)
    # How each run under faults ended.
    endings: list = field(default_factory=list)
    # The kinds of resource, as their steps name them.
    written: set = field(default_factory=set)
    problems: list = field(default_factory=list)
    # Of every call, to tell whether a seed is repeatable.
    digest: str = ""


class Schedule:
    def __init__(self, simulation, seed, edit, before, people):
        self._simulation, self._box, self._rng = simulation, simulation.box, random.Random(f"faults/{seed}")
        self.edit, self._before, self._people = edit, before, people
        self.outcome, self.runs = Outcome(seed, edit.kind), []
        # The account as it was last read.
        self.state = before

    def play(self, fault_kinds=None):
        """The faults are random unless their kinds are given."""
        started = self._box.now()
        preview = self._run(save_plan=True)
        if preview.is_ok:
            self._play(preview.result, fault_kinds)
        else:
            self.outcome.problems.append(f"refused: {preview.result['msg']}")
        self.outcome.problems = list(dict.fromkeys(self.outcome.problems))
        calls = [(round(call.time - started, 3), call.operation, call.error) for run in self.runs for call in run.calls]
        self.outcome.digest = hashlib.sha256(repr(calls).encode()).hexdigest()[:8]
        return self.outcome

    def _play(self, preview, fault_kinds):
        steps = [step for step in preview["steps"] if step["action"] not in ("wait", "check")]
        changes = possible_changes(self._box, self._before, self.edit.applied_to(self._before), self._people)
        faults = self._faults = Faults(self._simulation, self._rng, len(steps), changes)
        if fault_kinds is None:
            faults.add_random()
        for kind in fault_kinds or ():
            faults.add(kind)
        options = {"plan": preview["plan"]} if self._rng.random() < 0.2 else {}
        self.outcome.story = [*faults.story, *(["under a saved plan"] if options else [])]

        faulty = self._run_under_faults(options)
        self._box.faults.clear()
        self.outcome.fired |= faults.fired
        self.outcome.endings = ["killed" if not run.result else "ok" if run.is_ok else "stopped" for run in faulty]
        planned = {(step["resource"], step["action"]) for step in steps}
        for run in faulty:
            self.outcome.problems += checks.of_report(run, faults.fired, planned, faults.change)
        self.outcome.problems += checks.of_lock(self._box, faulty)
        self._run_clean(is_done=faulty[-1].is_ok and not faults.change, planned=planned)
        self.outcome.problems += checks.of_repeats(self.runs)
        self.outcome.written = {step["resource"].split("/")[0] for step in steps}

    def _run_under_faults(self, options):
        """A killed run is started again within seconds, here or on another machine, while the faults go on."""
        runs = [self._start(options)]
        if self._faults.rival_delay is not None:
            runs.append(self._start(options, machine="rival", delay=self._faults.rival_delay))
        for run in runs:
            self._simulation.finish(run)
        if len(runs) > 1 and all(any(call.is_for_lock for call in run.calls) for run in runs):
            self.outcome.fired.add("rival run")
        while not any(run.result for run in runs):
            machine, delay = self._rng.choice(["here", "here", "there"]), self._rng.choice([0, 2, 20])
            runs.append(self._simulation.finish(self._start(options, machine=machine, delay=delay)))
        return runs

    def _judge_ok(self):
        """At the very moment that a run says ok. Someone's change may count as made before the run, or after it."""
        self.state, change = read_account(self._box), self._faults.change
        their_updates = []
        for item in change.spec.get("nodegroups", ()) if change else ():
            group = self.state["nodegroups"].get(item["name"], {})
            if group.get("status") == "UPDATING" and not item["labels"].items() <= group["labels"].items():
                group["status"] = "ACTIVE"
                their_updates.append(item["name"])
        problems = differences(self._wanted(), self.state)
        if change:
            without = self.edit.applied_to(self._before)
            for other in (without, change.applied_to(without)):
                problems = problems and differences(other, self.state) and problems
        self.outcome.problems += [f"wrong ok: {problem}" for problem in problems]
        self.outcome.problems += checks.of_end(self._box, their_updates)

    def _run_clean(self, *, is_done, planned):
        if not is_done:
            if self._faults.change or self._rng.random() < 0.5:
                self._box.settle()
            rerun = self._run()
            found = checks.of_report(rerun, set(), planned, self._faults.change)
            self.outcome.problems += [f"rerun: {each}" for each in found]
            self.state = read_account(self._box)
            found = [*differences(self._wanted(), self.state), *checks.of_end(self._box)]
            self.outcome.problems += [f"after the rerun: {each}" for each in found if rerun.is_ok]
        self._box.settle()
        self._box.advance(LONGEST_LAG)
        if self.state[SELF_MANAGED] and not self.outcome.problems:  # Its nodes follow a new size only after the ok.
            self.state = read_account(self._box)
            self.outcome.problems += [f"when settled: {each}" for each in differences(self._wanted(), self.state)]
        self.outcome.problems += checks.of_quiet(self._run())

    def _wanted(self):
        change = self._faults.change
        return self.edit.applied_to(change.applied_to(self._before) if change else self._before)

    def _start(self, options, **where):
        run = self._simulation.start(self.edit.module, self.edit.options | options, on_ok=self._judge_ok, **where)
        self.runs.append(run)
        return run

    def _run(self, **options):
        self.runs.append(run := self._simulation.start(self.edit.module, self.edit.options | options))
        return self._simulation.finish(run)
