"""Removing many roles reads their users twice, not once for each role."""

import json

import pytest

from sandbox import Fault
from tests.support.contract import sent

ROLES, ASSOCIATIONS = 6, 20
STATEMENT = {
    "Effect": "Allow",
    "Principal": {"Service": "pods.eks.amazonaws.com"},
    "Action": ["sts:AssumeRole", "sts:TagSession"],
}
PURGE = {"name": "shop", "iam_roles": [], "purge": ["iam_roles"]}


def associate(box, account, role):
    request = {"clusterName": "shop", "namespace": "shop", "serviceAccount": account, "roleArn": role}
    box.client("eks").create_pod_identity_association(**request)


def count(box, operation):
    return sum(call.operation == operation for call in box.calls)


@pytest.fixture
def crowded(run, box, make_cluster):
    """A cluster with roles of ours that nothing uses, and associations with a role that is not ours."""
    make_cluster()
    policies = {"managed_policies": ["AmazonS3ReadOnlyAccess"], "trust": "pod_identity"}
    run("eks_provision", spec={"name": "shop", "iam_roles": [{"name": f"app{n}", **policies} for n in range(ROLES)]})
    trust = json.dumps({"Version": "2012-10-17", "Statement": [STATEMENT]})
    role = box.client("iam").create_role(RoleName="given", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    box.settle()
    for number in range(ASSOCIATIONS):
        associate(box, f"account{number}", role)
    box.calls.clear()


def test_destroy_reads_each_association_once_for_each_of_its_two_plans(run, box, crowded):
    run("eks_destroy", cluster_name="shop", confirm="shop")
    assert (len(sent(box, "DeleteRole")), count(box, "DescribePodIdentityAssociation")) == (ROLES, 2 * ASSOCIATIONS)


def test_purge_reads_each_association_for_both_plans_and_before_the_deletions(run, box, crowded):
    run("eks_provision", spec=PURGE)
    assert (len(sent(box, "DeleteRole")), count(box, "DescribePodIdentityAssociation")) == (ROLES, 3 * ASSOCIATIONS)


def test_role_that_came_into_use_after_the_plan_is_kept_whole(run, box, crowded):
    role = box.client("iam").get_role(RoleName="app3")["Role"]["Arn"]
    box.faults.add(Fault("TagResource", action=lambda _call: associate(box, "late", role)))
    failed = run.fails("eks_provision", spec={**PURGE, "tags": {"team": "pay"}})
    assert "app3 is still used by pod_identity_association/shop/late" in failed["msg"]
    assert "app3" not in {call.params.get("RoleName") for call in box.writes()}
    assert len(sent(box, "DeleteRole")) == ROLES - 1
