"""A file, a glob or a folder in S3, Google Cloud Storage or Azure, by the rules for local ones."""

import glob
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from feataudit.errors import FeatauditError
from feataudit.sources import files
from feataudit.sources.file_store import MarkerSearch, PathKind, build_uri_label, get_glob_root, is_selected_by_glob
from feataudit.sources.listing import list_table_files
from feataudit.sources.locations import Remote
from feataudit.sources.remote import delta
from feataudit.sources.remote.mirror import Listing, Part
from feataudit.sources.remote.stream import library
from feataudit.sources.remote.transfer import Transfer
from feataudit.sources.versions import SourceChanged

EXTRAS = {
    **dict.fromkeys(["s3", "s3a"], ("s3", "s3fs")),
    **dict.fromkeys(["gs", "gcs"], ("gcs", "gcsfs")),
    **dict.fromkeys(["az", "abfs", "abfss"], ("azure", "adlfs")),
}
"""By scheme: the extra, and its package."""

Details = dict[str, dict[str, Any]]


def find(uri: str, scheme: str, transfer: Transfer) -> Listing | Remote:
    label = transfer.label
    bucket = transfer.call(partial(_Bucket, uri, scheme, transfer))
    if bucket.kind == "directory" and bucket.find_markers([f"{glob.escape(bucket.path)}/{delta.LOG}"]).paths:
        return delta.location(uri, None, label)
    table = list_table_files(bucket, label)
    if table is None:
        raise FeatauditError(f"no data file at {label}. Check the bucket and the path, and the step that writes it.")
    parts = {}
    for path, file in table.files.items():
        name = PurePosixPath(path).name if bucket.kind == "file" else path[len(bucket.root) + 1 :]
        if table.format == "parquet" and not files.format_of(name):
            name += ".parquet"
        parts[path] = Part(name, file.label, file.size, partial(bucket.read, path))

    def verify() -> None:
        now = bucket.list_objects()
        for path, part in parts.items():
            if _version(now.get(path, {})) != _version(bucket.listed_objects[path]):
                raise SourceChanged(part.label)

    return Listing(list(parts.values()), verify)


class _Bucket:
    """A `FileStore`. The methods of that protocol send their requests through `transfer`."""

    lists_hidden_files = True

    def __init__(self, uri: str, scheme: str, transfer: Transfer) -> None:
        extra, package = EXTRAS[scheme]
        library(package, extra, package)
        from fsspec.core import url_to_fs

        self._uri = uri
        self._transfer = transfer
        self.listed_objects: Details = {}
        self.store, path = url_to_fs(str(uri), skip_instance_cache=True, use_listings_cache=False)
        self.path = self.root = path.rstrip("/")
        has_wildcard = glob.has_magic(self.path)
        self.kind: PathKind = "glob" if has_wildcard else "directory"
        with suppress(FileNotFoundError, *([PermissionError] if has_wildcard else [])):
            details = self.store.info(self.path)  # a file that exists is never a pattern
            self.kind = "file" if details["type"] == "file" and details["size"] > 0 else "directory"
        if self.kind == "glob":
            self.root = get_glob_root(self.path)

    def list_files(self) -> dict[str, int]:
        self.listed_objects = self._transfer.call(self.list_objects)
        return {path: details["size"] for path, details in self.listed_objects.items()}

    def find_markers(self, patterns: Sequence[str]) -> MarkerSearch:
        search = MarkerSearch([], [])
        for pattern, paths in self._transfer.map(self._find_permitted_matches, patterns):
            if paths is None:
                search.denied_patterns.append(pattern)
            else:
                search.paths.extend(paths)
        return search

    def read_range(self, path: str, start: int, stop: int | None) -> bytes:
        return self._transfer.call(partial(self.read, path, start, stop))

    def get_label(self, path: str, file_number: int) -> str:
        return build_uri_label(self._uri, self, path, file_number)

    def list_objects(self) -> Details:
        found: Details = {}
        with suppress(FileNotFoundError):
            if self.kind == "file":
                return {self.path: self.store.info(self.path)}
            found = self._expand_glob() if self.kind == "glob" else self.store.find(self.path, detail=True)
        return {
            path: details
            for path, details in found.items()
            if details["type"] == "file" and path != self.root and not path.endswith("/")  # those mark folders
        }

    def _expand_glob(self) -> Details:
        """Use fsspec's glob for the first wildcard only: below that, it skips a directory that it cannot list."""
        first_segment = self.path[len(self.root) + 1 :].partition("/")[0]
        if first_segment == "**":
            objects = self.store.find(self.root, detail=True)
        else:
            objects = self.store.glob(f"{self.root}/{first_segment}", detail=True)
            for path, details in list(objects.items()):
                if details["type"] == "directory" and path.rstrip("/") != self.root:
                    objects |= self.store.find(path, detail=True)
        return {path: details for path, details in objects.items() if is_selected_by_glob(path, self.path)}

    def _find_permitted_matches(self, pattern: str) -> list[str] | None:
        """Return the paths that match `pattern`, or None if permission is denied.

        It only lists. S3 answers a HEAD request for a missing key with 403 if the role is limited to a prefix.
        """
        directory, _, name = pattern.rpartition("/")
        try:
            if name.startswith("*") and not glob.has_magic(directory):  # fsspec's glob would hide a denial.
                paths = self.store.ls(directory, detail=False)
            else:
                paths = self.store.glob(pattern if pattern.endswith("*") else f"{pattern}*")
            return [path for path in paths if PurePosixPath(path).full_match(pattern)]
        except FileNotFoundError:
            return []
        except PermissionError:
            return None

    def read(self, path: str, start: int, stop: int | None) -> bytes:
        return self.store.cat_file(path, start=start, end=stop)


def _version(details: dict[str, Any]) -> tuple[Any, ...]:
    return details.get("size"), details.get("ETag") or details.get("etag")
