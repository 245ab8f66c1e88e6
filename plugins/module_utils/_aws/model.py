"""What the installed botocore knows."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any

from .._engine.errors import Failure

# The release whose EKS model has every option of this collection.
COMPLETE_BOTOCORE = "1.45.8"


def require_botocore() -> None:
    if importlib.util.find_spec("botocore") is None:
        raise Failure(f"{sys.executable} lacks the Python package botocore. Install it with pip, or point ansible_python_interpreter at a Python that has it.")


def upgrade_needed(what: str) -> str:
    import botocore

    return f"{what} needs a newer botocore than the installed {botocore.__version__}. Upgrade it with: pip install --upgrade 'botocore>={COMPLETE_BOTOCORE}'"


def shape_at(shape: Any, path: str) -> Any:
    """The shape at a dotted path, or None."""
    for name in path.split("."):
        shape = getattr(shape, "members", {}).get(name)
    return shape


def request_problems(shape: Any, request: Any) -> list[str]:
    from botocore.validate import ParamValidator

    report: str = ParamValidator().validate(request, shape).generate_report()
    return [upgrade_needed(line.partition(", must be one of")[0]) if line.startswith("Unknown parameter") else f"{line}." for line in report.splitlines()]
