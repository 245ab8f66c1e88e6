"""Turn a spec file's YAML nodes into values of the types that their options want."""

from __future__ import annotations

import json
import re
from typing import Any

from .._common.documents import merged_pairs
from .._common.errors import Refusal
from .._common.options import canonical, raw, run_together, text
from .._common.places import Located
from .._common.types import Json

VAULT_ADVICE = (
    "Only Ansible can decrypt it. Keep secrets in eks_aws or eks_kubernetes, or pass the file with -e @FILE "
    "in place of eks_spec_file."
)
_YAML = "tag:yaml.org,2002:"
_KNOWN_TAGS = {
    "!unsafe",
    *(_YAML + name for name in ("map", "seq", "str", "null", "bool", "int", "float", "timestamp", "value", "merge")),
}


class NodeReader:
    """Problems never quote a value, which may be a secret."""

    def __init__(self, path: str, *, is_json: bool) -> None:
        self._path, self._is_json = path, is_json
        self._problems: list[str] = []

    def read(self, root: Any, option: Json) -> Located:
        document = self._value(root, option, self._place(root))
        if self._problems:
            raise Refusal(self._problems)
        return document

    def _place(self, node: Any) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def _value(self, node: Any, option: Json, place: str) -> Located:
        if node.tag.startswith("!vault"):
            self._problems.append(f"{place}: This value is encrypted with Ansible Vault. {VAULT_ADVICE}")
        elif node.tag not in _KNOWN_TAGS:
            self._problems.append(f'{place}: A value that starts with "!" is read as a YAML tag. Put it in quotes.')
        if node.id == "mapping":
            return Located(self._entries(node, option), place)
        if node.id == "sequence":
            element = {**option, "type": option.get("elements", "raw")}
            return Located([self._value(item, element, self._place(item)) for item in node.value], place)
        return Located(_scalar(node, option, is_json=self._is_json), place)

    def _entries(self, node: Any, option: Json) -> dict[str, Located]:
        known, entries, spellings = option.get("options") or {}, {}, dict[str, str]()
        for key, value in merged_pairs(node, self._path):
            place = self._place(key)
            if key.id != "scalar":
                self._problems.append(
                    f'{place}: A value that starts with "{{{{" is read as a mapping. Put it in quotes.'
                )
                continue
            name = canonical(key.value, known)
            if known and name not in known and (problem := run_together([name])):
                self._problems.append(f"{place}: This line has {problem}")
            if spellings.setdefault(name, key.value) != key.value:
                self._problems.append(f'{place}: "{key.value}" is another name for "{spellings[name]}". Keep one.')
            # A mapping with the user's own keys, such as tags, holds text.
            other = text() if option["type"] == "dict" and not known else raw()
            entries[name] = self._value(value, known.get(name, other), place)
        return entries


def _scalar(node: Any, option: Json, *, is_json: bool) -> Any:
    """Where no type is declared, YAML is a boolean or a number only if nothing of its spelling is lost by that."""
    written, tag, wanted = node.value, node.tag.removeprefix(_YAML), option["type"]
    if tag == "null":
        return None
    # In a list of mappings, a scalar is an item's name.
    if wanted in ("str", "path") or option.get("elements") in ("str", "dict"):
        return written
    if is_json:
        return written if node.style else json.loads(written)
    if tag == "bool" and (wanted == "bool" or written.lower() in ("true", "false")):
        return written.lower() in ("true", "yes", "on")
    if tag == "int" and re.fullmatch(r"0|-?[1-9][0-9]{0,308}", written):
        return int(written)
    # YAML, and so an export, writes 1e-05 as 1.0e-05.
    if tag == "float" and re.fullmatch(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?", written):
        return float(written) if repr(float(written)) == written.replace(".0e", "e") else written
    return written
