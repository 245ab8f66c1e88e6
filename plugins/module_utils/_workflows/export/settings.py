"""The options that describe a live cluster, and the tags of any resource."""

from __future__ import annotations

from ..._aws.eks.catalogue import cluster_versions
from ..._aws.eks.upgrade_marker import read_marker
from ..._aws.tags import is_spared
from ..._common.trees import dig, overlay
from ..._common.types import Json
from ..._resources.base.context import ClusterContext
from ..._resources.base.export import options_from
from ..._resources.cluster import fields as cluster_fields
from ..._resources.cluster.rules import NEW_CLUSTER

# EKS picks whichever does not overlap the VPC.
_SERVICE_RANGES = ("10.100.0.0/16", "172.20.0.0/16")


def own_tags(live: Json, *, exact: bool) -> Json:
    tags = {key: value for key, value in sorted((live.get("tags") or {}).items()) if not is_spared(key)}
    if exact:
        return {"tags": tags, "purge_tags": True}
    return {"tags": tags} if tags else {}


def cluster_settings(context: ClusterContext, live: Json, *, exact: bool) -> Json:
    components = _default_values(
        cluster_versions(context.aws).get(live["version"], {}).get("controlPlaneComponentConfig", {})
    )
    needless = {
        # With a version, provision would go on with the upgrade.
        "version": read_marker(live) is not None,
        "public_access_cidrs": not dig(live, "resourcesVpcConfig.endpointPublicAccess")
        or (_is_open_to_all(live) and not exact),
        "kubernetes_network_config.service_ipv4_cidr": dig(live, "kubernetesNetworkConfig.serviceIpv4Cidr")
        in _SERVICE_RANGES,
        "auto_mode.node_role_arn": not dig(live, "computeConfig.nodePools"),
    }
    options = options_from(
        cluster_fields.FIELDS,
        live,
        overlay(NEW_CLUSTER, components),
        [option for option, applies in needless.items() if applies],
        exact=exact,
    )
    if dig(options, "auto_mode.enabled"):
        options["auto_mode"].setdefault("node_pools", [])  # left out, it would stand for the built-in pools
    return options


def _is_open_to_all(cluster: Json) -> bool:
    is_ipv6 = dig(cluster, "kubernetesNetworkConfig.ipFamily") == "ipv6"
    return set(dig(cluster, "resourcesVpcConfig.publicAccessCidrs") or ()) == (
        {"0.0.0.0/0", "::/0"} if is_ipv6 else {"0.0.0.0/0"}
    )


def _default_values(offered: Json) -> Json:
    return {
        key: item["defaultValue"] if "defaultValue" in item else _default_values(item)
        for key, item in offered.items()
        if isinstance(item, dict)
    }
