"""What must hold of a schedule's runs, apart from the state that they leave. Each check yields its problems."""

import json
import re
from collections import Counter

from tests.faults.state import under_way

# A second of these makes a second thing, replaces nodes again or restarts pods again.
NOT_TWICE = re.compile("Create(?!Tags|OrUpdate|Queue)|Update(Addon|.*Version)")
TOKENS = ("clientRequestToken", "ClientRequestToken", "ClientToken")
# A run must get through the others.
MAY_STOP = {"denial", "other writer", "lag"}


def of_report(run, fired, planned, change):
    if run.result is None:
        return
    message = run.result.get("msg", "")
    if "Unexpected" in message or "SandboxDefect" in message or not (run.is_ok or fired & MAY_STOP):
        yield f"failed: {message}"
    if run.writes and not run.result["changed"]:
        yield f"wrong ok: it reports no change, and sent {_operations(run.writes)}"
    wrote_file = any(step["resource"].startswith("kubeconfig") for step in run.result["steps"])
    sent_write = any(call.write and not call.is_for_lock for call in run.calls)
    if run.is_ok and run.result["changed"] and not (sent_write or wrote_file):
        yield "wrong changed: it sent no write"
    for step in run.result["steps"]:
        undoes_change = change and step["action"] == "delete" and change.is_undone_by(step["resource"])
        is_asked_for = undoes_change or (step["resource"], step["action"]) in planned
        if step["action"] in ("create", "delete") and not is_asked_for:
            yield f"not asked for: {step['resource']}: {step['summary']}"


def of_end(box, their_groups=()):
    """Someone else is updating the node groups in `their_groups`."""
    for name in under_way(box):
        if not any(f":nodegroup/shop/{group}/" in name for group in their_groups):
            yield f"wrong ok: {name} is still under way"


def of_lock(box, runs):
    # A run with nothing to write leaves an earlier schedule's dead lock where it is.
    has_taken_it = any(call.write and call.is_for_lock for run in runs for call in run.calls)
    if has_taken_it and box.locks() and all(run.result and "lock" not in " ".join(run.warnings) for run in runs):
        yield "left behind: the lock, without a warning"


def of_repeats(runs):
    """A repeat under one token is the same request."""
    sent = {}
    for call in (call for run in runs for call in run.writes if NOT_TWICE.match(call.operation)):
        request = {key: value for key, value in call.params.items() if key not in TOKENS}
        token = next((call.params[key] for key in TOKENS if key in call.params), id(call))
        sent[token] = f"{call.operation} {json.dumps(request, sort_keys=True)[:300]}"
    for request, count in Counter(sent.values()).items():
        if count > 1:
            yield f"duplicated: {request} took effect {count} times"


def of_quiet(run):
    """For a run that has nothing left to do."""
    sent = [call for call in run.calls if call.write]
    if not run.is_ok:
        yield f"no convergence: {run.result['msg']}"
    elif sent or run.result["changed"]:
        yield f"no convergence: one more run sent {_operations(sent)}"


def _operations(calls):
    return ", ".join(dict.fromkeys(call.operation for call in calls))
