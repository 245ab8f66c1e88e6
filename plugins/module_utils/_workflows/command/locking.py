"""Hold a cluster's lock for the part of a run that writes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..._aws.lock.holder import Holder
from ..._aws.lock.lock import ClusterLock, LockHeld
from ..._common import lease
from ..._common.errors import Failure, Timeout
from ..._engine.run import Run
from ..._resources.base.context import ClusterContext


@contextmanager
def locked(run: Run, context: ClusterContext, command: str, timeout: float) -> Iterator[ClusterLock | None]:
    """Yields None if the run has to go on without the lock."""
    aws, caller = context.aws, Holder().caller
    with suppress(Failure):  # A private network may not reach STS.
        caller = str(aws.caller)
    lock = ClusterLock(aws, context.name, Holder.new(command, caller), lambda text: run.journal.warn([text]))
    try:
        is_held = _acquire(run, lock, context.name, timeout)
        with run.retrier.keeping(lock.keep):
            yield lock if is_held else None
    finally:
        lock.release()


def _acquire(run: Run, lock: ClusterLock, cluster: str, timeout: float) -> bool:
    try:
        with run.progress.waiting("lock", f"wait for the lock of cluster {cluster}"):
            lock.acquire(timeout)
    except (LockHeld, Timeout):
        raise
    except Failure as failure:
        lease.check()
        if not lock.is_optional_after(failure):
            raise Failure(
                f"Could not take the lock of cluster {cluster}, so nothing was written. {failure} "
                "Run this again, or set eks_lock to false.",
                code=failure.code,
            ) from failure
        run.journal.warn([f"Going on without the lock, so another run could write at the same time. {failure}"])
        return False
    return True
