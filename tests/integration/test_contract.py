"""Every module that writes to AWS goes through a whole life here, under the same checks."""

from dataclasses import dataclass, field

import pytest
import yaml
from ansible_collections.converge.eks.plugins.module_utils._engine.compare import dig

from tests.support.collection import ROOT
from tests.support.contract import converges, is_unchanged
from tests.support.roles import make_role


@dataclass
class Life:
    identity: dict
    create: dict
    # Each edit comes with what the result must then show, by dotted path.
    edits: list
    absent: dict = field(default_factory=lambda: {"state": "absent"})


RETAG = ({"tags": {"Team Name": "pay", "costCentre": 7}, "purge_tags": True}, {"tags.Team Name": "pay", "tags.costCentre": "7", "tags.old": None})
TAGGED = {"tags": {"old": "yes", "Team Name": "shop"}}
IN_SHOP = {"cluster_name": "shop"}


def cluster(box, given):
    key = box.client("kms").create_key()["KeyMetadata"]["Arn"]
    box.client("kms").create_alias(AliasName="alias/shop", TargetKeyId=key)
    scoring = {"node_resources_fit": {"scoring_strategy": {"type": "MostAllocated", "resources": [{"name": "cpu", "weight": 2}]}}}
    return Life(
        {"name": "fresh"},
        {
            "version": 1.3,
            "role_arn": given.cluster_role.split("/")[-1],
            "subnets": given.subnets,
            "logging": ["api"],
            "authentication_mode": "CONFIG_MAP",
            **TAGGED,
        },
        [
            RETAG,
            ({"version": "1.33"}, {"version": "1.33"}),
            (
                {"logging": ["audit"], "endpoint_private_access": True, "public_access_cidrs": ["8.8.8.8/24"]},
                {"resources_vpc_config.public_access_cidrs": ["8.8.8.0/24"], "resources_vpc_config.endpoint_private_access": True},
            ),
            ({"subnets": given.public_subnets, "security_groups": [given.security_group]}, {"resources_vpc_config.security_group_ids": [given.security_group]}),
            ({"authentication_mode": "API"}, {"access_config.authentication_mode": "API"}),
            ({"encryption_key_arn": "alias/shop"}, {"encryption_config": [{"resources": ["secrets"], "provider": {"key_arn": key}}]}),
            ({"support_type": "STANDARD", "zonal_shift": True}, {"upgrade_policy.support_type": "STANDARD", "zonal_shift_config.enabled": True}),
            (
                {"auto_mode": {"node_role_arn": given.node_role}},
                {"compute_config.node_role_arn": given.node_role, "storage_config.block_storage.enabled": True},
            ),
            ({"auto_mode": {"node_pools": ["system"], "gateway_api_crds": True}}, {"compute_config.node_pools": ["system"]}),
            ({"auto_mode": False}, {"kubernetes_network_config.elastic_load_balancing.enabled": False}),
            (
                {"remote_network_config": {"remote_node_networks": [{"cidrs": ["192.168.0.0/24"]}]}},
                {"remote_network_config.remote_node_networks": [{"cidrs": ["192.168.0.0/24"]}]},
            ),
            ({"control_plane_scaling_config": {"tier": "tier-xl"}}, {"control_plane_scaling_config.tier": "tier-xl"}),
            ({"kube_api_server_config": {"event_ttl": "30m"}, "kube_scheduler_config": scoring}, {"kube_scheduler_config": scoring}),
            ({"control_plane_egress_mode": "CUSTOMER_ROUTED"}, {"resources_vpc_config.control_plane_egress_mode": "CUSTOMER_ROUTED"}),
            ({"deletion_protection": True}, {"deletion_protection": True}),
        ],
        absent={"state": "absent", "deletion_protection": False},
    )


