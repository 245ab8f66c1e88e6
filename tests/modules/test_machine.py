import base64
import json
from copy import deepcopy

import pytest

from sandbox import Fault, StaleReads
from sandbox.services.ec2 import launch_templates
from tests.support.aws_auth import export_warnings
from tests.support.caller_policy import ADDED_SINCE_RELEASE
from tests.support.contract import converges, is_unchanged, refuses, sent
from tests.support.nodegroups import groups, only_group

# No Kubernetes API stands behind these clusters.
SHOP = {"cluster_name": "shop", "drain": "never"}
WEB = {**SHOP, "name": "web"}
SECRET = "hunter2-s3cret"


@pytest.fixture
def web(given, make_cluster):
    make_cluster()
    return {**WEB, "node_role": given.node_role}


def templates(box):
    return box.client("ec2").describe_launch_templates(
        Filters=[{"Name": "tag:converge.eks/managed", "Values": ["true"]}]
    )["LaunchTemplates"]


def used(box):
    template = only_group(box)["launchTemplate"]
    found = box.client("ec2").describe_launch_template_versions(
        LaunchTemplateId=template["id"], Versions=[template["version"]]
    )
    return found["LaunchTemplateVersions"][0]["LaunchTemplateData"]


def user_data(box):
    return base64.b64decode(used(box)["UserData"]).decode()


@pytest.mark.parametrize("sizes", [{"desired_size": 4}, {"min_size": 4}], ids=["stated", "raised by a bound"])
def test_a_preview_counts_the_nodes_that_a_resize_leaves_to_replace(run, box, web, sizes):
    run("eks_nodegroup", **web, machine=True)
    edit = {**WEB, "machine": {"disk": {"size": 100}}, "scaling_config": {**sizes, "max_size": 5}}
    preview = run("eks_nodegroup", check=True, **edit)
    assert preview["steps"][-1]["summary"].startswith("replace the 4 nodes of web")
    assert run("eks_nodegroup", **edit)["steps"] == preview["steps"]


def test_life_of_a_machine(run, box, web):
    converges(run, box, "eks_nodegroup", {**web, "machine": True})
    data = used(box)
    assert data["BlockDeviceMappings"] == [
        {
            "DeviceName": "/dev/xvda",
            "Ebs": {"DeleteOnTermination": True, "Encrypted": True, "VolumeSize": 20, "VolumeType": "gp3"},
        }
    ]
    assert data["MetadataOptions"].items() >= {"HttpTokens": "required", "HttpPutResponseHopLimit": 2}.items()
    for same in ({"machine": {}}, {"machine": {"disk": {"iops": 3000}, "monitoring": False}}, {"machine": False}, {}):
        is_unchanged(run, box, "eks_nodegroup", {**WEB, **same})

    release, larger = only_group(box)["releaseVersion"], {**WEB, "machine": {"disk": {"size": 100}}}
    preview = run("eks_nodegroup", check=True, **larger)
    assert preview["steps"][-1]["summary"] == "replace the 2 nodes of web, changing machine.disk.size from 20 to 100"
    assert preview["diff"]["after"] == {"nodegroup/web": {"machine.disk.size": 100, "nodes_replaced": 2}}
    run("eks_nodegroup", **larger)
    assert sent(box, "UpdateNodegroupVersion")[0]["releaseVersion"] == release
    assert used(box)["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"] == 100

    converges(run, box, "eks_nodegroup", {**WEB, "machine": True})
    assert (only_group(box)["launchTemplate"]["version"], templates(box)[0]["LatestVersionNumber"]) == ("1", 2)

    converges(run, box, "eks_nodegroup", {**WEB, "state": "absent"})
    assert templates(box) == []


def instance_tags(box, kind="instance"):
    (found,) = (each for each in used(box)["TagSpecifications"] if each["ResourceType"] == kind)
    return {tag["Key"]: tag["Value"] for tag in found["Tags"]}


def image(box, name="golden", device="/dev/sda1", **more):
    return box.client("ec2").register_image(Name=name, RootDeviceName=device, **more)["ImageId"]


def multipart(script):
    text = f'Content-Type: multipart/mixed; boundary="B"\n\n--B\nContent-Type: text/x-shellscript\n\n{script}\n--B--\n'
    return base64.b64encode(text.encode()).decode()


