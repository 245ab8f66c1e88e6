"""What the roles publish for AWX workflows: small, and with no value from a spec, as steps' summaries may quote those."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .._engine.run import Run
from .._engine.steps import Json
from .._resources.site import Site

MOST_LINES = 50


def outcome(run: Run, site: Site, **facts: Any) -> Json:
    """Keyed by cluster, so that set_stats merges those of many hosts."""
    steps = _lines(f"{step['action']} {step['resource']}" for step in run.journal.steps if step["action"] != "wait")
    return {f"{site.aws.region}/{site.name}": {"changed": run.journal.changed, "check_mode": run.check_mode, "steps": steps, **facts}}


def route_facts(report: Json) -> Json:
    """What the approver of an upgrade needs to know."""
    moves = (f"{move['resource']} from {move['from_version']} to {move['version']}" for hop in report["hops"] for move in hop["moves"])
    return {
        "from_version": report["current_version"],
        "version": report["target_version"],
        "route": _lines(moves),
        "warnings": _lines(f"{finding['code']} {finding['resource']}" for finding in report["warnings_found"]),
    }


def _lines(lines: Iterable[str]) -> list[str]:
    # An artifact reaches the next job as plain JSON, where Ansible no longer knows that it must not be templated.
    inert = [re.sub(r"\{(?=[{%#])", "{ ", line) for line in dict.fromkeys(lines)]
    return inert if len(inert) <= MOST_LINES else [*inert[:MOST_LINES], f"and {len(inert) - MOST_LINES} more"]
