"""The key is made once, and a deletion is finished, whatever befalls the run."""

import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.ownership import Ownership
from ansible_collections.converge.eks.plugins.module_utils._resources.kms_key.lookup import description

from sandbox import Fault, NotFoundAfterWrite, StaleReads
from tests.faults.depth import sample
from tests.faults.kills import counting_writes
from tests.support.modules import REGION

pytestmark = pytest.mark.usefixtures("own_folder")

CREATION = ["CreateKey", "EnableKeyRotation", "CreateAlias", "CreateLogGroup", "PutRetentionPolicy"]
REMOVAL = ["DeleteLogGroup", "DeleteAlias", "ScheduleKeyDeletion"]
READS = ["ListKeys", "ListAliases", "GetKeyPolicy", "DescribeLogGroups", "ListTagsForResource"]
OWNER = Ownership("shop", REGION)
DESTROY = {"cluster_name": "shop", "confirm": "shop"}


class StaleKms(StaleReads):
    """If SSM lagged as long, the run would give up its lock and stop."""

    def answer(self, call, serve):
        return super().answer(call, serve) if call.service == "kms" else serve()


@pytest.fixture
def spec(given):
    return {
        "name": "shop",
        "role_arn": given.cluster_role,
        "subnets": given.subnets,
        "kms_key": {"delete_with_cluster": True},
        "log_group": {"retention_days": 7, "kms_key": "cluster", "delete_with_cluster": True},
    }


def ends_well(run, box, spec, others=()):
    result = run("eks_provision", spec=spec)
    key = result["kms_key"]
    assert box.inventory()["kms_keys"] == sorted([key["arn"], *others])
    assert (key["aliases"], key["rotation"]) == (["alias/eks/shop"], True)
    assert (result["log_group"]["kms_key"], result["log_group"]["retention_days"]) == (key["arn"], 7)


@pytest.mark.parametrize("count", [1, *sample(range(2, len(CREATION) + 1), 1, "key kills")])
def test_a_killed_run_is_finished_under_its_plan_while_reads_lag(run, box, spec, count):
    plan = run("eks_provision", spec=spec, save_plan=True)["plan"]
    box.faults.add(StaleReads())
    with counting_writes(count) as written:
        run.attempt("eks_provision", spec=spec, plan=plan)
    assert written == CREATION[:count]
    run("eks_provision", spec=spec, plan=plan)
    ends_well(run, box, spec)


def test_a_rerun_at_once_waits_for_the_key_of_the_killed_run(run, box, spec):
    box.faults.add(StaleKms(seconds=50))
    with counting_writes(1) as written:
        run.attempt("eks_provision", spec=spec)
    assert written == ["CreateKey"]
    ends_well(run, box, spec)


def test_a_key_that_another_run_made_at_the_same_time_is_named(run, box, spec):
    kms, twins = box.client("kms"), []
    tags = [{"TagKey": key, "TagValue": value} for key, value in OWNER.tags.items()]

    def make_twin(_call):
        twins.append(kms.create_key(Description=description(OWNER), Tags=tags)["KeyMetadata"]["Arn"])

    box.faults.add(Fault("EnableKeyRotation", action=make_twin))
    for result in (run("eks_provision", spec=spec), run("eks_destroy", **DESTROY)):
        assert f"{twins[0]} was made for cluster shop too" in " ".join(result["warnings"])
    assert box.inventory()["kms_keys"] == twins


@pytest.mark.parametrize("operation", ["CreateKey", *sample(CREATION[1:], 1, "key replies")])
def test_a_lost_reply_among_keys_that_the_caller_may_not_read(run, box, spec, operation):
    others = [box.client("kms").create_key()["KeyMetadata"]["Arn"] for _each in range(3)]
    box.faults.add(Fault(error="AccessDeniedException", times=None, when=lambda c: c.params.get("KeyId") in others[:2]))
    box.faults.add(StaleKms(seconds=50))
    box.faults.add(Fault(operation, after=True, drop=True))
    ends_well(run, box, spec, others)


def test_a_new_key_that_others_do_not_see_yet(run, box, spec):
    box.faults.add(NotFoundAfterWrite(seconds=30))
    unseen = "The specified KMS key does not exist or is not allowed to be used with Arn"
    box.faults.add(Fault("CreateLogGroup", error="AccessDeniedException", message=unseen))
    box.faults.add(Fault("ListResourceTags", error="AccessDeniedException"))
    ungranted = "User not authorized to perform kms:CreateGrant operation"
    box.faults.add(Fault("CreateCluster", error="InvalidRequestException", message=ungranted))
    unknown = "The KeyArn in encryptionConfig provider is not valid"
    box.faults.add(Fault("CreateCluster", error="InvalidParameterException", message=unknown, skip=1))
    ends_well(run, box, spec)


@pytest.mark.parametrize("operation", ["ListResourceTags", *sample([*CREATION, *READS], 1, "key denials")])
def test_a_denial_is_named_and_makes_no_second_key(run, box, spec, operation):
    box.faults.add(Fault(operation, error="AccessDeniedException", times=None))
    for _run in range(2):
        assert f":{operation}" in run.fails("eks_provision", spec=spec)["msg"]
    box.faults.clear()
    ends_well(run, box, spec)


@pytest.mark.parametrize("read", ["ListTagsForResource", "ListClusters"], ids=["log group", "key"])
def test_a_planned_removal_is_not_dropped_when_a_read_is_denied_later(run, box, spec, read):
    run("eks_provision", spec=spec)
    box.calls.clear()
    box.faults.add(Fault(read, error="AccessDeniedException", times=None, when=lambda _call: bool(box.writes())))
    assert f":{read}" in run.fails("eks_destroy", **DESTROY)["msg"]


@pytest.mark.parametrize(
    ("operation", "how"), sample([(each, how) for each in REMOVAL for how in ("kill", "lose", "deny")], 2, "key ends")
)
def test_a_disturbed_destroy_is_finished(run, box, spec, operation, how):
    before = box.inventory()
    run("eks_provision", spec=spec)
    if how == "kill":
        with counting_writes(REMOVAL.index(operation) + 2) as written:
            run.attempt("eks_destroy", **DESTROY)
        assert written[-1] == operation
    elif how == "deny":
        box.faults.add(Fault(operation, error="AccessDeniedException"))
        assert f":{operation}" in run.fails("eks_destroy", **DESTROY)["msg"]
    else:
        box.faults.add(Fault(operation, after=True, drop=True))
    run("eks_destroy", **DESTROY)
    assert {**box.inventory(), "parameters": []} == before
