"""Keys and choices as the API, eksctl and Terraform spell them."""

import pytest
from ansible_collections.converge.eks.plugins.module_utils._common.options import check, normalize, unknown_key
from ansible_collections.converge.eks.plugins.module_utils._common.values import camel
from ansible_collections.converge.eks.plugins.module_utils._resources.registry import BY_SPEC_KEY
from ansible_collections.converge.eks.plugins.module_utils._spec.read import SPEC

from tests.unit.test_field_tables import request

GROUP = BY_SPEC_KEY["nodegroups"].options


@pytest.mark.parametrize(
    ("options", "typed", "meant"),
    [
        (GROUP, "minSize", "scaling_config.min_size"),
        (GROUP, "desiredCapacity", "scaling_config.desired_size"),
        (GROUP["scaling_config"]["options"], "desiredCapacity", "desired_size"),
        (GROUP, "volumeSize", "disk_size"),
        (GROUP, "node_role_arn", "node_role"),
        (GROUP, "node_group_name", "name"),
        (GROUP, "nmae", "name"),
        (GROUP, "lables", "labels"),
        (GROUP, "volumeType", None),
        (GROUP, "instanceName", None),
        (GROUP, "privateNetworking", None),
        (SPEC, "managedNodeGroups", "nodegroups"),
        (SPEC, "enabled_cluster_log_types", "logging"),
        (SPEC, "subnet_ids", "subnets"),
        (SPEC, "apiVersion", None),
    ],
)
def test_a_key_is_suggested_only_when_close(options, typed, meant):
    assert unknown_key(typed, options).partition("The nearest valid one is ")[2] == (f'"{meant}".' if meant else "")


@pytest.mark.parametrize(("operation", "options"), [("CreateCluster", SPEC), ("CreateNodegroup", GROUP)])
def test_every_key_of_the_api_has_a_suggestion(operation, options):
    members = set(request(operation).members) - {"clientRequestToken", "clusterName"}
    assert [name for name in members if "nearest" not in unknown_key(name, options)] == []


def enumerations(shape, name=""):
    if shape.type_name == "structure":
        for member, inner in shape.members.items():
            yield from enumerations(inner, member)
    elif shape.type_name == "list":
        yield from enumerations(shape.member, name)
    elif getattr(shape, "enum", None):
        yield name, shape.enum


def open_texts(options, path=""):
    for name, option in options.items():
        yield from open_texts(option.get("options") or {}, f"{path}{name}.")
        if option["type"] == "str" and "choices" not in option:
            yield path, name, option


@pytest.mark.parametrize(("operation", "options"), [("CreateCluster", SPEC), ("CreateNodegroup", GROUP)])
def test_every_value_of_the_api_is_taken_in_any_case(operation, options):
    known = dict(enumerations(request(operation)))
    cases = [(*found, value) for found in open_texts(options) for value in known.get(camel(found[1]), ())]
    assert cases
    for path, name, option, value in cases:
        assert normalize({name: option}, {name: value.swapcase()}, path) == ({name: value}, [])


def test_declared_choices_in_any_case_and_unknown_values_as_they_are():
    given = {"name": "Shop", "logging": "API, controller_manager", "control_plane_egress_mode": "New_mode"}
    options, problems = check(SPEC, {**given, "network": {"nat": "per-zone"}}, "")
    assert ([options[key] for key in given], options["network"]["nat"], problems) == (
        ["Shop", ["api", "controllerManager"], "New_mode"],
        "per_zone",
        [],
    )
