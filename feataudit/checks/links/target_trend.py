from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import model_validator

from feataudit.checks.base import ColumnCheck, Context, Finding, verdict
from feataudit.documents.fields import Text
from feataudit.errors import FeatauditError
from feataudit.results.charts import Trend
from feataudit.sql.frame import Shown
from feataudit.table.options import Edges, SegmentOptions
from feataudit.table.segments import MISSING, OUTSIDE
from feataudit.text import words


class TargetTrend(ColumnCheck):
    """The target's mean moves one way from each non-empty bucket to the next."""

    direction: Literal["increasing", "decreasing"]
    """The way that it moves."""
    bins: Edges | None = None
    """Edges along this column, as for a segment."""
    by: Annotated[Text | None, "segments"] = None
    """A name under `segments`, in place of `bins`."""

    uses_target = True

    @model_validator(mode="after")
    def _has_buckets(self) -> Self:
        if (self.bins is None) == (self.by is None):
            raise ValueError("give either bins or by.")
        return self

    def judge(self, ctx: Context) -> Iterator[Finding]:
        data, name = ctx.data, ctx.column.name
        if not (data.target.number and data.target.signed):
            raise FeatauditError(f"the classes of {data.target.name} have no mean. Set `positive` on the target.")
        if self.by:
            found = data.segmentation(self.by, ctx.frame)
        else:
            found = data.segmentation(name, ctx.frame, SegmentOptions(column=name, bins=self.bins))
        means = {s.segment: s.target_mean for s in found.segments if s.target_mean is not None}
        means = {label: mean for label, mean in means.items() if label not in (MISSING, OUTSIDE)}
        if len(means) < 2 or not data.on(ctx.frame).summaries([data.target])[0].deviation:
            raise FeatauditError("a trend needs two buckets with rows, and a target that varies. Change the buckets.")
        if not found.ordered:
            raise FeatauditError(f"the segments of {self.by} have no order. Give their column `levels`.")

        way = 1 if self.direction == "increasing" else -1
        steps = [(way * (means[b] - means[a]), a, b) for a, b in pairwise(means)]
        step, low, high = min(steps)
        against = tuple(b for size, _, b in steps if size < -1e-12 * max(map(abs, means.values())))
        passed = not against
        spelt = (f"{found.format_label(label)} {found.format_mean(label, mean)}" for label, mean in means.items())
        message = f"mean {data.target.name}: " + words.listing(spelt, 8)
        if outside := sum(s.n for s in found.segments if s.segment == OUTSIDE):
            message += f"; {words.count(outside, 'row')} outside the bins"

        def sql(show: Shown) -> str:
            dialect = ctx.frame.dialect
            rows, text = show.select(ctx.frame, label=found.key, y=data.target.present(dialect)), dialect.text
            return (
                f"SELECT avg(y) FILTER (WHERE label = {text(high)}) - avg(y) FILTER (WHERE label = {text(low)}) "
                f"AS step FROM ({rows})"
            )

        if not passed:
            change = "falls" if way > 0 else "rises"
            message = f"it {change} from {found.format_label(low)} to {found.format_label(high)}; {message}"
        # With the other bucket's mean, the step would give away the mean of a small bucket.
        is_step_public = found.is_mean_public(low) and found.is_mean_public(high)
        yield Finding(
            verdict(passed),
            message,
            "Look at the rows of those two buckets. If the change is real, update the spec.",
            observed=way * step if is_step_public else None,
            expected=self.direction,
            n=sum(s.n for s in found.segments if s.segment in means),
            sql=sql if is_step_public else None,
            trend=Trend(found.shown, self.direction, against),
        )
