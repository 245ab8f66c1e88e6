"""The faults that the schedules found, each in its smallest form."""

import json
import socket

import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.lock.holder import Holder
from ansible_collections.converge.eks.plugins.module_utils._common.errors import LONGEST_LAG_SECONDS
from ansible_collections.converge.eks.plugins.module_utils._engine.graph import Graph, Node
from ansible_collections.converge.eks.plugins.module_utils._engine.scheduler import converge, converge_one

from sandbox import Fault, StaleReads
from sandbox.core import wire
from tests.support.modules import SandboxClock
from tests.support.nodegroups import only_group
from tests.support.self_managed import EDGE, MODULE, ONE
from tests.unit.engine.fakes import Counter, Service, new_run

LOCK = "/converge.eks/lock/shop"


def lagging(service, run, old_value):
    """After the write, reads give `old_value` for the longest lag."""
    read = service.read
    service.read = lambda name: (
        old_value if service.attempts and run.retrier.clock.now() < LONGEST_LAG_SECONDS else read(name)
    )


def test_a_state_from_before_the_runs_write_is_not_written_to():
    class Relative(Counter):
        """Its write depends on what it reads, as a roll's does."""

        def observe(self, upstream):
            live = self.service.read(self.label)
            return {"live": live, "goal": {0: 1, 1: 1}.get(live, "wrong")}

    run = new_run(service := Service())
    lagging(service, run, -1)
    converge_one(run, Relative(service))
    assert service.attempts == [("a", 1)]


def test_a_need_that_the_runs_earlier_write_made_is_not_lost_while_reads_lack_that_write():
    class Mark(Counter):
        """It is wanted only once the other resource has been written."""

        def observe(self, upstream):
            is_needed = not upstream.is_applying or self.service.read("a")
            return {"live": self.service.read("b") if is_needed else 1, "goal": 1}

    # The first resource's last look sees its write, and the five that follow do not.
    run = new_run(service := Service(stale={"a": [0, 0, 1, *[0] * 5]}))
    first = Node(Counter(service))
    converge(run, Graph([first, Node(Mark(service, "b"), after=[first])]))
    assert service.attempts == [("a", 1), ("b", 1)]


def test_a_write_that_does_not_show_is_looked_for_ever_less_often():
    run = new_run(service := Service())
    lagging(service, run, 0)
    converge_one(run, Counter(service))
    assert len(service.attempts) == 1 and len(run.retrier.clock.pauses) < 25


@pytest.fixture
def shop(run, make_cluster, monkeypatch, quick_box):
    monkeypatch.setattr(SandboxClock, "sleep", lambda clock, seconds: clock.box.advance(seconds))
    return make_cluster()


def hold(box, **fields):
    value = json.dumps({"state": "held", "id": "0f" * 16, **fields})
    box.client("ssm").put_parameter(Name=LOCK, Value=value, Type="String", Overwrite=True)


@pytest.mark.parametrize("is_killed", [True, False], ids=["killed", "released"])
def test_what_the_last_holder_has_just_written_is_not_written_again(run, box, shop, is_killed):
    def write_and_end(_call):
        box.client("eks").tag_resource(resourceArn=shop["arn"], tags={"team": "web"})
        if not is_killed:
            box.client("ssm").delete_parameter(Name=LOCK)

    hold(box, machine=socket.gethostname())
    if is_killed:
        Holder("0f" * 16).show_life().close()
    box.faults.add(Fault("GetParameter", skip=0 if is_killed else 1, action=write_and_end))
    lag = box.faults.add(StaleReads(seconds=LONGEST_LAG_SECONDS - 1))
    answer = lag.answer
    lag.answer = lambda call, serve: serve() if call.is_for_lock else answer(call, serve)
    assert not run("eks_provision", spec={"name": "shop", "tags": {"team": "web"}})["changed"]
    assert lag.fired and box.locks() == []


def test_the_lock_is_released_while_reads_show_its_last_holder(run, box, shop):
    class LastHolder:
        """For the longest lag after the run has taken the lock, every version that it reads is that holder's."""

        def answer(self, call, serve):
            taken = box.lock_writes()
            if call.is_for_lock and not call.write and taken and call.time - taken[0].time < LONGEST_LAG_SECONDS:
                return wire.write_result("ssm", "GetParameter", {"Parameter": {"Value": "{}", "Version": 1}})
            return serve()

    box.faults.add(LastHolder())
    run("eks_provision", spec={"name": "shop", "tags": {"team": "web"}})
    assert box.locks() == []


