"""The options that describe an access entry as it is."""

from __future__ import annotations

from ..._aws.arns import last_part
from ..._common.types import Json
from ..base.export import options_from
from .fields import FIELDS, STANDARD, default_username
from .policies import live_grants


def export_options(live: Json, *, exact: bool) -> Json:
    # EKS sets both for every other type.
    skip = [] if live["type"] == STANDARD else ["username", "kubernetes_groups"]
    options = options_from(FIELDS, live, {"username": default_username(live["principalArn"])}, skip, exact=exact)
    grants = live_grants(live["accessPolicies"]).items()
    policies = [
        {"policy": last_part(policy), **({} if scope is None else {"namespaces": sorted(scope)})}
        for policy, scope in grants
    ]
    return {**options, "access_policies": policies} if policies or exact else options
