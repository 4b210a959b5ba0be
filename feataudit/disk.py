"""Paths to show, files that are written whole or not at all, and temporary folders that do not outlive a run."""

import os
import shutil
import socket
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil


def relative(path: str | os.PathLike[str], start: str | os.PathLike[str]) -> str:
    """With forward slashes. On Windows no way leads from one drive to another, and the path stays whole."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.sep, "/")


def temporary_beside(path: Path) -> Path:
    """A name for work in progress. Those that killed runs left behind are removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(".feataudit.*.tmp*"):
        owner = left.name.split(".")[2]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            left.unlink(missing_ok=True)
    return path.with_name(f".feataudit.{os.getpid()}.{uuid.uuid4().hex[:8]}.tmp")


def replace(path: Path, text: str) -> None:
    path = path.resolve() if path.is_symlink() else path
    temporary = temporary_beside(path)
    try:
        temporary.write_bytes(text.encode("utf-8", "backslashreplace"))
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    prefix = f"feataudit-{socket.gethostname()}-"
    # A process killed outright cannot clean up, so the next one does it.
    for left in Path(tempfile.gettempdir()).glob(f"{prefix}*.*"):
        owner = left.name.removeprefix(prefix).partition(".")[0]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{prefix}{os.getpid()}.", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
