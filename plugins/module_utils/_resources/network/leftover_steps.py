"""The steps that delete a cluster's leftover network interfaces and security groups."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._aws.calls import Call
from ..._aws.services import ec2_ownership as claims
from ..._common.types import Json
from ..._engine.plan import Action, Change, Step
from .leftovers import LeftoverResources, referred_to

_DIRECTIONS = (
    ("IpPermissions", "inbound", "RevokeSecurityGroupIngress"),
    ("IpPermissionsEgress", "outbound", "RevokeSecurityGroupEgress"),
)

# Deleting nodes, load balancers and the cluster frees things that no plan can list.
LATE_REMOVALS = {
    "DeleteNetworkInterface": "delete the network interfaces that the cluster leaves",
    "DeleteSecurityGroup": "delete the security groups that the cluster leaves",
    **{call: f"revoke the {way} rules that tie those groups to each other" for _key, way, call in _DIRECTIONS},
}


def removal_steps(leftovers: LeftoverResources) -> list[Step]:
    """Interfaces first, then each group before those that its rules refer to.

    Rules are revoked only to break a cycle.
    """
    steps = [
        _deletion(claims.interface_in_words(each), "NetworkInterface", "NetworkInterfaceId", each)
        for each in leftovers.interfaces
    ]
    groups = {group["GroupId"]: group for group in leftovers.groups}
    refers = {group_id: referred_to(group) for group_id, group in groups.items()}
    while refers:
        if unused := next(
            (group_id for group_id in refers if not any(group_id in others for others in refers.values())), None
        ):
            steps.append(_deletion(claims.group_in_words(groups[unused]), "SecurityGroup", "GroupId", groups[unused]))
            del refers[unused]
        else:
            referrer = next(group_id for group_id, others in refers.items() if others & refers.keys())
            steps += _revocations(groups[referrer], refers[referrer] & refers.keys())
            refers[referrer] = set()
    return steps


def _deletion(words: str, kind: str, key: str, thing: Json) -> Step:
    write = Call("ec2", f"Delete{kind}", {key: thing[key]})
    return Step(
        action=Action.DELETE, summary=f"delete {words}", write=write, changes=(Change(thing[key], "present", "absent"),)
    )


def _revocations(group: Json, targets: Collection[str]) -> Iterator[Step]:
    for key, direction, operation in _DIRECTIONS:
        if rules := list(_rules_naming(group.get(key) or [], targets)):
            yield Step(
                action=Action.UPDATE,
                summary=f"revoke the {direction} rules that tie {claims.group_in_words(group)} to other leftovers",
                write=Call("ec2", operation, {"GroupId": group["GroupId"], "IpPermissions": rules}),
                subject=group["GroupId"],
            )


def _rules_naming(rules: list[Json], targets: Collection[str]) -> Iterator[Json]:
    """The part of each rule that refers to one of those groups."""
    for rule in rules:
        named = [pair["GroupId"] for pair in rule.get("UserIdGroupPairs") or () if pair.get("GroupId") in targets]
        if named:
            ports: Json = {key: rule[key] for key in ("IpProtocol", "FromPort", "ToPort") if key in rule}
            yield {**ports, "UserIdGroupPairs": [{"GroupId": group_id} for group_id in named]}
