"""Someone else updates or deletes a resource while a run waits for it."""

import contextlib

import pytest
from botocore import xform_name

from sandbox import Fault
from tests.faults.depth import sample
from tests.faults.marks import one_scenario
from tests.faults.scenarios import DESTROY, UPGRADE
from tests.faults.state import snapshot

KINDS = {
    "nodegroupName": "Nodegroup",
    "addonName": "Addon",
    "fargateProfileName": "FargateProfile",
    "capabilityName": "Capability",
}
# Each undoes something that the specs ask for.
UPDATES = {
    ("Nodegroup", "general"): ("update_nodegroup_config", {"labels": {"addOrUpdateLabels": {"tier": "theirs"}}}),
    ("Addon", "coredns"): ("update_addon", {"configurationValues": '{"replicaCount": 9}'}),
}


def subject(call):
    """The kind and name of what an EKS call is about."""
    if "oidc" in call.params or "identityProviderConfig" in call.params:
        return "IdentityProviderConfig", "staff"
    return next(((kind, call.params[key]) for key, kind in KINDS.items() if key in call.params), ("Cluster", "shop"))


def address(kind, name):
    return {"clusterName": "shop", f"{kind[0].lower()}{kind[1:]}Name": name}


def awaited_writes(trial):
    """Each as its operation, its subject, and how many like it come before."""
    starts = ("Create", "Update", "Delete", "Associate", "Disassociate")
    keys = [
        (call.operation, subject(call))
        for call in trial.undisturbed.writes
        if call.service == "eks"
        and call.operation.startswith(starts)
        and not any(word in call.operation for word in ("Access", "PodIdentity"))
    ]
    return sorted((*key, keys[:index].count(key)) for index, key in enumerate(keys))


def meddle(trial, write, act):
    """Runs the scenario. At its first poll after `write`, the awaited work ends and `act` is called."""
    box, (operation, about, earlier), acted = trial.start().box, write, []

    def on_poll(call):
        is_due = sum(each.operation == operation and subject(each) == about for each in box.writes()) > earlier
        if (
            is_due
            and not acted
            and (
                subject(call) == about or (call.operation == "DescribeUpdate" and about[0] == "IdentityProviderConfig")
            )
        ):
            acted.append(call)
            box.settle()
            act(box, *about)

    box.faults.add(Fault("Describe*", "eks", times=None, action=on_poll))
    result = trial.attempt()
    assert acted
    assert "Unexpected" not in result.get("msg", "")
    assert result["changed"]
    box.faults.clear()
    return result


def delete(box, kind, name):
    eks = box.client("eks")
    with contextlib.suppress(eks.exceptions.ResourceNotFoundException, eks.exceptions.ResourceInUseException):
        if kind == "IdentityProviderConfig":
            eks.disassociate_identity_provider_config(
                clusterName="shop", identityProviderConfig={"type": "oidc", "name": name}
            )
        elif kind != "Cluster":
            getattr(eks, xform_name(f"Delete{kind}"))(**address(kind, name))
        else:
            for child, operation, key in (
                ("Nodegroup", "list_nodegroups", "nodegroups"),
                ("FargateProfile", "list_fargate_profiles", "fargateProfileNames"),
                ("Capability", "list_capabilities", "capabilities"),
            ):
                for each in getattr(eks, operation)(clusterName="shop")[key]:
                    delete(box, child, each if isinstance(each, str) else each["capabilityName"])
                    box.settle()
            eks.delete_cluster(name="shop")


def delete_cluster(box, *_about):
    delete(box, "Cluster", "shop")


def update(box, kind, name):
    eks = box.client("eks")
    with contextlib.suppress(eks.exceptions.ResourceNotFoundException):
        if kind == "Cluster":
            eks.update_cluster_config(name="shop", logging={"clusterLogging": [{"types": ["audit"], "enabled": True}]})
        elif (kind, name) in UPDATES or kind == "Nodegroup":
            operation, request = UPDATES.get((kind, name)) or UPDATES["Nodegroup", "general"]
            getattr(eks, operation)(**address(kind, name), **request)


def and_settle(act):
    def finished(box, *about):
        act(box, *about)
        box.settle()

    finished.__name__ = f"finished_{act.__name__}"
    return finished


def judge(trial, write, result):
    """A run that ends well has left nothing to do. One that fails names the resource, and the next ends well."""
    box, name = trial.box, write[1][1]
    box.settle()
    is_cluster_gone = "shop" not in box.client("eks").list_clusters()["clusters"]
    if result.get("failed"):
        assert trial.scenario is not DESTROY and (
            name in result["msg"] or (is_cluster_gone and "shop" in result["msg"])
        )
        if trial.scenario is UPGRADE and is_cluster_gone:
            assert "does not exist" in trial.attempt()["msg"]
            return
        trial.finish()
    state = snapshot(box)
    assert trial.finish()["steps"] == []
    assert snapshot(box) == state
    if trial.scenario is DESTROY:
        trial.verify()


@pytest.mark.parametrize(
    "acts",
    [(delete, and_settle(delete), and_settle(delete_cluster)), (update, and_settle(update))],
    ids=["deletion", "update"],
)
@one_scenario("meddling")
def test_meddling_never_gives_a_wrong_ok(trial, acts, subtests):
    writes = [
        write
        for write in awaited_writes(trial)
        if acts[0] is delete or write[1] in UPDATES or write[1][0] in ("Cluster", "Nodegroup")
    ]
    cases = [(write, act) for write in writes for act in acts]
    for write, act in sample(cases, 1, "meddling", trial.scenario.name):
        with subtests.test(f"{act.__name__} after {write}"):
            judge(trial, write, meddle(trial, write, act))


def test_an_update_that_starts_as_ours_ends_and_undoes_it_is_noticed(run, box, make_cluster):
    make_cluster(nodegroups=["general"])

    def on_poll(_call):
        box.settle()
        update(box, "Nodegroup", "general")

    box.faults.add(Fault("DescribeUpdate", action=on_poll))
    result = run.fails("eks_nodegroup", cluster_name="shop", name="general", labels={"tier": "ours"})
    assert result["changed"] and "Something else may be changing it back" in result["msg"]


@pytest.mark.parametrize("act", [delete_cluster, and_settle(delete_cluster)], ids=["deleting", "gone"])
def test_provision_notices_a_cluster_that_went_during_its_last_wait(act, run, box, make_cluster):
    make_cluster(nodegroups=["old"])

    def on_poll(_call):
        if box.writes():
            box.faults.clear()
            box.settle()
            act(box)
            box.advance(30)

    box.faults.add(Fault("DescribeNodegroup", times=None, action=on_poll))
    result = run.fails("eks_provision", spec={"name": "shop", "nodegroups": [], "purge": ["nodegroups"]})
    assert "Cluster shop was lost during the run" in result["msg"] and result["changed"]
