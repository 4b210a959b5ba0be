from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from feataudit.checks.base import ColumnNames, Context, Filtered, Finding, verdict
from feataudit.checks.rows._shared import require_values
from feataudit.sql.frame import Term
from feataudit.table.counts import Tally, rows_where
from feataudit.text.words import count


class UniqueKey(Filtered):
    """No two rows agree in all of these columns. As in dbt-utils, two missing values agree."""

    columns: Annotated[ColumnNames, Field(min_length=1)]
    """The columns that together identify a row."""

    known_by = ("columns",)

    def counts(self, ctx: Context) -> list[Tally]:
        return [rows_where(ctx.condition)]

    def judge(self, ctx: Context) -> Iterator[Finding]:
        (rows,) = ctx.data.count(*self.counts(ctx))
        require_values(ctx, rows)
        columns = [ctx.data.column(name) for name in self.columns]
        parts = {f"k{index}": column.value for index, column in enumerate(columns)}

        def repeated(select: str) -> str:
            groups = f"SELECT count(*) AS n FROM ({select}) GROUP BY {', '.join(parts)} HAVING count(*) > 1"
            return f"SELECT count(*), sum(n) FROM ({groups})"

        ((keys, copies),) = ctx.data.query(repeated(ctx.frame.select(**parts)))
        key = f"({', '.join(column.name for column in columns)})"
        message = f"{key} is different in all {count(rows, 'row')}"
        if keys:
            message = f"{count(keys, 'repeated key')} {key} in {copies:,} of {count(rows, 'row')}, limit 0"
        yield Finding(
            verdict(not keys),
            message,
            "Remove the duplicates; a join that fans out is the usual cause.",
            observed=keys,
            expected="0 repeated keys",
            n=rows,
            sql=lambda show: repeated(show.select(ctx.frame, **parts)),
            failing_rows=lambda: _rows_that_repeat(ctx, list(parts.values())),
        )


def _rows_that_repeat(ctx: Context, key: list[Term]) -> str:
    columns = ctx.data.everything()
    copies = Term.over(f"count(*) OVER (PARTITION BY {', '.join(part.sql for part in key)})", *key)
    names = ", ".join(ctx.frame.dialect.name(name) for name, _ in columns)
    return f"SELECT {names} FROM ({ctx.frame.select_as([*columns, ('_copies', copies)])}) WHERE _copies > 1"
