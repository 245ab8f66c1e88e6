"""Read the clusters of many accounts and regions at once."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

from ...module_utils._aws.arns import Arn
from ...module_utils._aws.eks.presence import cluster_names
from ...module_utils._aws.errors import NotFound
from ...module_utils._aws.model import model_loader
from ...module_utils._aws.session import Aws
from ...module_utils._common.errors import Failure
from ...module_utils._common.types import Json
from ...module_utils._engine.retry import Retrier
from .sources import Source

REGIONS_AT_ONCE = 12
READS_PER_REGION = 8  # EKS throttles each account and region separately
CACHE_FORMAT = 1


_shared_models = cache(model_loader)


class _Reader(Aws):
    def _open_session(self) -> Any:
        # Each session would parse botocore's models again, which takes longer than reading a region.
        session = super()._open_session()
        session.register_component("data_loader", _shared_models(session.get_config_variable("data_path")))
        return session


class RegionScan:
    """What one source holds, and what of it could not be read."""

    def __init__(self, source: Source, timeout: int) -> None:
        self.source = source
        self.clusters: list[Json] | None = None
        self.failures: list[str] = []
        self.cache_key = ""
        self._timeout = timeout
        self._account = ""
        try:
            self._aws = _Reader(source.connection)
        except Failure as failure:
            raise Failure(f"Cannot connect to {source}: {failure}") from None

    @property
    def problem(self) -> str:
        account = f" (account {self._account})" if self._account else ""
        more = f" {len(self.failures) - 1} more of its clusters could not be read." if len(self.failures) > 1 else ""
        return f"Cannot read {self.source}{account}: {self.failures[0].rstrip('.')}.{more}"

    def identify(self) -> None:
        """Ask STS who the caller is, for the cache key. The identity behind a profile can change between runs."""
        self._aws.retrier = Retrier(self._timeout)
        try:
            caller = self._aws.caller
            endpoint = self._aws.client("eks").meta.endpoint_url
        except Failure as failure:
            self._note(failure, "sts:GetCallerIdentity")
            return
        self._account = caller.account
        # The name of a role's session changes from run to run.
        principal = str(caller).rpartition("/")[0] if caller.resource.startswith("assumed-role/") else str(caller)
        key = json.dumps([CACHE_FORMAT, principal, self._aws.region, endpoint])
        self.cache_key = f"converge_eks_{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def read(self) -> None:
        self._aws.retrier = Retrier(self._timeout)  # Time spent queued for a thread does not count.
        try:
            names = dict.fromkeys(cluster_names(self._aws))
        except Failure as failure:
            self._note(failure, "eks:ListClusters")
            return
        with ThreadPoolExecutor(READS_PER_REGION) as pool:
            self.clusters = [cluster for cluster in pool.map(self._describe, names) if cluster]

    def abandon(self) -> None:
        self._aws.retrier.abandon()

    def _describe(self, name: str) -> Json | None:
        try:
            return _facts(self._aws.read("eks", "DescribeCluster", name=name)["cluster"])
        except NotFound:
            return None  # deleted since it was listed
        except Failure as failure:
            self._note(failure, "eks:DescribeCluster", f"cluster {name}: ")
            return None

    def _note(self, failure: Failure, action: str, subject: str = "") -> None:
        self.failures.append(
            f"{subject}{failure}" if action in str(failure) else f"{subject}{action} could not be called: {failure}"
        )


def _facts(cluster: Json) -> Json:
    arn = Arn.parse(cluster["arn"])
    return {
        "name": cluster["name"],
        "account": arn.account,
        "arn": cluster["arn"],
        "version": cluster.get("version", ""),
        "platform_version": cluster.get("platformVersion", ""),
        "status": cluster.get("status", ""),
        "endpoint": cluster.get("endpoint", ""),
        "tags": cluster.get("tags", {}),
    }


def discover(
    sources: list[Source], timeout: int, store: MutableMapping[str, Any] | None, *, refresh: bool
) -> list[RegionScan]:
    """`store` is Ansible's cache. It holds each region unfiltered, as JSON text so that Ansible does not alter it."""
    scans = [RegionScan(source, timeout) for source in sources]
    _each(scans, RegionScan.identify)
    if store is not None and not refresh:
        for scan in scans:
            with suppress(KeyError, TypeError, ValueError):
                scan.clusters = None if scan.failures else json.loads(store[scan.cache_key]["clusters"])
    unread = [scan for scan in scans if scan.clusters is None and not scan.failures]
    _each(unread, RegionScan.read)
    if store is not None and not any(scan.failures for scan in scans):
        for scan in unread:
            store[scan.cache_key] = {"clusters": json.dumps(scan.clusters)}
    return scans


def _each(scans: list[RegionScan], work: Callable[[RegionScan], None]) -> None:
    with ThreadPoolExecutor(REGIONS_AT_ONCE) as pool:
        try:
            list(pool.map(work, scans))
        except BaseException:  # After Ctrl-C, the pool must not wait for the retries to end.
            for scan in scans:
                scan.abandon()
            raise
