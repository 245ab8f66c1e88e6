"""This collection: the provision playbook, and one module called ad hoc."""

import json

from benchmarks.workloads import Spec
from benchmarks.workspace import Command, Workspace


def provision(workspace: Workspace, spec: Spec) -> Command:
    (workspace.folder / "spec.json").write_text(json.dumps({"eks_spec": spec}, indent=2))
    return workspace.ansible("ansible-playbook", "converge.eks.provision", "-e", "@spec.json")


def ad_hoc(workspace: Workspace, spec: Spec) -> Command:
    return workspace.ansible("ansible", "localhost", "-m", "converge.eks.eks_cluster", "-a", json.dumps(spec))
