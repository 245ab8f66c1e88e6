"""Saving a plan, and what a run that is bound to it does and refuses."""

import json

import pytest

from sandbox import Fault
from tests.modules.test_load_balancers import SERVICES, expose
from tests.support.upgrades import install_addons, standing

SHOP = {"clusterName": "shop"}
PURGING = {
    "name": "shop",
    "tags": {"team": "web"},
    "purge_tags": True,
    "nodegroups": [{"name": "general"}],
    "purge": ["nodegroups"],
}
DESTROY = {"cluster_name": "shop", "confirm": "shop"}


def save(run, module="eks_provision", **options):
    run.box.calls.clear()
    result = run(module, save_plan=True, **options)
    assert not any(call.write for call in run.box.calls)
    return result["plan"]


def refused(run, module="eks_provision", **options):
    """The message of a run that must fail before any write, even the lock's."""
    run.box.settle()
    run.box.calls.clear()
    result = run.fails(module, **options)
    assert not result["changed"] and not any(call.write for call in run.box.calls)
    return result["msg"]


def add_group(box, given, name):
    box.client("eks").create_nodegroup(**SHOP, nodegroupName=name, subnets=given.subnets, nodeRole=given.node_role)


def scale(box, size, name="general"):
    box.client("eks").update_nodegroup_config(**SHOP, nodegroupName=name, scalingConfig={"desiredSize": size})
    box.settle()


def group(box, name="general"):
    return box.client("eks").describe_nodegroup(**SHOP, nodegroupName=name)["nodegroup"]


def tag(box, cluster, **tags):
    box.client("eks").tag_resource(resourceArn=cluster["arn"], tags=tags)


def test_every_difference_is_listed_before_the_first_write(run, box, given, make_cluster):
    cluster = make_cluster(nodegroups=["general"])
    plan = save(run, spec=PURGING)
    add_group(box, given, "hotfix")
    tag(box, cluster, incident="42")
    message = refused(run, spec=PURGING, plan=plan)
    assert "nodegroup/hotfix: the run would delete node group hotfix, which is not in the plan." in message
    assert "cluster/shop: the run would remove the tags incident, which is not in the plan." in message
    assert refused(run, spec=PURGING, plan=plan, check=True) == message


def test_a_value_that_someone_changed_since_is_not_overwritten(run, box, make_cluster):
    cluster = make_cluster(tags={"team": "old"})
    spec = {"name": "shop", "tags": {"team": "web"}}
    plan = save(run, spec=spec)
    tag(box, cluster, team="theirs")
    assert "the plan has other values for tags" in refused(run, spec=spec, plan=plan)
    assert "theirs -> web" in run.fails("eks_provision", spec=spec, plan=plan)["summary"][1]


def test_what_someone_else_did_of_a_step_may_be_missing(run, box, make_cluster):
    cluster = make_cluster()
    spec = {"name": "shop", "tags": {"team": "web", "tier": "1"}, "purge_tags": False}
    plan = save(run, spec=spec)
    tag(box, cluster, team="web", theirs="stays")
    run("eks_provision", spec=spec, plan=plan)
    assert [call.params["tags"] for call in box.writes()] == [{"tier": "1"}]


def test_a_namesake_of_what_was_to_be_deleted_stays(run, box, given, make_cluster):
    make_cluster(nodegroups=["general", "old"])
    plan = save(run, spec=PURGING)
    box.client("eks").delete_nodegroup(**SHOP, nodegroupName="old")
    box.settle()
    add_group(box, given, "old")
    assert "made again since the plan" in refused(run, spec=PURGING, plan=plan)


def test_a_change_during_the_run_stops_only_the_write_that_it_brings(run, box, make_cluster):
    make_cluster(nodegroups=["general"])
    spec = {"name": "shop", "logging": ["api"], "nodegroups": [{"name": "general", "tags": {"team": "web"}}]}
    plan = save(run, spec=spec)
    theirs = {"resourceArn": group(box)["nodegroupArn"], "tags": {"incident": "42"}}
    box.faults.add(Fault("UpdateClusterConfig", action=lambda _call: box.client("eks").tag_resource(**theirs)))
    result = run.fails("eks_provision", spec=spec, plan=plan)
    assert "remove the tags incident, which is not in the plan. That was not sent." in result["msg"]
    assert result["changed"] and [call.operation for call in box.writes()] == ["UpdateClusterConfig"]


