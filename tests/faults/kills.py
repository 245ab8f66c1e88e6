"""Ways to end a run right after one of its writes took effect, before it hears of that."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial

import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.lock.lock import ClusterLock
from ansible_collections.converge.eks.plugins.module_utils._aws.session import Aws

from sandbox import Fault
from sandbox.core.calls import LOCK_PREFIX, READ_PREFIXES
from tests.support.collection import COLLECTIONS_PATH
from tests.support.modules import REGION


class CutOff(BaseException):
    """Not an Exception, so that nothing in the collection handles it."""


def suppressing_cut_off(function):
    """For a thread whose end nobody waits for."""

    def suppressing(*arguments):
        with suppress(CutOff):
            function(*arguments)

    return suppressing


def cut_off(trial, count):
    """In this process: after `count` writes, no call of any thread gets through. Says whether the run got that far.

    The lock's writes are not counted, and the run cannot release it.
    """
    call, turn, written = Aws.call, threading.RLock(), []

    def guarded(aws, service, operation, request):
        if len(written) >= count:
            raise CutOff
        if operation.startswith(READ_PREFIXES) or request.get("Name", "").startswith(LOCK_PREFIX):
            return call(aws, service, operation, request)
        with turn:
            if len(written) < count:
                written.append(call(aws, service, operation, request))
            if len(written) >= count:
                raise CutOff
            return written[-1]

    with pytest.MonkeyPatch.context() as patch, suppress(CutOff):
        patch.setattr(Aws, "call", guarded)
        patch.setattr(ClusterLock, "keep", suppressing_cut_off(ClusterLock.keep))
        result = trial.attempt()
        assert len(written) >= count or not result.get("failed"), result["msg"]
    return len(written) >= count


def start_module(module, options, folder):
    """A real module process, without Ansible around it."""
    arguments = folder / "arguments.json"
    arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"region": REGION, **options}}))
    return subprocess.Popen(
        [sys.executable, "-m", f"ansible_collections.converge.eks.plugins.modules.{module}", str(arguments)],
        env={**os.environ, "PYTHONPATH": str(COLLECTIONS_PATH)},
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        # A shell starts a background job with SIGINT ignored.
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    )


def sigkill(trial, count, folder):
    """A real module process, in real time. The sandbox's durations shrink to nothing until it is dead."""
    box = trial.box
    turn, written = threading.Lock(), []

    def kill_at_count(call):
        with turn:
            written.extend([call] if call.error is None else [])
            if len(written) == count:
                process.kill()

    box.settings.scale = 0.0002
    box.faults.add(
        Fault(after=True, times=None, when=lambda call: call.write and not call.is_for_lock, action=kill_at_count)
    )
    with turn:
        process = start_module(trial.scenario.module, trial.scenario.options, folder)
    try:
        output = process.communicate(timeout=300)[0]
    finally:
        process.kill()
    assert process.returncode == -signal.SIGKILL, output
    time.sleep(0.2)  # for requests that it had already sent
    box.faults.clear()
    box.settings.scale = 1
