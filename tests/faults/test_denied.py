"""Access denied on each call in turn."""

import inspect
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import takewhile
from typing import NamedTuple

import pytest
from ansible_collections.converge.eks.plugins.module_utils._aws.session import Aws

from sandbox import Fault
from sandbox.core.calls import LOCK_PREFIX
from tests.faults.depth import FULL, sample
from tests.faults.firing import may_miss
from tests.faults.marks import one_scenario
from tests.faults.scenarios import UPGRADE
from tests.faults.state import plain
from tests.faults.trial import REPEATED_ON_RESUMING
from tests.support.caller_policy import IAM_PREFIXES

CODES = {
    "ec2": "UnauthorizedOperation",
    "eks": "AccessDeniedException",
    "logs": "AccessDeniedException",
    "ssm": "AccessDeniedException",
}
ALREADY_THERE = ("ResourceInUseException", "EntityAlreadyExists", "AlreadyExistsException")
# Destroy looks for a key and a log group that its caller need have no rights to.
QUIET_SERVICES = ("kms", "logs")
# Only a caller who has Karpenter needs the first. Without the second, other tools' groups are found by their instances.
# A caller without the third has made no template.
QUIET_OPERATIONS = ("ListInstanceProfiles", "DescribeAutoScalingGroups", "DescribeLaunchTemplates")
QUIET_FUNCTIONS = {
    "region_problems",  # The creation itself shows whether the region offers it.
    "is_listed",  # It is a second opinion on a "not found".
    "in_shared_list",  # Each resource is then described.
    "review_shared_role",  # It warns only if no managed group keeps the role.
}
MOST_DENIALS = 300
SHARES = 4  # so that two workers can divide a scenario


_thread = threading.local()


def calling_lines():
    lines, frame = [], inspect.currentframe()
    while frame := frame.f_back:
        if "module_utils" in frame.f_code.co_filename:
            lines.append((frame.f_code.co_name, frame.f_lineno))
    return [*lines, *getattr(_thread, "inherited", ())]


def submit_with_lines(pool, function, *arguments, submit=ThreadPoolExecutor.submit):
    """An optional check stays one where it reads in other threads."""
    lines = [line for line in calling_lines() if line[0] == "unless_denied"]

    def work():
        _thread.inherited = lines
        return function(*arguments)

    return submit(pool, work)


class Caller(NamedTuple):
    """Calls are alike if the same lines of the collection make them about the same things, as a wait's polls are."""

    action: tuple[str, str]
    names: str
    lines: tuple[tuple[str, int], ...]  # each with its function's name

    @classmethod
    def of(cls, action, request):
        names = [value for key, value in request.items() if key.lower().endswith(("name", "arn", "id"))]
        return cls(action, repr(plain(names)), tuple(calling_lines()))

    @property
    def check(self):
        """The same for an optional check's calls, whichever plan makes them."""
        return self._replace(lines=tuple(takewhile(lambda line: line[0] != "unless_denied", self.lines)))

    def is_within(self, functions):
        return any(function in functions for function, _line in self.lines)


def attempt(trial, action=None, before_call=lambda _caller: None):
    """The result of a run, and the `Caller` of each call of `action`, or of all. Those are made one at a time."""
    # Aws.call may answer from a read that was just made, and so send nothing that could be denied.
    call, turn, callers = Aws._call, threading.RLock(), []

    def noting(aws, service, operation, request):
        if action not in (None, (service, operation)):
            return call(aws, service, operation, request)
        callers.append(caller := Caller.of((service, operation), request))
        with turn if action else nullcontext():
            before_call(caller)
            return call(aws, service, operation, request)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Aws, "_call", noting)
        patch.setattr(ThreadPoolExecutor, "submit", submit_with_lines)
        return trial.attempt(), callers


def operations(trial):
    calls = {(call.service, call.operation) for call in trial.undisturbed.calls}
    return sorted(calls - {("sts", "GetCallerIdentity")})  # No policy can deny this one.


def denial(service, operation, **selection):
    """Like EC2's, this message does not name the action."""
    code = CODES.get(service, "AccessDenied")
    return Fault(operation, service, error=code, message="You are not authorized.", status=403, **selection)


