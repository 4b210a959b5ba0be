"""Types the columns of a file that a `query` reads, by the rules for a source's columns."""

from collections.abc import Collection

from feataudit.engines.base import Dataset
from feataudit.engines.typed_rows import TypedRows
from feataudit.sql.frame import Shown, Term
from feataudit.table.options import DEFAULTS
from feataudit.table.reading import Reading


def build_typed_rows(dataset: Dataset, typed_names: Collection[str]) -> TypedRows:
    """Return the rows of `dataset` with the columns `typed_names` typed. An ambiguous column stays text."""
    fields = dataset.load()
    reading = Reading(dataset, notices=[])
    columns = reading.read([(field, DEFAULTS) for field in fields if field.name in typed_names])
    get_untyped_term = reading.stored if dataset.delimited else reading.raw
    terms = {field.name: get_untyped_term(field) for field in fields}
    for column in columns:
        is_date = column.kind == "date"
        terms[column.name] = _narrow_to_date(column.value, reading) if is_date else column.value
    shown = Shown()
    shown_select = shown.select_as(reading.frame, terms.items())
    return TypedRows(
        relation=f"({reading.frame.select_as(terms.items())})",
        shown_relation=f"({shown_select})" if shown.self_contained else None,
        ambiguous_dates={column.name: column.doubt for column in columns if column.doubt and column.type == "date"},
        ambiguous_numbers={column.name: column.doubt for column in columns if column.doubt and column.type != "date"},
        decimal_marks=reading.decimal_marks,
        semicolons=dataset.semicolons,
    )


def _narrow_to_date(timestamp: Term, reading: Reading) -> Term:
    """Return `timestamp` as a DATE if no value has a time of day, so that `d + 1` and `b - a` count days."""
    date = Term.over(f"CAST({timestamp.sql} AS DATE)", timestamp)
    rows_with_time = reading.frame.where(Term.over(f"{date.sql} <> {timestamp.sql}", timestamp))
    return timestamp if timestamp.zoned or reading.dataset.count(rows_with_time) else date
