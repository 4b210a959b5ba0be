"""Decides which files of a file, directory or glob are the table. Every engine and file system uses these rules."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from feataudit.errors import FeatauditError
from feataudit.sources import files, table_logs
from feataudit.sources.file_store import FileStore

_PARQUET_MAGIC = b"PAR1"
_NON_DATA_NAMES = {"README", "LICENSE", "LICENCE", "NOTICE", "MAKEFILE", "MANIFEST", "SHA256SUMS", "MD5SUMS"}
_NON_DATA_EXTENSIONS = {
    *(".md", ".rst", ".pdf", ".doc", ".docx", ".html", ".png", ".jpg", ".jpeg", ".svg"),
    *(".crc", ".md5", ".sha1", ".sha256", ".sha512", ".sig", ".dvc", ".lock", ".log"),
    *(".yml", ".yaml", ".toml", ".ini", ".cfg", ".avsc", ".py", ".ipynb", ".r", ".sql", ".sh"),
}
"""Documentation, checksums, configuration and code. A file with any other extension may hold rows."""


class DataFile(NamedTuple):
    label: str
    size: int


class TableFiles(NamedTuple):
    """The files of one table."""

    files: dict[str, DataFile]
    """By path, in sorted order."""
    format: str
    has_uncommitted_files: bool = False
    """Whether a commit log excluded any file, so that reading the whole directory would give other rows."""


def list_table_files(store: FileStore, label: str) -> TableFiles | None:
    """Return the table's files in `store`, or None if it has none. `label` names the source in errors."""
    sizes = store.list_files()
    visible_paths = sorted(path for path in sizes if not _is_hidden(path, store))
    candidate_paths = [path for path in visible_paths if _may_hold_rows(path, sizes[path], store)]
    if not candidate_paths:
        return None
    committed_paths = table_logs.select_committed_files(candidate_paths, sizes, store, label)
    data_files = {
        path: DataFile(store.get_label(path, file_number), sizes[path])
        for file_number, path in enumerate(committed_paths, 1)
    }
    file_format = _detect_format(data_files, store, label)
    return TableFiles(data_files, file_format, has_uncommitted_files=committed_paths != candidate_paths)


def is_hidden_directory(name: str) -> bool:
    """Return whether a directory holds a writer's metadata or unfinished output, as `_temporary` does."""
    return name.startswith(("_", ".")) and "=" not in name


def _is_hidden(path: str, store: FileStore) -> bool:
    """Return whether `path` is a dotfile or is in a hidden directory, and the source does not name it."""
    if store.kind == "file":
        return False
    pattern = PurePosixPath(store.path[len(store.root) :])
    relative_path = PurePosixPath(path[len(store.root) :])
    if relative_path.name.startswith(".") and not pattern.name.startswith("."):
        return True
    return any(is_hidden_directory(name) for name in relative_path.parent.parts if name not in pattern.parts)


def _is_named(path: str, store: FileStore) -> bool:
    """Return whether the source names the file itself, and not only a directory that contains it."""
    return store.kind == "file" or (store.kind == "glob" and PurePosixPath(path).full_match(store.path))


def _may_hold_rows(path: str, size: int, store: FileStore) -> bool:
    file = PurePosixPath(path)
    if store.kind == "file" or files.format_of(path):
        return True
    if file.name.startswith("_") or not size:  # These are markers, such as _SUCCESS.
        return False
    is_non_data = file.name.upper() in _NON_DATA_NAMES or file.suffix.lower() in _NON_DATA_EXTENSIONS
    return not is_non_data or _is_named(path, store)


def _detect_format(data_files: Mapping[str, DataFile], store: FileStore, label: str) -> str:
    """Return the one format of `data_files`, from their extensions or else from the Parquet magic number.

    Beside files with a known extension, one without may be a part or a backup copy, so the source must name it.
    """
    unknown_paths = [path for path in data_files if not files.format_of(path)]
    if not unknown_paths:
        return files.one_format(data_files, label)
    is_parquet = store.read_range(unknown_paths[0], 0, len(_PARQUET_MAGIC)) == _PARQUET_MAGIC
    if is_parquet and len(unknown_paths) == len(data_files):
        return "parquet"
    for path in unknown_paths:
        if not _is_named(path, store):
            raise FeatauditError(
                f"{data_files[path].label} may be a part of the table, but its name gives no format that can be "
                "read. Rename or convert it; or use a glob, which reads exactly the files that it matches."
            )
    return files.one_format(data_files, label, default_format="parquet" if is_parquet else "delimited")
