"""Take a cluster, with its node groups and add-ons, to a version."""

from __future__ import annotations

from ..._common.options import validated
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.graph import Graph
from ..._engine.run import Run
from ..._resources.addon.versions import SYMBOLIC
from ..._resources.base.context import ClusterContext
from ..._spec.upgrade_options import CHOICES, Request, read_request
from ..command.command import Command, Work
from .checks import assess
from .graph import UpgradeGraph
from .report import describe_state


def request_of(options: Json) -> Request:
    """The task's own options take precedence over those in a spec's `upgrade` section."""
    section = dig(options, "spec.upgrade")
    return read_request({**(validated(CHOICES, section, "upgrade") if isinstance(section, dict) else {}), **options})


def upgrade(command: Command, request: Request, options: Json) -> Json:
    return command.execute(lambda: build_upgrade(command.run, command.context, request, options))


def build_upgrade(run: Run, context: ClusterContext, request: Request, options: Json) -> Work:
    state = assess(context, request, options)
    graph = UpgradeGraph(state)
    if state.route.moves and (stated := _stated_versions(options.get("spec") or {})):
        run.journal.warn(
            [
                (
                    f"An upgrade does not follow the spec's versions ({', '.join(stated)}). "
                    "Raise them afterwards, or provision refuses or undoes it."
                )
            ]
        )
    return Work(
        Graph(graph.nodes), lambda _observed: describe_state(state), request.parallelism + 1, graph.add_status_to_errors
    )


def _stated_versions(spec: Json) -> list[str]:
    items = [
        spec,
        *(
            item
            for name in ("nodegroups", "addons")
            if isinstance(spec.get(name), list)
            for item in spec[name]
            if isinstance(item, dict)
        ),
    ]
    pins = [(item.get("name"), item.get(key)) for item in items for key in ("version", "release_version")]
    return [f"{name} {version}" for name, version in pins if version not in (None, *SYMBOLIC)]
