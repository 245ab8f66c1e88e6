"""The network of a cluster whose spec says nothing of it, and which may or may not be ours."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from ..._aws.optional import unless_denied
from ..._aws.services.cloudformation import find_stack, settling, stack_outputs, stuck_reasons
from ..._aws.tags import Tags, from_pairs, read_tag_options
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.plan import Plan
from ..._engine.upstream import Upstream
from ..base.context import ClusterContext
from .check import Parts, plan_damage, read_parts
from .endpoint_plan import review_endpoints
from .endpoint_survey import Survey, survey_endpoints
from .internet import internet_problems
from .layout import Layout
from .subnet_tags import count_problems, plan_tag_damage, read_tags_on_subnets
from .tags import stack_tags, tag_problems, wanted_tags
from .update import update_steps


@dataclass
class ObservedImpliedNetwork:
    # None unless the stack is ours and the cluster runs in it.
    stack: Json | None = None
    parts: Parts = field(default_factory=Parts)
    survey: Survey = field(default_factory=Survey)
    on_subnets: dict[str, Tags] = field(default_factory=dict)


class ImpliedNetwork:
    """It is checked. Only `default_tags` in the options make it write or wait."""

    def __init__(self, context: ClusterContext, options: Json) -> None:
        self.context = context
        self.want = options | read_tag_options(options)
        self.label = f"network/{context.name}"

    def observe(self, upstream: Upstream) -> ObservedImpliedNetwork:
        context, unread = self.context, ObservedImpliedNetwork()
        name, check = context.ownership.name("network"), f"the network of cluster {context.name}"
        read = partial(find_stack, context.aws, name)
        is_only_checked = "default_tags" not in self.want
        stack = unless_denied(read, check=check, warnings=unread.parts.warnings) if is_only_checked else read()
        if stack is None or not context.ownership.owns(from_pairs(stack.get("Tags"))):
            return unread
        vpc_id = stack_outputs(stack).get("VpcId")
        if vpc_id == dig(context.describe(), "resourcesVpcConfig.vpcId"):
            parts = read_parts(context.aws, stack)
            layout, outputs = parts.layout, stack_outputs(stack)
            survey = survey_endpoints(context.aws, self.want, layout, layout, outputs=outputs, parts=parts)
            return ObservedImpliedNetwork(stack, parts, survey, read_tags_on_subnets(context.aws, parts))
        # A stack may show no outputs during an operation. It is judged once that has ended.
        return ObservedImpliedNetwork(stack) if vpc_id is None and settling(stack) else unread

    def plan(self, observed: ObservedImpliedNetwork) -> Plan:
        parts, layout = observed.parts, observed.parts.layout
        plan = plan_damage(parts, layout).extend(plan_tag_damage(parts, layout, observed.on_subnets))
        plan.extend(review_endpoints(self.want, layout, layout, observed.survey, parts))
        plan.refusals += internet_problems(self.want, layout)
        if observed.stack and "default_tags" in self.want:
            plan.extend(self._plan_tags(observed.stack, layout))
        return plan

    def _plan_tags(self, stack: Json, layout: Layout) -> Plan:
        """A busy stack is waited for even if it shows the tags, as its update may yet be rolled back."""
        live, ownership = stack_tags(stack), self.context.ownership
        tags = wanted_tags(self.want, live, ownership)
        steps = update_steps(stack, tags)
        problems = [*stuck_reasons(stack), *tag_problems(self.want, live, ownership), *count_problems(layout, tags)]
        refusals = problems if steps else []
        return Plan(steps=[*settling(stack), *steps], refusals=refusals)
