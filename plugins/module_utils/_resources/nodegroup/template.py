"""Read and resolve the version of a node group's launch template."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..._aws.services.ec2 import find_template_version
from ..._aws.session import Aws
from ..._common.errors import Refusal
from ..._common.types import Json


@dataclass(frozen=True)
class TemplateVersion:
    number: str
    data: Json


def read_template_version(given: str) -> str | None:
    """A number, $Latest or $Default, as EC2 spells it. None if it is none of these."""
    if word := re.fullmatch(r"(?i)\$?(latest|default)", given):
        return f"${word[1].capitalize()}"
    return given if re.fullmatch(r"\d+", given) else None


def resolve_template(aws: Aws, template: Json, *, fresh: bool = False) -> TemplateVersion | None:
    """The version that `template` names, if it exists. EKS stores a number for $Latest and $Default.

    Groups share one read while a task is planned. After that it must be `fresh`, as a write can move those two.
    """
    version = template.get("version") or "$Default"
    if aws.resolutions.is_binding and not version.isdecimal():
        symbol = f"{version} of launch template {template.get('id') or template['name']}"
        number = aws.resolutions.resolve(symbol, lambda: getattr(_find(aws, template, fresh=fresh), "number", None))
        return _find(aws, {**template, "version": number}, fresh=False) if number else None
    return _find(aws, template, fresh=fresh)


def _find(aws: Aws, template: Json, *, fresh: bool) -> TemplateVersion | None:
    key = ("resolved launch template", *(template.get(part) for part in ("id", "name", "version")))
    if fresh:
        aws.forget(key)
    found = aws.remember_found(key, lambda: find_template_version(aws, template))
    if found and not template.get("id"):
        _check_is_as_planned(aws, template["name"], found["LaunchTemplateId"])
    return TemplateVersion(str(found["VersionNumber"]), found.get("LaunchTemplateData", {})) if found else None


def _check_is_as_planned(aws: Aws, name: str, template_id: str) -> None:
    """A request that names a template and a number would be the same with another template's content."""
    if aws.resolutions.resolve(f"id of launch template {name}", lambda: template_id) != template_id:
        raise Refusal([f"The launch template {name} was made again since the plan. Save a new plan."])
