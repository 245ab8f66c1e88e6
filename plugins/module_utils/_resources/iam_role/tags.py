"""The tags of IAM's resources, whose characters are limited. On a role, but no OIDC provider, keys ignore case."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping

from ..._aws.services.iam import iam
from ..._aws.tags import Tags, as_pairs, defaults_record, from_pairs, plan_tags
from ..._common.types import Json
from ..._engine.plan import Plan

_PUNCTUATION = "_.:/=+-@"


def plan_iam_tags(want: Json, described: Json, noun: str, **address: str) -> Plan:
    """`noun` is the kind of resource, as IAM's operations name it."""
    live = from_pairs(described.get("Tags"))
    respelt = ("tags", "default_tags") if noun == "Role" else ()
    spelled: Json = {key: _in_live_case(want[key], live) for key in respelt if key in want}
    if "default_tags" in spelled:
        spelled["tags"] |= defaults_record(spelled["default_tags"])
    return plan_tags(
        {**want, **spelled},
        live,
        tag=lambda tags: iam(f"Tag{noun}", **address, Tags=as_pairs(tags)),
        untag=lambda keys: iam(f"Untag{noun}", **address, TagKeys=keys),
    )


def _in_live_case(tags: Tags, live: Tags) -> Tags:
    spelling = {key.lower(): key for key in live}
    return {spelling.get(key.lower(), key): value for key, value in tags.items()}


def same_key_problems(keys: Collection[str], owner: str) -> list[str]:
    counts = Counter(key.lower() for key in keys)
    same = ", ".join(sorted(key for key in keys if counts[key.lower()] > 1))
    return [f"The tags {same} of {owner} differ only in case, which IAM ignores. Keep one."] if same else []


def _refused_in(text: str) -> list[str]:
    """IAM takes Unicode's letters (L), numbers (N) and separators (Z), and some punctuation."""
    return sorted({each for each in text if unicodedata.category(each)[0] not in "LNZ"} - set(_PUNCTUATION))


def character_problems(tags: Mapping[str, str], owner: str) -> list[str]:
    return [
        f'The tag "{key}" with the value "{value}" cannot go on {owner}: IAM does not allow '
        f"{', '.join(map(repr, refused))}. Use only letters, digits, spaces and any of {_PUNCTUATION}."
        for key, value in tags.items()
        if (refused := _refused_in(key + value))
    ]
