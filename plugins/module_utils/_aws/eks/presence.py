"""Whether a cluster, or something in it, exists. EKS can wrongly answer "not found", and names get reused."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._common.errors import CONSISTENCY_SECONDS, NotYetVisible
from ..._common.types import Json
from ..calls import Call
from ..errors import Denied, NotFound
from ..session import Aws

# How long "not found" must last before it is believed of something that this task saw alive.
DOUBT_SECONDS = CONSISTENCY_SECONDS / 2


@dataclass
class _History:
    """What one task has seen under one name. Resources of the same name are told apart by their creation time."""

    last_seen: Any = None
    was_active: bool = False
    deleting: set[Any] = field(default_factory=set)


@dataclass(frozen=True)
class Presence:
    title: str
    name: str
    describe: Call
    key: str
    listing: Call
    list_key: str

    def find(self, aws: Aws) -> Json | None:
        """The description. If this task saw the resource and no deletion of it, "not found" counts only if it lasts."""
        history = self._history(aws)

        def look() -> Json | None:
            found = self.look(aws)
            if found is None and history.last_seen not in (None, *history.deleting):
                raise NotYetVisible(
                    f"EKS no longer finds {self.title}, which was just there", retry_for_seconds=DOUBT_SECONDS
                )
            return found

        with suppress(NotYetVisible):
            return aws.retrier.retry(look, on=NotYetVisible)
        history.last_seen, history.was_active = None, False
        return None

    def look(self, aws: Aws) -> Json | None:
        """Ask once, and believe the answer."""
        found: Json | None = self.describe.find(aws).get(self.key)
        if found:
            history = self._history(aws)
            history.last_seen = found.get("createdAt")
            history.was_active = found.get("status") in ("ACTIVE", "UPDATING")
            if found.get("status") == "DELETING":
                self.note_deletion(aws)
        return found

    def note_deletion(self, aws: Aws) -> None:
        history = self._history(aws)
        history.deleting.add(history.last_seen)

    def should_exist(self, aws: Aws) -> bool:
        """Whether this task last saw it working, and knows of no deletion."""
        history = self._history(aws)
        return history.was_active and history.last_seen not in history.deleting

    def is_recreated(self, aws: Aws, found: Json) -> bool:
        """Whether this is a new resource under the name of one that was being deleted."""
        deleting = self._history(aws).deleting - {None}
        return bool(deleting) and found.get("createdAt") not in deleting

    def is_listed(self, aws: Aws) -> bool:
        """Check a "not found" against the list. If that fails while the cluster is listed, assume that it exists."""
        cluster = self.describe.request.get("clusterName")
        with suppress(Denied):
            try:
                return self.name in self._names(aws)
            except NotFound:
                return cluster is not None and cluster_presence(cluster).is_listed(aws)
        return False

    def _names(self, aws: Aws) -> list[str]:
        listed = _read_list(aws, self.listing.operation, self.list_key, self.listing.request)
        return [item if isinstance(item, str) else item[f"{self.key}Name"] for item in listed]

    def _history(self, aws: Aws) -> _History:
        # The plan under the lock must doubt a "not found" for what the plan before it saw.
        return aws.remember_always(("presence", self.describe.operation, str(self.describe.request)), _History)


def cluster_presence(name: str) -> Presence:
    describe, listing = Call("eks", "DescribeCluster", {"name": name}), Call("eks", "ListClusters", {})
    return Presence(f"cluster {name}", name, describe, "cluster", listing, "clusters")


def cluster_names(aws: Aws) -> list[str]:
    """The region's clusters. An empty region gives an empty list, so "not found" is an error."""
    return sorted(_read_list(aws, "ListClusters", "clusters", {}))


def list_in_cluster(aws: Aws, cluster: str, operation: str, key: str, **filters: str) -> list[Any]:
    """The items of one of a cluster's lists. "Not found" means none only if it lasts, or was to be expected."""

    def read() -> list[Any]:
        try:
            return _read_list(aws, operation, key, {"clusterName": cluster, **filters})
        except NotFound:
            if cluster_presence(cluster).should_exist(aws):
                message = f"EKS no longer finds cluster {cluster}, which was just there"
                raise NotYetVisible(message, retry_for_seconds=DOUBT_SECONDS) from None
            return []

    with suppress(NotYetVisible):
        return aws.retrier.retry(read, on=NotYetVisible)
    return []


def _read_list(aws: Aws, operation: str, key: str, request: Json) -> list[Any]:
    return list(aws.each("eks", operation, key, request, must_exist=True))
