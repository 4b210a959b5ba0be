"""How text counts in a correlation: as 1 and 0, as an ordinal, as a category, or not at all."""

from dataclasses import replace

from feataudit.engines.base import Dataset
from feataudit.errors import FeatauditError, Misread
from feataudit.limits import MAX_CATEGORY_DISTINCT_RATE
from feataudit.sources import cells
from feataudit.sources.lines import locate_cell
from feataudit.sql.dialect import Dialect
from feataudit.sql.frame import Frame, Term
from feataudit.table.columns import Column
from feataudit.table.rare_values import RARE_VALUE, is_rare, map_without_literals
from feataudit.table.survey import FLAGS, Survey, survey, totals
from feataudit.text import hiding
from feataudit.text.redaction import mark_private
from feataudit.text.words import count, quote_cell, quoted, suggest


def from_text(column: Column, shapes: Survey, declared: bool, frame: Frame) -> Column:
    rows, distinct = totals(shapes.values())
    text, dialect = column.written, frame.dialect
    if shapes and set(shapes) <= FLAGS:
        yes = f"lower({dialect.trim(text.sql)}) IN ({dialect.texts(cells.YES)})"
        return replace(_one_or_zero(column, Term.over(yes, text), "yes"), is_flag=True, labels=_no_and_yes(shapes))
    if distinct == 2:
        return _code_two_values(column, shapes, dialect)
    if distinct > max(2, MAX_CATEGORY_DISTINCT_RATE * rows) and not declared:
        if all(cell.startswith(("{", "[")) for shape in shapes.values() for cell in (shape.first, shape.last)):
            return replace(column, type="other", note="JSON objects or lists")
        return replace(column, type="text", note=f"text with {distinct:,} different values in {count(rows, 'row')}")
    main = main_levels(rows, sum(shape.tied for shape in shapes.values()))
    return replace(column, type="category", number=None, distinct=distinct, main_levels=main)


def _code_two_values(column: Column, shapes: Survey, dialect: Dialect) -> Column:
    """Count the later value in sorted order as 1. Neither the SQL nor the note spells a rare value."""
    text = column.written
    low, low_row_count = min((shape.first, shape.first_row_count) for shape in shapes.values())
    high = hiding.if_secret(max(shape.last for shape in shapes.values()))
    if is_rare(high, totals(shapes.values())[0] - low_row_count):
        test = f"{map_without_literals(text.sql, {high: 'high'}, (low, high), dialect)} IS NOT NULL"
        description = RARE_VALUE
    else:
        test = f"{text.sql} = {hiding.bracketed([high], dialect.text)}"
        description = hiding.shown(high)
    coded = _one_or_zero(column, Term.over(test, text), description if description == RARE_VALUE else quoted(high))
    return replace(coded, signed=False, levels=(low, high), labels=(low, high), positive_description=description)


def _no_and_yes(shapes: Survey) -> tuple[str, ...]:
    """As they are written, if each is written in one way."""
    texts = {text for shape in shapes.values() for text in (shape.first, shape.last)}
    by_meaning = {text.strip().lower() in cells.YES: text for text in texts}
    return (by_meaning[False], by_meaning[True]) if len(by_meaning) == totals(shapes.values())[1] == 2 else ()


def main_levels(rows: int, tied_pairs: float) -> float:
    """The inverse of Simpson's index: rare levels add next to nothing."""
    return rows**2 / (2 * tied_pairs + rows) if rows else 0.0


def refuse_doubtful_class(target: Column, positive: str | None, dataset: Dataset, frame: Frame) -> None:
    """NA may be North America, or a label that is missing. As a class it would dilute every link."""
    markers = survey(dataset, frame, [target.written])[0].get("missing")
    for cell in (markers.first, markers.last) if markers else ():
        if cell.strip().lower() != "none" and cell != positive:
            raise Misread(
                f"the target {quoted(target.name)} has the value {quoted(cell)} among its classes. If that means "
                "missing, list it under `null_values`; if it is a class, set `type: category` on the column."
            )


def ordinal(column: Column, levels: tuple[str, ...], dataset: Dataset, frame: Frame) -> Column:
    tests = [column.is_one_of([level], frame.dialect) for level in levels]
    number = Term.over(f"CASE {' '.join(f'WHEN {t.sql} THEN {i}' for i, t in enumerate(tests))} END", *tests)
    rows = frame.select(text=column.written, number=number)
    if (unlisted := dataset.query(f"SELECT min(text) FROM ({rows}) WHERE number IS NULL")[0][0]) is not None:
        raise Misread(
            f"{locate_cell(dataset.lines, column.name, unlisted)}column {quoted(column.name)} has the value "
            f"{quote_cell(unlisted)}, which its `levels` do not list. Add it there, or under `null_values`."
        )
    return replace(column, type="number", number=number, levels=levels, labels=levels, note="an ordinal")


def one_class(column: Column, positive: str, dataset: Dataset, frame: Frame) -> Column:
    """The target as 1 for `positive` and 0 for every other class."""
    if column.is_flag and column.number and positive.lower() in (*cells.YES, *cells.NO):
        test = Term.over(f"{column.number.sql} = {int(positive.lower() in cells.YES)}", column.number)
    else:
        test = column.is_one_of([positive], frame.dialect)
    rows = frame.select(text=column.written, chosen=test)
    classes = dataset.query(
        f"SELECT text, bool_or(chosen) AS chosen FROM ({rows}) WHERE text IS NOT NULL "
        "GROUP BY text ORDER BY 2 DESC, text LIMIT 50"
    )
    if classes and not classes[0][1]:
        raise FeatauditError(
            f"`positive` is {quoted(positive)}, but no row of {column.name} has that value. "
            + mark_private(suggest(positive, (text for text, _ in classes)), "The console lists its classes.")
        )
    return replace(_one_or_zero(column, test, quoted(positive)), labels=(f"not {positive}", positive))


def _one_or_zero(column: Column, test: Term, one: str) -> Column:
    sql = f"CASE WHEN {column.value.sql} IS NOT NULL THEN CAST({test.sql} AS INTEGER) END"
    number = Term.over(sql, test, column.value)
    return replace(column, type="number", number=number, signed=True, levels=(), note=f"{one} counts as 1")
