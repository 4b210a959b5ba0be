"""Keeps rows of text in a table, with the plain numbers among them already converted.

This only saves time: it converts a column only where `table/reading.py` would give the same numbers. The first rows
say which columns to try. Every cell is then guarded, and if one anywhere is no plain number, all columns stay text.
"""

import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from feataudit.engines.base import Field
from feataudit.engines.duckdb import parquet
from feataudit.engines.duckdb.driver import QueryError
from feataudit.engines.duckdb.reader import Loaded, file_list
from feataudit.engines.duckdb.session import Session
from feataudit.sources import cells
from feataudit.sources.options import Request
from feataudit.sql.duckdb import DUCKDB
from feataudit.sql.frame import Origin
from feataudit.text.patterns import by_folded, matching

Head = Mapping[str, Sequence[str]]
"""The first cells of each column."""

_NOT_A_NUMBER = "feataudit: not a plain number"


class Rows(NamedTuple):
    relation: str
    """Of text."""
    names: list[str]
    has_blanks: bool = False
    """Whether one with only empty cells is no row."""

    def is_filled(self, cells: str = "*COLUMNS(*)") -> str:
        first = DUCKDB.name(self.names[0])
        if len(self.names) == 1:  # there "" is a missing value, and only a blank line is no row
            return f"{first} IS NOT NULL"
        return f"{first} >= '!' OR trim(concat({cells})) <> ''"

    @property
    def filled(self) -> str:
        return f"(FROM {self.relation} WHERE {self.is_filled()})" if self.has_blanks else self.relation


@dataclass(frozen=True, eq=False)
class _Numbers:
    """The columns to convert."""

    head: Head = field(default_factory=dict)
    mark: str = "."
    sure_marks: Collection[str] = ()
    """The decimal marks that the first rows show beyond doubt."""

    def cast(self, name: str) -> str:
        cell = DUCKDB.name(name)
        digits = cell if self.mark == "." else f"translate({cell}, ',.', '.x')"
        return f"TRY_CAST({digits} AS DOUBLE)"

    def guarded(self, name: str, number: str) -> str:
        """`number`, which is the cell's cast; or NULL for a missing cell; or else an error."""
        cell, missing = DUCKDB.name(name), DUCKDB.texts(["", *cells.MISSING])
        otherwise = f"CASE WHEN lower(trim({cell})) NOT IN ({missing}) THEN error('{_NOT_A_NUMBER}') END"
        if self.mark in "".join(self.head[name]):
            return f"coalesce({number}, {otherwise})"
        # Among whole numbers, 007, 10E2 and 19 digits may be codes.
        letters = " OR ".join(f"contains({cell}, '{letter}')" for letter in "_eE")
        code = f"trim({cell}) BETWEEN '00' AND '0:' OR {letters} OR abs({number}) >= {cells.EXACT_WHOLE}"
        return f"CASE WHEN NOT ({code}) THEN {number} ELSE {otherwise} END"


@dataclass(frozen=True, eq=False)
class _TextOrigin(Origin):
    numbers: _Numbers = field(default_factory=_Numbers)

    def with_fields(self, relation: str, fields: Collection[str]) -> str:
        casts = [f"{self.numbers.cast(name)} AS {DUCKDB.name(name)}" for name in fields if name in self.numbers.head]
        return f"(SELECT * REPLACE ({', '.join(casts)}) FROM {relation})" if casts else relation


def load_text(
    rows: Rows, head: Head, request: Request, session: Session, *, is_copy: bool, semicolons: bool = False
) -> Loaded:
    """With `is_copy`, the rows are in temporary files, which no shown query can."""
    numbers = _numbers_to_try(head, request, semicolons)
    try:
        table, whole = _store(rows, numbers, session)
    except QueryError as error:
        if _NOT_A_NUMBER not in error.said:
            raise
        numbers = _Numbers()
        table, whole = _store(rows, numbers, session)

    fields = {name: Field(name, "float" if name in numbers.head else "text", DUCKDB.name(name)) for name in rows.names}
    fields |= {name: Field(name, "integer", f"TRY_CAST({DUCKDB.name(name)} AS BIGINT)") for name in whole}
    origin = _TextOrigin(None if is_copy else rows.filled, numbers=numbers)
    return Loaded(list(fields.values()), table, origin, numbers.sure_marks, semicolons)


