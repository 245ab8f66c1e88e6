"""However Ansible is stopped, its module writes nothing more, and releases the cluster's lock."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing

import ansible_runner
import pytest
from ansible.release import __version__ as core_version
from ansible_collections.converge.eks.plugins.module_utils._module import LEASE_FILE

from sandbox import Fault
from tests.faults.kills import start_module
from tests.support.collection import COLLECTIONS_PATH
from tests.support.controller import PATIENCE, Controller
from tests.support.modules import REGION

CORE = tuple(map(int, core_version.split(".")[:2]))
DESTROY = {"cluster_name": "shop", "confirm": "shop", "region": REGION}
TASK = {"converge.eks.eks_destroy": DESTROY}


@pytest.fixture
def controller(ansible):
    with closing(Controller(ansible)) as controller:
        yield controller


class HeldReply:
    """Keeps back the reply to a call. A module that is still there when it comes goes on to its next write."""

    def __init__(self, box, operation):
        self.reached, self.released = threading.Event(), threading.Event()
        box.faults.add(Fault(operation, after=True, action=self._hold))

    def _hold(self, _call):
        self.reached.set()
        self.released.wait(3 * PATIENCE)


@pytest.fixture
def held(ansible, box, make_cluster):
    """The first write of a destroy. Its second is DeleteCluster."""
    make_cluster(nodegroups=["base"])
    reply = HeldReply(box, "DeleteNodegroup")
    yield reply
    reply.released.set()


def operations(box):
    return [call.operation for call in box.writes()]


def has_released(box):
    return box.lock_writes()[-1].operation == "DeleteParameter" and not box.locks()


STOPS = {
    "ctrl-c": (os.killpg, signal.SIGINT, {}),
    "terminated": (os.kill, signal.SIGTERM, {}),
    "closed terminal": (os.killpg, signal.SIGHUP, {}),
    "killed group, packed": (os.killpg, signal.SIGKILL, {"ANSIBLE_PIPELINING": "true", "EKS_PROGRESS": "false"}),
    "killed main process": (os.kill, signal.SIGKILL, {}),
}


@pytest.mark.parametrize("stop", STOPS)
def test_a_signal_for_the_controller_ends_the_module_and_its_loop(box, controller, held, stop):
    send, number, env = STOPS[stop]
    controller.start("ansible-playbook", controller.play([{**TASK, "loop": [1, 2], "no_log": bool(env)}]), env=env)
    assert held.reached.wait(PATIENCE), controller.log.read_text()
    # The controller is not waited for, so it stays a zombie.
    send(controller.process.pid, number)
    assert controller.has_ended()
    assert "DeleteCluster" not in operations(box)
    # Before ansible-core 2.19 a module is in the controller's process group, so SIGKILL reaches it too.
    assert has_released(box) or ((send, number) == (os.killpg, signal.SIGKILL) and CORE < (2, 19))


def test_a_killed_ad_hoc_command_ends_a_module_that_is_waiting(box, controller, make_cluster, run):
    make_cluster(nodegroups=["base"])
    box.settings.scale = 1
    polled = threading.Event()
    box.faults.add(Fault("DescribeNodegroup", when=lambda _call: bool(box.writes()), action=lambda _call: polled.set()))
    controller.start("ansible", "localhost", "-m", "converge.eks.eks_destroy", "-a", json.dumps(DESTROY))
    assert polled.wait(PATIENCE), controller.log.read_text()
    controller.process.kill()
    assert controller.has_ended()
    assert operations(box) == ["DeleteNodegroup"]
    assert has_released(box)
    run("eks_destroy", **DESTROY)
    assert operations(box) == ["DeleteNodegroup", "DeleteCluster"]


def test_a_cancel_in_ansible_runner_ends_the_module(ansible, box, controller, held, tmp_path):
    (tmp_path / "job").mkdir()
    job = ansible_runner.run(
        private_data_dir=str(tmp_path / "job"),
        playbook="converge.eks.destroy",
        extravars={"eks_cluster_name": "shop", "eks_confirm": "shop", "eks_region": REGION},
        envvars=ansible.environment(**controller.environment),
        settings={"pexpect_timeout": 0.2},
        cancel_callback=held.reached.is_set,
        quiet=True,
    )
    assert job.status == "canceled"
    assert controller.has_ended()
    assert "DeleteCluster" not in operations(box)
    assert has_released(box) or CORE < (2, 19)


def test_a_timeout_ends_the_module(box, controller, held):
    controller.start("ansible-playbook", controller.play([{**TASK, "timeout": 3}]))
    assert controller.process.wait(PATIENCE) != 0
    assert controller.has_ended()
    assert "DeleteCluster" not in operations(box)
    # On a busy machine, the time can be up before the lock is taken.
    assert box.locks() == []


@pytest.mark.parametrize(("number", "is_stuck"), [(signal.SIGTERM, True), (signal.SIGINT, False)])
def test_a_signal_for_the_module_itself_releases_the_lock(box, make_cluster, tmp_path, number, is_stuck):
    """With async or a remote connection there is no lease."""
    make_cluster(nodegroups=["base"])
    reply = HeldReply(box, "DeleteNodegroup")
    process = start_module("eks_destroy", DESTROY, tmp_path)
    try:
        assert reply.reached.wait(PATIENCE)
        process.send_signal(number)
        if not is_stuck:
            reply.released.set()
        process.communicate(timeout=PATIENCE)
    finally:
        reply.released.set()
        process.kill()
    assert process.returncode != 0
    assert has_released(box)
    assert "DeleteCluster" not in operations(box)


def test_an_async_task_outlives_the_controller(box, controller, held, tmp_path):
    play = controller.play([{**TASK, "async": 120, "poll": 0}])
    controller.start("ansible-playbook", play, env={"ANSIBLE_ASYNC_DIR": str(tmp_path / "async")})
    assert controller.process.wait(PATIENCE) == 0, controller.log.read_text()
    held.released.set()
    assert controller.has_ended()
    assert operations(box) == ["DeleteNodegroup", "DeleteCluster"]


@pytest.mark.parametrize("is_left_behind", [True, False])
def test_a_module_that_starts_after_its_task_has_ended_writes_nothing(
    run, box, make_cluster, monkeypatch, tmp_path, is_left_behind
):
    make_cluster()
    if is_left_behind:
        (tmp_path / "lease").touch()
    monkeypatch.setenv(LEASE_FILE, str(tmp_path / "lease"))
    run.fails("eks_destroy", **DESTROY)
    run.fails("eks_kubeconfig", cluster_name="shop", path=str(tmp_path / "config"))
    assert operations(box) == [] and not (tmp_path / "config").exists()
    # Mitogen can run the next task in the same process.
    monkeypatch.delenv(LEASE_FILE)
    assert run("eks_destroy", **DESTROY)["changed"]


SIGNAL_FOR_ANOTHER_THREAD = """
import signal, threading
from ansible_collections.converge.eks.plugins.module_utils._common import lease

