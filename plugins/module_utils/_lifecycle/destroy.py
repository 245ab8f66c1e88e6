"""Remove a cluster, and what was made for it."""

from __future__ import annotations

from .._engine.errors import Refusal
from .._engine.graph import converge
from .._engine.run import Run
from .._engine.steps import Json
from .._resources.site import Site
from .removal import removal_nodes


def destroy(run: Run, site: Site, options: Json) -> Json:
    if options.get("confirm") != site.name:
        given = f'is "{options["confirm"]}"' if "confirm" in options else "is not set"
        raise Refusal([f'Destroying cluster {site.name} cannot be undone, and eks_confirm {given}. Set it to "{site.name}" to go ahead.'])
    converge(run, removal_nodes(site, cascade=True))
    return {}
