"""Check the options that are about to be sent against the add-on's catalogue entry."""

from __future__ import annotations

import re
from collections import Counter

from ..._aws.eks.catalogue import AddonVersions
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.plan import Plan
from ..base.addon_configuration import check_against_schema
from .fields import IDENTITIES, ROLE
from .observed import ObservedAddon
from .versions import downgrade_problems, version_problems

MARKETPLACE = "aws-marketplace"
_ARCHITECTURES = {"amd64", "arm64"}
_DNS_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


def review(observed: ObservedAddon) -> Plan:
    want, target, installed = observed.want, observed.target, observed.installed
    subject = f"add-on {want['name']}"
    title, offer = f"{subject} {target or ''}".rstrip(), observed.offer
    plan = check_against_schema(observed.configuration, observed.schema, title)
    plan.refusals += [
        f"The service account {account} already has a pod identity association, and {subject} cannot adopt it. "
        "Remove that association: list it with state absent beside the add-on, or delete it in an earlier task."
        for account in observed.taken_accounts
    ]
    if observed.lacks_configuration:
        plan.warnings.append(f"EKS lists {title} as needing configuration_values, and none are given.")
    if observed.cluster and (observed.live is None or target != installed):
        unknown = version_problems(want["name"], target, offer, observed.cluster["version"], observed.offered_names)
        plan.refusals += unknown or downgrade_problems(want["name"], want.get("version"), target, installed)
        plan.extend(review_nodes(title, observed.entry, observed.cluster))
    if observed.live is None:
        plan.refusals += namespace_problems(title, want.get("namespace"), offer)
    if observed.sends(IDENTITIES):
        plan.refusals += identity_problems(title, want[IDENTITIES.option], observed.supported_accounts)
    return plan.extend(review_role(title, observed.entry)) if observed.sends(ROLE) else plan


def identity_problems(title: str, pairs: list[Json], supported: list[str] | None) -> list[str]:
    """`supported` holds the service accounts that the catalogue lists, or None if it was not read."""
    accounts = Counter(pair["service_account"] for pair in pairs)
    where = f"pod_identity_associations of {title}"
    problems = [f"{where} names {account} twice. Give it one role." for account, count in accounts.items() if count > 1]
    if supported is None or not (unknown := [account for account in accounts if account not in supported]):
        return problems
    if supported:
        known = f"EKS supports only these service accounts: {', '.join(supported)}"
        return [*problems, f"{where} names {', '.join(unknown)}, but {known}."]
    remedy = "Leave the option out. If its pods need a role, give them an association outside the add-on."
    return [*problems, f"{where} cannot be set, as EKS supports no pod identity for it. {remedy}"]


def namespace_problems(title: str, namespace: str | None, offer: AddonVersions) -> list[str]:
    if not namespace or namespace == offer.namespace:
        return []
    if not _DNS_LABEL.fullmatch(namespace):
        remedy = "Use up to 63 lower-case letters, digits and inner hyphens."
        return [f'The namespace "{namespace}" of {title} is not valid. {remedy}']
    if offer.owner == MARKETPLACE and offer.default_namespace:
        return [f"The {title} is from the AWS Marketplace, whose add-ons take no other namespace. Leave namespace out."]
    return []


def review_role(title: str, entry: Json) -> Plan:
    """EKS accepts such a role, so it is no reason to refuse."""
    if entry.get("requiresIamPermissions") is not False:
        return Plan()
    warning = f"EKS lists {title} as needing no IAM permissions, so service_account_role_arn may have no effect."
    return Plan(warnings=[warning])


def review_nodes(title: str, entry: Json, cluster: Json) -> Plan:
    """These are only warnings, as the cluster may have suitable nodes that EKS does not list, like Karpenter's."""
    plan, architectures, compute = Plan(), entry.get("architecture"), entry.get("computeTypes")
    advice = "It works only if the cluster has such nodes."
    if architectures and not _ARCHITECTURES.issubset(architectures):
        plan.warnings.append(f"The {title} runs only on {' and '.join(architectures)} nodes. {advice}")
    if compute and "auto" not in compute and dig(cluster, "computeConfig.enabled"):
        kinds = " and ".join(compute)
        plan.warnings.append(f"The {title} does not run on Auto Mode's nodes, only on {kinds} nodes. {advice}")
    return plan
