"""The network of a cluster whose spec says nothing of it, and which may or may not be ours."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._aws.optional import unless_denied
from ..._aws.services.cloudformation import find_stack, settling, stack_outputs, stuck_reasons
from ..._aws.tags import from_pairs, read_tag_options
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.plan import Plan
from ..._engine.upstream import Upstream
from ..base.context import ClusterContext
from .check import Parts, plan_damage, read_parts
from .tags import stack_tags, tag_problems, wanted_tags
from .update import update_steps


@dataclass
class ObservedImpliedNetwork:
    # None unless the stack is ours and the cluster runs in it.
    stack: Json | None = None
    parts: Parts = field(default_factory=Parts)


class ImpliedNetwork:
    """It is checked. Only `default_tags` in the options make it write or wait."""

    def __init__(self, context: ClusterContext, options: Json) -> None:
        self.context = context
        self.want = options | read_tag_options(options)
        self.label = f"network/{context.name}"

    def observe(self, upstream: Upstream) -> ObservedImpliedNetwork:
        context, unread = self.context, ObservedImpliedNetwork()
        name, check = context.ownership.name("network"), f"the network of cluster {context.name}"
        stack = unless_denied(lambda: find_stack(context.aws, name), check=check, warnings=unread.parts.warnings)
        if stack is None or not context.ownership.owns(from_pairs(stack.get("Tags"))):
            return unread
        vpc_id = stack_outputs(stack).get("VpcId")
        if vpc_id == dig(context.describe(), "resourcesVpcConfig.vpcId"):
            return ObservedImpliedNetwork(stack, read_parts(context.aws, stack))
        # A stack may show no outputs during an operation. It is judged once that has ended.
        return ObservedImpliedNetwork(stack) if vpc_id is None and settling(stack) else unread

    def plan(self, observed: ObservedImpliedNetwork) -> Plan:
        plan = plan_damage(observed.parts, observed.parts.layout)
        if observed.stack and "default_tags" in self.want:
            plan.extend(self._plan_tags(observed.stack))
        return plan

    def _plan_tags(self, stack: Json) -> Plan:
        """A busy stack is waited for even if it shows the tags, as its update may yet be rolled back."""
        live, ownership = stack_tags(stack), self.context.ownership
        steps = update_steps(stack, wanted_tags(self.want, live, ownership))
        refusals = [*stuck_reasons(stack), *tag_problems(self.want, live, ownership)] if steps else []
        return Plan(steps=[*settling(stack), *steps], refusals=refusals)
