"""What a resource's steps change, option by option, in words that hold no secret."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import Any

from ..._engine.plan import UNKNOWN_TEXT, Change

# Only the keys of these options are shown.
CONFIDENTIAL = ("configuration_values",)
_HIDDEN = "(not shown)"
_SECRET_KEY = re.compile(r"external_?id$", re.IGNORECASE)


def differences(changes: Iterable[Change]) -> list[str]:
    """An option that several steps change, each from where the last left it, is named once."""
    chains: dict[str, list[list[Any]]] = defaultdict(list)
    for change in changes:
        earlier = chains[change.option]
        # Two things can share a name, as a policy of AWS's and one of the account's do.
        if earlier and earlier[-1][-1] == change.before:
            earlier[-1].append(change.after)
        else:
            earlier.append([change.before, change.after])
    return [text for option, each in chains.items() for values in each for text in _chain(option, values)]


def _chain(option: str, values: list[Any]) -> list[str]:
    is_nested = any(isinstance(value, (Mapping, list, tuple)) for value in values)
    if not is_nested and option not in CONFIDENTIAL:
        return [f"{option} {' -> '.join(text for text, _same in groupby(map(_value, values)))}"]
    # Steps that cancel out are still writes.
    spans = list(pairwise(values)) if values[0] == values[-1] else [(values[0], values[-1])]
    if option in CONFIDENTIAL:
        return [_changed_keys(option, *span) for span in spans]
    return [text for span in spans for text in _changed_parts(option, *span)]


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
    return f"{option} {f'at {keys}' if keys else 'replaced'} (values not shown)"


def _changed_parts(option: str, before: Any, after: Any) -> Iterator[str]:
    for path, old, new in _leaves(option, before, after):
        if _SECRET_KEY.search(path):
            yield f"{path} {' -> '.join('none' if side is None else _HIDDEN for side in (old, new))}"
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
    """Nothing is cut: a policy's last statement is approved too."""
    if isinstance(value, Mapping):
        pairs = (f"{key}: {_HIDDEN if _SECRET_KEY.search(str(key)) else _value(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_value, value))}]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    # A label with an empty value is not a label that is removed.
    return f'"{value}"' if value in ("", "none") else str(value)
