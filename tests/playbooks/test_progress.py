"""Progress lines, from the modules to the screen."""

import json
import re
import subprocess
import sys
import threading
from importlib import import_module

import ansible_runner
import pytest
from ansible_collections.converge.eks.plugins.plugin_utils._action import ModuleAction
from ansible_collections.converge.eks.plugins.plugin_utils._screen import with_host

from sandbox import Fault
from tests.support.ansible import BIN
from tests.support.collection import ROOT
from tests.support.modules import REGION

SHOP = {"cluster_name": "shop"}
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}


@pytest.fixture
def lines(tmp_path, monkeypatch):
    """Returns what modules wrote since the last call, without the heartbeats, which depend on the machine's speed."""
    path = tmp_path / "progress"
    path.touch()
    monkeypatch.setenv("CONVERGE_EKS_PROGRESS_FILE", str(path))
    with path.open() as file:
        yield lambda: [
            line for line in file.read().splitlines() if "running for" not in line and "into the task" not in line
        ]


def events(lines):
    """Whether a step's start is shown depends on how long the step lasts."""
    return [re.sub(r" after .*", "", line.split(" | ")[2]) for line in lines if ", started" not in line]


def entry(user, **keywords):
    return {"converge.eks.eks_access_entry": {"principal_arn": f"arn:aws:iam::123456789012:user/{user}"}, **keywords}


def test_only_real_work_has_lines(run, make_cluster, lines):
    make_cluster()
    run("eks_addon", **SHOP, name="eks-pod-identity-agent", check=True)
    assert lines() == []
    run("eks_addon", **SHOP, name="eks-pod-identity-agent")
    assert events(lines()) == ["step 1 of 1, done"]
    run("eks_addon", **SHOP, name="eks-pod-identity-agent")
    assert lines() == []
    run("eks_addon", **SHOP, name="metrics-server", wait=False)
    assert events(lines())[-1] == "step 1 of 1, left running"


def test_joined_updates_are_steps(run, box, make_cluster, lines):
    make_cluster(version="1.32")
    update = box.client("eks").update_cluster_version(name="shop", version="1.33")["update"]
    run("eks_update_info", **SHOP, update_id=update["id"])
    assert events(lines()) == ["step 1 of 1, done"]
    box.client("eks").update_cluster_version(name="shop", version="1.34")
    run("eks_cluster", name="shop", deletion_protection=True)
    assert events(lines())[-1] == "step 2 of 2, done"


def test_a_wait_for_health_says_what_is_wrong_but_no_secret(run, box, make_cluster, lines):
    make_cluster(nodegroups=["base"])
    box.set_health("shop", [{"code": "AccessDenied", "message": "hunter2 is wrong"}], nodegroup="base")
    run.fails("eks_health_info", **SHOP, wait=True, wait_timeout=60, session_token="hunter2")
    started, failed = lines()
    assert (
        started.startswith("[shop] cluster/shop | wait until healthy | started | ") and "******** is wrong" in started
    )
    assert failed.startswith("[shop] cluster/shop | wait until healthy | failed after ")


def test_a_line_names_the_host_only_where_that_tells_clusters_apart():
    hosts = ("localhost", "shop", "shop.eu-west-1.111122223333", "staging")
    assert [with_host("[shop] a] b", host) for host in hosts] == [
        f"[{name}] a] b" for name in ("shop", "shop", hosts[2], "shop on staging")
    ]


def test_every_module_has_the_action_plugin_that_shows_them():
    names = {
        folder: {path.stem for path in (ROOT / "plugins" / folder).glob("*.py")} for folder in ("action", "modules")
    }
    assert names["action"] == names["modules"]
    for name in names["modules"] - {"eks_audit_report", "eks_outcome"}:  # They run no module.
        plugin = import_module(f"ansible_collections.converge.eks.plugins.action.{name}")
        assert issubclass(plugin.ActionModule, ModuleAction), name


