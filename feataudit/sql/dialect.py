"""The few places where the engines' SQL differs."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol


class Dialect(Protocol):
    language: str
    sqlglot_name: str
    preamble: str = ""
    """The settings that a file of shown queries starts with."""
    keeps_order: bool = True
    """Whether separate scans of a relation give its rows in one order, which the engine then relies on."""

    def name(self, name: str) -> str:
        """A quoted identifier."""

    def text(self, text: str) -> str:
        """A string literal."""

    def texts(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self.text, texts))

    def number(self, value: float) -> str:
        return f"CAST('{value}' AS DOUBLE)" if math.isinf(value) else repr(value).removesuffix(".0")

    def plain_float(self, value: str) -> str:
        """NULL in place of NaN, and 0.0 in place of -0.0, which is what adding a zero makes of it."""
        return f"CASE WHEN NOT isnan({value}) THEN {value} + CAST(0 AS FLOAT) END"

    def in_utc(self, query: str) -> str:
        """The query after any statement that sets a session's time zone, unless `preamble` does that."""
        return query

    def finite(self, value: str) -> str:
        """The value where it is finite, else NULL."""

    def trim(self, text: str) -> str:
        """Without the spaces, of any kind, at either end."""

    def matches(self, text: str, pattern: str) -> str:
        """Whether the whole text matches a regular expression."""

    def parse_time(self, text: str, formats: Sequence[str]) -> str:
        """A timestamp by the first strptime format that fits, else NULL."""

    def instant(self, text: str) -> str:
        """ISO text as a point in time, else NULL. With no offset it is in UTC."""

    def seconds(self, time: str) -> str:
        """A date or a time as a double: the seconds since 1970 in UTC."""

    def attempt(self, expression: str) -> str:
        """The expression, or NULL where it cannot be computed."""

    def stack(self, values: Sequence[str]) -> str:
        """Select items that turn columns into rows of (k, v): the position and the value."""

    def row_hash(self, values: Sequence[str]) -> str:
        """64 bits that are the same where all the values are, missing ones included."""

    def sample(self, query: str, share: float) -> str:
        """About that share of the rows, the same on every run."""

    def as_json(self, query: str) -> str:
        """Each row as the text of a JSON object."""
