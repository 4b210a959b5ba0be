from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import field_validator

from feataudit.checks.base import Context, Filtered, Finding, verdict
from feataudit.checks.rows._shared import require_values
from feataudit.documents.fields import Text
from feataudit.errors import FeatauditError
from feataudit.sql.frame import Shown, Term, all_of, is_present
from feataudit.table.counts import Tally, rows_where
from feataudit.text import durations
from feataudit.text.words import count

_AHEAD = timedelta(hours=14)
"""No time zone is further ahead of UTC. A later time, such as 9999-12-31, would keep a table fresh for ever."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Freshness(Filtered):
    """The newest row is recent. `--now` sets the present."""

    column: Annotated[Text, "column"]
    """A column of dates or times."""
    max_age: Text
    """Such as `2 days` or `36 hours`."""

    known_by = ("column",)

    @field_validator("max_age")
    @classmethod
    def _a_duration(cls, text: str) -> str:
        durations.seconds_in(text)
        return text

    def counts(self, ctx: Context) -> list[Tally]:
        """The rows, those with a time, those with one that is not in the future, and the last of those times."""
        seconds, horizon = self._seconds(ctx), ctx.now.timestamp() + _AHEAD.total_seconds()
        is_past = all_of(ctx.condition, Term.over(f"{seconds.sql} <= {horizon!r}", seconds))
        timed = rows_where(ctx.condition, is_present(seconds))
        return [rows_where(ctx.condition), timed, rows_where(is_past), Tally("max({0})", seconds, is_past)]

    def judge(self, ctx: Context) -> Iterator[Finding]:
        *tallies, latest = self.counts(ctx)
        rows, timed, past = ctx.data.count(*tallies)
        require_values(ctx, rows)
        name, now, expected = ctx.data.column(self.column).name, ctx.now.timestamp(), f"at most {self.max_age} old"
        if not timed:
            raise FeatauditError(f"{name} has no values, so nothing was checked. Fill it, or remove the check.")
        (newest,) = ctx.data.figures(ctx.data.frame, [latest])
        if newest is None:
            message = f"all {count(timed, 'value')} of {name} are after now ({_spelt(ctx.now)})"
            yield Finding("fail", message, "Check the column, its date_format, and --now.", expected=expected, n=timed)
            return
        age, time = now - newest, latest.counted
        message = (
            f"the newest {name} is {durations.spelt(abs(age))} {'old' if age >= 0 else 'ahead'}, limit {self.max_age}: "
            f"{_spelt(_EPOCH + timedelta(seconds=newest))}, and now is {_spelt(ctx.now)}"
        )
        if past < timed:
            message += f"; {count(timed - past, 'row')} in the future left out"

        def query(show: Shown) -> str:
            return f"SELECT CAST({now!r} AS DOUBLE) - max(t) AS age FROM ({show.select(ctx.data.frame, t=time)})"

        yield Finding(
            verdict(age <= durations.seconds_in(self.max_age)),
            message,
            "Check the step that loads the table. To judge it as at another time, give --now.",
            observed=age,
            expected=expected,
            n=timed,
            sql=query,
            failing_rows=ctx.failing(Term.over(f"{time.sql} = CAST('{newest!r}' AS DOUBLE)", time)),
        )

    def _seconds(self, ctx: Context) -> Term:
        column = ctx.data.column(self.column)
        if column.kind != "date":
            remedy = "Set its `type: date` or `date_format`, or derive a time from it."
            raise FeatauditError(column.doubt or f"{column.name} holds no dates. {remedy}")
        return Term.over(ctx.frame.dialect.seconds(column.value.sql), column.value)


def _spelt(time: datetime) -> str:
    """As `--now` takes it."""
    return time.isoformat(timespec="seconds").replace("+00:00", "Z")
