"""The saved plan as a file and as a stored format."""

import json
import random
import threading
from pathlib import Path

import pytest

from tests.faults.scenarios import SPEC, plant_bystanders
from tests.modules.test_saved_plan import refused, save

TAGGED = {"name": "shop", "tags": {"team": "web"}}
FORMAT_1 = Path(__file__).with_name("plans") / "format-1.json"


@pytest.fixture
def path(run, make_cluster, tmp_path):
    """The file of a plan that sets one tag."""
    make_cluster()
    run("eks_provision", spec=TAGGED, save_plan=str(saved := tmp_path / "plans" / "plan.json"))
    return saved


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    ],
    ids=["windows", "powershell", "jq"],
)
def test_a_plan_is_read_however_it_was_saved(resave, run, path):
    path.write_bytes(resave(path.read_text()))
    assert run("eks_provision", spec=TAGGED, plan=str(path))["changed"]


def test_a_plan_may_be_given_as_text(run, path):
    assert run("eks_provision", spec=TAGGED, plan=path.read_text())["changed"]


def places(value, above=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, item in items for place in ((*above, key), *places(item, (*above, key)))]


def test_any_edit_of_a_plan_is_refused(run, path):
    text, chance = path.read_text(), random.Random(0)
    for *above, last in [place for place in places(json.loads(text)) if place != ("run",)]:
        plan = holder = json.loads(text)
        for key in above:
            holder = holder[key]
        if (value := chance.choice(["removed", "other", 0, [[]], {"a": 1}])) == "removed":
            del holder[last]
        else:
            holder[last] = value
        assert "Save a new plan" in refused(run, spec=TAGGED, plan=plan), (above, last, value)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (lambda text: text[: len(text) // 2], "is not whole JSON"),
        (lambda _text: "", "is not whole JSON"),
        (lambda _text: "[" * 100_000, "is not whole JSON"),
        (lambda _text: '{"format_version": "1.2"}', "is not a plan that eks_save_plan wrote"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade converge.eks"),
    ],
    ids=["cut", "empty", "nested", "terraform", "newer"],
)
def test_a_file_that_is_no_whole_plan_is_refused(content, problem, run, path):
    path.write_text(content(path.read_text()))
    assert problem in (message := refused(run, spec=TAGGED, plan=str(path))) and str(path) in message


@pytest.mark.parametrize("value", [{}, [], True, False, "missing.json", "."], ids=str)
def test_something_else_than_a_plan_never_lets_the_run_go_unbound(value, run, make_cluster):
    make_cluster()
    assert "eks_plan" in refused(run, spec=TAGGED, plan=value)


@pytest.mark.parametrize("option", ["save_plan", "plan_markdown"])
def test_another_file_is_never_overwritten(option, run, make_cluster, tmp_path):
    make_cluster()
    (own := tmp_path / "cluster.yml").write_text("name: shop\n")
    assert "give another path" in run.fails("eks_provision", spec=TAGGED, **{option: str(own)})["msg"]
    assert "is a folder" in run.fails("eks_provision", spec=TAGGED, **{option: str(tmp_path)})["msg"]
    assert own.read_text() == "name: shop\n"


def test_the_clusters_of_one_run_share_the_file_and_the_next_run_replaces_it(run, path, make_cluster, monkeypatch):
    make_cluster("other")

    def saved_after(run_id, name):
        monkeypatch.setenv("CONVERGE_EKS_RUN", run_id)
        run("eks_provision", spec={**TAGGED, "name": name}, save_plan=str(path))
        return [entry["cluster"] for entry in json.loads(path.read_text())["clusters"].values()]

    assert saved_after("first", "other") == ["other"]
    assert saved_after("first", "shop") == ["other", "shop"]
    assert saved_after("second", "shop") == ["shop"]


def test_hosts_that_save_at_once_lose_nothing(tmp_path, monkeypatch):
    from ansible_collections.converge.eks.plugins.module_utils._engine.retry import Retrier
    from ansible_collections.converge.eks.plugins.module_utils._workflows.command.plan_files import write_plan

    monkeypatch.setenv("CONVERGE_EKS_RUN", "one")
    path, names = tmp_path / "plan.json", ["a", "b", "c", "d"]
    documents = [{"kind": "converge.eks plan", "clusters": {name: {}}} for name in names]
    threads = [threading.Thread(target=write_plan, args=(Retrier(), path, document)) for document in documents]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert list(json.loads(path.read_text())["clusters"]) == names


def test_a_plan_of_format_1_is_applied(run, box):
    """The file is what users have stored. If this fails, their plans are refused: change the code, not the file."""
    plant_bystanders(box)
    assert run("eks_provision", spec=SPEC, plan=str(FORMAT_1))["changed"]
    assert not any(entry["writes"] for entry in save(run, spec=SPEC)["clusters"].values())
