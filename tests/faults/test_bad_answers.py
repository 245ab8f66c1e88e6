"""One run must get through throttling, server errors, lost replies and answers that lag."""

import itertools
from collections import defaultdict

import pytest

from sandbox import Fault, NotFoundAfterWrite, RateLimit, StaleReads, Throttle
from tests.faults.depth import sample, seeded
from tests.faults.scenarios import SCENARIOS
from tests.faults.state import plain, under_way
from tests.faults.trial import Trial

# Sending one of these again changes nothing, and without a reply nobody can tell that it is needless.
HARMLESS_REPEATS = (
    "Delete",
    "TagResource",
    "UntagResource",
    "AttachRolePolicy",
    "PutRolePolicy",
    "AssociateAccessPolicy",
    "StartInsightsRefresh",
)


def first_attempts():
    """Accepts each distinct write once."""
    seen = set()

    def is_first(call):
        key = repr(
            (call.operation, {key: value for key, value in call.params.items() if key.lower() != "clientrequesttoken"})
        )
        is_new = call.write and key not in seen
        seen.add(key)
        return is_new

    return is_first


def every_second(random):
    """Of each service, as AWS counts. With one count for all, the lock's renewals could take every free turn."""
    turns = defaultdict(lambda: itertools.count(random.randrange(2)))
    return lambda call: next(turns[call.service]) % 2 == 0


def by_chance(random, chance):
    return lambda _call: random.random() < chance


def lag(kind, chance):
    return lambda random: [kind(chance=chance, seed=random.getrandbits(32))]


SCHEDULES = {
    "every second call throttled": lambda random: [Throttle(times=None, when=every_second(random))],
    "ten requests a second": lambda random: [RateLimit(per_second=10)],
    "server errors": lambda random: [
        Fault(error="InternalFailure", times=None, when=first_attempts()),
        Fault(error="ServiceUnavailable", times=None, when=by_chance(random, 0.15)),
    ],
    "lost: no reply to any write": lambda random: [Fault(drop=True, after=True, times=None, when=first_attempts())],
    "lost: 500 after every write": lambda random: [
        Fault(error="InternalFailure", after=True, times=None, when=first_attempts())
    ],
    "lost: any reply, by chance": lambda random: [
        Fault(drop=True, after=True, times=None, when=by_chance(random, 0.25))
    ],
    "always stale": lag(StaleReads, 1),
    "stale by chance": lag(StaleReads, 0.5),
    "never found": lag(NotFoundAfterWrite, 1),
    "not found by chance": lag(NotFoundAfterWrite, 0.5),
    "lost, stale and throttled": lambda random: [
        Fault(drop=True, after=True, times=None, when=first_attempts()),
        Throttle(times=None, when=by_chance(random, 0.1)),
        *lag(StaleReads, 0.5)(random),
    ],
}
CASES = [
    pytest.param(scenario, schedule, round_, id=f"{scenario.name}-{schedule}-{round_}")
    for schedule in SCHEDULES
    for scenario, round_ in sample(itertools.product(SCENARIOS, range(3)), 1, "bad answers", schedule)
]


@pytest.mark.parametrize(("scenario", "schedule", "round_"), CASES)
def test_one_run_gets_through(box, run, fair_time, scenario, schedule, round_):
    trial = Trial(box, run, scenario).start()
    fair_time()
    for fault in SCHEDULES[schedule](seeded(scenario.name, schedule, round_)):
        box.faults.add(fault)
    result = trial.finish()
    assert under_way(box) == []
    trial.verify()
    assert [
        name for name in trial.surplus_writes() if not ("lost" in schedule and name.startswith(HARMLESS_REPEATS))
    ] == []
    assert steps(result) == steps(trial.undisturbed.result)
    assert outcome(result) == outcome(trial.undisturbed.result)


def steps(result):
    return sorted(
        plain(f"{step['resource']}: {step['summary']}") for step in result["steps"] if step["action"] != "wait"
    )


def outcome(result):
    return plain(
        {
            key: value
            for key, value in result.items()
            if key not in ("steps", "diff", "invocation", "warnings", "update_ids")
        }
    )
