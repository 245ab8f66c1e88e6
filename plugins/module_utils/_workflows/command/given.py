"""A digest of what a command was asked to do. Stored format: a saved plan holds it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._aws.credentials import CONNECTION
from ..._common.options import WAITING
from ..._common.places import Located
from ..._common.types import Json
from ..._engine.fingerprint import digest
from ..._kube.client.options import KUBERNETES
from ..._spec.merge import with_full_items, with_nodegroup_defaults
from .options import OPTIONS

# These say how a run is made, and not what it does.
_NOT_INPUT = {*CONNECTION, *KUBERNETES, *WAITING, *OPTIONS, "account_id", "confirm", "follows_other_tasks", "spec_file"}


def input_digest(options: Json) -> str:
    """A spec has the same digest as a variable and as a file, which is read with other types and written out."""
    given = {key: value for key, value in options.items() if key not in _NOT_INPUT}
    if "spec" in given:
        given["spec"] = with_nodegroup_defaults(with_full_items(Located.of(given["spec"]))).plain()
    return digest(_as_text(given))


def _as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)