def spec(**web):
    return {"name": "shop", "nodegroups": [{"name": "web", **web}]}


def operations(box):
    return [call.operation for call in box.writes()]


def fail(box, operation, **more):
    box.faults.add(Fault(operation, **{"error": "UnauthorizedOperation", **more}))


FAMILIES = {
    "al2023": {"pre_bootstrap": f"echo {SECRET}, é", "kubelet": {"x": SECRET}, "max_pods": 40},
    "al2": {"pre_bootstrap": [f"echo {SECRET}"]},
    "bottlerocket": {"bottlerocket": {"motd": f'"{SECRET}"', "kernel": {"sysctl": {"vm.x": "1"}}}, "max_pods": 40},
    "windows": {"pre_bootstrap": [f"echo {SECRET}"]},
}


@pytest.mark.parametrize("is_custom", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_joins_and_is_exported(run, box, given, make_cluster, tmp_path, family, is_custom):
    make_cluster(version="1.32")
    machine = dict(FAMILIES[family])
    if is_custom:
        machine["image_id"] = image(box, family)
    options = {**WEB, "node_role": given.node_role, "ami_family": family, "machine": machine}
    result = converges(run, box, "eks_nodegroup", options)
    assert result["status"] == "ACTIVE" and result["ami_type"].lower().startswith("custom" if is_custom else family)
    assert SECRET not in json.dumps(result)
    if is_custom:
        device = "/dev/xvdb" if family == "bottlerocket" else "/dev/sda1"
        assert used(box)["BlockDeviceMappings"][0]["DeviceName"] == device
        run("eks_nodegroup", **options, labels={"a": "b"}, taints=[{"key": "k", "effect": "NoSchedule"}])
        assert "UpdateNodegroupVersion" not in operations(box)

    path = tmp_path / "shop.yml"
    exported = run("eks_export", cluster_name="shop", path=str(path))
    assert export_warnings(exported) == [] and SECRET not in json.dumps(exported)
    assert SECRET in path.read_text() and "launch_template" not in path.read_text()
    assert not run("eks_provision", spec_file=str(path))["changed"]
    listed = run("eks_cluster_info", name="shop", export=True)
    assert SECRET not in json.dumps(listed) and "machine of web" in listed["warnings"][0]


def test_the_instance_types_choose_the_image_first(run, box, web):
    result = run("eks_nodegroup", **web, instance_types=["m7g.large"], machine={"max_pods": 9})
    assert result["ami_type"] == "AL2023_ARM_64_STANDARD"


def test_what_a_machine_names(run, box, web):
    ec2 = box.client("ec2")
    cluster = box.client("eks").describe_cluster(name="shop")["cluster"]["resourcesVpcConfig"]
    machine = {"security_groups": ["extra"], "ssh_key": "ops", "placement_group": "near", "efa": True}
    machine["disk"] = {"kms_key": "alias/nodes"}
    options = {**web, "instance_types": ["p4d.24xlarge"], "machine": machine}
    refuses(run, box, "eks_nodegroup", {**options, "instance_types": ["t3.medium"]}, "which t3.medium lacks")
    message = run.fails("eks_nodegroup", **options)["msg"]
    assert all(name in message for name in ('"extra"', '"ops"', '"near"', '"alias/nodes"'))
    kms = box.client("kms")
    kms.create_alias(AliasName="alias/nodes", TargetKeyId=kms.create_key()["KeyMetadata"]["KeyId"])
    extra = ec2.create_security_group(GroupName="extra", Description="x", VpcId=cluster["vpcId"])["GroupId"]
    ec2.create_key_pair(KeyName="ops")
    ec2.create_placement_group(GroupName="near", Strategy="cluster")
    converges(run, box, "eks_nodegroup", options)
    expected = {extra, cluster["clusterSecurityGroupId"]}
    assert [set(each["Groups"]) for each in used(box)["NetworkInterfaces"]] == [expected] * 4


def test_a_key_is_not_checked_where_kms_cannot_be_reached(run, box, web):
    box.faults.add(Fault("*", "kms", drop=True, times=None))
    result = run("eks_nodegroup", **web, machine={"disk": {"kms_key": "alias/nodes"}})
    assert result["status"] == "ACTIVE" and "Could not check the KMS key" in " ".join(result["warnings"])


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"machine": True, "disk_size": 30}, "Move it to machine.disk.size"),
        ({"machine": True, "launch_template": {"name": "x"}}, "machine: false"),
        ({"machine": {"template_data": {"Userdata": SECRET}}}, "Did you mean UserData?"),
        (
            {"machine": {"template_data": {"BlockDeviceMappings": [{"Ebs": {"Volumesize": 9}}]}}},
            "BlockDeviceMappings[0].Ebs has Volumesize, which botocore does not know there. Did you mean VolumeSize?",
        ),
        ({"machine": {"template_data": {"UserData": [SECRET]}}}, "must be text"),
        ({"machine": {"template_data": {"BlockDeviceMappings": "x"}}}, "BlockDeviceMappings"),
        ({"machine": {"pre_bootstap": SECRET}}, "machine.pre_bootstrap"),
        ({"machine": {f"pre_bootstrap:echo {SECRET}": None}}, '"pre_bootstrap" run together'),
        ({"machine": {"template_data": {f"UserData:{SECRET}": 1}}}, "has UserData:..., which"),
        ({"machine": True, "capacity_type": "CAPACITY_BLOCK"}, "machine.capacity_reservation"),
    ],
)
def test_refusals_before_any_write(run, box, web, options, fragment):
    assert SECRET not in json.dumps(refuses(run, box, "eks_nodegroup", {**web, **options}, fragment))


