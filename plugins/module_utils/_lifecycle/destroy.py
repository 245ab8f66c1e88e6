"""Remove a cluster, and what was made for it."""

from __future__ import annotations

from .._engine.compare import dig
from .._engine.errors import Refusal
from .._engine.graph import Node, converge
from .._engine.run import Run
from .._engine.steps import Json
from .._input.options import validated
from .._resources.kubeconfig import OPTIONS as KUBECONFIG
from .._resources.site import Site
from .removal import removal_nodes
from .spec import kubeconfig_of


def destroy(run: Run, site: Site, options: Json) -> Json:
    if options.get("confirm") != site.name:
        given = f'is "{options["confirm"]}"' if "confirm" in options else "is not set"
        raise Refusal([f'Destroying cluster {site.name} cannot be undone, and eks_confirm {given}. Set it to "{site.name}" to go ahead.'])
    run.wait = True  # a spec's `wait: false` is meant for provisioning
    nodes = removal_nodes(site, cascade=True)
    converge(run, [*nodes, *_context_removal(site, options, after=nodes[-1])])
    return {}


def _context_removal(site: Site, options: Json, *, after: Node) -> list[Node]:
    """Only a spec says where provision wrote a context."""
    given = dig(options, "spec.kubeconfig")
    if not isinstance(given, dict):
        return []
    settings = validated(KUBECONFIG, given, "kubeconfig")
    return [Node(kubeconfig_of(site, options, {**settings, "state": "absent"}), after=[after])] if settings["write"] else []
