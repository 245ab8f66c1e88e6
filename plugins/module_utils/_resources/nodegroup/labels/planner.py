"""Plan a change of a node group's labels, through EKS or through the stack that owns the group."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...._aws.eks.apis import NODEGROUP
from ...._aws.eks.updates import eks
from ...._aws.services import cloudformation as stacks
from ...._aws.session import Aws
from ...._aws.tags import EKSCTL_PREFIXES
from ...._common.errors import Refusal
from ...._common.types import Json
from ...._common.values import string_map
from ...._engine.plan import Action, Change, Plan, Step
from .owner import Owner, find_owner, shows_a_stack
from .rules import is_key, label_problems

Labels = dict[str, str]

AUTO, API, CLOUDFORMATION = "auto", "api", "cloudformation"
_BY_HAND = (
    "Change the labels where the stack is defined, or use eks_nodegroup_labels with via: api, "
    "which the next stack update may undo."
)


@dataclass(frozen=True)
class LabelRequest:
    labels: Labels = field(default_factory=dict)
    remove: tuple[str, ...] = ()
    purge: bool = False
    via: str = AUTO

    @property
    def is_empty(self) -> bool:
        return not (self.labels or self.remove or self.purge)

    def drops(self, key: str) -> bool:
        return key in self.remove or (self.purge and key not in self.labels and not key.startswith(EKSCTL_PREFIXES))

    def applied_to(self, labels: Mapping[str, str]) -> Labels:
        return {**{key: value for key, value in labels.items() if not self.drops(key)}, **self.labels}


def read_request(
    labels: Mapping[Any, Any] | None, *, remove: Sequence[str] = (), purge: bool = False, via: str = AUTO
) -> LabelRequest:
    wanted: Labels = {}
    problems: list[str] = []
    for key, value in (labels or {}).items():
        try:
            wanted |= string_map({key: value}, "The label")
        except Refusal as refusal:
            problems += refusal.reasons
    problems += [problem for key, value in wanted.items() for problem in label_problems(key, value)]
    problems += [
        f'remove_labels has "{key}", which is not a label key. List keys only, without values.'
        for key in remove
        if not is_key(key)
    ]
    problems += [
        f'The label "{key}" is in both labels and remove_labels. Keep it in one.' for key in remove if key in wanted
    ]
    if purge and labels is None:
        problems.append("purge_labels needs labels, the ones to keep. To remove them all, give labels: {}.")
    if problems:
        raise Refusal(problems)
    return LabelRequest(wanted, tuple(remove), purge, via)


def observe_owner(aws: Aws, request: LabelRequest, nodegroup: Json) -> Owner | None:
    if request.is_empty or request.via == API or (request.via == AUTO and not shows_a_stack(nodegroup)):
        return None
    return find_owner(aws, nodegroup)


def plan_labels(request: LabelRequest, nodegroup: Json, owner: Owner | None) -> Plan:
    live, name = dict(nodegroup.get("labels") or {}), nodegroup["nodegroupName"]
    if request.is_empty:
        return Plan()
    if owner:
        return _plan_owned(request, nodegroup, live, owner)
    if request.via == CLOUDFORMATION:
        return Plan(refusals=[f"via is cloudformation, but no stack owns node group {name}. Set via to auto or api."])
    plan = Plan(steps=_api_steps(nodegroup, live, request.applied_to(live)))
    if plan.steps and request.via == API and shows_a_stack(nodegroup):
        plan.warnings.append(
            f"Node group {name} seems to belong to a CloudFormation stack, "
            "whose next update may undo labels that are changed with via: api."
        )
    return plan


def _plan_owned(request: LabelRequest, nodegroup: Json, live: Labels, owner: Owner) -> Plan:
    final = request.applied_to(live)
    if obstacles := list(_computed_obstacles(request, live, owner)):
        return Plan(refusals=[" ".join([*obstacles, _BY_HAND])])
    put, drop = _template_edit(request, live, owner)
    # CloudFormation may send EKS only what changes in the template, so the rest goes through the API. That comes
    # first: whether it is still needed after the stack update could not be previewed.
    through_stack = {*put, *drop}
    midway = {key: value for key, value in final.items() if key not in through_stack} | {
        key: live[key] for key in through_stack if key in live
    }
    plan = Plan(steps=_api_steps(nodegroup, live, midway))
    if through_stack:
        plan.extend(_plan_stack_update(nodegroup, owner, put, drop, Change("labels", midway, final)))
        plan.warnings += _drift_warnings(request, owner, through_stack)
    return _with_stack_status(plan, owner)


def _computed_obstacles(request: LabelRequest, live: Labels, owner: Owner) -> Iterator[str]:
    """Replacing a function with a value would silently disconnect the label from the stack's parameters."""
    if not owner.template.readable and request.applied_to(live) != live:
        yield (
            f"The template of {owner.title} gives the node group's labels through a function, so they cannot be edited."
        )
    for key in sorted(owner.template.computed.keys() & request.labels.keys()):
        if (owner.labels[key] or live.get(key)) != request.labels[key]:
            source = f"a reference to {name}" if (name := owner.template.computed[key]) else "a function"
            yield (
                f'The label "{key}" cannot be set to "{request.labels[key]}": '
                f"the template of {owner.title} gives its value through {source}."
            )


