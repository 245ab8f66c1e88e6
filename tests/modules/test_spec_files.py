"""eks_spec_file: how files are read and merged, and that each problem names its file and line."""

import json
import re

import pytest
import yaml
from ansible_collections.converge.eks.plugins.module_utils._aws.session import Aws
from ansible_collections.converge.eks.plugins.module_utils._common.errors import Refusal
from ansible_collections.converge.eks.plugins.module_utils._engine.planner import plan_all
from ansible_collections.converge.eks.plugins.module_utils._engine.retry import Retrier
from ansible_collections.converge.eks.plugins.module_utils._engine.run import Run
from ansible_collections.converge.eks.plugins.module_utils._resources.base.context import ClusterContext
from ansible_collections.converge.eks.plugins.module_utils._resources.base.gateway import Gateway
from ansible_collections.converge.eks.plugins.module_utils._spec.arguments import extract_connection_options
from ansible_collections.converge.eks.plugins.module_utils._spec.read import read_spec
from ansible_collections.converge.eks.plugins.module_utils._spec.refusals import located_plans
from ansible_collections.converge.eks.plugins.module_utils._workflows.export.document import as_yaml
from ansible_collections.converge.eks.plugins.module_utils._workflows.outcome import failed_result
from ansible_collections.converge.eks.plugins.module_utils._workflows.provision import build_provisioning

from tests.support.contract import converges, is_unchanged, refuses, sent
from tests.support.modules import REGION
from tests.unit.test_input import BOMB

