"""A password in a URL is used, and shown nowhere."""

import json

import pytest
from ansible.errors import AnsibleLookupError
from ansible_collections.converge.eks.plugins.lookup.eks_token import LookupModule
from ansible_collections.converge.eks.plugins.module_utils._common.masking import masked_options, without_passwords
from ansible_collections.converge.eks.plugins.module_utils._engine.progress import Progress
from ansible_collections.converge.eks.plugins.plugin_utils._fleet.discovery import RegionScan
from ansible_collections.converge.eks.plugins.plugin_utils._fleet.sources import Source

from tests.support.modules import REGION
from tests.support.syslog import Syslog

HIDDEN = "hunter2"
CLOSED = "127.0.0.1:9"
URL = f"http://me:{HIDDEN}@{CLOSED}"
PASSWORDS = [
    HIDDEN,
    f"a@{HIDDEN}",
    f"{HIDDEN}/{HIDDEN}",
    f"{HIDDEN}#{HIDDEN}",
    f"{HIDDEN} {HIDDEN}",
    f"[{HIDDEN}",
    f"{HIDDEN}%2F",
]


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_failed_connection_shows_no_password(run, scheme, password):
    url = f"{scheme}me:{password}@{CLOSED}"
    for connection in ({"endpoint_url": url}, {"aws_config": {"proxies": {"http": url}}}):
        assert HIDDEN not in json.dumps(run.fails("eks_cluster_info", **connection))


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("eks_cluster_info", {"aws_endpoint_url": URL, "validate_certs": "perhaps"}),
        ("eks_cluster_info", {"aws_config": URL}),
        ("eks_cluster_info", {"aws_config": {"proxies": URL}}),
        ("eks_cluster_info", {"aws_config": json.dumps({"proxies": {"http": URL}})}),
        ("eks_provision", {"spec": {"name": "shop", "endpoint_url": URL}, "endpoint_url": f"{URL}/other"}),
        ("eks_kubeconfig", {"cluster_name": "shop", "proxy_url": f"me:{HIDDEN}@{CLOSED}"}),
    ],
)
def test_a_mistake_next_to_a_password_does_not_show_it(run, module, options):
    assert HIDDEN not in json.dumps(run.fails(module, **options))


def test_an_endpoint_in_the_environment_stays_out_of_an_audit(run, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", URL)
    result = json.dumps(run("eks_audit_info", cluster_name="shop"))
    assert CLOSED in result and HIDDEN not in result


def test_the_lookup_and_the_inventory_show_no_password(run):
    with pytest.raises(AnsibleLookupError, match=CLOSED) as raised:
        LookupModule().run(["shop"], region=REGION, endpoint_url=URL, role_arn="viewer")
    scan = RegionScan(Source({"region": REGION, "endpoint_url": URL}, {}), 1)
    scan.identify()
    assert CLOSED in scan.problem and HIDDEN not in f"{raised.value} {scan.problem}"


def test_progress_masks_a_password_before_it_cuts_a_line():
    lines = []
    Progress(lines.append).warn("cluster/shop", f"use http://me:{HIDDEN * 50}@proxy")
    assert "use http://********@proxy" in lines[0]


def test_text_without_a_password_is_left_alone():
    text = "arn:aws:iam::111122223333:user/me@example.com, see https://example.com/@me or write to me@example.com"
    options = {"tags": {"note": text}, "principal_arn": text}
    assert (without_passwords(text), masked_options(options)) == (text, options)


def test_playbooks_show_no_password_and_no_returned_token(ansible, make_cluster, tmp_path):
    make_cluster()
    syslog, shop = Syslog(tmp_path), {"cluster_name": "shop", "region": REGION}
    returned = {"write": False, "auth": "token"}
    spec = json.dumps({"name": "shop", "region": REGION, "kubeconfig": returned})
    written = {
        **shop,
        "path": str(tmp_path / "config"),
        "proxy_url": "{{ url }}",
        "aws_config": {"proxies": {"https": "{{ url }}"}},
    }
    audit = {
        "audit_cluster_name": "shop",
        "audit_region": REGION,
        "audit_report_dir": "reports",
        "audit_aws": {"endpoint_url": "{{ url }}"},
    }
    checks = [
        "proxied.kubeconfig.clusters[0].cluster['proxy-url'] == url",
        "made.kubeconfig.kubeconfig.users[0].user.token | length > 100",
    ]
    tasks = [
        {"converge.eks.eks_kubeconfig": written, "diff": True},
        {"converge.eks.eks_kubeconfig": {**shop, "write": False, "proxy_url": "{{ url }}"}, "register": "proxied"},
        {"converge.eks.eks_provision": {"spec": spec}, "async": 120, "poll": 1, "register": "made"},
        {"converge.eks.eks_kubeconfig": {**shop, **returned}, "async": 120, "poll": 0, "ignore_errors": True},
        {"ansible.builtin.assert": {"that": checks}},
        {
            "block": [{"ansible.builtin.include_role": {"name": "converge.eks.audit"}, "vars": audit}],
            "ignore_errors": True,
        },
    ]
    (tmp_path / "secret.json").write_text(json.dumps({"url": URL}))
    env = {"ANSIBLE_ASYNC_DIR": str(tmp_path / "async"), "ANSIBLE_INJECT_INVOCATION": "true", **syslog.environment}
    output = ansible.tasks(tasks, "-vvv", "-e", "@secret.json", env=env).output
    reports = [path.read_text() for path in (tmp_path / "reports").iterdir()]
    assert "Set poll above 0" in output and "k8s-aws-v1." not in output
    assert URL in (tmp_path / "config").read_text() and len(reports) == 2
    for text in (output, syslog.text, *reports):
        assert f"********@{CLOSED}" in text and HIDDEN not in text