@pytest.mark.parametrize(
    "edit",
    [
        {"tags": {"team": "api"}},
        {"logging": ["api"]},
        {"nodegroups": [{"name": "new", "instance_types": ["m5.xlarge"]}]},
        {"nodegroups": [{"name": "general", "scaling_config": {"max_size": 9, "desired_size": 8}}]},
        {"addons": [{"name": "vpc-cni", "configuration_values": {"env": {"WARM_IP_TARGET": "4"}}}]},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_a_spec_that_was_edited_to_do_more_is_refused(edit, run, make_cluster):
    make_cluster(nodegroups=["general"])
    spec = {
        "name": "shop",
        "tags": {"team": "web"},
        "nodegroups": [{"name": "new"}, {"name": "general", "scaling_config": {"max_size": 9, "desired_size": 3}}],
        "addons": [{"name": "vpc-cni", "configuration_values": {"env": {"WARM_IP_TARGET": "3"}}}],
    }
    plan = save(run, spec=spec)
    assert "differs from the approved plan" in refused(run, spec={**spec, **edit}, plan=plan)
    assert run("eks_provision", spec={"name": "shop", "tags": spec["tags"]}, plan=plan)["changed"]


def test_an_edited_spec_cannot_fill_in_what_the_plan_did_not_know(run, given):
    spec = {"name": "shop", "nodegroups": [{"name": "general"}]}
    plan = save(run, spec=spec)
    assert "have changed since the plan" in refused(run, spec={**spec, "concurrency": 2}, plan=plan)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"max_size": 9}, 4),
        ({"max_size": 3}, 3),
        ({"max_size": 9, "desired_size": 2}, 4),
        ({"desired_size": 2}, 4),
        ({"max_size": 9, "desired_size": 4}, 4),
        ({"max_size": 9, "desired_size": 3}, 3),
        ({"desired_size": 3}, 3),
    ],
    ids=str,
)
def test_an_autoscalers_new_size_is_no_difference(sizes, expected, run, box, make_cluster):
    scaling = {"scalingConfig": {"minSize": 1, "maxSize": 5, "desiredSize": 2}}
    make_cluster(nodegroups=[{"nodegroupName": name, **scaling} for name in ("general", "old")])
    spec = {**PURGING, "nodegroups": [{"name": "general", "scaling_config": sizes}]}
    plan = save(run, spec=spec)
    scale(box, 4)
    scale(box, 5, "old")
    run("eks_provision", spec=spec, plan=plan)
    assert group(box)["scalingConfig"] == {"minSize": 1, "maxSize": sizes.get("max_size", 5), "desiredSize": expected}
    assert box.client("eks").list_nodegroups(**SHOP)["nodegroups"] == ["general"]


def test_latest_is_the_release_that_the_plan_showed(run, box, make_cluster):
    make_cluster(nodegroups=["general"])
    box.publish_release("1.33")
    spec = {"name": "shop", "nodegroups": [{"name": "general", "release_version": "latest"}, {"name": "new"}]}
    plan = save(run, spec=spec)
    box.publish_release("1.33")
    run("eks_provision", spec=spec, plan=plan)
    (release,) = {group(box, name)["releaseVersion"] for name in ("general", "new")}
    assert release in " ".join(*(entry["summary"] for entry in plan["clusters"].values()))
    assert not run("eks_provision", spec=spec, plan=plan)["changed"]
    assert run("eks_provision", spec=spec, check=True)["changed"]


def publish_addon_build(monkeypatch, name, build, minors):
    """It becomes both the latest and the default."""
    from sandbox.services.eks.addon_catalogue import CATALOGUE, Offer

    default_for = Offer.default_for
    monkeypatch.setitem(CATALOGUE[name].compatibility, build, minors)
    monkeypatch.setattr(
        Offer,
        "default_for",
        lambda offer, minor: build if offer is CATALOGUE[name] and minor in minors else default_for(offer, minor),
    )


@pytest.mark.parametrize("version", [None, "default", "latest"])
def test_an_addon_gets_the_version_that_the_plan_showed(version, run, box, make_cluster, monkeypatch):
    make_cluster()
    spec = {"name": "shop", "addons": [{"name": "kube-proxy", "version": version, "resolve_conflicts": "OVERWRITE"}]}
    (step,) = run("eks_provision", spec=spec, check=True)["steps"]
    plan = save(run, spec=spec)
    publish_addon_build(monkeypatch, "kube-proxy", "v1.33.9-eksbuild.1", ["1.33"])
    assert "v1.33.9" in run("eks_provision", spec=spec, check=True)["steps"][0]["summary"]
    assert run("eks_provision", spec=spec, plan=plan)["steps"] == [step]


def test_a_new_cluster_gets_the_default_version_of_the_plan(run, given, monkeypatch):
    spec = {"name": "shop", "subnets": given.subnets}
    plan = save(run, spec=spec)
    monkeypatch.setattr("sandbox.services.eks.versions.DEFAULT", "1.35")
    assert run("eks_provision", spec=spec, plan=plan)["cluster"]["version"] == "1.34"


