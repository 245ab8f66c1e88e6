"""The plan as people read it, in a run's output and in a pull request comment."""

import re

import pytest
from ansible_collections.converge.eks.plugins.module_utils._common.errors import Refusal
from ansible_collections.converge.eks.plugins.module_utils._engine.plan import Action, Change, Plan, Step
from ansible_collections.converge.eks.plugins.module_utils._engine.planner import ResourcePlan, TaskPlan
from ansible_collections.converge.eks.plugins.module_utils._workflows.command.markdown import as_markdown, within_limit
from ansible_collections.converge.eks.plugins.module_utils._workflows.command.summary import summarise
from ansible_collections.converge.eks.plugins.module_utils._workflows.command.target import Target

from sandbox.settings import ACCOUNT
from tests.support.modules import REGION

SHOP = f"shop (account {ACCOUNT}, {REGION})"
GITHUB_LIMIT = 65_536


def group(name, nodes):
    return {"nodegroupName": name, "scalingConfig": {"minSize": 1, "maxSize": 30, "desiredSize": nodes}}


def lines(result):
    return [" ".join(line.split()) for line in result["summary"]]


def write(*changes, action=Action.UPDATE, **more):
    return Step(action=action, summary="do it", write=type("Call", (), {"operation": "Do"}), changes=changes, **more)


def summary_of(plans):
    resources = tuple(ResourcePlan(label, plan) for label, plan in plans.items())
    return summarise(Target("shop", ACCOUNT, REGION), TaskPlan(resources))


def test_counts_come_first_and_deletions_last(run, make_cluster):
    make_cluster(nodegroups=[group("general", 22), group("batch", 3)], tags={"team": "web", "kept": "yes"})
    assert run("eks_provision", spec={"name": "shop"})["summary"] == [f"{SHOP}: nothing to change."]
    spec = {
        "name": "shop",
        "tags": {"team": "platform"},
        "addons": [{"name": "vpc-cni", "configuration_values": {"env": {"WARM_IP_TARGET": "4711"}}}],
        "nodegroups": [{"name": "general", "scaling_config": {"max_size": 40}}],
        "purge": ["nodegroups"],
    }
    first, added, *rest = lines(run("eks_provision", spec=spec, check=True))
    assert first == f"{SHOP}: 1 to add, 2 to change, 0 to replace, 1 to DELETE. 3 running nodes will be deleted."
    assert re.fullmatch(r"\+ addon/vpc-cni version \S+, configuration_values at env.WARM_IP_TARGET \(values.*", added)
    assert "4711" not in added
    assert rest == [
        "~ cluster/shop tags.team web -> platform",
        "~ nodegroup/general scaling_config.max_size 30 -> 40",
        "- nodegroup/batch 3 running nodes",
    ]


def test_an_upgrade_and_a_teardown_say_what_becomes_of_the_nodes(run, make_cluster):
    make_cluster(version="1.32", nodegroups=[group("general", 22)])
    first, cluster, nodes = lines(run("eks_upgrade", cluster_name="shop", version="1.34", check=True))
    assert first.endswith("from 1.32 to 1.34, in 2 steps. 22 nodes will be replaced, each 2 times.")
    assert cluster.startswith("~ cluster/shop version 1.32 -> 1.33 -> 1.34; mark the upgrade to 1.34 as under way;")
    assert re.fullmatch(r"-/\+ nodegroup/general version 1.32 -> 1.33 -> 1.34.* \(22 nodes 2 times: add.*", nodes)
    first, *rest = lines(run("eks_destroy", cluster_name="shop", confirm="shop", check=True))
    assert first.endswith("2 to DELETE. The CLUSTER will be DELETED. 22 running nodes will be deleted.")
    assert rest[0] == "- nodegroup/general 22 running nodes"


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (write(Change("logging", ["api", "audit"], ["api", "scheduler"])), "logging +scheduler -audit"),
        (write(Change("subnets", ["a"], ["b"])), "subnets [a] -> [b]"),
        (write(Change("tags", {"a": "1", "b": "2"}, {"a": ""})), 'tags.a 1 -> ""; tags.b 2 -> none'),
        (write(Change("order", ["a", "b"], ["b", "a"])), "do it"),
        (write(Change("nat", "single", "per_zone"), note="it costs"), "nat single -> per_zone   (it costs)"),
        (write(Change("server", "a", "b"), is_local=True), "do it"),
        (write(Change("url", None, "https://me:hunter2@example.com")), "url none -> https://********@example.com"),
        (write(Change("if", {}, {"sts:ExternalId": "hunter2"})), "if.sts:ExternalId none -> (not shown)"),
        (write(Change("if", {"sts:ExternalId": "hunter2"}, {})), "if.sts:ExternalId (not shown) -> none"),
        (write(Change("policy", [], ["a" * 9000, "*"])), f"policy [] -> [{'a' * 9000}, *]"),
        (
            write(Change("a", 1, 2), Change("b", {}, {"c": 1}), Change("b", {"c": 1}, {})),
            "a 1 -> 2; b.c none -> 1; b.c 1 -> none",
        ),
        (write(Change("a", 1, 3), fallback=(write(), write())), "a 1 -> 3   (if AWS rejects that: do it, then do it)"),
        (write(Change("trust", [], [{"sts:ExternalId": "hunter2"}])), "trust [] -> [{sts:ExternalId: (not shown)}]"),
        (
            write(Change("configuration_values", {"a": {"b": "hunter2"}, "c": 1}, {"a": {"b": [{"x": 1}]}, "c": 1})),
            "configuration_values at a.b (values not shown)",
        ),
        (
            write(Change("configuration_values", "hunter2: [", {"a": 1})),
            "configuration_values replaced (values not shown)",
        ),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_change_in_words(step, words):
    assert summary_of({"thing": Plan(steps=[step])}).lines[1:] == [f"  ~   thing   {words}"]


