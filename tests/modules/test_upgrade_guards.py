"""Upgrades that meet another upgrade, insights that cannot be refreshed, and rolls that EKS would refuse."""

import pytest
from ansible_collections.converge.eks.plugins.module_utils._common.versions import release_order

from sandbox import Fault
from tests.support.contract import converges, refuses, sent
from tests.support.upgrades import install_addons, level_at, standing

SHOP = {"cluster_name": "shop"}
MARKER = "converge.eks/upgrade"


@pytest.fixture
def shop(box, given, make_cluster):
    cluster = make_cluster(version="1.31", nodegroups=["a", "b"])
    install_addons(box, given)
    return cluster


def mark(box, cluster, value):
    box.client("eks").tag_resource(resourceArn=cluster["arn"], tags={MARKER: value})


def deny_refresh(box):
    box.faults.add(Fault("StartInsightsRefresh", error="AccessDeniedException", status=403, times=None))


def refresh(box):
    box.client("eks").start_insights_refresh(clusterName="shop")
    box.settle()


@pytest.mark.parametrize("during", ["ListFargateProfiles", "StartInsightsRefresh", "UpdateNodegroupVersion"])
def test_the_marker_of_a_longer_upgrade_that_began_meanwhile_stays(run, box, shop, during):
    # The other run takes no lock. The plan that counts is the one made under ours.
    box.faults.add(
        Fault(during, when=lambda _call: bool(box.lock_writes()), action=lambda _call: mark(box, shop, "1.31:1.34"))
    )
    result = run("eks_upgrade", **SHOP, version="1.32")
    assert standing(box) == {**level_at("1.32"), MARKER: "1.31:1.34"}
    assert any("Another run has marked an upgrade to 1.34" in warning for warning in result["warnings"])


def test_a_nearer_target_still_ends_an_upgrade_that_was_given_up(run, box, shop):
    for version in ("1.31", "1.32"):
        mark(box, shop, "1.31:1.34")
        run("eks_upgrade", **SHOP, version=version)
        assert standing(box) == level_at(version)


def test_a_marker_that_was_removed_is_put_back_before_the_control_plane_moves(run, box, shop):
    box.faults.add(
        Fault(
            "StartInsightsRefresh",
            action=lambda _call: box.client("eks").untag_resource(resourceArn=shop["arn"], tagKeys=[MARKER]),
        )
    )
    box.fail_next("update_nodegroup", name="a")
    run.fails("eks_upgrade", **SHOP, version="next")
    run("eks_upgrade", **SHOP, version="next")
    assert standing(box) == level_at("1.32")


@pytest.mark.parametrize("skip", [0, 3, 7])
def test_next_after_an_interruption_finishes_the_same_hop(run, box, shop, skip):
    def cut_off(_call):
        if sum(each.write for each in box.calls) > skip:
            box.faults.add(Fault(error="UnrecognizedClientException", status=403, times=None))

    box.calls.clear()
    box.faults.add(Fault(action=cut_off, after=True, times=None))
    run.fails("eks_upgrade", **SHOP, version="next")
    box.faults.clear()
    run("eks_upgrade", **SHOP, version="next")
    assert standing(box) == level_at("1.32")


def test_next_begins_no_hop_when_the_control_plane_has_passed_the_marker(run, box, shop):
    mark(box, shop, "1.30:1.31")
    run("eks_cluster", name="shop", version="1.32", force_upgrade=True)
    box.fail_next("update_nodegroup", name="a")
    run.fails("eks_upgrade", **SHOP, version="next")
    run("eks_upgrade", **SHOP, version="next")
    assert standing(box) == level_at("1.32")


def test_an_addon_error_stands_when_the_refresh_fails(run, box, shop):
    box.add_insight("shop", "EKS add-on version compatibility", "ERROR", "1.32")
    deny_refresh(box)
    message = run.fails("eks_upgrade", **SHOP, version="1.32")["msg"]
    assert "add-on version compatibility" in message
    assert "could not be refreshed" in message
    assert sent(box, "UpdateClusterVersion") == []
    run("eks_upgrade", **SHOP, version="1.32", waive_insights="EKS add-on version compatibility")
    assert standing(box) == level_at("1.32")