@pytest.mark.parametrize("symbol", ["$Latest", "$Default"])
def test_a_template_version_is_the_one_that_the_plan_showed(symbol, run, box, make_cluster):
    ec2, name = box.client("ec2"), {"LaunchTemplateName": "nodes"}

    def add_version():
        made = ec2.create_launch_template_version(**name, LaunchTemplateData={"InstanceType": "m5.large"})
        ec2.modify_launch_template(**name, DefaultVersion=str(made["LaunchTemplateVersion"]["VersionNumber"]))

    ec2.create_launch_template(**name, LaunchTemplateData={"InstanceType": "m5.large"})
    make_cluster(nodegroups=[{"nodegroupName": "general", "launchTemplate": {"name": "nodes", "version": "1"}}])
    add_version()
    groups = [{"name": each, "launch_template": {"name": "nodes", "version": symbol}} for each in ("general", "new")]
    spec = {"name": "shop", "nodegroups": groups}
    plan = save(run, spec=spec)
    add_version()
    run("eks_provision", spec=spec, plan=plan)
    assert [group(box, each)["launchTemplate"]["version"] for each in ("general", "new")] == ["2", "2"]


def test_next_means_one_version_however_often_the_plan_is_applied(run, box, given, make_cluster, monkeypatch):
    make_cluster(version="1.32", nodegroups=["a"])
    install_addons(box, given)
    options = {"cluster_name": "shop", "version": "next"}
    plan = save(run, "eks_upgrade", **options)
    box.publish_release("1.33")
    publish_addon_build(monkeypatch, "coredns", "v1.11.9-eksbuild.1", ["1.32", "1.33"])
    run("eks_upgrade", plan=plan, **options)
    again = run("eks_upgrade", plan=plan, **options)
    assert not again["changed"] and not any("offers no version" in warning for warning in again["warnings"])
    assert standing(box).items() >= {"cluster": "1.33", "a": "1.33", "coredns": "v1.11.1-eksbuild.9"}.items()
    assert run("eks_upgrade", cluster_name="shop", patch_only=True, check=True)["changed"]


def test_a_roll_that_was_killed_between_two_minors_goes_on(run, box, make_cluster):
    make_cluster(version="1.31", nodegroups=["a"])
    options = {"cluster_name": "shop", "version": "1.34", "skip_intermediate_rolls": True}
    plan = save(run, "eks_upgrade", **options)
    is_second_hop = lambda call: call.params.get("version") == "1.33"  # noqa: E731
    box.faults.add(Fault("UpdateNodegroupVersion", when=is_second_hop, error="AccessDeniedException"))
    run.fails("eks_upgrade", plan=plan, **options)
    assert standing(box)["a"] == "1.32"
    run("eks_upgrade", plan=plan, **options)
    assert standing(box) == {"cluster": "1.34", "a": "1.34"}


def test_a_waived_insight_is_overruled_under_a_plan(run, box, make_cluster):
    make_cluster()
    box.settings.block_on_insights = True
    box.add_insight("shop", "Old APIs", "ERROR", "1.34")
    options = {"cluster_name": "shop", "version": "1.34", "waive_insights": ["Old APIs"]}
    run("eks_upgrade", plan=save(run, "eks_upgrade", **options), **options)
    assert standing(box) == {"cluster": "1.34"}


def test_a_spec_that_raises_the_version_and_edits_more_is_applied(run, box, given, make_cluster):
    make_cluster(version="1.31", nodegroups=["general", "old"])
    install_addons(box, given)
    spec = {
        **PURGING,
        "version": "1.33",
        "nodegroups": [{"name": "general", "labels": {"tier": "web"}, "release_version": "latest"}, {"name": "new"}],
        "addons": [{"name": "coredns", "version": "latest", "configuration_values": {"replicaCount": 4}}],
    }
    plan = save(run, spec=spec)
    run("eks_provision", spec=spec, plan=plan)
    assert not run("eks_provision", spec=spec)["changed"]


def test_leaving_config_map_is_applied_with_the_entries_that_eks_makes(run, box, given, make_cluster):
    make_cluster(accessConfig={"authenticationMode": "CONFIG_MAP"}, nodegroups=["general"])
    entries = [
        {"principal_arn": "arn:aws:iam::123456789012:user/sandbox", "state": "absent", "allow_lockout": True},
        {"principal_arn": given.cluster_role, "access_policies": [{"policy": "AmazonEKSViewPolicy"}]},
    ]
    spec = {"name": "shop", "authentication_mode": "API_AND_CONFIG_MAP", "access_entries": entries}
    run("eks_provision", spec=spec, plan=save(run, spec=spec))
    assert not run("eks_provision", spec=spec)["changed"]


