"""The tags of a network's stack. CloudFormation takes them as a whole, and copies them to the stack's resources."""

from __future__ import annotations

from ..._aws.ownership import Ownership
from ..._aws.tags import Tags, false_claims, from_pairs, is_reserved, surplus_tags, too_many
from ..._common.types import Json
from .template import SUBNET_TAGS


def stack_tags(stack: Json) -> Tags:
    return {key: value for key, value in from_pairs(stack.get("Tags")).items() if not is_reserved(key)}


def wanted_tags(want: Json, live: Tags | None, ownership: Ownership) -> Tags:
    """A new stack, whose `live` is None, gets the inherited tags. Later they only stand in for those that would go."""
    inherited: Tags = want.get("inherited_tags", {})
    kept = dict(inherited if live is None else live)
    for key in surplus_tags(want, live or {}):
        del kept[key]
        kept |= {key: inherited[key]} if key in inherited else {}
    return {**kept, **want.get("tags", {}), **ownership.tags}


def tag_problems(want: Json, live: Tags | None, ownership: Ownership) -> list[str]:
    problems = [
        f'The tag "{key}" is empty, which CloudFormation does not allow. Give it a value.'
        for key, value in want.get("tags", {}).items()
        if not value
    ]
    if (tags := wanted_tags(want, live, ownership)) != live:
        note = "CloudFormation copies the network's tags to its subnets, which have two of their own."
        problems += [f"{note} {problem}" for problem in too_many({**tags, **dict.fromkeys(SUBNET_TAGS, "")})]
    return problems + false_claims(want, live, ownership.tags)
