"""A cluster's options and field table, and how the options are read."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from ..._aws.tags import read_tag_options
from ..._common.errors import Refusal
from ..._common.options import STATE, TAGS, Options, flag, number, section, sections, text, texts
from ..._common.trees import dig
from ..._common.types import Json
from ..._common.versions import read_minor
from ..._engine.compare import UNREADABLE, Field, as_set
from ..base.fields import api_field, api_list_field, read_switch

LOG_TYPES = ["api", "audit", "authenticator", "controllerManager", "scheduler"]
AUTHENTICATION_MODES = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"]
BUILT_IN_POOLS = ["general-purpose", "system"]

SETTINGS: Options = {
    "name": text(required=True),
    "version": text(),
    "role_arn": text(),
    "subnets": texts(),
    "security_groups": texts(),
    "endpoint_public_access": flag(),
    "endpoint_private_access": flag(),
    "public_access_cidrs": texts(),
    "control_plane_egress_mode": text(),
    "logging": texts(choices=LOG_TYPES),
    "encryption_key_arn": text(no_log=False),
    "authentication_mode": text(choices=AUTHENTICATION_MODES),
    "bootstrap_cluster_creator_admin_permissions": flag(),
    "bootstrap_self_managed_addons": flag(),
    "support_type": text(choices=["STANDARD", "EXTENDED"]),
    "deletion_protection": flag(),
    "zonal_shift": flag(),
    "auto_mode": section(enabled=flag(), node_pools=texts(), node_role_arn=text(), gateway_api_crds=flag()),
    "kubernetes_network_config": section(service_ipv4_cidr=text(), ip_family=text(choices=["ipv4", "ipv6"])),
    "remote_network_config": section(
        remote_node_networks=sections(cidrs=texts(required=True)),
        remote_pod_networks=sections(cidrs=texts(required=True)),
    ),
    "outpost_config": section(
        outpost_arns=texts(required=True),
        control_plane_instance_type=text(required=True),
        control_plane_placement=section(group_name=text(), spread_level=text()),
        etcd_instance_type=text(),
        etcd_placement=section(spread_level=text()),
    ),
    "control_plane_scaling_config": section(tier=text()),
    "kube_api_server_config": section(
        event_ttl=text(), service_node_port_range=section(min_port=number(), max_port=number())
    ),
    "kube_scheduler_config": section(
        node_resources_fit=section(
            scoring_strategy=section(type=text(), resources=sections(name=text(), weight=number()))
        )
    ),
    "kube_controller_manager_config": section(
        pod_gc_controller_config=section(terminated_pod_gc_threshold=number()),
        horizontal_pod_autoscaler_controller_config=section(horizontal_pod_autoscaler_sync_period=text()),
    ),
    **TAGS,
    "purge_tags": flag(default=False),
    "force_upgrade": flag(default=False),
    "allow_rollback": flag(default=False),
    "rollback_config": section(timeout_minutes=number()),
    "allow_lockout": flag(default=False),
}
OPTIONS: Options = {**SETTINGS, **STATE, "cascade": flag(default=False)}


def enabled_logs(groups: list[Json]) -> list[str]:
    return [
        name for name in LOG_TYPES if any(group.get("enabled") and name in group.get("types", ()) for group in groups)
    ]


def log_groups(enabled: list[str]) -> list[Json]:
    """EKS leaves a log type as it is unless the request names it, so the disabled ones are sent too."""
    groups = [
        {"types": [name for name in LOG_TYPES if (name in enabled) == state], "enabled": state}
        for state in (True, False)
    ]
    return [group for group in groups if group["types"]]


def encryption_config(key: str) -> list[Json]:
    return [{"resources": ["secrets"], "provider": {"keyArn": key}}]


def encryption_key(config: list[Json]) -> Any:
    return dig(config[0], "provider.keyArn") if config else None


def seconds(duration: str) -> float | str:
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|h|m|s)", duration)
    if "".join(amount + unit for amount, unit in parts) != duration:
        return duration
    return sum(float(amount) * {"h": 3600, "m": 60, "s": 1, "ms": 0.001}[unit] for amount, unit in parts)


def networks(cidrs: list[str]) -> frozenset[Any]:
    return frozenset(ipaddress.ip_network(cidr, strict=False) for cidr in cidrs)


FIELDS = (
    Field("version", "version", "version"),
    Field("role_arn", "roleArn"),
    Field("subnets", "resourcesVpcConfig.subnetIds", "subnets", as_set, []),
    Field("security_groups", "resourcesVpcConfig.securityGroupIds", "security groups", as_set, []),
    Field("endpoint_public_access", "resourcesVpcConfig.endpointPublicAccess", "endpoint", default_when_missing=False),
    Field(
        "endpoint_private_access", "resourcesVpcConfig.endpointPrivateAccess", "endpoint", default_when_missing=False
    ),
    Field("public_access_cidrs", "resourcesVpcConfig.publicAccessCidrs", "endpoint", networks, []),
    Field(
        "control_plane_egress_mode",
        "resourcesVpcConfig.controlPlaneEgressMode",
        "egress",
        default_when_missing="AWS_MANAGED",
    ),
    Field("logging", "logging.clusterLogging", "logging", as_set, [], encode=log_groups, decode=enabled_logs),
    Field("encryption_key_arn", "encryptionConfig", "encryption", encode=encryption_config, decode=encryption_key),
    Field(
        "authentication_mode", "accessConfig.authenticationMode", "authentication", default_when_missing="CONFIG_MAP"
    ),
    Field(
        "bootstrap_cluster_creator_admin_permissions",
        "accessConfig.bootstrapClusterCreatorAdminPermissions",
        UNREADABLE,
    ),
    Field("bootstrap_self_managed_addons", "bootstrapSelfManagedAddons", UNREADABLE),
    Field("support_type", "upgradePolicy.supportType", "support", default_when_missing="EXTENDED"),
    Field("deletion_protection", "deletionProtection", "protection", default_when_missing=False),
    Field("zonal_shift", "zonalShiftConfig.enabled", "zonal shift", default_when_missing=False),
    Field("auto_mode.enabled", "computeConfig.enabled", "auto mode", default_when_missing=False),
    Field("auto_mode.enabled", "storageConfig.blockStorage.enabled", "auto mode", default_when_missing=False),
    Field(
        "auto_mode.enabled",
        "kubernetesNetworkConfig.elasticLoadBalancing.enabled",
        "auto mode",
        default_when_missing=False,
    ),
    Field("auto_mode.node_pools", "computeConfig.nodePools", "auto mode", as_set, []),
    Field("auto_mode.node_role_arn", "computeConfig.nodeRoleArn", "auto mode"),
    Field(
        "auto_mode.gateway_api_crds",
        "kubernetesNetworkConfig.elasticLoadBalancing.gatewayApi.crds.managed",
        "auto mode",
        default_when_missing=False,
    ),
    api_field("kubernetes_network_config.service_ipv4_cidr"),
    api_field("kubernetes_network_config.ip_family", default_when_missing="ipv4"),
    api_list_field("remote_network_config.remote_node_networks", "remote networks"),
    api_list_field("remote_network_config.remote_pod_networks", "remote networks"),
    api_field("outpost_config.outpost_arns", normalize=as_set),
    api_field("outpost_config.control_plane_instance_type"),
    api_field("outpost_config.control_plane_placement.group_name"),
    api_field("outpost_config.control_plane_placement.spread_level"),
    api_field("outpost_config.etcd_instance_type"),
    api_field("outpost_config.etcd_placement.spread_level"),
    api_field("control_plane_scaling_config.tier", "tier", default_when_missing="standard"),
    api_field("kube_api_server_config.event_ttl", "components", normalize=seconds),
    api_field("kube_api_server_config.service_node_port_range.min_port", "components"),
    api_field("kube_api_server_config.service_node_port_range.max_port", "components"),
    api_field("kube_scheduler_config.node_resources_fit.scoring_strategy.type", "components"),
    api_list_field("kube_scheduler_config.node_resources_fit.scoring_strategy.resources", "components"),
    api_field("kube_controller_manager_config.pod_gc_controller_config.terminated_pod_gc_threshold", "components"),
    api_field(
        "kube_controller_manager_config.horizontal_pod_autoscaler_controller_config.horizontal_pod_autoscaler_sync_period",
        "components",
        normalize=seconds,
    ),
)


def live_value(cluster: Json, option: str) -> Any:
    return next(field for field in FIELDS if field.option == option).live(cluster)


def outcome(want: Json, cluster: Json, option: str) -> Any:
    """The value that an option will have once the task is done."""
    wanted = dig(want, option)
    return live_value(cluster, option) if wanted is None else wanted


def read_want(options: Json) -> Json:
    want = dict(options)
    if "version" in want:
        want["version"] = read_minor(want["version"])
    want |= read_tag_options(options)
    if "public_access_cidrs" in want:
        want["public_access_cidrs"] = _read_cidrs(
            want["public_access_cidrs"], public=want.get("endpoint_public_access")
        )
    if want.get("auto_mode"):
        want["auto_mode"] = read_switch(want["auto_mode"])
    return want


def _read_cidrs(cidrs: list[str], *, public: bool | None) -> list[str] | None:
    if not cidrs and public is False:
        return None
    if not cidrs:
        raise Refusal(
            [
                (
                    "public_access_cidrs is empty, which EKS ignores. "
                    'To admit nobody set endpoint_public_access to false; to admit all give "0.0.0.0/0".'
                )
            ]
        )
    try:
        return sorted(map(str, networks(cidrs)))
    except ValueError as error:
        raise Refusal([f"public_access_cidrs: {error}. Write each range like 203.0.113.0/24."]) from None
