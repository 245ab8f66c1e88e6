"""Find and delete the launch templates of ours that no node group uses."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ...._aws.calls import Call
from ...._aws.eks.apis import NODEGROUP
from ...._aws.errors import Denied
from ...._aws.optional import unless_denied
from ...._common.trees import dig
from ...._common.types import Json
from ...._engine.plan import Action, Plan, Step
from ...base.context import ClusterContext
from ...base.nodegroup_names import NAME_TAG
from .owned import find_named, is_owned, names_our_template, tags_of, template_name


def groups_with_templates(
    context: ClusterContext, name_of: Callable[[ClusterContext, str], str] = template_name
) -> list[str]:
    """The name in the spec of each group for which the cluster has a template of ours, even if the group is gone.

    `name_of` names a group's template, and so tells the kinds of group apart.
    """
    tagged = [{"Name": f"tag:{key}", "Values": [value]} for key, value in context.ownership.tags.items()]
    # A caller who may not list templates has made none, so there is nothing to warn of.
    found = unless_denied(
        lambda: context.aws.collect("ec2", "DescribeLaunchTemplates", "LaunchTemplates", Filters=tagged),
        check="launch templates",
        warnings=[],
    )
    named = ((tags_of(template).get(NAME_TAG), template) for template in found or ())
    return sorted(name for name, template in named if name and is_owned(context, name, template, name_of))


def find_unused_template(
    context: ClusterContext, name: str, *, leaving: Collection[str], warnings: list[str]
) -> Json | None:
    """Our template for the group of that name in the spec, if no group uses it but those that EKS calls `leaving`."""
    aws = context.aws
    planned = aws.remember("groups whose template is to go", set[str])
    try:
        template = find_named(context, name)
    except Denied as denied:
        if name in planned:
            raise  # Its group may be gone by now, and the template would stay without a word.
        groups = (NODEGROUP.find(aws, context.name, each) for each in leaving)
        if any(live and names_our_template(context, live) for live in groups):
            warnings.append(f"Could not check the launch template of node group {name}, so it stays: {denied}")
        return None
    if template is None or not is_owned(context, name, template):
        return None
    staying = (live for live in NODEGROUP.all(aws, context.name) if live["nodegroupName"] not in leaving)
    users = [live for live in staying if dig(live, "launchTemplate.id") == template["LaunchTemplateId"]]
    if others := sorted(live["nodegroupName"] for live in users if not names_our_template(context, live)):
        warnings.append(f"The launch template {template['LaunchTemplateName']} stays, as {', '.join(others)} uses it.")
    if users:
        return None
    planned.add(name)
    return template


def plan_template_removal(template: Json | None) -> Plan:
    """Its step has an identity of its own."""
    if template is None:
        return Plan()
    step = Step(
        action=Action.DELETE,
        summary=f"delete the launch template of node group {tags_of(template)[NAME_TAG]}",
        write=Call("ec2", "DeleteLaunchTemplate", {"LaunchTemplateId": template["LaunchTemplateId"]}),
        identity=template["LaunchTemplateId"],
    )
    return Plan(steps=[step])
