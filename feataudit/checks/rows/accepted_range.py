import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any, Self

from pydantic import model_validator

from feataudit.checks.base import Context
from feataudit.checks.rows._shared import RowCheck
from feataudit.documents.fields import Text
from feataudit.errors import FeatauditError
from feataudit.sources import cells
from feataudit.sql.frame import Term
from feataudit.table.columns import Column


def _parse(text: str) -> float | date | datetime:
    """A number, a whole day, or a time in UTC."""
    if re.fullmatch(cells.decimal("."), text):
        return float(text)
    with suppress(ValueError):
        return date.fromisoformat(text)
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except ValueError, OverflowError:
        raise ValueError(f"a bound is a number or a date such as 2024-12-31, not '{text}'.") from None


def _edge(text: str, time_of_day: time) -> Any:
    bound = _parse(text)
    return datetime.combine(bound, time_of_day) if type(bound) is date else bound


def _beyond(column: Column, value: str, side: str, text: str) -> str:
    bound = _parse(text)
    if isinstance(bound, float):
        return f"{value} {side} {column.format_number(text)}"
    sql_type = "TIMESTAMP" if isinstance(bound, datetime) else "DATE"
    return f"CAST({value} AS {sql_type}) {side} CAST('{bound}' AS {sql_type})"


class AcceptedRange(RowCheck):
    """Every value lies between two numbers or two dates. A date with no time stands for its whole day."""

    min: Text | None = None
    """The lowest value allowed."""
    max: Text | None = None
    """The highest value allowed."""
    inclusive: bool = True
    """Whether the bounds themselves are allowed."""

    @property
    def _bounds(self) -> dict[str, str]:
        also = "" if self.inclusive else "="
        return {side + also: bound for side, bound in (("<", self.min), (">", self.max)) if bound is not None}

    @model_validator(mode="after")
    def _a_range(self) -> Self:
        bounds = list(self._bounds.values())
        if not bounds:
            raise ValueError("give min, max or both.")
        low, high = _edge(bounds[0], time.min), _edge(bounds[-1], time.max)
        if type(low) is not type(high) or low > high:
            raise ValueError("min must be of the same kind as max, and not above it.")
        return self

    def offends(self, ctx: Context) -> Term:
        column = ctx.column
        dated = isinstance(_parse(self.min or self.max or ""), date)
        if dated and column.kind != "date":
            raise FeatauditError(
                column.doubt or f"{column.name} holds no dates. Give numbers, or set its `type: date`."
            )
        if dated or column.kind in ("float", "integer"):
            value = column.value
        elif column.kind == "text" and (column.levels or column.numerals):  # by its values, not by their positions
            value = Term.over(f"TRY_CAST({column.value.sql} AS DOUBLE)", column.value)
        else:
            value = column.numeric("a range of numbers")
        tests = (_beyond(column, value.sql, side, bound) for side, bound in self._bounds.items())
        return Term.over(f"coalesce({' OR '.join(tests)}, TRUE)", value)

    def offence(self) -> str:
        return " or ".join(f"{side} {bound}" for side, bound in self._bounds.items())
