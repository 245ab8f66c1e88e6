"""Threads that run one at a time, in the order of a simulated clock, and the parts of `threading` built on them.

A thread runs until it sleeps or blocks. Time then jumps to the next alarm, so a pause has its real length and costs
nothing, and the same seed gives the same order.
"""

import heapq
import itertools
import threading
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from types import SimpleNamespace


class Killed(BaseException):
    """Not an Exception, so that nothing in the collection handles it."""


@dataclass(eq=False)
class Process:
    machine: str = "here"
    is_dead: bool = False
    threads: list = field(default_factory=list)


class _Carrier:
    """A real thread, which may run only while it has been given the turn."""

    def __init__(self, process=None):
        self.process, self.work = process, None
        self.turn = threading.Lock()
        self.turn.acquire()
        # An alarm or a wake-up counts only for the nap that it was meant for.
        self.nap = 0


class Threads:
    def __init__(self, now, advance):
        self.now, self._advance = now, advance
        self.current = _Carrier(Process())
        self._alarms, self._idle, self._order = [], [], itertools.count()

    def start(self, work, process=None):
        carrier = self._idle.pop() if self._idle else self._new_carrier()
        carrier.process, carrier.work = process or self.current.process, work
        carrier.process.threads.append(carrier)
        self._set_alarm(carrier, carrier.nap, 0)

    def sleep(self, seconds):
        self.block([], max(seconds, 0))

    def block(self, waiters, timeout=None):
        """Until `wake(waiters)`, or the timeout."""
        me = self.current
        self.raise_if_killed()
        waiters.append((me, me.nap))
        if timeout is not None:
            self._set_alarm(me, me.nap, timeout)
        self._pass_turn(me)
        self.raise_if_killed()

    def wake(self, waiters):
        for carrier, nap in waiters:
            self._set_alarm(carrier, nap, 0)
        waiters.clear()

    def kill(self, process):
        process.is_dead = True
        self.wake([(each, each.nap) for each in process.threads])

    def close(self):
        for carrier in self._idle:
            carrier.work = None
            carrier.turn.release()

    def raise_if_killed(self):
        if self.current.process.is_dead:
            raise Killed

    def _set_alarm(self, carrier, nap, seconds):
        heapq.heappush(self._alarms, (self.now() + seconds, next(self._order), carrier, nap))

    def _pass_turn(self, me):
        while True:
            due, _order, carrier, nap = heapq.heappop(self._alarms)
            if nap == carrier.nap:
                break
        carrier.nap += 1
        self._advance(due - self.now())
        self.current = carrier
        if carrier is not me:
            carrier.turn.release()
            me.turn.acquire()

    def _new_carrier(self):
        carrier = _Carrier()

        def carry():
            carrier.turn.acquire()
            while carrier.work:
                try:
                    with suppress(Killed):
                        self.raise_if_killed()
                        carrier.work()
                except Exception:  # As for a real thread, which ends alone.
                    traceback.print_exc()
                carrier.process.threads.remove(carrier)
                carrier.nap += 1
                self._idle.append(carrier)
                self._pass_turn(carrier)

        threading.Thread(target=carry, daemon=True).start()
        return carrier


class SimulatedClock(Threads):
    """Keeps its own time, for a test that has no sandbox."""

    def __init__(self):
        self._time = 0.0
        super().__init__(lambda: self._time, self._skip)

    def _skip(self, seconds):
        self._time += seconds

    def run(self, functions):
        """Each on a thread of its own, until all have ended."""
        with Pool(self, len(functions)) as pool:
            futures = [pool.submit(function) for function in functions]
        self.close()
        for future in futures:
            future.result()


class Lock:
    """Re-entrant, so it stands for both kinds."""

    def __init__(self, threads):
        self._threads, self._owner, self._depth, self._waiters = threads, None, 0, []

    def __enter__(self):
        me = self._threads.current
        # A killed thread must get to its `finally` clauses, which close what the kernel would.
        while self._depth and self._owner is not me and not me.process.is_dead:
            self._threads.block(self._waiters)
        self._owner, self._depth = me, self._depth + 1

    def __exit__(self, *_details):
        self._depth -= 1
        if not self._depth:
            self._threads.wake(self._waiters)


class Event:
    def __init__(self, threads):
        self._threads, self._is_set, self._waiters = threads, False, []

    def set(self):
        self._is_set = True
        self._threads.wake(self._waiters)

    def is_set(self):
        return self._is_set

    def wait(self, timeout=None):
        if not self._is_set:
            self._threads.block(self._waiters, timeout)
        return self._is_set


class Future:
    def __init__(self, threads):
        self.ended, self.watchers = Event(threads), []
        self.value = self.error = None

    def exception(self):
        self.ended.wait()
        return self.error

    def result(self):
        if error := self.exception():
            raise error
        return self.value


class Pool:
    def __init__(self, threads, max_workers):
        self._threads, self._free, self._queue, self._futures = threads, max_workers, deque(), []

    def __enter__(self):
        return self

    def __exit__(self, *_details):
        for future in self._futures:
            future.ended.wait()

    def submit(self, function, *arguments):
        self._futures.append(future := Future(self._threads))
        self._queue.append((future, function, arguments))
        if self._free:
            self._free -= 1
            self._threads.start(self._work)
        return future

    def map(self, function, items):
        return (future.result() for future in [self.submit(function, item) for item in items])

    def _work(self):
        while self._queue:
            future, function, arguments = self._queue.popleft()
            try:
                future.value = function(*arguments)
            except Exception as error:
                future.error = error
            future.ended.set()
            for watcher in future.watchers:
                watcher.set()
        self._free += 1


def first_completed(threads, futures, return_when):
    assert return_when == "FIRST_COMPLETED"
    if not any(future.ended.is_set() for future in futures):
        ended = Event(threads)
        for future in futures:
            future.watchers.append(ended)
        ended.wait()
    return SimpleNamespace(done=[future for future in futures if future.ended.is_set()])
