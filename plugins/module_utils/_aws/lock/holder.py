"""Who holds a cluster's lock, as the lock's parameter records it."""

from __future__ import annotations

import fcntl
import json
import os
import re
import socket
import tempfile
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Holder:
    """Stored format: runs of other releases read this."""

    id: str = ""
    command: str = "an unknown run"
    caller: str = "an unknown caller"
    machine: str = "an unknown machine"
    since: str = "an unknown time"
    # The version that the write of this record was meant to get. With another, its writer lost a race for the lock.
    version: int = 0

    @classmethod
    def new(cls, command: str, caller: str) -> Holder:
        return cls(uuid.uuid4().hex, command, caller, socket.gethostname(), _now())

    @classmethod
    def read(cls, value: str) -> Holder:
        """A value that we did not write stands for an unknown holder, whose lock runs out like any other."""
        with suppress(ValueError, AttributeError):
            given = json.loads(value)
            known = {each.name: given.get(each.name) for each in fields(cls)}
            return cls(**{name: item for name, item in known.items() if type(item) is type(getattr(cls, name))})
        return cls()

    def as_value(self) -> str:
        return json.dumps(asdict(self))

    def __str__(self) -> str:
        return f"{self.command} by {self.caller} on {self.machine}, since {self.since}"

    # A holder keeps an flock on a file of its own, which the kernel frees when the process dies. A process id would
    # not do, as it is used again and means nothing in another container.

    def show_life(self) -> IO[bytes] | None:
        """Others on this machine see the holder alive until the returned file is closed."""
        with suppress(OSError):
            file = os.fdopen(os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644), "wb")
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        return None

    def is_dead(self) -> bool:
        """True only if it ran on this machine and has ended."""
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


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
