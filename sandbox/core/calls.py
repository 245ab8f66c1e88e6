"""An entry of the call log."""

from dataclasses import dataclass

from sandbox.core.errors import Json

READ_PREFIXES = ("Describe", "List", "Get", "AssumeRole", "Validate", "Simulate", "Filter", "Search")
LOCK_PREFIX = "/converge.eks/lock/"


@dataclass
class Call:
    service: str
    operation: str
    region: str
    params: Json
    error: str | None = None
    write: bool = False
    time: float = 0.0
    injected: bool = False  # the answer came from a fault, not from the sandbox's own rules

    @property
    def is_for_lock(self) -> bool:
        """Whether it is about the SSM parameter that the collection uses as a cluster's lock."""
        return self.service == "ssm" and str(self.params.get("Name")).startswith(LOCK_PREFIX)
