"""What creating a cluster costs in calls, and that no saving hides what another writer did."""

from collections import Counter

import pytest

from benchmarks.workloads import W, Workload
from sandbox import Fault
from tests.conftest import ENGINE
from tests.support.modules import writes

ONE_ENTRY = Workload("one entry", nodegroups=0, fargate_profiles=0, entries=1)


class StillClock:
    """The task sees no time pass, and any pause ends all work. So each wait polls once, whichever thread is first."""

    def __init__(self, box):
        self.box, self.time = box, 0.0

    def now(self):
        return self.time

    def sleep(self, _seconds):
        self.box.settle()


@pytest.fixture
def clock(box, run, monkeypatch):
    still = StillClock(box)
    monkeypatch.setattr(f"{ENGINE}._engine.retry.Clock", lambda: still)
    return still


def spec_of(workload, box):
    workload.seed(box)
    spec = workload.spec(box, "shop")
    box.calls.clear()
    return spec


def reads(box):
    return Counter(call.operation for call in box.calls if not call.write and not call.is_for_lock)


def test_the_reads_of_an_ordinary_cluster(box, run, clock):
    run("eks_provision", spec=spec_of(W, box))
    assert sum(call.write and not call.is_for_lock for call in box.calls) == 36
    assert reads(box) == {
        # The checks before the first write. The plan under the lock repeats those that another run could change.
        "GetCallerIdentity": 1,
        "GetRole": 14,
        "DescribeClusterVersions": 1,
        "DescribeAddonVersions": 5,
        "DescribeAddonConfiguration": 1,
        "DescribeInstanceTypes": 1,
        "DescribeInstanceTypeOfferings": 1,
        "ListAccessPolicies": 1,
        "DescribeSubnets": 2,
        "DescribeRouteTables": 2,
        "ListAttachedRolePolicies": 2,
        # The two plans, the look before its creation, one poll, the switch to API mode, and the last check.
        "DescribeCluster": 6,
        # The looks before a creation.
        "ListAccessEntries": 1,
        "ListAddons": 1,
        "ListNodegroups": 1,
        "DescribeLaunchTemplates": 4,
        "ListFargateProfiles": 2,
        # One look or poll after each creation.
        "DescribeAccessEntry": 10,
        "ListAssociatedAccessPolicies": 10,
        "DescribeAddon": 5,
        "DescribeNodegroup": 4,
        "DescribePodIdentityAssociation": 5,
        # As those, and the looks before.
        "ListPodIdentityAssociations": 5 + 1,
        "DescribeFargateProfile": 1 + 2,
        # After a wait, for each resource whose stated settings another writer's update could undo.
        "ListUpdates": 5,
    }


@pytest.mark.parametrize(
    ("waited", "tags", "looks"), [(0, {}, 1), (60, {}, 2), (0, {"converge.eks/managed": "true"}, 2)]
)
def test_a_role_is_read_again_after_a_wait_for_the_lock_or_if_it_is_ours(box, run, clock, waited, tags, looks):
    spec = spec_of(ONE_ENTRY, box)
    for key, value in tags.items():
        box.client("iam").tag_role(RoleName="team-0", Tags=[{"Key": key, "Value": value}])
    box.faults.add(Fault("PutParameter", action=lambda _call: setattr(clock, "time", waited)))
    run("eks_provision", spec=spec)
    assert sum(call.operation == "GetRole" and call.params["RoleName"] == "team-0" for call in box.calls) == looks


def test_an_entry_that_the_list_missed_is_found_and_corrected(box, run):
    spec = spec_of(ONE_ENTRY, box)
    (entry,) = spec["access_entries"]
    entry["kubernetes_groups"] = ["readers"]

    def make_it_first(_call):
        box.client("eks").create_access_entry(clusterName="shop", principalArn=entry["principal_arn"])

    box.faults.add(Fault("CreateAccessEntry", action=make_it_first))
    result = run("eks_provision", spec=spec)
    assert [action for label, action, _summary in writes(result) if "team-0" in label] == ["update", "update"]
    assert result["access_entries"][0]["kubernetes_groups"] == ["readers"]


@pytest.mark.parametrize(
    "fault",
    [
        {"operation": "AssociateAccessPolicy", "error": "ResourceNotFoundException"},
        {"operation": "ListAccessEntries", "error": "AccessDeniedException", "times": None},
    ],
    ids=["the new entry does not show yet", "the list is denied"],
)
def test_an_entry_is_made_once_and_gets_its_policy(box, run, clock, fault):
    spec = spec_of(ONE_ENTRY, box)
    fault = box.faults.add(Fault(**fault))
    (entry,) = run("eks_provision", spec=spec)["access_entries"]
    assert fault.fired and len(entry["access_policies"]) == 1
    assert sum(call.operation == "CreateAccessEntry" for call in box.calls) == 1


def test_a_long_list_is_not_read_again_and_again(box, run, clock, monkeypatch):
    monkeypatch.setattr(f"{ENGINE}._resources.base.cluster_child.LONGEST_SHARED_LIST", 1)
    spec = spec_of(Workload("entries", nodegroups=0, fargate_profiles=0, entries=6), box)
    box.faults.add(Fault("CreateAccessEntry", times=None, action=lambda _call: setattr(clock, "time", clock.time + 2)))
    assert len(run("eks_provision", spec={**spec, "concurrency": 1})["access_entries"]) == 6
    assert reads(box)["ListAccessEntries"] <= 3
