"""Runs compete for a lock in a simulation where one thread runs at a time, so that a seed decides everything."""

import itertools
import random
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.errors import NotFound
from ansible_collections.converge.eks.plugins.module_utils._aws.lock import lock as protocol
from ansible_collections.converge.eks.plugins.module_utils._aws.lock.holder import Holder
from ansible_collections.converge.eks.plugins.module_utils._aws.lock.lock import ClusterLock, LockLost
from ansible_collections.converge.eks.plugins.module_utils._common.errors import (
    LAG_SECONDS,
    Conflict,
    OutcomeUnknown,
    Transient,
)
from ansible_collections.converge.eks.plugins.module_utils._engine.retry import Retrier

from tests.faults.depth import FULL, seeded
from tests.schedules.threads import Killed, SimulatedClock

SCHEDULES = 5000 if FULL else 150
RUNS = 5


class Parameter:
    """Its writes are atomic. A read shows it as it was up to `lag` seconds ago."""

    def __init__(self, clock, chance, lag):
        self._clock, self._chance, self._lag = clock, chance, lag
        self._states = [(float("-inf"), [])]

    def answer(self, operation, request):
        values, now = self._states[-1][1], self._clock.now()
        if operation == "GetParameter":
            then = now - self._chance.choice([0, self._lag * self._chance.random()])
            values = next(values for since, values in reversed(self._states) if since <= then)
            version = int(request["Name"].partition(":")[2] or len(values))
            if not 0 < version <= len(values):
                raise NotFound("absent")
            return {"Parameter": {"Value": values[version - 1], "Version": version}}
        if operation == "DeleteParameter":
            self._states.append((now, []))
            return {}
        if values and not request["Overwrite"]:
            raise Conflict("exists")
        self._states.append((now, [*values, request["Value"]]))
        return {"Version": len(values) + 1}


class Contender:
    """A run, and its connection to SSM. It may be killed at any call, or frozen while it waits for a reply."""

    def __init__(self, world, number):
        self._world, self._number, chance = world, number, world.chance
        self.retrier = Retrier(clock=world.clock)
        self._calls_left = chance.choice([chance.randint(2, 14), float("inf")])
        holder = Holder.new("provision", "someone")
        holder = replace(holder, machine="elsewhere") if chance.random() < 0.5 else holder
        self._lock = ClusterLock(self, "shop", holder, world.warnings.append)

    def has_reached(self, _service):
        return True

    def call(self, _service, operation, request):
        world, chance = self._world, self._world.chance
        self._calls_left -= 1
        self._die_if_due()
        world.clock.sleep(chance.choice([0.02, 0.05, 3]) * chance.random())
        if chance.random() < world.fault_rate:
            raise chance.choice([Transient("throttled", code="ThrottlingException"), OutcomeUnknown("dropped")])
        try:
            reply = world.parameter.answer(operation, request)
        finally:
            world.clock.sleep(200 * chance.random() if chance.random() < world.fault_rate / 3 else 0.02)
        if chance.random() < world.fault_rate:
            raise OutcomeUnknown("no reply")
        return reply

    def _die_if_due(self):
        if self._calls_left < 0:
            raise Killed

    def __call__(self):
        world, chance = self._world, self._world.chance
        world.clock.sleep(chance.choice([0, 0, 100 * chance.random()]))
        with suppress(Killed):
            try:
                # Only a freeze can use up the patience for SSM's errors.
                with suppress(LockLost, Transient):
                    self._lock.acquire(timeout=10**6)
                    self._work()
                    world.finished += 1
            finally:
                self._lock.release()

    def _work(self):
        world, chance = self._world, self._world.chance
        for _write in range(chance.randint(0, 4)):
            self.retrier.retry(self._lock.confirm, on=Transient)
            self._die_if_due()
            world.writers.append(self._number)
            if chance.random() < world.fault_rate:
                world.clock.sleep(200 * chance.random())
            for _look in range(chance.choice([0, 1, 30])):
                world.clock.sleep(4)
                self._lock.keep()


class World:
    def __init__(self, schedule, fault_rate):
        self.chance, self.clock, self.fault_rate = seeded("lock protocol", schedule), SimulatedClock(), fault_rate
        self.parameter = Parameter(self.clock, self.chance, lag=self.chance.choice([0, LAG_SECONDS]))
        self.writers, self.warnings, self.finished = [], [], 0
        self.clock.run([Contender(self, number) for number in range(RUNS)])

    @property
    def has_overlap(self):
        """True if a run wrote both before and after another."""
        turns = [writer for writer, _writes in itertools.groupby(self.writers)]
        return len(turns) != len(set(turns))


@pytest.fixture(autouse=True)
def repeatable(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(random, "uniform", lambda low, high: (low + high) / 2)


def test_no_two_runs_write_together_under_kills_freezes_lost_replies_and_lag():
    seen = Counter()
    for schedule in range(SCHEDULES):
        world = World(schedule, fault_rate=0.1)
        assert not world.has_overlap, (schedule, world.writers)
        seen.update(" ".join(warning.split()[:3]) for warning in world.warnings)
        seen["finished"] += world.finished
    assert seen["Took over the"] and seen["This run lost"]
    assert seen["finished"] > 2 * SCHEDULES


def test_a_live_holder_that_reaches_ssm_never_loses_the_lock():
    for schedule in range(SCHEDULES // 3):
        world = World(schedule, fault_rate=0)
        assert not world.has_overlap, (schedule, world.writers)
        assert [warning for warning in world.warnings if not warning.startswith("Took over")] == [], schedule


@pytest.mark.parametrize(
    ("owner", "name", "flaw"),
    [
        (ClusterLock, "_is_own_claim", lambda _lock, _record: False),
        (Holder, "is_dead", lambda _holder: True),
        (protocol, "SAFE_SECONDS", 10**6),
    ],
    ids=["every claim wins", "every holder seems dead", "a lock never grows old"],
)
def test_the_simulation_finds_a_flaw(monkeypatch, owner, name, flaw):
    monkeypatch.setattr(owner, name, flaw)
    assert any(World(schedule, fault_rate=0.1).has_overlap for schedule in range(5000))
