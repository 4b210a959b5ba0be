"""What each of this engine's readers gives, and the part that those of typed sources share."""

import glob
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from feataudit.engines.base import Field, Kind
from feataudit.sources import files
from feataudit.sources.arrow import Meaning
from feataudit.sources.lines import Lines
from feataudit.sources.locations import Files
from feataudit.sql.duckdb import DUCKDB
from feataudit.sql.frame import Origin
from feataudit.text import hiding
from feataudit.text.words import fold


class Loaded(NamedTuple):
    fields: list[Field]
    relation: str
    origin: Origin
    decimal_marks: Collection[str] = ()
    semicolons: bool = False


class Reader(NamedTuple):
    names: list[str]
    load: Callable[[], Loaded]
    unnamed: Sequence[str] = ()
    delimited: bool = False
    lines: Lines | None = None
    explain_failure: Callable[[str], None] = lambda sql: None
    """Given a statement that failed on its data, raises a clearer error if it finds the cause."""
    partition_columns: Sequence[str] = ()
    """The columns whose values come from directory names."""


def file_list(paths: Sequence[str]) -> str:
    names = DUCKDB.texts(map(glob.escape, paths))
    return names if len(paths) == 1 else f"[{names}]"


def build_partition_items(keys: Sequence[str], root: str = "") -> str:
    """Return SELECT items for the last `key=value` directory of each key after `root`, in the column `_file`."""
    path = f"replace(_file[{len(root) + 1}:], '\\', '/')"
    items = []
    for key in keys:
        value = f"regexp_extract({path}, {DUCKDB.text(f'.*/{re.escape(key)}=([^/]*)/')}, 1)"
        is_present = f"{value} NOT IN ({DUCKDB.texts(['', *files.NULL_PARTITIONS])})"
        items.append(f"CASE WHEN {is_present} THEN url_decode({value}) END AS {DUCKDB.name(key)}")
    return ", ".join(items)


def hide_list(paths: Sequence[str], found: Files) -> None:
    if found.is_private:
        hiding.swap(file_list(paths), file_list([found.labels[path] for path in paths]))


_TYPES: list[tuple[str, Kind, str]] = [
    (r"FLOAT|DOUBLE", "float", "{}"),
    (r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\(\d+,\d+\)", "integer", "{}"),
    (r"U?HUGEINT|BIGNUM", "integer", "CAST({} AS DECIMAL(38, 0))"),
    (r"INTERVAL", "float", "epoch({})"),
    (r"BOOLEAN", "boolean", "{}"),
    (r"VARCHAR", "text", "{}"),
    (r'UUID|JSON|VARIANT|"?NULL"?|ENUM\(.*\)', "text", "CAST({} AS VARCHAR)"),
    (r"DATE|TIMESTAMP\w*|TIMESTAMP.* WITH TIME ZONE", "date", "{}"),
]
"""A pattern of DuckDB's types, their kind, and the cast to a type that the rest of the engine handles."""


def classify(sql_type: str) -> tuple[Kind, Callable[[str], str]]:
    for pattern, kind, cast in _TYPES:
        if re.fullmatch(pattern, sql_type, re.DOTALL):
            return kind, cast.format
    return "other", str


def typed_reader(
    columns: list[tuple[str, str]],
    label: str,
    read: Callable[[], tuple[str, Origin]],
    meanings: Callable[[], Mapping[str, Meaning]] = dict,
) -> Reader:
    """`read` gives the relation and its origin."""
    names = files.column_names([name for name, _ in columns], label)

    def load() -> Loaded:
        fields, known = [], meanings()
        for name, (raw, sql_type) in zip(names, columns, strict=True):
            kind, cast = classify(sql_type)
            sql, narrow = cast(DUCKDB.name(raw)), sql_type.endswith(("TINYINT", "SMALLINT", "INTEGER", "FLOAT"))
            zoned = "TIMESTAMPTZ" in sql_type or "WITH TIME ZONE" in sql_type
            fields.append(Field(name, kind, sql, narrow, zoned, known.get(fold(name), Meaning())))
        return Loaded(fields, *read())

    return Reader(names, load)
