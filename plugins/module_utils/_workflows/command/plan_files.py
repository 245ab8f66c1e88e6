"""Read a saved plan, and write the plan and its Markdown to files that a fleet's clusters share."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._common import files
from ..._common.errors import Failure, NotYetVisible, Refusal
from ..._common.limits import check_size
from ..._common.locking import locked
from ..._common.types import Json
from ..._engine.retry import Retrier
from .markdown import within_limit
from .saved_plan import SAVE_AGAIN, check_document, is_plan

# The action plugin sets this to a value that all the hosts of one run share.
RUN_VARIABLE = "CONVERGE_EKS_RUN"


def read_plans(given: Any) -> Json:
    """The entries by cluster of a plan that is given as a mapping, as JSON text or as a path."""
    if isinstance(given, Mapping):
        return check_document(given, "eks_plan")
    if not isinstance(given, str):
        raise Refusal(["eks_plan must be a saved plan or its path. To save one, use eks_save_plan."])
    if given.lstrip().startswith("{"):
        check_size("eks_plan", characters=len(given))
        return check_document(_parse(given, "eks_plan"), "eks_plan")
    path = Path(given).expanduser()
    content = files.read(path, option="eks_plan")
    if content is None:
        raise Refusal([f"eks_plan names {path.absolute()}, which does not exist. Check the path of the saved plan."])
    return check_document(_parse(content, str(path)), str(path))


def _parse(content: str | bytes, what: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise Refusal([f"{what} is damaged, or is not a saved plan: it is not whole JSON. {SAVE_AGAIN}"]) from None


def write_plan(retrier: Retrier, path: Path, document: Json) -> None:
    """An earlier run's plan is replaced. The clusters that this run has saved so far are kept."""
    run = _run_id()

    def revise(old: bytes | None) -> bytes:
        earlier: Any = None
        with suppress(Failure):
            earlier = _parse(old or b"", str(path))
        if old and old.strip() and not is_plan(earlier):
            raise Refusal([f"eks_save_plan names {path}, which is not a saved plan. Remove it, or give another path."])
        kept = earlier["clusters"] if earlier and earlier.get("run") == run else {}
        clusters = dict(sorted({**kept, **document["clusters"]}.items()))
        return f"{json.dumps({**document, 'run': run, 'clusters': clusters}, indent=2)}\n".encode()

    _rewrite(retrier, path, revise, "eks_save_plan")


def write_markdown(retrier: Retrier, path: Path, section: str) -> None:
    """As `write_plan`. Each cluster of the run adds its section."""
    opening = "<!-- converge.eks plan"
    first_line = f"{opening} {_run_id()} -->\n".encode()

    def revise(old: bytes | None) -> bytes:
        if old and old.strip() and not old.startswith(opening.encode()):
            raise Refusal(
                [f"eks_plan_markdown names {path}, which holds something else. Remove it, or give another path."]
            )
        earlier = old if old and old.startswith(first_line) else first_line
        return within_limit(f"{earlier.decode()}\n{section}").encode()

    _rewrite(retrier, path, revise, "eks_plan_markdown")


def _rewrite(retrier: Retrier, path: Path, revise: Callable[[bytes | None], bytes], option: str) -> None:
    def attempt() -> None:
        with locked(path):
            files.replace_all({path.resolve(): revise(files.read(path, option=option))})

    try:
        files.read(path, option=option)  # This refuses a folder or a device before a lock file is put beside it.
        path.parent.mkdir(parents=True, exist_ok=True)
        retrier.retry(attempt, on=NotYetVisible)
    except OSError as error:
        raise Failure(f"Cannot write {path}: {error.strerror}. Fix that, or set {option} to another file.") from None


def _run_id() -> str:
    return os.environ.get(RUN_VARIABLE) or uuid.uuid4().hex
