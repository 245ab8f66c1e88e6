"""What a resource's steps change, option by option, in words that hold no secret."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from ..._engine.plan import UNKNOWN_TEXT, Change

# Only the keys of these options are shown.
CONFIDENTIAL = ("configuration_values",)
LONGEST_VALUE = 400
_HIDDEN = "(not shown)"
_SECRET_KEY = re.compile(r"external_?id$", re.IGNORECASE)


def differences(changes: Iterable[Change]) -> list[str]:
    """An option that several steps change is named once."""
    by_option: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        by_option[change.option].append(change)
    found = []
    for option, steps in by_option.items():
        values = [steps[0].before, *(step.after for step in steps)]
        if option in CONFIDENTIAL:
            found.append(_changed_keys(option, values[0], values[-1]))
        elif any(isinstance(value, (Mapping, list, tuple)) for value in values):
            found += _changed_parts(option, values[0], values[-1])
        else:
            found.append(f"{option} {' -> '.join(text for text, _same in groupby(map(_value, values)))}")
    return found


def settings(changes: Iterable[Change]) -> list[str]:
    """The options that a new resource is given. Those that AWS has yet to assign say nothing."""
    return [
        _changed_keys(change.option, {}, change.after)
        if change.option in CONFIDENTIAL
        else f"{change.option} {_value(change.after)}"
        for change in changes
        if change.option != "state" and not _says_nothing(change.after)
    ]


def _says_nothing(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(map(_says_nothing, value))
    return value in (None, "", {}, UNKNOWN_TEXT)


def _changed_keys(option: str, before: Any, after: Any) -> str:
    keys = ", ".join(path.removeprefix(".") for path, _old, _new in _leaves("", before, after) if path)
    return f"{option} {f'at {_cut(keys)}' if keys else 'replaced'} (values not shown)"


def _changed_parts(option: str, before: Any, after: Any) -> Iterator[str]:
    for path, old, new in _leaves(option, before, after):
        if _SECRET_KEY.search(path):
            yield f"{path} {_HIDDEN}"
        elif isinstance(old, (list, tuple)) and isinstance(new, (list, tuple)) and any(item in old for item in new):
            moves = [f"+{_value(item)}" for item in new if item not in old]
            moves += [f"-{_value(item)}" for item in old if item not in new]
            if moves:
                yield f"{path} {' '.join(moves)}"
        else:
            yield f"{path} {_value(old)} -> {_value(new)}"


def _leaves(path: str, before: Any, after: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each place below `path` where the two differ."""
    if (before or after) and all(side is None or isinstance(side, Mapping) for side in (before, after)):
        before, after = before or {}, after or {}
        for key in sorted({*before, *after}, key=str):
            yield from _leaves(f"{path}.{key}", before.get(key), after.get(key))
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield path, before, after


def _value(value: Any) -> str:
    return _cut(_whole(value))


def _whole(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{key}: {_HIDDEN if _SECRET_KEY.search(str(key)) else _whole(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_whole, value))}]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    # A label with an empty value is not a label that is removed.
    return f'"{value}"' if value in ("", "none") else str(value)


def _cut(text: str) -> str:
    rest = len(text) - LONGEST_VALUE
    return f"{text[:LONGEST_VALUE]}... ({rest} more characters)" if rest > 0 else text