def test_a_template_is_not_ours_by_its_name_alone(run, box, web):
    run("eks_nodegroup", **web, machine=True)
    (template,), ec2 = templates(box), box.client("ec2")
    ec2.delete_tags(Resources=[template["LaunchTemplateId"]], Tags=[{"Key": "converge.eks/nodegroup"}])
    refuses(run, box, "eks_nodegroup", {**web, "machine": {"monitoring": True}}, "Cannot change machine")
    run("eks_nodegroup", **WEB, state="absent")
    refuses(run, box, "eks_nodegroup", {**web, "machine": True}, "lacks the tags")
    run("eks_destroy", cluster_name="shop", confirm="shop")
    assert len(templates(box)) == 1


def test_a_template_that_another_group_uses_stays(run, box, web):
    name = run("eks_nodegroup", **web, machine=True)["launch_template"]["name"]
    run("eks_nodegroup", **{**web, "name": "other"}, launch_template={"name": name})
    assert "stays, as other uses it" in " ".join(run("eks_nodegroup", **WEB, state="absent")["warnings"])
    assert len(templates(box)) == 1


@pytest.mark.parametrize("way", ["purge", "destroy", "destroy again"])
def test_a_template_that_a_failed_run_left_is_removed(run, box, web, way):
    fail(box, "CreateNodegroup", error="AccessDeniedException")
    run.fails("eks_nodegroup", **web, machine=True)
    assert len(templates(box)) == 1
    if way == "destroy again":
        box.client("eks").delete_cluster(name="shop")
        box.settle()
    if way == "purge":
        run("eks_cluster_resources", cluster_name="shop", nodegroups=[], purge=["nodegroups"])
    else:
        run("eks_destroy", cluster_name="shop", confirm="shop")
    assert templates(box) == []


def test_lost_replies_and_a_second_run_make_one_version(run, box, web):
    box.faults.add(Fault("CreateLaunchTemplate*", after=True, drop=True, every=2, times=None))
    run("eks_nodegroup", **web, machine=True)
    run("eks_nodegroup", **WEB, machine={"monitoring": True})
    assert templates(box)[0]["LatestVersionNumber"] == 2

    # Another run has planned the same version, and sends it after this one's.
    box.faults.clear()
    box.calls.clear()
    fail(box, "CreateLaunchTemplateVersion")
    run.fails("eks_nodegroup", **WEB, machine={"max_pods": 9})
    (request,) = (call.params for call in box.calls if call.operation == "CreateLaunchTemplateVersion")
    run("eks_nodegroup", **WEB, machine={"max_pods": 9})
    box.client("ec2").create_launch_template_version(**request)
    assert templates(box)[0]["LatestVersionNumber"] == 3


def test_stale_reads_repeat_no_write(run, box, web):
    box.faults.add(StaleReads())
    for size in (30, 40):
        box.calls.clear()
        run("eks_nodegroup", **web, machine={"disk": {"size": size}})
        assert len(operations(box)) == 2


