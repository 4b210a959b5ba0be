from collections.abc import Iterator
from typing import Annotated

from feataudit.checks.base import Context, Filtered, Finding, verdict
from feataudit.checks.rows._shared import require_values
from feataudit.documents.fields import PrivateText
from feataudit.errors import EngineError, FeatauditError
from feataudit.sql.frame import Term
from feataudit.table.counts import Tally, rows_where
from feataudit.text.words import count, one_line, percent


class Expression(Filtered):
    """A SQL condition holds in every row. As in dbt-utils, a row in which it is NULL does not break it."""

    sql: Annotated[PrivateText, "expression"]
    """The condition, such as `computed_at <= departs_at`."""

    known_by = ("sql",)

    def counts(self, ctx: Context) -> list[Tally]:
        judged = self._judged(ctx)
        return [rows_where(ctx.condition), judged, judged._replace(aggregate="count(CASE WHEN NOT {0} THEN 1 END)")]

    def judge(self, ctx: Context) -> Iterator[Finding]:
        rows, judged, bad = ctx.data.count(*self.counts(ctx))
        require_values(ctx, rows)
        if not judged:
            raise FeatauditError(
                f"{one_line(self.sql)} is NULL in every row, so nothing was checked. Fill its columns."
            )
        message = f"{one_line(self.sql)} holds in all {count(judged, 'row')}"
        if bad:
            message = f"{one_line(self.sql)} is false in {bad:,} of {count(judged, 'row')} ({percent(bad, judged)})"
            message += ", limit 0"
        if judged < rows:
            message += f"; it is NULL in {rows - judged:,} more, which are not judged"
        holds = self._judged(ctx).counted
        broken = Term.over(f"NOT {holds.sql}", holds)
        yield Finding(
            verdict(not bad),
            message,
            "Fix the data, or change the rule.",
            observed=bad,
            expected="0 rows",
            n=judged,
            sql=lambda show: f"SELECT count(*) FROM ({show.select(ctx.data.frame.where(broken))})",
            failing_rows=ctx.failing(broken),
        )

    def _judged(self, ctx: Context) -> Tally:
        """It is computed only where `where` holds, since elsewhere it may be an error."""
        holds = ctx.data.condition(self.sql, ctx.condition)
        try:
            is_boolean = ctx.data.is_boolean(holds)
        except EngineError as error:
            raise FeatauditError(f"{error}\n`sql` must be a condition on one row, such as a <= b.") from error
        if not is_boolean:
            raise FeatauditError(f"{one_line(self.sql)} is not true or false. Compare it with something, as in x > 0.")
        return Tally("count({0})", holds, ctx.condition)
