"""The lock that lets one run at a time write to a cluster. No two machines' clocks are ever compared."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from ..._common import lease
from ..._common.errors import LAG_SECONDS, Conflict, Failure, OutcomeUnknown, Pending, Transient
from ..._common.text import duration
from ..errors import Denied
from ..session import Aws
from .holder import Holder
from .parameter import LockParameter, Record

# The holder renews the lock when it is this old, and sends no write on an older one.
RENEW_SECONDS = 15.0
# A waiting run takes over a lock that it has seen unchanged for this long. The gap lets a write in flight arrive.
TAKEOVER_SECONDS = 90.0
# Until then nobody can have taken over, so another run's record can only be a lost claim.
SAFE_SECONDS = 60.0
RELEASE_ATTEMPTS = 3


class LockHeld(Failure):
    """Another run kept the lock for as long as this one would wait."""


class LockLost(Failure):
    """This run may not write any more."""


class ClusterLock:
    def __init__(self, aws: Aws, cluster: str, holder: Holder, warn: Callable[[str], None]) -> None:
        self._retrier, self._clock = aws.retrier, aws.retrier.clock
        self._parameter = LockParameter(aws, cluster)
        self._cluster, self._holder, self._warn = cluster, holder, warn
        self._mutex = threading.RLock()
        self._cleanup = ExitStack()
        # True from the first write that may have made this run the holder, until the lock is released or lost.
        self._may_hold = False
        self._is_held = False
        self._version = 0
        self._renewed_at = self._tried_at = float("-inf")
        self._loss: str | None = None
        # The other run's record, when it was first seen, and the last holder that could be named.
        self._watched: tuple[Record, float] | None = None
        self._other = Holder()

    def acquire(self, timeout: float) -> None:
        """Raises LockHeld after `timeout` seconds of waiting, and another Failure if SSM cannot be used."""
        if file := self._holder.show_life():
            self._cleanup.enter_context(file)
        self._cleanup.enter_context(lease.before_forced_exit(self._give_up))
        started = self._clock.now()

        def attempt() -> None:
            if self._try_to_take():
                return
            state = f"it is held for {self._other}"
            if self._clock.now() - started >= timeout:
                raise LockHeld(
                    f"Waited {duration(self._clock.now() - started)} for the lock of cluster {self._cluster}: {state}. "
                    "Nothing was written. Run this again when that run has ended, or raise eks_lock_timeout."
                )
            raise Pending(state)

        self._retrier.retry(attempt, on=(Pending, Transient), minutes=timeout / 60 + 10)
        self._is_held = True

    def is_optional_after(self, failure: Failure) -> bool:
        """A caller that may not use SSM, or cannot reach it, goes on without the lock unless it saw it held."""
        is_out_of_reach = not self._parameter.was_reached and not failure.code
        return self._watched is None and (isinstance(failure, Denied) or is_out_of_reach)

    def _try_to_take(self) -> bool:
        now = self._clock.now()
        if self._watched is None:
            with suppress(Conflict):
                self._claim(lambda: self._parameter.create(self._holder))
                return self._hold(1, now)
        seen = self._parameter.read()
        if seen is None:
            was_watching, self._watched = self._watched, None
            return was_watching is not None and self._try_to_take()
        if not seen.is_lost_claim:
            self._other = seen.holder
        if self._watched is None or self._watched[0] != seen:
            self._watched = (seen, self._clock.now())
        # A record of this run's own comes from a write whose reply was lost.
        is_free = not seen.is_lost_claim and (seen.holder.id == self._holder.id or seen.holder.is_dead())
        return (is_free or now - self._watched[1] >= TAKEOVER_SECONDS) and self._take_over(seen)

    def _take_over(self, seen: Record) -> bool:
        now = self._clock.now()
        version = self._claim(lambda: self._parameter.overwrite(self._holder, seen.version))
        # Versions start again when the lock is released, so the number alone does not prove what was overwritten.
        if version != 1 and (version != seen.version + 1 or self._parameter.read(seen.version) != seen):
            self._may_hold = False
            return False
        if seen.holder.id != self._holder.id:
            seen.holder.remove_file()
            self._warn(f"Took over the lock of cluster {self._cluster}, which was left by {seen.holder}.")
        return self._hold(version, now)

    def _claim(self, write: Callable[[], int | None]) -> int:
        before, self._may_hold = self._may_hold, True
        try:
            return write() or 1
        except OutcomeUnknown:
            raise
        except Failure:
            self._may_hold = before
            raise

    def _hold(self, version: int, since: float) -> bool:
        self._version, self._renewed_at = version, since
        return True

    def keep(self) -> None:
        """Renew the lock if that is due. Waits call this, and go on whatever happens."""
        if self._clock.now() - self._tried_at >= LAG_SECONDS and self._mutex.acquire(blocking=False):
            try:
                with suppress(Failure):
                    self.confirm()
            finally:
                self._mutex.release()

    def confirm(self) -> None:
        """Call this just before each write. It raises Transient if SSM does not answer, and LockLost."""
        with self._mutex:
            if self._is_held and self._loss is None and self._age() >= RENEW_SECONDS:
                self._tried_at = self._clock.now()
                self._renew()
            if self._loss:
                raise LockLost(
                    f"This run has lost the lock of cluster {self._cluster}, and writes no more: {self._loss}. "
                    "Run the same command again to go on."
                )

    def _renew(self) -> None:
        now = self._clock.now()
        try:
            seen = self._parameter.read()
            if seen is None or not self._is_ours(seen):
                return self._lose(f"it is now held for {seen.holder}" if seen else "its parameter was deleted")
            base = max(seen.version, self._version)
            version = self._parameter.overwrite(self._holder, base)
        except Transient as error:
            # The write that waits for this renewal has not been sent, whatever became of the renewal.
            raise Transient(f"Could not renew the lock. {error}", code=error.code) from error
        if version == 1 or version == base + 1 or self._age() < SAFE_SECONDS:
            self._hold(version, now)
        else:
            self._lose("another run took it over")

    def _is_ours(self, seen: Record) -> bool:
        if seen.holder.id == self._holder.id:
            return True
        is_stale_read = self._watched is not None and seen == self._watched[0]
        return self._age() < SAFE_SECONDS and (seen.is_lost_claim or is_stale_read)

    def _lose(self, reason: str) -> None:
        self._loss, self._may_hold = reason, False
        self._warn(f"This run lost the lock of cluster {self._cluster}: {reason}.")

    def _age(self) -> float:
        return self._clock.now() - self._renewed_at

    def release(self) -> None:
        """This works after the task was stopped or timed out too, so it does not go through the task's retries."""
        with self._cleanup, self._mutex:
            self._is_held, self._loss = False, self._loss or "it was released"
            self._give_up()

    def _give_up(self) -> None:
        for attempts_left in reversed(range(RELEASE_ATTEMPTS)):
            try:
                self._delete_if_ours()
                break
            except Failure as failure:
                if not (attempts_left and isinstance(failure, Transient)):
                    # The holder's file stays, so that the next run on this machine need not wait.
                    return self._warn(
                        f"Could not release the lock {self._parameter.name}. "
                        f"The next run takes it over within {duration(TAKEOVER_SECONDS)}. {failure}"
                    )
        self._holder.remove_file()

    def _delete_if_ours(self) -> None:
        if self._may_hold and (seen := self._parameter.read()) and self._is_ours(seen):
            # A lock this old could be taken over between the read and the deletion, so it is renewed first.
            is_safe = self._age() < SAFE_SECONDS or (
                not seen.is_lost_claim and self._parameter.overwrite(self._holder, seen.version) == seen.version + 1
            )
            if is_safe:
                self._parameter.delete()
        self._may_hold = False
