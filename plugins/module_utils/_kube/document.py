"""A kubeconfig as plain mappings and lists, whose scalars are written back as they were spelt.

kubectl and PyYAML read `1e3`, `y` and `010` differently, so no scalar of the user's is ever converted.
"""

from __future__ import annotations

import json
import re
from typing import Any

from .._engine.errors import Failure
from .._engine.steps import Json
from .._input.documents import compose, construct, decode, parse_json, yaml_library

KINDS = ("cluster", "context", "user")
_TOP_KEYS = frozenset({"apiVersion", "kind", "preferences", "clusters", "contexts", "users", "current-context", "extensions"})
_TAG = "tag:yaml.org,2002:"
_MAY_NOT_BE_TEXT = re.compile(r"[-+.]*\d.*|[yYnN]", re.DOTALL)


class Spelt(str):
    """A scalar from the file. It compares as its text, and a null as the empty text."""

    spelling: tuple[str, str, str | None]

    @classmethod
    def of(cls, tag: str, text: str, style: str | None = None) -> Spelt:
        scalar = cls("" if tag == f"{_TAG}null" else text)
        scalar.spelling = (tag, text, style)
        return scalar


def load(data: bytes | None, what: str) -> Json:
    """Empty for a file that is missing or holds nothing."""
    config = _read(decode(data or b"", what), what)
    if config is None or (isinstance(config, Spelt) and not config):
        return {}
    if flaw := _flaw(config):
        raise Failure(f"{what} is not a kubeconfig: {flaw}. Mend it, or set path to another file.")
    return dict(config)


def dump(config: Json) -> bytes:
    yaml = yaml_library()
    # The C emitter would put quotes around the nothing in "key:".
    text: str = yaml.serialize(_node(config, yaml), Dumper=yaml.SafeDumper, allow_unicode=True, width=2**30)
    return text.encode()


def entries(config: Json, kind: str) -> dict[str, Json]:
    """The bodies of the clusters, contexts or users, by name."""
    return {str(item.get("name") or ""): item.get(kind) or {} for item in config.get(f"{kind}s") or ()}


def with_entry(config: Json, kind: str, name: str, body: Json) -> Json:
    if entries(config, kind).get(name) == body:
        return config
    items = [{**item, kind: body} if item.get("name") == name else item for item in config.get(f"{kind}s") or ()]
    return {**config, f"{kind}s": items if name in entries(config, kind) else [*items, {"name": name, kind: body}]}


def without_entry(config: Json, kind: str, name: str) -> Json:
    if name not in entries(config, kind):
        return config
    return {**config, f"{kind}s": [item for item in config[f"{kind}s"] if item.get("name") != name]}


def with_values(body: Json, values: Json) -> Json:
    """None leaves a key as it is, and the empty text removes it."""
    body = dict(body)
    for key, value in values.items():
        if value is not None and (body.get(key) or "") != value:
            body = {**body, key: value} if value else {other: kept for other, kept in body.items() if other != key}
    return body


def _read(text: str, what: str) -> Any:
    try:
        parse_json(text, what)  # for its limits, and keys that are there twice
    except ValueError:
        root = compose(text, what)
        construct(root, what)  # refuses unknown tags, and resolves merge keys in the tree
        return None if root is None else _data(root)
    return json.loads(text, parse_float=_json_number, parse_int=_json_number)


def _json_number(text: str) -> Spelt:
    return Spelt.of(_implied_tag(text), text)


def _implied_tag(text: str) -> str:
    yaml = yaml_library()
    return str(yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False)))


def _data(node: Any) -> Any:
    """Aliases become copies, so that editing one entry cannot reach another."""
    if node.id == "mapping":
        return {_data(key): _data(value) for key, value in node.value}
    return [_data(item) for item in node.value] if node.id == "sequence" else Spelt.of(node.tag, node.value, node.style or None)


def _node(value: Any, yaml: Any) -> Any:
    if isinstance(value, dict):
        return yaml.MappingNode(f"{_TAG}map", [(_node(key, yaml), _node(item, yaml)) for key, item in value.items()], flow_style=False)
    if isinstance(value, list):
        return yaml.SequenceNode(f"{_TAG}seq", [_node(item, yaml) for item in value], flow_style=False)
    if isinstance(value, Spelt):
        tag, text, style = value.spelling
    elif isinstance(value, str):
        tag, text, style = f"{_TAG}str", value, '"' if _MAY_NOT_BE_TEXT.fullmatch(value) or not value.isprintable() else None
    else:
        tag, text, style = _implied_tag(json.dumps(value)), json.dumps(value), None
    return yaml.ScalarNode(tag, text, style=style)


def _flaw(config: Any) -> str | None:
    if not isinstance(config, dict):
        return "it does not hold a mapping"
    if (config.get("kind") or "Config") != "Config" or (config.get("apiVersion") or "v1") != "v1":
        return "its kind and apiVersion are not Config and v1"
    if not config.get("kind") and not (_TOP_KEYS.issuperset(config) or all(f"{kind}s" in config for kind in ("cluster", "context"))):
        return 'it lacks "kind: Config" and has keys that a kubeconfig does not'
    if not isinstance(config.get("current-context") or "", str):
        return "current-context is not a name"
    return next(filter(None, (_section_flaw(config.get(f"{kind}s") or [], kind) for kind in KINDS)), None)


def _section_flaw(items: Any, kind: str) -> str | None:
    if not isinstance(items, list):
        return f"{kind}s is not a list"
    names: set[str] = set()
    for number, item in enumerate(items, 1):
        if not (isinstance(item, dict) and "name" in item and isinstance(item["name"] or "", str) and isinstance(item.get(kind) or {}, dict)):
            return f"item {number} of {kind}s is not a name with a {kind}"
        if item["name"] in names:
            return f'two {kind}s are named "{item["name"]}"'
        names.add(item["name"])
    return None
