"""Lines that say what a task is doing while it does it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from .._common.errors import Failure
from .._common.masking import MASK, without_passwords
from .._common.text import duration, printable
from .retry import Clock, Listener

# Lines are promised every 30 seconds; the rest is slack for a busy machine.
HEARTBEAT_SECONDS = 25.0
CHECKS_PER_HEARTBEAT = 25
MOST_HEARTBEAT_LINES = 6
# A step that ends within this many seconds gets one line, at its end.
AT_ONCE_SECONDS = 2.0
LONGEST_TEXT = 240


@dataclass(eq=False)
class Activity:
    """A step, or a wait outside any plan. Only a step has a number."""

    resource: str
    summary: str
    number: int | None
    started: float
    state: str = ""
    announced: bool = False


class Progress(Listener):
    """A task's threads share this, and each has at most one activity. Without `write`, nothing is shown."""

    def __init__(
        self,
        write: Callable[[str], object] | None = None,
        clock: Clock | None = None,
        interval: float = HEARTBEAT_SECONDS,
        *,
        cluster: str = "",
    ) -> None:
        self._cluster = cluster
        self._write = write
        self._clock = clock or Clock()
        self._interval = interval
        self._secrets: list[str] = []
        self._numbered = self._total = 0
        self._activities: dict[int, Activity] = {}
        # The latest state of each wait or retry that belongs to no activity.
        self._loose_waits: dict[object, str] = {}
        self._started = self._last_beat = self._clock.now()
        self._has_written = False
        self._lock = threading.RLock()

    def conceal(self, secrets: Iterable[str | None]) -> None:
        # The longest is masked first, as one secret may contain another.
        self._secrets = sorted({*self._secrets, *filter(None, secrets)}, key=len, reverse=True)

    def expect(self, steps: int) -> None:
        """Note that at least this many steps are still to start."""
        with self._lock:
            self._total = max(self._total, self._numbered + steps)

    def next_number(self, *, planned: bool = True) -> int:
        with self._lock:
            self._numbered += 1
            self._total = max(self._total + (not planned), self._numbered)
            return self._numbered

    def begin(self, resource: str, summary: str, number: int | None = None) -> None:
        with self._lock:
            activity = Activity(resource, summary, number, self._clock.now())
            if not self._activities:
                self._last_beat = activity.started
            self._activities[threading.get_ident()] = activity

    def end(self, outcome: str, error: BaseException | None = None) -> None:
        """End this thread's activity, if it has one."""
        with self._lock:
            activity = self._activities.pop(threading.get_ident(), None)
            if activity and (activity.announced or activity.number is not None):
                # The task's own error says why, but that is late while other steps go on.
                activity.state = str(error) if isinstance(error, Failure) and self._activities else ""
                is_timed = activity.announced or not self._is_young(activity)
                self._show(activity, f"{outcome} after {self._age(activity)}" if is_timed else outcome)

    @contextmanager
    def waiting(self, resource: str, summary: str) -> Iterator[None]:
        """Name a wait outside any plan. Nothing is shown if it is over at the first look."""
        self.begin(resource, summary)
        try:
            yield
        except BaseException as error:
            self.end("failed", error)
            raise
        self.end("done")

    def warn(self, resource: str, warning: str) -> None:
        """Show a warning at once, before a write. Ansible shows the others when the task has ended."""
        with self._lock:
            self._write_line(resource, f"warning: {warning}")

    def show_plan(self, cluster: str, lines: Iterable[str]) -> None:
        """The lines go out as they are and in one piece, so that no other cluster's come between them."""
        with self._lock:
            self._cluster = cluster
            self._send("\n".join(map(self.masked, lines)))

    def held_up(self, wait: object, state: str) -> None:
        with self._lock:
            if activity := self._activities.get(threading.get_ident()):
                activity.state = state
                if activity.number is None or not self._is_young(activity):
                    self._announce(activity)
            else:
                self._loose_waits[wait] = state

    def released(self, wait: object) -> None:
        with self._lock:
            self._loose_waits.pop(wait, None)

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Repeat what is under way from a thread of its own, as the others may be stuck in a call."""
        stop = threading.Event()

        def keep_beating() -> None:
            while not stop.wait(self._interval / CHECKS_PER_HEARTBEAT):
                self.beat()

        thread = threading.Thread(target=keep_beating, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def beat(self) -> None:
        """Show what is under way, if that is due."""
        with self._lock:
            for activity in self._activities.values():
                if activity.number is not None and not self._is_young(activity):
                    self._announce(activity)
            now = self._clock.now()
            if now - self._last_beat < self._interval or not (
                self._activities or self._loose_waits or self._has_written
            ):
                return
            self._last_beat = now
            oldest_first = list(self._activities.values())
            in_full = len(oldest_first) if len(oldest_first) <= MOST_HEARTBEAT_LINES else MOST_HEARTBEAT_LINES - 1
            for activity in oldest_first[:in_full]:
                activity.announced = True
                self._show(activity, f"running for {self._age(activity)}")
            if rest := oldest_first[in_full:]:
                self._write_line(
                    f"and {len(rest)} more, running for up to {self._age(rest[0])}",
                    ", ".join(activity.resource for activity in rest),
                )
            if self._loose_waits or not oldest_first:
                self._write_line(
                    f"{'waiting' if self._loose_waits else 'working'}, {duration(now - self._started)} into the task",
                    next(iter(self._loose_waits.values()), ""),
                )

    def _announce(self, activity: Activity) -> None:
        if not activity.announced:
            activity.announced = True
            self._show(activity, "started")

    def _is_young(self, activity: Activity) -> bool:
        return self._clock.now() - activity.started < AT_ONCE_SECONDS

    def _age(self, activity: Activity) -> str:
        return duration(self._clock.now() - activity.started)

    def _show(self, activity: Activity, event: str) -> None:
        place = "" if activity.number is None else f"step {activity.number} of {self._total}, "
        self._write_line(activity.resource, activity.summary, f"{place}{event}", activity.state)

    def _write_line(self, *parts: str) -> None:
        prefix = f"[{self._plain(self._cluster)}] " if self._cluster else ""
        self._send(prefix + " | ".join(self._plain(part) for part in parts if part))

    def _send(self, text: str) -> None:
        if self._write:
            self._has_written = True
            # A full disk is no reason to abandon an upgrade.
            with suppress(OSError):
                self._write(text)

    def _plain(self, text: str) -> str:
        # Masking comes first: a secret that was cut or respaced would no longer be found.
        text = " ".join(printable(self.masked(text)).split())
        return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 3]}..."

    def masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return without_passwords(text)
