"""The real ansible-playbook and ansible commands, and the tasks behind the roles."""

import json

import pytest
import yaml

from tests.support.contract import converges, refuses


@pytest.fixture
def spec(given):
    return {
        "name": "shop",
        "region": "eu-west-1",
        "version": "1.33",
        "role_arn": given.cluster_role,
        "subnets": given.subnets,
        "nodegroups": [{"name": "general", "node_role": given.node_role, "labels": {"tier": "general"}}],
        "addons": [{"name": "vpc-cni"}, {"name": "coredns", "configuration_values": {"replicaCount": 3}}],
    }


def test_whole_life_through_the_playbooks(ansible, box, spec, tmp_path):
    spec["kubeconfig"] = {"path": str(tmp_path / "config"), "context": "shop"}
    preview = ansible.playbook("converge.eks.provision", {"eks_spec": spec}, "--check", "--diff")
    assert "  +   nodegroup/general " in preview.output and "+++ after" not in preview.output
    assert box.writes() == []
    assert ansible.playbook("converge.eks.provision", {"eks_spec": spec}).changed == 1
    assert yaml.safe_load((tmp_path / "config").read_text())["current-context"] == "shop"
    assert (
        ansible.playbook(
            "converge.eks.provision", {"eks_spec": yaml.safe_dump(spec), "eks_region": "", "eks_aws": ""}
        ).changed
        == 0
    )
    assert '"a": "b"' in ansible.adhoc("eks_cluster", "name=shop region=eu-west-1 tags=a=b").output
    assert (
        ansible.playbook(
            "converge.eks.destroy", {"eks_cluster_name": "shop", "eks_region": "eu-west-1", "eks_confirm": "shop"}
        ).changed
        == 1
    )
    assert box.client("eks").list_clusters()["clusters"] == []


@pytest.mark.parametrize("mistake", [{}, {"nodegroup": []}, {"zonal_shift": "maybe"}])
def test_secrets_in_a_spec_reach_no_output(ansible, spec, mistake):
    text = json.dumps(
        {
            **spec,
            **mistake,
            "access_key": "AKIDEXAMPLE",
            "aws_secret_key": "never-to-be-seen",
            "kubernetes": {"api_key": "nor-this", "kubeconfig": {"a": "nor-that"}},
        }
    )
    outcome = ansible.playbook("converge.eks.provision", {"eks_spec": text}, "--check", "-vvvv", succeeds=not mistake)
    assert not [secret for secret in ("never-to-be-seen", "nor-this", "nor-that") if secret in outcome.output]
    assert "Traceback" not in outcome.output


def test_action_group_carries_connection_options(ansible, make_cluster):
    make_cluster()
    info = {
        "converge.eks.eks_cluster_info": {"name": "shop"},
        "register": "found",
        "failed_when": "found.clusters | length != 1",
    }
    assert (
        ansible.tasks(
            [{"block": [info], "module_defaults": {"group/converge.eks.eks": {"region": "eu-west-1"}}}]
        ).changed
        == 0
    )


def test_provision_and_destroy_keep_the_promises(run, box, spec, tmp_path):
    spec["kubeconfig"] = {"path": str(tmp_path / "config"), "context": "shop"}
    converges(run, box, "eks_provision", {"spec": spec})
    raised = converges(run, box, "eks_provision", {"spec": {**spec, "version": "1.34", "logging": ["api"]}})
    assert (raised["cluster"]["version"], raised["nodegroups"][0]["version"]) == ("1.34", "1.34")
    converges(run, box, "eks_destroy", {"spec": spec, "confirm": "shop"})
    assert not yaml.safe_load((tmp_path / "config").read_text())["contexts"]


@pytest.mark.parametrize(
    ("change", "options", "fragment"),
    [
        ({"node_groups": []}, {}, 'nearest valid one is "nodegroups"'),
        ({"addons": [{"name": "coredns", "configuration_values": {"replicas": 2}}]}, {}, "replicas"),
        ({"addons": {"name": "coredns"}}, {}, "must be a list"),
        ({"state": "absent"}, {}, "converge.eks.destroy"),
        ({}, {"cluster_name": "other"}, 'both as "other"'),
        ({"region": "us-east-1"}, {}, 'both as "eu-west-1"'),
        ({}, {"account_id": "999999999999"}, "eks_account_id is 999999999999"),
        ({}, {"connection": {"profil": "x"}}, "eks_aws.profile"),
    ],
)
def test_whole_spec_is_checked_before_the_first_write(run, box, spec, change, options, fragment):
    refuses(run, box, "eks_provision", {"spec": {**spec, **change}, **options}, fragment)


@pytest.mark.parametrize("confirm", ["", "yes"])
def test_destroy_needs_the_name_again(run, box, make_cluster, confirm):
    make_cluster()
    refuses(run, box, "eks_destroy", {"cluster_name": "shop", "confirm": confirm}, "eks_confirm")


def test_destroy_refuses_a_misspelt_spec(run, box, make_cluster):
    make_cluster()
    refuses(
        run,
        box,
        "eks_destroy",
        {"spec": {"name": "shop", "profle": "staging"}, "confirm": "shop"},
        'nearest valid one is "profile"',
    )


def test_undefined_variable_does_not_switch_a_guard_off(ansible, box, make_cluster):
    make_cluster()
    variables = {
        "eks_cluster_name": "shop",
        "eks_region": "eu-west-1",
        "eks_confirm": "shop",
        "eks_account_id": "{{ misspelt }}",
    }
    assert "misspelt" in ansible.playbook("converge.eks.destroy", variables, succeeds=False).output
    assert box.writes() == []