def assert_is_named(result, denied):
    service, operation = denied[0].action
    action = f"{IAM_PREFIXES.get(service, service)}:{operation}"
    is_quiet = service in QUIET_SERVICES or operation in QUIET_OPERATIONS
    if result.get("failed"):
        assert action in result["msg"] and "Unexpected" not in result["msg"], denied
    elif not (is_quiet or all(caller.is_within(QUIET_FUNCTIONS) for caller in denied)):
        assert action in " ".join(result["warnings"]), denied


def assert_no_harm(trial):
    trial.verify()
    assert trial.surplus_writes().keys() <= REPEATED_ON_RESUMING["at once"]
    # A create of what exists would be turned down, and so leave no trace in the state.
    assert [
        call for call in trial.box.rejected() if call.operation.startswith("Create") and call.error in ALREADY_THERE
    ] == []


def deny(trial, service, operation):
    box = trial.start().box
    box.faults.add(denial(service, operation, times=None))
    result, denied = attempt(trial, (service, operation))
    assert result["changed"] == bool(box.writes()), result["steps"]
    assert_is_named(result, denied)
    if result.get("failed"):
        box.faults.clear()
        trial.finish()
    assert_no_harm(trial)


@one_scenario("lacks")
def test_an_action_that_the_caller_lacks_is_named(trial, subtests):
    for service, operation in sample(operations(trial), 1, "lacks", trial.scenario.name):
        with subtests.test(f"{service}:{operation}"):
            deny(trial, service, operation)


class Denier:
    """In each run, denies the first call of an action that is unlike all that it has denied."""

    def __init__(self, trial, action):
        self.trial, self.action, self.denied = trial, action, set()
        self._victim, self._is_due = None, False

    def pass_through(self):
        """From the scenario's start, reruns it until a run ends well. Says whether any call was denied."""
        box = self.trial.start().box
        fault = box.faults.add(denial(*self.action, times=None, when=lambda _call: self._is_due))
        if self.denied:
            may_miss(fault)  # Which thread makes a call that several share varies, so one may not come again.
        while self._attempt().get("failed"):
            assert self._victim and len(self.denied) < MOST_DENIALS
        assert_no_harm(self.trial)
        return bool(fault.fired)

    def _attempt(self):
        box, self._victim = self.trial.box, None
        writes = len(box.writes())
        result, callers = attempt(self.trial, self.action, self._choose)
        assert result["changed"] == (len(box.writes()) > writes), (self._victim, result["steps"])
        if not self._victim:
            assert not result.get("failed"), result["msg"]
        elif result.get("failed") or not self._was_made_up_for(callers):
            assert_is_named(result, [self._victim])
        return result

    def _choose(self, caller):
        self._is_due = not self._victim and caller not in self.denied
        if self._is_due:
            self._victim = caller
            self.denied.add(caller)

    def _was_made_up_for(self, callers):
        """A check that a later plan could make after all needs no warning."""
        later = callers[callers.index(self._victim) + 1 :]
        return self._victim.is_within({"unless_denied"}) and self._victim.check in (each.check for each in later)


_callers = {}


def repeated_calls(trial):
    """For each action that an undisturbed run calls more than once, its distinct calls."""
    if trial.scenario.name not in _callers:
        _callers[trial.scenario.name] = attempt(trial.start())[1]
    found = {
        action: [each for each in _callers[trial.scenario.name] if each.action == action]
        for action in operations(trial)
    }
    # The lock does the same in every scenario, so the shortest is enough.
    return {
        action: set(callers)
        for action, callers in found.items()
        if len(callers) > 1 and (trial.scenario is UPGRADE or any(LOCK_PREFIX not in each.names for each in callers))
    }


@pytest.mark.parametrize("share", sample(range(SHARES), 1, "denied once"))
@one_scenario("denied once")
def test_one_denied_call_is_never_taken_for_absence(trial, share, subtests):
    """A rerun skips what is done, so it can take several passes until every distinct call has been denied."""
    repeated = repeated_calls(trial)
    for action in sample([each for each in operations(trial)[share::SHARES] if each in repeated], 1, "denied once"):
        with subtests.test(":".join(action)):
            denier = Denier(trial, action)
            while denier.pass_through() and FULL and not repeated[action] <= denier.denied:
                pass
