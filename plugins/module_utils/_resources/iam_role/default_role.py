"""A role that provision made by default, and that the cluster or its nodes now run under.

Its owner may have changed it on purpose. So nothing is removed, and a policy is put back only if it is surely needed.
The exception is `spec_policies`, which come and go as the spec lists them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..._aws.arns import last_part
from ..._aws.eks.apis import ADDON, NODEGROUP
from ..._aws.optional import unless_denied
from ..._aws.services.iam import attached_policies, inline_policies, instance_profiles, managed_document
from ..._aws.services.iam_policies import allows, with_statements
from ..._aws.tags import default_tags_of, from_pairs, read_tag_options
from ..._common.parallel import in_parallel
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.plan import Action, Plan, Step
from ..._engine.upstream import Upstream
from ..base.compute_needs import WINDOWS_POLICY, is_windows
from ..base.compute_role import ComputeRole
from ..base.context import ClusterContext
from .observed import ObservedRole
from .resolve import resolve_role
from .resource import IamRole
from .rules import rule_problems
from .stale_entry import has_stale_entry, is_newer
from .steps import plan_changes
from .trust import CNI_POLICY, IPV6_POLICY, PURPOSES, SIGNATURE_ACTIONS

_CNI = (CNI_POLICY, IPV6_POLICY)
_AUTO_MODE_ENTRY = "EC2 and the access policy AmazonEKSAutoNodePolicy"


@dataclass(kw_only=True)
class ObservedDefaultRole(ObservedRole):
    # False if the role is not ours or could not be read. It is then left alone.
    is_checked: bool = True
    # The names of the default policies that it lacks, and that no other policy replaces.
    lacking: list[str] = field(default_factory=list)
    # The policies that may be missing on purpose.
    optional: tuple[str, ...] = _CNI
    # True if it lacks every default policy, leaving the CNI's aside.
    lacks_all: bool = False
    # False if one of its other policies could not be read, and so may be a replacement.
    read_all_policies: bool = True
    # The users that stay, and that stopped working when the role was deleted.
    broken_users: list[str] = field(default_factory=list)


class DefaultRole(IamRole):
    """For the role of nodes or pods, `users` are the descriptions of those that are known to run under it."""

    def __init__(
        self, context: ClusterContext, options: Json, *, compute: ComputeRole | None = None, users: Sequence[Json] = ()
    ) -> None:
        super().__init__(context, options)
        self._trust: str = options["trust"]
        self._compute = compute
        self._users = users

    def observe(self, upstream: Upstream) -> ObservedDefaultRole:
        if "spec_policies" in self.want or default_tags_of(self.given) or upstream.has_planned_steps:
            return self._observe(upstream)  # It is more than a check, so a denial is no mere warning.
        unread = ObservedDefaultRole(is_checked=False)
        return unless_denied(partial(self._observe, upstream), check=self.title, warnings=unread.warnings) or unread

    def _observe(self, upstream: Upstream) -> ObservedDefaultRole:
        observed = ObservedDefaultRole(upstream=upstream, want=dict(self.want))
        reads: list[Callable[[], Any]] = [
            partial(self.find, observed),
            partial(attached_policies, self.context.aws, self.name),
        ]
        observed.live, observed.attached = in_parallel(lambda read: read(), reads)
        if observed.live and not self.context.ownership.owns(from_pairs(observed.live.get("Tags"))):
            return ObservedDefaultRole(is_checked=False)
        resolve_role(self.context, observed)
        self._find_lacking(observed)
        if self._trust not in ("cluster", "auto_mode_cluster"):
            observed.has_stale_entry = has_stale_entry(self.context, self.name, observed.live)
            observed.broken_users = self._broken_users(observed.live)
        if observed.want["added_arns"]:
            self._read_quotas_for(self.plan(observed), observed)
        return observed

    def _find_lacking(self, observed: ObservedDefaultRole) -> None:
        documents = observed.want["documents"]
        ours = [*documents, *map(last_part, observed.want["policy_arns"])]
        needed = [name for name in ours if not (name == CNI_POLICY and IPV6_POLICY in documents)]
        lacking = [name for name in needed if name not in map(last_part, observed.attached)]
        if lacking and observed.live:
            observed.inline = inline_policies(self.context.aws, self.name)
            lacking = [name for name in lacking if name not in observed.inline]
        if set(lacking) & set(_CNI) and self._cni_has_a_role():
            lacking = [name for name in lacking if name not in _CNI]
        others = [arn for arn in observed.attached if last_part(arn) not in ours] if lacking else []
        others = [arn for arn in others if arn not in observed.want["dropped_arns"]]
        # AWS's storage driver policies are often added to a node role. They describe instances, but replace nothing.
        others = [arn for arn in others if not (":aws:policy/" in arn and "CSIDriver" in arn)]
        read = in_parallel(lambda arn: self._document(arn, observed), others)
        added = [*filter(None, read), *(document for name, document in observed.inline.items() if name not in ours)]
        observed.lacking = [name for name in lacking if not _is_replaced(name, added)]
        observed.lacks_all = set(needed) - set(_CNI) <= set(observed.lacking)
        observed.read_all_policies = all(read)
        # If Windows groups already run without their policy, they may use another network plugin.
        groups = NODEGROUP.all(self.context.aws, self.cluster) if WINDOWS_POLICY in observed.lacking else []
        if any(is_windows(group.get("amiType")) for group in groups):
            observed.optional = (*_CNI, WINDOWS_POLICY)

    def _document(self, arn: str, observed: ObservedDefaultRole) -> Json | None:
        check = f"whether {last_part(arn)} replaces a policy that {self.title} lacks"
        return unless_denied(lambda: managed_document(self.context.aws, arn), check=check, warnings=observed.warnings)

    def _cni_has_a_role(self) -> bool:
        aws, account = self.context.aws, {"namespace": "kube-system", "serviceAccount": "aws-node"}
        return bool(
            dig(ADDON.find(aws, self.cluster, "vpc-cni"), "serviceAccountRoleArn")
            or aws.collect("eks", "ListPodIdentityAssociations", "associations", clusterName=self.cluster, **account)
        )

    def _broken_users(self, role: Json | None) -> list[str]:
        compute, aws = self._compute, self.context.aws
        if compute is None:
            return [] if role else ["Auto Mode's nodes"]
        api = compute.api
        if role is None:
            users = [each for each in api.all(aws, self.cluster) if last_part(each[compute.path]) == self.name]
        else:
            # Deleting a role takes it out of its node groups' instance profiles.
            users = [each for each in self._users if compute.has_instance_profile and is_newer(role, each)]
            users = users if users and not instance_profiles(aws, self.name) else []
        names = sorted(compute.name_of(each) for each in users if each["status"] != "DELETING")
        leaving = {peer.label for peer in self.context.peers.all if not peer.present} if names else set()
        return [f"{api.title} {name}" for name in names if f"{api.label}/{name}" not in leaving]

    # The engine only passes what this class's own `observe` returned.
    def plan(self, observed: ObservedDefaultRole) -> Plan:  # type: ignore[override]
        plan = Plan(warnings=list(observed.warnings))
        if not observed.is_checked:
            if self.want.get("spec_policies"):
                tags = ", ".join(f"{key}={value}" for key, value in self.context.ownership.tags.items())
                plan.refusals.append(
                    f"{self.title} lacks the tags of a role that provision made, so no policy is added to it. "
                    f"Attach them yourself, or hand it over by tagging it with {tags}."
                )
            return plan
        if refusals := self._beyond_repair(observed):
            return Plan(refusals=refusals)
        plan.outputs = self.outputs(observed)
        # The CNI's policy may be missing on purpose: the CNI can have a role that only Kubernetes shows, or another
        # CNI may be in use. That does not explain a role that has lost all its policies.
        optional = () if observed.lacks_all else observed.optional
        needed = [name for name in observed.lacking if observed.read_all_policies and name not in optional]
        coming = {*needed, *map(last_part, observed.want["added_arns"])}
        plan.drift += [self._drift_message(name, optional) for name in observed.lacking if name not in coming]
        arns = [arn for arn in observed.want["policy_arns"] if last_part(arn) in needed]
        documents = {name: document for name, document in observed.want["documents"].items() if name in needed}
        want = {"name": self.name, "policy_arns": arns, "documents": documents}
        if observed.live:
            plan.missing_prerequisites += observed.missing_prerequisites
            want |= {key: observed.want[key] for key in ("added_arns", "dropped_arns", "records")}
            want |= self._trust_to_add(observed, observed.live)
            # The cluster's own tags are copied only to a new role.
            want |= read_tag_options(default_tags_of(self.given))
            repair = plan_changes(want, observed.live, observed.attached, observed.inline)
        else:
            repair = self._plan_role(replace(observed, want={**observed.want, **want}))
        # The optional policies go back first. Otherwise the run after a killed one would think them unwanted.
        repair.steps.sort(key=lambda step: (step.action != Action.CREATE, not _adds_any(step, observed.optional)))
        plan.refusals += rule_problems(self.name, repair.steps, observed)
        return plan.extend(repair)

    def _trust_to_add(self, observed: ObservedDefaultRole, live: Json) -> Json:
        purpose, trusted = PURPOSES[self._trust], live["AssumeRolePolicyDocument"]
        if all(allows(trusted, action, service=purpose.service) for action in purpose.actions):
            return {}
        return {"trust_policy": with_statements(trusted, observed.want["trust_policy"])}

    def _drift_message(self, policy: str, optional: Sequence[str]) -> str:
        cause = "its other policies could not be read to see whether one replaces it"
        if policy in _CNI:
            cause = "EKS shows no other role for the VPC CNI, without which pods get no addresses"
        elif policy in optional:
            cause = "the VPC CNI gives Windows pods no addresses without it"
        remedy = f"list the role in iam_roles with trust: {self._trust}"
        if policy == WINDOWS_POLICY:
            remedy = "attach it in IAM"
        return (
            f"{self.title}, which provision made, lacks the policy {policy}, and {cause}. To put it back, "
            f"{remedy}. If it is meant to be so, list the role in iam_roles by its name alone."
        )

    def _beyond_repair(self, observed: ObservedDefaultRole) -> list[str]:
        compute, users, problems = self._compute, ", ".join(observed.broken_users), []
        fate = "was deleted and made again" if observed.live else "has been deleted"
        if users and compute:
            problems.append(
                f"{self.title}, which provision made, {fate} under {users}, whose nodes cannot work without it. "
                f"Replace each: give it a new name, with purge: [{compute.api.label}s]. That run repairs the role."
            )
        elif users:
            problems.append(
                f"{self.title}, which provision made, {fate} under {users}, which cannot work without it. "
                f"Make it again with eks_iam_role and trust: {self._trust}."
            )
        if observed.has_stale_entry:
            entry_type = compute.entry_type if compute else _AUTO_MODE_ENTRY
            remedy = f"Once the role exists, create the entry again with the type {entry_type}"
            if compute and (users or not observed.live):
                remedy = f"EKS makes a new one with the next {compute.api.title}"
            problems.append(
                f"The access entry of {self.title} is tied to the id of a role that was deleted, so it lets no node "
                f"join. Remove it with eks_access_entry and state: absent. {remedy}."
            )
        return problems


def _is_replaced(policy: str, documents: list[Json]) -> bool:
    return any(allows(document, action) for document in documents for action in SIGNATURE_ACTIONS[policy])


def _adds_any(step: Step, policies: Sequence[str]) -> bool:
    return any(change.option.partition(".")[2] in policies for change in step.changes)
