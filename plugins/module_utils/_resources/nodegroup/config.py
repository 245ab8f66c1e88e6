"""Changes to a node group that replace no node: sizes, taints, update, repair and warm pool settings."""

from __future__ import annotations

from ..._aws.eks.apis import NODEGROUP
from ..._aws.eks.updates import eks
from ..._common.trees import dig, overlay
from ..._common.types import Json
from ..._common.values import camel, snake_case
from ..._engine.compare import changes_for, differing, in_words, request_for
from ..._engine.plan import Action, Change, Plan, Step
from ..base.fields import unasked_switch
from ..base.nodegroup_names import spec_name
from .fields import CONFIG_GROUPS, FIELDS, MUTUALLY_EXCLUSIVE, SWITCHED
from .taints import taint_updates


def sizes_to_create(given: dict[str, int]) -> Json:
    """EKS wants all three sizes or none."""
    if not given:
        return {}
    desired = given.get("desired_size", given.get("initial_size", given.get("min_size", 1)))
    return {
        "min_size": given.get("min_size", min(desired, 1)),
        "max_size": given.get("max_size", max(desired, given.get("min_size", 0), 2)),
        "desired_size": desired,
    }


def sizes_to_update(given: Json, live: Json) -> Json:
    """An autoscaler may have set the desired size, so it changes only when asked, or when a bound passes it."""
    sizes = {name: size for name, size in given.items() if name != "initial_size"}
    merged = {**live, **sizes}
    if sizes and "desired_size" not in sizes and not merged["min_size"] <= merged["desired_size"] <= merged["max_size"]:
        sizes["desired_size"] = max(merged["min_size"], min(merged["desired_size"], merged["max_size"]))
    return sizes


def as_resized(want: Json, live: Json) -> Json:
    """The group with the desired size that it has once its settings have changed."""
    size = sizes_to_update(want.get("scaling_config", {}), snake_case(live.get("scalingConfig", {}))).get(
        "desired_size"
    )
    return live if size is None else overlay(live, {"scalingConfig": {"desiredSize": size}})


def size_problems(name: str, sizes: Json) -> list[str]:
    if not sizes or sizes["min_size"] <= sizes["desired_size"] <= sizes["max_size"]:
        return []
    found = ", ".join(f"{size} {sizes[size]}" for size in ("min_size", "desired_size", "max_size"))
    return [
        (
            f"scaling_config of node group {name} would have {found}, but they must be in that order. "
            "Give the size that has to move too."
        )
    ]


def plan_config(want: Json, live: Json) -> Plan:
    live_sizes = snake_case(live.get("scalingConfig", {}))
    sizes = sizes_to_update(want.get("scaling_config", {}), live_sizes)
    want = {**want, "scaling_config": sizes}
    updates = [_settings(group, want, live) for group in CONFIG_GROUPS]
    for number, (payload, change) in enumerate(
        taint_updates(want.get("taints"), live.get("taints"), purge=want.get("purge_taints", True))
    ):
        if number == 0:
            updates[0] = ({**updates[0][0], "taints": payload}, (*updates[0][1], change))
        else:
            updates.insert(1, ({"taints": payload}, (change,)))
    steps = [_step(live, request, changes) for request, changes in updates if request]
    refusals = size_problems(spec_name(live), {**live_sizes, **sizes}) if sizes else []
    refusals += [
        reason
        for option in SWITCHED
        for reason in unasked_switch(option, want, is_on=bool(dig(live, f"{camel(option)}.enabled")))
    ]
    return Plan(steps=steps, refusals=refusals)


def _settings(group: str, want: Json, live: Json) -> tuple[Json, tuple[Change, ...]]:
    fields = differing(FIELDS, want, live, group)
    request = request_for(fields, want)
    sections = {field.option.partition(".")[0] for field in fields if "." in field.option}
    for section in sections - {"scaling_config"}:
        if want[section].get("enabled") is not False:
            request[camel(section)] = {**_kept(section, want, live), **request[camel(section)]}
    return request, changes_for(fields, want, live)


def _kept(section: str, want: Json, live: Json) -> Json:
    """EKS may reset what a section leaves out, so its present values are sent too, unless a new one excludes them."""
    pairs = [(first, second) for name, first, second in MUTUALLY_EXCLUSIVE if name == section]
    displaced = {camel(other) for pair in pairs for chosen, other in (pair, pair[::-1]) if chosen in want[section]}
    return {
        key: value for key, value in (live.get(camel(section)) or {}).items() if key not in displaced and value != []
    }


def _step(live: Json, request: Json, changes: tuple[Change, ...]) -> Step:
    cluster, name = live["clusterName"], live["nodegroupName"]
    return Step(
        action=Action.UPDATE,
        summary=f"change {in_words(changes)}",
        write=eks("UpdateNodegroupConfig", **NODEGROUP.address(cluster, name), **request),
        wait=NODEGROUP.update_ends(cluster, name),
        wait_for_running=NODEGROUP.updates(cluster, name),
        # Changing a taint's effect takes two calls on the same option.
        subject="remove taints" if list(request.get("taints", ())) == ["removeTaints"] else "",
        changes=changes,
        not_bound=("changes/scaling_config.desired_size",),
        minutes=60,
    )
