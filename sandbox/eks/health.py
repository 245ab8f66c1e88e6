"""Health that follows from the rest of the cluster, and health imposed by a test."""

from sandbox.eks.addon_catalogue import CATALOGUE
from sandbox.eks.state import Cluster, Resource, find
from sandbox.errors import Json

RESTING = ("ACTIVE", "DEGRADED")
NO_REPLICAS = {
    "code": "InsufficientNumberOfReplicas",
    "message": "The add-on is unhealthy because all deployments have all pods unscheduled: no nodes available to schedule pods",
}


def has_compute(cluster: Cluster) -> bool:
    running = (*RESTING, "UPDATING")
    nodes = any(group.status in running and group.doc["scalingConfig"]["desiredSize"] for group in cluster.nodegroups.values())
    return nodes or cluster.auto_mode or any(profile.status == "ACTIVE" for profile in cluster.fargate_profiles.values())


def starved(cluster: Cluster, addon: str) -> bool:
    return CATALOGUE[addon].needs_nodes and not has_compute(cluster)


def review_addons(cluster: Cluster) -> None:
    for addon in cluster.addons.values():
        if addon.status in RESTING:
            addon.rest([NO_REPLICAS] if starved(cluster, addon.name) else [])


def impose(cluster: Cluster, issues: list[Json], nodegroup: str | None, addon: str | None) -> None:
    resource: Resource = find(cluster.nodegroups, nodegroup, "node group") if nodegroup else find(cluster.addons, addon, "addon") if addon else cluster
    resource.imposed_issues = list(issues)
    resource.doc["health"] = {"issues": list(issues)}
    if resource.status in RESTING:
        resource.rest()
    review_addons(cluster)
