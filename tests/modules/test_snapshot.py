"""The checks of an upgrade and of an audit share one read, and find every kind in the registry."""

from collections import Counter
from itertools import takewhile

import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.calls import Call
from ansible_collections.converge.eks.plugins.module_utils._common.findings import Finding
from ansible_collections.converge.eks.plugins.module_utils._common.options import STATE, number, text
from ansible_collections.converge.eks.plugins.module_utils._engine.compare import Field
from ansible_collections.converge.eks.plugins.module_utils._engine.plan import Action, Plan, Step
from ansible_collections.converge.eks.plugins.module_utils._inspect import health_aws
from ansible_collections.converge.eks.plugins.module_utils._resources import registry
from ansible_collections.converge.eks.plugins.module_utils._resources.base.resource import BaseResource
from ansible_collections.converge.eks.plugins.module_utils._workflows.export import spec as export

from tests.support.upgrades import install_addons

CHILDREN = ("a", "b", "coredns", "kube-proxy")


@pytest.fixture
def shop(box, given, make_cluster):
    make_cluster(nodegroups=["a", "b"])
    install_addons(box, given, names=["coredns", "kube-proxy"])
    box.calls.clear()


@pytest.fixture
def spec(given):
    groups = [{"name": name, "node_role": given.node_role} for name in ("a", "b")]
    return {"nodegroups": groups, "addons": [{"name": "coredns"}, {"name": "kube-proxy"}]}


def describes_before_a_write(box):
    """How often the cluster and each node group and add-on were described."""
    keys = {"DescribeCluster": "name", "DescribeNodegroup": "nodegroupName", "DescribeAddon": "addonName"}
    reads = takewhile(lambda call: not call.write or call.is_for_lock, list(box.calls))
    return Counter(call.params[keys[call.operation]] for call in reads if call.operation in keys)


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("eks_health_info", {}),
        ("eks_upgrade_info", {"version": "1.35"}),
        ("eks_upgrade", {"version": "1.35", "check": True}),
        ("eks_audit_info", {}),
    ],
)
def test_checks_describe_everything_once(run, box, shop, module, options):
    run(module, cluster_name="shop", **options)
    assert describes_before_a_write(box) == dict.fromkeys(("shop", *CHILDREN), 1)


@pytest.mark.parametrize("version", ["1.33", "1.35"])
def test_an_audit_plans_its_spec_from_the_same_read(run, box, shop, spec, version):
    result = run("eks_audit_info", cluster_name="shop", spec={**spec, "version": version})
    assert result["cluster"]["drifted"] is (version == "1.35")
    assert describes_before_a_write(box) == dict.fromkeys(("shop", *CHILDREN), 1)


@pytest.mark.parametrize("module", ["eks_upgrade", "eks_provision"])
def test_an_upgrade_reads_once_for_each_of_its_two_plans_and_once_at_its_first_gate(run, box, shop, spec, module):
    options = {"version": "1.34"} if module == "eks_upgrade" else {"spec": {**spec, "version": "1.34"}}
    assert run(module, cluster_name="shop", **options)["changed"]
    counts = describes_before_a_write(box)
    assert {name: counts[name] for name in CHILDREN} == dict.fromkeys(CHILDREN, 3)


def test_an_audit_reads_the_role_of_an_access_entry_once(run, box, make_cluster):
    make_cluster()
    arn = box.client("iam").create_role(RoleName="dev", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    box.advance(60)
    box.client("eks").create_access_entry(clusterName="shop", principalArn=arn)
    box.calls.clear()
    run("eks_audit_info", cluster_name="shop")
    assert [call.params["RoleName"] for call in box.calls if call.operation == "GetRole"] == ["dev"]


class LogGroup(BaseResource):
    """A kind outside EKS, which no product file names."""

    spec_key, label_prefix, noun = "log_groups", "log_group", "log group"
    options = {"name": text(required=True), "retention_days": number(), **STATE}  # noqa: RUF012
    fields = (Field("retention_days", "retentionInDays"),)
    reports_health = True

    @staticmethod
    def _all(context):
        return context.aws.collect("logs", "DescribeLogGroups", "logGroups", logGroupNamePrefix=f"{context.name}-")

    @classmethod
    def to_purge(cls, context):
        return [{"name": live["logGroupName"]} for live in cls._all(context)]

    def find(self, observed):
        return next((live for live in self._all(self.context) if live["logGroupName"] == self.name), None)

    def update(self, observed, live):
        days = self.want.get("retention_days")
        if days in (None, live.get("retentionInDays")):
            return Plan()
        write = Call("logs", "PutRetentionPolicy", {"logGroupName": self.name, "retentionInDays": days})
        return Plan(steps=[Step(action=Action.UPDATE, summary="set its retention", write=write)])

    def health_issues(self, live):
        return [] if "retentionInDays" in live else [Finding("NeverExpires", self.label, "It keeps logs for ever.")]


def test_a_new_kind_is_found_by_health_audit_and_export(run, box, make_cluster, monkeypatch):
    for module in (health_aws, export):
        monkeypatch.setattr(module, "KINDS", (*registry.KINDS, LogGroup))
    monkeypatch.setitem(registry.BY_SPEC_KEY, LogGroup.spec_key, LogGroup)
    monkeypatch.setattr("tests.support.modules.missing_actions", lambda _calls: set())
    make_cluster()
    for name in ("shop-api", "shop-web", "other-web"):
        box.client("logs").create_log_group(logGroupName=name)
    box.client("logs").put_retention_policy(logGroupName="shop-api", retentionInDays=7)

    issue = {"resource": "log_group/shop-web", "code": "NeverExpires", "message": "It keeps logs for ever."}
    assert run("eks_health_info", cluster_name="shop")["issues"] == [issue]
    findings = run("eks_audit_info", cluster_name="shop")["findings"]
    assert [each["severity"] for each in findings if issue.items() <= each.items()] == ["critical"]
    spec = run("eks_cluster_info", name="shop", export=True)["clusters"][0]["spec"]
    assert spec["log_groups"] == [{"name": "shop-api", "retention_days": 7}, {"name": "shop-web"}]
