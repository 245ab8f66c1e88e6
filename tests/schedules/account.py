"""What the account holds, read straight from the sandbox in the words of a spec. Nothing here asks the collection."""

import base64
import re

from sandbox.services.autoscaling.state import AutoScalingState
from sandbox.services.ec2.launch_templates import TemplateState
from sandbox.services.eks import amis
from sandbox.services.logs import LogsState
from sandbox.settings import DEFAULT_REGION
from tests.faults.spec_meaning import plain_tags, read_eks, read_role
from tests.schedules.kubeconfig import read_contexts

NAME_TAG = "converge.eks/nodegroup"
DELETE_TAG = "converge.eks/delete-with-cluster"
PRESET = "converge.eks-preset-"
LEAVING = "it is shutting down"
LISTED_ROLES = ("shop-api", "shop-jobs", "shop-irsa")
# The name of what provision makes, with its purpose.
MADE = re.compile(r"eks-shop-(.+)-[0-9a-f]{8}")


def read_account(box):
    """As `read_cluster`, with more kinds. Each mapping by name holds a second of the same name under another key."""
    state = {**read_eks(box), **_roles(box)}
    scope = box.gateway.world.scope(DEFAULT_REGION)
    cluster = next((each for each in box.clusters() if each.name == "shop"), None)
    templates = {each.name: each for each in scope.state(TemplateState).templates.values() if MADE.match(each.name)}
    associations = state["pod_identity_associations"]
    for item in (*associations.values(), *_addon_associations(state), *state["nodegroups"].values()):
        item.update({option: _purpose(item[option]) for option in ("role_arn", "node_role") if option in item})
    return state | {
        "nodegroups": _by_name(_nodegroup(cluster, templates, *pair) for pair in state["nodegroups"].items()),
        "self_managed_nodegroups": _by_name(_own_groups(box, scope)),
        "launch_templates": _by_name(
            (_purpose(name).split("-")[0], {"id": each.id, "versions": each.issued}) for name, each in templates.items()
        ),
        "instance_profiles": _by_name(_profiles(box)),
        "karpenter": _karpenter(box, cluster, associations.pop("kube-system/karpenter", None)),
        "kms_key": _by_name(_keys(box)),
        "log_group": _log_group(scope.state(LogsState)),
        "network": _by_name(("shop", _network(each)) for each in box.stacks() if each.status != "DELETE_COMPLETE"),
        "kubeconfig": _by_name(_contexts(cluster)),
        "neighbour": [each.doc.copy() for each in box.clusters() if each is not cluster],
    }


def _by_name(pairs):
    found = {}
    for name, item in pairs:
        found[f"a second {name}" if name in found else name] = item
    return found


def _purpose(name):
    made = MADE.fullmatch(name)
    return made[1] if made else name


def _addon_associations(state):
    return [pair for addon in state["addons"].values() for pair in addon["pod_identity_associations"]]


def _roles(box):
    iam = box.client("iam")
    found = {"iam_roles": {}, "made_roles": {}, "other_roles": {}, "permission_sets": {}}
    for described in iam.get_account_authorization_details(Filter=["Role"])["RoleDetailList"]:
        name, role = described["RoleName"], read_role(described)
        if name.startswith("AWSReservedSSO_"):
            found["permission_sets"][name.split("_")[1]] = described["Arn"]
        if name in LISTED_ROLES:
            policies = role["inline_policies"]
            role["presets"] = sorted(each.removeprefix(PRESET) for each in policies if each.startswith(PRESET))
            role["inline_policies"] = {each: policies[each] for each in policies if not each.startswith(PRESET)}
            found["iam_roles"][name] = role
        elif not name.startswith("AWSServiceRole"):
            found["made_roles" if MADE.fullmatch(name) else "other_roles"][_purpose(name)] = role
    providers = iam.list_open_id_connect_providers()["OpenIDConnectProviderList"]
    return found | {"oidc_providers": len(providers)}


def _machine(data):
    instance = next(
        (each["Tags"] for each in data.get("TagSpecifications", ()) if each["ResourceType"] == "instance"), ()
    )
    return {
        "disk": data["BlockDeviceMappings"][-1]["Ebs"]["VolumeSize"],
        "default_tags": {tag["Key"]: tag["Value"] for tag in instance if tag["Key"].startswith("default-")},
    }


def _nodegroup(cluster, templates, name, item):
    group = cluster.nodegroups[name]
    item["rolls"] = sum(update["type"] == "VersionUpdate" for update in group.updates.values())
    if item.get("launch_template", {}).get("name") in templates:
        del item["launch_template"]
        item["machine"] = _machine(group.template_data)
    return group.doc["tags"].get(NAME_TAG, name), item


