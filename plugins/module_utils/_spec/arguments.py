"""Gather a role's connection options and cluster name from its spec and its flat variables.

The action plugins import this on the control node, so it imports the kinds only to read a spec file.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._aws.credentials import CONNECTION
from .._common.documents import parse
from .._common.errors import Failure, Refusal
from .._common.options import WAITING, check, is_blank, normalize, run_together, section, text, timeout_problems
from .._common.places import Source, source_of
from .._common.trees import dig
from .._common.types import Json
from .._common.values import account_digits
from .._kube.client.options import KUBERNETES, conceal
from .eksctl import EKSCTL_ADVICE, is_eksctl

_CANONICAL = {
    alias: name for name, option in {**CONNECTION, **WAITING}.items() for alias in (name, *option.get("aliases", ()))
}


def extract_connection_options(arguments: Json) -> Json:
    """Move connection options out of `spec` and `connection` to the top level, where Ansible hides the secret ones.

    The content of `spec_file` becomes `spec`, and `spec_file` then holds its `Source`.
    """
    arguments = {_CANONICAL.get(key, key): _trimmed(value) for key, value in arguments.items() if not is_blank(value)}
    spec, connection = _take_spec(arguments), _as_mapping(arguments.pop("connection", None), "eks_aws") or {}
    source = source_of(arguments)
    if problems := normalize(CONNECTION, connection, "eks_aws.")[1]:
        raise Refusal(problems)
    _lift(connection, arguments, lambda _path: "eks_aws")
    _lift(spec or {}, arguments, lambda path: source.place_of(path) or "the spec")
    for what, given in (
        ("eks_kubernetes", arguments.pop("kubernetes", None)),
        ("kubernetes", (spec or {}).pop("kubernetes", None)),
    ):
        settings, problems = normalize(KUBERNETES, _as_mapping(given, what) or {}, f"{what}.")
        if problems:
            raise Refusal(problems)
        arguments.update(settings)
    arguments = conceal(arguments)
    if spec is None:
        return arguments
    _must_agree("cluster name", arguments.get("cluster_name"), spec.get("name"), source.place_of("name") or "the spec")
    name = arguments.get("cluster_name") if is_blank(spec.get("name")) else spec["name"]
    return {
        **arguments,
        "cluster_name": name,
        "spec": {**{key: value for key, value in spec.items() if key not in _CANONICAL}, "name": name},
    }


def _take_spec(arguments: Json) -> Json | None:
    """The spec, however it is given. An account that comes with it goes into the arguments."""
    given, paths = arguments.pop("spec", None), arguments.pop("spec_file", [])
    if paths != []:
        if given is not None:
            raise Failure(
                "Both eks_spec and eks_spec_file are set. Give only one. To combine specs, list their files in "
                "eks_spec_file."
            )
        source = arguments["spec_file"] = _read_files(paths)
        merged: Json = source.root.plain()
        _take_account(merged.pop("eks_account_id", None), arguments, source.place_of("eks_account_id"))
        return merged
    spec = _as_mapping(given, "The spec", advice=" To use a file, set eks_spec_file to its path.")
    # A whole variables file, pasted into a survey.
    if spec is not None and spec.keys() - {"eks_account_id"} == {"eks_spec"}:
        _take_account(spec.get("eks_account_id"), arguments, "the spec's file")
        spec = _as_mapping(spec["eks_spec"], "The spec")
    if is_eksctl(spec):
        raise Failure(f"The spec is {EKSCTL_ADVICE}")
    return spec


def _read_files(paths: Any) -> Source:
    """Options that leave the spec for the top level are checked here, while their lines are known."""
    from .files import read_spec_files

    source = read_spec_files(paths)
    leaving = {**CONNECTION, **WAITING, "name": text(), "kubernetes": section(**KUBERNETES)}
    options, problems = check(leaving, {key: value for key, value in source.root.plain().items() if key in leaving}, "")
    if problems := problems + timeout_problems(options):
        raise Refusal(map(source.locate, problems))
    return source


def _take_account(account: Any, arguments: Json, place: str) -> None:
    if not is_blank(account):
        digits, given = account_digits(str(account)), arguments.get("account_id")
        _must_agree("account", None if given is None else account_digits(str(given)), digits, place)
        arguments["account_id"] = digits


def _lift(settings: Json, arguments: Json, place_of: Callable[[str], str]) -> None:
    lifted = {_CANONICAL[key]: value for key, value in settings.items() if key in _CANONICAL and not is_blank(value)}
    if "assume_role" in lifted:  # Ansible's own complaint would quote it, external_id and all
        lifted["assume_role"] = _as_mapping(lifted["assume_role"], f"assume_role in {place_of('assume_role')}")
    for path in ("region", "profile", "endpoint_url", "assume_role.role_arn"):
        what = "role to assume" if path.startswith("assume_role") else path
        _must_agree(what, dig(arguments, path), dig(lifted, path), place_of(path))
    arguments.update(lifted)


def _trimmed(answer: Any) -> Any:
    """Without the spaces that come with pasting into a survey.

    Text of several lines may be YAML, whose indentation counts.
    """
    return answer.strip() if isinstance(answer, str) and len(answer.strip().splitlines()) == 1 else answer


def _as_mapping(value: Any, what: str, advice: str = " To use a file, pass it with -e @FILE.") -> Json | None:
    data = parse(value, what, exact_numbers=True) if isinstance(value, str) else value
    if data is not None and not isinstance(data, Mapping):
        raise Failure(f"{what} must be a mapping, or YAML or JSON text that holds one.{advice}")
    if problem := run_together(data or ()):
        raise Failure(f"{what} has {problem}")
    return None if data is None else dict(data)


def _must_agree(what: str, first: Any, second: Any, source: str) -> None:
    if not is_blank(first) and not is_blank(second) and str(first) != str(second):
        raise Failure(
            f'The {what} is given both as "{first}" and, in {source}, as "{second}". Make them agree, or give only one.'
        )
