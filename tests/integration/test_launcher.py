"""A module that starts from the installed collection behaves as one that Ansible sends."""

import json

LOOP = [
    {
        "converge.eks.eks_cluster": {"name": "shop", "region": "eu-west-1", "tags": {"note": "{{ item }}"}, "wait_timeout": "{{ item | length }}"},
        "loop": ["café", "{{ '{' * 2 }} 7 * 7 }}", ""],
        "check_mode": True,
        "diff": True,
        "ignore_errors": True,
        "register": "outcome",
    },
    {"ansible.builtin.copy": {"content": "{{ outcome.results | to_json }}", "dest": "results.json", "mode": "0600"}},
]


def test_both_ways_give_the_same_results(ansible, make_cluster, tmp_path):
    make_cluster()
    outcomes = []
    for pipelining, is_launched in (("false", True), ("true", False)):
        output = ansible.tasks(LOOP, "-vvv", env={"ANSIBLE_PIPELINING": pipelining}).output
        assert ("converge_eks_launcher" in output) == is_launched
        # EKS returns the lists in these in any order.
        results = json.loads((tmp_path / "results.json").read_text())
        outcomes.append([{key: None if key.endswith(("_config", "logging")) else value for key, value in result.items()} for result in results])
    assert outcomes[0] == outcomes[1]
    assert [result["diff"]["after"]["cluster/shop"]["tags"]["note"] for result in outcomes[0][:2]] == ["café", "{{ 7 * 7 }}"]
    assert "wait_timeout must be a positive" in outcomes[0][2]["msg"]
    assert list((tmp_path / "ansible-home").rglob("*launcher*")) == []
