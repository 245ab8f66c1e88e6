"""The rate of a task's calls. One thread runs at a time on a simulated clock, so every figure is the same each time."""

import random
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.calls import Call
from ansible_collections.converge.eks.plugins.module_utils._aws.errors import Throttled
from ansible_collections.converge.eks.plugins.module_utils._aws.session import Aws
from ansible_collections.converge.eks.plugins.module_utils._common.errors import Failure, Timeout
from ansible_collections.converge.eks.plugins.module_utils._engine import retry
from ansible_collections.converge.eks.plugins.module_utils._engine.run import Run, WriteGuard
from ansible_collections.converge.eks.plugins.module_utils._engine.scheduler import converge_one
from botocore.exceptions import ClientError

from tests.schedules.threads import SimulatedClock
from tests.unit.engine.fakes import Counter, FakeClock, Service

THREADS = 32


@dataclass
class Window:
    """Admits so many calls in any second, as the sandbox does."""

    rate: float
    admitted: deque = field(default_factory=deque)

    def __call__(self, now):
        while self.admitted and now - self.admitted[0] >= 1:
            self.admitted.popleft()
        if is_admitted := len(self.admitted) < self.rate:
            self.admitted.append(now)
        return is_admitted


@dataclass
class Bucket:
    """Admits a burst and then a steady rate, as AWS does."""

    rate: float
    size: float
    used: float = 0
    at: float = 0

    def __call__(self, now):
        self.used, self.at = max(0, self.used - (now - self.at) * self.rate), now
        is_admitted = self.used + 1 <= self.size
        self.used += is_admitted
        return is_admitted


class LimitedAws(Aws):
    """Its services answer nothing, and throttle what `admits(time)` refuses."""

    def __init__(self, clock, admits, latency=0.0, timeout=None):
        super().__init__({"region": "eu-west-1"}, retry.Retrier(timeout, clock))
        self.clock, self.admits, self.latency = clock, admits, latency
        self.sent, self.throttled, self._chance = [], 0, random.Random(0)

    def operation(self, _service, operation):
        return SimpleNamespace(name=operation, input_shape=None, idempotent_members=())

    def client(self, _service, **_more):
        return SimpleNamespace(list_things=self._answer, delete_thing=self._answer)

    def _answer(self):
        self.sent.append(self.clock.now())
        self._travel()
        is_admitted = self.admits(self.clock.now())
        self._travel()
        if not is_admitted:
            self.throttled += 1
            raise ClientError({"Error": {"Code": "ThrottlingException"}}, "ListThings")
        return {}

    def _travel(self):
        if self.latency:
            self.clock.sleep(self.latency * self._chance.uniform(0.3, 0.7))


@pytest.fixture(autouse=True)
def same_jitter(monkeypatch):
    monkeypatch.setattr(retry, "random", random.Random(0))


def read_all(calls, admits, latency=0.05):
    aws, left = LimitedAws(SimulatedClock(), admits, latency), list(range(calls))

    def work():
        while left:
            left.pop()
            aws.read("eks", "ListThings")

    aws.clock.run([work] * THREADS)
    return aws


def just_throttled(service="eks", **more):
    aws = LimitedAws(FakeClock(), lambda _now: bool(aws.throttled), **more)
    with suppress(Throttled):
        aws.call(service, "ListThings", {})
    return aws


def test_nothing_waits_until_a_call_is_throttled():
    aws = LimitedAws(FakeClock(), lambda _now: True)
    for _call in range(500):
        aws.read("eks", "ListThings")
    assert aws.clock.pauses == []


@pytest.mark.parametrize("latency", [0.01, 0.05, 0.3])
@pytest.mark.parametrize(
    ("kind", "rate", "burst"), [(Window, 10, ()), (Window, 40, ()), (Bucket, 10, (10,)), (Bucket, 20, (100,))]
)
def test_few_calls_are_throttled_and_the_limit_is_used(kind, rate, burst, latency):
    calls = 40 * rate  # At ten a second, that is 200 access entries with no change.
    aws = read_all(calls, kind(rate, *burst), latency)
    assert aws.throttled / len(aws.sent) < 0.1
    assert calls / aws.clock.now() > 0.8 * rate


def test_the_rate_recovers_when_throttling_ends():
    limit = Window(5)
    aws = read_all(3000, lambda now: now > 10 or limit(now))
    assert aws.clock.now() < 35


def test_throttling_that_no_rate_avoids_does_not_halt_the_task():
    chance = random.Random(0)
    aws = read_all(200, lambda _now: chance.random() < 0.5)
    assert aws.clock.now() < 300


def test_throttling_in_one_service_does_not_slow_another():
    aws = just_throttled("iam")
    aws.read("eks", "ListThings")
    assert aws.clock.time == 0
    aws.read("iam", "ListThings")
    assert aws.clock.time == 1


@pytest.mark.parametrize("service", ["ssm", "sts"])
def test_the_lock_and_the_credentials_never_wait_for_a_turn(service):
    aws = just_throttled(service)
    aws.retrier.abandon()
    aws.call(service, "DeleteThing", {})
    assert aws.sent == [0, 0]


def test_no_turn_is_waited_for_beyond_the_deadline():
    aws = just_throttled(timeout=0.25)
    aws.call("eks", "ListThings", {})
    assert aws.sent == [0, 0.25]


def test_a_task_that_is_stopped_while_a_write_waits_does_not_send_it():
    aws = just_throttled()
    aws.clock.sleep = lambda _seconds: aws.retrier.abandon()
    with pytest.raises(Timeout, match="interrupted"):
        aws.call("eks", "DeleteThing", {})
    assert aws.sent == [0]


class Series:
    operation = "DeleteThings"

    def problems(self, _gateway):
        return []

    def send_all(self, _gateway, send):
        send(Call("eks", "DeleteThing", {}))


@pytest.mark.parametrize("write", [Call("eks", "DeleteThing", {}), Series()], ids=["one request", "a series"])
def test_a_lock_that_is_lost_while_a_write_waits_stops_the_write(write, monkeypatch):
    aws = just_throttled()

    class Expiring(WriteGuard):
        def before_send(self):
            if aws.clock.time > 0:
                raise Failure("The lock is lost.")

    monkeypatch.setattr(Call, "problems", Series.problems)
    run = Run(gateway=SimpleNamespace(aws=aws), retrier=aws.retrier, guard=Expiring())
    with pytest.raises(Failure, match="The lock is lost"):
        converge_one(run, Counter(Service(), write=write))
    assert (aws.sent, run.journal.changed) == ([0], False)


def test_a_write_follows_its_precondition_at_once_and_later_calls_make_up_for_it(monkeypatch):
    aws, write = just_throttled(), Call("eks", "DeleteThing", {})
    monkeypatch.setattr(Call, "problems", Series.problems)
    precondition = SimpleNamespace(check=lambda _gateway: aws.read("eks", "ListThings"))
    run = Run(gateway=SimpleNamespace(aws=aws), retrier=aws.retrier)
    converge_one(run, Counter(Service(stale={"a": [0, 0]}, values={"a": 1}), write=write, precondition=precondition))
    aws.read("eks", "ListThings")
    _throttled, checked, written, later = aws.sent
    assert written == checked and later - checked > 1