def test_a_playbook_shows_lines_unless_it_must_not(ansible, box, make_cluster, tmp_path):
    make_cluster()
    for user in ("first", "second", "hidden", "off", "on", "detached"):
        box.client("iam").create_user(UserName=user)
    box.faults.add(Fault("CreateAddon", error="InvalidParameterException", message="{{ 6 * 7 }}\x1b[2J"))
    tasks = [
        entry("{{ item }}", loop=["first", "second"], environment={"AWS_REGION": REGION}),
        entry("hidden", no_log=True),
        entry("off", vars={"eks_progress": "{{ 'False ' }}"}),
        entry("detached", poll=1, **{"async": 120}),
        entry("on", vars={"eks_progress": "maybe"}, ignore_errors=True),
        {"converge.eks.eks_addon": {}, "ignore_errors": True},
        {
            "ansible.builtin.find": {"paths": str(tmp_path), "patterns": "eks-progress-*", "recurse": True},
            "register": "left",
            "failed_when": "left.matched > 0",
        },
    ]
    defaults = {
        "group/converge.eks.eks": {**SHOP, "region": REGION},
        "converge.eks.eks_addon": {"name": "eks-pod-identity-agent"},
    }
    output = ansible.tasks(
        [{"module_defaults": defaults, "block": tasks}], env={"ANSIBLE_ASYNC_DIR": str(tmp_path / "async")}
    ).output
    shown = re.findall(r"^\[shop\] (.*\| step 1 of 1, (?!running|started).*)", output, re.MULTILINE)
    assert [re.search("first|second|eks-pod-identity-agent|$", line)[0] for line in shown] == [
        "first",
        "second",
        "eks-pod-identity-agent",
    ]
    assert "step 1 of 1, failed" in shown[-1]
    assert re.search(r"eks_progress is .*maybe.* Set it to true or false", output)
    assert len(box.writes()) == 5


def test_an_ad_hoc_run_shows_lines_through_a_pipe_as_they_happen(ansible, box, make_cluster):
    make_cluster()
    shown, was_in_time = threading.Event(), []
    box.faults.add(Fault("CreateAddon", action=lambda _call: was_in_time.append(shown.wait(30))))
    command = [
        BIN / "ansible",
        "localhost",
        "-m",
        "converge.eks.eks_addon",
        "-a",
        f"cluster_name=shop name=eks-pod-identity-agent region={REGION}",
    ]
    environment = ansible.environment(PYTHONUNBUFFERED="")
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        for line in process.stdout:
            if line.startswith("[shop] addon/eks-pod-identity-agent | "):
                shown.set()
    assert (process.returncode, was_in_time) == (0, [True])
    quiet = ansible.adhoc(
        "eks_addon", f"cluster_name=shop name=metrics-server wait=false region={REGION}", env={"EKS_PROGRESS": "no"}
    ).output
    assert "CHANGED" in quiet and "[shop]" not in quiet


def test_ansible_runner_has_each_hosts_lines_as_events(ansible, make_cluster, tmp_path):
    hosts = {make_cluster(name)["name"]: LOCAL for name in ("shop", "blog")}
    task = {
        "converge.eks.eks_addon": {
            "cluster_name": "{{ inventory_hostname }}",
            "name": "eks-pod-identity-agent",
            "region": REGION,
        }
    }
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
    inventory = {"all": {"hosts": hosts}}
    done = ansible_runner.run(
        private_data_dir=str(tmp_path),
        playbook=str(tmp_path / "play.yml"),
        inventory=inventory,
        envvars=ansible.environment(),
        quiet=True,
    )
    assert done.status == "successful"
    output = "\n".join(event.get("stdout", "") for event in done.events)
    for host in hosts:
        assert re.findall(
            rf"^\[{host}\] addon/eks-pod-identity-agent \| .* \| step 1 of 1, (done)", output, re.MULTILINE
        ) == ["done"]
