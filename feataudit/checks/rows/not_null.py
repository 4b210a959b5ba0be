from collections.abc import Iterator

from feataudit.checks.base import ColumnCheck, Context, Finding, verdict
from feataudit.checks.rows._shared import require_values
from feataudit.documents.fields import Fraction
from feataudit.sql.frame import Term
from feataudit.table.counts import Tally, rows_where
from feataudit.text.words import count


class NotNull(ColumnCheck):
    """The column has a value in every row. Blank cells, NaN and `null_values` are missing."""

    max_fraction: Fraction = 0.0
    """The share of rows that may be missing."""

    def _missing(self, ctx: Context) -> Term:
        value = ctx.column.value
        return Term.over(f"{value.sql} IS NULL", value)

    def counts(self, ctx: Context) -> list[Tally]:
        return [rows_where(ctx.condition), rows_where(ctx.condition, self._missing(ctx))]

    def judge(self, ctx: Context) -> Iterator[Finding]:
        rows, missing = ctx.data.count(*self.counts(ctx))
        require_values(ctx, rows)
        allowed = f" ({missing / rows:.3%}, limit {self.max_fraction * 100:g}%)" if self.max_fraction else ""
        yield Finding(
            verdict(missing / rows <= self.max_fraction),
            f"{missing:,} of {count(rows, 'row')} missing{allowed}",
            "Fill the gaps, or allow a share of them with max_fraction.",
            observed=missing,
            expected=f"at most {self.max_fraction * 100:g}% of rows" if self.max_fraction else "0 rows",
            n=rows,
            sql=lambda show: f"SELECT count(*) FROM ({show.select(ctx.frame.where(self._missing(ctx)))})",
            failing_rows=ctx.failing(self._missing(ctx)),
        )
