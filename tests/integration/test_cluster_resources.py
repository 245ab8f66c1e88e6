from tests.support.contract import refuses, sent

SHOP = {"cluster_name": "shop"}


def written(box):
    return [(call.operation, call.params.get("addonName") or call.params.get("nodegroupName")) for call in box.writes()]


def test_networking_comes_before_nodes_and_dns_after(run, box, given, make_cluster):
    make_cluster(bootstrapSelfManagedAddons=False)
    groups = [{"name": name, "node_role": given.node_role} for name in "ab"]
    result = run("eks_cluster_resources", addons=[{"name": "coredns"}, {"name": "vpc-cni"}], nodegroups=groups, **SHOP)
    first, *middle, last = written(box)
    assert (first[1], {name for _operation, name in middle}, last[1]) == ("vpc-cni", {"a", "b"}, "coredns")
    assert [item["status"] for item in result["addons"] + result["nodegroups"]] == ["ACTIVE"] * 4


def test_renamed_group_is_active_before_the_old_one_goes(run, box, given, make_cluster):
    make_cluster(nodegroups=["old"])
    run("eks_cluster_resources", nodegroups=[{"name": "new", "node_role": given.node_role}], purge=["nodegroups"], wait=False, **SHOP)
    assert written(box) == [("CreateNodegroup", "new"), ("DeleteNodegroup", "old")]
    assert box.client("eks").describe_nodegroup(clusterName="shop", nodegroupName="new")["nodegroup"]["status"] == "ACTIVE"


def test_failure_stops_dependents_and_purges_but_not_the_rest(run, box, given, make_cluster):
    make_cluster(nodegroups=["old"])
    box.fail_next("create_nodegroup", code="AsgInstanceLaunchFailures", name="bad")
    groups = [{"name": name, "node_role": given.node_role} for name in ("bad", "good")]
    result = run.fails("eks_cluster_resources", nodegroups=groups, addons=[{"name": "coredns"}], purge=["nodegroups"], **SHOP)
    assert sorted(written(box)) == [("CreateNodegroup", "bad"), ("CreateNodegroup", "good")]
    assert "AsgInstanceLaunchFailures" in result["msg"]
    assert "addon/coredns, nodegroup/old" in result["msg"]
    assert box.client("eks").describe_nodegroup(clusterName="shop", nodegroupName="good")["nodegroup"]["status"] == "ACTIVE"


def test_everything_wrong_is_reported_before_any_write(run, box, make_cluster):
    make_cluster()
    groups = [{"name": "a", "instance_type": "x"}, {"name": "b"}, {"name": "b"}, {"name": "c", "disk_size": "big"}]
    fragments = ('"nodegroups[0].instance_types"', "nodegroup/b 2 times", "disk_size", 'purge names "addons"')
    refuses(run, box, "eks_cluster_resources", {**SHOP, "nodegroups": groups, "purge": ["addons"]}, *fragments)


def test_purged_core_addons_keep_running_and_omitted_lists_are_not_read(run, box, make_cluster):
    make_cluster(nodegroups=["web"])
    run("eks_cluster_resources", addons=[{"name": "vpc-cni", "resolve_conflicts": "OVERWRITE"}, {"name": "eks-pod-identity-agent"}], **SHOP)
    run("eks_cluster_resources", addons=[], purge=["addons"], **SHOP)
    assert {request["addonName"] for request in sent(box, "DeleteAddon") if request["preserve"] in (True, "true")} == {"vpc-cni"}
    assert not [call for call in box.calls if "Nodegroup" in call.operation]


def test_nothing_is_purged_while_the_replacement_is_degraded(run, box, make_cluster):
    make_cluster(nodegroups=["old", "new"])
    box.set_health("shop", [{"code": "AsgInstanceLaunchFailures", "message": "No capacity"}], nodegroup="new")
    refuses(run, box, "eks_cluster_resources", {**SHOP, "nodegroups": [{"name": "new"}], "purge": ["nodegroups"]}, "No capacity")
