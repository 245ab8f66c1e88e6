"""Specs and inventory files as people save them."""

import json

import pytest

from tests.support.contract import is_unchanged, refuses
from tests.unit.test_input import BOMB

TAGS = {"owner": "Zoë", "since": "2026-01-31", "floor": "7"}
SPEC = """\
name: shop
version: 1.30
logging:
tags: {owner: Zoë, since: 2026-01-31, floor: 7}
nodegroups:
  - &group {name: a, labels: {tier: web}}
  - <<: *group
    name: b
"""
AS_JSON = json.dumps({"name": "shop", "version": 1.3, "tags": TAGS, "addons": None}, indent="\t", ensure_ascii=False)


def windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.fixture
def shop(make_cluster):
    return make_cluster(
        version="1.30", tags=TAGS, nodegroups=[{"nodegroupName": name, "labels": {"tier": "web"}} for name in "ab"]
    )


def test_a_spec_as_text_means_the_same(run, box, shop):
    for text in (windows(SPEC), windows(AS_JSON)):
        is_unchanged(run, box, "eks_provision", {"spec": text})


def test_a_variables_file_means_the_same(ansible, shop, tmp_path):
    path = tmp_path / "my spéc.yml"
    path.write_bytes(windows("eks_region: eu-west-1\neks_spec:\n  " + SPEC.replace("\n", "\n  ")).encode())
    assert ansible.command("ansible-playbook", "converge.eks.provision", "-e", f"@{path}").changed == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_spec_file_means_the_same(run, box, shop, tmp_path, encoding):
    path = tmp_path / "my spéc.yml"
    for text in (SPEC, AS_JSON):
        path.write_bytes(windows(text).encode(encoding))
        is_unchanged(run, box, "eks_provision", {"spec_file": str(path)})


def test_an_alias_bomb_that_ansible_has_loaded_is_refused(ansible, tmp_path):
    (tmp_path / "bomb.yml").write_text(BOMB + "eks_spec: {name: shop, tags: *a29}")
    assert (
        "eks_spec holds more than the limit"
        in ansible.command("ansible-playbook", "converge.eks.provision", "-e", "@bomb.yml", succeeds=False).output
    )


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"spec": "name: shop\ntags: {cost: 0123}"}, "line 2, column 14"),
        ({"spec": "eks_account_id: 011122223333\neks_spec: {name: shop}"}, "Put it in quotes"),
        ({"spec": {"name": "shop"}, "account_id": 0o11122223333}, "octal"),
        (
            {"spec": "name: shop\nnodegroups: [{name: a, taints: [{key: k, value: 1.10, effect: NoSchedule}]}]"},
            "taints[0].value was read as a number",
        ),
        ({"spec": "name: shop\nnodegroups: [{name: a, disk_size: .inf}]"}, "disk_size must be a whole number"),
        ({"spec": "name: café"}, "ASCII letters"),
        ({"spec": {"name": "shop\xa0"}}, r"'shop\xa0'"),
    ],
)
def test_what_would_be_misread_is_refused(run, box, options, fragment):
    refuses(run, box, "eks_provision", options, fragment)


@pytest.fixture
def groups(ansible, tmp_path):
    def read(text, **how):
        path = tmp_path / "my fléet.eks.yml"
        path.write_bytes(text.encode())
        return ansible.command("ansible-inventory", "-i", path, "--graph", **how).output

    return read


INVENTORY = "plugin: converge.eks.eks\nregions: [eu-west-1]\n"


def test_an_inventory_file_means_the_same(groups, shop):
    text = (
        "versions: [1.30]\ntags: {owner: Zoe\u0308, since: 2026-01-31, floor: 7}\ncompose:\nkeyed_groups:\n- key: "
        "eks_cluster_version\n  prefix:\n"
    )
    assert "@_1_30:\n  |  |--shop.eu-west-1." in groups(windows(INVENTORY + text))


def test_an_exclusion_that_would_be_misread_ends_the_command(groups):
    assert "line 3, column 25" in groups(INVENTORY + "exclude_tags: {account: 011122223333}", succeeds=False)