def test_default_tags_reach_the_instances_and_only_a_change_of_them_rolls(run, box, web, tmp_path):
    group = {"machine": {"instance_tags": {"site": "own"}}, "tags": {"team": "web"}}
    tagged = {**spec(**group), "default_tags": {"team": "all", "cost": "1", "site": "all"}}
    run("eks_provision", spec=tagged)
    for kind in ("instance", "volume", "network-interface"):
        assert instance_tags(box, kind) == {"Name": "shop-web", "team": "web", "cost": "1", "site": "own"}
    assert {"Key": "cost", "Value": "1"} in templates(box)[0]["Tags"]
    is_unchanged(run, box, "eks_nodegroup", {**WEB, "machine": group["machine"]})
    run("eks_export", cluster_name="shop", path=str(tmp_path / "shop.yml"))
    assert not run("eks_provision", spec_file=str(tmp_path / "shop.yml"))["changed"]

    tagged["default_tags"] = {"team": "all", "site": "all", "env": "prod"}
    preview = run("eks_provision", spec=tagged, save_plan=True)
    summary = "\n".join(preview["summary"])
    assert "2 nodes will be replaced" in summary
    assert "default_tags.cost 1 -> none; default_tags.env none -> prod" in summary
    run("eks_provision", spec=tagged, plan=preview["plan"])
    assert instance_tags(box) == {"Name": "shop-web", "team": "web", "env": "prod", "site": "own"}
    assert "cost" not in str(templates(box)[0]["Tags"])
    is_unchanged(run, box, "eks_nodegroup", {**WEB, "machine": group["machine"]})


def test_a_plan_for_an_empty_account_applies_also_after_a_failure(run, box):
    machine = {"image_id": image(box, "al2023-golden"), "efa": True, "pre_bootstrap": [SECRET]}
    wanted = spec(machine=machine, instance_types=["c5n.18xlarge"])
    preview = run("eks_provision", spec=wanted, save_plan=True)
    assert SECRET not in json.dumps(preview)
    fail(box, "CreateNodegroup", error="AccessDeniedException")
    run.fails("eks_provision", spec=wanted, plan=preview["plan"])
    run("eks_provision", spec=wanted, plan=preview["plan"])
    assert (only_group(box)["status"], templates(box)[0]["LatestVersionNumber"]) == ("ACTIVE", 1)


def test_a_plan_binds_the_content_and_applies_after_a_failure(run, box, web):
    run("eks_provision", spec=spec(machine={"pre_bootstrap": "a"}))
    wanted, other = (spec(machine={"pre_bootstrap": text, "disk": {"size": 100}}) for text in (SECRET, "evil"))
    preview = run("eks_provision", spec=wanted, save_plan=True)
    assert (
        "machine.disk.size 20 -> 100; machine.pre_bootstrap (not shown) -> (changed)   (2 nodes"
        in preview["summary"][1]
    )
    assert SECRET not in json.dumps(preview)
    assert not run.fails("eks_provision", spec=other, plan=preview["plan"])["changed"]

    fail(box, "UpdateNodegroupVersion", error="AccessDeniedException", times=2)
    run.fails("eks_provision", spec=other)
    assert not run.fails("eks_provision", spec=other, plan=preview["plan"])["changed"]
    run.fails("eks_provision", spec=wanted, plan=preview["plan"])
    run("eks_provision", spec=wanted, plan=preview["plan"])
    assert SECRET in user_data(box) and templates(box)[0]["LatestVersionNumber"] == 3


def test_a_new_minor_and_a_new_machine_are_one_roll(run, box, web):
    run("eks_provision", spec=spec(machine=True))
    wanted = {**spec(machine={"disk": {"size": 50}}), "version": "1.34", "default_tags": {"team": "a"}}
    plan = run("eks_provision", spec=wanted, save_plan=True)["plan"]
    run("eks_provision", spec=wanted, plan=plan)
    (roll,) = sent(box, "UpdateNodegroupVersion")
    assert (roll["version"], roll["launchTemplate"]["version"]) == ("1.34", "2")
    assert not run("eks_provision", spec=wanted)["changed"]


def test_an_upgrade_without_a_spec_leaves_the_machine(run, box, web):
    run("eks_nodegroup", **web, machine={"max_pods": 9})
    run("eks_upgrade", cluster_name="shop", version="1.34")
    assert (only_group(box)["version"], only_group(box)["launchTemplate"]["version"]) == ("1.34", "1")


