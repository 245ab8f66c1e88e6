"""An add-on."""

from __future__ import annotations

from functools import partial

from ..._aws.arns import last_part
from ..._aws.eks.apis import ADDON, FARGATE_PROFILE, NODEGROUP
from ..._aws.eks.associations import initial_associations, list_associations, owning_addon, service_account_of
from ..._aws.eks.catalogue import addon_versions_for
from ..._aws.optional import unless_denied
from ..._aws.tags import plan_eks_tags
from ..._common.trees import dig
from ..._common.types import Json
from ..._common.values import cleared
from ..._engine.plan import Plan
from ..._engine.upstream import Upstream
from ..base import needs
from ..base.addon_configuration import read_configuration
from ..base.cluster_child import NamedChild
from ..base.context import ClusterContext
from ..base.core_addons import CORE_ADDONS
from ..base.needs import Need
from ..base.singleton import is_created
from .creation import creation_step, plan_repair
from .export import export_options
from .fields import FIELDS, OPTIONS
from .observed import ObservedAddon, read_associations, read_catalogue
from .rules import review
from .updates import plan_recovery, plan_updates

__all__ = ["FIELDS", "OPTIONS", "Addon"]

AGENT = "eks-pod-identity-agent"
# These are DaemonSets. They are ACTIVE without nodes, and nodes need them from their start.
BEFORE_COMPUTE = ("vpc-cni", "kube-proxy", AGENT)
ASSOCIATIONS = "pod_identity_associations"