def test_an_addon_error_that_the_route_has_mended_passes_without_a_refresh(run, box, shop):
    refresh(box)
    deny_refresh(box)
    warnings = run("eks_upgrade", **SHOP, version="1.32")["warnings"]
    assert any("coredns" in warning and "It is out of date" in warning for warning in warnings)


@pytest.mark.parametrize("name", ["Kubelet version skew", "kube-proxy version skew"])
def test_a_skew_error_stands_when_the_refresh_fails_and_nothing_has_changed(run, box, shop, kube, name):
    kube()
    box.add_insight("shop", name, "ERROR", "1.32")
    deny_refresh(box)
    assert name in run.fails("eks_upgrade", **SHOP, version="1.32")["msg"]
    assert sent(box, "UpdateClusterVersion") == []


def test_a_waived_group_that_eks_will_not_roll(run, box, shop):
    options = {**SHOP, "version": "1.32", "allow_unhealthy": ["nodegroup/a"]}
    box.set_health("shop", [{"code": "IamNodeRoleNotFound"}], nodegroup="a")
    refuses(run, box, "eks_upgrade", options, "DEGRADED with IamNodeRoleNotFound", "allow_unhealthy cannot lift")
    box.set_health("shop", [{"code": "AsgInstanceLaunchFailures"}], nodegroup="a")
    run("eks_upgrade", **options)
    assert standing(box) == level_at("1.32")


def test_a_pinned_release_is_checked_before_the_route_begins(run, box, shop):
    def pinned(release, **more):
        return {
            "spec": {
                "name": "shop",
                "version": "1.32",
                "nodegroups": [{"name": "a", "release_version": release, **more}],
            }
        }

    name = "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard/recommended/release_version"
    release = box.client("ssm").get_parameter(Name=name)["Parameter"]["Value"]
    box.publish_release("1.32")
    refuses(run, box, "eks_provision", pinned("1.32.0-20200101"), "1.32.0-20200101 of node group a is not a release")
    refuses(run, box, "eks_provision", pinned("1.31.0-20200101", version="1.32"), "does not belong to version 1.32")
    assert converges(run, box, "eks_provision", pinned(release))["nodegroups"][0]["release_version"] == release


@pytest.mark.parametrize(("version", "warns"), [("1.30", True), ("1.34", False), (None, False)])
def test_creating_a_cluster_in_extended_support_warns_of_the_cost(run, given, version, warns):
    options = {"name": "shop", "version": version, "role_arn": given.cluster_role, "subnets": given.subnets}

    def costs(result):
        return any(
            "extended support until" in warning and "costs extra" in warning for warning in result.get("warnings", ())
        )

    assert [costs(run("eks_cluster", check=check, **options)) for check in (True, False, False)] == [
        warns,
        warns,
        False,
    ]


def test_an_addon_that_is_removed_meanwhile_is_not_installed_again(run, box, shop):
    def remove(_call):
        box.client("eks").delete_addon(clusterName="shop", addonName="kube-proxy")

    box.faults.add(Fault("UpdateClusterVersion", after=True, action=remove))
    run("eks_upgrade", **SHOP, version="1.32")
    assert standing(box) == {name: version for name, version in level_at("1.32").items() if name != "kube-proxy"}


def test_an_addon_that_passed_its_goal_meanwhile_is_not_lowered(run, box, shop):
    eks = box.client("eks")
    (offer,) = eks.describe_addon_versions(addonName="kube-proxy", kubernetesVersion="1.32")["addons"]
    newest = max((each["addonVersion"] for each in offer["addonVersions"]), key=release_order)
    assert newest != level_at("1.32")["kube-proxy"]

    def update(_call):
        eks.update_addon(clusterName="shop", addonName="kube-proxy", addonVersion=newest)

    box.faults.add(Fault("UpdateNodegroupVersion", after=True, action=update))
    run("eks_upgrade", **SHOP, version="1.32")
    assert standing(box) == {**level_at("1.32"), "kube-proxy": newest}


def test_a_preview_reads_each_group_and_addon_once_however_long_the_route(run, box, shop):
    box.calls.clear()
    run("eks_upgrade", check=True, **SHOP, version="1.34")
    reads = [call.params for call in box.calls if call.operation in ("DescribeNodegroup", "DescribeAddon")]
    names = sorted(params.get("nodegroupName") or params["addonName"] for params in reads)
    assert names == ["a", "b", "coredns", "kube-proxy", "vpc-cni"]
