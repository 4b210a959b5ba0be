from collections.abc import Iterator, Sequence

from pydantic import Field

from feataudit.baseline.entries import FEATURES, KnownFeature, Measurement
from feataudit.checks import chance, retyping
from feataudit.checks.base import Context, Finding
from feataudit.checks.changes._shared import Comparison, against
from feataudit.checks.measurements import feature_today
from feataudit.errors import FeatauditError
from feataudit.measure.measures import Measures
from feataudit.profiles.links import Sample
from feataudit.profiles.profile import Profile
from feataudit.sql.frame import Shown
from feataudit.table.columns import Column
from feataudit.text import words


class Drift(Comparison):
    """No feature's r with the target has moved from the baseline's, or the reference's, by much and beyond chance."""

    max_change: float = Field(0.1, ge=0, le=2)
    """How far r may move."""

    concern = "move"
    uses_target = True
    accepted_by_name = True
    sections = (FEATURES,)

    def measure(self, ctx: Context, reference: Measures) -> Iterator[Measurement]:
        if not reference.has_target:
            raise FeatauditError(
                f"drift needs {ctx.data.target.name} in the reference too. Add it, or remove the check."
            )
        return (feature_today(reference, column, {}) for column in reference.all_features)

    def compare(self, ctx: Context, earlier: Sequence[Measurement]) -> list[Finding]:
        moves = (self._moved(ctx, column, known) for column, known in self._compared(ctx, earlier).items())
        return sorted(filter(None, moves), key=lambda finding: (-abs(finding.observed or 0), finding.features))

    def all_clear(self, ctx: Context, earlier: Sequence[Measurement]) -> Finding:
        if not (compared := self._compared(ctx, earlier)):
            refresh = f"{ctx.commands.take_one(ctx.planned.id, ())} --refresh"
            remedy = "Check that both are filled." if ctx.data.reference else f"Run: {refresh}"
            raise FeatauditError(f"{against(ctx)} has no r for any of today's features. {remedy}")
        message = f"none of {words.count(len(compared), 'feature')} moved by over {self.max_change:g} and beyond chance"
        return Finding("pass", message, expected=self._expected)

    def _compared(self, ctx: Context, earlier: Sequence[Measurement]) -> dict[Column, KnownFeature]:
        skipped = self.skipped(ctx)
        known = (
            e for e in earlier if isinstance(e, KnownFeature) and e.r is not None and e.key.names[0] not in skipped
        )
        return {column: entry for entry in known if (column := ctx.data.feature(entry.name)) and column.audited}

    def _moved(self, ctx: Context, column: Column, known: KnownFeature) -> Finding | None:
        link, today = ctx.data.links[column], ctx.data.link_query(column)
        if link.r is not None and self._is_within_limit(link.r - (known.r or 0.0)):
            return None
        sides = {side: _profile_then(ctx, side) for side in (column, ctx.data.target)}
        was = Sample(retyping.convert_target_r(ctx, known, sides, link), known.n or 0)
        change = None if link.r is None else round(link.r - was.r, 12)
        if change is not None and self._is_within_limit(change):
            return None
        p = None if change is None else chance.link_change_p(ctx, sides, was, link)
        may_be_chance = (
            chance.is_undefined_by_chance(ctx, column, sides[column]) if p is None else p >= chance.level(ctx)
        )
        if may_be_chance or chance.is_a_later_time(ctx, column, sides[column]):
            return None

        def query(show: Shown) -> str | None:
            sql = today(show)
            return sql and f"SELECT r - ({was.r}) AS change FROM (\n{sql}\n)"

        return Finding(
            "fail",
            f"{link.describe()}, was {was.r:{'+' if link.signed else ''}.3f} on {was.n:,}; limit {self.max_change:g}",
            f"Find what changed in {column.name} or {ctx.data.target.name}.",
            features=(column.name,),
            then_and_now=None if link.r is None else (was.r, link.r),
            observed=change,
            expected=self._expected,
            p_value=p,
            n=link.n,
            sql=query,
            entry=_measure_feature(ctx, column),
        )

    def _is_within_limit(self, change: float) -> bool:
        return round(abs(change), 5) <= self.max_change  # The baseline holds six decimals.

    @property
    def _expected(self) -> str:
        return f"change ≤ {self.max_change:g}"


def _measure_feature(ctx: Context, column: Column) -> KnownFeature:
    """Return today's entry for `column`. Accepting drift does not change whether the feature is selected."""
    entry = feature_today(ctx.data, column, ctx.advice)
    stored = ctx.baseline.feature(column.name) if ctx.baseline else None
    return entry._replace(selected=stored.selected) if stored else entry


def _profile_then(ctx: Context, column: Column) -> Profile | None:
    if ctx.data.reference is None:
        return chance.stored_profile(ctx, column)
    reference = ctx.data.reference()
    return reference.profiles.outlines([reference.column(column.name)])[0]
