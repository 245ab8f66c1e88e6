"""Read a whole spec, reporting all that is wrong with it at once and before any call to AWS."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from .._aws.credentials import CONNECTION
from .._common.errors import Refusal
from .._common.options import WAITING, Options, check, mapping, raw, section, text
from .._common.types import Json
from .._resources.base.context import ClusterContext
from .._resources.cluster.fields import SETTINGS
from .._resources.cluster.resource import Cluster
from .._resources.kubeconfig.resource import OPTIONS as KUBECONFIG
from .._resources.kubeconfig.resource import Kubeconfig
from .._resources.network.resource import OPTIONS as NETWORK
from . import lists
from .default_tags import with_default_tags
from .upgrade_options import CHOICES, read_request

T = TypeVar("T")

# The connection, Kubernetes and waiting options were lifted out already; they are here to be suggested for a misspelt
# key.
SPEC: Options = {
    **CONNECTION,
    **WAITING,
    **SETTINGS,
    **lists.OPTIONS,
    "state": text(),
    "default_tags": mapping(),
    "kubernetes": raw(),
    "upgrade": section(**CHOICES),
    "network": section(**NETWORK),
    "kubeconfig": section(**KUBECONFIG),
}


@dataclass
class Spec:
    options: Json
    cluster: Cluster
    contents: lists.Contents
    kubeconfig: Kubeconfig | None


def read_spec(context: ClusterContext, task: Json) -> Spec:
    given = task.get("spec")
    if given is None:
        raise Refusal(["No spec is given. Set eks_spec, for instance with -e @cluster.yml."])
    options, problems = check(SPEC, given, "")
    options = with_default_tags(options, problems)

    def attempt(read: Callable[[], T]) -> T | None:
        try:
            return read()
        except Refusal as refusal:
            problems.extend(refusal.reasons)
            return None

    if options.get("state", "present") != "present":
        problems.append(
            "A spec describes a cluster that exists, so state can only be present. "
            "To remove the cluster, use converge.eks.destroy."
        )
    cluster = attempt(lambda: Cluster(context, {key: value for key, value in options.items() if key in SETTINGS}))
    contents = lists.read_contents(context, options, problems)
    access = attempt(lambda: kubeconfig_of(context, task, options["kubeconfig"])) if "kubeconfig" in options else None
    attempt(lambda: read_request({**options.get("upgrade", {}), "patch_only": True}))
    if problems or cluster is None:
        raise Refusal(problems)
    return Spec(options, cluster, contents, access)


def kubeconfig_of(context: ClusterContext, task: Json, options: Json) -> Kubeconfig:
    return Kubeconfig(context, {**options, **({"profile": task["profile"]} if "profile" in task else {})})
