"""A chain of schedules on one account: a creation, edits and upgrades, and a destroy."""

from contextlib import contextmanager

import pytest

from sandbox import Settings
from sandbox.services.cloudformation.eksctl import NODE_POLICIES
from sandbox.settings import DEFAULT_REGION
from tests.schedules.account import read_account
from tests.schedules.edits import Edits
from tests.schedules.kubeconfig import plant_kubeconfig
from tests.schedules.savings import save_work
from tests.schedules.schedule import Outcome, Schedule
from tests.schedules.simulation import simulating
from tests.support.roles import make_role

LENGTH = 20
# AWS's durations are multiplied by one of these. Short ones need fewer polls, and end within the lag.
SCALES = (*[0.005] * 8, *[0.02] * 8, *[0.1] * 3, 1)
# What a destroy may leave. `differences` judges the key and the log group.
MAY_STAY = ("kms_keys", "kms_aliases", "log_groups", "parameters")


class Chain:
    """An account with bystanders and no cluster, and the simulation that runs modules on it."""

    def __init__(self, simulation, first):
        self._simulation, box = simulation, simulation.box
        simulation.seed(f"chain {first}")
        vars(box.settings).update(vars(Settings(seed=first, strict=True)))
        box.reset()
        self.edits = Edits(box, box.seed_prerequisites(), first)
        _plant_bystanders(box)
        plant_kubeconfig()
        box.settings.scale = self.edits.rng.choice(SCALES)
        self._at_first, self.state = box.inventory(), read_account(box)

    def play(self, seed, edit, fault_kinds=None):
        box = self._simulation.box
        self._simulation.seed(seed)
        schedule = Schedule(self._simulation, seed, edit, self.state, self.edits.people)
        outcome = schedule.play(fault_kinds)
        if edit.kind == "destroy":
            outcome.problems += _left_or_lost(self._at_first, box.inventory())
        self.state = read_account(box) if outcome.problems else schedule.state
        return schedule


@contextmanager
def new_chain(box, first):
    with simulating(box) as simulation, pytest.MonkeyPatch.context() as patch:
        save_work(patch)
        yield Chain(simulation, first)


def play_chain(box, seeds, fault_kinds=None, show=lambda _schedule: None):
    """The outcomes of some seeds of one chain. Those before them are played too, as they make the account."""
    first, outcomes = seeds[0] - seeds[0] % LENGTH, []
    with new_chain(box, first) as chain:
        for seed in range(first, seeds[-1] + 1):
            edit = chain.edits.destroy() if seed == first + LENGTH - 1 else chain.edits.edit(chain.state)
            schedule = chain.play(seed, edit, fault_kinds)
            if seed in seeds:
                outcomes.append(schedule.outcome)
                show(schedule)
            if not chain.state["cluster"]:
                break
    return outcomes + [Outcome(seed) for seed in seeds[len(outcomes) :]]


def _plant_bystanders(box):
    """Things that look like the cluster's and are not, and a role that specs name."""
    box.seed_cluster("shop-2")
    for name, cluster, region in (("shop-2-api", "shop-2", DEFAULT_REGION), ("shop-elsewhere", "shop", "us-east-1")):
        tags = {"managed": "true", "cluster": cluster, "region": region}
        make_role(box, name, Tags=[{"Key": f"converge.eks/{key}", "Value": value} for key, value in tags.items()])
    make_role(box, "edge-nodes", "ec2.amazonaws.com")
    for policy in NODE_POLICIES:
        box.client("iam").attach_role_policy(RoleName="edge-nodes", PolicyArn=f"arn:aws:iam::aws:policy/{policy}")
    box.settle()
    box.leak_interface("shop-2")


def _left_or_lost(at_first, at_last):
    for kind, ids in at_last.items():
        earlier = at_first.get(kind, ())
        yield from (f"wrongly deleted: {each}" for each in earlier if each not in ids)
        if kind not in MAY_STAY:
            yield from (f"left behind: {each}" for each in ids if each not in earlier and "ServiceRole" not in each)
