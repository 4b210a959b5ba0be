"""What a table has in common with its reference: keys, whole rows and time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from feataudit.errors import FeatauditError
from feataudit.measure.measures import Measures
from feataudit.sql.frame import Shown, ShownQuery, Term, all_of, is_present
from feataudit.table.columns import Column
from feataudit.table.counts import rows_where

_COLUMN_GROUP_COUNT = 3
_MAX_GROUPED_COLUMNS = 30
"""The most varied columns identify a row as well as all do, and a scan of these few needs little memory."""


class Overlapping(NamedTuple):
    rows: int
    of: int
    """The rows that could be judged."""
    test: Callable[[], Term]
    """Gives a condition for the rows that overlap."""
    query: ShownQuery


class CopiedRows(NamedTuple):
    """The rows that equal a row of the reference which no other could equal by chance."""

    row_count: int
    distinct_count: int
    expected_count: float
    """The number of such matches that independent groups of columns would give."""


def shared_keys(data: Measures, names: tuple[str, ...]) -> tuple[Overlapping, int]:
    """The rows, and how many different keys they have. A key with a part missing matches none."""
    reference = _reference(data)
    ours, theirs = (_joined(data, parts) for parts in _alike(data, names, exact=True))
    keys, rows = _counted(reference, reference.frame.select(k=theirs)), data.frame.select(k=ours)
    (whole,) = data.count(rows_where(is_present(ours)))
    if not whole or not data.value(f"SELECT count(*) FROM {keys}"):
        side, key = "the reference" if whole else "this table", ", ".join(names)
        raise FeatauditError(f"no row of {side} has a whole key ({key}). Fill it, or choose another `key`.")
    found = _among(data, ours, theirs, _shared(data, rows, keys, "count(*)"), whole)
    return found, _shared(data, rows, keys, "count(DISTINCT k)") if found.rows else 0


def shared_rows(data: Measures, names: tuple[str, ...]) -> tuple[Overlapping, int]:
    """The rows, and how many of the reference's equal another of its own."""
    reference, (ours, theirs) = _reference(data), _alike(data, names, exact=False)
    hashes = _counted(reference, reference.row_hashes(theirs))
    rows = _shared(data, data.row_hashes(ours), hashes, "count(*)")
    twins = int(data.value(f"SELECT coalesce(sum(n), 0) FROM {hashes} WHERE n > 1"))
    return _among(data, data.frame.hash_of(ours), data.frame.hash_of(theirs), rows, data.rows), twins


def count_copied_rows(data: Measures, names: tuple[str, ...]) -> CopiedRows:
    """Count the rows that equal an identifiable row of the reference, however often the reference repeats that row.

    The columns are split into three groups. A row is identifiable if each group alone tells it from every different
    row. Where rows repeat by chance, different rows agree in a third of their columns more often still.
    """
    if len(names) < _COLUMN_GROUP_COUNT:
        return CopiedRows(0, 0, 0.0)
    reference = _reference(data)
    ours, theirs = _alike(data, _sort_by_cardinality(reference, names)[:_MAX_GROUPED_COLUMNS], exact=False)
    groups = [f"group_{index}" for index in range(_COLUMN_GROUP_COUNT)]
    group_list = ", ".join(groups)

    def select_group_hashes(side: Measures, terms: list[Term]) -> str:
        hashes = {name: side.frame.hash_of(terms[index::_COLUMN_GROUP_COUNT]) for index, name in enumerate(groups)}
        return f"SELECT {group_list}, count(*) AS n FROM ({side.frame.select(**hashes)}) GROUP BY {group_list}"

    distinct_rows = reference.keep(select_group_hashes(reference, theirs))
    is_identifiable = " AND ".join(
        f"{name} IN (SELECT {name} FROM {distinct_rows} GROUP BY {name} HAVING count(*) = 1)" for name in groups
    )
    identifiable_rows = reference.keep(f"SELECT {group_list} FROM {distinct_rows} WHERE {is_identifiable}")
    ((row_count, distinct_count),) = data.query(
        f"SELECT coalesce(sum(n), 0), count(*) FROM ({select_group_hashes(data, ours)}) AS own "
        f"JOIN {identifiable_rows} USING ({group_list})"
    )
    reference_count, identifiable_count = (
        data.value(f"SELECT count(*) FROM {relation}") for relation in (distinct_rows, identifiable_rows)
    )
    expected_count = data.rows * identifiable_count / reference_count**_COLUMN_GROUP_COUNT
    return CopiedRows(int(row_count), int(distinct_count), expected_count)


def _sort_by_cardinality(data: Measures, names: Sequence[str]) -> list[str]:
    """Return `names` with the most distinct values first. Dates and free text are taken to have one for each row."""
    columns = {name: data.column(name) for name in names}
    numbers = [column for column in columns.values() if column.number]
    counts = {column: column.distinct or data.rows for column in columns.values()}
    counts |= {column: ties.distinct for column, ties in zip(numbers, data.correlations.ties(numbers), strict=True)}
    return sorted(names, key=lambda name: (-counts[columns[name]], name))


