"""What a spec or a destroy should make of the account as `read_account` gives it. It follows the docs, not the code."""

import copy
from dataclasses import dataclass

from tests.faults import spec_meaning
from tests.faults.spec_meaning import IDENTITY, applied, key_of

SELF_MANAGED = "self_managed_nodegroups"
SECTIONS = ("kms_key", "log_group", "network", "karpenter", "kubeconfig")
# These say how to get there, or are worked out here.
NOT_SETTINGS = ("on_change", "drain", "iam", "machine", "replaces")
# In these, a name that is not expected is a fault too.
EXACT = (SELF_MANAGED, "launch_templates", "instance_profiles", "kms_key", "log_group", "network", "other_roles")
NO_KARPENTER = {"association": None, "entries": 0, "queues": 0, "rule_targets": []}
ABSENT = "nothing"  # what `differences` finds under a missing name
DEFAULT = "default-"  # begins each key of `default_tags`, and no other


@dataclass(frozen=True)
class AtMost:
    limit: int

    def __eq__(self, found):
        return isinstance(found, int) and found <= self.limit

    def __hash__(self):
        return hash(self.limit)


def expected(before, spec):
    """A value that the spec leaves to AWS is left out."""
    before, spec = _handed_over(before, spec), _with_principals(before, spec)
    plain = {
        key: [_without(item, NOT_SETTINGS) for item in value] if key in IDENTITY else value
        for key, value in _without(spec, (*SECTIONS, SELF_MANAGED, "default_tags", "rollout", "upgrade")).items()
    }
    after = spec_meaning.expected(before, {"purge": [], **plain})
    hops = _minor(after) - _minor(before) if before["cluster"] else 0
    _nodegroups(before, after, spec, hops)
    _self_managed(before, after, spec, hops)
    _templates(before, after, hops)
    _made_roles(after, spec)
    _addon_role(before, after, spec)
    _karpenter(after, spec)
    _key_and_logs(after, spec)
    if "network" in spec:
        network = after["network"].setdefault("shop", {"is_complete": True, "nat": "single", "endpoints": []})
        network |= spec_meaning.comparable(_without(spec["network"], ["availability_zones"]))
    if any(role.get("trust") == "irsa" for role in spec.get("iam_roles", ())):
        after["oidc_providers"] = 1
    if "kubeconfig" in spec:
        new = {"leads_to_cluster": True, "has_user": True, "namespace": "none", "is_current": False}
        after["kubeconfig"].setdefault("shop", new).update(_without(spec["kubeconfig"], ("path", "context")))
    _default_tags(after, spec)
    return after


def destroyed(before):
    after = copy.deepcopy(before)
    after |= {name: {} for name in ("cluster", *IDENTITY, "made_roles", *EXACT) if name != "other_roles"}
    for name in ("kms_key", "log_group"):
        after[name] = {key: item for key, item in before[name].items() if not item["delete_with_cluster"]}
    if after["log_group"] and before["kms_key"].get("shop", {}).get("has_served_logs"):
        after["kms_key"] = before["kms_key"]
    return after | {"karpenter": NO_KARPENTER, "oidc_providers": 0}


def differences(wanted, found):
    exact = (*EXACT, "kubeconfig", *(() if wanted["cluster"] else ("cluster", "made_roles")))
    extra = [f"{name}: {key} should not be there" for name in exact for key in found[name] if key not in wanted[name]]
    return extra + spec_meaning.differences(wanted, found)


def _without(mapping, keys):
    return {key: value for key, value in mapping.items() if key not in keys}


def _minor(state):
    return int(state["cluster"]["version"][2:])


def _present(spec, name):
    return [item for item in spec.get(name, ()) if item.get("state") != "absent"]


def _with_principals(before, spec):
    def resolved(item):
        name = item.get("sso_permission_set")
        arn = before["permission_sets"][name] if name else item["principal_arn"]
        return _without(item, ["sso_permission_set"]) | {"principal_arn": arn}

    return spec | {"access_entries": [resolved(item) for item in spec.get("access_entries", ())]}


def _handed_over(before, spec):
    """As if each group that `replaces` names were gone, and its successor had just what it inherits."""
    state = before | {kind: dict(before[kind]) for kind in ("nodegroups", SELF_MANAGED)}
    for item in _present(spec, "nodegroups"):
        if old := state["nodegroups"].pop(item.get("replaces"), None):
            inherited = _without(old, ("created_at", "machine"))
        elif old := state[SELF_MANAGED].pop(item.get("replaces"), None):
            inherited = {option: old[option] for option in ("scaling_config", "labels", "tags")}
        else:
            continue
        state["nodegroups"][item["name"]] = inherited
    return state


def _machine(live, item, spec):
    machine = live.get("machine", {"disk": 20, "default_tags": {}})
    disk = item["machine"]["disk"]["size"] if "machine" in item else machine["disk"]
    return {"disk": disk, "default_tags": spec.get("default_tags", machine["default_tags"])}


