"""The options that describe an add-on as it is."""

from __future__ import annotations

from collections.abc import Sequence

from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.compare import Field
from ..base.context import ClusterContext
from ..base.export import options_from
from .observed import read_associations, with_associations


def export_options(fields: Sequence[Field], context: ClusterContext, cluster: Json, live: Json, *, exact: bool) -> Json:
    """The version is left out, because a pin would still hold after the cluster's version is raised."""
    defaults = {"namespaceConfig": {"namespace": _default_namespace(context, cluster, live)}}
    comparable = with_associations(live, read_associations(context.aws, live))
    options = options_from(fields, comparable, defaults, ["version"], exact=exact)
    return {**options, "allow_degraded": True} if live["status"] == "DEGRADED" else options


def _default_namespace(context: ClusterContext, cluster: Json, live: Json) -> str:
    if dig(live, "namespaceConfig.namespace") in (None, "kube-system"):
        return "kube-system"
    offered = context.aws.collect(
        "eks", "DescribeAddonVersions", "addons", addonName=live["addonName"], kubernetesVersion=cluster["version"]
    )
    return str(next((each["defaultNamespace"] for each in offered if each.get("defaultNamespace")), "kube-system"))
