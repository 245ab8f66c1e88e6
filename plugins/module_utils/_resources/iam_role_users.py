"""What in a cluster still uses a role."""

from __future__ import annotations

from collections.abc import Iterator

from .._engine.compare import dig
from .._engine.graph import in_parallel
from .kinds import ADDON, CAPABILITY, FARGATE_PROFILE, NODEGROUP
from .reports import clusters
from .site import Site

_ROLE_KEYS = {NODEGROUP: "nodeRole", FARGATE_PROFILE: "podExecutionRoleArn", ADDON: "serviceAccountRoleArn", CAPABILITY: "roleArn"}


def role_users(site: Site, arn: str) -> list[str]:
    """Their labels."""
    return sorted({label for label, role in _uses(site) if role == arn})


def users_in_other_clusters(site: Site, arn: str, *, has_nodes: bool) -> list[str]:
    """Control planes and node groups in this region, which break when their role goes."""
    aws = site.aws
    others = [cluster for cluster in aws.remember("all clusters", lambda: clusters(aws, None)) if cluster["name"] != site.name]
    users = [f"cluster {cluster['name']}" for cluster in others if arn in (cluster.get("roleArn"), dig(cluster, "computeConfig.nodeRoleArn"))]
    groups = [group for cluster in others for group in NODEGROUP.all(aws, cluster["name"])] if has_nodes else []
    return users + [f"node group {group['nodegroupName']} of cluster {group['clusterName']}" for group in groups if group.get("nodeRole") == arn]


def _uses(site: Site) -> Iterator[tuple[str, str | None]]:
    aws, cluster = site.aws, site.live()
    if cluster is None:
        return
    yield from ((f"cluster/{site.name}", dig(cluster, path)) for path in ("roleArn", "computeConfig.nodeRoleArn"))
    for kind, key in _ROLE_KEYS.items():
        yield from ((f"{kind.label}/{child[f'{kind.key}Name']}", child.get(key)) for child in kind.all(aws, site.name))
    listed = aws.collect("eks", "ListPodIdentityAssociations", "associations", clusterName=site.name)
    replies = in_parallel(lambda found: aws.find("eks", "DescribePodIdentityAssociation", clusterName=site.name, associationId=found["associationId"]), listed)
    for association in (reply["association"] for reply in replies if reply):
        owner = association.get("ownerArn")
        label = f"addon/{owner.split('/')[2]}" if owner else f"pod_identity_association/{association['namespace']}/{association['serviceAccount']}"
        yield from ((label, association.get(key)) for key in ("roleArn", "targetRoleArn"))
