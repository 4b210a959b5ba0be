"""What the listing rules need from a file system: the local disk, a bucket, or one that Spark reads."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Protocol

from feataudit.text.hiding import Filled

PathKind = Literal["file", "directory", "glob"]


class MarkerSearch(NamedTuple):
    """The result of a search for transaction logs and commit markers."""

    paths: list[str]
    """The matches. A store may give a matching directory, or the files in it."""
    denied_patterns: list[str]
    """The patterns that the credentials were not permitted to list."""


class FileStore(Protocol):
    """One source's path in a file system. Every path uses forward slashes and has no scheme."""

    kind: PathKind
    path: str
    """The file, the directory or the glob pattern."""
    root: str
    """`path`; for a glob, the directory before the first wildcard."""
    lists_hidden_files: bool
    """Whether `list_files` of a directory includes the files in its hidden subdirectories."""

    def list_files(self) -> dict[str, int]:
        """Return the size of each file by its path. A directory that a glob matches is listed recursively."""

    def find_markers(self, patterns: Sequence[str]) -> MarkerSearch:
        """Search for the glob `patterns`, which may be outside `root`."""

    def read_range(self, path: str, start: int, stop: int | None) -> bytes:
        """Return the bytes of a file from `start` up to `stop`, or to its end."""

    def get_label(self, path: str, file_number: int) -> str:
        """Return the name of a file in messages, without any secret."""


def get_glob_root(pattern: str, wildcards: str = "*?[") -> str:
    """Return the directory before the first of the `wildcards` in `pattern`."""
    return re.split(f"[{re.escape(wildcards)}]", pattern)[0].rpartition("/")[0]


def is_selected_by_glob(path: str, pattern: str) -> bool:
    """Return whether `pattern` matches the file at `path` or one of its parent directories."""
    file = PurePosixPath(path)
    return any(candidate.full_match(pattern) for candidate in (file, *file.parents))


def build_uri_label(uri: str, store: FileStore, path: str, file_number: int) -> str:
    """Return the label of the file at `path`, for a source that is written as `uri`."""
    displayed_uri = uri.shown if isinstance(uri, Filled) else uri
    relative_path = path[len(store.root) + 1 :]
    if store.kind == "file":
        return displayed_uri
    if store.kind == "directory":
        return f"{displayed_uri.rstrip('/')}/{relative_path}"
    if isinstance(uri, Filled):
        return f"{displayed_uri} (file {file_number})"
    return f"{get_glob_root(uri, '*?[{')}/{relative_path}"
