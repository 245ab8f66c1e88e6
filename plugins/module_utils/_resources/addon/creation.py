"""Install an add-on, or install it again after its creation failed."""

from __future__ import annotations

from dataclasses import replace

from ..._aws.eks.apis import ADDON
from ..._aws.eks.updates import eks, health_note
from ..._aws.tags import CREATED_BY_US, is_reserved, surplus_tags
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.compare import request_for
from ..._engine.plan import Action, Change, Plan, Step
from ..base.cluster_child import with_tags
from ..base.resource import creation_changes
from .fields import FIELDS
from .observed import ObservedAddon


def creation_step(
    cluster: str, observed: ObservedAddon, want: Json, *, summary: str = "", fallback: tuple[Step, ...] = ()
) -> Step:
    name, target = want["name"], observed.target
    want = {option: value for option, value in {**want, "version": target}.items() if value}
    ours = CREATED_BY_US.items() <= (dig(observed.cluster, "tags") or {}).items()
    conflicts = (
        want.get("resolve_conflicts_on_create") or want.get("resolve_conflicts") or ("OVERWRITE" if ours else "NONE")
    )
    return Step(
        action=Action.REPAIR if summary else Action.CREATE,
        summary=summary or f"install add-on {name} {target or ''}".rstrip(),
        write=eks(
            "CreateAddon",
            **ADDON.address(cluster, name),
            resolveConflicts=conflicts,
            **with_tags(request_for(FIELDS, want), want),
        ),
        wait=ADDON.created(cluster, name),
        subject=target or "",
        changes=(Change("status", "CREATE_FAILED", "ACTIVE"),) if summary else creation_changes(FIELDS, want),
        minutes=30,
        fallback=fallback,
    )


def plan_repair(cluster: str, observed: ObservedAddon) -> Plan:
    """Create a CREATE_FAILED add-on again. If EKS rejects that, first delete it, leaving its software running."""
    name, live = observed.want["name"], observed.comparable
    carried = {field.option: field.live(live) for field in FIELDS}
    tags = live.get("tags") or {}
    surplus = surplus_tags(observed.want, tags)
    tags = {key: value for key, value in tags.items() if not is_reserved(key) and key not in surplus}
    want = {
        **carried,
        **observed.want,
        "tags": observed.want["tags"]
        if observed.want.get("purge_tags") and "tags" in observed.want
        else {**tags, **observed.want.get("tags", {})},
    }
    fallback = (ADDON.deletion(cluster, name, preserve=True), creation_step(cluster, observed, want))
    step = creation_step(
        cluster,
        observed,
        want,
        summary=f"repair add-on {name}, which is CREATE_FAILED, deleting it with preserve first if EKS insists",
        fallback=fallback,
    )
    if remedy := _against_recreating(observed, carried, want["tags"]):
        step = replace(step, fallback=(), remedy=remedy)
    return Plan(steps=[step], warnings=[f"The add-on {name} was CREATE_FAILED.{health_note(live)}"])


def _against_recreating(observed: ObservedAddon, carried: Json, tags: Json) -> str:
    """What would be lost if a run were killed between the deletion and the creation. Empty if nothing would."""
    if observed.associations:
        return (
            "It must be removed and created again, but its pod identity associations would stay behind, "
            "and an add-on cannot adopt them. "
            "Remove it with state absent and preserve, then remove those associations, "
            "and rerun with all its settings stated."
        )
    offer = observed.offer
    defaults = {"version": offer.default, "namespace": offer.namespace}
    unstated = [
        option
        for option, value in carried.items()
        if value and value != defaults.get(option) and option not in observed.want
    ]
    if tags.keys() - observed.want.get("tags", {}).keys():
        unstated.append("tags")
    return (
        f"It must be removed and created again, which could lose {', '.join(unstated)}. "
        "State that in the task, and rerun."
        if unstated
        else ""
    )
