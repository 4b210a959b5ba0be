import math
from collections.abc import Iterator
from typing import Self

from pydantic import NonNegativeInt, model_validator

from feataudit.checks.base import Context, Filtered, Finding, verdict
from feataudit.table.counts import Tally, rows_where
from feataudit.text.words import count


class RowCount(Filtered):
    """The number of rows is within bounds."""

    min: NonNegativeInt | None = None
    """The fewest rows allowed."""
    max: NonNegativeInt | None = None
    """The most rows allowed."""

    def _allows(self, rows: int) -> bool:
        return (self.min or 0) <= rows <= (math.inf if self.max is None else self.max)

    @model_validator(mode="after")
    def _a_range(self) -> Self:
        if (self.min, self.max) == (None, None) or not self._allows(self.min or 0):
            raise ValueError("give min, max or both, with min not above max.")
        return self

    def counts(self, ctx: Context) -> list[Tally]:
        return [rows_where(ctx.condition)] if self.where else []

    def judge(self, ctx: Context) -> Iterator[Finding]:
        (rows,) = ctx.data.count(*self.counts(ctx)) or [ctx.data.rows]
        bounds = (("at least", self.min), ("at most", self.max))
        expected = " and ".join(f"{side} {bound:,}" for side, bound in bounds if bound is not None)
        yield Finding(
            verdict(self._allows(rows)),
            f"{count(rows, 'row')}, expected {expected}",
            "Check the step that builds the table, or change the bounds.",
            observed=rows,
            expected=expected,
            n=rows,
            sql=lambda show: f"SELECT count(*) FROM ({show.select(ctx.frame)})",
        )
