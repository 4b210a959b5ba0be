"""A source is read in several scans, and all of them must see one version of it."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from feataudit.errors import FeatauditError


class SourceChanged(FeatauditError):
    def __init__(self, label: str) -> None:
        super().__init__(f"{label} changed while it was being read. Run again once it is written.")


class Versions:
    def __init__(self) -> None:
        self._watched: list[tuple[str, Callable[[], object], object]] = []

    def watch(self, label: str, version: Callable[[], object]) -> None:
        self._watched.append((label, version, version()))

    def watch_files(self, labels: Mapping[str, str]) -> None:
        for path, label in labels.items():
            self.watch(label, partial(_stamp, path))

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """A change also takes the place of whatever error it caused."""
        try:
            yield
        except Exception:
            self.verify()
            raise
        self.verify()

    def verify(self) -> None:
        for label, version, first in self._watched:
            if version() != first:
                raise SourceChanged(label)


def _stamp(path: str) -> object:
    """The time of the last change of any kind is among these, and a copy cannot set that back."""
    try:
        return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in (os.stat(path), os.lstat(path))]
    except OSError:
        return None
