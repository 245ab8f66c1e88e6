"""A capability: ACK, kro or Argo CD, run by EKS."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..._aws.eks.apis import CAPABILITY
from ..._aws.eks.updates import eks, health_note
from ..._aws.tags import plan_eks_tags
from ..._common.trees import dig, put
from ..._common.types import Json
from ..._engine.compare import changes_for, differing, given, request_for
from ..._engine.plan import Action, Change, Plan, Step
from ..base import needs
from ..base.cluster_child import NamedChild, admitted_role, with_tags
from ..base.needs import Need
from ..base.resource import creation_changes
from ..base.singleton import ObservedSingleton, duplicate_conflicts, is_created, plan_for_competitors
from .fields import (
    ENDPOINT_PREFIX,
    ENDPOINTS,
    FIELDS,
    IDC_INSTANCE,
    MAPPINGS,
    OPTIONS,
    SECTIONS,
    Grant,
    as_mappings,
    grants,
)

MINUTES = 40
REPLACE = "Remove the capability with state absent, then create it again."


class Capability(NamedChild[ObservedSingleton]):
    spec_key = "capabilities"
    module = "eks_capability"
    options = OPTIONS
    blocks_cluster_deletion = True
    api = CAPABILITY
    fields = FIELDS
    observed_type = ObservedSingleton
    create_operation = "CreateCapability"
    roles = ("role_arn",)
    gets_standard_entry = True

    def conflicts(self) -> list[str]:
        own_type = self.want.get("type")
        alike = [peer for peer in self.context.peers.wanted(self.spec_key) if peer.want.get("type") == own_type]
        return duplicate_conflicts(self, alike, f"{own_type} capability") if own_type else []

    def provides(self) -> set[Need]:
        return set(map(needs.entry_made_by_eks, self.role_names()))

    def removed_before(self) -> set[Need]:
        """Its controllers may need their access entry and the nodes until they have cleaned up."""
        return {*super().removed_before(), needs.ANY_ACCESS_ENTRY, needs.COMPUTE}

    def outputs(self, observed: ObservedSingleton) -> Json:
        return {**super().outputs(observed), **admitted_role(observed, "role_arn")}

    def export_options(self, cluster: Json, live: Json, *, exact: bool) -> Json:
        """Only the section of `configuration` that its type takes."""
        options = super().export_options(cluster, live, exact=exact)
        sections, own = options.pop("configuration", {}), SECTIONS.get(live["type"])
        return {**options, "configuration": {own: sections[own]}} if own in sections else options

    def find(self, observed: ObservedSingleton) -> Json | None:
        self.context.require(self.create_operation, (), {})  # An older botocore cannot even describe one.
        return super().find(observed)

    def gather(self, observed: ObservedSingleton) -> None:
        if observed.live or not is_created(self.context):
            return
        observed.competitors = {
            other["capabilityName"]: other["status"]
            for other in self.context.aws.collect("eks", "ListCapabilities", "capabilities", clusterName=self.cluster)
            if other["type"] == self.want.get("type") and other["capabilityName"] != self.name
        }

    def create(self, observed: ObservedSingleton) -> Plan:
        want = {"delete_propagation_policy": "RETAIN", **observed.want}
        fields = [field for field in FIELDS if dig(want, field.option) != []]
        step = Step(
            action=Action.CREATE,
            summary=f"create {self.title}",
            write=eks(
                self.create_operation,
                **self.api.address(self.cluster, self.name),
                **with_tags(request_for(fields, want), want),
            ),
            wait=self.api.created(self.cluster, self.name),
            changes=creation_changes(fields, want),
            minutes=MINUTES,
        )
        needed = ("type", "role_arn", *([IDC_INSTANCE.option] if want.get("type") == "ARGOCD" else []))
        what = f"{want.get('type')} capability"
        plan = plan_for_competitors(self.cluster, self.api, what, self.name, observed.competitors)
        problems = [
            *self.needed_to_create(want, *needed),
            *self._creation_problems(observed),
            *self._configuration_problems(want.get("type")),
        ]
        return plan.extend(Plan(steps=[step], refusals=problems))

    def _creation_problems(self, observed: ObservedSingleton) -> Iterator[str]:
        if not re.fullmatch(r"[-\w]{1,100}", self.name, re.ASCII):
            yield f'The capability name "{self.name}" must be at most 100 letters, digits, hyphens and underscores.'
        if dig(observed.cluster, "accessConfig.authenticationMode") == "CONFIG_MAP":
            yield (
                f"A capability needs access entries, but cluster {self.cluster} uses CONFIG_MAP. "
                "Set its authentication_mode to API_AND_CONFIG_MAP first."
            )
        prefix = dig(self.want, ENDPOINT_PREFIX.option)
        if prefix is not None and not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?", prefix):
            yield (
                f'endpoint_prefix of {self.title} is "{prefix}". '
                "It must be 1 to 50 lowercase letters and digits, with hyphens only between them."
            )

    def _configuration_problems(self, capability_type: str | None) -> Iterator[str]:
        for section, settings in self.want.get("configuration", {}).items():
            if settings and capability_type in SECTIONS and section != SECTIONS[capability_type]:
                yield (
                    f"configuration.{section} does not apply to {self.title}, whose type is {capability_type}. "
                    "Remove it."
                )
        if any(not identity_id.strip() for _role, _type, identity_id in grants(dig(self.want, MAPPINGS.option) or ())):
            yield (
                f"A role mapping of {self.title} has a blank id. Give the id of a user or group in IAM Identity Center."
            )

    def update(self, observed: ObservedSingleton, live: Json) -> Plan:
        want = observed.want
        refusals = self.beyond_repair(live, "CREATE_FAILED", "DELETE_FAILED")
        if refusals := refusals or list(self._configuration_problems(live["type"])):
            return Plan(refusals=refusals)
        plan = plan_eks_tags(want, live.get("tags"), live["arn"])
        plan.steps += self.settling(live, "CREATING", "UPDATING")
        if live["status"] == "DEGRADED":
            plan.warnings.append(f"The {self.title} is DEGRADED.{health_note(live)}")
        if dig(want, "configuration.argo_cd") and not dig(live, "configuration.argoCd"):
            # Argo CD always has a configuration, so an empty one means that EKS has not reported it.
            if live["status"] not in ("CREATING", "UPDATING"):
                plan.refusals.append(
                    f"EKS reports no configuration for {self.title}, so it cannot be compared. "
                    "Try again later, or leave out configuration."
                )
            return plan
        plan.refusals += self.fixed(want, live, REPLACE)
        if dig(want, ENDPOINTS.option) == [] and ENDPOINTS.live(live):
            plan.warnings.append(f"Without VPC endpoints, the Argo CD server of {self.title} is open to the internet.")
        plan.steps += self._setting_steps(want, live) + self._mapping_steps(want, live)
        return plan

    def _setting_steps(self, want: Json, live: Json) -> list[Step]:
        fields = differing(FIELDS, want, live, "update")
        summary = f"change {', '.join(field.option for field in fields)} of {self.title}"
        return [self._update(summary, request_for(fields, want), changes_for(fields, want, live))] if fields else []

    def _mapping_steps(self, want: Json, live: Json) -> list[Step]:
        """Grants come before revocations, so that a role that changes hands always has a holder."""
        if not given([MAPPINGS], want):
            return []
        wanted, held = grants(dig(want, MAPPINGS.option)), grants(MAPPINGS.live(live))
        new, surplus, both = wanted - held, held - wanted, wanted | held
        # The API does not say whether the identities sent are added to a role's or replace them. Sending all of them
        # gives the same result either way.
        growing = {role for role, _type, _id in new}
        complete = [grant for grant in both if grant[0] in growing]
        granting = self._mapping_step(
            f"grant {_in_words(new)}", "addOrUpdateRoleMappings", complete, before=held, after=both
        )
        revoking = self._mapping_step(
            f"revoke {_in_words(surplus)}", "removeRoleMappings", surplus, before=both, after=wanted
        )
        return [step for step, is_needed in ((granting, new), (revoking, surplus)) if is_needed]

    def _mapping_step(
        self, summary: str, member: str, sent: Iterable[Grant], *, before: Iterable[Grant], after: Iterable[Grant]
    ) -> Step:
        request = put({}, f"{MAPPINGS.path}.{member}", as_mappings(sent))
        change = Change(MAPPINGS.option, as_mappings(before), as_mappings(after))
        return replace(self._update(f"{summary} in {self.title}", request, (change,)), subject=member)

    def _update(self, summary: str, request: Json, changes: tuple[Change, ...]) -> Step:
        return Step(
            action=Action.UPDATE,
            summary=summary,
            write=eks("UpdateCapability", **self.api.address(self.cluster, self.name), **request),
            wait=self.api.update_ends(self.cluster, self.name),
            wait_for_running=self.api.updates(self.cluster, self.name),
            changes=changes,
            minutes=MINUTES,
        )

    def delete(self, observed: ObservedSingleton, live: Json) -> Plan:
        plan = super().delete(observed, live)
        # An update may be running before the status shows it.
        updates = self.api.updates(self.cluster, self.name)
        plan.steps = self.settling(live, "CREATING") + [
            replace(step, wait_for_running=updates) if step.write else step for step in plan.steps
        ]
        plan.warnings.append(f"What {self.title} created, in the cluster and in AWS, stays when it is removed.")
        return plan


def _in_words(granted: Iterable[Grant]) -> str:
    return ", ".join(
        f"{role} for {identity_type} {identity_id}" for role, identity_type, identity_id in sorted(granted)
    )
