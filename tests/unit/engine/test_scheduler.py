"""Many resources: their order, their limits, and what one can know of another."""

import json
import threading

import pytest
from ansible_collections.converge.eks.plugins.module_utils._common.errors import Failure, Refusal
from ansible_collections.converge.eks.plugins.module_utils._engine.graph import Graph, Node
from ansible_collections.converge.eks.plugins.module_utils._engine.planner import plan_all
from ansible_collections.converge.eks.plugins.module_utils._engine.scheduler import converge

from tests.unit.engine.fakes import Counter, Noted, Service, fail_with, new_run


@pytest.fixture
def service():
    return Service()


def value_of(label):
    return lambda upstream: upstream.outputs(label).get("value")


def test_independent_nodes_run_at_the_same_time(service):
    barrier = threading.Barrier(3, timeout=30)
    service.effects = {
        name: lambda value, name=name: (barrier.wait(), service.values.update({name: value})) for name in "abc"
    }
    nodes = [Node(Counter(service, label)) for label in "abc"]
    observed = converge(new_run(service), Graph(nodes))
    assert [observed[node]["live"] for node in nodes] == [1] * 3


def test_a_concurrency_group_runs_in_turn(service):
    nodes = [Node(Counter(service, label), concurrency_group="one") for label in "abc"]
    converge(new_run(service), Graph(nodes))
    assert service.reads[3:] == list("aabbcc")


def test_an_exclusive_node_waits_for_the_others(service):
    converge(new_run(service), Graph([Node(Counter(service, "a"), exclusive=True), Node(Counter(service, "b"))]))
    assert service.reads[2:] == list("bbaa")


@pytest.mark.parametrize(("fail_fast", "written"), [(False, {"c": 1}), (True, {})])
def test_a_failure_stops_its_dependents_or_everything(service, fail_fast, written):
    service.effects["a"] = fail_with(Failure("no"))
    first = Node(Counter(service, "a"), fail_fast=fail_fast)
    graph = Graph([first, Node(Counter(service, "b"), after=[first]), Node(Counter(service, "c"))])
    with pytest.raises(Failure, match=r"a: Could not set it to 1: no\nNot started because of this: .*b"):
        converge(new_run(service), graph, concurrency=1)
    assert service.values == written


def test_all_refusals_come_before_any_write(service):
    def refuse(reason):
        return lambda upstream: fail_with(Refusal([reason]))(None)

    nodes = [
        Node(Counter(service, label, goal)) for label, goal in (("a", 1), ("b", refuse("B.")), ("c", refuse("C.")))
    ]
    with pytest.raises(Refusal, match=r"B\.\n.*C\."):
        converge(new_run(service), Graph(nodes))
    assert service.attempts == []


def test_without_wait_only_what_later_work_needs_is_waited_for(service):
    first = Node(Counter(service, "a", wait=Noted("a")))
    converge(new_run(service, wait=False), Graph([first, Node(Counter(service, "b", wait=Noted("b")), after=[first])]))
    assert service.waits == ["a"]


def test_a_preview_plans_a_dependent_against_the_outputs(service):
    service.values = {"template": 1, "group": 1}
    template = Node(Counter(service, "template", 2))
    run = new_run(service, check_mode=True)
    converge(run, Graph([template, Node(Counter(service, "group", value_of("template")), after=[template])]))
    assert [(step["resource"], step["summary"]) for step in run.journal.steps] == [
        ("template", "set it to 2"),
        ("group", "set it to 2"),
    ]
    assert (service.attempts, sorted(service.reads)) == ([], ["group", "template"])


def test_an_empty_plan_is_made_again_after_a_dependency_wrote(service):
    service.values = {"template": 1, "group": 1}
    template = Node(Counter(service, "template", 2))
    group = Node(Counter(service, "group", lambda upstream: service.values["template"]), after=[template])
    converge(new_run(service), Graph([template, group]))
    assert service.values == {"template": 2, "group": 2}


def test_an_empty_plan_is_final_when_no_dependency_wrote(service):
    service.values = {"a": 1, "b": 1}
    first = Node(Counter(service, "a"))
    converge(new_run(service), Graph([first, Node(Counter(service, "b"), after=[first]), Node(Counter(service, "c"))]))
    assert (service.reads.count("a"), service.reads.count("b")) == (1, 1)


def test_a_node_reads_only_the_outputs_of_its_dependencies(service):
    first = Node(Counter(service, "a", 5))
    second = Node(Counter(service, "b"), after=[first])
    readers = [
        Node(Counter(service, label, value_of("a")), **edges)
        for label, edges in {"c": {"after": [second]}, "e": {}}.items()
    ]
    plan = plan_all(service, Graph([first, second, *readers]))
    assert {each.label: each.plan.outputs["value"] for each in plan.resources} == {"a": 5, "b": 1, "c": 5, "e": None}


def test_outputs_are_laid_over_the_live_state_only_until_they_are_applied(service):
    predicted = []
    first = Node(Counter(service, "a", 5))
    second = Counter(service, "b", lambda upstream: predicted.append(upstream.predict("a", {"value": "live"})) or 1)
    converge(new_run(service), Graph([first, Node(second, after=[first])]))
    assert [each["value"] for each in predicted] == [5, "live", "live"]


def test_a_plan_can_be_made_twice_printed_and_serialised(service):
    first = Node(Counter(service, "a", 2))
    graph = Graph([first, Node(Counter(service, "b", value_of("a")), after=[first])])
    plan = plan_all(service, graph)
    assert plan == plan_all(service, graph)
    assert str(plan) == "a: set it to 2\nb: set it to 2"
    step = {
        "resource": "a",
        "key": "Set:value",
        "action": "update",
        "summary": "set it to 2",
        "writes": True,
        "options": ["value"],
    }
    assert json.loads(json.dumps(plan.as_data()))["steps"][0] == step
