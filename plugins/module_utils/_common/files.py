"""Read files, and replace them atomically: a reader sees the old content or the new, never a part."""

from __future__ import annotations

import os
import stat
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from .errors import Failure
from .limits import MOST_CHARACTERS
from .locking import lock_paths, locked


def read(path: Path, *, option: str = "path") -> bytes | None:
    """None if there is no such file."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Failure(
                f"{path} is {'a folder' if stat.S_ISDIR(status.st_mode) else 'not a regular file'}. "
                f"Set {option} to the name of a file."
            )
        if status.st_size > MOST_CHARACTERS:
            raise Failure(f"{path} is larger than the limit of {MOST_CHARACTERS:,} bytes.")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Failure(f"Cannot read {path}: {error.strerror}. Fix that, or set {option} to another file.") from None


def obstacles(path: Path) -> list[str]:
    """Why `rewrite` would fail, as far as that shows without trying."""
    folders = [next(folder for folder in lock.parents if os.path.exists(folder)) for lock in lock_paths(path)]
    closed = [place for place in (*folders, path) if os.path.exists(place) and not os.access(place, os.W_OK)]
    return [
        f"Cannot write {path}: {place} is read-only for this user. Allow writing, or set path to another file."
        for place in closed
    ]


def rewrite(path: Path, revise: Callable[[bytes | None], bytes | None], backup: Path | None = None) -> bool:
    """Under the lock, replace the content by what `revise` makes of it, unless that is None. Says whether it did."""
    try:
        for lock in lock_paths(path):
            lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(path):
            target = Path(os.path.realpath(path))
            _draft_of(target).unlink(missing_ok=True)
            old = read(path)
            new = revise(old)
            if new is not None:
                _replace_private(target, new, {backup: old} if backup and old is not None else {})
            return new is not None
    except OSError as error:
        raise Failure(f"{error.strerror}. {path} is as it was; fix that and rerun.") from None


def replace_all(contents: Mapping[Path, bytes]) -> None:
    """Replace files without a lock, and with the usual permissions. On a full disk all stay as they were."""
    _write_and_rename({path: path.with_name(f".{path.name}.{uuid.uuid4().hex}") for path in contents}, contents)


def _draft_of(target: Path) -> Path:
    """The name is fixed, so that the next holder of the lock can remove a killed run's draft."""
    return target.with_name(f".{target.name}.converge-eks")


def _replace_private(target: Path, content: bytes, copies: dict[Path, bytes]) -> None:
    """The target is written last. If that fails, the copies are removed again."""
    made = []
    try:
        for path, data in (*copies.items(), (target, content)):
            _write_and_rename({path: _draft_of(target)}, {path: data}, private_like=target)
            made.append(path)
    except OSError:
        for path in made:
            path.unlink(missing_ok=True)
        raise


def _write_and_rename(
    drafts: Mapping[Path, Path], contents: Mapping[Path, bytes], *, private_like: Path | None = None
) -> None:
    """Write every draft in full before the first is renamed. `private_like` gives mode 0600 and that file's owner."""
    try:
        for path, draft in drafts.items():
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private_like else 0o666)
            with os.fdopen(descriptor, "wb") as file:
                if private_like:
                    with suppress(FileNotFoundError, PermissionError):  # Root must not take a user's file from them.
                        status = private_like.stat()
                        os.fchown(descriptor, status.st_uid, status.st_gid)
                file.write(contents[path])
                file.flush()
                os.fsync(descriptor)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
