"""Hold a run to the writes that were approved. An approval keeps digests of requests, never the requests."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from typing import Any

from .._common.text import inert
from .._common.types import Json
from .plan import UNKNOWN_TEXT, Change, Plan, Step


@dataclass(frozen=True)
class ApprovedWrite:
    resource: str
    operation: str
    summary: str
    # None approves any such call on this resource. It is for what shows only during the run, such as leftovers.
    digest: str | None = None
    # The places of values that AWS had yet to assign, which the digest leaves out.
    unknown: tuple[str, ...] = ()
    # A short digest for each option that changes, so that a difference can be named.
    options: Mapping[str, str] = field(default_factory=dict)


def approve(label: str, plan: Plan) -> list[ApprovedWrite]:
    """What approving this resource's plan allows."""
    name, approved = inert(label), []
    for step in plan.writes:
        facts = _facts(plan, step)
        unknown = tuple(_unknown_paths(facts))
        known = _without(facts, unknown)
        approved.append(
            ApprovedWrite(name, step.operation, inert(step.summary), digest(known), unknown, _option_digests(known))
        )
    return approved + [ApprovedWrite(name, call, inert(text)) for call, text in plan.possible_writes.items()]


class Approval:
    def __init__(self, writes: Iterable[ApprovedWrite], *, has_same_input: bool) -> None:
        """With other input than the plan's, a value that was unknown then could now be anything."""
        self._has_same_input = has_same_input
        self._writes: dict[tuple[str, str], list[ApprovedWrite]] = defaultdict(list)
        for write in writes:
            self._writes[write.resource, write.operation].append(write)

    def difference(self, label: str, plan: Plan, step: Step) -> str | None:
        """How this write departs from what was approved; None if it does not."""
        if step.is_local and self._has_same_input:
            return None  # A plan is often applied on another machine, whose files differ.
        facts, candidates = _facts(plan, step), self._writes.get((inert(label), step.operation), [])
        matching = [each for each in candidates if each.digest in (None, digest(_without(facts, each.unknown)))]
        if any(self._has_same_input or not each.unknown for each in matching):
            return None
        wish = f"{label}: the run would {step.summary}"
        if matching:
            return f"{wish}. The spec has changed, and the plan could not show all values of this step."
        if not candidates:
            return f"{wish}, which is not in the plan."
        nearest = min(candidates, key=lambda each: len(_differing_options(each, facts)))
        if nearest.summary != inert(step.summary):
            return f'{wish}, but the plan says "{nearest.summary}".'
        if options := _differing_options(nearest, facts):
            return f"{wish}, but {', '.join(options)} is not as in the plan."
        if plan.removes:
            return f"{wish}, but it was made again or is removed in another way than in the plan."
        return f"{wish}, but with other settings than in the plan."


def digest(value: Any) -> str:
    return hashlib.sha256(_as_text(_plain(value)).encode()).hexdigest()


def _facts(plan: Plan, step: Step) -> Json:
    """Stored format: saved plans hold digests of this, so a change here needs a new format of the plan."""
    changes = {change.option: _difference(change) for change in step.changes}
    facts = {
        "request": _request(step),
        "fallback": {f"{number} {other.operation}": _request(other) for number, other in enumerate(step.fallback)},
        "changes": changes,
        "identity": plan.identity if plan.removes else None,
    }
    plain: Json = _plain(facts, step.not_bound)
    return plain


def _request(step: Step) -> Any:
    """An AWS request is taken as it is sent, so that the digest outlasts changes to the code around it."""
    return getattr(step.write, "request", step.write)


def _difference(change: Change) -> Any:
    """Only the parts that change. Someone else's tag, which the step leaves alone, is no difference."""
    before, after = _plain(change.before), _plain(change.after)
    if UNKNOWN_TEXT in _as_text([before, after]):
        return UNKNOWN_TEXT
    if isinstance(before, dict) and isinstance(after, dict):
        keys = [key for key in {*before, *after} if before.get(key) != after.get(key)]
        before, after = ({key: side[key] for key in keys if key in side} for side in (before, after))
    elif isinstance(before, list) and isinstance(after, list):
        before, after = [item for item in before if item not in after], [item for item in after if item not in before]
    return {"before": before, "after": after}


def _plain(value: Any, left_out: Collection[str] = ()) -> Any:
    """The value as JSON holds it, the same on every machine and in whatever order AWS lists things."""
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, Mapping):
        kept = ((str(key), item) for key, item in value.items() if item is not None and key not in left_out)
        return {key: _plain(item, left_out) for key, item in kept}
    if isinstance(value, (list, tuple, set, frozenset)):
        return sorted((_plain(item, left_out) for item in value), key=_as_text)
    if isinstance(value, datetime):
        return value.timestamp()
    return value if value is None or isinstance(value, (bool, int, float)) else str(value)


def _as_text(plain: Any) -> str:
    return json.dumps(plain, sort_keys=True)


def _unknown_paths(value: Any, path: str = "") -> Iterator[str]:
    """A list, or a document in a string, counts as one value."""
    if isinstance(value, dict):
        for key, item in sorted(value.items()):
            yield from _unknown_paths(item, f"{path}/{inert(key)}")
    elif UNKNOWN_TEXT in _as_text(value):
        yield path


def _without(value: Any, paths: Collection[str], path: str = "") -> Any:
    if not paths or not isinstance(value, dict):
        return value
    places = ((key, f"{path}/{inert(key)}") for key in value)
    return {key: _without(value[key], paths, place) for key, place in places if place not in paths}


def _option_digests(facts: Json) -> dict[str, str]:
    return {option: digest(change)[:8] for option, change in facts["changes"].items()}


def _differing_options(approved: ApprovedWrite, facts: Json) -> list[str]:
    now = _option_digests(_without(facts, approved.unknown))
    return sorted(option for option in {*now, *approved.options} if now.get(option) != approved.options.get(option))