def test_a_custom_image_moves_in_place_and_outlasts_its_ami(run, box, web):
    first, second = image(box, "amazon-eks-node-1.32"), image(box, "al2023-node", "/dev/xvda")
    run("eks_nodegroup", **web, machine={"image_id": first})
    assert "bootstrap.sh" in user_data(box)
    relabelled = {**WEB, "machine": {"image_id": first}, "ami_family": "al2023"}
    refuses(run, box, "eks_nodegroup", relabelled, "is not Amazon Linux 2023")
    refuses(run, box, "eks_nodegroup", {**WEB, "machine": True}, "Cannot change machine.image_id")
    arm = {**WEB, "machine": {"image_id": image(box, "arm", Architecture="arm64")}}
    refuses(run, box, "eks_nodegroup", arm, "does not run on t3.medium")
    converges(run, box, "eks_nodegroup", {**WEB, "machine": {"image_id": second}})
    assert "NodeConfig" in user_data(box)
    box.client("ec2").deregister_image(ImageId=second)
    is_unchanged(run, box, "eks_nodegroup", {**WEB, "machine": {"image_id": second}})


def test_an_upgrade_writes_the_user_data_of_the_new_images_family(run, box, make_cluster):
    make_cluster(version="1.32")
    run("eks_provision", spec=spec(machine={"image_id": image(box, "golden-1")}, ami_family="al2"))
    wanted = spec(machine={"image_id": image(box, "golden-2")}, ami_family="al2023")
    run("eks_provision", spec={**wanted, "version": "1.33"})
    assert "NodeConfig" in user_data(box) and len(sent(box, "UpdateNodegroupVersion")) == 1


def test_what_a_custom_image_is_warned_of(run, box, web):
    def warnings(**more):
        return " ".join(run("eks_nodegroup", check=True, **{**options, **more})["warnings"])

    options, taints = (
        {**web, "machine": {"image_id": image(box, "al2023-node")}},
        [{"key": "k", "effect": "NoSchedule"}],
    )
    assert "suggests Amazon Linux 2023" in warnings(ami_family="al2")
    run("eks_nodegroup", **options)
    assert "machine.kubelet.registerWithTaints" in warnings(taints=taints)
    assert not warnings(taints=taints, machine={**options["machine"], "kubelet": {"registerWithTaints": taints}})

    fail(box, "DescribeImages", error="InvalidAMIID.Unavailable", times=None)
    is_unchanged(run, box, "eks_nodegroup", options)


def test_ec2_may_describe_a_version_otherwise_than_it_was_sent(run, box, web, monkeypatch, tmp_path):
    def embellished(template, number):
        version = deepcopy(described(template, number))
        data = version["LaunchTemplateData"]
        data["MetadataOptions"]["HttpProtocolIpv6"] = "disabled"
        data["BlockDeviceMappings"].sort(key=lambda each: each["DeviceName"], reverse=True)
        return version

    described = launch_templates._described_version
    monkeypatch.setattr(launch_templates, "_described_version", embellished)
    more = {"BlockDeviceMappings": [{"DeviceName": "/dev/xvdc", "Ebs": {"VolumeSize": 9}}]}
    options = {**web, "machine": {"image_id": image(box, "al2023"), "template_data": more}}
    converges(run, box, "eks_nodegroup", options)
    run("eks_export", cluster_name="shop", path=str(tmp_path / "shop.yml"))
    assert not run("eks_provision", spec_file=str(tmp_path / "shop.yml"))["changed"]

    # Someone makes a version with other data and the same description, and rolls the group to it.
    ec2, address = box.client("ec2"), {"LaunchTemplateId": templates(box)[0]["LaunchTemplateId"]}
    text = ec2.describe_launch_template_versions(**address)["LaunchTemplateVersions"][0]["VersionDescription"]
    ec2.create_launch_template_version(
        **address, SourceVersion="1", VersionDescription=text, LaunchTemplateData={"Monitoring": {"Enabled": True}}
    )
    run("eks_nodegroup", **WEB, launch_template={"version": "2"})
    assert run("eks_nodegroup", **options)["launch_template"]["version"] == "1"


