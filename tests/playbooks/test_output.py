"""What a whole-cluster run prints, and what a play around it sees."""

import json
import re

from sandbox import Fault
from sandbox.settings import ACCOUNT
from tests.support.collection import ROOT
from tests.support.modules import REGION
from tests.support.runner import launch

SHOP = f"shop (account {ACCOUNT}, {REGION})"
SPEC = {"name": "shop", "region": REGION}
GATE = {"provision_plan_markdown": "p.md", "provision_fail_on_change": True}


def provision(spec, **keywords):
    role = {"ansible.builtin.import_role": {"name": "converge.eks.provision"}}
    return {**role, **keywords, "vars": {"provision_spec": {**SPEC, **spec}, **keywords.get("vars", {})}}


def holds(*conditions):
    return {"ansible.builtin.assert": {"that": list(conditions), "quiet": True}}


def test_an_error_after_a_write_prints_once_and_the_recap_counts_both(ansible, box, make_cluster):
    make_cluster()
    box.faults.add(Fault("CreateAddon", error="InvalidParameterException", message="{{ 6 * 7 }}\x1b[2J"))
    spec = {**SPEC, "tags": {"a": "b"}, "addons": [{"name": "vpc-cni"}]}
    output = ansible.playbook("converge.eks.provision", {"eks_spec": spec}, succeeds=False).output
    assert output.count(f"{SHOP}: 1 to add, 1 to change") == 1
    assert output.index("1 to add") < output.index("\n[shop] cluster/shop | set the tags a | step 1 of 2, done")
    assert f"ERROR: provision failed for {SHOP}.\naddon/vpc-cni: Could not install" in output
    assert output.count("{{ 6 * 7 }} [2J") == output.count("InvalidParameterException") == 1
    assert "The role's last task fails.)\nchanged: [localhost]" in output
    assert not re.search(r"Origin:|main\.yml|traceback|\[ERROR\]", output)
    assert re.search(r"changed=1 +unreachable=0 +failed=1 +skipped=0 +rescued=0 +ignored=0", output)


def test_a_play_can_rescue_or_ignore_the_roles_failure(ansible, box, make_cluster):
    make_cluster()
    box.faults.add(Fault("TagResource", error="BadRequestException", message="{{ 6 * 7 }}", times=None))
    failed = ("provision_result is failed", "'6 * 7' in provision_result.msg", "provision_result.steps == []")
    tasks = [
        {
            "block": [provision({"tags": {"a": "b"}}), holds("false")],
            "rescue": [holds(*failed, "ansible_failed_result.msg == provision_result.msg")],
        },
        provision({"tags": {"a": "b"}}, ignore_errors=True),
        holds(*failed),
        provision({}),
        holds("provision_result is not failed", "provision_result.cluster.name == 'shop'"),
    ]
    assert re.search(r"failed=0 .* rescued=1 +ignored=1", ansible.tasks(tasks).output)


def test_a_failure_is_not_lost_where_the_roles_last_task_would_miss_it(ansible, box, make_cluster):
    make_cluster()
    wrong, passed = {"nodegroup": []}, {"outcome": {"shop": {"failed": False}}}
    included = {"ansible.builtin.include_role": {"name": "converge.eks.provision"}}
    failing = [
        provision(wrong, when="provision_result is not defined"),
        provision(wrong, when="again", vars={"again": "{{ provision_result is failed }}"}),
        provision({"tags": {"a": "b"}}, when="'p.md' is not exists", vars=GATE),
        {**included, "vars": {"provision_spec": {**SPEC, **wrong}, "provision_result": passed}},
    ]
    told = holds("ansible_failed_result.msg is search('nodegroups|would write')", "provision_result is failed")
    tasks = [{"block": [each], "rescue": [told]} for each in failing]
    tasks.append({**included, "vars": {"provision_spec": SPEC, "provision_result": "mine"}})
    assert re.search(r"failed=0 .* rescued=4", ansible.tasks(tasks).output)
    variables = {"eks_spec": {**SPEC, **wrong}, "provision_result": passed}
    assert ansible.playbook("converge.eks.provision", variables, succeeds=False).output.count("nodegroups") == 1


def test_a_host_that_fails_outside_the_module_does_not_cost_its_wave_the_artifacts(ansible, make_cluster):
    make_cluster()
    hosts = {"all": {"hosts": {"right": {}, "wrong": {"eks_progress": "{{ misspelt }}"}}}}
    variables = {"eks_spec": SPEC, "eks_hosts": "all", "eks_serial": 2}
    job = launch(ansible, ROOT / "playbooks/provision.yml", variables, inventory=hosts, succeeds=False)
    assert not job.artifacts["eks_provision"][f"{ACCOUNT}/{REGION}/shop"]["failed"]


def test_the_plan_shows_without_progress_but_not_under_no_log(ansible, make_cluster, tmp_path):
    make_cluster()
    tasks = [
        provision({"tags": {"quiet": "b"}}, vars={"eks_progress": False}),
        provision({"tags": {"hidden": "b"}}, no_log=True),
        {"converge.eks.eks_provision": {"spec": {**SPEC, "tags": {"preview": "b"}}}, "check_mode": True},
        {"converge.eks.eks_provision": {"spec": {**SPEC, "tags": {"detached": "b"}}}, "async": 120, "poll": 1},
    ]
    output = ansible.tasks(tasks, env={"ANSIBLE_ASYNC_DIR": str(tmp_path / "async")}).output
    assert re.findall(r"^  ~   cluster/shop   tags\.(\w+)", output, re.MULTILINE) == ["quiet", "preview", "detached"]
    assert "[shop]" not in output


def test_audit_and_export_name_the_cluster_and_fail_once(ansible, make_cluster):
    make_cluster()
    (ansible.folder / "hosts.json").write_text(
        json.dumps({"all": {"hosts": {"right": {}, "wrong": {"eks_account_id": "999999999999"}}}})
    )
    variables = {"eks_spec": SPEC, "eks_hosts": "all", "eks_serial": 2, "eks_report_dir": "r", "eks_spec_path": "s/"}
    for playbook in ("audit", "export"):
        output = ansible.playbook(f"converge.eks.{playbook}", variables, "-i", "hosts.json", succeeds=False).output
        assert f"\n{SHOP}: " in output and f"shop (account 999999999999, {REGION})" in output
        assert output.count("The credentials are for") == 1
        assert not re.search(r"Origin:|traceback|\[ERROR\]", output)
