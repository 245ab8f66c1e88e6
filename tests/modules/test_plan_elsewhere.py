"""A saved plan meets another caller, work that is under way, and what EKS makes by itself."""

import pytest
import yaml

from sandbox import Fault
from tests.modules.test_load_balancers import expose
from tests.modules.test_saved_plan import DESTROY, SHOP, group, refused, save
from tests.support.roles import make_role

VIEW, ADMIN = "AmazonEKSViewPolicy", "AmazonEKSClusterAdminPolicy"
CALLER = "arn:aws:iam::123456789012:user/sandbox"


@pytest.fixture
def planner(box):
    """The options of a run by another role than the one that applies."""
    make_role(box, "planner")
    box.advance(60)
    return {"assume_role": {"role_arn": "arn:aws:iam::123456789012:role/planner"}}


def entry(box, principal):
    eks, address = box.client("eks"), {**SHOP, "principalArn": principal}
    policies = eks.list_associated_access_policies(**address)["associatedAccessPolicies"]
    found = eks.describe_access_entry(**address)["accessEntry"]
    names = sorted(each["policyArn"].rpartition("/")[2] for each in policies)
    return found["tags"].get("team"), found["kubernetesGroups"], names


def listed(principal, policy, **more):
    settings = {"tags": {"team": "web"}, "kubernetes_groups": ["ops"], "access_policies": [{"policy": policy}]}
    return {"principal_arn": principal, **settings, **more}


def new_cluster(given, *entries):
    return {"name": "shop", "subnets": given.subnets, "role_arn": given.cluster_role, "access_entries": list(entries)}


@pytest.mark.parametrize("policy", [ADMIN, VIEW])
def test_the_creator_of_a_cluster_need_not_be_who_planned_it(policy, run, box, given, planner):
    theirs, lowers = planner["assume_role"]["role_arn"], policy == VIEW
    spec = new_cluster(
        given, listed(CALLER, policy, allow_lockout=lowers), listed(theirs, policy, allow_lockout=lowers)
    )
    run("eks_provision", spec=spec, plan=save(run, spec=spec, **planner))
    assert entry(box, CALLER) == entry(box, theirs) == ("web", ["ops"], [policy])


def test_the_entry_that_eks_makes_for_a_capability_is_finished(run, box, make_cluster):
    make_cluster()
    make_role(box, "kro", "capabilities.eks.amazonaws.com")
    box.advance(60)
    role = "arn:aws:iam::123456789012:role/kro"
    spec = {
        "name": "shop",
        "capabilities": [{"name": "kro", "type": "KRO", "role_arn": role}],
        "access_entries": [listed(role, VIEW)],
    }
    run("eks_provision", spec=spec, plan=save(run, spec=spec))
    assert entry(box, role) == ("web", ["ops"], [VIEW])


def test_the_creators_entry_is_finished_after_config_map(run, box, make_cluster):
    make_cluster(accessConfig={"authenticationMode": "CONFIG_MAP"})
    entries = [listed(CALLER, VIEW, allow_lockout=True, username="ops")]
    spec = {"name": "shop", "authentication_mode": "API_AND_CONFIG_MAP", "access_entries": entries}
    plan = save(run, spec=spec)
    assert f"revoke {ADMIN}" in " ".join(*(each["summary"] for each in plan["clusters"].values()))
    run("eks_provision", spec=spec, plan=plan)
    assert entry(box, CALLER) == ("web", ["ops"], [VIEW])


def test_an_entry_that_a_colleague_made_first_is_not_overwritten(run, box, given, make_cluster):
    make_cluster()
    spec = {"name": "shop", "access_entries": [{"principal_arn": given.cluster_role, "username": "ours"}]}
    plan = save(run, spec=spec)
    box.client("eks").create_access_entry(**SHOP, principalArn=given.cluster_role, username="theirs")
    assert "not in the plan" in refused(run, spec=spec, plan=plan)


def test_a_purge_spares_the_entry_of_who_planned_it(run, box, given, make_cluster, planner):
    make_cluster()
    eks, theirs = box.client("eks"), planner["assume_role"]["role_arn"]
    for principal in (theirs, given.cluster_role):
        eks.create_access_entry(**SHOP, principalArn=principal)
    spec = {"name": "shop", "access_entries": [{"principal_arn": CALLER}], "purge": ["access_entries"]}
    run("eks_provision", spec=spec, plan=save(run, spec=spec, **planner))
    assert [call.params["principalArn"] for call in box.writes()] == [given.cluster_role]


