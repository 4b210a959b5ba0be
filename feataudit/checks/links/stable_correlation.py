from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from feataudit.checks.base import ColumnCheck, Context, Finding, verdict
from feataudit.documents.fields import Fraction, Text
from feataudit.measure import queries
from feataudit.measure.links import MIN_ROWS, Link
from feataudit.measure.methods.base import Method
from feataudit.sql.frame import Shown
from feataudit.stats.significance import holm
from feataudit.table.columns import Column
from feataudit.text import words


class StableCorrelation(ColumnCheck):
    """The correlation with the target holds within segments: no interaction, no Simpson's paradox."""

    by: Annotated[Text, "segments"]
    """A name under `segments`."""
    max_p: Fraction = 0.05
    """A segment of the opposite sign fails when its Holm-adjusted p is under this."""
    max_spread: float | None = Field(None, ge=0, le=2)
    """The most that the segments' r may span."""

    uses_target = True

    def measure_ahead(self, ctx: Context, columns: Sequence[Column]) -> None:
        numbers, rows, target = [column for column in columns if column.number], ctx.data.on(ctx.frame), ctx.data.target
        if numbers and target.number:
            rows.to(target, numbers)
            rows.by_segment(numbers, target, ctx.data.segmentation(self.by, ctx.frame).key)

    def judge(self, ctx: Context) -> Iterator[Finding]:
        column, target, method = ctx.column, ctx.data.target, ctx.data.method
        for side in (column, target):
            side.numeric("stable_correlation")
        rows, split = ctx.data.on(ctx.frame), ctx.data.segmentation(self.by, ctx.frame)
        (whole,) = rows.correlate([(column, target)])
        if whole.r is None:
            yield Finding("fail", whole.describe(), f"Check that {column.name} is filled and varies.", n=whole.n)
            return
        measured = dict(zip(*rows.by_segment([column], target, split.key)[0], strict=True))
        links = {s.segment: rows.link(column, target, measured[s.segment]) for s in split.segments if s.n}
        corrected = rows.correct_sparse_p(target, [(column, link) for link in links.values()])
        links = dict(zip(links, corrected, strict=True))
        r = {label: link.r for label, link in links.items() if link.r is not None}
        adjusted = dict(zip(r, holm([links[label].p or 0 for label in r]), strict=True))
        spread = round(max(r.values()) - min(r.values()), 12) if r else None

        turned = [label for label in r if (r[label] < 0 if whole.r >= 0 else r[label] > 0)]
        problems = [
            f"the sign turns in {split.format_label(label)} ({r[label]:+.3f}, adjusted {words.p_is(adjusted[label])})"
            for label in turned
            if adjusted[label] < self.max_p
        ]
        if self.max_spread is not None and spread is not None and spread > self.max_spread:
            problems.append(f"r spans {words.beside(spread, self.max_spread, signed=False)}, limit {self.max_spread:g}")

        each = words.listing(f"{split.format_label(label)} {_in_brief(link)}" for label, link in links.items())
        status, message = verdict(not problems), f"{whole.r:+.2f} overall; by {self.by}: {each}"
        if problems:
            message = f"{words.listing(problems, 3)}; {message}"
        elif not self._could_fail([links[label].n for label in r], whole.n, method):
            status, message = "skipped", f"the segments are too small or too few for this check to fail; {message}"

        def query(show: Shown) -> str:
            by_segment = queries.correlation(show, ctx.frame, column, target, method, split.key)
            return f"SELECT max(r) - min(r) AS spread FROM (\n{by_segment}\n)"

        yield Finding(
            status,
            message,
            f"The effect of {column.name} depends on {self.by}. Add the interaction, or model the segments apart.",
            observed=spread,
            expected="one sign" if self.max_spread is None else f"one sign, spread ≤ {self.max_spread:g}",
            p_value=min((adjusted[label] for label in r if r[label] * whole.r < 0), default=None),
            n=whole.n,
            sql=query,
        )

    def _could_fail(self, sizes: list[int], rows: int, method: Method) -> bool:
        if self.max_spread is not None and len(sizes) > 1:
            return True
        return any(n < rows and method.smallest_p(n) * len(sizes) < self.max_p for n in sizes)


def _in_brief(link: Link) -> str:
    if link.r is not None:
        return f"{link.r:+.2f}"
    return "too few rows" if link.n < MIN_ROWS else "constant"
