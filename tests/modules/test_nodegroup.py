import pytest

from sandbox import Fault
from tests.support.contract import converges, is_unchanged, refuses, sent

WEB = {"cluster_name": "shop", "name": "web"}


def template(box, **data):
    ec2 = box.client("ec2")
    if not ec2.describe_launch_templates()["LaunchTemplates"]:
        return ec2.create_launch_template(LaunchTemplateName="nodes", LaunchTemplateData=data)
    return ec2.create_launch_template_version(LaunchTemplateName="nodes", LaunchTemplateData=data)


def upgrade_control_plane(box, *versions):
    for version in versions:
        box.client("eks").update_cluster_version(name="shop", version=version)
        box.settle()


def test_nothing_is_sent_that_was_not_asked_for(run, box, given, make_cluster):
    make_cluster()
    result = run("eks_nodegroup", node_role=given.node_role, **WEB)
    assert sent(box, "CreateNodegroup")[0].keys() == {
        "clusterName",
        "nodegroupName",
        "nodeRole",
        "subnets",
        "clientRequestToken",
    }
    assert result["nodegroup"]["nodegroup_arn"] == result["nodegroup_arn"]


def test_missing_cluster_is_previewed_but_refused_for_real(run, box, given):
    assert run("eks_nodegroup", check=True, node_role=given.node_role, **WEB)["changed"]
    assert "Cluster shop does not exist" in run.fails("eks_nodegroup", node_role=given.node_role, **WEB)["msg"]
    is_unchanged(run, box, "eks_nodegroup", {**WEB, "state": "absent"})


def test_size_set_by_an_autoscaler_stays(run, box, given, make_cluster):
    make_cluster()
    options = {**WEB, "node_role": given.node_role, "scaling_config": {"min_size": 1, "max_size": 9, "initial_size": 2}}
    assert run("eks_nodegroup", **options)["scaling_config"]["desired_size"] == 2
    box.client("eks").update_nodegroup_config(clusterName="shop", nodegroupName="web", scalingConfig={"desiredSize": 7})
    box.settle()
    is_unchanged(run, box, "eks_nodegroup", options)
    run("eks_nodegroup", scaling_config={"max_size": 20}, **WEB)
    assert sent(box, "UpdateNodegroupConfig")[0]["scalingConfig"] == {"maxSize": 20}
    assert run("eks_nodegroup", scaling_config={"max_size": 5}, **WEB)["scaling_config"]["desired_size"] == 5


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        (
            {"instance_types": ["c7i.large"], "labels": {"a": "b"}},
            "instance_types of node group web from [t3.medium] to [c7i.large]",
        ),
        ({"ami_type": "BOTTLEROCKET_x86_64"}, "new name"),
        ({"version": "1.34"}, "Upgrade the cluster first"),
        ({"version": "1.32"}, "allow_rollback"),
        ({"version": "1.33", "release_version": "1.31.1-20250101"}, "does not belong"),
        ({"scaling_config": {"desired_size": 50}}, "in that order"),
        ({"labels": {"node-role.kubernetes.io/web": "x"}}, "node-role.kubernetes.io/web"),
        ({"labels": {"empty": ""}}, "empty"),
        ({"taints": [{"key": "bad key", "effect": "NoSchedule"}]}, "bad key"),
        ({"update_config": {"max_unavailable": 1, "max_unavailable_percentage": 5}}, "not both"),
        ({"update_config": {"max_unavailable_percentage": 150}}, "100 at most"),
        ({"warm_pool_config": {"reuse_on_scale_in": False}}, "add enabled: true"),
        (
            {"name": "new", "node_role": "arn:aws:iam::111122223333:role/node", "capacity_type": "cheap"},
            "one of ON_DEMAND, SPOT",
        ),
        ({"name": "my group"}, "hyphens and underscores"),
        ({"name": "new"}, "needs node_role"),
    ],
)
def test_refusal(run, box, make_cluster, options, fragment):
    make_cluster(nodegroups=["web"])
    refuses(run, box, "eks_nodegroup", {**WEB, **options}, fragment)


def test_versions_go_one_minor_at_a_time(run, box, make_cluster):
    make_cluster(version="1.31", nodegroups=["web"])
    upgrade_control_plane(box, "1.32", "1.33")
    is_unchanged(run, box, "eks_nodegroup", {**WEB, "release_version": "latest"})
    result = converges(run, box, "eks_nodegroup", {**WEB, "version": "1.33"})
    assert (result["version"], len(result["update_ids"])) == ("1.33", 2)


