"""An account's own SSM parameters."""

import pytest


def put(account, name, value="v", **more):
    return account.box.client("ssm").put_parameter(Name=name, Value=value, Type="String", **more)["Version"]


def test_versions_count_up_and_the_last_hundred_are_kept(account):
    assert [put(account, "/a/b", str(number), Overwrite=True) for number in range(1, 102)] == list(range(1, 102))
    read = account.box.client("ssm").get_parameter
    assert [read(Name=name)["Parameter"]["Value"] for name in ("/a/b", "/a/b:2")] == ["101", "2"]
    assert account.refusal("get_parameter", "ssm", Name="/a/b:1").startswith("ParameterVersionNotFound")


def test_a_name_is_taken_until_it_is_deleted(account):
    put(account, "/a/b")
    assert "AlreadyExists" in account.refusal("put_parameter", "ssm", Name="/a/b", Value="w", Type="String")
    account.box.client("ssm").delete_parameter(Name="/a/b")
    assert account.refusal("delete_parameter", "ssm", Name="/a/b").startswith("ParameterNotFound")
    assert put(account, "/a/b") == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [("/aws/mine", "v"), ("a/b", "v"), ("/a/b c", "v"), ("/a", "{{ssm:b}}"), ("/a", "v" * 4097)],
    ids=["reserved", "relative", "space", "nested", "long"],
)
def test_names_and_values_are_checked(account, name, value):
    refusal = account.refusal("put_parameter", "ssm", Name=name, Value=value, Type="String")
    assert refusal.startswith(("AccessDeniedException", "ValidationException"))
