"""SQLite, where a cell may have any type whatever its column declares."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any

from feataudit import limits
from feataudit.errors import FeatauditError
from feataudit.sources.remote.database import Database
from feataudit.sources.remote.stream import BATCH_BYTES, library
from feataudit.sql.duckdb import DUCKDB, name_parts
from feataudit.text.hiding import shown
from feataudit.text.words import fold, quoted, suggest


class _CellType(IntEnum):
    """The types of a cell, from the narrowest to the widest."""

    INTEGER = 0
    REAL = 1
    LONG_INTEGER = 2
    """An integer that no double holds exactly."""
    TEXT = 3
    BLOB = 4


_WIDEST_TYPE = f"""max(CASE typeof({{0}})
    WHEN 'integer' THEN iif({{0}} = CAST({{0}} AS REAL), {_CellType.INTEGER}, {_CellType.LONG_INTEGER})
    WHEN 'real' THEN {_CellType.REAL} WHEN 'text' THEN {_CellType.TEXT} WHEN 'blob' THEN {_CellType.BLOB} END)"""
_READ_AS = {
    _CellType.INTEGER: ("0", "{}"),
    _CellType.REAL: ("0.0", "{}"),
    _CellType.LONG_INTEGER: ("0", "CAST({} AS INTEGER)"),
    # quote() keeps all the digits of a real.
    _CellType.TEXT: ("''", "CASE typeof({0}) WHEN 'real' THEN quote({0}) ELSE CAST({0} AS TEXT) END"),
    _CellType.BLOB: ("x''", "CAST({} AS BLOB)"),
}
"""By a column's widest type: a value of that type, and how to select the cells."""


class Sqlite(Database):
    def connect(self, address: str) -> Any:
        driver = library("adbc_driver_sqlite", "sqlite", "adbc-driver-sqlite")
        if not Path(address).is_file():
            raise FeatauditError(f"no SQLite file at {shown(address)}. Check the path, and the step that writes it.")
        return driver.connect(f"{Path(address).as_uri()}?mode=ro")

    def prepare(self) -> None:
        self.fetch(f"PRAGMA busy_timeout = {limits.LOCK_WAIT_SECONDS * 1000:.0f}")

    def query(self, select: str) -> str:
        """SQLite takes "name" for a string where there is no such column. In backticks it is an error."""
        from sqlglot import tokenize

        for token in reversed(tokenize(select, "sqlite")):
            if select[token.start] == '"':
                select = f"{select[: token.start]}`{token.text.replace('`', '``')}`{select[token.end + 1 :]}"
        return select

    def table(self, written: str) -> str:
        known = [name for (name,) in self.fetch("SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')")]
        bare = ".".join(part for part, _ in name_parts(written))
        for spelling in (written, bare, bare.removeprefix("main.")):
            if found := next((name for name in known if fold(name) == fold(spelling)), None):
                return DUCKDB.name(found)
        raise FeatauditError(f"the database has no table {quoted(written)}. {suggest(written, known) if known else ''}")

    def column(self, name: str) -> str:
        return f"q.{DUCKDB.name(name)}"

    def batches(self, names: Sequence[str]) -> Iterator[Any]:
        """The driver takes the types from the first rows, so a row of the right ones goes first."""
        columns = list(map(self.column, names))
        widest = self._survey(_WIDEST_TYPE, columns)
        types = {name: _CellType(widest[self.column(name)] or _CellType.INTEGER) for name in names}
        self._refuse_stray_blobs([name for name in names if types[name] is _CellType.BLOB])
        self._refuse_non_integers([name for name in names if types[name] is _CellType.LONG_INTEGER])
        forms = [_READ_AS[types[name]] for name in names]
        items = [form.format(column) for (_, form), column in zip(forms, columns, strict=True)]
        select = f"SELECT {', '.join(first for first, _ in forms)} UNION ALL SELECT {', '.join(items)}"
        self.statement.set_options(**{"adbc.sqlite.query.batch_rows": str(BATCH_BYTES // 16 // len(names))})
        batches = iter(self.execute(f"{select} FROM {self.relation}"))
        yield next(batches).slice(1)
        yield from batches

    def _refuse_stray_blobs(self, names: Sequence[str]) -> None:
        """One would take a column of numbers out of the audit."""
        lowest = self._survey("typeof(min({}))", list(map(self.column, names)))
        if mixed := [name for name in names if lowest[self.column(name)] != "blob"]:
            raise FeatauditError(
                f"column {quoted(mixed[0])} has blobs among its other values, as when NumPy's numbers are inserted "
                "unconverted. Mend those cells, or leave the column out with a `query`."
            )

    def _refuse_non_integers(self, names: Sequence[str]) -> None:
        """Raise if a column of long integers also has a real that is not a 64-bit integer."""
        has_non_integer = self._survey("max({0} <> CAST({0} AS INTEGER))", list(map(self.column, names)))
        for name in names:
            if has_non_integer[self.column(name)]:
                raise FeatauditError(
                    f"column {quoted(name)} mixes integers that a double would round with reals that are not 64-bit "
                    "integers, so no type holds all its values. Use a `query` that casts it to INTEGER, REAL or TEXT."
                )

    def _survey(self, aggregate: str, columns: Sequence[str]) -> dict[str, Any]:
        if not columns:
            return {}
        (found,) = self.fetch(f"SELECT {', '.join(map(aggregate.format, columns))} FROM {self.relation}")
        return dict(zip(columns, found, strict=True))
