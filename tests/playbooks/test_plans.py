"""Saved plans through real Ansible: a fleet's file, AWX's artifacts, and the names of the variables."""

import json
import shutil

import pytest
import yaml

from sandbox.settings import ACCOUNT
from tests.support.collection import ROOT
from tests.support.modules import REGION
from tests.support.runner import launch

PROJECT = ROOT / "examples/awx/project"
SPEC = {"name": "shop", "region": REGION, "tags": {"a": "b"}}


def fleet(*names):
    hosts = {name: {"eks_cluster_arn": f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{name}"} for name in names}
    return {"all": {"hosts": hosts}}


def keys(*names):
    return [f"{ACCOUNT}/{REGION}/{name}" for name in names]


def tags(box, name):
    return box.client("eks").describe_cluster(name=name)["cluster"]["tags"]


def test_a_fleets_waves_share_one_file_which_binds_them(ansible, box, make_cluster, tmp_path):
    for name in ("blog", "shop"):
        make_cluster(name)
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump(fleet("blog", "shop")))

    def provision(*arguments, value="b", **how):
        variables = {"eks_hosts": "all", "eks_spec": {"tags": {"a": value}}}
        return ansible.playbook("converge.eks.provision", variables, "-i", "hosts.yml", *arguments, **how)

    def saved(path):
        return list(json.loads((tmp_path / path).read_text())["clusters"])

    preview = provision("-e", "eks_save_plan=plan.json eks_plan_markdown=plan.md")
    assert preview.output.count("This was a preview") == 2
    assert (saved("plan.json"), box.writes()) == (keys("blog", "shop"), [])
    assert (tmp_path / "plan.md").read_text().count("tags.a none -> b") == 2
    shutil.copy(tmp_path / "plan.json", tmp_path / "later.json")
    provision("-e", "eks_save_plan=later.json", "--limit", "shop")
    assert saved("later.json") == keys("shop")

    assert "differs from the approved" in provision("-e", "eks_plan=plan.json", value="c", succeeds=False).output
    applied = provision("-e", "eks_plan=plan.json eks_serial=2")
    assert applied.changed == 2 and "preview" not in applied.output
    assert tags(box, "blog") == tags(box, "shop") == {"a": "b"}


def test_a_sliced_previews_artifacts_bind_the_workflows_next_job(ansible, box, make_cluster):
    make_cluster("blog", tags={"a": "{{ 6 * 7 }} {% raw {# x"})
    make_cluster("shop")
    answers = {"eks_hosts": "all", "eks_serial": 2, "eks_spec": {"tags": {"a": "b"}}, "awx_workflow_job_id": 40}
    handed_on = {}
    for job, name in enumerate(("blog", "shop"), 41):
        variables = {**answers, "eks_save_plan": True, "awx_job_id": job}
        handed_on |= launch(ansible, PROJECT / "provision.yml", variables, inventory=fleet(name)).artifacts
    assert list(handed_on["eks_plan"]["clusters"]) == keys("shop")
    assert [entry["check_mode"] for entry in handed_on["eks_provision"].values()] == [True]
    variables = {**answers, **handed_on, "awx_job_id": 43}
    done = launch(ansible, PROJECT / "apply_provision.yml", variables, inventory=fleet("blog", "shop"))
    assert tags(box, "blog") == tags(box, "shop") == {"a": "b"}
    assert "eks_plan" not in done.artifacts


def test_a_failed_preview_publishes_a_plan_that_allows_nothing(ansible, run, make_cluster):
    make_cluster()
    variables = {"eks_spec": {**SPEC, "nodegroup": []}, "eks_save_plan": True}
    published = launch(ansible, PROJECT / "provision.yml", variables, succeeds=False).artifacts
    assert [(entry["failed"], entry["check_mode"]) for entry in published["eks_provision"].values()] == [(True, True)]
    assert not run.fails("eks_provision", spec=SPEC, plan=published["eks_plan"])["changed"]


@pytest.mark.parametrize(
    ("variables", "fragment"),
    [({"eks_plan": ""}, "did not arrive"), ({"eks_plan": {}, "eks_save_plan": True}, "eks_save_plan would make")],
)
def test_the_examples_last_job_neither_runs_unbound_nor_previews(ansible, variables, fragment):
    output = ansible.playbook(PROJECT / "apply_provision.yml", {"eks_spec": SPEC, **variables}, succeeds=False).output
    assert fragment in output and "converge.eks.provision :" not in output


@pytest.mark.parametrize(
    ("extra", "inventory", "project", "fragment"),
    [
        ({"save_plan": "plan.json"}, {}, {}, "save_plan is set, but converge.eks.provision does not read it"),
        ({"eks_saveplan": "plan.json"}, {"eks_save_plan": False}, {}, "Use eks_save_plan"),
        ({}, {"provision_plan": "plan.json"}, {}, "provision_plan is for the role"),
        ({"eks_plan": "plan.json", "provision_plan": ""}, {}, {}, "provision_plan is for the role"),
        ({}, {}, {"eks_fail_on_change": True}, "eks_fail_on_change is in the group_vars"),
        ({"kind": "converge.eks plan", "format": 1, "clusters": {}}, {}, {}, "Use -e eks_plan=FILE"),
        ({"provision_plan": {"changed": False}}, {}, {}, "provision_plan holds a task's result"),
        ({"eks_plan": "{{ misspelt }}"}, {}, {}, "misspelt"),
    ],
)
def test_a_plan_variable_that_would_be_lost_is_refused(ansible, box, tmp_path, extra, inventory, project, fragment):
    folder = shutil.copytree(PROJECT, tmp_path / "project")
    (folder / "group_vars").mkdir()
    (folder / "group_vars/all.yml").write_text(yaml.safe_dump(project))
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": {"vars": inventory}}))
    outcome = ansible.playbook(folder / "provision.yml", {"eks_spec": SPEC, **extra}, "-i", "hosts.yml", succeeds=False)
    assert fragment in outcome.output and not box.calls


def test_a_plan_variable_that_is_typed_as_a_flag_is_refused(ansible, box):
    outcome = ansible.playbook("converge.eks.provision", {"eks_spec": SPEC}, "-e", "eks_fail_on_change", succeeds=False)
    assert "Use -e eks_fail_on_change=true." in outcome.output and not box.calls


def test_a_role_refuses_the_playbooks_variable(ansible, box):
    role = {"ansible.builtin.include_role": {"name": "converge.eks.provision"}, "vars": {"provision_spec": SPEC}}
    output = ansible.tasks([role], "-e", "eks_save_plan=plan.json", succeeds=False).output
    assert "Use provision_save_plan." in output and not box.calls


def test_a_result_that_an_older_playbook_registers_as_the_roles_plan_is_only_warned_of(ansible, make_cluster):
    make_cluster()
    route = {"cluster_name": "shop", "region": "eu-west-1", "version": "1.33"}
    tasks = [
        {"converge.eks.eks_upgrade_info": route, "register": "upgrade_plan"},
        {
            "ansible.builtin.include_role": {"name": "converge.eks.upgrade"},
            "vars": {f"upgrade_{option}": value for option, value in route.items()},
        },
    ]
    assert "upgrade_plan holds a task's result and no saved plan" in ansible.tasks(tasks).output


def test_spec_files_with_a_space_between_them_are_refused(ansible, box, tmp_path):
    (tmp_path / "base.yml").write_text(yaml.safe_dump(SPEC))
    outcome = ansible.playbook("converge.eks.provision", None, "-e", "eks_spec_file=base.yml prod.yml", succeeds=False)
    assert "prod.yml is not read" in outcome.output and not box.calls
