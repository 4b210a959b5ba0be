from collections.abc import Iterator

from feataudit.checks.base import ColumnCheck, Context, Finding, verdict
from feataudit.checks.rows._shared import require_values
from feataudit.sql.frame import all_of
from feataudit.table.counts import Tally, rows_where
from feataudit.text.words import count

_DISTINCT_UP_TO_TWO = "CASE WHEN min({0}) < max({0}) THEN 2 ELSE least(count({0}), 1) END"
_IN_WORDS = ("no value", "one value only", "two or more values")


class NotConstant(ColumnCheck):
    """The column has at least two different values."""

    def counts(self, ctx: Context) -> list[Tally]:
        value = ctx.column.number or ctx.column.value
        return [rows_where(ctx.condition), Tally(_DISTINCT_UP_TO_TWO, value, all_of(ctx.condition))]

    def judge(self, ctx: Context) -> Iterator[Finding]:
        rows, distinct = ctx.data.count(*self.counts(ctx))
        require_values(ctx, rows)
        value = ctx.column.number or ctx.column.value
        yield Finding(
            verdict(distinct == 2),
            f"{_IN_WORDS[distinct]} in {count(rows, 'row')}",
            "Find the step that stopped filling the column, or drop it.",
            observed=distinct,
            expected="2 or more different values",
            n=rows,
            sql=lambda show: f"SELECT {_DISTINCT_UP_TO_TWO.format('v')} FROM ({show.select(ctx.frame, v=value)})",
        )
