"""The SSM parameter that is a cluster's lock. Each method makes one attempt."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._common.types import Json
from ..errors import NotFound
from ..session import Aws
from .holder import Holder


@dataclass(frozen=True)
class Record:
    holder: Holder
    version: int

    @property
    def is_lost_claim(self) -> bool:
        """True if it was written by a run that lost a race for the lock. The real holder is then not on record."""
        return self.version != 1 and self.holder.version not in (0, self.version)


class LockParameter:
    def __init__(self, aws: Aws, cluster: str) -> None:
        self._aws = aws
        # Stored format.
        self.name = f"/converge.eks/lock/{cluster}"

    @property
    def was_reached(self) -> bool:
        return self._aws.has_reached("ssm")

    def read(self, version: int | None = None) -> Record | None:
        try:
            found = self._call("GetParameter", Name=f"{self.name}:{version}" if version else self.name)["Parameter"]
        except NotFound:
            return None
        return Record(Holder.read(found["Value"]), found["Version"])

    def create(self, holder: Holder) -> None:
        """SSM does this atomically. It raises Conflict if the parameter exists."""
        self._put(holder, 1, overwrite=False)

    def overwrite(self, holder: Holder, seen: int) -> int:
        """SSM has no conditional write, but the version that it returns shows whether another write came between."""
        return self._put(holder, seen + 1, overwrite=True)

    def delete(self) -> None:
        self._call("DeleteParameter", Name=self.name)

    def _put(self, holder: Holder, version: int, *, overwrite: bool) -> int:
        value = replace(holder, version=version).as_value()
        return int(
            self._call("PutParameter", Name=self.name, Value=value, Type="String", Overwrite=overwrite)["Version"]
        )

    def _call(self, operation: str, **request: object) -> Json:
        return self._aws.call("ssm", operation, request)
