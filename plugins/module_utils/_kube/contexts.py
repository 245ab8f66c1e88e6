"""Merge one context into a kubeconfig, or take it out. Pure; what another context relies on is never altered."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._engine.steps import Json
from .document import entries, with_entry, with_values, without_entry
from .logins import Login, Signer, audience_of, logged_in

_EMPTY: Json = {"apiVersion": "v1", "kind": "Config", "clusters": [], "contexts": [], "users": []}


@dataclass(frozen=True, kw_only=True)
class Context:
    """The wanted context. None means omitted, and the empty text cleared."""

    name: str
    arn: str
    server: str
    authority: str
    login: Login = field(repr=False)
    namespace: str | None = None
    proxy_url: str | None = field(default=None, repr=False)
    make_current: bool | None = None


def referent(config: Json, context: str, kind: str) -> tuple[str, Json]:
    """The name and body of the cluster or user entry that a context points to."""
    name = str(entries(config, "context").get(context, {}).get(kind) or "")
    return name, entries(config, kind).get(name, {})


def merged(config: Json, want: Context, sign: Signer, neighbours: Sequence[Json] = ()) -> Json:
    config = config or _EMPTY
    # A context that led to another cluster gets new entries; the old ones may hold the only copy of a key.
    ours = _leads_here(config, want)
    cluster, user = (_in_effect(config, want.name, kind, neighbours) if ours else {} for kind in ("cluster", "user"))
    pointers: Json = {}
    for kind, name, body in (("cluster", want.arn, _reaching(cluster, want)), ("user", want.name, logged_in(user, want.login, sign))):
        current = referent(config, want.name, kind)[0] if ours else ""
        if current and body == (cluster if kind == "cluster" else user):
            continue
        editable = current in entries(config, kind) and not _shared(config, want.name, kind, neighbours)
        pointers[kind] = current if editable else _free_name([config, *neighbours], kind, name, body)
        config = with_entry(config, kind, pointers[kind], body)
    context = with_values(entries(config, "context").get(want.name, {}), {**pointers, "namespace": want.namespace})
    config = with_entry(config, "context", want.name, context)
    has_current = any(other.get("current-context") for other in (config, *neighbours))
    return with_values(config, {"current-context": want.name}) if want.make_current or (want.make_current is None and not has_current) else config


def removed(config: Json, context: str, neighbours: Sequence[Json] = ()) -> Json:
    if context not in entries(config, "context"):
        return config
    for kind in ("cluster", "user"):
        if not _shared(config, context, kind, neighbours):
            config = without_entry(config, kind, referent(config, context, kind)[0])
    config = without_entry(config, "context", context)
    return {**config, "current-context": ""} if config.get("current-context") == context else config


def _in_effect(config: Json, context: str, kind: str, neighbours: Sequence[Json]) -> Json:
    name = referent(config, context, kind)[0]
    return next((found[name] for other in (config, *neighbours) if name in (found := entries(other, kind))), {})


def _leads_here(config: Json, want: Context) -> bool:
    """Whether the context is for this cluster, or for an earlier one of its name."""
    name, cluster = referent(config, want.name, "cluster")
    if name.startswith("arn:"):
        return name.partition("#")[0] == want.arn
    return str(cluster.get("server")).lower() == want.server.lower() or audience_of(referent(config, want.name, "user")[1]) == want.login.audience


def _reaching(cluster: Json, want: Context) -> Json:
    # kubectl rejects an entry that has the authority's data together with its file, or with no verification.
    insecure = str(cluster.get("insecure-skip-tls-verify")).lower() in ("true", "yes", "on", "y")
    conflicts = {"certificate-authority": "", "insecure-skip-tls-verify": "" if insecure else None}
    moved = {"server": want.server, "tls-server-name": ""} if str(cluster.get("server")).lower() != want.server.lower() else {}
    return with_values(cluster, {**moved, "certificate-authority-data": want.authority, "proxy-url": want.proxy_url, **conflicts})


def _shared(config: Json, context: str, kind: str, neighbours: Sequence[Json]) -> bool:
    others = [body for name, body in entries(config, "context").items() if name != context]
    others += [body for neighbour in neighbours for body in entries(neighbour, "context").values()]
    return any(body.get(kind) == referent(config, context, kind)[0] for body in others)


def _free_name(configs: Sequence[Json], kind: str, preferred: str, body: Json) -> str:
    """A name that nothing has or points to. Contexts may share an identical cluster entry, but never a user."""
    defined = [pair for config in configs for pair in entries(config, kind).items()]
    taken = {name for name, other in defined if kind == "user" or other != body}
    if kind == "user":
        taken |= {str(context.get(kind)) for config in configs for context in entries(config, "context").values()}
    candidates = itertools.chain([preferred], (f"{preferred}#{number}" for number in itertools.count(2)))
    return next(name for name in candidates if name not in taken)
