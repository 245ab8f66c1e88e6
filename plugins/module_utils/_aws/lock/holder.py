"""A run that holds a cluster's lock, and how others on its machine can tell that it has died."""

from __future__ import annotations

import fcntl
import os
import re
import socket
import tempfile
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Holder:
    """Stored format: runs of other releases read these fields."""

    id: str = ""
    command: str = "a run"
    caller: str = "an unknown caller"
    machine: str = "an unknown machine"
    since: str = "an unknown time"

    @classmethod
    def new(cls, command: str, caller: str | None) -> Holder:
        return cls(uuid.uuid4().hex, command, caller or cls.caller, socket.gethostname())

    def from_now(self) -> Holder:
        return replace(self, since=datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC"))

    def __str__(self) -> str:
        return f"{self.command} since {self.since}, run by {self.caller} on {self.machine}"

    # A holder keeps an flock on a file of its own, which the kernel frees when the process dies. A process id would
    # not do, as it is used again and means nothing in another container.

    def show_life(self) -> IO[bytes] | None:
        """Others on this machine see the holder alive until the returned file is closed."""
        try:
            file = os.fdopen(os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644), "wb")
        except OSError:
            return None
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.remove_file()  # Unlocked, it would say that the holder is dead.
        return file

    def is_dead(self) -> bool:
        """True only if it ran on this machine and has ended."""
        # A folder that machines share need not share its flocks.
        if self.machine == socket.gethostname():
            with suppress(OSError), self._file.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return True
        return False

    def remove_file(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    @property
    def _file(self) -> Path:
        return Path(tempfile.gettempdir(), f"converge-eks-lock-{re.sub('[^0-9a-f]', '', self.id)}")
