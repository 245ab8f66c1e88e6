"""Cluster settings that put it at risk."""

from __future__ import annotations

from ipaddress import collapse_addresses, ip_network
from typing import Any

from .._engine.compare import dig
from .._engine.steps import Json
from .findings import SECURITY, WARNING, Sheet

_EVERYONE = "0.0.0.0/0"


def check_settings(cluster: Json, sheet: Sheet) -> None:
    cidrs = dig(cluster, "resourcesVpcConfig.publicAccessCidrs") or [_EVERYONE]
    if dig(cluster, "resourcesVpcConfig.endpointPublicAccess") and _admit_everyone(cidrs):
        message = f"The Kubernetes endpoint is open to the whole internet ({', '.join(cidrs)})."
        sheet.note(WARNING, SECURITY, "EndpointOpen", message, "Narrow public_access_cidrs, or use only the private endpoint.")
    if not any(setup.get("enabled") and "audit" in setup.get("types", ()) for setup in dig(cluster, "logging.clusterLogging") or ()):
        sheet.note(WARNING, SECURITY, "AuditLoggingOff", "Audit logging is off, so nothing records who did what in the cluster.", "Add audit to logging.")
    if (dig(cluster, "accessConfig.authenticationMode") or "CONFIG_MAP") == "CONFIG_MAP":
        message = "Only the aws-auth ConfigMap grants access, and one bad edit of it can lock people out."
        sheet.note(WARNING, SECURITY, "ConfigMapAuthentication", message, "Set authentication_mode to API_AND_CONFIG_MAP, and move to access entries.")


def _admit_everyone(cidrs: list[str]) -> bool:
    """Also when the whole is given in pieces, such as two halves."""
    networks: list[Any] = [ip_network(cidr, strict=False) for cidr in cidrs]
    return any(whole.prefixlen == 0 for family in (4, 6) for whole in collapse_addresses(each for each in networks if each.version == family))
