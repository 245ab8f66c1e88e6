"""Build docs/caller-policy.json from the policies of the features that it covers."""

from __future__ import annotations

import json
from pathlib import Path

POLICIES = Path(__file__).resolve().parent.parent / "docs/policies"
# Together these nearly fill a managed policy, so a new feature has only its own file.
COMBINED_FEATURES = ("clusters", "roles", "stacks", "network", "destroy", "lock")


def combined_policy() -> str:
    policies = [json.loads((POLICIES / f"{feature}.json").read_text()) for feature in COMBINED_FEATURES]
    statements = [statement for policy in policies for statement in policy["Statement"]]
    return json.dumps({**policies[0], "Statement": statements}, indent=2) + "\n"
