"""The call log's entries, and the faults that can be injected into calls."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from sandbox.errors import Json

READ_PREFIXES = ("Describe", "List", "Get", "AssumeRole", "Validate", "Simulate", "Filter", "Search")


@dataclass
class Call:
    service: str
    operation: str
    region: str
    params: Json
    error: str | None = None
    write: bool = False
    time: float = 0.0
    injected: bool = False  # the error came from a fault, not from the sandbox's own rules


@dataclass
class Fault:
    """Lets `skip` matching calls pass, then hits each `every`-th one, `times` times (None: without end).

    With `after`, the call takes effect first. With `drop`, the connection is closed without a reply.
    """

    operation: str = "*"
    service: str = "*"
    error: str | None = None
    message: str = "Injected fault"
    status: int | None = None
    times: int | None = 1
    skip: int = 0
    every: int = 1
    after: bool = False
    drop: bool = False
    action: Callable[[Call], object] | None = None
    seen: int = field(default=0, init=False)
    fired: int = field(default=0, init=False)

    def hits(self, call: Call) -> bool:
        if not (fnmatchcase(call.service, self.service) and fnmatchcase(call.operation, self.operation)):
            return False
        self.seen += 1
        position = self.seen - self.skip
        if position < 1 or (position - 1) % self.every or self.fired == self.times:
            return False
        self.fired += 1
        return True


class Faults:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._faults: list[Fault] = []

    def add(self, fault: Fault) -> Fault:
        with self._lock:
            self._faults.append(fault)
        return fault

    def clear(self) -> None:
        with self._lock:
            self._faults.clear()

    def hitting(self, call: Call) -> list[Fault]:
        with self._lock:
            return [fault for fault in self._faults if fault.hits(call)]
