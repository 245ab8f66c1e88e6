"""Hold the lock that tells a module that its task still runs. module_utils/_common/lease.py watches it.

Ansible does not end a module when a task times out, and since ansible-core 2.19 its workers have sessions of their own,
which a signal for the main process does not reach.
"""

from __future__ import annotations

import fcntl
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.context import ForkProcess

from ansible import constants
from ansible.errors import AnsibleActionFail

POLL_SECONDS = 0.1
# Every user can reach this folder, which is not so for TMPDIR on macOS.
_SHARED_FOLDER = "/tmp"


def require_main_process() -> None:
    """A worker that outlives the main process would go on to its next loop item or retry."""
    if _main_process_is_gone():
        raise AnsibleActionFail("Ansible has stopped, so the task is not started.")


def leave_signals_to_main_thread() -> None:
    """Call this first in a worker's thread. A signal that it took would not wake the main one, and Ctrl-C be lost."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())


def _main_process_is_gone() -> bool:
    main = multiprocessing.parent_process()
    if main is None:
        return False
    # Later forks inherit the pipe behind is_alive(). A child gets a new parent at once, even while the old is a zombie.
    if isinstance(multiprocessing.current_process(), ForkProcess):
        return os.getppid() != main.pid
    return not main.is_alive()


@contextmanager
def lease(*, for_another_user: bool) -> Iterator[str]:
    """The path of an empty, locked file. The worker opens it, so the other workers do not inherit the lock."""
    folder = _SHARED_FOLDER if for_another_user else constants.DEFAULT_LOCAL_TMP  # type: ignore[attr-defined]
    with tempfile.NamedTemporaryFile(prefix="eks-lease-", dir=folder) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            raise AnsibleActionFail(
                f"Cannot lock a file in {folder}: {error.strerror}. Without the lock, a stopped run would go on "
                "writing. Set ANSIBLE_LOCAL_TEMP to a folder on a local disk."
            ) from None
        if for_another_user:
            os.fchmod(file.fileno(), 0o644)
        ended = threading.Event()

        def hold() -> None:
            leave_signals_to_main_thread()
            while not (_main_process_is_gone() or ended.wait(POLL_SECONDS)):
                pass
            fcntl.flock(file, fcntl.LOCK_UN)

        holder = threading.Thread(target=hold, daemon=True)
        holder.start()
        try:
            yield file.name
        finally:
            ended.set()
            holder.join()