class Addon(NamedChild[ObservedAddon]):
    spec_key = "addons"
    module = "eks_addon"
    options = OPTIONS
    api = ADDON
    fields = FIELDS
    observed_type = ObservedAddon
    create_operation = "CreateAddon"
    roles = ("service_account_role_arn",)

    def __init__(self, context: ClusterContext, options: Json) -> None:
        super().__init__(context, options)
        if self.present and "configuration_values" in options:
            self.want["configuration_values"] = read_configuration(options["configuration_values"], self.name)
        if "service_account_role_arn" in options:
            self.want["service_account_role_arn"] = cleared(options["service_account_role_arn"])

    @classmethod
    def to_purge(cls, context: ClusterContext) -> list[Json]:
        return [{**addon, "preserve": addon["name"] in CORE_ADDONS} for addon in super().to_purge(context)]

    def role_names(self) -> list[str]:
        return super().role_names() + [pair["role_arn"] for pair in self.want.get("pod_identity_associations", ())]

    @property
    def service_accounts(self) -> set[str]:
        return {pair["service_account"] for pair in self.want.get("pod_identity_associations", ())}

    def provides(self) -> set[Need]:
        provided = {needs.NODE_ADDONS: self.name in BEFORE_COMPUTE, needs.POD_IDENTITY_AGENT: self.name == AGENT}
        return {need for need, applies in provided.items() if applies}

    def requires(self) -> set[Need]:
        required = super().requires() | (set() if self.name in BEFORE_COMPUTE else {needs.COMPUTE})
        if self.service_accounts:
            required.add(needs.POD_IDENTITY_AGENT)
        leaving = self.context.peers.unwanted(ASSOCIATIONS) if self.present and self.service_accounts else []
        return required | {needs.free_service_account(each.name) for each in leaving if self._takes_over(each.want)}

    def _takes_over(self, association: Json) -> bool:
        namespace, account = association["namespace"], association["service_account"]
        if account not in self.service_accounts or not is_created(self.context):
            return False
        # Once the handover is done, a rerun needs no further call.
        return f"{namespace}/{account}" in self._owned_accounts() or namespace == self._namespace()

    def _namespace(self) -> str:
        stated = self.want.get("namespace") or dig(self.describe(), "namespaceConfig.namespace")
        minor = dig(self.context.peers.cluster, "version") or dig(self.context.describe(), "version")
        return str(stated or addon_versions_for(self.context.aws, self.name, minor).namespace)

    def _owned_accounts(self) -> list[str]:
        found = initial_associations(self.context.aws, self.cluster)
        return [service_account_of(each) for each in found if owning_addon(each) == self.name]

    def frees(self) -> set[Need]:
        drops_any = ASSOCIATIONS in self.want if self.present else not self.want.get("preserve")
        if not (drops_any and self.context.peers.wanted(ASSOCIATIONS) and is_created(self.context)):
            return set()
        kept = self.service_accounts if self.present else set()
        return {needs.free_service_account(each) for each in self._owned_accounts() if last_part(each) not in kept}

    def conflicts(self) -> list[str]:
        namespace = self.want.get("namespace", "kube-system")
        claimed = {f"{namespace}/{account}" for account in self.service_accounts} if self.present else set()
        listed = self.context.peers.wanted(ASSOCIATIONS) if claimed else []
        return [
            f"The {association.title} is also given in {self.title}, and only one of them can own it. Remove one."
            for association in listed
            if association.name in claimed
        ]

    def export_options(self, cluster: Json, live: Json, *, exact: bool) -> Json:
        return export_options(FIELDS, self.context, cluster, live, exact=exact)

    def observe(self, upstream: Upstream) -> ObservedAddon:
        observed = super().observe(upstream)
        held = {association["serviceAccount"] for association in observed.associations}
        new = self.service_accounts - held
        if self.present and new and is_created(self.context):
            namespace = self.want.get("namespace") or dig(observed.live, "namespaceConfig.namespace")
            namespace = namespace or observed.offer.namespace
            read = partial(list_associations, self.context.aws, self.cluster, namespace=namespace)
            found = unless_denied(read, check=f"the service accounts of {self.title}", warnings=observed.warnings) or []
            taken = {
                service_account_of(each) for each in found if each["serviceAccount"] in new and not owning_addon(each)
            }
            observed.taken_accounts = sorted(
                each for each in taken if not upstream.has(f"pod_identity_association/{each}")
            )
        return observed

    def gather(self, observed: ObservedAddon) -> None:
        aws, want, live = self.context.aws, observed.want, observed.live
        failed = dig(live, "status") == "CREATE_FAILED"
        if live and (failed or "pod_identity_associations" in want):
            observed.associations = read_associations(aws, live)
        if "pod_identity_associations" in want:
            in_use = [found["roleArn"] for found in observed.associations]
            want["pod_identity_associations"] = [
                {**pair, "role_arn": self.principal_arn(pair["role_arn"], in_use, observed)}
                for pair in want["pod_identity_associations"]
            ]
        if dig(live, "status") == "DEGRADED" and not want.get("allow_degraded"):
            observed.has_compute = bool(
                dig(observed.cluster, "computeConfig.enabled")
                or any(kind.names(aws, self.cluster) for kind in (NODEGROUP, FARGATE_PROFILE))
            )
        if observed.cluster:
            read_catalogue(aws, observed, self.title, observed.cluster["version"])

    def create(self, observed: ObservedAddon) -> Plan:
        return review(observed).extend(Plan(steps=[creation_step(self.cluster, observed, observed.want)]))

    def update(self, observed: ObservedAddon, live: Json) -> Plan:
        if refusals := self.beyond_repair(live, "DELETE_FAILED"):
            return Plan(refusals=refusals)
        if live["status"] == "CREATE_FAILED":
            return review(observed).extend(plan_repair(self.cluster, observed))
        plan = plan_eks_tags(observed.want, live.get("tags"), live["addonArn"]).extend(review(observed))
        plan.refusals += self.fixed(observed.want, live, "Remove the add-on and install it again.")
        plan.steps += self.settling(live, "CREATING", "UPDATING")
        plan.extend(updates := plan_updates(observed))
        if live["status"] == "DEGRADED" and not updates.steps:
            plan.extend(plan_recovery(observed, live))
        return plan

    def delete(self, observed: ObservedAddon, live: Json) -> Plan:
        preserve = self.want.get("preserve", False)
        summary = f"stop managing {self.title}, leaving it running" if preserve else ""
        plan = ADDON.plan_removal(self.cluster, self.name, live, summary=summary, preserve=preserve)
        if self.name in CORE_ADDONS and not preserve:
            plan.warnings.append(
                f"Removing {self.name} stops the cluster's networking or DNS unless something else provides it. "
                "preserve leaves it running."
            )
        return plan
