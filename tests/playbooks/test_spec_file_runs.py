"""eks_spec_file through real Ansible, which must neither template nor show what the files hold."""

import json

from tests.support.modules import REGION

SECRETS = ("secret-of-the-key", "secret-external-id", "secret-in-an-add-on")
BASE = f"""\
eks_spec:
  region: {REGION}
  access_key: testing
  secret_key: {SECRETS[0]}
  tags:
    cost: 0123
    country: NO
"""


def test_provision_reads_relative_files_as_they_are_written(ansible, box, make_cluster, tmp_path):
    make_cluster()
    (tmp_path / "base.yml").write_text(BASE)
    (tmp_path / "shop.yml").write_text("name: shop\ntags:\n  note: is {{ 6 * 7 }}\n")
    arguments = ("converge.eks.provision", "-e", "eks_spec_file=base.yml,shop.yml", "-vvv", "--diff")
    output = ansible.command("ansible-playbook", *arguments).output
    tags = box.client("eks").describe_cluster(name="shop")["cluster"]["tags"]
    assert tags == {"cost": "0123", "country": "NO", "note": "is {{ 6 * 7 }}"}
    assert "is 42" not in output
    assert SECRETS[0] not in output


def test_a_packed_module_names_lines_and_hides_secrets(ansible, tmp_path):
    (tmp_path / "base.yml").write_text(BASE)
    (tmp_path / "shop.yml").write_text(
        f"name: shop\nassume_role: {{role_arn: 'arn:aws:iam::123456789012:role/a', external_id: {SECRETS[1]}}}\n"
        f"addons:\n- name: coredns\n  configuration_values: {{corefile: {SECRETS[2]}}}\nversion: is {{{{ 6 * 7 }}}}\n"
    )
    variables = {"eks_spec_file": ["base.yml", "shop.yml"], "eks_launcher": False}
    output = ansible.playbook("converge.eks.provision", variables, "-vvv", succeeds=False).output
    assert "shop.yml, line 6: version is" in output
    assert [text for text in (*SECRETS, "is 42") if text in output] == []


def test_the_action_plugin_reads_the_files_too(ansible, make_cluster, tmp_path):
    make_cluster()
    (tmp_path / "shop.yml").write_text(f"name: shop\nregion: {REGION}\nkubeconfig: {{write: no, auth: token}}")
    task = {"converge.eks.eks_provision": {"spec_file": "shop.yml"}}
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "module_defaults": {"group/converge.eks.eks": {"region": "us-east-1"}},
        "tasks": [task, {**task, "async": 60, "poll": 0}],
    }
    (tmp_path / "plays").mkdir()
    (tmp_path / "plays/play.yml").write_text(json.dumps([play]))
    output = ansible.command("ansible-playbook", "plays/play.yml", "-v", succeeds=False).output
    assert "ok=1" in output
    assert "async_status would print" in output
    assert "k8s-aws-v1" not in output
