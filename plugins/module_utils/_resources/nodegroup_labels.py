"""The labels of a node group that is otherwise managed elsewhere."""

from __future__ import annotations

from dataclasses import replace

from .._aws.updates import health_note
from .._engine.steps import Json, Plan
from .._input.options import Options, flag, mapping, text, texts
from .child import Named, Seen
from .kinds import NODEGROUP
from .labels import API, AUTO, CLOUDFORMATION, observe_owner, plan_labels, read_request
from .site import Site

OPTIONS: Options = {
    "name": text(required=True, aliases=["nodegroup_name"]),
    "labels": mapping(),
    "remove_labels": texts(),
    "purge_labels": flag(default=False),
    "via": text(choices=[AUTO, API, CLOUDFORMATION], default=AUTO),
}


class NodegroupLabels(Named):
    kind = NODEGROUP
    create_operation = "UpdateNodegroupConfig"

    def __init__(self, site: Site, options: Json) -> None:
        super().__init__(site, options)
        self.request = read_request(options.get("labels"), remove=options.get("remove_labels", ()), purge=options["purge_labels"], via=options["via"])

    def gather(self, seen: Seen) -> None:
        seen.facts["owner"] = seen.live and observe_owner(self.site.aws, self.request, seen.live)

    def plan(self, have: Seen) -> Plan:
        if have.facts.get("leaving"):
            return Plan(refusals=[f"The {self.title} is DELETING, and its labels go with it. Check name, or create the group anew."])
        return super().plan(have)

    def create(self, seen: Seen) -> Plan:
        """Only a preview gets past the missing group."""
        plan = plan_labels(replace(self.request, via=API), NODEGROUP.address(self.cluster, self.name), None)
        if seen.cluster:
            plan.missing.append(f"Cluster {self.cluster} has no managed {self.title}. Check name, or create it first with eks_nodegroup.")
        return plan

    def update(self, seen: Seen, live: Json) -> Plan:
        if self.request.is_empty:
            return Plan()
        plan = Plan(steps=self.settling(live, "CREATING", "UPDATING"), refusals=self.beyond_repair(live, "CREATE_FAILED", "DELETE_FAILED"))
        if live["status"] == "DEGRADED":
            plan.warnings.append(f"The {self.title} is DEGRADED.{health_note(live)}")
        return plan.extend(plan_labels(self.request, live, seen.facts["owner"]))

    def result(self, seen: Seen) -> Json:
        described, owner = super().result(seen), seen.facts.get("owner")
        return {
            "cluster_name": self.cluster,
            "nodegroup_name": self.name,
            "status": described.get("status"),
            "labels": described.get("labels") or {},
            "health": {"issues": [], **described.get("health", {})},
            "stack_name": owner.stack["StackName"] if owner else None,
        }
