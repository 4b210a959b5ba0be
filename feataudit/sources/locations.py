"""The few things that an engine can read. Every kind of source comes down to one of them."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from feataudit.documents.templates import Templates
from feataudit.sources.remote.stream import Stream
from feataudit.text import hiding


@dataclass(frozen=True)
class Home:
    """Where a spec lives."""

    folder: Path
    templates: Templates

    def path(self, written: str) -> str:
        return absolute(written, self.folder)

    @property
    def project(self) -> Path:
        """The folder whose files a `query` may read."""
        folders = (self.folder, *self.folder.parents)
        for folder in folders:
            if (folder / ".git").exists() or (folder / "dbt_project.yml").exists():
                return folder
        if Path.cwd() in folders[:-1]:
            return Path.cwd()
        return self.folder.parent if self.folder.name == "audits" else self.folder

    def catalog(self, database: str | None) -> Catalog:
        if database is None:
            return Catalog(self.folder, self.project)
        path = hiding.like(database, self.path(database))
        stem = Path(path).stem  # views name their database so
        name = f"{stem}_db" if stem in ("memory", "main", "system", "temp") else stem
        return Catalog(self.folder, self.project, {name: path}, default=name)


def absolute(written: str, folder: os.PathLike[str]) -> str:
    return os.path.abspath(os.path.join(folder, os.path.expanduser(written)))


@dataclass(frozen=True, eq=False)
class Catalog:
    """What the names and paths in a table's name, a view or a query refer to."""

    folder: Path
    """What relative paths start from."""
    project: Path
    """The folder whose files may be read."""
    databases: Mapping[str, str] = field(default_factory=dict)
    """DuckDB files, by their names in SQL."""
    default: str | None = None
    """The one for a table that names none."""
    from_writers_folder: bool = False
    """Whether its views were made in `folder`, and so must be read from there."""


@dataclass
class Files:
    paths: list[str]
    format: str
    root: str
    """The named folder, or the part of a glob before its first wildcard."""
    named: str | None
    """The one file or folder that the spec names. None if reading it whole would not give `paths`, as for a glob."""
    labels: dict[str, str]
    """What messages call each file, by its path."""
    is_private: bool
    """Whether the paths hold a value from the environment, which the labels then do not."""

    @property
    def partition_keys(self) -> list[str]:
        """From `key=value` folders below the root. Those above it are not the table's."""
        return list(dict.fromkeys(key for path in self.paths for key in self.get_partition_keys(path)))

    def get_partition_keys(self, path: str) -> list[str]:
        """Return the keys of the `key=value` directories between the root and the file at `path`."""
        return re.findall(r"/([^/=]+)=[^/]*(?=/)", path[len(self.root) :].replace(os.sep, "/"))


class Uri(NamedTuple):
    """Files in a bucket or on a server, which each engine reaches in its own way."""

    uri: str


class StoredTable(NamedTuple):
    name: str
    catalog: Catalog
    notice: str | None = None


class Query(NamedTuple):
    sql: str
    catalog: Catalog


class Remote(NamedTuple):
    """A table that a library gives as Arrow."""

    stream: Callable[[], Stream]
    label: str
    notice: str | None = None


class Data(NamedTuple):
    frame: Any
    """A pandas, polars or Arrow table, or a Spark DataFrame."""


Location = Files | Uri | StoredTable | Query | Remote | Data
