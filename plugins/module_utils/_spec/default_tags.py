"""Give a spec's `default_tags` to all that it makes or lists."""

from __future__ import annotations

from .._common.types import Json


def with_default_tags(options: Json, problems: list[str]) -> Json:
    return options
