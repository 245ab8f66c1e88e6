"""The cluster that a command is run on."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC
from typing import TYPE_CHECKING

from ..._aws.arns import Arn, is_arn
from ..._aws.tags import CREATED_BY_US

if TYPE_CHECKING:  # The action plugins import this, and must stay light.
    from ..._resources.base.context import ClusterContext


@dataclass(frozen=True)
class Target:
    name: str
    account: str
    region: str
    # None if the cluster does not exist. It tells the cluster from a later one of the same name.
    created: str | None = None
    # Whether the collection created it.
    is_ours: bool = False

    @classmethod
    def of(cls, context: ClusterContext) -> Target:
        """Only a cluster that does not exist costs a call to STS."""
        cluster = context.describe() or {}
        arn = cluster.get("arn") or ""
        account = (Arn.parse(arn) if is_arn(arn) else context.aws.caller).account
        created = cluster["createdAt"].astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC") if cluster else None
        is_ours = CREATED_BY_US.items() <= (cluster.get("tags") or {}).items()
        return cls(context.name, account, context.aws.region, created, is_ours)

    @property
    def key(self) -> str:
        return f"{self.account}/{self.region}/{self.name}"

    def __str__(self) -> str:
        return f"{self.name} (account {self.account}, {self.region})"
