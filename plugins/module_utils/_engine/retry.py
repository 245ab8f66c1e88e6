"""The one loop behind every wait and every retry."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from .._common import lease
from .._common.errors import RetryableError, Timeout, Transient
from .._common.text import duration

T = TypeVar("T")
Errors = type[RetryableError] | tuple[type[RetryableError], ...]  # pylint: disable=unsupported-binary-operation

SHORTEST_PAUSE = 0.5
LONGEST_PAUSE = 20.0
# A pause is this share of the time spent so far.
POLL_GROWTH = 0.05
BACKOFF_GROWTH = 0.7
# All the waits of a task share this budget. EKS is thought to allow about ten reads a second.
POLLS_PER_SECOND = 8.0


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        lease.sleep(seconds)


class Listener:
    """Is told why a wait goes on, and when it is over. This base class ignores both."""

    def held_up(self, wait: object, state: str) -> None:
        pass

    def released(self, wait: object) -> None:
        pass


class Retrier:
    """Retries and polls within a task's deadline and request budget."""

    def __init__(
        self, timeout: float | None = None, clock: Clock | None = None, listener: Listener | None = None
    ) -> None:
        self.clock = clock or Clock()
        self._listener = listener or Listener()
        self._timeout = timeout
        self._started = self.clock.now()
        self._next_poll = self._started
        self._lock = threading.Lock()
        self._is_abandoned = False

    def abandon(self) -> None:
        """End every wait and retry at its next attempt."""
        self._is_abandoned = True

    def check(self) -> None:
        """Raise if the task was stopped or abandoned."""
        lease.check()
        if self._is_abandoned:
            raise Timeout("The task was interrupted.")

    @property
    def expired(self) -> bool:
        return self._timeout is not None and self.clock.now() - self._started >= self._timeout

    def retry(self, attempt: Callable[[], T], *, on: Errors, minutes: float = 60) -> T:
        """Call `attempt` until it returns, retrying on each of these errors for its `retry_for_seconds`.

        The task's timeout, if it has one, takes the place of `minutes`.
        """
        try:
            return self._retry(attempt, on, minutes)
        finally:
            self._listener.released(attempt)

    def _retry(self, attempt: Callable[[], T], on: Errors, minutes: float) -> T:
        started = since = self.clock.now()
        previous: type[RetryableError] | None = None
        while True:
            self.check()
            try:
                return attempt()
            except on as error:
                now = self.clock.now()
                if error.__class__ is not previous:
                    previous, since = error.__class__, now
                if error.retry_for_seconds is not None and now - since >= error.retry_for_seconds:
                    raise
                left = started + minutes * 60 - now if self._timeout is None else self._started + self._timeout - now
                if left <= 0:
                    spent = now - (started if self._timeout is None else self._started)
                    raise Timeout(f"Timed out after {duration(spent)}: {error}", code=error.code) from error
                self._listener.held_up(attempt, str(error))
                if isinstance(error, Transient):
                    pause = max(error.pause_seconds, _pause(now - since, BACKOFF_GROWTH))
                else:
                    pause = self._within_budget(_pause(now - started, POLL_GROWTH))
            self.clock.sleep(min(pause, left))

    def _within_budget(self, pause: float) -> float:
        """Lengthen a pause when the task's waits together poll faster than the budget allows."""
        with self._lock:
            now = self.clock.now()
            self._next_poll = max(self._next_poll, now) + 1 / POLLS_PER_SECOND
            return max(pause, self._next_poll - now)


def _pause(elapsed: float, growth: float) -> float:
    return min(LONGEST_PAUSE, max(SHORTEST_PAUSE, elapsed * growth)) * random.uniform(0.5, 1.0)