def test_latest_and_pinned_releases(run, box, make_cluster):
    make_cluster(nodegroups=["web"])
    old = run("eks_nodegroup", **WEB)["release_version"]
    upgrade_control_plane(box, "1.34")
    box.publish_release("1.33")
    new = converges(run, box, "eks_nodegroup", {**WEB, "release_version": "latest"})
    assert new["version"] == "1.33"
    assert new["release_version"] > old
    assert converges(run, box, "eks_nodegroup", {**WEB, "release_version": old})["release_version"] == old


def test_symbolic_template_versions_are_resolved_and_keep_the_release(run, box, given, make_cluster):
    make_cluster()
    template(box, InstanceType="m7i.large")
    options = {**WEB, "node_role": given.node_role, "launch_template": {"name": "nodes", "version": "$Latest"}}
    release = converges(run, box, "eks_nodegroup", options)["release_version"]
    template(box, InstanceType="m7i.xlarge")
    box.publish_release("1.33")
    is_unchanged(run, box, "eks_nodegroup", {**WEB, "launch_template": {"name": "nodes", "version": "$Default"}})
    result = converges(run, box, "eks_nodegroup", options)
    assert (result["launch_template"]["version"], result["release_version"]) == ("2", release)


def test_latest_is_read_again_after_a_write(run, box, given, make_cluster):
    make_cluster()
    template(box, InstanceType="m7i.large")
    options = {**WEB, "node_role": given.node_role, "launch_template": {"name": "nodes", "version": "$Latest"}}
    box.faults.add(Fault("CreateNodegroup", after=True, action=lambda _call: template(box, InstanceType="m7i.xlarge")))
    assert run("eks_nodegroup", **options)["launch_template"]["version"] == "2"


def test_custom_image_moves_by_template_alone(run, box, given, make_cluster):
    make_cluster()
    template(box, ImageId="ami-0123456789abcdef0")
    run(
        "eks_nodegroup",
        node_role=given.node_role,
        ami_type="CUSTOM",
        version="1.33",
        launch_template={"name": "nodes"},
        **WEB,
    )
    upgrade_control_plane(box, "1.34")
    refuses(run, box, "eks_nodegroup", {**WEB, "version": "1.34"}, "launch_template.version")
    template(box, ImageId="ami-0123456789abcdef1")
    assert (
        converges(run, box, "eks_nodegroup", {**WEB, "launch_template": {"version": 2}})["release_version"]
        == "ami-0123456789abcdef1"
    )


def test_stalled_roll_fails_with_its_codes_and_force_is_opt_in(run, box, make_cluster):
    make_cluster(nodegroups=["web"])
    upgrade_control_plane(box, "1.34")
    box.fail_next("update_nodegroup", code="PodEvictionFailure", message="Reached max retries")
    assert "PodEvictionFailure" in run.fails("eks_nodegroup", version="1.34", **WEB)["msg"]
    run("eks_nodegroup", version="1.34", force_upgrade=True, **WEB)
    assert [request.get("force") for request in sent(box, "UpdateNodegroupVersion")] == [None, True]


def test_failed_creation_shows_health_issues_then_and_later(run, box, given, make_cluster):
    make_cluster()
    box.fail_next("create_nodegroup", code="NodeCreationFailure", message="Instances failed to join")
    result = run.fails("eks_nodegroup", node_role=given.node_role, **WEB)
    assert result["changed"]
    assert "NodeCreationFailure: Instances failed to join" in result["msg"]
    refuses(run, box, "eks_nodegroup", WEB, "CREATE_FAILED", "NodeCreationFailure")


def test_update_is_found_by_its_id_alone(run, box, make_cluster):
    make_cluster(nodegroups=["web"])
    box.fail_next("update_nodegroup", code="AccessDenied")
    (update_id,) = run("eks_nodegroup", scaling_config={"max_size": 7}, wait=False, **WEB)["update_ids"]
    assert "AccessDenied" in run.fails("eks_update_info", cluster_name="shop", update_id=update_id)["msg"]
    assert (
        run("eks_update_info", cluster_name="shop", update_id=update_id, wait=False)["updates"][0]["status"] == "Failed"
    )
