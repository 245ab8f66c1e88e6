"""Merge one spec into another, and write out what a spec abbreviates."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ansible.module_utils.common.validation import check_type_dict

from .._common.options import Options, canonical, check, section
from .._common.places import Located
from .._resources.registry import BY_SPEC_KEY

DEFAULTS, GROUPS = "nodegroup_defaults", "nodegroups"
DEFAULTS_OPTION = section(
    **{name: option for name, option in BY_SPEC_KEY[GROUPS].options.items() if name not in ("name", "state")}
)


def merge_specs(base: Located, top: Located, options: Options) -> Located:
    """Both must have been through `with_full_items`."""
    merged = _merge(base, top, options)
    lists = {
        key: _merge_list(key, base.entries.get(key), top.entries[key]) for key in BY_SPEC_KEY if key in top.entries
    }
    return replace(merged, value={**merged.value, **{key: each for key, each in lists.items() if each}})


def _merge(base: Located | None, top: Located, options: Options) -> Located:
    """A removal stays in the result, so that it also takes out what nodegroup_defaults would put back."""
    if not isinstance(top.value, dict):
        return replace(top, is_removal=top.value is None)
    below = base.value if base and isinstance(base.value, dict) else {}
    entries = {canonical(key, options): value for key, value in below.items()}
    for key, value in top.value.items():
        name = canonical(key, options)
        entries[name] = _merge(entries.get(name), value, options.get(name, {}).get("options") or {})
    return replace(top, value=entries)


def _merge_list(key: str, base: Located | None, top: Located) -> Located | None:
    if not isinstance(top.value, list):
        return None
    if base and not isinstance(base.value, list | None):
        return base  # It stays to be refused. Were it replaced, a purge would delete what it was meant to list.
    options, items = BY_SPEC_KEY[key].options, list(base.items if base else ())
    unmatched = {identity: index for index, item in enumerate(items) if (identity := _identity(item, options))}
    for item in top.items:
        # An item that one file lists twice stays twice, and is refused.
        index = unmatched.pop(_identity(item, options), None)
        if index is None:
            items.append(_merge(None, item, options))
        else:
            items[index] = replace(_merge(items[index], item, options), place=items[index].place)
    return replace(top, value=items)


def _identifying(options: Options) -> list[str]:
    """A kind requires just the options that say which one is meant."""
    return [name for name, option in options.items() if option.get("required")]


def _identity(item: Located, options: Options) -> tuple[str, ...]:
    """Empty if the item lacks a part of it."""
    parts = tuple(item.entries.get(name, Located(None)).value for name in _identifying(options))
    return parts if all(isinstance(part, str) for part in parts) else ()


def with_full_items(spec: Located) -> Located:
    """`addons: [coredns]` means `addons: [{name: coredns}]`, and so for each list whose items need only one option."""
    lists = {key: _full_items(spec.entries[key], BY_SPEC_KEY[key].options) for key in spec.entries.keys() & BY_SPEC_KEY}
    return replace(spec, value={**spec.value, **lists})


def _full_items(given: Located, options: Options) -> Located:
    if isinstance(given.value, str) and given.value.strip():
        given = Located.of([item.strip() for item in given.value.split(",")], given.place)
    first, *more = _identifying(options)
    items = [
        replace(item, value={first: item}) if not more and _is_name(item) else item
        for item in map(_as_mapping, given.items)
    ]
    return replace(given, value=items) if items else given


def _is_name(given: Located) -> bool:
    return isinstance(given.value, str) and given.value.strip()[:1] not in ("", "{")


def _as_mapping(given: Located) -> Located:
    """Ansible takes JSON text or key=value pairs for a mapping, and these must be merged as one."""
    if isinstance(given.value, str):
        with suppress(TypeError, ValueError):
            return Located.of(check_type_dict(given.value), given.place)
    return given


def with_nodegroup_defaults(spec: Located) -> Located:
    """Defaults that have a mistake stay where they are, so that it is reported once and not for each group."""
    defaults, groups = _as_mapping(spec.entries.get(DEFAULTS, Located(None))), spec.entries.get(GROUPS)
    if not defaults.entries or check({DEFAULTS: DEFAULTS_OPTION}, {DEFAULTS: defaults.plain()}, "")[1]:
        return spec
    entries = {key: value for key, value in spec.entries.items() if key != DEFAULTS}
    if groups and groups.items:
        options = BY_SPEC_KEY[GROUPS].options
        entries[GROUPS] = replace(
            groups, value=[_merge(defaults, item, options) if item.entries else item for item in groups.items]
        )
    return replace(spec, value=entries)
