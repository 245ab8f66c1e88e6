"""Turn a live resource into options."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._common.trees import put
from ..._common.types import Json
from ..._common.values import CLEAR
from ..._engine.compare import FIXED, UNREADABLE, Field

_EMPTY: tuple[Any, ...] = (None, "", [], {})


def options_from(
    fields: Sequence[Field], live: Json, defaults: Json | None = None, skip: Sequence[str] = (), *, exact: bool
) -> Json:
    """`defaults` is what creation fills in, in the API's form.

    Default and empty values are omitted, unless `exact` asks for options under which a change to them would show.
    """
    options: Json = {}
    for field in fields:
        value = field.live(live)
        is_stated = _can_be_stated(field, value) if exact else not _is_usual(field, value, defaults or {})
        if is_stated and field.update_group != UNREADABLE and field.option not in skip:
            put(options, field.option, _in_order(value) if isinstance(value, list) else _by_key(_typed(value)))
    # The settings of a feature that is off mean nothing.
    switches = {field.option.removesuffix(".enabled") for field in fields if field.option.endswith(".enabled")}
    off = {option for option in switches & options.keys() if not options[option].get("enabled")}
    return {
        option: {"enabled": False} if option in off else value
        for option, value in options.items()
        if exact or option not in off
    }


def _is_usual(field: Field, value: Any, defaults: Json) -> bool:
    usual = field.live(defaults)
    return value in _EMPTY or (usual is not None and field.normalize(value) == field.normalize(usual))


def _can_be_stated(field: Field, value: Any) -> bool:
    """An empty value can, if an update can fill the field and empty it again."""
    if value not in _EMPTY:
        return True
    return field.update_group != FIXED and (value in ([], {}) or value == field.default_when_missing == "")


def _typed(value: Any) -> Any:
    return CLEAR if value == "" else value


def _in_order(value: Any) -> Any:
    """EKS returns lists in any order, and a second export must give the same file."""
    if isinstance(value, dict):
        # Single values come first, as that is easier to read.
        keys = sorted(value, key=lambda key: (isinstance(value[key], (dict, list)), key))
        return {key: _in_order(value[key]) for key in keys if value[key] not in (None, [], {})}
    return sorted(map(_in_order, value), key=str) if isinstance(value, list) else value


def _by_key(value: Any) -> Any:
    return dict(sorted(value.items())) if isinstance(value, dict) else value
