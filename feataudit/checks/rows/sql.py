from collections.abc import Iterator
from typing import Annotated

from feataudit.checks.base import Check, Context, Finding, verdict
from feataudit.documents.fields import PrivateText
from feataudit.sql.frame import Shown
from feataudit.text.words import count


class Sql(Check):
    """A query over the relation `data` returns no rows."""

    query: Annotated[PrivateText, "query"]
    """One SELECT that finds the rows at fault."""

    known_by = ("query",)

    def judge(self, ctx: Context) -> Iterator[Finding]:
        query = ctx.data.subquery(self.query.strip().strip(";"))
        columns = ctx.data.everything(for_spec_sql=True)

        def over(data: str, items: str) -> str:
            return f"WITH data AS ({data})\nSELECT {items} FROM {query.sql}"

        def shown(show: Shown) -> str:
            show.zoned |= query.zoned
            return over(show.select_as(ctx.frame, columns), "count(*)")

        rows = ctx.frame.select_as(columns)
        counted = over(rows, "count(*)")
        ctx.data.refuse_hidden_overflow(counted)
        found = int(ctx.data.value(counted))
        yield Finding(
            verdict(not found),
            f"the query returns {count(found, 'row')}",
            "Fix the data, or change the query.",
            observed=found,
            expected="0 rows",
            n=ctx.data.rows,
            sql=shown,
            failing_rows=lambda: over(rows, "*"),
        )