def _nodegroups(before, after, spec, hops):
    listed = {item["name"]: item for item in _present(spec, "nodegroups")}
    for name, group in after["nodegroups"].items():
        live, item = before["nodegroups"].get(name, {}), listed.get(name, {})
        if "machine" in item:
            group["machine"] = _machine(live, item, spec)
        is_edited = any(group.get(option) != live.get(option) for option in ("machine", "launch_template"))
        is_new = "created_at" not in live
        # A successor is made in the first hop that its predecessor would be rolled in.
        rolls_when_new = max(hops - 1, 0) if "replaces" in item else 0
        group["rolls"] = AtMost(rolls_when_new if is_new else live["rolls"] + max(hops, is_edited))
        if not is_new and group["instance_types"] != live["instance_types"]:
            del group["created_at"]


def _self_managed(before, after, spec, hops):
    groups, listed = after[SELF_MANAGED], {item["name"]: item for item in _present(spec, SELF_MANAGED)}
    absent = [item["name"] for item in spec.get(SELF_MANAGED, ()) if item["name"] not in listed]
    for name in [*groups, *listed]:
        live, item = before[SELF_MANAGED].get(name, {}), listed.get(name)
        if name in absent or (not item and SELF_MANAGED in spec.get("purge", ())):
            del groups[name]
            continue
        group = groups[name] = applied(live, _without(item or {}, ("name", "node_role", *NOT_SETTINGS)))
        group |= {"version": after["cluster"]["version"], "suspended": [], "node_problems": []}
        group |= {"missing_nodes": 0, "leaving_nodes": 0}
        if item:
            group["machine"] = _machine(live, item, spec)
        if live:
            is_edited = any(group[option] != live[option] for option in ("machine", "labels"))
            sizes = [each["scaling_config"]["desired_size"] for each in (live, group)]
            ending = max(sizes) * max(hops, is_edited) + max(0, sizes[0] - sizes[1])
            group["missing_nodes"] = AtMost(max(0, sizes[1] - sizes[0]))  # A new size is set, and not waited for.
            group["leaving_nodes"] = AtMost(ending)  # Nor is an instance's shutdown.
            group["ended_instances"] = AtMost(live["ended_instances"] + ending)
    after["instance_profiles"] = {name: {"roles": 1} for name in groups}


def _templates(before, after, hops):
    after["launch_templates"] = {}
    for kind in ("nodegroups", SELF_MANAGED):
        for name, group in after[kind].items():
            if "machine" in group:
                live, template = before[kind].get(name, {}), before["launch_templates"].get(name, {"versions": 0})
                own = ("labels",) if kind == SELF_MANAGED else ()
                is_edited = any(group.get(option) != live.get(option) for option in ("machine", *own))
                added = max(is_edited, hops if own else 0)
                after["launch_templates"][name] = {**template, "versions": AtMost(template["versions"] + added)}


def _addon_role(before, after, spec):
    name = "aws-ebs-csi-driver"
    item = next((each for each in spec.get("addons", ()) if each["name"] == name), {})
    pairs = [{"service_account": "ebs-csi-controller-sa", "role_arn": name}]
    if name in after["addons"] and item.get("iam"):
        after["addons"][name]["pod_identity_associations"] = pairs
        after["made_roles"].setdefault(name, {"trust": "pod_identity"})
    had_it = before["addons"].get(name, {}).get("pod_identity_associations") == pairs
    if had_it and name not in after["addons"]:
        after["made_roles"][name] = ABSENT


def _karpenter(after, spec):
    if (section := spec.get("karpenter")) is None:
        return
    live = after["karpenter"]
    has_queue = section.get("interruption_queue", bool(live["queues"]) or not live["association"])
    after["karpenter"] = {
        "association": "karpenter",
        "entries": 1,
        "queues": int(has_queue),
        "rule_targets": [1] * 5 * has_queue,
    }
    for purpose in ("karpenter", "karpenter-node"):
        after["made_roles"].setdefault(purpose, {}).pop("inline_policies", None)


def _key_and_logs(after, spec):
    new = {
        "kms_key": {
            "aliases": ["alias/eks/shop"],
            "rotation": True,
            "delete_with_cluster": False,
            "has_served_logs": False,
        },
        "log_group": {"retention_days": 0, "kms_key": "none", "delete_with_cluster": False},
    }
    for name, settings in new.items():
        if name in spec:
            after[name].setdefault("shop", settings).update(spec[name])
    if spec.get("log_group", {}).get("kms_key") == "cluster":
        after["kms_key"]["shop"]["has_served_logs"] = True
    if "kms_key" in spec and not after["cluster"].get("encryption_key_arn"):
        after["cluster"].pop("encryption_key_arn", None)


def _made_roles(after, spec):
    """They keep what they have. Which of them get default tags or Auto Mode's policies is not judged."""
    for purpose, role in after["made_roles"].items():
        # A role that nothing used is as new to the first group or profile that takes it.
        if "default_tags" in spec or ("tags" in spec and purpose != "cluster"):
            role.pop("tags", None)
        if "auto_mode" in spec:
            role.pop("managed_policies", None)


def _default_tags(after, spec):
    if "default_tags" not in spec:
        return
    items = [after["cluster"], *(after[name]["shop"] for name in ("kms_key", "log_group") if name in spec)]
    items += [after[name][key_of(name, item)] for name in IDENTITY for item in _present(spec, name)]
    items += [after[SELF_MANAGED][item["name"]] for item in _present(spec, SELF_MANAGED)]
    for item in items:
        own = {key: value for key, value in item.get("tags", {}).items() if not key.startswith(DEFAULT)}
        item["tags"] = own | spec["default_tags"]
