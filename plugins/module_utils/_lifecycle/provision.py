"""Make a cluster match its spec, as one graph."""

from __future__ import annotations

from .._aws.updates import StatusSettles
from .._engine.errors import Failure, Unready
from .._engine.graph import DEFAULT_CONCURRENCY, Node, converge
from .._engine.run import Run
from .._engine.steps import Json
from .._resources.child import UNUSABLE
from .._resources.site import Site, describe_cluster
from .contents import describe_contents
from .foundations import supply_network, supply_roles
from .order import Graph
from .purge import find_purged
from .raised_version import converge_by_route, needs_route
from .spec import Spec


def provision(run: Run, site: Site, spec: Spec, options: Json) -> Json:
    network = supply_network(site, spec)
    supply_roles(site, spec)
    spec.cluster.announce()
    if "version" in spec.cluster.want:
        for group in spec.contents.listed.get("nodegroups", ()):
            group.want["spec_version"] = spec.cluster.want["version"]
    find_purged(site, spec.contents, spec.options.get("purge", []))
    cluster = Node(spec.cluster, wary=True)
    graph = Graph(site, spec.contents, cluster)
    below = [Node(network)] if network else []
    cluster.after = [*below, *graph.roles(spec.cluster.role_names())]
    above = [Node(spec.kubeconfig, after=[cluster])] if spec.kubeconfig else []
    nodes, concurrency = [*below, *graph.nodes, *above], spec.options.get("concurrency", DEFAULT_CONCURRENCY)
    if needs_route(run, site, spec):
        converge_by_route(run, spec, options, cluster, nodes, concurrency=concurrency)
    else:
        converge(run, nodes, concurrency=concurrency)
    if run.journal.steps and not run.check_mode:
        _confirm_cluster(run, site)
    result = {"cluster": spec.cluster.result(cluster.have), **describe_contents(spec.contents, graph)}
    if network:
        result["network"] = network.result(below[0].have)
    if spec.kubeconfig:
        result["kubeconfig"] = spec.kubeconfig.verified_result(run, above[0].have)
    return result


def _confirm_cluster(run: Run, site: Site) -> None:
    """The cluster was last seen before the waits, and a child's removal also succeeds when the whole cluster goes."""
    usable = StatusSettles(describe_cluster(site.name), "cluster", pending=(), failing=UNUSABLE)
    try:
        run.pacer.persist(lambda: usable.check(run.gateway, {}), despite=Unready)
    except Failure as failure:
        if isinstance(failure, Unready) or failure.code in UNUSABLE:
            raise Failure(f"Cluster {site.name} was lost during the run: {failure} Find out why before you run this again.", code=failure.code) from failure
        raise
