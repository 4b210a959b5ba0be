"""Appends a run to results.duckdb, in one transaction with any migration."""

import json
import os
import threading
from pathlib import Path
from typing import Any

from feataudit.disk import temporary_beside
from feataudit.history import past
from feataudit.history.compaction import compact_if_sparse
from feataudit.history.database import Database, opened
from feataudit.history.schema import RUN_FACTS, SCHEMA, migration
from feataudit.results import NO_FILE, TABLES, Crowd, Run, as_columns
from feataudit.sql.duckdb import DUCKDB
from feataudit.version import __version__

_PAST_RUNS = 30
_ROW_GROUP = 122_880
_WRITER_LOCK = threading.Lock()  # A file lock belongs to the process, so it does not exclude another thread.


def append(run: Run, path: Path) -> None:
    """Store the run, and give each of its audits its past."""
    with _WRITER_LOCK:
        _append(run, path)


def _append(run: Run, path: Path) -> None:
    if not path.exists() and _create(run, path):
        return
    with opened(path, "READ_WRITE", path) as database:
        _store(database, run)
        for audit in run.audits:
            if (runs := past.of_audit(database, audit.name, _PAST_RUNS, SCHEMA["runs"]))[1:]:
                audit.past, audit.previous = runs, past.previous(database, audit, runs)
        if run.partial:
            narrowed = [*run.audits_left_out, *(audit.name for audit in run.audits if audit.partial)]
            run.red_in_full.update(past.red_in_full(database, narrowed))
        compact_if_sparse(database, path)


def _create(run: Run, path: Path) -> bool:
    """Built aside and then linked, so that a kill leaves no half-made file. False if a rival came first."""
    draft = temporary_beside(path)
    try:
        with opened(draft, "STORAGE_VERSION 'v1.0.0'", path) as database:
            _store(database, run)
            database.query("CHECKPOINT")
        try:
            os.link(draft, path)
        except OSError:
            if path.exists():
                return False
            draft.rename(path)  # the file system has no links
        return True
    finally:
        for left in (draft, Path(f"{draft}.wal")):
            left.unlink(missing_ok=True)


def _store(database: Database, run: Run) -> None:
    crowds = (crowd for audit in run.audits for table in TABLES for crowd in audit.crowds(table))
    if sum(map(len, crowds)) >= _ROW_GROUP:
        # A vacuum merges each run's small row groups into the earlier ones. It would write a large run twice.
        database.query("SET max_vacuum_tasks = 0")
    database.query(";\n".join(["BEGIN", *migration(database.columns())]))
    ((number,),) = database.query("SELECT coalesce(max(run_number), 0) + 1 FROM runs")
    started = run.started_at.replace(tzinfo=None).isoformat()
    shared = {"run_number": number, "started_at": started, "git_commit": run.git_commit, "version": __version__}
    facts = {name: [shared[name] if name in shared else getattr(a, name) for a in run.audits] for name in RUN_FACTS}
    facts["file"] = [audit.file if audit.file != NO_FILE else None for audit in run.audits]
    _insert(database, "runs", _keys(run, [audit.name for audit in run.audits]) | facts)
    for table in TABLES:
        if rows := [row for audit in run.audits for row in getattr(audit, table)]:
            audits = [audit.name for audit in run.audits for _ in getattr(audit, table)]
            _insert(database, table, _keys(run, audits) | as_columns(table, rows))
        for audit in run.audits:
            for crowd in audit.crowds(table):
                _insert_crowd(database, table, _keys(run, [audit.name]), crowd)
    database.query("COMMIT")


def _keys(run: Run, audits: list[str]) -> dict[str, list[Any]]:
    return {"run_id": [run.run_id] * len(audits), "audit": audits}


def _insert_crowd(database: Database, table: str, keys: dict[str, list[Any]], crowd: Crowd[Any]) -> None:
    """By Arrow, which imports pandas, but lets DuckDB write on all its threads."""
    import pyarrow as pa

    cells = pa.table({name: pa.array(column, from_pandas=True) for name, column in crowd.cells.items()})
    database.connection.register("crowd", cells.to_reader(_ROW_GROUP))
    _insert(database, table, keys | {name: [cell] for name, cell in crowd.shared.items()}, beside="crowd")


def _insert(database: Database, table: str, cells: dict[str, list[Any]], beside: str = "") -> None:
    """With `beside`, the cells are one row, which goes beside each of that relation's."""
    # One JSON array a column: far faster than binding each value, and it needs no pandas.
    parsed = {DUCKDB.name(name): f"""from_json(?, '["{SCHEMA[table][name]}"]')""" for name in cells}
    items = ", ".join(
        f"{array}[1] AS {name}" if beside else f"unnest({array}) AS {name}" for name, array in parsed.items()
    )
    arrays = [json.dumps(values, ensure_ascii=False).encode("utf-8", "replace").decode() for values in cells.values()]
    database.query(f"INSERT INTO {table} BY NAME SELECT {items}{beside and f', * FROM {beside}'}", *arrays)
