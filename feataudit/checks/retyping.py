"""Columns whose inferred type differs between two samples of the same data, and the effect on their correlations.

Text is a number with two distinct values, a category with three, and free text with nearly one for each row. A single
row can therefore change the type, and with it the statistic.
"""

import math
from collections.abc import Mapping

from feataudit.baseline.entries import KnownFeature
from feataudit.checks import chance
from feataudit.checks.base import Context
from feataudit.limits import MAX_CATEGORY_DISTINCT_RATE
from feataudit.measure.links import CRAMER, Link
from feataudit.profiles import breaks
from feataudit.profiles.links import count_levels, has_classes
from feataudit.profiles.profile import Profile
from feataudit.stats.significance import other_share_p
from feataudit.stats.sketch import Levels, is_known
from feataudit.table.columns import Column

_MAX_RARE_LEVELS = 2
"""The number of rare levels that may come or go between two samples, for which Cramér's V is rescaled."""


def is_retyped_by_chance(ctx: Context, column: Column) -> bool:
    """Return whether `column` has another type than in the baseline, although its values have not changed."""
    known = ctx.baseline.feature(column.name) if ctx.baseline else None
    previous = chance.stored_profile(ctx, column)
    if known is None or previous is None or known.type == (column.type if column.audited else "ignored"):
        return False
    if known.type == "ignored":
        return column.type == "category" and _is_near_text_threshold(ctx, column, previous)
    if not column.audited:
        return known.type == "category" and column.type == "text" and _is_near_text_threshold(ctx, column, previous)
    return known.measured.audited and chance.is_as_it_was(ctx, column, previous)


def _is_near_text_threshold(ctx: Context, column: Column, previous: Profile) -> bool:
    """Return whether today's rate of repeated values is consistent with the threshold that the column crossed."""
    (current,) = ctx.data.profiles.of([column])
    if not previous.sketch.n or previous.holds_dates:
        return False
    type_change = None if column.audited else breaks.of_type(previous, current, column.note)
    if type_change and type_change.p < chance.level(ctx):
        return False
    rows = ctx.data.frame.select(v=column.written)
    repeat_count = int(ctx.data.value(f"SELECT count(v) - count(DISTINCT v) FROM ({rows})"))
    threshold_count = round((1 - MAX_CATEGORY_DISTINCT_RATE) * previous.sketch.n)
    return other_share_p(repeat_count, current.sketch.n, threshold_count, previous.sketch.n) >= chance.level(ctx)


def convert_target_r(ctx: Context, known: KnownFeature, profiles: Mapping[Column, Profile | None], link: Link) -> float:
    """Return the earlier r of `known` on the scale of the statistic that `link` has today.

    `profiles` maps the feature and then the target to their earlier profiles.
    """
    feature, target = profiles
    r = known.r or 0.0
    previous_categories = {
        feature: known.type == "category",
        target: _is_previous_category(ctx, target, profiles[target]),
    }
    is_previous_signed = not any(previous_categories.values())
    if is_previous_signed and link.signed:
        return r
    if is_previous_signed or link.signed:
        number = next((side for side in profiles if side.number and not previous_categories[side]), None)
        factor = _get_flag_factor(ctx, number) if number else 1.0
        return math.copysign(min(abs(r) * factor if link.signed else abs(r) / factor, 1.0), link.r or 0.0)

    # Cramér's V² is φ² over the smaller number of levels less one, and a rare level changes only that divisor.
    previous_counts = [count_levels(profile) for profile in profiles.values() if profile]
    previous_divisor = min(previous_counts, default=0) - 1 if all(previous_categories.values()) else 1
    divisor = min(feature.distinct, target.distinct) - 1 if link.statistic is CRAMER else 1
    if min(divisor, previous_divisor) < 1 or abs(divisor - previous_divisor) > _MAX_RARE_LEVELS:
        return r
    rescaled = min(r * math.sqrt(previous_divisor / divisor), 1.0)
    return min(r, rescaled, key=lambda candidate: abs(candidate - link.size))


def _is_previous_category(ctx: Context, target: Column, previous: Profile | None) -> bool:
    """Return whether the target was a category. Only its profile is stored, and not its type."""
    if previous is None or (not is_known(previous.sketch) and previous.sketch.other == previous.sketch.n):
        return not target.number
    if not target.number:
        return has_classes(previous)
    is_ordinal = len(target.levels) > 2
    (current,) = ctx.data.profiles.of([target])
    is_text = isinstance(current.sketch, Levels)
    return has_classes(previous) and not is_ordinal and not (is_text and has_classes(current))


def _get_flag_factor(ctx: Context, number: Column) -> float:
    """Return the audit's r between `number` and a flag, as a multiple of their correlation ratio."""
    if ctx.data.method.screen_is_r:
        return 1.0
    # Kendall's tau-b and Spearman's r with a flag are both Mann and Whitney's U, under different corrections for ties.
    (summary,) = ctx.data.correlations.summaries([number])
    (ties,) = ctx.data.correlations.ties([number])
    untied_pairs = summary.n * (summary.n - 1) / 2 - ties.pairs
    return 2 * summary.deviation / math.sqrt(untied_pairs) if untied_pairs else 1.0
