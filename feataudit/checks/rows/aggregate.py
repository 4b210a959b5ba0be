import math
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import FiniteFloat, model_validator

from feataudit.checks.base import Context, Filtered, Finding, verdict
from feataudit.documents.fields import PrivateText, Text
from feataudit.errors import EngineError, FeatauditError
from feataudit.sql.frame import Frame, ShownQuery, Term
from feataudit.table.counts import Figure, SqlAggregate, rows_where
from feataudit.text.words import apart, count, listing, one_line

_REMEDY = "Find what changed in the data, or change the bounds."


class Aggregate(Filtered):
    """A SQL aggregate is within bounds, over all the rows or in each segment."""

    sql: Annotated[PrivateText, "expression"]
    """One number from many rows, such as `avg(late)`."""
    min: FiniteFloat | None = None
    """The lowest value allowed."""
    max: FiniteFloat | None = None
    """The highest value allowed."""
    by: Annotated[Text | None, "segments"] = None
    """A name under `segments`. The bounds then hold in each."""

    known_by = ("sql", "by")

    @model_validator(mode="after")
    def _a_range(self) -> Self:
        if (self.min, self.max) == (None, None) or (self.min is not None and self._excess(self.min) > 0):
            raise ValueError("give min, max or both, with min not above max.")
        return self

    def counts(self, ctx: Context) -> list[Figure]:
        rows = rows_where(ctx.condition)
        return [rows] if self.by or self.where else [rows, self._aggregate(ctx)]

    def judge(self, ctx: Context) -> Iterator[Finding]:
        (rows,) = ctx.data.count(rows_where(ctx.condition))
        if not rows:
            raise FeatauditError("`where` matches no row, so nothing was checked. To count such rows, use row_count.")
        self._aggregate(ctx)  # whose faults need no other remedy
        try:
            yield self._in_segments(ctx, self.by, rows) if self.by else self._in_all(ctx, rows)
        except EngineError as error:
            remedy = "`sql` must be an aggregate that gives a number, such as avg(x) or avg(CAST(x = 'yes' AS INT))."
            raise FeatauditError(f"{error}\n{remedy}") from error

    def _in_all(self, ctx: Context, rows: int) -> Finding:
        (value,) = ctx.data.figures(ctx.frame, [aggregate := self._aggregate(ctx)])
        if value is None:
            raise FeatauditError(f"{one_line(self.sql)} has no value, so nothing was checked. Fill its columns.")
        select = ctx.frame.select_as(aggregate.inputs(ctx.frame))
        return Finding(
            verdict(self._excess(value) <= 0),
            f"{one_line(self.sql)} = {self._spelt(value)} on {count(rows, 'row')}, expected {self._expected}",
            _REMEDY,
            observed=value,
            expected=self._expected,
            n=rows,
            sql=self._query(ctx, ctx.frame),
            failing_rows=lambda: f"SELECT count(*) AS n, {aggregate.sql} AS value FROM ({select})",
        )

    def _in_segments(self, ctx: Context, by: str, rows: int) -> Finding:
        """It observes the segment that is furthest out of bounds, or nearest to that."""
        aggregate, dialect, split = self._aggregate(ctx), ctx.frame.dialect, ctx.data.segmentation(by, ctx.data.frame)
        select = ctx.frame.select_as([("_segment", key := split.key), *aggregate.inputs(ctx.frame)])
        each = f"SELECT _segment AS segment, count(*) AS n, {aggregate.sql} AS value FROM ({select}) GROUP BY _segment"
        values = {label: None if v is None or math.isnan(v) else v for label, _, v in ctx.data.query(each)}
        empty = [segment.segment for segment in split.segments if segment.segment not in values]
        # With no rows a count is still 0, and is judged. A mean is none.
        if empty and (of_none := ctx.data.figures(ctx.frame.where(Term("FALSE")), [aggregate])[0]) is not None:
            values |= dict.fromkeys(empty, of_none)
            each += "".join(f" UNION ALL SELECT {dialect.text(label)}, 0, {dialect.number(of_none)}" for label in empty)
            empty = []
        worst_first = sorted(values, key=lambda label: (-self._excess(values[label]), label))
        out = [label for label in worst_first if self._excess(values[label]) > 0]

        segments = f"{count(len(values), 'segment')} of {by}"
        listed = listing(
            f"{split.format_label(label)}: {self._spelt(values[label])}" for label in out or worst_first[:1]
        )
        message = f"{one_line(self.sql)} is {self._expected} in all {segments}; the nearest to a bound is {listed}"
        if out:
            message = f"{one_line(self.sql)} is out of bounds in {len(out):,} of {segments} ({listed})"
            message += f", expected {self._expected}"
        if empty:
            message += f"; not judged, as they have no rows: {listing(map(split.format_label, empty))}"
        # Stored failures are rows of the data, which the user asked for, so they have a rare segment's own value.
        rare_values = split.rare_values.items()
        branches = " ".join(f"WHEN {dialect.text(label)} THEN {dialect.text(value)}" for label, value in rare_values)
        label_sql = f"CASE _each.segment {branches} ELSE _each.segment END" if branches else "_each.segment"
        failing_segments = f"SELECT {label_sql} AS segment, n, value FROM ({each}) AS _each"
        return Finding(
            verdict(not out),
            message,
            _REMEDY,
            observed=values[worst_first[0]],
            expected=self._expected,
            n=rows,
            sql=self._query(ctx, ctx.frame.where(Term.over(f"{key.sql} = {dialect.text(worst_first[0])}", key))),
            failing_rows=lambda: f"{failing_segments} WHERE _each.segment IN ({dialect.texts(out)})",
        )

    def _aggregate(self, ctx: Context) -> SqlAggregate:
        return SqlAggregate(ctx.data.condition(self.sql, ctx.condition))

    def _query(self, ctx: Context, frame: Frame) -> ShownQuery:
        aggregate = self._aggregate(ctx)
        return lambda show: f"SELECT {aggregate.sql} FROM ({show.select_as(frame, aggregate.inputs(frame))})"

    def _excess(self, value: float | None) -> float:
        """How far it is out of bounds. The last digits of a sum of fractions depend on the order of the rows."""
        if value is None or math.isinf(value):
            return math.inf
        if not value.is_integer():
            value = next((b for b in (self.min, self.max) if b and math.isclose(value, b, rel_tol=1e-11)), value)
        under = -math.inf if self.min is None else self.min - value
        return max(under, -math.inf if self.max is None else value - self.max)

    def _spelt(self, value: float | None) -> str:
        return "no value" if value is None else apart(value, self.min, self.max)

    @property
    def _expected(self) -> str:
        bounds = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{side} {bound:,.15g}" for side, bound in bounds if bound is not None)
