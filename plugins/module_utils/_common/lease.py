"""End a module's work when the task that started it is over.

The action plugin holds an flock on a file for as long as the task and Ansible's main process last. The kernel frees it
if the holder is killed, so no process id is involved. The state is global because it concerns the whole process.
"""

from __future__ import annotations

import fcntl
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from .errors import Failure, Timeout

LOOK_SECONDS = 0.1
# The threads get this long to stop by themselves. One that is still in a call must not go on when the call returns.
GRACE_SECONDS = 0.5
# Each cleanup gets this long before a forced exit, as it may call a service that does not answer.
CLEANUP_SECONDS = 5.0
_STOPPING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)

_lost = threading.Event()
_cleanups: list[Callable[[], object]] = []
# A plain list, as a signal handler that took a lock could wait for the code that it interrupted.
_signals: list[int] = []


def check() -> None:
    if _lost.is_set() or _signals:
        raise Timeout("The task was stopped, so nothing more is written. Run the same command again to go on.")


def sleep(seconds: float) -> None:
    _lost.wait(seconds)
    check()


@contextmanager
def before_forced_exit(cleanup: Callable[[], object]) -> Iterator[None]:
    """A forced exit skips `finally` clauses, so what must not be left behind is named here too."""
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        _cleanups.remove(cleanup)


@contextmanager
def bound_to(path: str) -> Iterator[None]:
    """Once the file's lock is free, waits and new attempts fail, and soon after that the process exits."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise Failure(
                f"Cannot open {path}, which shows that the task is still running: {error.strerror}. Nothing was "
                "written. If the module runs where that file is out of reach, run the task with async."
            ) from None
        stack.callback(_lost.clear)  # Mitogen can run the next task in the same process.
        if _is_free(file):
            _lost.set()
            check()
        stack.enter_context(_watching(lambda: _is_free(file)))
        yield


@contextmanager
def deferring_signals() -> Iterator[None]:
    """A signal that would end the process stops the task instead, and has its usual effect when the block is left."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # One that is ignored, as under nohup, stays so.
    caught = [number for number in _STOPPING_SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, lambda sent, _frame: _signals.append(sent)) for number in caught}
    try:
        with _signals_received() as received, _watching(lambda: bool(_signals or received() & before.keys())):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if _signals:
            first = _signals[0]
            _signals.clear()
            _lost.clear()
            signal.raise_signal(first)


@contextmanager
def _signals_received() -> Iterator[Callable[[], set[int]]]:
    """A signal that the kernel gives to another thread does not wake the main one, which runs the handlers."""
    reader, writer = socket.socketpair()

    def received() -> set[int]:
        with suppress(BlockingIOError):
            return set(reader.recv(256))
        return set()

    with reader, writer:
        reader.setblocking(False)
        writer.setblocking(False)
        before = signal.set_wakeup_fd(writer.fileno())
        try:
            yield received
        finally:
            signal.set_wakeup_fd(before)


@contextmanager
def _watching(is_stopped: Callable[[], bool]) -> Iterator[None]:
    finished = threading.Event()
    watcher = threading.Thread(target=_watch, args=(is_stopped, finished), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def _is_free(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _watch(is_stopped: Callable[[], bool], finished: threading.Event) -> None:
    while not is_stopped():
        if finished.wait(LOOK_SECONDS):
            return
    _lost.set()
    if not finished.wait(GRACE_SECONDS):
        for cleanup in list(_cleanups):
            thread = threading.Thread(target=_clean_up, args=(cleanup,), daemon=True)
            thread.start()
            thread.join(CLEANUP_SECONDS)
        os._exit(1)


def _clean_up(cleanup: Callable[[], object]) -> None:
    with suppress(OSError):
        cleanup()
