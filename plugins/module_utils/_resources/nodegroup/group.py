"""Observe and plan one group of EKS. While a node group is replaced, there are two."""

from __future__ import annotations

from ..._aws.eks.apis import NODEGROUP
from ..._aws.eks.catalogue import latest_release
from ..._aws.eks.updates import health_note
from ..._aws.optional import unless_denied
from ..._aws.services.ec2 import existing_subnets
from ..._aws.tags import plan_eks_tags
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.plan import Plan
from ..base.context import ClusterContext
from .asg_tags import observe_asg, plan_asg_tags
from .config import as_resized, plan_config
from .creation import plan_creation
from .drain.policy import FORCE, drain_policy
from .drain.record import as_before_drain
from .labels.planner import observe_owner, plan_labels
from .machine.changes import lost_protections, template_changes
from .machine.data import keyed
from .machine.owned import used_version
from .machine.planner import foresee_template, observe_machine, plan_machine
from .observed import ObservedNodegroup
from .pinning import pin
from .review import NodegroupReview
from .roll import LATEST, is_custom, plan_roll, release_minor, target_minor
from .template import TemplateVersion, resolve_template


def gather_group(context: ClusterContext, observed: ObservedNodegroup) -> None:
    """The wanted options differ from an existing group in no fixed field. Their name is the group's in EKS."""
    aws, want, live = context.aws, observed.want, observed.live
    if live and drain_policy(context, want).mode == FORCE:
        want["force_upgrade"] = True
    _resolve_template(context, observed)
    # A spec's version also binds the groups that pin none.
    spec_version = dig(context.peers.cluster, "version")
    if live and spec_version and not is_custom(live):
        want.setdefault("version", release_minor(want.get("release_version"), live.get("amiType")) or spec_version)
    if live is None and want.get("subnets"):
        observed.subnets = existing_subnets(aws, want["subnets"], observed.missing_prerequisites)
    if live and observed.labels:
        observed.label_owner = observe_owner(aws, observed.labels, live)
    if live and want.get("release_version") == LATEST and not is_custom(live):
        observed.latest_release = latest_release(aws, live["amiType"], target_minor(want, live))
    review = NodegroupReview(context, observed.title, observed)
    if live:
        observe_machine(context, observed)
        observed.review = review.of_roll(live)
    else:
        # The review may choose the AMI type, which the machine depends on.
        observed.template = foresee_template(want) if "machine" in want else observed.template
        observed.review = review.of_creation()
        observe_machine(context, observed)
    pin(aws, observed)
    observe_asg(context, observed)


def _resolve_template(context: ClusterContext, observed: ObservedNodegroup) -> None:
    wanted, present = observed.want.get("launch_template"), dig(observed.live, "launchTemplate") or {}
    if (
        not wanted
        or "machine" in observed.want
        or (observed.live and wanted.get("version") in (None, present.get("version")))
    ):
        return
    address = wanted if wanted.get("id") or wanted.get("name") else {**present, **wanted}
    if not (address.get("id") or address.get("name")):
        observed.missing_prerequisites.append(f"launch_template of {observed.title} needs a name or an id.")
    elif found := resolve_template(context.aws, address, fresh=observed.upstream.is_applying):
        observed.want["launch_template"] = {**wanted, "version": found.number}
        observed.template = found.data
        if (former := observed.former) and former.get("launchTemplate"):
            _compare_versions(context, observed, former, found)
    else:
        version = address.get("version", "$Default")
        observed.missing_prerequisites.append(
            f"Version {version} of the launch template {address.get('id') or address['name']} does not exist. "
            "Create it first, or give another."
        )


def _compare_versions(
    context: ClusterContext, observed: ObservedNodegroup, live: Json, wanted: TemplateVersion
) -> None:
    check = f"what version {wanted.number} of its launch template changes for {observed.title}"
    if used := unless_denied(lambda: used_version(context.aws, live), check=check, warnings=observed.warnings):
        data = keyed(wanted.data)
        observed.template_differences = template_changes(used.data, data, "launch_template.")
        observed.warnings += [
            f"Version {wanted.number} of the launch template of {observed.title} {loss}."
            for loss in lost_protections(used.data, data)
        ]


def plan_new_group(cluster: str, observed: ObservedNodegroup) -> Plan:
    plan = plan_machine(observed).extend(plan_creation(cluster, observed, observed.labels))
    return plan.extend(plan_asg_tags(observed))


def plan_existing_group(observed: ObservedNodegroup, live: Json) -> Plan:
    want, status = observed.want, live["status"]
    plan = plan_eks_tags(want, live.get("tags"), live["nodegroupArn"])
    if status in ("CREATING", "UPDATING"):
        plan.steps.append(NODEGROUP.settling(live["clusterName"], live["nodegroupName"], status))
    if status == "DEGRADED":
        plan.warnings.append(f"The {observed.title} is DEGRADED.{health_note(live)}")
    plan.extend(observed.review)
    # The settings change first, because they govern the roll and the new nodes start with them.
    plan.extend(plan_config(want, as_before_drain(live)))
    if observed.labels:
        plan.extend(plan_labels(observed.labels, live, observed.label_owner))
    plan.extend(plan_asg_tags(observed))
    if dig(want, "launch_template.version") and not live.get("launchTemplate"):
        return plan
    minor, latest = dig(observed.cluster, "version"), observed.latest_release
    plan.extend(plan_machine(observed))
    pinned, differences = observed.pinned_releases, observed.template_differences
    resized = as_resized(want, live)
    return plan.extend(
        plan_roll(want, resized, cluster_minor=minor, latest=latest, pinned=pinned, differences=differences)
    )
