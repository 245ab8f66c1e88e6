"""Which cluster a role's task is for, from a spec and from flat variables."""

from __future__ import annotations

from .._aws.session import Aws
from .._common.errors import Refusal
from .._common.options import WAITING, Options, flag, is_option, raw, text, unknown_key
from .._common.types import Json
from .._common.values import account_digits
from .._kube.client.options import KUBERNETES
from .._resources.base.context import ClusterContext
from .._resources.cluster.rules import check_cluster_name
from .read import SPEC

TARGET: Options = {
    "spec": raw(),
    "spec_file": raw(),
    "cluster_name": text(),
    "connection": raw(),
    "kubernetes": raw(),
    "account_id": text(),
    **KUBERNETES,
    **WAITING,
}
PREVIEW: Options = {"follows_other_tasks": flag(default=True)}


def target_context(aws: Aws, options: Json, *, check_keys: bool = True) -> ClusterContext:
    if "cluster_name" not in options:
        raise Refusal(["No cluster is named. Give eks_cluster_name, or an eks_spec with a name."])
    # EKS would say so only once the network and the roles are made, and to destroy it would be a cluster that is gone.
    check_cluster_name(name := options["cluster_name"])
    # A misspelt region or profile would send the task to whatever the environment names.
    if (
        unknown := [unknown_key(str(key), SPEC) for key in options.get("spec", ()) if not is_option(key, SPEC)]
        if check_keys
        else []
    ):
        raise Refusal(unknown)
    return ClusterContext(aws, name)


def check_account(aws: Aws, options: Json) -> None:
    expected = options.get("account_id", "").replace("-", "")
    if expected and account_digits(expected) != aws.caller.account:
        is_short = expected.isdecimal() and len(expected) < len(aws.caller.account)
        advice = (
            "An id has 12 digits. Put it in quotes: YAML reads one that starts with 0 as octal."
            if is_short
            else "Use the credentials of that account."
        )
        raise Refusal(
            [
                (
                    f"The credentials are for account {aws.caller.account} ({aws.caller}), "
                    f"but eks_account_id is {expected}. {advice}"
                )
            ]
        )
