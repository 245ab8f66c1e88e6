"""Sandbox time that stands still while any thread is at work.

With the suite's usual clock, each sleeper skips time for all, so one thread's polls would use up another's patience and
outrun a fault that lasts seconds.
"""

import threading
from contextlib import contextmanager

from ansible_collections.converge.eks.plugins.module_utils._workflows.command import locking

from tests.faults.kills import suppressing_cut_off

QUIET = 0.002  # real seconds without a call, after which every thread is taken to be asleep


class FairClock:
    def __init__(self, box, shortest):
        self.box, self.shortest = box, shortest
        self._condition = threading.Condition()
        self._alarms = []
        self._calls_open = self._events = 0

    def now(self):
        return self.box.now()

    def sleep(self, seconds):
        alarm = self.now() + max(seconds, self.shortest)
        with self._condition:
            self._alarms.append(alarm)
            while self.now() < alarm:
                events = self._events
                self._condition.wait(QUIET)
                if events == self._events and not self._calls_open and alarm == min(self._alarms):
                    self.box.advance(alarm - self.now())
            self._alarms.remove(alarm)
            self._events += 1

    @contextmanager
    def held(self):
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change):
        with self._condition:
            self._calls_open += change
            self._events += 1


def renew_as_time_passes(clock, monkeypatch):
    """The thread that renews a lock waits in real time, which this clock outruns. So whoever wakes does its work."""
    holders, sleep = [], clock.sleep

    @contextmanager
    def renewing(lock):
        holders.append(lock)
        try:
            yield
        finally:
            holders.remove(lock)

    def sleep_and_renew(seconds):
        sleep(seconds)
        for lock in holders.copy():
            if not lock._mutex.locked():  # It may be this very thread that has it.
                suppressing_cut_off(lock.keep)()

    monkeypatch.setattr(locking, "_renewing", renewing)
    monkeypatch.setattr(clock, "sleep", sleep_and_renew)