def test_a_lone_task_does_not_finish_a_specs_roll_for_default_tags(run, box, web):
    run("eks_provision", spec={**spec(machine=True), "default_tags": {"team": "a", "old": "1"}})
    fail(box, "UpdateNodegroupVersion", error="AccessDeniedException")
    run.fails("eks_provision", spec={**spec(machine=True), "default_tags": {"team": "b", "new": "1"}})
    is_unchanged(run, box, "eks_nodegroup", {**WEB, "machine": True})


def test_settings_over_a_machine_that_is_off_are_not_ignored(run, box, web):
    disk = {"disk": {"size": 70}}
    off = {"nodegroup_defaults": {"machine": False}}
    refuses(run, box, "eks_provision", {"spec": {**spec(machine=disk), **off}}, "Add enabled: true")
    for own, defaults, size in (({**disk, "enabled": True}, False, 70), (True, disk, 70), (False, disk, None)):
        preview = run(
            "eks_provision", check=True, spec={**spec(machine=own), "nodegroup_defaults": {"machine": defaults}}
        )
        assert preview["diff"]["after"]["nodegroup/web"].get("machine.disk.size") == size


def test_a_new_version_of_the_users_template_is_spelt_out(run, box, web):
    def data(is_encrypted, script):
        volume = {"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": is_encrypted}}
        return {"BlockDeviceMappings": [volume], "UserData": multipart(script)}

    ec2 = box.client("ec2")
    ec2.create_launch_template(LaunchTemplateName="own", LaunchTemplateData=data(True, "a"))
    run("eks_nodegroup", **web, launch_template={"name": "own"})
    ec2.create_launch_template_version(LaunchTemplateName="own", LaunchTemplateData=data(False, SECRET))
    preview = run("eks_provision", check=True, spec=spec(launch_template={"version": "2"}))
    encrypted = "launch_template.BlockDeviceMappings./dev/xvda.Ebs.Encrypted"
    assert f"{encrypted} true -> false; launch_template.UserData (not shown) -> (changed)" in preview["summary"][1]
    assert preview["diff"]["after"]["nodegroup/web"][encrypted] is False
    assert f"{encrypted} from true to false" in preview["steps"][0]["summary"]
    assert "no longer encrypts /dev/xvda" in preview["warnings"][0]
    assert SECRET not in json.dumps(preview) and multipart(SECRET) not in json.dumps(preview)


def test_a_successor_inherits_the_machine_and_its_new_name_gets_a_template(run, box, web):
    run("eks_provision", spec={**spec(machine=FAMILIES["al2023"]), "default_tags": {"team": "a"}})
    before = used(box)
    run("eks_nodegroup", **WEB, on_change="replace", instance_types=["m7g.large"])
    assert (used(box), templates(box)[0]["LatestVersionNumber"]) == (before, 1)
    both = spec(
        on_change="replace", drain="never", instance_types=["m7i.large"], machine={**FAMILIES["al2023"], "max_pods": 9}
    )
    assert "machine.max_pods 40 -> 9" in run("eks_provision", check=True, spec=both)["summary"][1]
    refuses(run, box, "eks_nodegroup", {**WEB, "on_change": "replace", "ami_family": "bottlerocket"}, "machine.kubelet")
    refuses(run, box, "eks_nodegroup", {**WEB, "on_change": "replace", "disk_size": 30}, "machine: false")

    run("eks_nodegroup", **SHOP, name="next", replaces="web")
    assert list(groups(box)) == ["next"] and len(templates(box)) == 1
    assert (used(box)["UserData"], instance_tags(box)) == (before["UserData"], {"Name": "shop-next", "team": "a"})
    is_unchanged(run, box, "eks_nodegroup", {**WEB, "name": "next", "machine": FAMILIES["al2023"]})

    run("eks_nodegroup", **SHOP, name="next", on_change="replace", disk_size=30, machine=False)
    assert (only_group(box)["diskSize"], templates(box)) == (30, [])


def test_gaining_a_machine_loses_nothing_silently(run, box, web):
    box.client("ec2").create_key_pair(KeyName="ops")
    run("eks_nodegroup", **web, disk_size=80, remote_access={"ec2_ssh_key": "ops"})
    refuses(run, box, "eks_nodegroup", {**WEB, "machine": True}, "on_change: replace")
    replacing = {**WEB, "on_change": "replace"}
    refuses(run, box, "eks_nodegroup", {**replacing, "machine": True}, "Add disk: {size: 80}", "Add ssh_key: ops")
    converges(run, box, "eks_nodegroup", {**replacing, "machine": {"disk": {"size": 80}, "ssh_key": "none"}})
    assert "KeyName" not in used(box)


