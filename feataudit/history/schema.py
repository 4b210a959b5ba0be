"""The tables of results.duckdb, and the statements that bring an older file up to them."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Any, get_args

from feataudit.results import TABLES
from feataudit.sql.duckdb import DUCKDB

VERSION = 2
RUN_FACTS = {
    "run_number": "BIGINT",
    "started_at": "TIMESTAMP",
    **dict.fromkeys(("status", "file", "source", "target", "method"), "VARCHAR"),
    "row_count": "BIGINT",
    **dict.fromkeys(("spec_sha256", "data_fingerprint", "git_commit", "version"), "VARCHAR"),
    "seconds": "DOUBLE",
    **dict.fromkeys(("positive", "baseline_sha256"), "VARCHAR"),
    "partial": "BOOLEAN",
}
_KEYS = {"run_id": "VARCHAR", "audit": "VARCHAR"}
_SQL_TYPES = {float: "DOUBLE", int: "BIGINT", bool: "BOOLEAN"}


def _sql_type(annotation: Any) -> str:
    kinds = (annotation, *get_args(annotation))
    return next((_SQL_TYPES[kind] for kind in kinds if kind in _SQL_TYPES), "VARCHAR")


SCHEMA = {"runs": _KEYS | RUN_FACTS} | {
    table: _KEYS | {field.name: _sql_type(field.type) for field in dataclasses.fields(row)}
    for table, row in TABLES.items()
}
"""Each table's columns with their types. A field added to one of `results.TABLES` becomes a column."""


def migration(stored: Mapping[str, Collection[str]]) -> list[str]:
    """For a file with these tables and columns; for a new one, none. It only adds, so old rows get NULL."""
    added = list(_additions(stored))
    if not added:
        return []
    return [*added, *_views(), f"CREATE OR REPLACE TABLE schema_version AS SELECT {VERSION} AS version"]


def _additions(stored: Mapping[str, Collection[str]]) -> Iterator[str]:
    for table, types in SCHEMA.items():
        missing = [f"{DUCKDB.name(name)} {kind}" for name, kind in types.items() if name not in stored.get(table, ())]
        if table in stored:
            yield from (f"ALTER TABLE {table} ADD COLUMN {column}" for column in missing)
        else:
            yield f"CREATE TABLE {table} ({', '.join(missing)})"


def _views() -> Iterator[str]:
    """A view keeps the columns that its table had, so each is made again."""
    yield (
        "CREATE OR REPLACE VIEW latest_runs AS SELECT * FROM runs "
        "QUALIFY run_number = max(run_number) OVER (PARTITION BY audit) "
        "AND run_number = max(run_number) OVER (PARTITION BY coalesce(file, audit))"  # or a renamed audit would linger
    )
    for table in TABLES:
        yield (
            f"CREATE OR REPLACE VIEW latest_{table} AS "
            f"SELECT t.* FROM {table} t JOIN latest_runs r ON t.run_id = r.run_id AND t.audit = r.audit"
        )