SECRET = "hunter2-hunter2"


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes a.yml, b.yml and so on, and returns them as eks_spec_file."""
    monkeypatch.chdir(tmp_path)

    def write(*texts):
        names = [f"{letter}.yml" for letter in "abc"[: len(texts)]]
        for name, text in zip(names, texts, strict=True):
            (tmp_path / name).write_text(text)
        return ",".join(names)

    return write


@pytest.fixture
def merged(files):
    def read(*texts):
        spec = extract_connection_options({"spec_file": files(*texts), "cluster_name": "shop"})["spec"]
        return {key: value for key, value in spec.items() if key != "name"}

    return read


@pytest.mark.parametrize(
    "written", ["0123", "NO", "True", "1.10", "1.5", "12:30", "2026-01-31", "1e3", "7", "a{{ b }}"]
)
def test_text_stays_as_it_is_written(merged, written):
    spec = merged(
        f"tags:\n  {written}: {written}\nnodegroups:\n- name: {written}\n  taints:\n  - value: {written}\n"
        f"  instance_types:\n  - {written}\n  labels:\n    a: {written}\naddons:\n- {written}"
    )
    group = {"name": written, "taints": [{"value": written}], "instance_types": [written], "labels": {"a": written}}
    assert spec == {"tags": {written: written}, "nodegroups": [group], "addons": [{"name": written}]}


def test_other_values_keep_their_types(files):
    configuration = "{a: 3, b: true, c: 0.5, d: '3', e: 0123, f: 1.10, g: NO, h: null, i: [-1], j: !unsafe '{{ x }}'}"
    options = extract_connection_options(
        {
            "spec_file": files(
                "eks_account_id: 011122223333\neks_spec:\n  name: shop\n  zonal_shift: yes\n  concurrency: 4\n"
                f"  aws_config: {{read_timeout: 5}}\n  addons: [{{name: a, configuration_values: {configuration}}}]"
            )
        }
    )
    values = [3, True, 0.5, "3", "0123", "1.10", "NO", None, [-1], "{{ x }}"]
    addon = {"name": "a", "configuration_values": dict(zip("abcdefghij", values, strict=True))}
    expected = {"name": "shop", "zonal_shift": True, "concurrency": 4, "addons": [addon]}
    assert json.dumps(options["spec"], sort_keys=True) == json.dumps(expected, sort_keys=True)
    assert (options["account_id"], options["aws_config"]) == ("011122223333", {"read_timeout": 5})


def test_an_export_is_read_as_it_was_written(merged):
    values = [1e-5, 2.5e20, 1.0, 10**40, None, True, "1.0e-05", "yes", "0123", "{{ x }}\ny", {"<<": {"a": 1}}]
    spec = {"addons": [{"name": "a", "configuration_values": {"values": values, "nothing": None}}]}
    assert json.dumps(merged("{}", as_yaml({"eks_spec": spec}))) == json.dumps(spec)


def test_json_says_what_is_a_number(merged):
    text = (
        '{\n\t"version": 1.30, "addons": [{"name": "a", "configuration_values": [0.50, 1e3, "1", "\\ud83d\\ude00"]}]}'
    )
    addon = {"name": "a", "configuration_values": [0.5, 1000, "1", "\U0001f600"]}
    assert merged(text) == {"version": "1.30", "addons": [addon]}


MERGES = {
    "mappings deeply": (
        ["tags: {a: x, b: x}\nnetwork: {nat: none}", "eks_spec: {tags: {b: y}, network: {cidr: c}}"],
        "{tags: {a: x, b: y}, network: {nat: none, cidr: c}}",
    ),
    "other lists whole": (["logging: [api]", "logging: [audit]"], "logging: [audit]"),
    "null": (["logging: [api]\ntags: {a: x, b: x}", "logging:\ntags: {a: null, c: null}"], "tags: {b: x}"),
    "back after null": (["addons: [a]", "addons: null", "addons: [b]"], "addons: [{name: b}]"),
    "an empty list adds nothing": (["addons: [a]", "addons: []"], "addons: [{name: a}]"),
    "nulls alone make no mapping, which would purge": (
        ["nodegroups: [a]", "default_tags: {a: null}\nnodegroups: [{name: a, tags: {a: null}, labels: {}}]"],
        "nodegroups: [{name: a, labels: {}}]",
    ),
    "null empties a mapping that there is": (
        [
            "nodegroup_defaults: {tags: {a: x}}\nnodegroups: [{name: a, labels: {a: x}}]",
            "nodegroups: [{name: a, tags: {a: null}, labels: {a: null}}]",
        ],
        "nodegroups: [{name: a, tags: {}, labels: {}}]",
    ),
    "in a configuration, null with nothing to take out is a value": (
        [
            "addons: [{name: a, configuration_values: {b: 1}}]",
            "addons: [{name: a, configuration_values: {b: null, c: {d: null}}}]",
        ],
        "addons: [{name: a, configuration_values: {c: {d: null}}}]",
    ),
    "a switch is kept under its settings": (
        ["auto_mode: true", "auto_mode: {node_pools: [system]}"],
        "auto_mode: {enabled: true, node_pools: [system]}",
    ),
    "on keeps the settings, and off drops them": (
        [
            "nodegroup_defaults: {warm_pool_config: {min_size: 1}}\n"
            "nodegroups: [{name: a, warm_pool_config: true}, {name: b, warm_pool_config: false}]"
        ],
        "nodegroups: [{name: a, warm_pool_config: {enabled: true, min_size: 1}}, {name: b, warm_pool_config: false}]",
    ),
    "into a mapping that is written as text": (
        [
            "tags: a=x\naddons: [{name: a, configuration_values: 'b: 1'}, {name: b, configuration_values: {b: 1}}]",
            "tags: {b: y}\naddons: [{name: a, configuration_values: {c: 2}}, {name: b, configuration_values: 'c: 2'}]",
        ],
        "tags: {a: x, b: y}\n"
        "addons: [{name: a, configuration_values: {b: 1, c: 2}}, {name: b, configuration_values: 'c: 2'}]",
    ),
    "a mistake stays to be refused": (
        [
            "tags: [a]\naddons: [{name: a, configuration_values: '{'}]",
            "tags: {b: y}\naddons: [{name: a, configuration_values: {c: 2}}]",
        ],
        "{tags: [a], addons: [{name: a, configuration_values: '{'}]}",
    ),
    "a blank list hides no later one": (["addons: ''", "addons: [a]"], "addons: [{name: a}]"),
    "by name": (
        ["addons: [a, {name: b, version: v1}]", "addons: [b, c, {addon_name: a, addon_version: v2}]"],
        "addons: [{name: a, version: v2}, {name: b, version: v1}, {name: c}]",
    ),
    "by two options": (
        [
            "pod_identity_associations: [{namespace: a, service_account: s, role_arn: r}]",
            "pod_identity_associations: [{namespace: b, service_account: s}, {namespace: a, service_account: s}]",
        ],
        "pod_identity_associations: [{namespace: a, service_account: s, role_arn: r},"
        " {namespace: b, service_account: s}]",
    ),
    "a list in an item whole, and with its nulls": (
        [
            "access_entries: [{principal_arn: r, username: u, access_policies: [{policy: a}]}]",
            "access_entries: [{principal_arn: r, access_policies: [{policy: b, namespaces: null}]}]",
        ],
        "access_entries: [{principal_arn: r, username: u, access_policies: [{policy: b, namespaces: null}]}]",
    ),
    "anchors": (
        ["x-g: &g {disk_size: 1, labels: {a: x}}\nnodegroups: [{<<: *g, name: a}, {name: b, disk_size: 2, <<: *g}]"],
        "nodegroups: [{name: a, disk_size: 1, labels: {a: x}}, {name: b, disk_size: 2, labels: {a: x}}]",
    ),
    "defaults come last, and null takes them out": (
        [
            "nodegroup_defaults: {disk_size: 1, labels: {a: x}}\nnodegroups: [a, {name: b, disk_size: 2}]",
            "nodegroup_defaults: {disk_size: 3}\nnodegroups: [{name: b, disk_size: null, labels: {b: y}}]",
            "nodegroups: [b]",
        ],
        "nodegroups: [{name: a, disk_size: 3, labels: {a: x}}, {name: b, labels: {a: x, b: y}}]",
    ),
}


@pytest.mark.parametrize("case", MERGES)
def test_merging(merged, case):
    texts, expected = MERGES[case]
    assert merged(*texts) == yaml.safe_load(expected)


def test_a_blank_account_keeps_the_guard_of_an_earlier_file(files):
    paths = files("eks_account_id: 1\nname: shop", "eks_account_id:\neks_spec: {}", "eks_account_id: ' '")
    assert extract_connection_options({"spec_file": paths})["account_id"] == "000000000001"


@pytest.mark.parametrize("given", [" a.yml, b.yml", "a.yml\r\nb.yml\n", ["a.yml", "~/../b.yml"], '["a.yml", "b.yml"]'])
def test_ways_to_list_files(files, given):
    files("name: shop", "version: 1.30")
    assert extract_connection_options({"spec_file": given})["spec"] == {"name": "shop", "version": "1.30"}


BASE = """\
name: shop
version: "1.33"
tags: {team: a}
nodegroups:
  - name: other
  - name: web
    labels: {tier: web}
    scaling_config:
      min_size: 1