def _template_edit(request: LabelRequest, live: Labels, owner: Owner) -> tuple[Labels, list[str]]:
    """The entries to set and to drop; none if the template already says what is asked.

    A stack update may apply all of the template's labels, so an edit also copies the group's other labels into it.
    """
    literal, computed, final = owner.template.literal, owner.template.computed, request.applied_to(live)
    put = {key: value for key, value in sorted(final.items()) if key not in computed and literal.get(key) != value}
    drop = sorted([*(key for key in literal if key not in final), *(key for key in computed if request.drops(key))])
    asked = any(key in request.labels for key in put) or any(map(request.drops, drop))
    return (put, drop) if asked and owner.template.readable else ({}, [])


def _plan_stack_update(nodegroup: Json, owner: Owner, put: Labels, drop: list[str], change: Change) -> Plan:
    reverted = [
        key
        for key in owner.template.computed
        if key not in drop and owner.labels[key] not in (None, change.after.get(key))
    ]
    if causes := [
        *owner.side_effects(),
        *(f'a parameter gives the label "{key}" another value than the group has' for key in reverted),
    ]:
        problem = f"An update of {owner.title} could change more than was asked, because {' and '.join(causes)}."
        return Plan(refusals=[f"{problem} {_BY_HAND}"])
    try:
        template = owner.template.edited(put, drop)
    except Refusal as refusal:
        return Plan(refusals=[f"{refusal} {_BY_HAND}"])
    before = {key: value or "(computed)" for key, value in owner.labels.items()}
    after = {**{key: value for key, value in before.items() if key not in drop}, **put}
    step = Step(
        action=Action.UPDATE,
        summary=f"{_in_words(put, drop)} in the template of {owner.title}",
        write=stacks.update_stack(owner.stack, template),
        wait=stacks.OperationEnds(),
        wait_for_running=NODEGROUP.updates(nodegroup["clusterName"], nodegroup["nodegroupName"]),
        changes=(change, Change("template_labels", before, after)),
        minutes=60,
        note=f"updates {owner.title}",
    )
    return Plan(steps=[step])


def _drift_warnings(request: LabelRequest, owner: Owner, edited: set[str]) -> list[str]:
    unasked = ", ".join(sorted(key for key in edited if key not in request.labels and not request.drops(key)))
    if not unasked:
        return []
    problem = f"The template of {owner.title} differed from the node group in {unasked}."
    return [f"{problem} It follows the group, so that its update changes no other label."]


def _with_stack_status(plan: Plan, owner: Owner) -> Plan:
    if not plan.steps and not plan.refusals:
        return Plan(steps=stacks.settling(owner.stack), warnings=stacks.stuck_reasons(owner.stack))
    if owner.stack["StackStatus"] == "DELETE_IN_PROGRESS":
        return Plan(
            refusals=[f"The node group belongs to {owner.title}, which is being deleted. Wait until it is gone."]
        )
    return Plan(steps=stacks.settling(owner.stack), refusals=stacks.stuck_reasons(owner.stack)).extend(plan)


def _api_steps(nodegroup: Json, before: Labels, after: Labels) -> list[Step]:
    cluster, name = nodegroup["clusterName"], nodegroup["nodegroupName"]
    put = {key: value for key, value in sorted(after.items()) if before.get(key) != value}
    drop = sorted(before.keys() - after.keys())
    if not put and not drop:
        return []
    payload = {part: items for part, items in (("addOrUpdateLabels", put), ("removeLabels", drop)) if items}
    step = Step(
        action=Action.UPDATE,
        summary=_in_words(put, drop),
        write=eks("UpdateNodegroupConfig", **NODEGROUP.address(cluster, name), labels=payload),
        wait=NODEGROUP.update_ends(cluster, name),
        wait_for_running=NODEGROUP.updates(cluster, name),
        changes=(Change("labels", before, after),),
        minutes=60,
    )
    return [step]


def _in_words(put: Labels, drop: list[str]) -> str:
    parts = (("set", [f"{key}={value}" for key, value in put.items()]), ("remove", drop))
    return " and ".join(
        f"{verb} the label{'s' if len(items) > 1 else ''} {', '.join(items)}" for verb, items in parts if items
    )
