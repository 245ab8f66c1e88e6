"""The clients through which a task's steps write and wait. The steps themselves hold none."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..._aws.session import Aws
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.journal import Journal
from .context import ClusterContext

if TYPE_CHECKING:
    from ..._kube.client.api import KubeClient


@dataclass(frozen=True)
class Gateway:
    aws: Aws
    # The task's options say how to reach Kubernetes.
    options: Json = field(default_factory=dict, repr=False)
    # A wait records its warnings here.
    journal: Journal = field(default_factory=Journal)
    _clients: list[KubeClient] = field(default_factory=list, init=False, repr=False, compare=False)

    def kube(self, cluster: str) -> KubeClient:
        """One client serves the whole task, so that an endpoint that never answers is waited for only once."""
        from .kube import connect  # Most tasks never talk to Kubernetes.

        live = ClusterContext(self.aws, cluster).describe()

        def open_client() -> KubeClient:
            self._clients.append(client := connect(self.aws, live, self.options))
            return client

        return self.aws.remember_always(("Kubernetes client", cluster, dig(live, "endpoint")), open_client)

    def close(self) -> None:
        """Close the connections to Kubernetes when the task ends."""
        for client in self._clients:
            client.close()
