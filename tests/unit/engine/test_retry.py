"""The loop behind every wait."""

import random
from functools import partial
from itertools import pairwise

import pytest
from ansible_collections.converge.eks.plugins.module_utils._common.errors import Pending, Timeout
from ansible_collections.converge.eks.plugins.module_utils._engine import retry
from ansible_collections.converge.eks.plugins.module_utils._engine.retry import Retrier

from tests.schedules.threads import SimulatedClock
from tests.unit.engine.fakes import FakeClock


@pytest.fixture(autouse=True)
def same_jitter(monkeypatch):
    monkeypatch.setattr(retry, "random", random.Random(0))


def never():
    raise Pending("not yet")


def test_polling_starts_within_a_second_and_slows_down():
    clock = FakeClock()
    with pytest.raises(Timeout, match="not yet"):
        Retrier(3600, clock).retry(never, on=Pending, minutes=1)
    assert clock.time == pytest.approx(3600)
    assert all(pause <= min(20, max(1, elapsed * 0.05)) for elapsed, pause in clock.pauses)
    assert len(clock.pauses) < 290


def watch(*works):
    """Each work is (kind, start, end). Returns for each the times of its polls."""
    clock = SimulatedClock()
    retrier, polls = Retrier(clock=clock), [[] for _work in works]

    def wait(times, kind, start, end):
        clock.sleep(start)
        retrier.retry(lambda: times.append(clock.now()) or clock.now() >= end or never(), on=Pending, kind=kind)

    clock.run([partial(wait, times, *work) for times, work in zip(polls, works, strict=True)])
    return polls


def test_a_cluster_that_takes_nine_minutes_costs_about_a_hundred_polls():
    (polls,) = watch(("cluster", 0, 540))
    assert len(polls) <= 106 and polls[-1] <= 560


@pytest.mark.parametrize("seconds", [10, 120])
def test_waits_of_one_kind_poll_about_as_often_as_one_and_end_as_soon(seconds):
    (alone,), together = watch(("group", 0, seconds)), watch(*[("group", 0, seconds)] * 4)
    assert sum(map(len, together)) <= 1.5 * len(alone)
    assert max(polls[-1] for polls in together) <= seconds + 2 * max(1, 0.05 * seconds)


def test_none_of_many_waits_goes_unwatched_for_over_twenty_seconds():
    for polls in watch(*[("group", 0, 100)] * 32):
        assert max(later - earlier for earlier, later in pairwise(polls)) <= 20.001


@pytest.mark.parametrize("kind", ["group", None])
def test_many_waits_share_one_budget_also_when_they_end_one_by_one(kind):
    waits = watch(*[(kind, 0, 3 + number / 4) for number in range(40)])
    polls = sorted(time for times in waits for time in times[1:])
    # A burst of eight, and then eight a second.
    assert all(later - earlier > 0.99 for earlier, later in zip(polls, polls[16:], strict=False))
    assert polls[-1] < 20


@pytest.mark.parametrize(("kind", "latest"), [("add-on", 1), ("group", 2)])
def test_an_old_wait_does_not_hold_up_a_young_one(kind, latest):
    _old, young = watch(("group", 0, 700), (kind, 600, 605))
    assert young[-1] <= 605 + latest