"""
WEB = "nodegroups:\n- name: web\n"
# The line at fault ends with "#!".
MISTAKES = [
    ("logging: [api]\nregoin: x #!", 'nearest valid one is "region"'),
    ("logging:\n- api\n- audi #!", "must be one of api"),
    ("zonal_shift: true\nversion: 1.33.2 #!", "not a Kubernetes minor"),
    ("tags:\n  a: b\n  c: aws:x #!", "AWS reserves"),
    ("zonal_shift: true\npublic_access_cidrs: [wide] #!", "Write each range"),
    ("zonal_shift: true\nname: my shop #!", "ASCII letters"),
    ("zonal_shift: true\nstate: absent #!", "converge.eks.destroy"),
    ("purge:\n- nodegroups\n- addons #!", 'purge names "addons"'),
    ("network:\n  nat: single\n  cidr: wide #!", "cidr"),
    ("upgrade:\n  canary: web\n  parallelism: 0 #!", "at least 1"),
    ("upgrade:\n  canary: web\n  addon_versions: '{' #!", "not valid YAML"),
    ("zonal_shift: true\nwait_timeout: soon #!", "whole number"),
    ("zonal_shift: true\nwait_timeout: 0 #!", "positive"),
    ("zonal_shift: true\naws_region: us-east-1 #!", 'both as "eu-west-1"'),
    (f"zonal_shift: true\nassume_role: #!\n  external_id: {SECRET}", "needs role_arn"),
    (f"assume_role:\n  {{role_arn: r, external_id:{SECRET}}} #!", "run together"),
    (f"zonal_shift: true\nsecret_kye: {SECRET} #!", '"secret_key"'),
    (f"zonal_shift: true\nsecret_key: !{SECRET} #!", "Put it in quotes"),
    (f"kubernetes:\n  host: h\n  apikey: {SECRET} #!", "kubernetes.api_key"),
    (WEB + "  minSize: 1 #!", '"nodegroups[web].scaling_config.min_size"'),
    (WEB + "  scaling_config:\n    min_size: 1\n    max_size: many #!", "whole number"),
    (WEB + "  taints:\n  - {key: a, effect: NoSchedule}\n  - {key: b} #!", "needs effect"),
    (WEB + "  taints:\n  - {key: a, effect: NoSchedule}\n  - {key: b c, effect: NoSchedule} #!", "b c"),
    (WEB + "  labels:\n    a: b\n    c: d e #!", "d e"),
    (WEB + "  launch_template: {name: t}\n  disk_size: 5 #!", "does not go with"),
    (WEB + "  wait: false #!", "whole task"),
    (WEB + "  tags: {}\n  resource_tags: {} #!", "another name"),
    (WEB + "- name: web #!", "2 times, first in a.yml, line 6"),
    (WEB + "- disk_size: 5 #!", "required"),
    ("zonal_shift: true\nnodegroups: {name: web} #!", "must be a list"),
    ("zonal_shift: true\niam_roles: none #!", "must be a list"),
    ("zonal_shift: true\naddons: {coredns: null} #!", "must be a list"),
    ("zonal_shift: true\npruge: null #!", 'nearest valid one is "purge"'),
    (WEB + "  lables: null #!", 'nearest valid one is "nodegroups.labels"'),
    (WEB + "  <<: {disk_size: 1}\n  <<: {disk_size: 2} #!", "twice"),
    ("nodegroup_defaults:\n  disk_size: 5\n  volumeSize: 5 #!", '"nodegroup_defaults.disk_size"'),
    ("nodegroup_defaults:\n  disk_size: 5\n  state: absent #!", "Unknown key"),
    ("nodegroup_defaults:\n  disk_size: 5\n  version: old #!", "not a Kubernetes minor"),
    (f"addons:\n- name: coredns\n  configuration_values: [{SECRET}] #!", "must be a mapping"),
    ("iam_roles:\n- name: r\n  inline_policies:\n    read: {} #!", "not a policy document"),
    ("access_entries:\n- principal_arn: r\n  access_policies:\n  - policy: p\n    namespaces: #!", "is empty"),
    ("access_entries:\n- principal_arn: r\n  username: {{SessionName}} #!", "Put it in quotes"),
    ("pod_identity_associations:\n- namespace: a\n  service_account: A #!", "not a Kubernetes name"),
    ("addons: []\nzonal_shift: true\naddons: [] #!", "twice"),
    ("zonal_shift: true\ntags: a: b #!", "not valid YAML"),
    ("zonal_shift: true\n<<: 5 #!", "for merging"),
    ("zonal_shift: true\n---\nname: b #!", "2 YAML documents"),
    ("zonal_shift: true\nsecret_key: !vault | #!\n  $ANSIBLE_VAULT;1.1;AES256", "-e @FILE"),
    ("$ANSIBLE_VAULT;1.1;AES256 #!\n6162", "-e @FILE"),
    ("eks_spec: {}\neks_aws: {profile: prod} #!", "would have no effect"),
    ("zonal_shift: true\neks_region: x #!", "would have no effect"),
    ("eks_spec: {}\nnodegroups: [] #!", "indent it"),
    ("eks_spec:\n  eks_account_id: 1 #!", "beside eks_spec"),
    ("# mine\neks_spec: #!", "must hold a mapping"),
    ("apiVersion: eksctl.io/v1alpha5 #!\nkind: ClusterConfig", "eksctl ClusterConfig"),
]


def marked_line(text):
    [line] = [number for number, line in enumerate(text.splitlines(), 1) if line.endswith("#!")]
    return line


@pytest.mark.parametrize(("text", "fragment"), MISTAKES)
def test_a_problem_names_its_file_and_line(run, box, files, text, fragment):
    result = run.fails("eks_provision", spec_file=files(BASE, text, "nodegroups: [web, last]"))
    assert fragment in result["msg"]
    assert re.search(rf"b\.yml.* line {marked_line(text)}\b", result["msg"]), result["msg"]
    assert not re.search(r"[ac]\.yml, line \d+:", result["msg"])
    assert SECRET not in json.dumps(result)
    assert box.writes() == []


def test_problems_of_several_files_come_together(run, files):
    paths = files("name: shop\nnodegroups:\n-\n- {name: a, disk_size: x}", "\nloging: []")
    message = run.fails("eks_provision", spec_file=paths)["msg"]
    assert set(re.findall(r"\w\.yml, line \d", message)) >= {"a.yml, line 4", "b.yml, line 2"}


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        (WEB + "  labels: {a: b}\n  capacity_type: spot #!", "Cannot change capacity_type"),
        (WEB + "  update_config:\n    max_unavailable_percentage: 150 #!", "100 at most"),
        ("nodegroups:\n- name: new\n  node_role: gone #!", "does not exist"),
        ("nodegroups: [new]\ntags:\n  list: a,b #!", "cannot go on IAM role"),
        ("addons:\n- vpc-cni\n- ebs-csi-driver #!", "EKS offers no add-on"),
        ("kubernetes_network_config:\n  ip_family: ipv6 #!", "ip_family"),
    ],
)
def test_what_planning_refuses_has_its_line(run, files, make_cluster, text, fragment):
    make_cluster(nodegroups=["web"])
    options = extract_connection_options({"spec_file": files("name: shop\nnodegroups: [web]", text), "region": REGION})
    aws = Aws(options, Retrier(None))
    task, context = Run(gateway=Gateway(aws, options), retrier=aws.retrier), ClusterContext(aws, "shop")
    spec = read_spec(context, options)
    plan = plan_all(task.gateway, build_provisioning(task, context, spec, options).graph)
    with pytest.raises(Refusal) as caught:
        task.validate(located_plans(task.gateway, plan, spec.source))
    [reason, *_more] = [reason for reason in caught.value.reasons if fragment in reason]
    assert reason.startswith(f"b.yml, line {marked_line(text)}: ")


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ('zonal_shift: true\nversion: "1.99" #!', "1.99"),
        ('version: "1.34"\nupgrade:\n  parallelism: 2\n  canary: gone #!', "is no node group"),
        ('version: "1.34"\n' + WEB + "  release_version: 1.34.0-20000101 #!", "20000101"),
        (WEB + "  labels: {a: b}\n  capacity_type: spot #!", "Cannot change capacity_type"),
        (WEB + "  node_role: r\niam_roles:\n- {name: r, state: absent} #!", "is to be removed"),
    ],
)
def test_provision_and_audit_name_the_line_of_a_refusal(run, files, make_cluster, text, fragment):
    make_cluster(nodegroups=["web"])
    paths = files("name: shop\nnodegroups: [web]", text)
    findings = [finding["message"] for finding in run("eks_audit_info", spec_file=paths)["findings"]]
    for problems in (run.fails("eks_provision", spec_file=paths)["msg"].splitlines(), findings):
        problem = next(each for each in problems if fragment in each)
        assert re.findall(r"\w\.yml, line \d+", problem) == [f"b.yml, line {marked_line(text)}"], problem


@pytest.mark.parametrize("word", ["none", "None", False, 3])
def test_a_word_in_place_of_a_list_is_not_the_name_of_an_item(run, box, word):
    spec = {"name": "shop", "nodegroups": word, "purge": ["nodegroups"]}
    refuses(run, box, "eks_provision", {"spec": spec}, "nodegroups must be a list")


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"spec_file": "a.yml", "spec": {"name": "shop"}}, "Both eks_spec and eks_spec_file"),
        ({"spec_file": "a.yml,"}, "blank among its paths"),
        ({"spec_file": "a.yml,gone.yml"}, "There is no file gone.yml"),
        ({"spec_file": "@a.yml"}, "Leave out the @"),
        ({"spec_file": "."}, "is a folder"),
        ({"spec_file": "a.yml,b.yml"}, "b.yml is empty"),
        ({"spec_file": "c.yml"}, "c.yml holds more than the limit"),
        ({"spec_file": f"name: shop\nsecret_key: {SECRET}"}, "Give a spec itself as eks_spec"),
        ({"spec_file": {"secret_key": SECRET}}, "Give a spec itself as eks_spec"),
        ({"spec_file": "a.yml", "account_id": "2"}, "in a.yml, line 2"),
        ({"spec_file": "a.yml", "cluster_name": "other"}, "in a.yml, line 1"),
        ({"spec_file": "a.yml"}, "eks_account_id is 000000000001 in a.yml, line 2"),
        ({"spec": "a.yml"}, "set eks_spec_file"),
        ({"spec": {"kind": "ClusterConfig", "metadata": {"name": "shop"}}}, "eksctl ClusterConfig"),
        ({}, "No spec arrived"),
        ({"cluster_name": "shop"}, "No spec arrived"),
    ],
)
def test_what_is_no_spec(run, box, files, options, fragment):
    files("name: shop\neks_account_id: 1", "# nothing\n", BOMB)
    assert SECRET not in json.dumps(refuses(run, box, "eks_provision", options, fragment))


def test_a_later_list_does_not_hide_a_broken_one_from_a_purge(run, box, files):
    paths = files("name: shop\nnodegroups:\n  name: a\npurge: [nodegroups]", "nodegroups: [b]")
    refuses(run, box, "eks_provision", {"spec_file": paths}, "a.yml, line 2: nodegroups must be a list")


@pytest.mark.parametrize("module", ["eks_upgrade", "eks_destroy", "eks_audit_info", "eks_export"])
def test_every_module_names_lines(run, files, module):
    message = run.fails(module, spec_file=files("name: shop\nprofle: x", "upgrade:\n  canry: x"))["msg"]
    assert re.findall(r"\w\.yml, line \d", message) == ["a.yml, line 2", "b.yml, line 2"]


def test_every_module_takes_an_exported_file(run, box, files, make_cluster):
    make_cluster(nodegroups=[{"nodegroupName": "web", "labels": {"floor": "007"}}], tags={"note": "{{ x }}"})
    run("eks_export", spec_file=files("name: shop", "tags: {note: other}"), path="shop.yml")
    is_unchanged(run, box, "eks_provision", {"spec_file": "shop.yml"})
    assert run("eks_audit_info", spec_file="shop.yml")["cluster"]["drifted"] is False
    assert run("eks_audit_info", spec_file="shop.yml,b.yml")["cluster"]["drifted"] is True
    assert run("eks_upgrade", spec_file="shop.yml", version="next", check=True)["changed"]
    assert run("eks_destroy", spec_file="shop.yml", confirm="shop", check=True)["changed"]
    assert list(failed_result({"spec_file": "shop.yml"}, {}, "host", check_mode=False)["outcome"]) == [
        "123456789012/eu-west-1/shop"
    ]


def test_a_saved_plan_does_not_depend_on_the_files_names(run, files, make_cluster):
    make_cluster()
    ways = ({"spec_file": files("name: shop", "logging: [api]")}, {"spec": {"name": "shop", "logging": ["api"]}})
    first, second = (run("eks_provision", save_plan=True, **way)["plan"] for way in ways)
    assert re.findall('"input": "[^"]+"', json.dumps(first))[0] in json.dumps(second)


def test_eks_spec_takes_defaults_names_and_choices_in_any_case(run, box, given, make_cluster):
    make_cluster()
    spec = {
        "name": "shop",
        "nodegroup_defaults": {"node_role": given.node_role, "capacity_type": "spot", "resource_tags": {"a": "x"}},
        "nodegroups": ["a", {"name": "b", "capacity_type": None, "tags": {"b": "y"}}, "name=c capacity_type=on-demand"],
        "addons": ["eks-pod-identity-agent"],
    }
    groups = converges(run, box, "eks_provision", {"spec": spec})["nodegroups"]
    assert [group["capacity_type"] for group in groups] == ["SPOT", "ON_DEMAND", "ON_DEMAND"]
    assert groups[1]["tags"] == {"a": "x", "b": "y"}


@pytest.mark.parametrize("addons", [["vpc-cni", {"name": "kube-proxy"}], "vpc-cni, kube-proxy"])
def test_cluster_resources_takes_names(run, box, make_cluster, addons):
    make_cluster(bootstrapSelfManagedAddons=False)
    run("eks_cluster_resources", cluster_name="shop", addons=addons)
    assert sorted(request["addonName"] for request in sent(box, "CreateAddon")) == ["kube-proxy", "vpc-cni"]


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("ebs-csi-driver", 'Did you mean "aws-ebs-csi-driver"?'),
        ("amazon-vpc-cni", 'Did you mean "vpc-cni"?'),
        ("core-dns", 'Did you mean "coredns"?'),
        ("istio", "Check the name"),
    ],
)
def test_an_add_on_is_suggested(run, make_cluster, typed, advice):
    make_cluster()
    assert advice in run.fails("eks_addon", cluster_name="shop", name=typed)["msg"]