@pytest.mark.parametrize("script", ["yum install -y htop", f"sed -i s/a/{SECRET}/ /etc/eks/bootstrap.sh"])
@pytest.mark.parametrize("owner", ["ours", "users"])
def test_from_al2_to_al2023(run, box, given, make_cluster, owner, script):
    make_cluster(version="1.32")
    box.client("ec2").create_launch_template(
        LaunchTemplateName="own", LaunchTemplateData={"UserData": multipart(script)}
    )
    template = {"machine": {"pre_bootstrap": script}} if owner == "ours" else {"launch_template": {"name": "own"}}
    run("eks_nodegroup", **WEB, node_role=given.node_role, ami_family="al2", **template)
    options = {**WEB, "on_change": "replace", "ami_family": "al2023"}
    if SECRET in script:
        assert SECRET not in refuses(run, box, "eks_nodegroup", options, "calls or edits bootstrap.sh")["msg"]
    else:
        assert run("eks_nodegroup", **options)["ami_type"] == "AL2023_x86_64_STANDARD"
        assert script in user_data(box)


def test_what_else_a_new_family_means(run, box, given, make_cluster):
    make_cluster(version="1.32", nodegroups=[{"nodegroupName": "plain", "amiType": "AL2_x86_64"}])
    moving = {**SHOP, "on_change": "replace", "ami_family": "al2023"}
    assert "hop limit of 1" in " ".join(run("eks_nodegroup", check=True, name="plain", **moving)["warnings"])

    new = {"cluster_name": "shop", "node_role": given.node_role, "ami_family": "al2"}
    run("eks_nodegroup", name="custom", machine={"image_id": image(box)}, **new)
    refuses(run, box, "eks_nodegroup", {**moving, "name": "next", "replaces": "custom"}, "runs a custom image")
    assert run("eks_nodegroup", **SHOP, name="next", replaces="custom")["status"] == "ACTIVE"

    volumes = [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 99}}]
    box.client("ec2").create_launch_template(
        LaunchTemplateName="own", LaunchTemplateData={"BlockDeviceMappings": volumes}
    )
    run("eks_nodegroup", name="sized", launch_template={"name": "own"}, **new)
    refuses(run, box, "eks_nodegroup", {**moving, "name": "sized", "ami_family": "bottlerocket"}, "on /dev/xvdb")


def test_audit_reports_unencrypted_disks_and_imdsv1(run, box, given, make_cluster):
    def findings():
        found = run("eks_audit_info", cluster_name="shop")["findings"]
        of_groups = (each for each in found if each["category"] == "security" and "nodegroup" in each["resource"])
        return {(each["resource"].removeprefix("nodegroup/"), each["code"], each["severity"]) for each in of_groups}

    make_cluster(version="1.32", nodegroups=["plain", {"nodegroupName": "al2", "amiType": "AL2_x86_64"}])
    weak = {"disk": {"encrypted": False}, "imds": {"tokens": "optional"}}
    listed = [{"name": "sound", "machine": True, "ami_family": "bottlerocket"}, {"name": "weak", "machine": weak}]
    run("eks_provision", spec={"name": "shop", "nodegroups": listed})
    imds, plain = {(name, "Imdsv1Allowed", "warning") for name in ("al2", "weak")}, ("plain", "al2", "weak")
    assert findings() == imds | {(name, "DiskNotEncrypted", "warning") for name in plain}
    box.client("ec2").enable_ebs_encryption_by_default()
    assert findings() == imds
    assert "ec2:GetEbsEncryptionByDefault" in ADDED_SINCE_RELEASE
    fail(box, "GetEbsEncryptionByDefault", times=None)
    assert findings() == imds | {(name, "DiskEncryptionUnknown", "info") for name in plain}


def test_a_caller_who_cannot_list_templates_still_destroys_without_a_warning(run, box, make_cluster):
    make_cluster(nodegroups=["web"])
    fail(box, "DescribeLaunchTemplates", times=None)
    assert "template" not in " ".join(run("eks_destroy", cluster_name="shop", confirm="shop")["warnings"])
    assert box.clusters() == []
