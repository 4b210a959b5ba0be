"""The shared part of the checks that count offending rows."""

from collections.abc import Iterator
from typing import ClassVar

from feataudit.checks.base import ColumnCheck, Context, Finding, verdict
from feataudit.errors import FeatauditError
from feataudit.sql.frame import Shown, Term, all_of, is_present
from feataudit.table.counts import Tally, rows_where
from feataudit.text.words import count


class RowCheck(ColumnCheck):
    """As in dbt, a missing value breaks no rule but `not_null`."""

    remedy: ClassVar[str] = "Fix the data, or change the rule."

    def offends(self, ctx: Context) -> Term:
        raise NotImplementedError

    def shown(self, ctx: Context, show: Shown) -> Term:
        """`offends` for the query that people are shown."""
        return self.offends(ctx)

    def offence(self) -> str:
        """Completes "3 of 10 values are ..."."""
        raise NotImplementedError

    def detail(self, ctx: Context) -> str:
        """Follows the count, where any value offends."""
        return ""

    def counts(self, ctx: Context) -> list[Tally]:
        checked = all_of(ctx.condition, is_present(ctx.column.value))
        return [rows_where(ctx.condition), rows_where(checked), rows_where(checked, self.offends(ctx))]

    def judge(self, ctx: Context) -> Iterator[Finding]:
        rows, values, bad = ctx.data.count(*self.counts(ctx))
        require_values(ctx, rows, values)
        present, frame = is_present(ctx.column.value), ctx.frame
        yield Finding(
            verdict(not bad),
            f"{bad:,} of {count(values, 'value')} {self.offence()}{self.detail(ctx) if bad else ''}",
            self.remedy,
            observed=bad,
            expected="0 rows",
            n=values,
            sql=lambda show: (
                f"SELECT count(*) FROM ({show.select(frame.where(all_of(present, self.shown(ctx, show))))})"
            ),
            failing_rows=ctx.failing(all_of(present, self.offends(ctx))),
        )


def require_values(ctx: Context, rows: int, values: int = 1) -> None:
    if not rows:
        raise FeatauditError("`where` matches no row, so nothing was checked. Check the condition.")
    if not values:
        raise FeatauditError(f"{ctx.column.name} has no values, so nothing was checked. Fill it, or remove the check.")
