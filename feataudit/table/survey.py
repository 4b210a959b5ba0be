"""Sorts every cell of some text columns into shapes, in one query."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from feataudit.engines.base import Dataset
from feataudit.sources import cells
from feataudit.sql.dialect import Dialect
from feataudit.sql.frame import Frame, Term

MARKS = {".": ("point", "point?"), ",": ("comma", "comma?")}
"""The shapes with each decimal mark: where it is sure, and where it might group digits instead."""
NUMBERS = {"integer", "code", "long", "power", "infinite", *MARKS["."], *MARKS[","]}
FLAGS = {"truth", "yes", "no"}


class Shape(NamedTuple):
    rows: int
    distinct: int
    tied: float
    """The pairs of rows that hold the same text."""
    first: str
    first_row_count: int
    """The rows that hold `first`."""
    last: str
    padded: bool
    """Whether any has spaces around it."""
    whole: bool
    largest: float
    """The greatest size of a number."""
    decimals: int
    """The most digits after the decimal mark."""
    merged: bool
    """Whether two long numbers would become one double."""
    units: int
    """How many different things stand around the digits of number-like cells."""
    grouping: str | None
    """The mark between groups of digits, where the number-like cells that show one agree."""


Survey = dict[str, Shape]


def totals(shapes: Collection[Shape]) -> tuple[int, int]:
    """Rows, and different values."""
    return sum(shape.rows for shape in shapes), sum(shape.distinct for shape in shapes)


def as_number(text: str, mark: str, sql_type: str = "DOUBLE") -> str:
    plain = f"replace({text}, '−', '-')"
    return f"TRY_CAST({plain if mark == '.' else f'''replace({plain}, ',', '.')'''} AS {sql_type})"


def survey(dataset: Dataset, frame: Frame, terms: Sequence[Term]) -> list[Survey]:
    return dataset.cache.each(_survey, terms, dataset, frame)


def _survey(terms: list[Term], dataset: Dataset, frame: Frame) -> list[Survey]:
    found: list[Survey] = [{} for _ in terms]
    most = dataset.texts_at_once(frame)
    for start in range(0, len(terms), most):
        dataset.settings.progress("Typing columns", start, len(terms))
        for index, shape, *figures in dataset.query(_query(frame, terms[start : start + most])):
            found[start + index][shape] = Shape(*figures)
    return found


def _query(frame: Frame, terms: Sequence[Term]) -> str:
    dialect, names = frame.dialect, [f"c{i}" for i in range(len(terms))]
    groupings = " ".join(f"WHEN {dialect.matches('t', p)} THEN {dialect.text(m)}" for m, p in cells.GROUPINGS.items())
    long = "CASE WHEN length(t) > 15 THEN x END"
    return f"""
        SELECT k, shape, sum(n), count(*), sum(CAST(n AS DOUBLE) * (n - 1) / 2), min(v), min_by(n, v), max(v),
               bool_or(length(v) > length(t)),
               bool_and(coalesce(x % 1 = 0, FALSE)), coalesce(max(abs(x)), 0),
               max(CASE WHEN x IS NULL THEN 0 WHEN contains(lower(t), 'e-') THEN 99
                   ELSE length(split_part(replace(t, ',', '.'), '.', 2)) END),
               count(DISTINCT {long}) < count({long}),
               count(DISTINCT CASE WHEN shape = 'number-like' THEN translate(t, '0123456789.,+-() ', '') END),
               CASE WHEN min(groups_by) = max(groups_by) THEN min(groups_by) END
        FROM (
            SELECT *, {as_number("t", ",")} AS x,
                   CASE WHEN shape = 'number-like' THEN CASE {groupings} END END AS groups_by
            FROM (
                SELECT *, {_shape(dialect)} AS shape
                FROM (
                    SELECT k, v, replace({dialect.trim("v")}, '−', '-') AS t, count(*) AS n
                    FROM (SELECT {dialect.stack(names)} FROM ({frame.select_as(zip(names, terms, strict=True))}))
                    WHERE v IS NOT NULL GROUP BY k, v
                )
            )
        ) GROUP BY k, shape"""


def _shape(dialect: Dialect) -> str:
    def cases(patterns: dict[str, str]) -> str:
        return " ".join(f"WHEN {dialect.matches('t', pattern)} THEN '{name}'" for name, pattern in patterns.items())

    with_no_mark = {"integer": cells.INTEGER, "long": cells.LONG, "code": cells.CODE, "power": cells.POWER}
    numbers = with_no_mark | {"point?": cells.doubtful("."), "point": cells.decimal("."), "comma?": cells.doubtful(",")}
    others = {"zoned": cells.ZONED, "date": cells.DATE, "text": cells.IP_ADDRESS, "number-like": cells.NUMBER_LIKE}
    flags = {"truth": cells.TRUTHS, "yes": cells.YES, "no": cells.NO}
    words = {"missing": cells.MISSING, **flags, "infinite": cells.INFINITE}
    return f"""CASE
        WHEN {dialect.matches("t", cells.decimal(".,"))} THEN CASE {cases(numbers)} ELSE 'comma' END
        {cases(others)}
        WHEN length(t) > 9 THEN 'text'
        {" ".join(f"WHEN lower(t) IN ({dialect.texts(texts)}) THEN '{name}'" for name, texts in words.items())}
        ELSE 'text' END"""
