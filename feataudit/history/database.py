"""Opens results.duckdb: it waits for a lock, and leaves alone a file that is damaged, newer or not ours."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from feataudit import limits
from feataudit.engines.duckdb.driver import QueryError, connect, execute
from feataudit.errors import FeatauditError
from feataudit.history.schema import VERSION
from feataudit.sql.duckdb import DUCKDB


@dataclass
class Database:
    connection: DuckDBPyConnection
    label: Path
    """What messages call it."""

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return execute(self.connection, sql, parameters)

    def columns(self) -> dict[str, list[str]]:
        """By table. There are none in a new file."""
        listing = "SELECT table_name, list(column_name) FROM duckdb_columns() WHERE database_name = 'store' GROUP BY 1"
        tables = dict(self.query(listing))
        if not tables:
            return {}
        if "schema_version" not in tables:
            raise FeatauditError(
                f"{self.label} holds tables that are not feataudit's, and was left as it is. Give another --db."
            )
        ((version,),) = self.query("SELECT max(version) FROM schema_version")
        if version not in range(1, VERSION + 1):
            raise FeatauditError(
                f"{self.label} has format version {version}, and this feataudit reads up to {VERSION}. "
                "Upgrade feataudit."
            )
        return tables


@contextmanager
def opened(path: Path, options: str, label: Path) -> Iterator[Database]:
    with closing(connect()) as connection:
        database = Database(connection, label)
        _attach(database, path, options)
        try:
            yield database
        except QueryError as error:
            raise FeatauditError(
                f"{label} cannot be updated ({error}). Earlier runs are kept. Check the free disk space."
            ) from error


def _get_inode(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


def _attach(database: Database, path: Path, options: str) -> None:
    statement = f"ATTACH {DUCKDB.text(str(path.absolute()))} AS store (TYPE duckdb, {options}); USE store"
    deadline = time.monotonic() + limits.LOCK_WAIT_SECONDS
    while True:
        try:
            inode = _get_inode(path)
            database.query(statement)
            if inode in (None, _get_inode(path)):
                return
            # Another run compacted the file between the open and the lock, so the attached file may have no name.
            database.query("USE memory; DETACH store")
        except QueryError as error:
            if error.fault != "lock":
                raise FeatauditError(
                    f"{database.label} cannot be opened, and was left as it is ({error}). If it is damaged, restore "
                    "it, or move it aside to start a new history."
                ) from error
            if time.monotonic() > deadline:
                raise FeatauditError(
                    f"{database.label} is locked by another program. Close it there, or give another --db."
                ) from error
        time.sleep(0.05)
