"""Converge the lists of an existing cluster as one graph."""

from __future__ import annotations

from .._engine.errors import Refusal
from .._engine.graph import DEFAULT_CONCURRENCY, converge
from .._engine.run import Run
from .._engine.steps import Json
from .._resources.site import Site
from .lists import Contents, read_contents
from .order import Graph
from .purge import find_purged


def converge_contents(run: Run, site: Site, options: Json) -> Json:
    problems: list[str] = []
    contents = read_contents(site, options, problems)
    if problems:
        raise Refusal(problems)
    find_purged(site, contents, options.get("purge", []))
    graph = Graph(site, contents)
    converge(run, graph.nodes, concurrency=options.get("concurrency", DEFAULT_CONCURRENCY))
    return describe_contents(contents, graph)


def describe_contents(contents: Contents, graph: Graph) -> Json:
    """For each list that was given, those of its items that exist."""
    return {
        name: [resource.described(graph.node_of[resource].have) for resource in resources if resource.present and graph.node_of[resource].have.live]
        for name, resources in contents.listed.items()
    }
