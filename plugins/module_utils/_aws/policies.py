"""IAM policy documents, compared by meaning."""

from __future__ import annotations

import json
from typing import Any

from .._engine.errors import Failure, Refusal
from .._engine.steps import Json
from .._input.documents import parse

POLICY_VERSION = "2012-10-17"


def policy(*statements: Json) -> Json:
    return {"Version": POLICY_VERSION, "Statement": list(statements)}


def read_policy(given: Any, what: str) -> Json:
    """From a mapping, or from JSON or YAML text."""
    try:
        document = parse(given, what, exact_numbers=True) if isinstance(given, str) else given
    except Failure as failure:
        raise Refusal([str(failure)]) from None
    statements = _listed(document.get("Statement")) if isinstance(document, dict) else []
    if not statements or not all(isinstance(statement, dict) and statement.get("Effect") in ("Allow", "Deny") for statement in statements):
        raise Refusal([f"{what} is not a policy document. It needs a Statement list whose items each have an Effect of Allow or Deny."])
    plain: Json = json.loads(json.dumps(document, default=str))  # YAML reads the Version as a date
    return plain


def policy_meaning(document: Json) -> Any:
    """The same for documents that differ only in order, in the case of actions, or in writing one value as a list."""
    statements = frozenset(frozenset((key, _element(key, value)) for key, value in each.items() if value != "") for each in _listed(document.get("Statement")))
    return document.get("Version", "2008-10-17"), statements


def _element(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((name.lower(), _element(key, inner)) for name, inner in value.items())
    return frozenset(str(item).lower() if key.endswith("Action") or isinstance(item, bool) else str(item) for item in _listed(value))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