def test_a_policy_that_gives_way_to_its_namesake_is_not_shown_as_undone():
    steps = [write(Change("policies.Read", None, "ours")), write(Change("policies.Read", "aws", None))]
    [row] = summary_of({"thing": Plan(steps=steps)}).rows
    assert row.text == "policies.Read none -> ours; policies.Read aws -> none"


def test_a_line_that_is_cut_to_fit_a_comment_says_so():
    summary = summary_of({"thing": Plan(steps=[write(Change("policy", None, "a" * GITHUB_LIMIT))])})
    assert "aaa... (cut: the run's output has the rest)\n```" in as_markdown(summary, "provision", [])


def test_writes_that_only_the_run_can_find_and_waits_are_shown():
    waiting = Plan(steps=[Step(action=Action.WAIT, summary="wait for it")], possible_writes={"Do": "delete leftovers"})
    waiting.possible_steps = [write(action=Action.DELETE)]
    assert summary_of({"thing": waiting}).lines == [
        f"{SHOP}: nothing to change so far, but there is work to wait for.",
        "  ... thing   wait for it",
        "  ?   thing   if the run finds it needed: do it; delete leftovers",
    ]


def test_users_text_stays_inside_the_comments_code_blocks():
    text = "evil\n```\n@all | <b>\r\u2028```"
    comment = as_markdown(summary_of({text: Plan(steps=[write(Change(text, None, text))])}), "provision", [text])
    parts = re.split(r"^ {0,3}```.*$", "\n".join(comment.splitlines()), flags=re.MULTILINE)
    assert ["evil" in part or "@" in part for part in parts] == [False, True, False, True, False]


def test_a_huge_plan_fits_a_comment_and_keeps_its_deletions():
    plans = {f"new/{n}": Plan(steps=[write(Change("a", None, "é" * 300), action=Action.CREATE)]) for n in range(2000)}
    plans |= {f"old/{n}": Plan(steps=[write(action=Action.DELETE)]) for n in range(500)}
    one = as_markdown(summary_of(plans), "provision", ["careful"])
    for comment, clusters in ((one, 1), (within_limit(one * 3), 3)):
        assert len(comment.encode()) < GITHUB_LIMIT
        assert [comment.count(text) for text in ("-   old/", "* careful")] == [500 * clusters, clusters]
        left_out = sum(map(int, re.findall(r"(\d+) more lines did not fit", comment)))
        assert comment.count("+   new/") + left_out == 2000 * clusters


def test_a_refusal_has_one_reason_on_each_line():
    assert str(Refusal(["One."])) == "One."
    assert str(Refusal(["One.", "Two\nlines."])) == "2 problems:\n  - One.\n  - Two\n    lines."
    assert str(Refusal(["One."], heading="No.", end="Try again.")) == "No.\n  - One.\nTry again."