def work():
    threading.Event().wait(0.2)
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)
    lease.sleep(20)
    print("wrote", flush=True)

with lease.deferring_signals():
    (thread := threading.Thread(target=work)).start()
    thread.join()
"""


def test_a_signal_that_reaches_another_thread_stops_the_work():
    env = {**os.environ, "PYTHONPATH": str(COLLECTIONS_PATH)}
    done = subprocess.run([sys.executable, "-c", SIGNAL_FOR_ANOTHER_THREAD], env=env, capture_output=True, check=False)
    assert (done.returncode != 0, done.stdout, b"was stopped" in done.stderr) == (True, b"", True)


STUCK_WHILE_WRITING = """
import fcntl, pathlib, threading
from ansible_collections.converge.eks.plugins.module_utils._common import lease
from ansible_collections.converge.eks.plugins.module_utils._common import files

def revise(old):
    task.close()
    threading.Event().wait(60)
    return b"late"

task = open("lease", "w")
fcntl.flock(task, fcntl.LOCK_EX)
with lease.bound_to("lease"):
    files.rewrite(pathlib.Path("kube/config").absolute(), revise)
"""


def test_a_forced_exit_leaves_no_lock_on_a_kubeconfig(tmp_path):
    env = {**os.environ, "PYTHONPATH": str(COLLECTIONS_PATH)}
    done = subprocess.run(
        [sys.executable, "-c", STUCK_WHILE_WRITING], cwd=tmp_path, env=env, capture_output=True, check=False
    )
    assert (done.returncode, done.stderr) == (1, b"")
    assert list((tmp_path / "kube").iterdir()) == []
