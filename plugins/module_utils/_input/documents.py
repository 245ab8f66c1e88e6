"""Read JSON or YAML however it was saved, within limits far above real use."""

from __future__ import annotations

import codecs
import json
from functools import cache
from typing import Any

from .._engine.errors import Failure

MOST_CHARACTERS = 16_000_000
MOST_DEPTH = 100
MOST_VALUES = 500_000  # with every alias expanded

_MARKS = ((codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))


def decode(data: bytes, what: str) -> str:
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise Failure(f"{what} is not {encoding.removesuffix('-sig').upper()} text (see byte {error.start}). Save it as UTF-8.") from None


def parse(text: str, what: str) -> Any:
    """The data in one JSON or YAML document. Errors give a place but never quote the text, which may hold secrets."""
    text = text.removeprefix("\ufeff")
    if len(text) > MOST_CHARACTERS:
        raise Failure(f"{what} is longer than the limit of {MOST_CHARACTERS:,} characters.")
    try:
        # JSON goes first: YAML does not allow the tabs that often indent it.
        data = json.loads(text, object_pairs_hook=lambda pairs: _unique(pairs, what))
    except RecursionError:
        raise _too_deep(what) from None
    except ValueError:
        return _parse_yaml(text, what)
    _check_depth(data, what)
    return data


def _unique(pairs: list[tuple[Any, Any]], what: str) -> dict[Any, Any]:
    mapping: dict[Any, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise Failure(f'{what} has the key "{key}" twice in one mapping. Remove one of them.')
        mapping[key] = value
    return mapping


def _too_deep(what: str) -> Failure:
    return Failure(f"{what} is nested deeper than the limit of {MOST_DEPTH} levels.")


def _check_depth(data: Any, what: str) -> None:
    level = [data]
    for _depth in range(MOST_DEPTH + 1):
        level = [child for item in level if isinstance(item, (dict, list)) for child in (item.values() if isinstance(item, dict) else item)]
        if not level:
            return
    raise _too_deep(what)


def yaml_library() -> Any:
    try:
        import yaml
    except ImportError:
        raise Failure("Reading YAML needs the Python package PyYAML. Install it with: pip install PyYAML") from None
    return yaml


@cache
def _loader() -> Any:
    yaml = yaml_library()
    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    for tag in ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value"):
        loader.add_constructor(tag, loader.construct_scalar)
    loader.add_constructor("!unsafe", _untagged)
    return loader


def _untagged(loader: Any, node: Any) -> Any:
    return getattr(loader, f"construct_{node.id}")(node)


def compose(text: str, what: str) -> Any:
    """The YAML node tree, for edits that must keep every other scalar and tag as it is. None for an empty document."""
    yaml = yaml_library()
    try:
        _check_limits(text, what)
        documents = [root for root in yaml.compose_all(text, Loader=_loader()) if root.value != ""]
    except yaml.YAMLError as error:
        raise _unreadable(error, what) from None
    if len(documents) > 1:
        raise Failure(f"{what} holds {len(documents)} YAML documents. Keep one.")
    if documents:
        _check_keys(documents[0], what, set())
    return documents[0] if documents else None


def construct(root: Any, what: str) -> Any:
    """The data in a tree from `compose`."""
    try:
        return None if root is None else _loader()("").construct_document(root)
    except (yaml_library().YAMLError, ValueError) as error:
        raise _unreadable(error, what) from None


def _parse_yaml(text: str, what: str) -> Any:
    return construct(compose(text, what), what)


def _unreadable(error: Exception, what: str) -> Failure:
    mark = getattr(error, "problem_mark", None)
    place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
    problem = getattr(error, "problem", None) or getattr(error, "reason", None) or "a value cannot be read"
    hint = " YAML is indented with spaces, never tabs." if "cannot start any token" in problem or "tab" in problem else ""
    return Failure(f"{what} is not valid YAML or JSON: {problem}{place}.{hint}")


def _check_limits(text: str, what: str) -> None:
    """Count on the event stream, before anything is built or expanded."""
    yaml = yaml_library()
    count = 0
    sizes: dict[str, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=_loader()):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _start in open_collections):
                raise Failure(f"{what} has an alias inside its own anchor, at line {event.start_mark.line + 1}.")
            count += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            if anchor:
                sizes[anchor] = count - start
        else:
            count += 1
        if len(open_collections) > MOST_DEPTH:
            raise _too_deep(what)
        if count > MOST_VALUES:
            raise Failure(f"{what} holds more than the limit of {MOST_VALUES:,} values once its aliases are expanded.")


def _check_keys(node: Any, what: str, seen: set[int]) -> None:
    if node.id == "scalar" or id(node) in seen:
        return
    seen.add(id(node))
    if node.id == "mapping":
        _unique([(key.value, None) for key, _value in node.value if key.id == "scalar" and key.value != "<<"], what)
    for child in node.value:
        _check_keys(child[1] if node.id == "mapping" else child, what, seen)
