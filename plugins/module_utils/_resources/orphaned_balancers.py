"""The load balancers and target groups that a cluster's controllers made and did not remove."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from .._aws.balancers import Balancer, load_balancers, target_groups
from .._aws.ec2 import filters
from .._aws.updates import Disappears
from .._engine.compare import dig
from .._engine.steps import Change, Plan, Step
from .network_claims import is_controllers
from .site import Site, describe_cluster


@dataclass
class Orphans:
    cluster_exists: bool
    found: list[Balancer] = field(default_factory=list)
    kept: list[Balancer] = field(default_factory=list)


class OrphanedBalancers:
    """They go after the cluster, when no controller is left to create them again."""

    def __init__(self, site: Site, *, covered: Callable[[], set[str]]) -> None:
        self.site = site
        self.label = f"load_balancers/{site.name}"
        self._covered = covered
        self._vpc_id = dig(site.live(), "resourcesVpcConfig.vpcId")

    def observe(self) -> Orphans:
        aws, name = self.site.aws, self.site.name
        orphans = Orphans(cluster_exists=self.site.live(fresh=True) is not None)
        covered = self._covered() if orphans.cluster_exists else set()
        balancers = load_balancers(aws)
        tagged = [each for each in balancers if is_controllers(each.tags, name) and each.hostname not in covered]
        staying = {each.deletion.request.get("LoadBalancerArn") for each in balancers if each not in tagged}
        # Attached to none, a target group may still be one that a live controller is about to remove.
        tagged += [group for group, users in target_groups(aws) if is_controllers(group.tags, name) and staying.isdisjoint(users) and (users or not covered)]
        for each in tagged:
            (orphans.found if self._is_home(each.vpc_id) else orphans.kept).append(each)
        return orphans

    def _is_home(self, vpc_id: str) -> bool:
        """A cluster of the same name that EKS does not run sets the same tags. With ours gone, only its nodes give it away."""
        if self._vpc_id:
            return bool(vpc_id == self._vpc_id)
        nodes = filters(vpc_id=[vpc_id], tag_key=[f"kubernetes.io/cluster/{self.site.name}"], instance_state_name=["pending", "running"])
        return not self.site.aws.collect("ec2", "DescribeInstances", "Reservations", Filters=nodes)

    def plan(self, have: Orphans) -> Plan:
        plan = Plan(
            warnings=[f"The {each.title} is tagged for {self.site.name}, but seems to serve another cluster of that name, so it is kept." for each in have.kept]
        )
        if have.cluster_exists:
            gone = Disappears(describe_cluster(self.site.name), "cluster")
            plan.steps.append(Step(action="wait", summary="wait until the cluster is gone, then look for its load balancers", wait=gone, minutes=40))
        plan.steps += [
            Step(action="delete", summary=f"delete {each.title}", write=each.deletion, changes=(Change(each.title, "present", "absent"),))
            for each in have.found
        ]
        return plan
