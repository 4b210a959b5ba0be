"""Lists a file, directory or glob on the local disk."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

from feataudit.disk import relative
from feataudit.errors import FeatauditError
from feataudit.sources import files
from feataudit.sources.file_store import MarkerSearch, PathKind, get_glob_root
from feataudit.sources.listing import is_hidden_directory, list_table_files
from feataudit.sources.locations import Files, absolute
from feataudit.text.hiding import Filled, like, shown
from feataudit.text.words import suggest


def find_local_files(source_path: str, base_directory: os.PathLike[str]) -> Files:
    """Return the table's files at `source_path`, which is relative to `base_directory`."""
    store = _LocalStore(source_path, base_directory)
    table = list_table_files(store, shown(source_path))
    absolute_path = absolute(source_path, base_directory)
    if table is None:
        raise FeatauditError(_build_not_found_message(source_path, absolute_path))
    labels = {os.path.normpath(path): file.label for path, file in table.files.items()}
    is_entire_path = store.kind != "glob" and not table.has_uncommitted_files
    named_path = like(source_path, absolute_path) if is_entire_path else None
    is_private = isinstance(source_path, Filled)
    return Files(list(labels), table.format, os.path.normpath(store.root), named_path, labels, is_private)


class _LocalStore:
    lists_hidden_files = False
    kind: PathKind

    def __init__(self, source_path: str, base_directory: os.PathLike[str]) -> None:
        self._source_path = source_path
        self._base_directory = base_directory
        self.path = _with_forward_slashes(absolute(source_path, base_directory))
        self.root = self.path
        if os.path.isfile(self.path):  # A file that exists is never a pattern.
            self.kind = "file"
        elif os.path.isdir(self.path):
            self.kind = "directory"
        else:
            self.kind = "glob"
            # `..` is resolved as text, because the spec's directory may not exist yet.
            pattern = _with_forward_slashes(os.path.expanduser(source_path))
            prefix = get_glob_root(pattern)
            self.root = _with_forward_slashes(absolute(prefix or os.path.dirname(pattern[:1]), base_directory))
            self._pattern = pattern[len(prefix) :].strip("/")
            self.path = f"{glob.escape(self.root).rstrip('/')}/{self._pattern}"

    def list_files(self) -> dict[str, int]:
        matches = self._expand_glob() if self.kind == "glob" else [self.path]
        paths = {
            _with_forward_slashes(os.path.normpath(path))
            for match in matches
            for path in (_walk_directory(match) if os.path.isdir(match) else [match])
        }
        sizes = {}
        for file_number, path in enumerate(sorted(paths), 1):
            if not os.path.exists(path):
                raise FeatauditError(
                    f"{self.get_label(path, file_number)} is a link to a file that is not there. Restore the file, "
                    "or remove the link."
                )
            sizes[path] = os.path.getsize(path)
        return sizes

    def _expand_glob(self) -> Iterator[str]:
        """Yield the matches. Unlike `glob`, raise an error for a directory on the way that cannot be listed."""
        segments = self._pattern.split("/")

        def find_visible_matches(pattern: str) -> Iterator[str]:
            for match in glob.glob(pattern, root_dir=self.root, recursive=True):
                directories = _with_forward_slashes(match).split("/")
                if not os.path.isdir(os.path.join(self.root, match)):
                    directories.pop()
                if not any(is_hidden_directory(name) for name in directories if name not in segments):
                    yield os.path.join(self.root, match)

        for depth in range(1, len(segments)):
            for directory in find_visible_matches("/".join([*segments[:depth], ""])):
                os.scandir(directory).close()
        yield from find_visible_matches(self._pattern)

    def find_markers(self, patterns: Sequence[str]) -> MarkerSearch:
        return MarkerSearch([_with_forward_slashes(path) for pattern in patterns for path in glob.glob(pattern)], [])

    def read_range(self, path: str, start: int, stop: int | None) -> bytes:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read(-1 if stop is None else stop - start)

    def get_label(self, path: str, file_number: int) -> str:
        if not isinstance(self._source_path, Filled):
            return relative(path, self._base_directory)
        displayed_path = self._source_path.shown
        if self.kind == "file":
            return displayed_path
        relative_path = relative(path, self.root)
        if self.kind == "directory":
            return f"{displayed_path.rstrip('/')}/{relative_path}"
        match = re.search(r"/?[^/]*[*?\[]", displayed_path)
        if match and "${" not in displayed_path[match.start() :]:
            return f"{displayed_path[: match.start()]}/{relative_path}"
        return f"{displayed_path} (file {file_number})"


def _with_forward_slashes(path: str) -> str:
    return path.replace(os.sep, "/")


def _walk_directory(directory: str) -> Iterator[str]:
    def raise_error(error: OSError) -> None:
        raise error  # A directory that cannot be listed may hold rows.

    for parent, subdirectories, names in os.walk(directory, onerror=raise_error, followlinks=True):
        subdirectories[:] = [name for name in subdirectories if not is_hidden_directory(name)]
        yield from (os.path.join(parent, name) for name in names if not name.startswith("."))


def _build_not_found_message(source_path: str, absolute_path: str) -> str:
    if isinstance(source_path, Filled):
        return f"no data file at {source_path.shown}. Paths are relative to the spec."
    directory, name = os.path.split(absolute_path)
    sibling_names = list(filter(files.format_of, os.listdir(directory))) if os.path.isdir(directory) else []
    hint = suggest(name, sibling_names) if sibling_names else "Paths are relative to the spec."
    return f"no data file at {source_path} (that is, {absolute_path}). {hint}"