def test_auto_mode_copies_no_tags_to_the_role_that_the_cluster_has(run, box, given):
    spec = {"name": "shop", "subnets": given.subnets}
    role = run("eks_provision", spec=spec)["cluster"]["role_arn"].rpartition("/")[2]
    run("eks_provision", spec={**spec, "tags": {"team": "web"}, "auto_mode": {"enabled": True}})
    assert "team" not in [tag["Key"] for tag in box.client("iam").list_role_tags(RoleName=role)["Tags"]]


@pytest.mark.parametrize("read", ["ListAttachedRolePolicies", "DescribeStacks"])
def test_default_tags_are_not_left_out_when_a_read_that_is_usually_optional_is_denied(run, box, read):
    run("eks_provision", spec={"name": "shop"})
    box.faults.add(Fault(read, error="AccessDenied", status=403, times=None))
    assert read in run.fails("eks_provision", spec={"name": "shop", "default_tags": {"team": "web"}})["msg"]
    assert read in " ".join(run("eks_provision", spec={"name": "shop"})["warnings"])


def test_a_planned_repair_is_not_dropped_when_its_role_can_no_longer_be_read(run, box, given):
    role = run("eks_provision", spec={"name": "shop", "subnets": given.subnets})["cluster"]["role_arn"]
    policy = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
    box.client("iam").detach_role_policy(RoleName=role.rpartition("/")[2], PolicyArn=policy)
    box.faults.add(Fault("ListAttachedRolePolicies", error="AccessDenied", status=403, times=None, skip=1))
    assert "ListAttachedRolePolicies" in run.fails("eks_provision", spec={"name": "shop"}, lock=False)["msg"]


def test_a_planned_deletion_of_a_template_is_not_dropped_when_it_can_no_longer_be_read(run, box, given, shop):
    group = {"cluster_name": "shop", "name": "web"}
    run("eks_nodegroup", **group, node_role=given.node_role, machine={"disk": {"size": 30}})
    box.calls.clear()
    denial = {"error": "UnauthorizedOperation", "status": 403, "times": None}
    box.faults.add(Fault("DescribeLaunchTemplates", **denial, when=lambda _call: bool(box.writes())))
    assert "DescribeLaunchTemplates" in run.fails("eks_nodegroup", **group, state="absent", drain="never")["msg"]


def test_a_roll_under_the_longest_lag_sends_what_it_sends_without(run, box, given, shop):
    def roll(tier):
        box.calls.clear()
        run(MODULE, **EDGE, labels={"tier": tier}, drain="never")
        return [call.operation for call in box.calls if call.write]

    run(MODULE, **EDGE, **ONE, node_role=given.node_role)
    undisturbed = roll("web")
    box.faults.add(StaleReads(seconds=LONGEST_LAG_SECONDS - 1))
    assert roll("api") == undisturbed


def test_a_replacement_is_finished_while_its_deleted_group_is_still_described(run, box, make_cluster):
    def provision(size):
        group = {"name": "web", "on_change": "replace", "drain": "never", "instance_types": [f"m7i.{size}"]}
        run("eks_provision", spec={"name": "shop", "nodegroups": [group]})
        return only_group(box)

    class OldDescription:
        def answer(self, call, serve):
            if call.operation != "DescribeNodegroup" or call.params["nodegroupName"] != old["nodegroupName"]:
                return serve()
            tags = {**old["tags"], "converge.eks/replaced-by": new["nodegroupName"]}
            described = {**old, "tags": tags, "createdAt": 0, "modifiedAt": 0}
            return wire.write_result("eks", call.operation, {"nodegroup": described})

    make_cluster(nodegroups=["web"])
    old, new = provision("large"), provision("xlarge")
    box.client("eks").tag_resource(
        resourceArn=new["nodegroupArn"], tags={"converge.eks/replaces": old["nodegroupName"]}
    )
    box.faults.add(OldDescription())
    assert "converge.eks/replaces" not in provision("xlarge")["tags"]
