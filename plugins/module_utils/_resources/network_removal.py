"""A network that should not exist."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._aws.stacks import OperationEnds, delete_stack, settling, stack_resources
from .._engine.steps import Change, Json, Plan, Step
from .child import cluster_leaving
from .health_findings import few
from .leftovers import Remains, find_remains, release_step, removal_steps
from .network_occupants import Occupants, clusters_in, find_occupants
from .network_template import VPC
from .site import Site

STACK_MINUTES = 40


@dataclass
class Obstacles:
    vpc_id: str = ""
    own: set[str] = field(default_factory=set)
    clusters: dict[str, str] = field(default_factory=dict)
    occupants: Occupants = field(default_factory=Occupants)
    remains: Remains = field(default_factory=Remains)
    # At first, the leftovers have a node of their own. Any that are found later came free meanwhile.
    sweep: bool = False


def find_obstacles(site: Site, stack: Json, *, with_cluster: bool, is_first_look: bool) -> Obstacles:
    """The VPC is taken from the stack's resources, as a stack that failed has no outputs."""
    resources = [each for each in stack_resources(site.aws, stack) if each.get("PhysicalResourceId")]
    vpc_id = next((each["PhysicalResourceId"] for each in resources if each["LogicalResourceId"] == VPC and each["ResourceStatus"] != "DELETE_COMPLETE"), None)
    if vpc_id is None:
        return Obstacles()
    own, clusters = {each["PhysicalResourceId"] for each in resources}, clusters_in(site.aws, vpc_id)
    found = Obstacles(vpc_id, own, clusters, find_occupants(site.aws, vpc_id, site.name, own, with_cluster=with_cluster), sweep=not is_first_look)
    if with_cluster and site.name not in clusters and site.live() is None:
        found.remains = find_remains(site.aws, site.name)
    return found


def deletion(stack: Json, summary: str) -> Step:
    changes = (Change("state", "present", "absent"),)
    return Step(action="delete", summary=summary, write=delete_stack(stack), wait=OperationEnds(), changes=changes, minutes=STACK_MINUTES)


def plan_removal(cluster: str, stack: Json, found: Obstacles, *, with_cluster: bool) -> Plan:
    name, plan = stack["StackName"], Plan(steps=settling(stack))
    if stack["StackStatus"] == "DELETE_IN_PROGRESS":
        return plan
    if stack.get("EnableTerminationProtection"):
        plan.refusals.append(f"Stack {name} has termination protection. To delete the network, first switch that off in CloudFormation.")
    plan.extend(_beside_cluster(cluster, name, found, with_cluster=with_cluster) if cluster in found.clusters else _after_cluster(cluster, name, found))
    plan.steps.append(deletion(stack, f"delete stack {name}, with its VPC, subnets and gateways"))
    return plan


def _beside_cluster(cluster: str, stack: str, found: Obstacles, *, with_cluster: bool) -> Plan:
    """Most interfaces and groups are not judged yet: they go with the cluster."""
    if not with_cluster and found.clusters[cluster] != "DELETING":
        return Plan(refusals=[f"Cluster {cluster} still runs in the network of stack {stack}. Delete it first, or use converge.eks.destroy for both."])
    plan = Plan()
    if not with_cluster:
        plan.steps.append(cluster_leaving(cluster, f"wait until cluster {cluster} is deleted"))
    if blockers := _foreign_services(cluster, found) + found.occupants.strangers:
        plan.warnings.append(f"Stack {stack} cannot be deleted after the cluster while VPC {found.vpc_id} holds {_listed(blockers)}.")
    return plan


def _after_cluster(cluster: str, stack: str, found: Obstacles) -> Plan:
    swept = found.remains.ids
    if blockers := _foreign_services(cluster, found) + [words for key, words in found.occupants.parts.items() if key not in swept]:
        reason = f"Cannot delete stack {stack}: VPC {found.vpc_id} still holds {_listed(blockers)}."
        return Plan(refusals=[f"{reason} The stack did not make that. Delete it, and run the same command again."])
    plan = Plan()
    if found.occupants.releasing:
        plan.steps.append(release_step(lambda aws: list(find_occupants(aws, found.vpc_id, cluster, found.own).releasing.values())))
    if found.sweep:
        plan.steps += removal_steps(found.remains)
    return plan


def _foreign_services(cluster: str, found: Obstacles) -> list[str]:
    return [*(f"cluster {name}" for name in sorted(found.clusters) if name != cluster), *found.occupants.services.values()]


def _listed(things: list[str]) -> str:
    return few(things, between=", ", before_rest=" ")