def _numbers_to_try(head: Head, request: Request, semicolons: bool) -> _Numbers:
    names = by_folded(head)
    as_text = {name for pattern in request.as_text for name in matching(pattern, names)}
    filled = {
        name: [cell for cell in map(str.strip, column) if cell and cell.lower() not in cells.MISSING]
        for name, column in head.items()
        if name not in as_text
    }
    plain = {mark: {name: column for name, column in filled.items() if _are_plain(column, mark)} for mark in ".,"}
    sure = {mark for mark, columns in plain.items() if any(_show(mark, column) for column in columns.values())}
    if mark := request.source.decimal_mark or (min(sure) if len(sure) == 1 else None):
        return _Numbers(plain[mark], mark, sure)
    if sure or semicolons:
        return _Numbers(sure_marks=sure)
    # A cell further down may yet show that 1.200 is twelve hundred.
    return _Numbers({name: column for name, column in plain["."].items() if "." not in "".join(column)})


def _show(mark: str, column: list[str]) -> bool:
    return any(mark in cell and not re.fullmatch(cells.doubtful(mark), cell) for cell in column)


def _are_plain(column: list[str], mark: str) -> bool:
    """Whether they are numbers that are no codes, and that a double holds."""
    too_fine = rf"[-+]?[1-9][0-9{mark}]{{18,}}"
    number, other = re.compile(cells.decimal(mark)), re.compile(f"{cells.CODE}|{cells.LONG}|{too_fine}")
    if not column or not all(map(number.fullmatch, column)) or any(map(other.fullmatch, column)):
        return False
    long = {cell for cell in column if len(cell) > 15}
    return len({float(cell.replace(",", ".")) for cell in long}) == len(long)


def _store(rows: Rows, numbers: _Numbers, session: Session) -> tuple[str, set[str]]:
    """A relation of the rows, and its columns of whole numbers. Very many columns are read a part at a time."""
    if len(rows.names) <= session.widest:
        table = session.keep(_converted(rows.filled, rows.names, numbers))
        return table, _whole_columns(table, rows.names, numbers, session)
    tables, whole = [], set[str]()
    for start in range(0, len(rows.names), session.widest):
        session.progress("Reading columns", start, len(rows.names))
        names = rows.names[start : start + session.widest]
        cells = ", ".join(map(DUCKDB.name, names))
        is_row = rows.is_filled(cells) if rows.has_blanks else "TRUE"
        part = f"(SELECT {cells}, ({is_row}) IS TRUE AS _is_row FROM {rows.relation})"
        tables.append(session.keep(_converted(part, names, numbers, ", _is_row")))
        whole |= _whole_columns(tables[-1], names, numbers, session)
    path = session.folder / f"{session.fresh('rows')}.parquet"
    parquet.write(_side_by_side(tables, rows.names, session), path)
    session.query("; ".join(f"DROP TABLE {table}" for table in tables))
    return f"read_parquet({file_list([str(path)])}, hive_partitioning = false)", whole


def _side_by_side(tables: list[str], names: list[str], session: Session) -> Iterator[Any]:
    """Some rows at a time, as Arrow. Each table's last column says whether it shows the row to be one."""
    import pyarrow as pa
    import pyarrow.compute as pc

    ((rows,),), step = session.query(f"SELECT count(*) FROM {tables[0]}"), max(session.share // (32 * len(names)), 256)
    for start in range(0, max(rows, 1), step):
        parts = [session.arrow(f"FROM {table} LIMIT {step} OFFSET {start}").columns for table in tables]
        is_row = functools.reduce(pc.or_, (part[-1] for part in parts))
        yield pa.Table.from_arrays([column for part in parts for column in part[:-1]], names).filter(is_row)


def _converted(rows: str, names: list[str], numbers: _Numbers, also: str = "") -> str:
    aliases = {name: f"_number{i}" for i, name in enumerate(names) if name in numbers.head}
    casts = "".join(f", {numbers.cast(name)} AS {alias}" for name, alias in aliases.items())
    items = ", ".join(
        f"{numbers.guarded(name, aliases[name])} AS {DUCKDB.name(name)}" if name in aliases else DUCKDB.name(name)
        for name in names
    )
    return f"SELECT {items}{also} FROM (SELECT *{casts} FROM {rows})"


def _whole_columns(table: str, names: list[str], numbers: _Numbers, session: Session) -> set[str]:
    tried = [name for name in names if name in numbers.head]
    first = {name: (float(cell.replace(",", ".")) for cell in numbers.head[name]) for name in tried}
    begin_whole = [name for name, values in first.items() if all(map(float.is_integer, values))]
    if not begin_whole:
        return set()
    tests = (f"bool_and({x} = floor({x}) AND abs({x}) < {cells.EXACT_WHOLE})" for x in map(DUCKDB.name, begin_whole))
    (answers,) = session.query(f"SELECT {', '.join(tests)} FROM {table}")
    return {name for name, is_whole in zip(begin_whole, answers, strict=True) if is_whole}
