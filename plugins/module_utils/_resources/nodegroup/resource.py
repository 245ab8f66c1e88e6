"""A managed node group."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..._aws.eks.apis import NODEGROUP
from ..._aws.eks.catalogue import latest_release
from ..._aws.eks.updates import health_note
from ..._aws.optional import unless_denied
from ..._aws.services.ec2 import existing_subnets
from ..._aws.tags import plan_eks_tags
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.plan import Change, Plan
from ..._engine.upstream import Upstream
from ..base import needs
from ..base.cluster_child import NamedChild, admitted_role
from ..base.compute_needs import is_windows, running_nodes
from ..base.compute_role import ComputeRole
from ..base.context import ClusterContext
from ..base.needs import COMPUTE_LISTS, Need
from .capacity import count_nodes
from .config import plan_config
from .creation import plan_creation
from .export import export_options
from .fields import FIELDS, OPTIONS, read_want
from .labels.planner import observe_owner, plan_labels, read_request
from .observed import ObservedNodegroup
from .pinning import pin
from .review import NodegroupReview
from .roll import LATEST, is_custom, plan_roll, release_minor, target_minor
from .template import resolve_template

REPLACE = (
    "Create a node group with a new name, then remove this one; in a spec, rename it and list nodegroups under purge."
)


class Nodegroup(NamedChild[ObservedNodegroup]):
    spec_key = "nodegroups"
    module = "eks_nodegroup"
    options = OPTIONS
    blocks_cluster_deletion = True
    successor_lists = COMPUTE_LISTS
    api = NODEGROUP
    fields = FIELDS
    observed_type = ObservedNodegroup
    create_operation = "CreateNodegroup"
    roles = ("node_role",)
    compute_role = ComputeRole(
        api=NODEGROUP,
        option="node_role",
        path="nodeRole",
        purpose="node",
        entry_type="EC2_LINUX, or EC2_WINDOWS for Windows",
        has_instance_profile=True,
    )

    def __init__(self, context: ClusterContext, options: Json) -> None:
        super().__init__(context, options)
        self.labels = None
        if self.present:
            self.want = read_want(self.want)
            if "labels" in options:
                self.labels = read_request(options["labels"], purge=options.get("purge_labels", True))

    def provides(self) -> set[Need]:
        return {needs.COMPUTE}

    def requires(self) -> set[Need]:
        return {*super().requires(), needs.NODE_ADDONS, *map(needs.access_entry, self.role_names())}

    def access_entry_type(self) -> str:
        return "EC2_WINDOWS" if is_windows(self.want.get("ami_type")) else "EC2_LINUX"

    def outputs(self, observed: ObservedNodegroup) -> Json:
        return {**super().outputs(observed), **admitted_role(observed, "node_role")}

    def export_options(self, cluster: Json, live: Json, *, exact: bool) -> Json:
        return export_options(FIELDS, self.context, cluster, live, exact=exact)

    def gather(self, observed: ObservedNodegroup) -> None:
        aws, want, live = self.context.aws, observed.want, observed.live
        self._resolve_template(observed)
        # A spec's version also binds the groups that pin none.
        spec_version = dig(self.context.peers.cluster, "version")
        if live and spec_version and not is_custom(live):
            want.setdefault("version", release_minor(want.get("release_version"), live.get("amiType")) or spec_version)
        if live is None and want.get("subnets"):
            observed.subnets = existing_subnets(aws, want["subnets"], observed.missing_prerequisites)
        if live and self.labels:
            observed.label_owner = observe_owner(aws, self.labels, live)
        if live and want.get("release_version") == LATEST and not is_custom(live):
            observed.latest_release = latest_release(aws, live["amiType"], target_minor(want, live))
        review = NodegroupReview(self.context, self.title, observed)
        observed.review = review.of_roll(live) if live else review.of_creation()
        pin(aws, observed)

    def _resolve_template(self, observed: ObservedNodegroup) -> None:
        wanted, present = observed.want.get("launch_template"), dig(observed.live, "launchTemplate") or {}
        if not wanted or (observed.live and wanted.get("version") in (None, present.get("version"))):
            return
        address = wanted if wanted.get("id") or wanted.get("name") else {**present, **wanted}
        if not (address.get("id") or address.get("name")):
            observed.missing_prerequisites.append(f"launch_template of {self.title} needs a name or an id.")
        elif found := resolve_template(self.context.aws, address, fresh=observed.upstream.is_applying):
            observed.want["launch_template"] = {**wanted, "version": found.number}
            observed.template = found.data
        else:
            version = address.get("version", "$Default")
            observed.missing_prerequisites.append(
                f"Version {version} of the launch template {address.get('id') or address['name']} does not exist. "
                "Create it first, or give another."
            )

    def create(self, observed: ObservedNodegroup) -> Plan:
        lacking = self.needed_to_create(observed.want, "node_role")
        return Plan(refusals=lacking).extend(plan_creation(self.cluster, observed, self.labels))

    def update(self, observed: ObservedNodegroup, live: Json) -> Plan:
        want = observed.want
        if refusals := self.beyond_repair(live, "CREATE_FAILED", "DELETE_FAILED"):
            return Plan(refusals=refusals)
        plan = plan_eks_tags(want, live.get("tags"), live["nodegroupArn"])
        plan.refusals += self.fixed(want, live, REPLACE)
        plan.steps += self.settling(live, "CREATING", "UPDATING")
        if live["status"] == "DEGRADED":
            plan.warnings.append(f"The {self.title} is DEGRADED.{health_note(live)}")
        plan.extend(observed.review)
        # The settings change first, because they govern the roll and the new nodes start with them.
        plan.extend(plan_config(want, live))
        if self.labels:
            plan.extend(plan_labels(self.labels, live, observed.label_owner))
        if dig(want, "launch_template.version") and not live.get("launchTemplate"):
            return plan
        minor, latest = dig(observed.cluster, "version"), observed.latest_release
        return plan.extend(plan_roll(want, live, cluster_minor=minor, latest=latest, pinned=observed.pinned_releases))

    def observe(self, upstream: Upstream) -> ObservedNodegroup:
        observed = super().observe(upstream)
        status, peers = dig(observed.live, "status"), self.context.peers
        if self.present and status == "DEGRADED":
            observed.removes_other_compute = self.removes_other_compute()
        if not self.present and self in peers.unwanted(self.spec_key) and status not in (None, "DELETING"):
            scaling = {group.name: group.want.get("scaling_config", {}) for group in peers.wanted(self.spec_key)}
            count = partial(count_nodes, self.context, scaling, {group.name for group in peers.unwanted(self.spec_key)})
            observed.node_counts = unless_denied(count, check="how many nodes stay", warnings=observed.warnings)
        return observed

    def removes_other_compute(self) -> bool:
        unwanted = self.context.peers.unwanted(*COMPUTE_LISTS)
        return any(dig(each.describe(), "status") not in (None, "DELETING") for each in unwanted)

    def plan(self, observed: ObservedNodegroup) -> Plan:
        plan = super().plan(observed)
        if observed.removes_other_compute and not plan.steps:
            reason = (
                f"No node group or Fargate profile is removed while {self.title} is "
                f"DEGRADED.{health_note(observed.live)}"
            )
            plan.refusals.append(f"{reason} Fix it first, or remove the other one alone with its own module.")
        return plan

    def delete(self, observed: ObservedNodegroup, live: Json) -> Plan:
        plan = super().delete(observed, live)
        changes = [Change("nodes", running_nodes(live), 0)]
        if counts := observed.node_counts:
            changes.append(Change("nodes_in_cluster", sum(counts.before.values()), sum(counts.after.values())))
            plan.warnings.append(counts.warning)
        plan.steps = [replace(step, changes=(*step.changes, *changes)) if step.write else step for step in plan.steps]
        return plan

    def result(self, observed: ObservedNodegroup) -> Json:
        # Like community.aws, this returns the fields both flat and nested, and a message for a removal.
        described = self.described(observed)
        return (
            {**described, "nodegroup": described}
            if self.present
            else {**described, "msg": f"Node group {self.name} is {'on its way out' if described else 'absent'}."}
        )
