"""Lists and reads files by URI through Spark, which has the cluster's connectors and credentials."""

import io
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from feataudit.engines.spark.session import SparkError, translated
from feataudit.errors import FeatauditError
from feataudit.sources.file_store import MarkerSearch, PathKind, build_uri_label, get_glob_root, is_selected_by_glob
from feataudit.sources.listing import list_table_files
from feataudit.sources.locations import Files
from feataudit.sources.table_logs import STREAMING_LOG
from feataudit.sources.versions import Versions
from feataudit.text import hiding

INCLUDE_HIDDEN_FILES = {"ignoredPathSegmentRegex": ""}
"""Reader options. By default Spark skips a name that starts with `_` or `.`, even if it is given explicitly."""
_WILDCARDS = "*?[{"
_LOG_SEGMENT = f"/{STREAMING_LOG}"
_SCHEME_AND_AUTHORITY = re.compile(r"^[^/]*(//[^/]*)?")
_ACCESS_DENIED = re.compile(r"(?i)access ?(denied|control)|permission|forbidden|\b403\b")


def escape_glob(path: str) -> str:
    """Return `path` as a Hadoop glob that matches only itself."""
    return re.sub(r"[][*?{},\\]", r"\\\g<0>", path)


class SparkFileStore:
    lists_hidden_files = True
    kind: PathKind

    def __init__(self, uri: str, spark: Any) -> None:
        self._uri = uri
        self._spark = spark
        self.path = _SCHEME_AND_AUTHORITY.sub("", uri)
        self._prefix = uri[: len(uri) - len(self.path)]
        self.path = re.sub("/+", "/", self.path).rstrip("/")
        self.root = self.path
        self._pattern = escape_glob(self.path)
        self._versions = self._list_versions(self._pattern)
        self.kind = "file" if self.path in self._versions else "directory"
        if not self._versions and any(wildcard in self.path for wildcard in _WILDCARDS):
            self._pattern = re.sub(r"/\*\*(/.*)?$", "/*", self.path)  # Hadoop has no recursive wildcard.
            self.kind = "glob"
            self.root = get_glob_root(self.path, _WILDCARDS)
            self._versions = self._list_versions(self._pattern)

    def find_files(self, label: str, versions: Versions) -> Files:
        """Return the table's files by their URIs, and make `versions` detect a change to any of them."""
        table = list_table_files(self, label)
        if table is None:
            raise FeatauditError(f"no data file at {label}. Check the URI, and the step that writes it.")

        def get_versions() -> list[object]:
            current_versions = self._list_versions(self._pattern)
            return [current_versions.get(path) for path in table.files]

        versions.watch(label, get_versions)
        labels = {self._prefix + path: file.label for path, file in table.files.items()}
        named_uri = None if self.kind == "glob" or table.has_uncommitted_files else self._uri
        is_private = isinstance(self._uri, hiding.Filled)
        return Files(list(labels), table.format, self._prefix + self.root, named_uri, labels, is_private)

    def list_files(self) -> dict[str, int]:
        is_recursive_glob = self.kind == "glob" and self._pattern != self.path
        return {
            path: size
            for path, (size, _) in self._versions.items()
            if not is_recursive_glob or is_selected_by_glob(path, self.path)
        }

    def find_markers(self, patterns: Sequence[str]) -> MarkerSearch:
        # Python escapes a wildcard as [*], and Hadoop as \*.
        globs = [re.sub(r"\[([*?[])\]|([]{},\\])", r"\\\1\2", pattern) for pattern in patterns]
        try:
            frame = self._load_files(*globs) if globs else None
            # Spark reports whether a streaming log exists, but lists its files only as a part of its sink.
            if frame is None or not any(_LOG_SEGMENT in pattern for pattern in patterns):
                return MarkerSearch(_get_input_paths(frame), [])
            if len(patterns) == 1:
                sink_paths = _get_input_paths(self._load_files(globs[0].partition(_LOG_SEGMENT)[0]))
                log_paths = [path for path in sink_paths if is_selected_by_glob(path, patterns[0])]
                return MarkerSearch(log_paths or [patterns[0].removesuffix("/*")], [])
        except SparkError as error:
            if not _ACCESS_DENIED.search(error.said):
                raise
            if len(patterns) == 1:
                return MarkerSearch([], list(patterns))
        ordered = sorted(patterns, key=lambda pattern: _LOG_SEGMENT in pattern)
        first = self.find_markers(ordered[: len(ordered) // 2])
        second = self.find_markers(ordered[len(ordered) // 2 :])
        return MarkerSearch(first.paths + second.paths, first.denied_patterns + second.denied_patterns)

    @translated()
    def read_range(self, path: str, start: int, stop: int | None) -> bytes:
        if self._jvm is None:  # Spark Connect has only this reader, which loads the whole file on an executor.
            length = "" if stop is None else f", {stop - start}"
            frame = self._load_files(escape_glob(path.partition(_LOG_SEGMENT)[0]))
            frame = frame.where(frame.path.endswith(path)) if _LOG_SEGMENT in path else frame
            rows = frame.selectExpr(f"substring(content, {start + 1}{length})").collect()
            return bytes(rows[0][0]) if rows else b""
        hadoop_path = self._jvm.org.apache.hadoop.fs.Path(self._prefix + path)
        configuration = self._spark._jsparkSession.sessionState().newHadoopConf()
        stream = hadoop_path.getFileSystem(configuration).open(hadoop_path)
        try:
            stream.seek(start)
            return bytes(stream.readAllBytes() if stop is None else stream.readNBytes(stop - start))
        finally:
            stream.close()

    def get_label(self, path: str, file_number: int) -> str:
        return build_uri_label(self._uri, self, path, file_number)

    def get_size(self, uri: str) -> int:
        """Return the size in bytes of one of the listed files."""
        return self._versions[uri.removeprefix(self._prefix)][0]

    def open_file(self, uri: str) -> io.RawIOBase:
        """Open one of the listed files for random access."""
        return _RangeReader(self, uri.removeprefix(self._prefix), self.get_size(uri))

    @cached_property
    def _jvm(self) -> Any:
        return getattr(self._spark, "_jvm", None)

    def _load_files(self, *patterns: str) -> Any:
        """Return a DataFrame with a row for each file that the Hadoop globs match, or None if there is no match."""
        try:
            with translated():
                reader = self._spark.read.format("binaryFile").options(recursiveFileLookup=True, **INCLUDE_HIDDEN_FILES)
                frame = reader.load(self._prefix + _join_globs(patterns))
                return frame if frame.columns else None  # Spark Connect resolves the path only now.
        except SparkError as error:
            if "PATH_NOT_FOUND" not in error.said:
                raise
        return None

    @translated()
    def _list_versions(self, pattern: str) -> dict[str, tuple[int, object]]:
        """Return the size and the modification time of each file, by its path."""
        frame = self._load_files(pattern)
        versions: dict[str, tuple[int, object]] = dict.fromkeys(_get_input_paths(frame), (0, None))
        if versions:  # An empty file has no row.
            for uri, size, modified_at in frame.select("_metadata.file_path", "length", "modificationTime").collect():
                versions[_get_path(uri)] = (size, modified_at)
        return versions


def _join_globs(patterns: Sequence[str]) -> str:
    """Return one Hadoop glob that matches what any of `patterns` does.

    It always has a wildcard or an escape. For a plain path, Spark would take the files from a streaming log.
    """
    if len(patterns) > 1:
        # Hadoop removes one level of escapes when it expands braces that contain a slash.
        alternatives = (re.sub(r"\\(.)", r"\\\\\\\1", pattern.removeprefix("/")) for pattern in patterns)
        return f"/{{{','.join(alternatives)}}}"
    if any(character in patterns[0] for character in f"{_WILDCARDS}\\"):
        return patterns[0]
    directory, _, name = patterns[0].rpartition("/")
    return f"{directory}/{{{name or '*'}}}"


@translated()
def _get_input_paths(frame: Any) -> list[str]:
    return [] if frame is None else list(map(_get_path, frame.inputFiles()))


def _get_path(encoded_uri: str) -> str:
    return unquote(_SCHEME_AND_AUTHORITY.sub("", encoded_uri))


class _RangeReader(io.RawIOBase):
    """A seekable file whose every read is one request to the store."""

    def __init__(self, store: SparkFileStore, path: str, size: int) -> None:
        self._store = store
        self._path = path
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        content = self._store.read_range(self._path, self._position, None if size < 0 else self._position + size)
        self._position += len(content)
        return content
