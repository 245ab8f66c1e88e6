import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.credentials import with_environment
from ansible_collections.converge.eks.plugins.module_utils._aws.errors import sort_reply
from ansible_collections.converge.eks.plugins.module_utils._engine.errors import Failure
from ansible_collections.converge.eks.plugins.module_utils._input.documents import parse
from ansible_collections.converge.eks.plugins.module_utils._input.values import snake_case
from ansible_collections.converge.eks.plugins.module_utils._input.versions import read_minor


@pytest.mark.parametrize(("typed", "minor"), [(1.3, "1.30"), ("1.30", "1.30"), (1.33, "1.33"), (1.4, "1.40"), (" v1.34 ", "1.34")])
def test_minor(typed, minor):
    assert read_minor(typed) == minor


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ('\ufeff{\r\n\t"a": "é"\r\n}', {"a": "é"}),
        ("---\r\na: 2026-01-31\r\n...\r\n", {"a": "2026-01-31"}),
        ("a: !unsafe '{{SessionName}}'", {"a": "{{SessionName}}"}),
        ("a: &x {b: 1}\nc: {<<: *x, d: 2}", {"a": {"b": 1}, "c": {"b": 1, "d": 2}}),
        ("# nothing\n", None),
    ],
)
def test_documents(text, data):
    assert parse(text, "It") == data


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))
UNREADABLE = {
    "aliases are expanded": BOMB,
    "nested deeper": "[" * 100_000 + "]" * 100_000,
    "100 levels": "a: " + "[" * 500 + "]" * 500,
    "twice": "a: 1\na: 2",
    "never tabs": "a:\n\tb: 1",
    "its own anchor": "a: &a [*a]",
    "2 YAML documents": "a: 1\n---\nb: 2",
    "longer than": "a" * 16_000_001,
    "line 1": "secret: 'hunter2",
}


@pytest.mark.parametrize("fragment", UNREADABLE)
def test_unreadable_documents(fragment):
    with pytest.raises(Failure, match=fragment) as caught:
        parse(UNREADABLE[fragment], "It")
    assert "hunter2" not in str(caught.value)


def test_results_keep_the_keys_of_users():
    described = {"remoteAccess": {"ec2SshKey": "k"}, "tags": {"costCentre": "1"}, "selectors": [{"labels": {"myApp": "x"}}]}
    assert snake_case(described) == {"remote_access": {"ec2_ssh_key": "k"}, "tags": {"costCentre": "1"}, "selectors": [{"labels": {"myApp": "x"}}]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("testing", "from-awx", None)),
        ({"profile": "prod"}, (None, None, "prod")),
        ({"access_key": "other", "secret_key": "other"}, ("other", None, None)),
    ],
)
def test_explicit_options_beat_the_environment(monkeypatch, options, expected):
    monkeypatch.setenv("AWS_SECURITY_TOKEN", "from-awx")
    monkeypatch.setenv("AWS_PROFILE", "")
    settings = with_environment(options)
    assert tuple(map(settings.get, ("access_key", "session_token", "profile"))) == expected


@pytest.mark.parametrize(
    ("operation", "code", "message", "status", "kind"),
    [
        ("DescribeCluster", "ClientException", "No cluster found for name: x", 400, "NotFound"),
        ("DescribeCluster", "TooManyRequestsException", "", 429, "Transient"),
        ("DescribeCluster", "AccessDeniedException", "not found", 403, "Denied"),
        ("CreateCluster", "ServerException", "", 500, "Unanswered"),
        ("CreateCluster", "InvalidParameterException", "Error in role params", 400, "Unready"),
        ("UpdateClusterConfig", "InvalidParameterException", "No changes needed for the logging config provided", 400, "Outdated"),
        ("UpdateClusterConfig", "ResourceInUseException", "currently has update 1 in progress", 409, "Outdated"),
        ("UpdateClusterConfig", "InvalidParameterException", "Only one type of update can be allowed", 400, "Failure"),
    ],
)
def test_errors_are_sorted(operation, code, message, status, kind):
    error = sort_reply("eks", operation, code=code, message=message, status=status)
    assert type(error).__name__ == kind
    assert f"eks:{operation} failed with {code}" in str(error)