def early_rows(data: Measures, name: str) -> tuple[Overlapping, str, str]:
    """The rows that are not after the reference's last; and as text, the table's first time and that last."""
    reference = _reference(data)
    columns = [side.column(name) for side in (data, reference)]
    if not (all(c.kind == "date" for c in columns) or all(c.number and not c.is_flag for c in columns)):
        doubt = next((column.doubt for column in columns if column.doubt), None)
        remedy = "Set its `type: date`, or its `date_format`."
        raise FeatauditError(doubt or f"`time` needs dates or numbers in both tables, and {name} is neither. {remedy}")
    ours, theirs = (column.number or column.value for column in columns)

    def last_of(rows: str) -> str:
        return f"SELECT max(t) AS t FROM ({rows})"

    def test(last: str) -> Term:
        return Term.over(f"{ours.sql} <= (SELECT max(t) FROM {last})", ours, zoned=columns[0].kind == "date")

    last = reference.keep(last_of(reference.frame.select(t=theirs)))
    ends = [
        _spelt(data, f"SELECT min(t) AS t FROM ({data.frame.select(t=ours)})"),
        _spelt(data, f"SELECT t FROM {last}"),
    ]
    if None in ends:
        side = "this table" if ends[0] is None else "the reference"
        raise FeatauditError(f"{name} has no values in {side}, so no time was compared. Fill it, or remove `time`.")

    def query(show: Shown) -> str:
        return _count(show, data, test(f"({last_of(show.select(reference.frame, t=theirs))})"))

    rows, timed = data.count(rows_where(test(last)), rows_where(is_present(ours)))
    return Overlapping(rows, timed, lambda: test(last), query), str(ends[0]), str(ends[1])


def _reference(data: Measures) -> Measures:
    assert data.reference, "a spec whose checks need a reference is refused without one"
    return data.reference()


def _among(data: Measures, ours: Term, theirs: Term, rows: int, of: int) -> Overlapping:
    reference = _reference(data)

    def test(keys: str) -> Term:
        return Term.over(f"{ours.sql} IN (SELECT k FROM {keys})", ours)

    def query(show: Shown) -> str:
        return _count(show, data, test(f"({show.select(reference.frame, k=theirs)})"))

    return Overlapping(rows, of, lambda: test(_counted(reference, reference.frame.select(k=theirs))), query)


def _counted(reference: Measures, rows: str) -> str:
    """A relation of each different `k` among the rows, with their count `n`."""
    return reference.keep(f"SELECT k, count(*) AS n FROM ({rows}) WHERE k IS NOT NULL GROUP BY k")


def _shared(data: Measures, rows: str, keys: str, aggregate: str) -> int:
    return int(data.value(f"SELECT {aggregate} FROM ({rows}) WHERE k IN (SELECT k FROM {keys})"))


def _count(show: Shown, data: Measures, test: Term) -> str:
    return f"SELECT count(*) FROM ({show.select(data.frame.where(test))})"


def _spelt(data: Measures, select: str) -> object:
    text = "replace(replace(CAST(t AS STRING), '+00', ''), ' 00:00:00', '')"
    return data.value(f"SELECT {text} FROM ({select})")


def _joined(data: Measures, parts: Sequence[Term]) -> Term:
    """One value for a key of several columns."""
    if len(parts) == 1:
        return parts[0]
    whole, hashed = all_of(*map(is_present, parts)), data.frame.hash_of(parts)
    return Term.over(f"CASE WHEN {whole.sql} THEN {hashed.sql} END", *parts)


def _alike(data: Measures, names: Sequence[str], exact: bool) -> tuple[list[Term], list[Term]]:
    """The columns in each table, cast so that equal values are equal however each is stored."""
    reference = _reference(data)
    sides = [(data.column(name), reference.column(name)) for name in names]
    wide_names = _find_wide_numbers(data, names) | _find_wide_numbers(reference, names)
    is_wide = [name in wide_names for name in names]
    ours, theirs = (
        [_cast(pair[i], pair[1 - i], exact, wide) for pair, wide in zip(sides, is_wide, strict=True)] for i in (0, 1)
    )
    return ours, theirs


def _find_wide_numbers(data: Measures, names: Sequence[str]) -> set[str]:
    """Return the names of the exact numbers that have a value which a 64-bit integer cannot hold."""
    values = {name: data.column(name).value for name in names if data.column(name).kind == "integer"}
    conditions = (
        Term.over(f"({x.sql} IS NOT NULL AND (TRY_CAST({x.sql} AS BIGINT) IS NULL OR {x.sql} % 1 <> 0))", x)
        for x in values.values()
    )
    counts = data.count(*map(rows_where, conditions))
    return {name for name, row_count in zip(values, counts, strict=True) if row_count}


def _format_exact_number(value: Term) -> Term:
    """Return a text that is equal for equal numbers, whatever their precision and scale.

    No decimal type holds both 38 integer digits and a fraction, so the text has the rounded value and the fraction.
    """
    x = value.sql
    # Only a 128-bit integer has more digits than a decimal, and it is written as a decimal of scale 0 is.
    rounded = f"coalesce(CAST(TRY_CAST({x} AS DECIMAL(38, 0)) AS STRING), CAST({x} AS STRING))"
    # DuckDB computes the remainder of a DECIMAL(38, 38) as a double, so a value under 1 is taken directly.
    fraction = f"coalesce(TRY_CAST({x} AS DECIMAL(38, 38)), CAST({x} % 1 AS DECIMAL(38, 38)))"
    return Term.over(f"({rounded} || ' ' || CAST({fraction} AS STRING))", value)


def _cast(column: Column, other: Column, exact: bool, is_wide: bool) -> Term:
    kinds, value = {column.kind, other.kind}, column.value
    if kinds == {"date"}:
        return Term.over(f"CAST({value.sql} AS TIMESTAMP)", value, zoned=True)
    if kinds <= {"integer", "boolean"}:
        integer = Term.over(f"CAST({value.sql} AS BIGINT)", value)
        if not is_wide:
            return integer
        return _format_exact_number(integer if column.kind == "boolean" else value)
    if kinds <= {"integer", "boolean", "float"}:  # one table may hold as float32 what the other holds as float64
        return Term.over(f"TRY_CAST(CAST({value.sql} AS DOUBLE) AS {'DOUBLE' if exact else 'FLOAT'})", value)
    return column.as_code