def test_a_release_that_the_planner_could_not_read_is_left_to_eks(run, box, make_cluster):
    make_cluster()
    spec = {"name": "shop", "nodegroups": [{"name": "new"}]}
    box.faults.add(Fault("GetParameter", error="AccessDeniedException", times=None))
    plan = save(run, spec=spec)
    box.faults.clear()
    run("eks_provision", spec=spec, plan=plan)
    assert ["releaseVersion" in call.params for call in box.writes() if call.operation == "CreateNodegroup"] == [False]


def test_a_destroy_that_was_planned_without_kubernetes_goes_by_tags(run, box, kube, planner):
    run("eks_provision", spec={"name": "shop", "nodegroups": [{"name": "a"}]})
    expose(kube("shop"))
    plan = save(run, "eks_destroy", **DESTROY, **planner)
    assert "kubernetes/shop" not in str(plan)
    result = run("eks_destroy", plan=plan, **DESTROY)
    assert "found by their tags" in " ".join(result["warnings"])
    assert box.client("elbv2").describe_load_balancers()["LoadBalancers"] == []
    assert box.client("eks").list_clusters()["clusters"] == []


def test_an_apply_that_was_killed_while_the_cluster_is_created_goes_on_at_once(run, box, given):
    spec = new_cluster(given, {"principal_arn": CALLER, "access_policies": [{"policy": ADMIN}]})
    plan = save(run, spec=spec)
    run.fails("eks_provision", spec=spec, plan=plan, wait_timeout=30)
    assert box.client("eks").describe_cluster(name="shop")["cluster"]["status"] == "CREATING"
    run("eks_provision", spec=spec, plan=plan)


@pytest.mark.parametrize("lasts", [False, True])
def test_a_difference_in_a_busy_resource_is_judged_when_it_has_settled(lasts, run, box, make_cluster):
    make_cluster(nodegroups=[{"nodegroupName": "general", "labels": {"tier": "web"}}])
    spec = {"name": "shop", "tags": {"team": "web"}, "nodegroups": [{"name": "general", "labels": {"tier": "web"}}]}
    plan, eks = save(run, spec=spec), box.client("eks")
    for tier in ("theirs", "other" if lasts else "web"):
        box.settle()
        eks.update_nodegroup_config(**SHOP, nodegroupName="general", labels={"addOrUpdateLabels": {"tier": tier}})
    while group(box)["status"] != "UPDATING":
        box.advance(1)
    assert group(box)["labels"] == {"tier": "theirs"}
    result = (run.fails if lasts else run)("eks_provision", spec=spec, plan=plan)
    assert [call.operation for call in box.writes()] == ([] if lasts else ["TagResource"])
    assert ("nothing was written" in result.get("msg", "")) == lasts


def test_a_group_that_is_made_again_gets_its_desired_size(run, box, make_cluster):
    make_cluster(
        nodegroups=[{"nodegroupName": "general", "scalingConfig": {"minSize": 1, "maxSize": 5, "desiredSize": 3}}]
    )
    box.client("eks").delete_nodegroup(**SHOP, nodegroupName="general")
    while group(box)["status"] != "DELETING":
        box.advance(1)
    sizes = {"min_size": 1, "max_size": 5, "desired_size": 3}
    spec = {"name": "shop", "nodegroups": [{"name": "general", "scaling_config": sizes}]}
    run("eks_provision", spec=spec, plan=save(run, spec=spec))
    assert group(box)["scalingConfig"]["desiredSize"] == 3


def test_the_same_spec_may_be_given_in_another_way(run, given, tmp_path):
    (path := tmp_path / "spec.yml").write_text(
        "name: shop\nversion: 1.33\ntags: {tier: 1, live: true}\naddons: [vpc-cni]\n"
        "nodegroup_defaults: {disk_size: 30}\ndeletion_protection: yes\n"
        "nodegroups: [{name: a, capacity_type: spot, scaling_config: {max_size: 3}}]\n"
    )
    spec = yaml.safe_load(path.read_text())
    assert run("eks_provision", spec=spec, plan=save(run, spec_file=str(path)), check=True)["changed"]


@pytest.mark.parametrize("version", ["1", "$Latest"])
def test_a_launch_template_that_was_made_again_is_refused(version, run, box, make_cluster):
    make_cluster()
    ec2, name = box.client("ec2"), {"LaunchTemplateName": "nodes"}
    ec2.create_launch_template(**name, LaunchTemplateData={"InstanceType": "m5.large"})
    spec = {"name": "shop", "nodegroups": [{"name": "new", "launch_template": {"name": "nodes", "version": version}}]}
    plan = save(run, spec=spec)
    ec2.delete_launch_template(**name)
    ec2.create_launch_template(**name, LaunchTemplateData={"InstanceType": "m5.xlarge"})
    assert "launch template nodes was made again" in refused(run, spec=spec, plan=plan)
