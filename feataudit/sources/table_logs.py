"""Applies the logs that say which files of a directory hold a table's current rows.

The files of a Delta, Iceberg or Hudi table are refused. Those of a Spark streaming sink or of a Databricks
transactional write are filtered to the committed ones.
"""

import glob
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from feataudit.errors import FeatauditError
from feataudit.sources import files
from feataudit.sources.file_store import FileStore

STREAMING_LOG = "_spark_metadata"
_COMMITTED_PREFIX = "_committed_"
_STARTED_PREFIX = "_started_"
_MARKER = re.compile(
    r"(?P<directory>.*?)/(?P<name>_delta_log|\.hoodie[^/]*|_spark_metadata|_(committed|started)_[^/]*)(/.*)?"
)
_ICEBERG_METADATA = re.compile(r"(?P<table>.*)/metadata/[^/]*\.metadata\.json[^/]*")
_ICEBERG_MARKER = "iceberg"
_LAKE_MARKER_PREFIXES = ("_delta_log", ".hoodie", _ICEBERG_MARKER)
_LAKE_SUBDIRECTORY = re.compile(r".+=.*|data|[01]{4}|[01]{8}|[A-Za-z0-9]{2}")
"""What lake tables put between their root and their files: partitions, `data`, and hashed prefixes."""
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STREAMING_BATCH = re.compile(r"(?P<number>\d+)(?P<compact>\.compact)?")
_TRANSACTION_ID = re.compile(r"-tid-(\d+)-")


def select_committed_files(
    paths: Sequence[str], listed_paths: Collection[str], store: FileStore, label: str
) -> list[str]:
    """Return the `paths` that no log excludes. `listed_paths` is the store's complete listing, with hidden files."""
    uncommitted_paths: set[str] = set()
    markers_by_directory = _find_markers(paths, listed_paths, store, label)
    paths_by_parent = defaultdict(list)
    for path in paths:
        paths_by_parent[posixpath.dirname(path)].append(path)
    for directory, markers in markers_by_directory.items():
        if any(marker.startswith(_LAKE_MARKER_PREFIXES) for marker in markers):
            raise FeatauditError(
                f"{label} is in a Delta, Iceberg or Hudi table, whose files also hold deleted rows. As the source, "
                "name a Delta table's own directory, or write {iceberg: CATALOG, table: NAME}; on Spark, use `table`."
            )
        if STREAMING_LOG in markers:
            uncommitted_paths |= _find_uncommitted_sink_files(directory, paths, store, label)
        if any(marker.startswith((_COMMITTED_PREFIX, _STARTED_PREFIX)) for marker in markers):
            uncommitted_paths |= _find_uncommitted_job_files(paths_by_parent[directory], markers, store, label)
    if len(uncommitted_paths) == len(paths):
        raise FeatauditError(f"no file of {label} is committed. Run again once the job that writes it has finished.")
    return [path for path in paths if path not in uncommitted_paths]


def _find_markers(
    paths: Sequence[str], listed_paths: Collection[str], store: FileStore, label: str
) -> dict[str, set[str]]:
    """Return the names of the markers in each directory that contains one of `paths`, at any depth."""
    parents = {PurePosixPath(path).parent for path in paths}
    directories = {str(directory) for parent in parents for directory in (parent, *parent.parents)} - {"."}
    patterns = {
        pattern: directory
        for directory in sorted(directories)
        for pattern in _build_marker_patterns(directory, is_parent=PurePosixPath(directory) in parents)
        if not _is_already_listed(pattern, store)
    }
    search = store.find_markers(list(patterns))
    markers = defaultdict(set)
    for path in (*listed_paths, *search.paths):
        if match := _ICEBERG_METADATA.fullmatch(path):
            markers[f"{match['table']}/data"].add(_ICEBERG_MARKER)
        elif match := _MARKER.fullmatch(path):
            markers[match["directory"] or "/"].add(match["name"])
    denied_directories = {patterns[pattern] for pattern in search.denied_patterns}
    if denied_directories and denied_directories & _get_possible_table_roots(paths, store):
        raise FeatauditError(
            f"{label} may be in a Delta, Iceberg or Hudi table, whose files also hold deleted rows, and permission "
            "to look for the table's log was denied. Grant permission to list the table's directory: the one above "
            "its `key=value` directories, and above `data`."
        )
    return {directory: names for directory, names in markers.items() if directory in directories}


def _build_marker_patterns(directory: str, is_parent: bool) -> list[str]:
    """Return the globs for the markers of `directory`. `is_parent` says that data files are directly in it."""
    names = ["_delta_log", ".hoodie", STREAMING_LOG]
    if is_parent:
        names += [".hoodie_partition_metadata*", f"{_COMMITTED_PREFIX}*", f"{_STARTED_PREFIX}*"]
    patterns = [posixpath.join(glob.escape(directory), name) for name in names]
    table_root, name = posixpath.split(directory)
    if name == "data" and table_root:
        patterns.append(posixpath.join(glob.escape(table_root), "metadata/*.metadata.json*"))
    return patterns


def _is_already_listed(pattern: str, store: FileStore) -> bool:
    is_complete = store.kind == "directory" and store.lists_hidden_files
    return is_complete and pattern.startswith(f"{glob.escape(store.root)}/")


