"""Read the files that eks_spec_file names, and merge them into one spec."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from .._common import files
from .._common.documents import compose, decode, json_as_yaml, parse
from .._common.errors import Failure, Refusal
from .._common.options import Options, is_blank, is_option, raw, section, sections, text, unknown_key
from .._common.places import Located, Source
from .._common.types import Json
from .._kube.client.options import KUBERNETES
from .._resources.registry import BY_SPEC_KEY
from .eksctl import EKSCTL_ADVICE, is_eksctl
from .merge import merge_specs, with_full_items, with_nodegroup_defaults
from .read import SPEC
from .typed import VAULT_ADVICE, NodeReader

ACCOUNT = "eks_account_id"
# A top-level key with this prefix only holds anchors.
EXTENSION = "x-"
# SPEC, with what it leaves to be checked later.
_OPTIONS: Options = {
    **SPEC,
    **{key: sections(**kind.options) for key, kind in BY_SPEC_KEY.items()},
    "kubernetes": section(**KUBERNETES),
    "aws_config": raw(),
    ACCOUNT: text(),
}
_FILE = section(**_OPTIONS, eks_spec=section(**_OPTIONS))


def read_spec_files(given: Any) -> Source:
    """The merged spec has eks_account_id among its keys, if a file gives one."""
    paths, specs, problems = _paths(given), [], list[str]()
    for path in paths:
        try:
            specs.append(with_full_items(_spec_in(_read_document(path))))
            problems += _misspelt_nulls(specs[-1], section(**_OPTIONS), "")
        except Failure as failure:
            problems += failure.reasons if isinstance(failure, Refusal) else [str(failure)]
    if problems:
        raise Refusal(problems)
    return Source(paths, with_nodegroup_defaults(reduce(lambda base, top: merge_specs(base, top, _OPTIONS), specs)))


def _paths(given: Any) -> list[str]:
    if isinstance(given, str):
        is_list = given.lstrip().startswith("[")
        given = parse(given, "eks_spec_file") if is_list else re.split(r",\s*|\n", given.strip())
    # A spec that is given here by mistake may hold secrets, so nothing is quoted.
    if not (given and isinstance(given, list)) or any(
        not isinstance(path, str) or re.search(r':(\s|")|\x00', path) for path in given
    ):
        raise Failure("eks_spec_file must be the path of a file, or a list of paths. Give a spec itself as eks_spec.")
    if not all(path.strip() for path in given):
        # As from base.yml,$STAGE with the variable unset. The other files alone would describe something else.
        raise Failure("eks_spec_file has a blank among its paths. Fill it in, or remove the comma.")
    return [path.strip() for path in given]


def _read_document(path: str) -> Located:
    content = files.read(Path(os.path.expanduser(path)), option="eks_spec_file")
    if content is None:
        start = "" if path.startswith(("/", "~")) else f" A relative path starts at {os.getcwd()}."
        advice = "Leave out the @." if path.startswith("@") else "Check eks_spec_file."
        raise Failure(f"There is no file {path}.{start} {advice}")
    written = decode(content, path)
    if written.startswith("$ANSIBLE_VAULT"):
        raise Failure(f"{path}, line 1: This file is encrypted with Ansible Vault. {VAULT_ADVICE}")
    from_json = json_as_yaml(written, path)
    root = compose(from_json or written, path)
    if root is None:
        raise Failure(f"{path} is empty. Write a spec into it, or {{}} for one that adds nothing.")
    return NodeReader(path, is_json=from_json is not None).read(root, _FILE)


def _spec_in(document: Located) -> Located:
    if is_eksctl(document.plain()):
        raise Failure(f"{document.place}: This is {EKSCTL_ADVICE}")
    variables = _mapping(document, "A spec file")
    # A blank does not switch off the guard of an earlier file.
    account = {ACCOUNT: found} if (found := variables.pop(ACCOUNT, None)) and not is_blank(found.value) else {}
    if found and isinstance(found.value, (list, dict)):
        raise Failure(f"{found.place}: {ACCOUNT} must be one account's id.")
    spec = variables.pop("eks_spec", None)
    if strays := [key for key in variables if spec or key.startswith("eks_")]:
        raise Refusal(f"{variables[key].place}: {_stray(key)}" for key in strays)
    entries = _mapping(spec, "eks_spec") if spec else variables
    if ACCOUNT in entries:
        raise Failure(f"{entries[ACCOUNT].place}: {ACCOUNT} belongs beside eks_spec. Remove its indentation.")
    return replace(spec or document, value={**entries, **account})


def _misspelt_nulls(given: Located, option: Json, where: str) -> Iterator[str]:
    """A merge drops these before any check sees them, and keeps what they were meant to take out."""
    if known := option.get("options"):
        mappings = given.items if option["type"] == "list" else [given]
        for key, value in (entry for each in mappings for entry in each.entries.items()):
            if is_option(key, known):
                yield from _misspelt_nulls(value, known.get(key, {}), f"{where}{key}.")
            elif value.value is None:
                yield f"{value.place}: {unknown_key(key, known, where)}"


def _mapping(given: Located, what: str) -> dict[str, Located]:
    if not isinstance(given.value, dict):
        raise Failure(f'{given.place}: {what} must hold a mapping, with keys such as "name" and "region".')
    return {key: value for key, value in given.entries.items() if not key.startswith(EXTENSION)}


def _stray(key: str) -> str:
    """Ignoring a variable such as eks_aws would send the run elsewhere."""
    if key in SPEC:
        return f'"{key}" is beside eks_spec. If it belongs to the spec, indent it.'
    return (
        f'"{key}" would have no effect, as a spec file sets only eks_spec and {ACCOUNT}. Pass other variables with -e, '
        f'and start a key that only holds anchors with "{EXTENSION}".'
    )
