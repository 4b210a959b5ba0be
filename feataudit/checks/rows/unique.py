from collections.abc import Iterator, Sequence

from feataudit.checks.base import ColumnCheck, Context, Finding, verdict
from feataudit.checks.rows._shared import require_values
from feataudit.sql.frame import Term, is_present
from feataudit.table.columns import Column
from feataudit.text.words import count


class Unique(ColumnCheck):
    """No value occurs twice. As in dbt, missing values do not count, and a repeated value counts once."""

    def measure_ahead(self, ctx: Context, columns: Sequence[Column]) -> None:
        ctx.data.on(ctx.frame).repeats(columns)

    def judge(self, ctx: Context) -> Iterator[Finding]:
        value, frame = ctx.column.value, ctx.frame.where(is_present(ctx.column.value))
        select, rows = frame.select(v=value), ctx.data.on(ctx.frame)
        counted = f"SELECT sum(n), count_if(n > 1) FROM (SELECT count(*) AS n FROM ({select}) GROUP BY v)"
        values, found = (int(figure or 0) for figure in rows.repeats([ctx.column])[0] or ctx.data.query(counted)[0])
        require_values(ctx, rows.rows, values)
        yield Finding(
            verdict(not found),
            f"{count(found, 'repeated value')} in {count(values, 'row')}",
            "Remove the duplicates; a join that fans out is the usual cause.",
            observed=found,
            expected="0 repeated values",
            n=values,
            sql=lambda show: f"SELECT count(*) FROM ({_repeated(show.select(frame, v=value))})",
            failing_rows=ctx.failing(Term.over(f"{value.sql} IN ({_repeated(select)})", value)),
        )


def _repeated(rows: str) -> str:
    return f"SELECT v FROM ({rows}) GROUP BY v HAVING count(*) > 1"