def test_destroy_is_refused_for_a_new_service_and_finishes_what_a_controller_leaves(run, box, kube):
    empty = box.inventory()
    run("eks_provision", spec={"name": "shop", "nodegroups": [{"name": "a"}]})
    expose(api := kube("shop"))
    plan = save(run, "eks_destroy", **DESTROY)
    api.create(SERVICES, {"metadata": {"name": "new"}, "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}})
    assert "delete the Service shop/new, which is not in the plan" in refused(run, "eks_destroy", plan=plan, **DESTROY)

    plan = save(run, "eks_destroy", **DESTROY)
    box.leak_interface("shop")
    api.detach()
    run("eks_destroy", plan=plan, **DESTROY)
    assert "DeleteLoadBalancer" in [call.operation for call in box.writes()] and box.inventory() == empty


def test_a_kubeconfig_is_no_drift_and_is_written_wherever_the_plan_is_applied(run, box, make_cluster, tmp_path):
    make_cluster()
    spec = {"name": "shop", "kubeconfig": {"path": str(path := tmp_path / "config")}}
    run("eks_provision", spec=spec)
    plan = save(run, spec=spec)
    path.unlink()
    run("eks_provision", spec=spec, fail_on_change=True)
    assert run("eks_provision", spec=spec, plan=plan)["changed"] and path.exists() and box.lock_writes() == []


def test_a_plan_is_for_one_cluster_and_one_command(run, box, given, make_cluster):
    make_cluster()
    make_cluster("other")
    spec = {"name": "shop", "subnets": given.subnets, "tags": {"team": "web"}}
    plan = save(run, spec=spec)
    here = "The plan is for shop (account 123456789012, eu-west-1), but this run is for"
    assert f"{here} other" in refused(run, spec={**spec, "name": "other"}, plan=plan)
    assert f"{here} shop (account 123456789012, us-east-1)" in refused(run, spec=spec, plan=plan, region="us-east-1")
    elsewhere = {"role_arn": "arn:aws:iam::210987654321:role/admin"}
    assert f"{here} shop (account 210987654321" in refused(run, spec=spec, plan=plan, assume_role=elsewhere)
    assert "is for converge.eks.provision" in refused(run, "eks_destroy", plan=plan, **DESTROY)

    box.client("eks").delete_cluster(name="shop")
    box.settle()
    of_creation = save(run, spec=spec)
    make_cluster()
    assert "but the present one was created" in refused(run, spec=spec, plan=plan)
    assert "made by something else" in refused(run, spec=spec, plan=of_creation)


def test_a_plan_holds_no_secret_and_no_request(run, box, make_cluster, tmp_path):
    make_cluster()
    secret = {"env": {"WARM_IP_TARGET": "hunter2-hunter2"}}
    spec = {"name": "shop", "secret_key": "sandbox-secret-key", "access_key": "sandbox-access-key"}
    files = {"save_plan": str(tmp_path / "plan.json"), "plan_markdown": str(tmp_path / "plan.md")}
    for configuration in (secret, {"env": {"WARM_IP_TARGET": "hunter2-changed"}}):
        spec["addons"] = [{"name": "vpc-cni", "configuration_values": configuration, "resolve_conflicts": "OVERWRITE"}]
        result = run("eks_provision", spec=spec, **files)
        texts = [json.dumps(result["plan"]), *((tmp_path / name).read_text() for name in ("plan.json", "plan.md"))]
        assert all("vpc-cni" in text for text in texts)
        assert not any(word in text for text in texts for word in ("hunter2", "sandbox-secret", "resolveConflicts"))
        assert run("eks_provision", spec=spec, plan=files["save_plan"])["changed"]


def test_a_plan_that_rests_on_something_missing_is_not_saved(run, make_cluster, tmp_path):
    make_cluster()
    spec = {"name": "shop", "nodegroups": [{"name": "general", "node_role": "not-yet"}]}
    assert run("eks_provision", spec=spec, check=True)["changed"]
    result = run.fails("eks_provision", spec=spec, save_plan=str(tmp_path / "plan.json"))
    assert "not-yet" in result["msg"] and "plan" not in result and not (tmp_path / "plan.json").exists()


def test_the_drift_gate_fails_exactly_if_the_run_would_write(run, box, make_cluster):
    make_cluster(tags={"team": "web"})
    run("eks_provision", spec={"name": "shop", "tags": {"team": "web"}}, fail_on_change=True)
    for module, options in (
        ("eks_provision", {"spec": {"name": "shop", "tags": {"team": "api"}}}),
        ("eks_upgrade", {"cluster_name": "shop", "version": "next"}),
        ("eks_destroy", DESTROY),
    ):
        assert run.fails(module, fail_on_change=True, **options)["error_code"] == "Drift"
    assert not any(call.write for call in box.calls)
