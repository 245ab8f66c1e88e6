"""The order in which a cluster and the things that block its deletion go."""

from __future__ import annotations

from .._engine.graph import Node, in_parallel
from .._resources.cluster_removal import BLOCKING_KINDS, ChildRemoval, ClusterRemoval, Protection
from .._resources.kinds import CAPABILITY, FARGATE_PROFILE
from .._resources.site import Site


def removal_nodes(site: Site, *, cascade: bool, lift_protection: bool = False) -> list[Node]:
    """The cluster's own node comes last."""
    protection = Node(Protection(site, lift=lift_protection), wary=True)
    names = dict(zip(BLOCKING_KINDS, in_parallel(lambda kind: kind.names(site.aws, site.name) if cascade and site.live() else [], BLOCKING_KINDS), strict=True))
    # A capability's controllers may need the nodes to clean up.
    capabilities = [Node(ChildRemoval(site, CAPABILITY, name), after=[protection]) for name in names.pop(CAPABILITY)]
    compute = [
        Node(ChildRemoval(site, kind, name), after=[protection, *capabilities], turn=kind.label if kind is FARGATE_PROFILE else None)
        for kind, children in names.items()
        for name in children
    ]
    earlier = [protection, *capabilities, *compute]
    return [*earlier, Node(ClusterRemoval(site, cascade=cascade), after=earlier)]
