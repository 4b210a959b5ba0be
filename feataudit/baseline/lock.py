"""Writes a baseline only if no other command has changed it since it was read."""

import hashlib
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from feataudit import disk, limits
from feataudit.errors import FeatauditError


def compute_digest(path: Path) -> str | None:
    """Return the SHA-256 of the file at `path`, or None if there is none."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def replace_if_unchanged(path: Path, expected_digest: str | None, text: str) -> bool:
    """Write `text` to `path` if its digest is still `expected_digest`, and return whether it was written."""
    with lock_baselines():
        if compute_digest(path) != expected_digest:
            return False
        disk.replace(path, text)
        return True


@contextmanager
def lock_baselines() -> Iterator[None]:
    """Hold this user's lock on writing baselines.

    It is an SQLite file lock, which works on every platform and is released when its process is killed. The file is
    in the temporary directory, so that it never appears in a repository.
    """
    user = hashlib.sha256(psutil.Process().username().encode()).hexdigest()[:16]
    lock_path = Path(tempfile.gettempdir()) / f"feataudit_baselines_{user}.lock"
    try:
        with closing(sqlite3.connect(lock_path, timeout=limits.LOCK_WAIT_SECONDS)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.Error as error:
        raise FeatauditError(
            f"the lock {lock_path} could not be acquired ({error}), so the baseline was not written. "
            "Wait for the other `feataudit baseline` command to end, and run this one again."
        ) from error