def _get_possible_table_roots(paths: Iterable[str], store: FileStore) -> set[str]:
    """Return the directories in which a lake table with these files would have its log.

    Credentials are often limited to one prefix, so permission for the other ancestors is not required.
    """
    roots = set()
    for path in paths:
        file = PurePosixPath(path)
        is_standalone = store.kind == "file" and not _UUID.search(file.name)  # Lake writers put a UUID in each name.
        if is_standalone or files.format_of(path) not in ("parquet", None):
            continue
        for directory in file.parents:
            roots.add(str(directory))
            if not _LAKE_SUBDIRECTORY.fullmatch(directory.name):
                break
    return roots


def _find_uncommitted_sink_files(directory: str, paths: Sequence[str], store: FileStore, label: str) -> set[str]:
    """Return the `paths` under the streaming sink `directory` that its log does not list.

    The log holds absolute URIs, which are outdated once the directory is copied, so only their ends are compared.
    """
    prefix = posixpath.join(directory, "")
    sink_paths = {path.removeprefix(prefix): path for path in paths if path.startswith(prefix)}
    depths = {relative_path.count("/") + 1 for relative_path in sink_paths}
    is_entire_sink = store.kind == "directory" and prefix.startswith(posixpath.join(store.root, ""))
    committed_paths = set()
    for uri in _read_streaming_log(directory, store, label):
        parts = unquote(uri).split("/")
        matches = {"/".join(parts[-depth:]) for depth in depths} & sink_paths.keys()
        if is_entire_sink and not matches:
            raise FeatauditError(f"{label} lacks the file {parts[-1]}, which its {STREAMING_LOG} lists. Restore it.")
        committed_paths |= matches
    return {path for relative_path, path in sink_paths.items() if relative_path not in committed_paths}


def _read_streaming_log(directory: str, store: FileStore, label: str) -> set[str]:
    """Return the URIs of the committed files. A `.compact` batch replaces all the batches before it."""
    batch_paths = {}
    first_batch = 0
    for path in store.find_markers([posixpath.join(glob.escape(directory), STREAMING_LOG, "*")]).paths:
        if match := _STREAMING_BATCH.fullmatch(posixpath.basename(path)):
            batch_paths[int(match["number"])] = path
            if match["compact"]:
                first_batch = max(first_batch, int(match["number"]))
    uris = set()
    for batch in range(first_batch, max(batch_paths, default=-1) + 1):
        if batch not in batch_paths:
            raise FeatauditError(f"the {STREAMING_LOG} of {label} lacks batch {batch}. Restore it.")
        version, _, entries = store.read_range(batch_paths[batch], 0, None).partition(b"\n")
        if version.strip() != b"v1":
            raise _build_log_error(batch_paths[batch], label)
        for line in entries.splitlines():
            uris.add(_parse_log_entry(line, ["path"], batch_paths[batch], label)["path"])
    return uris


def _find_uncommitted_job_files(paths: Sequence[str], markers: set[str], store: FileStore, label: str) -> set[str]:
    """Return the `paths` of one directory that Databricks' commit `markers` exclude."""
    if not paths:
        return set()
    added_names: set[str] = set()
    removed_names: set[str] = set()
    for marker in sorted(markers):
        if marker.startswith(_COMMITTED_PREFIX):
            marker_path = posixpath.join(posixpath.dirname(paths[0]), marker)
            commit = _parse_log_entry(store.read_range(marker_path, 0, None), ["added", "removed"], marker_path, label)
            added_names.update(commit["added"])
            removed_names.update(commit["removed"])
    missing_names = added_names - removed_names - set(map(posixpath.basename, paths))
    is_vacuumed = any(marker.startswith(f"{_COMMITTED_PREFIX}vacuum") for marker in markers)
    if missing_names and store.kind == "directory" and not is_vacuumed:
        raise FeatauditError(f"{label} lacks the file {min(missing_names)}, which a commit marker lists. Restore it.")

    def is_committed(name: str) -> bool:
        if name in removed_names or name in added_names:
            return name not in removed_names
        transaction = _TRANSACTION_ID.search(name)
        if transaction and markers & {_STARTED_PREFIX + transaction[1], _COMMITTED_PREFIX + transaction[1]}:
            return False
        if transaction and is_vacuumed:  # VACUUM deletes a job's markers together with its uncommitted files.
            return True
        raise FeatauditError(
            f"{label} has Databricks commit markers, and none shows whether {name} is committed. Remove that file if "
            f"it is not; otherwise copy the table's files without their {_COMMITTED_PREFIX}* and {_STARTED_PREFIX}*."
        )

    return {path for path in paths if not is_committed(posixpath.basename(path))}


def _parse_log_entry(content: bytes, keys: Sequence[str], log_path: str, label: str) -> dict[str, Any]:
    try:
        entry = json.loads(content)
        return {key: entry[key] for key in keys}
    except ValueError, KeyError, TypeError:
        raise _build_log_error(log_path, label) from None


def _build_log_error(log_path: str, label: str) -> FeatauditError:
    return FeatauditError(
        f"the commit log {posixpath.basename(log_path)} of {label} is incomplete or has an unknown format, so the "
        "committed files are unknown. Run again once it is written, or restore it."
    )
