"""Make a cluster match its spec, as one graph."""

from __future__ import annotations

from .._engine.graph import DEFAULT_CONCURRENCY, Node, converge
from .._engine.run import Run
from .._engine.steps import Json
from .._resources.site import Site
from .contents import describe_contents
from .lists import find_purged
from .order import arrange
from .spec import Spec


def provision(run: Run, site: Site, spec: Spec) -> Json:
    spec.cluster.announce()
    if "version" in spec.cluster.want:
        for group in spec.contents.listed.get("nodegroups", ()):
            group.want["spec_version"] = spec.cluster.want["version"]
    find_purged(site, spec.contents, spec.options.get("purge", []))
    cluster = Node(spec.cluster, wary=True)
    contents = arrange(spec.contents, cluster)
    access = [Node(spec.kubeconfig, after=[cluster])] if spec.kubeconfig else []
    converge(run, [cluster, *contents.values(), *access], concurrency=spec.options.get("concurrency", DEFAULT_CONCURRENCY))
    result = {"cluster": spec.cluster.result(cluster.have), **describe_contents(spec.contents, contents)}
    return {**result, "kubeconfig": spec.kubeconfig.result(access[0].have)} if spec.kubeconfig else result
