"""The load balancers and target groups that a cluster's controllers made and did not remove."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._aws.optional import unless_denied
from ..._aws.services.ec2_ownership import AUTO_MODE_TAG, home_vpcs, is_controllers
from ..._aws.services.elb import Balancer, load_balancers, target_groups
from ..._common.parallel import in_parallel
from ..._engine.plan import Action, Change, Plan, Step
from ..._engine.upstream import Upstream
from ..._resources.base.cluster_child import cluster_leaving
from ..._resources.base.context import ClusterContext
from ..._resources.network.occupants import hostnames_going


@dataclass
class Orphans:
    cluster_exists: bool
    found: list[Balancer] = field(default_factory=list)
    # Those that their controllers are asked to delete.
    covered: list[Balancer] = field(default_factory=list)
    kept: list[Balancer] = field(default_factory=list)
    protected: list[Balancer] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class OrphanedBalancers:
    """Destroy looks for them twice.

    Before the cluster goes, its VPC is sure to be known. Afterwards, no controller is left to create one again.
    """

    def __init__(self, context: ClusterContext, *, is_last: bool = False) -> None:
        self.context = context
        self.label = f"load_balancers/{context.name}"
        self._is_last = is_last

    def observe(self, upstream: Upstream) -> Orphans:
        aws, name = self.context.aws, self.context.name
        orphans = Orphans(cluster_exists=self.context.describe(fresh=self._is_last or upstream.is_applying) is not None)
        if orphans.cluster_exists == self._is_last:
            return orphans
        covered = hostnames_going(upstream, name)
        balancers = load_balancers(aws)
        tagged = [each for each in balancers if is_controllers(each.tags, name) and each.hostname not in covered]
        orphans.covered = [each for each in balancers if each.hostname in covered]
        staying = {each.deletion.request.get("LoadBalancerArn") for each in balancers if each not in tagged}
        # A target group without a load balancer may be one that a live controller is about to remove.
        tagged += [
            group
            for group, users in target_groups(aws)
            if is_controllers(group.tags, name) and staying.isdisjoint(users) and (users or not covered)
        ]
        # Another cluster of the same name, which EKS does not run, sets the same tags.
        homes = home_vpcs(aws, name) if tagged else set()
        for each in tagged:
            (orphans.found if each.vpc_id in homes else orphans.kept).append(each)
        if not upstream.is_applying:  # Later, AWS's own refusal names the protection.
            check = "whether the cluster's load balancers have deletion protection"
            protected = unless_denied(
                lambda: self._protected(balancers, covered), check=check, warnings=orphans.warnings
            )
            orphans.protected = protected or []
        return orphans

    def _protected(self, balancers: list[Balancer], covered: set[str]) -> list[Balancer]:
        """Those with deletion protection, among all that a controller, Auto Mode or this task would delete."""
        aws, name = self.context.aws, self.context.name
        tagged = [each for each in balancers if is_controllers(each.tags, name) or each.tags.get(AUTO_MODE_TAG) == name]
        homes = home_vpcs(aws, name) if tagged else set()
        going = [each for each in balancers if each.hostname in covered or (each in tagged and each.vpc_id in homes)]
        verdicts = in_parallel(lambda each: each.is_protected(aws), going)
        return [each for each, is_protected in zip(going, verdicts, strict=True) if is_protected]

    def plan(self, observed: Orphans) -> Plan:
        plan = Plan(
            warnings=[
                (
                    f"The {each.title} is tagged for {self.context.name}, "
                    "but nothing shows that its VPC was that cluster's, so it is kept."
                )
                for each in observed.kept
            ]
        )
        plan.warnings += observed.warnings
        plan.refusals += [
            f"The cluster's {each.title} has deletion protection. Set deletion_protection.enabled=false on it, "
            "and in the annotation of its Service or Ingress if it is set there."
            for each in observed.protected
        ]
        if observed.cluster_exists and self._is_last:
            plan.steps.append(
                cluster_leaving(self.context.name, "wait until the cluster is gone, then look for its load balancers")
            )
        plan.steps += map(_deletion, observed.found)
        plan.possible_steps = [_deletion(each) for each in observed.covered]
        if observed.covered:
            plan.possible_writes = {"DeleteTargetGroup": "delete the target groups that its controllers leave"}
        return plan


def _deletion(balancer: Balancer) -> Step:
    return Step(
        action=Action.DELETE,
        summary=f"delete {balancer.title}",
        write=balancer.deletion,
        subject=balancer.address,
        changes=(Change(balancer.title, "present", "absent"),),
    )
