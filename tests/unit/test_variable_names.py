"""Which variables count as slips for the collection's, and which plays come before its playbook."""

import re

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible_collections.converge.eks.plugins.module_utils._spec.read import SPEC
from ansible_collections.converge.eks.plugins.plugin_utils._play import imports, names
from ansible_collections.converge.eks.plugins.plugin_utils._play.plan_names import near_misses, without_value

from tests.support.collection import ROOT


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *(
            (name, "account_id")
            for name in (
                "eks_acount_id",
                "eks_accountid",
                "eksAccountId",
                "eks-account-id",
                "eks_accuont_id",
                "EKS_ACCOUNT_ID",
                "esk_account_id",
                "eks_account",
            )
        ),
        ("eks_regoin", "region"),
        ("eks_verison", "version"),
        ("eks_host", "hosts"),
        ("eks_canery", "canary"),
    ],
)
def test_a_slip_is_found(name, meant):
    assert names.misspellings(DataLoader(), {name: "1"}, "upgrade", "eks") == {name: meant}


def test_a_users_own_variables_and_all_of_ours_are_left_alone():
    own = (
        "aws_account_id ecs_account_id eks_account_name eks_account_id_prod eks_aws_account_id eks_azs eks_vpc_id "
        "eks_cluster_role"
    )
    ours = [name for path in (ROOT / "playbooks").glob("*.yml") for name in re.findall(r"\beks_\w+", path.read_text())]
    variables = dict.fromkeys([*own.split(), *ours, *(f"eks_{fact}" for fact in names.HOST_FACTS), "eks_account"], "1")
    variables |= {"eks_account_ids": ["1"], "eks_regions": ["eu-west-1"], "registry": "{{ eks_account }}.example.com"}
    for entry in (*names.ROLES, "export"):
        assert names.misspellings(DataLoader(), variables, entry, "eks") == {}


@pytest.mark.parametrize("entry", [*names.ROLES, "export"])
def test_the_known_names_are_those_that_the_playbook_reads(entry):
    read = set(re.findall(r"'eks_(\w+)'", (ROOT / "playbooks" / f"{entry}.yml").read_text()))
    assert set(names.options_of(DataLoader(), entry)) == read


def test_the_copy_of_the_specs_keys_is_current():
    assert set(SPEC) == names.SPEC_KEYS


def test_only_an_unused_key_in_the_specs_own_file_is_stray(tmp_path):
    (tmp_path / "shop.yml").write_text(
        "eks_spec:\n  region: '{{ region }}'\nregion: eu-west-1\nnodegroups: []\nteam: web\n"
    )
    (tmp_path / "all.yml").write_text("subnets: []\n")
    variables = {
        name: value for path in tmp_path.glob("*.yml") for name, value in DataLoader().load_from_file(str(path)).items()
    }
    assert names.stray_spec_keys(variables, "eks_spec") == ["nodegroups"]


OURS, THEIRS = {"import_playbook": "converge.eks.provision"}, {"hosts": "all"}


@pytest.mark.parametrize(
    ("command", "plays", "is_first"),
    [
        (["converge.eks.provision"], [], True),
        ([str(ROOT / "playbooks/provision.yml")], [], True),
        ([str(ROOT / "examples/awx/project/provision.yml")], [], True),
        (["site.yml"], [OURS, THEIRS], True),
        (["site.yml"], [THEIRS, OURS], False),
        (["site.yml"], [OURS, THEIRS, OURS], False),
        (["site.yml"], [{"import_playbook": "{{ chosen }}"}, OURS], False),
        (["site.yml", "converge.eks.provision"], [THEIRS], False),
        (["other.collection.provision", "converge.eks.provision"], [], False),
    ],
)
def test_whether_a_play_comes_before_the_playbook(command, plays, is_first, tmp_path, monkeypatch):
    (tmp_path / "site.yml").write_text(yaml.safe_dump(plays))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ansible.context.CLIARGS", {"args": command})
    assert imports.is_first_play(DataLoader(), "provision") == is_first


A_PLAN = {"kind": "converge.eks plan", "clusters": {"shop": {"command": "provision"}}}


@pytest.mark.parametrize(
    ("meant", "slips"),
    [
        ("save_plan", "eks_saveplan eks_save_paln EKS_SAVE_PLAN eks-save-plan esk_save_plan eks_saved_plan save_plan"),
        ("save_plan", "eks_plan_file eks_plan_path eks_plan_out eks_planfile upgrade_save_plan provision_saveplan"),
        ("plan_markdown", "eks_plan_markdwon eks_plan_md eks_markdown plan_markdown eks_plan_markdown_path"),
        ("fail_on_change", "eks_fail_on_changes eks_fail_on_drift eks_failonchange fail_on_change"),
        ("plan", "eks_paln eks_pln eks_plans eksplan eks_apply_plan plan"),
    ],
)
def test_a_near_miss_of_a_plan_variable_is_found(meant, slips):
    variables = dict.fromkeys(slips.split(), "plan.json")
    assert near_misses(variables, "provision", "eks", direct=variables) == dict.fromkeys(variables, meant)


def test_ordinary_variables_and_artifacts_are_no_near_miss():
    ours = [name for path in (ROOT / "playbooks").glob("*.yml") for name in re.findall(r"\beks_\w+", path.read_text())]
    own = "eks_vlan eks_plane eks_control_plane eks_backup_plan eks_play eks_provision eks_upgrade_job_4 terraform_plan"
    variables = dict.fromkeys([*ours, *own.split(), "eks_plan_path"], "a.json")
    variables |= {"eks_plan_job_4": A_PLAN, "plan": "gold", "fail_on_change": False, "mine": "{{ eks_plan_path }}"}
    assert near_misses({**variables, "save_plan": True}, "provision", "eks", direct=variables) == {}


def test_a_role_minds_the_artifact_only_if_that_is_for_its_command():
    found = [near_misses({"eks_plan": A_PLAN}, role, role, direct=()) for role in ("provision", "destroy")]
    assert found == [{"eks_plan": "plan"}, {}]


def test_a_registered_result_is_a_near_miss_only_if_it_holds_a_plan():
    variables = {"eks_plan": {"changed": False, "hops": []}, "eks_plan_output": {"changed": True, "plan": A_PLAN}}
    assert near_misses(variables, "upgrade", "upgrade", direct=()) == {"eks_plan_output": "save_plan"}


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("eks_save_plan: true", {"eks_save_plan": "save_plan"}),
        ("eks_plan plan.json", {"eks_plan": "plan"}),
        ("fail_on_drift", {"fail_on_drift": "fail_on_change"}),
        ("the plan in eks_plan.json", {}),
    ],
)
def test_a_plan_variable_without_a_value_is_found(words, found):
    assert without_value({"_raw_params": words}, "provision", "eks") == found
