"""What an account holds, without the ids and times that differ from run to run."""

import json
import re

from sandbox.core.calls import LOCK_PREFIX

VOLATILE = {
    "createdat",
    "modifiedat",
    "associatedat",
    "createdate",
    "certificateauthority",
    "clientrequesttoken",
    "endpoint",
    "externalid",
    "resources",
    "roleid",
}
GENERATED = re.compile(
    r"\b(?:vpc|subnet|sg|eni|lt)-[0-9a-f]{8,17}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9A-Fa-f]{32}\b|\ba-[0-9a-z]{17}\b"
    r"|\bi-[0-9a-f]{17}\b|(?<=eks-cluster-sg-shop-)\d+",
)


def snapshot(box):
    """Settles the account first. Each EKS resource has the types of its updates, so a second roll shows."""
    box.settle()
    inventory = box.inventory()
    # A killed run's lock stays until another has something to write. `Trial.finish` checks for that.
    inventory["parameters"] = [name for name in inventory["parameters"] if not name.startswith(LOCK_PREFIX)]
    return {
        "counts": {kind: len(ids) for kind, ids in inventory.items()},
        **_eks(box),
        **_roles(box),
        "oidc_providers": plain([_provider(box, arn) for arn in inventory["oidc_providers"]]),
        "stacks": plain(
            [
                [stack["StackName"], stack["StackStatus"], stack.get("Tags")]
                for stack in box.client("cloudformation").describe_stacks()["Stacks"]
            ]
        ),
    }


def under_way(box):
    """What EKS or CloudFormation is still working on."""
    resources = [resource for cluster in box.clusters() for resource in (cluster, *cluster.children())]
    busy = [
        each.arn
        for each in resources
        if each.running_update or each.doc.get("status", "").endswith("ING") or getattr(each, "deleting", False)
    ]
    return busy + [stack.name for stack in box.stacks() if stack.status.endswith("_IN_PROGRESS")]


def ids(box):
    """The exact id of everything that exists."""
    return {identifier for identifiers in box.inventory().values() for identifier in identifiers}


def plain(value):
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items() if key.replace("_", "").lower() not in VOLATILE}
    if isinstance(value, list):
        return sorted(map(plain, value), key=lambda item: json.dumps(item, sort_keys=True))
    return GENERATED.sub("ID", value) if isinstance(value, str) else value


def _eks(box):
    found = {}
    for cluster in box.clusters():
        for resource in (cluster, *cluster.children()):
            updates = [[update["type"], update["status"]] for update in resource.updates.values()]
            found.setdefault(plain(resource.arn), []).append(
                {**resource.doc, "updates": updates, "policies": getattr(resource, "policies", None)}
            )
    return plain(found)


def _roles(box):
    kept = ("AssumeRolePolicyDocument", "RolePolicyList", "AttachedManagedPolicies", "PermissionsBoundary", "Tags")
    roles = box.client("iam").get_account_authorization_details(Filter=["Role"])["RoleDetailList"]
    return plain({role["Arn"]: {key: role.get(key) for key in kept} for role in roles})


def _provider(box, arn):
    provider = box.client("iam").get_open_id_connect_provider(OpenIDConnectProviderArn=arn)
    return {key: provider.get(key) for key in ("Url", "ClientIDList", "Tags")}
