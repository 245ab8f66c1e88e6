"""Progress lines, with no AWS and no Ansible."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from ansible_collections.converge.eks.plugins.module_utils._common.errors import Failure, Pending, StalePlan, Transient
from ansible_collections.converge.eks.plugins.module_utils._engine.graph import Graph, Node
from ansible_collections.converge.eks.plugins.module_utils._engine.plan import Action, Plan, Step
from ansible_collections.converge.eks.plugins.module_utils._engine.progress import (
    CHECKS_PER_HEARTBEAT,
    HEARTBEAT_SECONDS,
    Progress,
)
from ansible_collections.converge.eks.plugins.module_utils._engine.retry import Retrier
from ansible_collections.converge.eks.plugins.module_utils._engine.run import Run
from ansible_collections.converge.eks.plugins.module_utils._engine.scheduler import converge, converge_one

from tests.unit.engine.fakes import FakeClock


@dataclass(frozen=True)
class Flip:
    switch: object
    operation: str = "Flip"

    def problems(self, gateway):
        return []

    def send(self, gateway, token):
        self.switch.effect(self.switch)
        return {}


class Switch:
    def __init__(self, effect, label="switch"):
        self.effect, self.label, self.on = effect, label, False

    def observe(self, upstream):
        return self.on

    def plan(self, observed):
        return Plan(steps=[] if observed else [Step(action=Action.UPDATE, summary="switch it on", write=Flip(self))])


class Watched(FakeClock):
    """A run whose heartbeat is checked as often as its thread would, in pretended time."""

    def __init__(self):
        super().__init__()
        self.lines, self.times = [], []
        self.progress = Progress(self.write, self)
        self.run = Run(gateway=None, retrier=Retrier(clock=self, listener=self.progress), progress=self.progress)

    def write(self, line):
        self.lines.append(line)
        self.times.append(self.time)

    def sleep(self, seconds):
        end = self.time + seconds
        while self.time < end:
            self.time = min(end, self.time + HEARTBEAT_SECONDS / CHECKS_PER_HEARTBEAT)
            self.progress.beat()

    def until(self, time, setback):
        if self.time < time:
            raise setback


def switch_on(switch):
    switch.on = True


@pytest.mark.parametrize(
    "setback", [Transient("not now", retry_for_seconds=None), StalePlan("not now", retry_for_seconds=None)]
)
def test_a_retried_step_is_one_step_and_never_silent_for_30_seconds(setback):
    seen = Watched()
    converge_one(seen.run, Switch(lambda switch: seen.until(600, setback) or switch_on(switch)))
    first, *beats, last = seen.lines
    assert first == "switch | switch it on | step 1 of 1, started | not now"
    assert all(
        line.startswith("switch | switch it on | step 1 of 1, running for ") and line.endswith(" | not now")
        for line in beats
    )
    assert last.startswith("switch | switch it on | step 1 of 1, done after 10m")
    assert max(later - earlier for earlier, later in zip(seen.times, seen.times[1:], strict=False)) <= 30


def test_the_heartbeat_goes_on_while_a_call_blocks():
    clock, lines = FakeClock(), queue.Queue()
    progress = Progress(lines.put, clock, interval=0.01)
    with progress.heartbeat():
        progress.begin("switch", "switch it on", progress.next_number())
        clock.sleep(90)
        assert lines.get(timeout=60).endswith("started")
        assert lines.get(timeout=60) == "switch | switch it on | step 1 of 1, running for 1m30s"


def test_the_total_covers_the_whole_task_and_grows_with_unplanned_steps():
    seen, late = Watched(), Switch(switch_on, "late")
    seen.progress.expect(3)
    converge_one(seen.run, Switch(switch_on))
    converge(seen.run, Graph(Node(Switch(switch_on, name)) for name in "ab"), concurrency=1)
    seen.progress.begin("other", "join", seen.progress.next_number(planned=False))
    seen.progress.end("done")
    converge_one(seen.run, late)
    assert [line.split(" | ")[2] for line in seen.lines] == [f"step {n} of {max(n, 3)}, done" for n in range(1, 6)]


def test_a_step_that_ends_at_once_has_one_line_that_names_the_cluster():
    clock, lines = FakeClock(), []
    progress = Progress(lines.append, clock, cluster="shop")
    progress.begin("switch", "switch it on", progress.next_number())
    progress.held_up(None, "not yet")
    clock.sleep(1)
    progress.beat()
    progress.end("done")
    assert lines == ["[shop] switch | switch it on | step 1 of 1, done"]


def test_a_last_step_leaves_its_reason_to_the_tasks_error():
    def fail(_switch):
        raise Failure("no")

    seen = Watched()
    with pytest.raises(Failure, match="no"):
        converge_one(seen.run, Switch(fail))
    assert seen.lines == ["switch | switch it on | step 1 of 1, failed"]


def test_a_plan_keeps_its_layout_and_length_but_no_secret():
    seen = Watched()
    seen.progress.conceal(["hunter2"])
    seen.progress.show_plan("shop", ["shop: 1 to add", f"  +   a   hunter2 {'x' * 300}"])
    assert seen.lines == [f"shop: 1 to add\n  +   a   ******** {'x' * 300}"]


def test_a_failure_among_other_steps_is_told_at_once_in_plain_masked_text():
    def fail(_switch):
        raise Failure("bad\x1b[2J\r\n\u202e{{ 6 * 7 }} two\nlines " + "x" * 180 + "hunter2" * 20)

    seen = Watched()
    seen.progress.conceal(["two\nlines", "hunter2" * 20, "hunter2", None])
    seen.progress.begin("other", "go on")  # The step runs in another thread, so this one counts as under way.
    with pytest.raises(Failure):
        converge_one(seen.run, Switch(fail))
    assert (
        seen.lines[0]
        == "switch | switch it on | step 1 of 1, failed | Could not switch it on: bad [2J {{ 6 * 7 }} ******** "
        + "x" * 180
        + "****..."
    )


def test_many_waits_share_a_few_lines():
    seen, all_begun = Watched(), threading.Barrier(30)

    def begin(number):
        seen.progress.begin(f"nodegroup/{number}", "roll", seen.progress.next_number())
        all_begun.wait()

    with ThreadPoolExecutor(30) as pool:
        list(pool.map(begin, range(30)))
    seen.sleep(5)
    seen.lines.clear()
    seen.sleep(25)
    assert len(seen.lines) == 6
    assert seen.lines[-1].startswith("and 25 more, running for up to 25s | nodegroup/")


def test_waits_outside_a_plan_show_only_when_they_last():
    seen = Watched()
    with seen.progress.waiting("cluster/shop", "verify"):
        pass
    seen.run.retrier.retry(lambda: seen.until(5, Transient("throttled")), on=Transient)
    seen.sleep(100)
    assert seen.lines == []
    seen.run.retrier.retry(lambda: seen.until(120, Pending("a node lags")), on=Pending)
    with seen.progress.waiting("cluster/shop", "verify"):
        seen.run.retrier.retry(lambda: seen.until(130, Pending("a node lags")), on=Pending)
    assert seen.lines[0].startswith("waiting, 1m") and seen.lines[0].endswith("into the task | a node lags")
    assert seen.lines[1] == "cluster/shop | verify | started | a node lags"
    assert seen.lines[2].startswith("cluster/shop | verify | done after ")


def test_a_full_disk_does_not_fail_the_task():
    def full(_line):
        raise OSError("No space left on device")

    assert converge_one(Run(gateway=None, retrier=Retrier(), progress=Progress(full)), Switch(switch_on)) is True
