"""Destroy takes its kinds from the registry, and its first plan shows what it will write."""

import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.calls import Call
from ansible_collections.converge.eks.plugins.module_utils._aws.session import Aws
from ansible_collections.converge.eks.plugins.module_utils._engine.journal import Journal
from ansible_collections.converge.eks.plugins.module_utils._engine.plan import Action, Plan, Step
from ansible_collections.converge.eks.plugins.module_utils._engine.planner import plan_all
from ansible_collections.converge.eks.plugins.module_utils._engine.run import Run
from ansible_collections.converge.eks.plugins.module_utils._resources import registry
from ansible_collections.converge.eks.plugins.module_utils._resources.base.context import ClusterContext
from ansible_collections.converge.eks.plugins.module_utils._resources.base.gateway import Gateway
from ansible_collections.converge.eks.plugins.module_utils._resources.base.resource import BaseResource
from ansible_collections.converge.eks.plugins.module_utils._resources.nodegroup.resource import Nodegroup
from ansible_collections.converge.eks.plugins.module_utils._workflows.command.command import Command
from ansible_collections.converge.eks.plugins.module_utils._workflows.teardown import destroy as workflow

from tests.support.modules import REGION

DESTROY = {"cluster_name": "shop", "confirm": "shop"}
SPEC = {
    "name": "shop",
    "nodegroups": [{"name": "a"}],
    "fargate_profiles": [{"name": "jobs", "selectors": [{"namespace": "jobs"}]}],
}


class NamedGroup(BaseResource):
    """A kind outside EKS that teardown has never heard of: security groups with a certain name."""

    spec_key, label_prefix, noun = "named_groups", "named_group", "named group"

    @classmethod
    def to_purge(cls, context):
        return [{"name": f"{context.name}-extra"}]

    def find(self, observed):
        groups = self.context.aws.collect("ec2", "DescribeSecurityGroups", "SecurityGroups")
        return next((group for group in groups if group["GroupName"] == self.name), None)

    def delete(self, observed, live):
        write = Call("ec2", "DeleteSecurityGroup", {"GroupId": live["GroupId"]})
        return Plan(steps=[Step(action=Action.DELETE, summary=f"delete {self.title}", write=write)])


def new_task(**settings):
    aws = Aws({"region": REGION})
    return Run(gateway=Gateway(aws), retrier=aws.retrier, **settings), ClusterContext(aws, "shop")


def operations(box):
    return [call.operation for call in box.writes()]


@pytest.mark.parametrize(
    ("blocks", "order"),
    [(False, ["DeleteCluster", "DeleteSecurityGroup"]), (True, ["DeleteSecurityGroup", "DeleteCluster"])],
)
def test_new_kind_is_destroyed_where_it_says(run, box, given, make_cluster, monkeypatch, blocks, order):
    before, ec2 = box.inventory(), box.client("ec2")
    vpc_id = make_cluster()["resourcesVpcConfig"]["vpcId"]
    ec2.create_security_group(GroupName="shop-extra", Description="extra", VpcId=vpc_id)
    monkeypatch.setattr(NamedGroup, "blocks_cluster_deletion", blocks)
    monkeypatch.setattr(registry, "KINDS", (*registry.KINDS, NamedGroup))
    run("eks_destroy", **DESTROY)
    assert (operations(box), box.inventory()) == (order, before)


@pytest.mark.parametrize(
    ("module", "options"),
    [("eks_destroy", DESTROY), ("eks_cluster", {"name": "shop", "state": "absent", "cascade": True})],
)
def test_step_that_a_kind_adds_to_its_deletion_is_taken(run, box, make_cluster, monkeypatch, module, options):
    make_cluster(nodegroups=["a"])
    delete = Nodegroup.delete

    def tagging_first(self, observed, live):
        write = Call("eks", "TagResource", {"resourceArn": live["nodegroupArn"], "tags": {"drained": "yes"}})
        steps = [] if "drained" in live["tags"] else [Step(action=Action.TAG, summary="mark it", write=write)]
        return Plan(steps=steps).extend(delete(self, observed, live))

    monkeypatch.setattr(Nodegroup, "delete", tagging_first)
    run(module, **options)
    assert operations(box) == ["TagResource", "DeleteNodegroup", "DeleteCluster"]


def test_plan_is_repeatable_and_shows_every_write(run, box, kube, monkeypatch):
    empty = box.inventory()
    run("eks_provision", spec=SPEC)
    service = {"metadata": {"name": "web"}, "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}
    kube("shop").create("/api/v1/namespaces/shop/services", service)
    task, context = new_task(wait=False)
    graph = workflow.build_destruction(task, context, DESTROY)
    graphs = (graph, graph, workflow.build_destruction(task, context, DESTROY))
    first, second, rebuilt = (plan_all(task.gateway, each) for each in graphs)
    assert first == second == rebuilt

    recorded = []
    monkeypatch.setattr(Journal, "record", lambda _self, label, step: recorded.append((label, step)))
    workflow.destroy(Command("destroy", task, context, DESTROY), DESTROY)
    task.gateway.close()
    planned, written = ({(label, step.key) for label, step in steps if step.write} for steps in (first.steps, recorded))
    assert written <= planned  # The controller deletes the security group of its load balancer itself.
    assert (task.wait, box.inventory()) == (False, empty)
