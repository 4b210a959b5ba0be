"""How an engine asks `table/`, which is above it, to type the columns of a file that a `query` reads."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from feataudit.engines.base import Dataset


class TypedRows(NamedTuple):
    """A dataset's rows, with each column as a spec's SQL sees it."""

    relation: str
    shown_relation: str | None
    """The same rows for a query from outside the run, if one can read them."""
    ambiguous_dates: Mapping[str, str]
    """For each column of dates that stays text, the reason."""
    ambiguous_numbers: Mapping[str, str]
    """For each column that looks numeric and stays text, the reason."""
    decimal_marks: Collection[str]
    semicolons: bool


BuildTypedRows = Callable[[Dataset, Collection[str]], TypedRows]
"""Takes a dataset that is not loaded yet, and the names of the columns to type."""
