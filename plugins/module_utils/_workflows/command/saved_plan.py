"""The saved plan, a stored format. docs/plans.md describes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..._common.errors import Refusal
from ..._common.text import inert, join_truncated
from ..._common.types import Json
from ..._engine.approval import ApprovedWrite
from ..._engine.fingerprint import digest
from .target import Target

KIND = "converge.eks plan"
FORMAT = 1
SAVE_AGAIN = "Save a new plan with eks_save_plan, and have that approved."


@dataclass(frozen=True)
class SavedPlan:
    """The part of a saved plan that is for one cluster."""

    command: str
    target: Target
    # A digest of the spec and the options.
    input: str
    # What each symbolic value stood for.
    resolved: Json
    writes: Sequence[ApprovedWrite]
    # The plan as people read it.
    summary: Sequence[str]

    def as_document(self) -> Json:
        """The documents of a fleet's clusters merge into one, as artifacts do."""
        entry = {
            "command": self.command,
            "cluster": self.target.name,
            "account": self.target.account,
            "region": self.target.region,
            "cluster_created": self.target.created,
            "summary": [inert(line) for line in self.summary],
            "input": self.input,
            "resolved": self.resolved,
            "writes": [_write_as_data(write) for write in self.writes],
        }
        return {"kind": KIND, "format": FORMAT, "clusters": {self.target.key: {**entry, "checksum": digest(entry)}}}


def _write_as_data(write: ApprovedWrite) -> Json:
    return {name: value for name, value in asdict(write).items() if value}


def is_plan(document: Any) -> bool:
    return isinstance(document, Mapping) and document.get("kind") == KIND


def check_document(document: Any, what: str) -> Json:
    """The entries by cluster. Raises Refusal unless all are whole and of a format that this release reads."""
    if not is_plan(document):
        raise Refusal([f"{what} is not a plan that eks_save_plan wrote. {SAVE_AGAIN}"])
    number, clusters = document.get("format"), document.get("clusters")
    if isinstance(number, int) and number > FORMAT:
        raise Refusal([f"{what} has format {number}, which a newer release wrote. Upgrade converge.eks to apply it."])
    if clusters == {}:
        raise Refusal([f"{what} holds no plan, as its preview failed. {SAVE_AGAIN}"])
    if number != FORMAT or not isinstance(clusters, Mapping) or not all(map(_is_whole, clusters.items())):
        raise Refusal([f"{what} is damaged: it was edited or cut after it was saved. {SAVE_AGAIN}"])
    return dict(clusters)


def _is_whole(item: tuple[str, Any]) -> bool:
    key, entry = item
    if not isinstance(entry, Mapping):
        return False
    content = {name: value for name, value in entry.items() if name != "checksum"}
    place = "/".join(str(entry.get(name)) for name in ("account", "region", "cluster"))
    return key == place and entry.get("checksum") == digest(content)


def plan_for(clusters: Json, command: str, target: Target) -> SavedPlan:
    """Raises Refusal unless the document holds a plan for this command and this very cluster."""
    if target.key not in clusters:
        others = [str(Target(each["cluster"], each["account"], each["region"])) for each in clusters.values()]
        raise Refusal(
            [
                f"The plan is for {join_truncated(others, between=', ')}, but this run is for {target}. "
                "Use the plan that was saved for this cluster, or check the name, region and credentials."
            ]
        )
    entry = clusters[target.key]
    if entry["command"] != command:
        raise Refusal([f"The plan is for converge.eks.{entry['command']}, but this run is {command}. {SAVE_AGAIN}"])
    if target.created and entry.get("cluster_created") not in (None, target.created):
        raise Refusal(
            [
                f"The plan is for the cluster {target.name} that was created {entry['cluster_created']}, "
                f"but the present one was created {target.created}. {SAVE_AGAIN}"
            ]
        )
    if target.created and not entry.get("cluster_created") and not target.is_ours:
        raise Refusal([f"Cluster {target.name} was made by something else after the plan was saved. {SAVE_AGAIN}"])
    writes = [ApprovedWrite(**each) for each in entry["writes"]]
    return SavedPlan(command, target, entry["input"], entry["resolved"], writes, entry["summary"])
