from collections.abc import Iterator
from typing import Annotated

from feataudit.baseline.states import Standing
from feataudit.checks.acceptable import AcceptableCheck, Observation
from feataudit.checks.base import ColumnNames, Context, Finding
from feataudit.checks.changes._shared import dividers
from feataudit.documents.fields import Fraction, Text
from feataudit.errors import FeatauditError
from feataudit.measure.overlaps import Overlapping, count_copied_rows, early_rows, shared_keys, shared_rows
from feataudit.stats.significance import CHANCE, more_common_p
from feataudit.text.words import count, fold, listing, percent

_GROWTH = 1.1
_MIN_COPIED_ROWS = 3
"""One or two distinct rows may be placeholders, such as all zeros or all nulls, which any sample repeats."""
_REMEDIES = {
    "key": "Split by the key, so that each falls on one side.",
    "rows": "Remove the copies from one side, or drop duplicates before the split.",
    "time": "Split by time, so that the model learns from nothing later than what it is tested on.",
}


class Overlap(AcceptableCheck):
    """The table shares no key, or no whole row, with the reference, and starts after the reference ends."""

    key: ColumnNames = ()
    """The columns that identify a row or its owner. Default: whole rows of features are compared."""
    time: Annotated[Text | None, "column"] = None
    """A date or a number. Every row's must be after the reference's last."""
    max_fraction: Fraction = 0.0
    """The share of rows whose key, or whole row, may be in the reference too."""

    concern = "leak"
    needs_reference = True
    names_features = False

    @property
    def expected(self) -> str:
        return f"at most {self.max_fraction * 100:g}% of rows" if self.max_fraction else "0 rows"

    def judge(self, ctx: Context) -> list[Finding]:
        message = "; ".join(seen.message for seen in self._observations(ctx))
        return self.against_baseline(ctx) or [Finding("pass", message, expected=self.expected, n=ctx.data.rows)]

    def over_limit(self, ctx: Context) -> list[Observation]:
        return [seen for seen in self._observations(ctx) if seen.standing == "over"]

    def is_worse(self, accepted: float, now: float) -> bool:
        return round(now, 6) > _GROWTH * accepted  # as it is stored

    def spell(self, value: float) -> str:
        return f"{percent(value, 1)} of the rows"

    def remedy(self, ctx: Context, names: tuple[str, ...]) -> str:
        return f"{_REMEDIES[names[0]]} --store-failures keeps the rows."

    def _observations(self, ctx: Context) -> Iterator[Observation]:
        yield self._of_keys(ctx) if self.key else self._of_rows(ctx)
        if self.time:
            found, first, last = ctx.data.once(early_rows, self.time)
            name = ctx.data.column(self.time).name
            message = f"{name} starts at {first}, and the reference ends at {last}"
            if found.rows:
                message = f"{found.rows:,} of {count(found.of, 'row')} are not after the reference: {message}"
            yield _observation(ctx, "time", found, message, is_over=found.rows > 0)

    def _of_keys(self, ctx: Context) -> Observation:
        found, keys = ctx.data.once(shared_keys, self.key)
        names = listing(ctx.data.column(name).name for name in self.key)
        message = f"{found.rows:,} of {count(found.of, 'row')} have a key ({names}) that the reference has too"
        if found.rows:
            message += f": {count(keys, 'different key')}"
        return _observation(ctx, "key", found, message, is_over=found.rows > self.max_fraction * ctx.data.rows)

    def _of_rows(self, ctx: Context) -> Observation:
        """A fresh row is found in the reference about as often as one of its own rows is found among the others."""
        assert ctx.data.reference
        reference, skipped = ctx.data.reference(), {*dividers(ctx.data), fold(self.time or "")}
        names = tuple(c.name for c in ctx.data.all_features if c.type != "other" and fold(c.name) not in skipped)
        names = tuple(filter(reference.has_column, names))
        if not any(ctx.data.state(ctx.data.column(name)) not in ("empty", "constant") for name in names):
            raise FeatauditError("the two tables share no feature that varies, so no rows were compared. Give a `key`.")
        found, twins = ctx.data.once(shared_rows, names)
        message = f"{found.rows:,} of {count(found.of, 'row')} are in the reference too"
        message += f", by {count(len(names), 'feature')}"
        each = 2 if twins else 1  # twins come two at a time, so they are half as much evidence
        p = more_common_p(found.rows // each, -(-found.of // each), twins // each, -(-reference.rows // each))
        excess = found.rows / found.of - twins / reference.rows
        is_over = excess > self.max_fraction and p < CHANCE
        if twins:
            message += f"; {percent(twins, reference.rows)} of its own rows have a twin"
        if twins and found.rows and not is_over:
            # The twins may themselves be copies, as after oversampling, and then they are no measure of chance.
            copied_count, copied_p = _test_copied_rows(ctx, names)
            copied_count = min(copied_count, found.rows)
            if copied_count > self.max_fraction * found.of and copied_p < CHANCE:
                is_over = True
                p = copied_p
                message += f", but {copied_count:,} of the shared rows are too distinctive to repeat by chance"
        return _observation(ctx, "rows", found, message, is_over)._replace(p_value=p)


def _test_copied_rows(ctx: Context, names: tuple[str, ...]) -> tuple[int, float]:
    """Return the number of rows that match an identifiable row of the reference, and the Poisson p of those matches."""
    from scipy.special import gammainc

    copied = ctx.data.once(count_copied_rows, names)
    if copied.distinct_count < _MIN_COPIED_ROWS:
        return copied.row_count, 1.0
    return copied.row_count, float(gammainc(copied.distinct_count, copied.expected_count))


def _observation(ctx: Context, about: str, found: Overlapping, message: str, is_over: bool) -> Observation:
    standing: Standing = "over" if is_over else "under"
    return Observation(
        (about,),
        message,
        found.rows,
        found.of,
        standing=standing,
        sql=found.query,
        failing_rows=lambda: ctx.failing(found.test())(),
        share=found.rows / found.of,
    )