def nodegroup(box, given):
    taint = {"key": "dedicated", "value": "web", "effect": "NoSchedule"}
    sizes = {"min_size": 2, "max_size": 9, "initial_size": 3}
    return Life(
        {**IN_SHOP, "name": "web"},
        {"node_role": given.node_role, "instance_types": ["m7i.large"], "scaling_config": sizes, "labels": {"a": 1}, "taints": [taint], **TAGGED},
        [
            RETAG,
            ({"scaling_config": {"min_size": 4}}, {"scaling_config": {"min_size": 4, "max_size": 9, "desired_size": 4}}),
            ({"scaling_config": {"desired_size": 6}}, {"scaling_config.desired_size": 6}),
            ({"labels": {"myKey": True}}, {"labels": {"myKey": "true"}}),
            ({"taints": [{**taint, "effect": "NO_EXECUTE"}]}, {"taints": [{**taint, "effect": "NO_EXECUTE"}]}),
            ({"update_config": {"max_unavailable_percentage": 30}}, {"update_config.max_unavailable_percentage": 30, "update_config.max_unavailable": None}),
            ({"update_config": {"update_strategy": "MINIMAL"}}, {"update_config": {"max_unavailable_percentage": 30, "update_strategy": "MINIMAL"}}),
            ({"node_repair_config": True, "warm_pool_config": {"min_size": 1}}, {"node_repair_config.enabled": True, "warm_pool_config.min_size": 1}),
            ({"node_repair_config": False, "warm_pool_config": False}, {"node_repair_config.enabled": False}),
        ],
    )


def addon(box, given):
    pair = {"service_account": "aws-node", "role_arn": make_role(box, "cni")}
    return Life(
        {**IN_SHOP, "name": "vpc-cni"},
        {
            "resolve_conflicts_on_create": "OVERWRITE",
            "configuration_values": {"env": {"WARM_IP_TARGET": "2"}},
            "service_account_role_arn": given.node_role,
            **TAGGED,
        },
        [
            RETAG,
            ({"pod_identity_associations": [pair]}, {"service_account_role_arn": given.node_role}),
            ({"version": "latest"}, {"service_account_role_arn": given.node_role}),
            ({"configuration_values": "env:\r\n  WARM_IP_TARGET: '5'\r\n"}, {"configuration_values": '{"env": {"WARM_IP_TARGET": "5"}}'}),
            ({"configuration_values": {}}, {"configuration_values": "{}"}),
            ({"service_account_role_arn": "none"}, {"service_account_role_arn": None}),
        ],
    )


def nodegroup_labels(box, given):
    return Life(
        {**IN_SHOP, "name": "base"}, {"labels": {"a": "1"}}, [({"labels": {"b": "2"}}, {"labels": {"a": "1", "b": "2"}})], absent={"remove_labels": ["a", "b"]}
    )


def cluster_resources(box, given):
    group = {"name": "web", "node_role": given.node_role}
    return Life(
        IN_SHOP,
        {"nodegroups": [group], "addons": [{"name": "coredns", "resolve_conflicts": "OVERWRITE"}]},
        [({"nodegroups": [{**group, "name": "web2"}], "purge": ["nodegroups"]}, {"addons": None})],
        absent={"nodegroups": [], "addons": [], "purge": ["nodegroups", "addons"]},
    )


LIVES = {f"eks_{life.__name__}": life for life in (cluster, nodegroup, addon, nodegroup_labels, cluster_resources)}
# These write to a file, or take a whole spec; their own tests hold them to the same promises.
ELSEWHERE = {"eks_kubeconfig", "eks_provision", "eks_destroy"}


@pytest.mark.parametrize("module", LIVES)
def test_module_keeps_its_promises(module, run, box, given, make_cluster):
    make_cluster(nodegroups=["base"])
    box.settings.page_size = 2
    life = LIVES[module](box, given)
    settings = dict(life.create)
    converges(run, box, module, {**life.identity, **settings})
    is_unchanged(run, box, module, life.identity)

    for edit, expected in life.edits:
        result = converges(run, box, module, {**life.identity, **edit})
        assert {path: dig(result, path) for path in expected} == expected
        # What the edit left out is still as it was set.
        settings.update(edit)
        is_unchanged(run, box, module, {**life.identity, **settings})

    converges(run, box, module, {**life.identity, **life.absent})


def test_no_module_escapes_the_contract_or_the_action_group():
    modules = {path.stem for path in (ROOT / "plugins/modules").glob("eks_*.py")}
    assert {module for module in modules if not module.endswith("_info")} == LIVES.keys() | ELSEWHERE
    assert set(yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["eks"]) == modules
