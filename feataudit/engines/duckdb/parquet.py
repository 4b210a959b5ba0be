"""Parquet files as one relation, with their partition folders as columns."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from feataudit.engines.duckdb.driver import QueryError, connect, execute
from feataudit.engines.duckdb.reader import Reader, build_partition_items, file_list, typed_reader
from feataudit.engines.duckdb.session import Session
from feataudit.errors import FeatauditError
from feataudit.sources import arrow, files
from feataudit.sources.locations import Files
from feataudit.sql.duckdb import DUCKDB
from feataudit.sql.frame import Origin
from feataudit.text.hiding import in_error
from feataudit.text.words import fold, quoted


def reader(found: Files, label: str, session: Session, only: Collection[str] | None = None) -> Reader:
    """`only` has the folded names of the columns whose bytes are there, if not all are."""
    options = f"{file_list(found.paths)}, hive_partitioning = false, can_have_nan = true"
    options += ", union_by_name = true" if len(found.paths) > 1 else ""
    relation = f"read_parquet({options})"
    try:
        columns = session.describe(f"FROM {relation}")
    except QueryError as error:
        _refuse_unreadable(found, [])
        raise FeatauditError(f"{label} cannot be read as Parquet ({error}). Write it again.") from error
    names = [name for name, _ in columns]
    known = set(map(fold, names))
    if any(name.rpartition("_")[0] in known for name in known):  # DuckDB renames a twin to name_1
        from pyarrow.parquet import read_schema

        for path in found.paths:
            files.column_names(read_schema(path).names, label)
    if keys := [key for key in found.partition_keys if fold(key) not in known]:
        parts = build_partition_items(keys, found.root)
        relation = f"(SELECT * EXCLUDE (_file), {parts} FROM read_parquet({options}, filename = '_file'))"
        columns += [(key, "VARCHAR") for key in keys]
    if only is not None:
        columns = [(name, kind) for name, kind in columns if fold(name) in only]
        relation = f"(SELECT {', '.join(DUCKDB.name(name) for name, _ in columns)} FROM {relation})"

    def read() -> tuple[str, Origin]:
        reject_lossy_union(found, columns, session)
        return relation, Origin(relation)

    def explain_failure(sql: str) -> None:
        _refuse_unreadable(found, [name for name in names if DUCKDB.name(name) in sql])

    typed = typed_reader(columns, label, read, lambda: meanings(found.paths, session, only))
    return typed._replace(explain_failure=explain_failure, partition_columns=keys)


def reject_lossy_union(found: Files, united_columns: Sequence[tuple[str, str]], session: Session) -> None:
    """Raise an error if casting a file's column to its type in `united_columns` changes a value.

    DuckDB picks a common type for files that differ, and rounds to it without an error.
    """
    if len(found.paths) == 1:
        return
    united_types = {fold(name): sql_type for name, sql_type in united_columns}
    fingerprint = "sum(hash(name, column_id, type, converted_type, logical_type, scale, precision))"
    schemas = f"SELECT file_name, {fingerprint} AS schema FROM parquet_schema({file_list(found.paths)}) GROUP BY 1"
    groups = session.query(f"SELECT list(file_name ORDER BY file_name) AS paths FROM ({schemas}) GROUP BY schema")
    paths_by_type: dict[str, dict[str, list[str]]] = {}
    for (paths,) in sorted(groups) if len(groups) > 1 else ():
        for name, sql_type in session.describe(f"FROM read_parquet({file_list(paths[:1])}, hive_partitioning = false)"):
            paths_by_type.setdefault(fold(name), {}).setdefault(sql_type, []).extend(paths)
    for name, _ in united_columns:
        types = paths_by_type.get(fold(name), {})
        for sql_type, paths in types.items():
            united_type = united_types[fold(name)]
            if sql_type == united_type or len(types) == 1:
                continue
            column = DUCKDB.name(name)
            rows = (
                f"read_parquet({file_list(paths)}, hive_partitioning = false, can_have_nan = true, filename = '_file')"
            )
            is_changed = f"TRY_CAST(TRY_CAST({column} AS {united_type}) AS {sql_type}) IS DISTINCT FROM {column}"
            for (path,) in session.query(f"SELECT _file FROM {rows} WHERE {is_changed} LIMIT 1"):
                examples = {other: found.labels[holders[0]] for other, holders in types.items()}
                examples[sql_type] = found.labels[path]
                raise files.build_type_conflict_error(name, examples, f"reading them as {united_type} changes values")


def meanings(paths: Sequence[str], session: Session, only: Collection[str] | None = None) -> dict[str, arrow.Meaning]:
    entries = f"parquet_kv_metadata({file_list(paths)})"
    key = DUCKDB.text(arrow.SCHEMA_KEY.decode())
    found = arrow.of_parquet(dict(session.query(f"SELECT file_name, value FROM {entries} WHERE key = {key}")), only)
    # DuckDB's decimals end at 38 digits, and it reads longer ones as doubles.
    long = f"SELECT name, list(file_name) FROM parquet_schema({file_list(paths)}) WHERE precision > 38 GROUP BY name"
    for name, holders in session.query(long):
        if only is None or fold(name) in only:
            found[fold(name)] = arrow.Meaning(rounded=arrow.merge_as_doubles(holders, name))
    return found


def write(groups: Iterator[Any], path: Path) -> None:
    """Arrow tables, plainly, since the file is read at once and then thrown away."""
    from pyarrow.parquet import ParquetWriter

    group = next(groups)
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False, "store_schema": False}
    with ParquetWriter(path, group.schema, **plain) as writer:
        while group is not None:
            writer.write_table(group, row_group_size=122_880)
            del group
            group = next(groups, None)


def _refuse_unreadable(found: Files, names: list[str]) -> None:
    """Name the file, and the column among these, that DuckDB cannot read; if there is one."""
    for path, label in found.labels.items():
        file = f"read_parquet({file_list([path])}, hive_partitioning = false)"
        if cause := _failure(f"DESCRIBE FROM {file}"):
            raise FeatauditError(f"{label} cannot be read as Parquet ({cause.replace(path, label)}). Write it again.")

        def read(columns: list[str], file: str = file) -> str | None:
            present = f"COLUMNS(lambda name: name IN ({DUCKDB.texts(columns)}))"
            return _failure(f"SELECT max(hash({present})) FROM {file}")

        for name in names if names and read(names) else ():
            if cause := (read([name]) or "").replace(path, label):
                raise FeatauditError(f"{label}: column {quoted(name)} cannot be read ({cause}). Write it again.")


def _failure(sql: str) -> str | None:
    try:
        with closing(connect()) as connection:  # a failure may have spoilt the run's own
            execute(connection, sql)
    except QueryError as error:
        # The message for bad text quotes the whole cell.
        cause = re.sub(r": value .* is not valid UTF8.*", "", error.said)
        return None if error.fault == "statement" else in_error(cause)
    return None
