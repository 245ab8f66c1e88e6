"""A cluster's OIDC identity provider. Only its tags can change. Adding or removing it is a slow cluster update."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from .._aws.calls import Call
from .._aws.eks.apis import EksApi
from .._aws.eks.presence import list_in_cluster
from .._aws.eks.updates import StatusSettles, UpdateEnds, Updates, eks
from .._aws.session import Aws
from .._aws.tags import plan_eks_tags
from .._common.options import STATE, TAGS, Options, mapping, text
from .._common.trees import dig, put
from .._common.types import Json
from .._common.values import string_map
from .._engine.compare import Field, request_for
from .._engine.plan import Action, Change, Plan, Step
from .base.cluster_child import NamedChild, with_tags
from .base.context import ClusterContext
from .base.resource import creation_changes
from .base.singleton import ObservedSingleton, duplicate_conflicts, is_created, plan_for_competitors

MINUTES = 60
LONGEST_CLAIM, LONGEST_CLAIM_VALUE = 63, 253
REPLACE = "Remove it with state absent, then create it again. Its users cannot log in between the two."

OPTIONS: Options = {
    "name": text(required=True, aliases=["identity_provider_config_name"]),
    **STATE,
    "issuer_url": text(),
    "client_id": text(),
    "username_claim": text(),
    "username_prefix": text(),
    "groups_claim": text(),
    "groups_prefix": text(),
    "required_claims": mapping(),
    **TAGS,
}

# Both the request and the description hold these under "oidc".
FIELDS = (
    Field("issuer_url", "oidc.issuerUrl"),
    Field("client_id", "oidc.clientId"),
    Field("username_claim", "oidc.usernameClaim", default_when_missing="sub"),
    Field("username_prefix", "oidc.usernamePrefix"),
    Field("groups_claim", "oidc.groupsClaim"),
    Field("groups_prefix", "oidc.groupsPrefix"),
    Field("required_claims", "oidc.requiredClaims", default_when_missing={}),
)


class _ProviderApi(EksApi):
    """The API addresses a provider by type and name, and has no updates but the cluster's."""

    def address(self, cluster: str, name: str) -> Json:
        return {"clusterName": cluster, self.key: {"type": "oidc", "name": name}}

    def find(self, aws: Aws, cluster: str, name: str) -> Json | None:
        provider: Json | None = dig(super().find(aws, cluster, name), "oidc")
        return provider

    def names(self, aws: Aws, cluster: str) -> list[str]:
        listed = list_in_cluster(aws, cluster, self.list_operation, self.list_key)
        return sorted(item["name"] for item in listed if item["type"] == "oidc")

    def updates(self, cluster: str, name: str) -> Updates:
        return Updates(cluster)

    def settling(self, cluster: str, name: str, status: str) -> Step:
        wait = StatusSettles(self.describe(cluster, name), f"{self.key}.oidc", pending=(status,), may_disappear=True)
        return replace(super().settling(cluster, name, status), wait=wait, wait_for_running=Updates(cluster))

    def deletion(self, cluster: str, name: str, *, summary: str = "", **more: object) -> Step:
        write = eks("DisassociateIdentityProviderConfig", **self.address(cluster, name))
        return _cluster_update(
            cluster, Action.DELETE, f"disassociate {self.title} {name}", write, (Change("state", "present", "absent"),)
        )


IDENTITY_PROVIDER = _ProviderApi(
    "identity_provider",
    "identity provider",
    "IdentityProviderConfig",
    "ListIdentityProviderConfigs",
    "identityProviderConfigs",
    has_updates=False,
)


def _cluster_update(cluster: str, action: Action, summary: str, write: Call, changes: tuple[Change, ...]) -> Step:
    updates = Updates(cluster)
    return Step(
        action=action,
        summary=summary,
        write=write,
        wait=UpdateEnds(updates),
        wait_for_running=updates,
        changes=changes,
        minutes=MINUTES,
    )


class IdentityProvider(NamedChild[ObservedSingleton]):
    spec_key = "identity_providers"
    module = "eks_identity_provider"
    options = OPTIONS
    # Changing one is a long update of the cluster, during which EKS may reject other work.
    exclusive = True
    # EKS gives it neither health issues nor a failed status.
    reports_health = False
    api = IDENTITY_PROVIDER
    create_operation = "AssociateIdentityProviderConfig"
    fields = FIELDS
    observed_type = ObservedSingleton

    def __init__(self, context: ClusterContext, options: Json) -> None:
        super().__init__(context, options)
        if self.present and "required_claims" in options:
            self.want["required_claims"] = string_map(options["required_claims"], "The required claim")

    def conflicts(self) -> list[str]:
        return duplicate_conflicts(self, self.context.peers.wanted(self.spec_key), self.api.title)

    def identity(self, live: Json) -> object:
        return live["identityProviderConfigArn"]

    def export_options(self, cluster: Json, live: Json, *, exact: bool) -> Json:
        return super().export_options(cluster, {"oidc": live}, exact=exact)

    def gather(self, observed: ObservedSingleton) -> None:
        if observed.live or not is_created(self.context):
            return
        observed.competitors = {
            other["identityProviderConfigName"]: other["status"]
            for other in self.api.all(self.context.aws, self.cluster)
            if other["identityProviderConfigName"] != self.name
        }

    def create(self, observed: ObservedSingleton) -> Plan:
        want = {option: value for option, value in observed.want.items() if value != {}}
        request = put(request_for(FIELDS, want), "oidc.identityProviderConfigName", self.name)
        write = eks(self.create_operation, clusterName=self.cluster, **with_tags(request, want))
        changes = creation_changes(FIELDS, want)
        plan = plan_for_competitors(self.cluster, self.api, self.api.title, self.name, observed.competitors)
        plan.steps.append(_cluster_update(self.cluster, Action.CREATE, f"associate {self.title}", write, changes))
        plan.refusals += [*self.needed_to_create(want, "issuer_url", "client_id"), *self._problems(want)]
        return plan

    def _problems(self, want: Json) -> Iterator[str]:
        url = want.get("issuer_url")
        if url and not re.fullmatch(r"https://[^\s/?#][^\s?#]*", url):
            yield f'issuer_url of {self.title} is "{url}". It must begin with https:// and have no query or fragment.'
        elif url and "/.well-known/openid-configuration" in url:
            yield (
                f"issuer_url of {self.title} names the discovery document. "
                "Remove /.well-known/openid-configuration from it."
            )
        for option in ("username_prefix", "groups_prefix"):
            if "system:" in want.get(option, ""):
                yield (
                    f'{option} of {self.title} contains "system:", which Kubernetes reserves. '
                    'Choose another, such as "oidc:".'
                )
        for claim, value in want.get("required_claims", {}).items():
            if not (0 < len(claim) <= LONGEST_CLAIM and 0 < len(value) <= LONGEST_CLAIM_VALUE):
                yield (
                    f'The required claim "{claim}" needs a name of 1 to {LONGEST_CLAIM} characters and a value of 1 '
                    f"to {LONGEST_CLAIM_VALUE}."
                )

    def update(self, observed: ObservedSingleton, live: Json) -> Plan:
        plan = plan_eks_tags(observed.want, live.get("tags"), live["identityProviderConfigArn"])
        plan.refusals += self.fixed(observed.want, {"oidc": live}, REPLACE)
        plan.steps += self.settling(live, "CREATING")
        return plan

    def delete(self, observed: ObservedSingleton, live: Json) -> Plan:
        return Plan(steps=self.settling(live, "CREATING")).extend(super().delete(observed, live))
