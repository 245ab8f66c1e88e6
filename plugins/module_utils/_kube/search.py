"""Which kubeconfig file is meant, and what the files that kubectl merges with it hold."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from .._engine.errors import Failure
from .._engine.steps import Json
from . import files
from .document import entries, load

DEFAULT_PATH = "~/.kube/config"


@dataclass(frozen=True)
class Location:
    path: Path
    # The other files of KUBECONFIG, if this is one of them: their contexts may rely on its entries.
    neighbours: tuple[Json, ...] = field(default=(), repr=False)
    warnings: tuple[str, ...] = ()


def read_config(path: Path) -> Json:
    return load(files.read(path), str(path))


def locate(explicit: str | None, context: str, cluster: str) -> Location:
    """An explicit path; else of the files in KUBECONFIG the first with this context, the first with this cluster entry, or the first."""
    listed, warnings = _listed()
    holders = (path for kind, name in (("context", context), ("cluster", cluster)) for path, config in listed.items() if name in entries(config, kind))
    path = _absolute(explicit) if explicit else next(holders, next(iter(listed), _absolute(DEFAULT_PATH)))
    neighbours = tuple(config for other, config in listed.items() if os.path.realpath(other) != os.path.realpath(path))
    return Location(path, neighbours, tuple(warnings)) if len(neighbours) < len(listed) else Location(path)


def _listed() -> tuple[dict[Path, Json], list[str]]:
    configs: dict[Path, Json] = {}
    warnings = []
    for path in (_absolute(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name.strip()):
        try:
            configs[path] = read_config(path)
        except Failure as failure:
            configs[path] = {}
            warnings.append(f"A file in KUBECONFIG was not searched. {failure}")
    return configs, warnings


def _absolute(name: str) -> Path:
    return Path(os.path.expanduser(name)).absolute()
