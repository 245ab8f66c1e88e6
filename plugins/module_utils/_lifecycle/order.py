"""The order in which a cluster's resources are converged."""

from __future__ import annotations

from .._engine.graph import Node
from .._resources.addon import Addon
from .._resources.child import Child
from .._resources.nodegroup import Nodegroup
from .lists import Contents

POD_IDENTITY_AGENT = "eks-pod-identity-agent"
# DaemonSets, which are ACTIVE without nodes, and which nodes need from their start.
BEFORE_COMPUTE = ("vpc-cni", "kube-proxy", POD_IDENTITY_AGENT)


def arrange(contents: Contents, cluster: Node | None = None) -> dict[Child, Node]:
    """Removals come after everything else has succeeded, so a renamed node group is replaced without a gap."""
    nodes = {resource: Node(resource) for resource in (*contents.wanted, *contents.unwanted)}
    for resource in contents.wanted:
        if isinstance(resource, Nodegroup):
            resource.takes_over = any(isinstance(other, Nodegroup) for other in contents.purged)
        nodes[resource].after = [nodes[other] for other in contents.wanted if other is not resource and _needs(resource, other)]
        nodes[resource].after += [cluster] if cluster else []
    for resource in contents.unwanted:
        nodes[resource].after = [nodes[other] for other in contents.wanted] + ([cluster] if cluster else [])
        nodes[resource].after += [nodes[user] for user in contents.unwanted if user is not resource and _needs(user, other=resource)]
    return nodes


def _needs(resource: Child, other: Child) -> bool:
    if _is_compute(resource):
        return isinstance(other, Addon) and other.name in BEFORE_COMPUTE
    if isinstance(resource, Addon):
        needs_agent = bool(resource.want.get("pod_identity_associations")) and _is_agent(other)
        return needs_agent or (resource.name not in BEFORE_COMPUTE and _is_compute(other))
    return False


def _is_compute(resource: Child) -> bool:
    return isinstance(resource, Nodegroup)


def _is_agent(resource: Child) -> bool:
    return isinstance(resource, Addon) and resource.name == POD_IDENTITY_AGENT
