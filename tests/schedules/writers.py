"""What other people change while a run is at work. Each change comes with its meaning, as a spec."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.faults.spec_meaning import IDENTITY, expected

SHOP = {"clusterName": "shop"}
POLICY = "AmazonEKS_CNI_Policy"


@dataclass(frozen=True)
class Change:
    make: Callable
    spec: dict

    def is_undone_by(self, deleted):
        """A purge may delete the access entry that they made."""
        names = (item["principal_arn"].rpartition("/")[2].lower() for item in self.spec.get("access_entries", ()))
        return deleted.startswith("access_entry/") and deleted.endswith(tuple(names))

    def applied_to(self, state):
        after = expected(state, {"purge": [], **self.spec})
        return state | {name: after[name] for name in ("cluster", *IDENTITY) if name != "addons"}


def possible_changes(box, before, after, people):
    """Only to what is there before the run and is to stay, so that the outcome has one right value."""
    if not (before["cluster"] and after["cluster"]):
        return []
    eks, iam = box.client("eks"), box.client("iam")
    cluster = next(each for each in box.clusters() if each.name == "shop")
    value = str(len(box.calls))
    changes = [
        Change(
            lambda: eks.tag_resource(resourceArn=cluster.arn, tags={"incident": value}), {"tags": {"incident": value}}
        )
    ]
    for name in ("blue", "green"):
        if name in before["nodegroups"] and name in after["nodegroups"]:
            changes.append(_label(eks, name, value))
    for name in before["iam_roles"]:
        if name in after["iam_roles"]:
            changes.append(_attach(iam, name))
    for arn in people:
        if arn not in before["access_entries"] and arn not in after["access_entries"]:
            changes.append(_admit(eks, arn))
    return changes


def _label(eks, name, value):
    return Change(
        lambda: eks.update_nodegroup_config(
            **SHOP, nodegroupName=name, labels={"addOrUpdateLabels": {"theirs": value}}
        ),
        {"nodegroups": [{"name": name, "labels": {"theirs": value}, "purge_labels": False}]},
    )


def _attach(iam, name):
    return Change(
        lambda: iam.attach_role_policy(RoleName=name, PolicyArn=f"arn:aws:iam::aws:policy/{POLICY}"),
        {"iam_roles": [{"name": name, "managed_policies": [POLICY], "purge_managed_policies": False}]},
    )


def _admit(eks, arn):
    return Change(
        lambda: eks.create_access_entry(**SHOP, principalArn=arn), {"access_entries": [{"principal_arn": arn}]}
    )
