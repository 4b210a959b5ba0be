"""Which way a column writes its dates."""

import re
from collections.abc import Callable
from typing import NamedTuple

from feataudit.engines.base import Dataset
from feataudit.errors import Misread
from feataudit.sources import cells
from feataudit.sources.lines import locate_cell
from feataudit.sql.dialect import Dialect
from feataudit.sql.frame import Frame, Term
from feataudit.table.options import ColumnOptions
from feataudit.table.survey import Survey
from feataudit.text.words import quote_cell, quoted

Cast = Callable[[str], str]

_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


class Dates(NamedTuple):
    """With neither a cast nor a doubt, the cells are no dates."""

    cast: Cast | None = None
    """From text to a timestamp."""
    zoned: bool = False
    doubt: str | None = None


def date_reading(
    dataset: Dataset, frame: Frame, name: str, text: Term, shapes: Survey, options: ColumnOptions
) -> Dates:
    dates_first = sorted(shapes, key=lambda shape_name: (shape_name not in ("date", "zoned"), shape_name))
    example = shapes[dates_first[0]].first if shapes else "2000-01-01"
    readings = _readings(frame.dialect, example, "zoned" in shapes, options.date_format)
    day_first, month_first = readings[0], readings[-1]  # one and the same where the order is known
    as_day, as_month = (reading.cast("v") for reading in (day_first, month_first) if reading.cast)

    def first_unread(read: str) -> str:
        missing = frame.dialect.texts(cells.MISSING)
        return f"min(CASE WHEN {read} IS NULL AND lower(v) NOT IN ({missing}) THEN v END)"

    sql = (
        f"SELECT {first_unread(as_day)}, {first_unread(as_month)}, "
        f"min(CASE WHEN {as_day} <> {as_month} THEN v END) "
        f"FROM (SELECT DISTINCT v FROM ({frame.select(v=text)}))"
    )
    not_day_first, not_month_first, differs = dataset.row(sql)
    if not_day_first is None and not_month_first is None and differs:
        day, month = (formats[0] for formats in _formats(example))
        return Dates(
            doubt=f"column {quoted(name)} has dates such as {quote_cell(differs)}, and no cell shows whether the day "
            f'or the month comes first. On the column, set `date_format: "{day}"` or `"{month}"`.'
        )
    if not_day_first is None:
        return day_first
    if not_month_first is None:
        return month_first
    if options.as_text:
        raise Misread(
            f"{locate_cell(dataset.lines, name, not_day_first)}column {quoted(name)} is declared a date, but "
            f"{quote_cell(not_day_first)} cannot be read as one. "
            'Set a `date_format` that fits, such as "%d/%m/%Y", or list the cell under `null_values`.'
        )
    return Dates()


def _readings(dialect: Dialect, example: str, has_offsets: bool, declared: str | None) -> list[Dates]:
    def parser(formats: list[str]) -> Cast:
        return lambda x: dialect.parse_time(x, formats)

    if declared:
        return [Dates(parser([declared]), zoned="%z" in declared.lower())]
    if re.fullmatch(cells.YEAR_FIRST, example):
        return [Dates(_year_first(dialect, example[4], has_offsets), zoned=has_offsets)]
    return [Dates(parser([day + time for day in days for time in _TIMES])) for days in _formats(example)]


def _year_first(dialect: Dialect, mark: str, zoned: bool) -> Cast:
    def cast(text: str) -> str:
        if mark == "/":
            text = f"replace({text}, '/', '-')"
        elif mark == ".":  # a later point starts a fraction of a second
            text = f"replace(left({text}, 10), '.', '-') || substr({text}, 11)"
        if not zoned:
            return f"TRY_CAST({text} AS TIMESTAMP)"
        # A plain cast would cut an offset or a PM off in silence.
        instant = dialect.instant(f"replace(replace({text}, ' -', '-'), ' +', '+')")
        return f"coalesce({instant}, {dialect.parse_time(text, ['%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M %p'])})"

    return cast


def _formats(example: str) -> list[list[str]]:
    """The formats that fit the example's pattern: day first, then month first."""
    if numeric := re.match(r"\d+([-/.])\d+[-/.](\d+)", example):
        mark, year = numeric[1], "%Y" if len(numeric[2]) == 4 else "%y"
        return [[mark.join(["%d", "%m", year])], [mark.join(["%m", "%d", year])]]
    year = "%Y" if re.search(r"\d{4}", example) else "%y"
    orders = ("%d {0} {1}", "%d-{0}-{1}", "{0} %d, {1}", "{0} %d {1}")
    return [[order.format(month, year) for order in orders for month in ("%b", "%B")]]
