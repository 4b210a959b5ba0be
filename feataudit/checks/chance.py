"""What a fresh sample of the same data may do to a feature or a pair, by what is known of them from before."""

import math
from collections.abc import Mapping

from feataudit.baseline.entries import FEW_ROWS
from feataudit.checks.base import Context
from feataudit.measure.links import CRAMER, ETA, MIN_ROWS, Link
from feataudit.measure.profiles import least_clear
from feataudit.profiles import likeness
from feataudit.profiles.calendar import has_moved_on
from feataudit.profiles.links import Sample, change_p, leverage
from feataudit.profiles.profile import Profile
from feataudit.stats.significance import CHANCE, more_common_p
from feataudit.table.columns import Column
from feataudit.text.words import fold

_MIN_FADE_P = 0.01
"""A column is constant by chance only if Fisher's test gives at least this p, so that small tables can still fail."""


def level(ctx: Context) -> float:
    """A p under this is beyond chance, with all the columns taken together."""
    return CHANCE / max(len(ctx.data.all_features) + ctx.data.has_target, 1)


def stored_profile(ctx: Context, column: Column) -> Profile | None:
    return ctx.baseline.profile(column.name) if ctx.baseline else None


def faded(ctx: Context, column: Column, then: Profile | None) -> bool:
    """Whether it no longer varies only because rare values did not come up, or because a calendar moved on."""
    has_lost_rare_values = then is not None and _could_be_constant(ctx, then) and is_as_it_was(ctx, column, then)
    return has_lost_rare_values or is_a_later_time(ctx, column, then)


def _could_be_constant(ctx: Context, previous: Profile) -> bool:
    """Return whether so few rows of `previous` differed from its mode that today's sample could have none."""
    if likeness.was_rare(previous):
        return True
    sketch = previous.sketch
    mode_count = sketch.top if sketch.other < sketch.n else 0
    return more_common_p(sketch.n - mode_count, previous.rows, 0, ctx.data.rows) >= _MIN_FADE_P


def is_undefined_by_chance(ctx: Context, column: Column, previous: Profile | None) -> bool:
    """Return whether an unchanged `column` could lack an r with the target in a fresh sample.

    Either its rare values did not occur, or its few filled rows are too few or miss a rare value of the target.
    """
    if faded(ctx, column, previous):
        return True
    link = ctx.data.links[column]
    if ctx.data.state(column) != column.type or not is_as_it_was(ctx, column, previous):
        return False
    target = ctx.data.profiles.of([ctx.data.target])[0].sketch
    if not target.n or target.top == target.n:
        return False
    # The expected count also shows where the column's rows and the target's no longer coincide.
    expected_row_count = ctx.data.present[column] * target.n / ctx.data.rows
    if link.n < MIN_ROWS or link.n == column.distinct:
        return expected_row_count < FEW_ROWS
    return (target.top / target.n) ** link.n >= level(ctx)


def link_change_p(
    ctx: Context, sides: Mapping[Column, Profile | None], was: Sample, now: Link, least: float = 0.0
) -> float:
    """`sides` has the two columns, each with its earlier profile. Each has a leverage of at least `least`."""
    leverages = [
        max(found, least) for found in map(leverage, sides.values(), ctx.data.profiles.of(list(sides)), strict=True)
    ]
    error_of, variance = now.statistic.standard_error, _by_levels(ctx, list(sides), now, was.n)
    p = change_p(was, Sample(now.r or 0, now.n), leverages, error_of, variance)
    if now.sparse_null is None:
        return p
    # On sparse data, one row of a rare value in a rare level moves r² further than any normal error allows.
    null = now.sparse_null
    if abs(was.r) > now.size:  # Such rows only raise r², so the sample with the higher r sets the noise.
        null = null.rescale_statistic(_estimate_noise_ratio(ctx, sides, was, now))
    return max(p, null.compute_p(null.mean + abs(now.size**2 - was.r**2)))


def _estimate_noise_ratio(ctx: Context, sides: Mapping[Column, Profile | None], was: Sample, now: Link) -> float:
    """Return how much more one row could move r² in the earlier sample than today, and at least 1.

    A row's effect is inversely proportional to the number of rows that differ from a column's mode.
    """
    ratios = [1.0, now.n / max(was.n, 1)]
    for previous, current in zip(sides.values(), ctx.data.profiles.of(list(sides)), strict=True):
        if previous and previous.sketch.top < previous.sketch.n:
            ratios.append((current.sketch.n - current.sketch.top) / (previous.sketch.n - previous.sketch.top))
    return max(ratios)


def _by_levels(ctx: Context, sides: list[Column], link: Link, rows_then: int) -> float:
    """The variance that categories add to the difference of two r²."""
    if not (categories := sorted((side for side in sides if not side.number), key=lambda side: side.distinct)):
        return 0.0
    freedom = categories[-1].distinct - 1
    if min(link.n, rows_then) <= freedom:
        return math.inf
    variance = sum(2 * freedom / (n * (n - freedom)) for n in (link.n, rows_then))
    if not link.signed and link.statistic is not ETA:  # V² is a mean over one side's levels, however few their rows
        levels = ctx.data.profiles.of([categories[0 if link.statistic is CRAMER else -1]])[0].sketch.common(1)
        variance += (
            sum(0.25 / rows for rows in levels.values()) / max(len(levels) - 1, 1) ** 2 * (1 + link.n / rows_then)
        )
    return variance


def is_as_it_was(ctx: Context, column: Column, then: Profile | None) -> bool:
    return then is not None and likeness.same_p(then, ctx.data.profiles.of([column])[0]) >= level(ctx)


def is_a_later_time(ctx: Context, column: Column, then: Profile | None) -> bool:
    return then is not None and has_moved_on(column.name, then.sketch, ctx.data.profiles.of([column])[0].sketch)


def at_most_then(ctx: Context, a: Column, b: Column, shared: int) -> float:
    """A bound on the |r| that two numbers had in the baseline, since their profiles name their closest partners."""
    target = fold(ctx.data.target.name) if ctx.data.has_target else None

    def sizes(column: Column) -> dict[str, float] | None:
        if (profile := stored_profile(ctx, column)) is None or not column.number:
            return None
        return {fold(partner.name): abs(partner.r) for partner in profile.partners if fold(partner.name) != target}

    first, second = sizes(a), sizes(b)
    if first is None or second is None:
        return math.inf
    unlisted = min(min(side.values(), default=float(least_clear(shared))) for side in (first, second))
    return first.get(fold(b.name)) or second.get(fold(a.name)) or unlisted