def _own_groups(box, scope):
    for group in scope.state(AutoScalingState).groups.values():
        tags = {key: tag.value for key, tag in group.tags.items()}
        if not (group.source and NAME_TAG in tags):
            continue
        nodes = [each.launch.data for each in group.instances if each.state == "InService"]
        launches, images = [group.launch.data, *nodes], amis.catalogue(scope).images
        problems = list(box.node_problems("shop").values())
        yield (
            tags[NAME_TAG],
            {
                "created_at": group.created_at,
                "scaling_config": {"min_size": group.minimum, "max_size": group.maximum, "desired_size": group.desired},
                "missing_nodes": max(0, group.desired - len(nodes)),
                "suspended": sorted(group.suspended),
                "ended_instances": _terminations(scope, group),
                "tags": {key: value for key, value in plain_tags(tags).items() if not re.match("Name|kubernetes", key)},
                "version": _common(images[data["ImageId"]].kubelet.rpartition(".")[0] for data in launches),
                "labels": _common(map(_labels, launches)),
                "machine": _common(map(_machine, launches)),
                "leaving_nodes": problems.count(LEAVING),
                "node_problems": [problem for problem in problems if problem != LEAVING],
            },
        )


def _terminations(scope, group):
    """Without those by which Auto Scaling evens out the zones, whenever it sees fit."""
    activities = (each for each in scope.state(AutoScalingState).activities if each["AutoScalingGroupARN"] == group.arn)
    return sum(each["Description"].startswith("Terminating") and "balance" not in each["Cause"] for each in activities)


def _labels(data):
    return dict(re.findall(r"\b(tier)=(\w+)", base64.b64decode(data["UserData"]).decode()))


def _common(values):
    """The value that all have, or else the list of them."""
    values = list(values)
    return values[0] if values and all(each == values[0] for each in values) else values


def _contexts(cluster):
    for name, context in read_contexts():
        if name == "shop":
            server = context.pop("server")
            context["leads_to_cluster"] = cluster is None or server == cluster.doc.get("endpoint")
        yield name, context


def _profiles(box):
    for profile in box.client("iam").list_instance_profiles()["InstanceProfiles"]:
        if MADE.fullmatch(name := profile["InstanceProfileName"]):
            yield _purpose(name).split("-")[0], {"roles": len(profile["Roles"])}


def _karpenter(box, cluster, association):
    entries = cluster.access_entries if cluster else ()
    events = box.client("events")
    return {
        "association": association and association["role_arn"],
        "entries": sum("-karpenter-node-" in arn for arn in entries),
        "queues": len(box.client("sqs").list_queues().get("QueueUrls", ())),
        "rule_targets": [
            len(events.list_targets_by_rule(Rule=rule["Name"])["Targets"]) for rule in events.list_rules()["Rules"]
        ],
    }


def _keys(box):
    kms = box.client("kms")
    for listed in kms.list_keys()["Keys"]:
        key = kms.describe_key(KeyId=listed["KeyId"])["KeyMetadata"]
        if key["Description"] and key["KeyState"] != "PendingDeletion":
            address = {"KeyId": key["KeyId"]}
            tags = {tag["TagKey"]: tag["TagValue"] for tag in kms.list_resource_tags(**address)["Tags"]}
            yield (
                "shop",
                {
                    "arn": key["Arn"],
                    "aliases": [each["AliasName"] for each in kms.list_aliases(**address)["Aliases"]],
                    "rotation": kms.get_key_rotation_status(**address)["KeyRotationEnabled"],
                    "delete_with_cluster": DELETE_TAG in tags,
                    "has_served_logs": "logs." in kms.get_key_policy(**address, PolicyName="default")["Policy"],
                    "tags": plain_tags(tags),
                },
            )


def _log_group(logs):
    """One that EKS made by itself has no tags, and does not count."""
    group = logs.groups.get("/aws/eks/shop/cluster")
    if not (group and (tags := logs.tags[group["logGroupArn"]])):
        return {}
    settings = {
        "retention_days": group.get("retentionInDays", 0),
        "kms_key": "cluster" if group.get("kmsKeyId") else "none",
        "delete_with_cluster": DELETE_TAG in tags,
    }
    return {"shop": {**settings, "tags": plain_tags(tags)}}


def _network(stack):
    def of_type(name):
        return [each for each in stack.resources.values() if each.type == f"AWS::EC2::{name}"]

    return {
        "is_complete": stack.status in ("CREATE_COMPLETE", "UPDATE_COMPLETE"),
        "ids": sorted(each.attributes.get("Ref", "") for each in (*of_type("VPC"), *of_type("Subnet"))),
        "nat": {1: "single", 2: "per_zone"}.get(len(of_type("NatGateway"))),
        "endpoints": sorted(each.properties["ServiceName"].split(".", 3)[3] for each in of_type("VPCEndpoint")),
    }
