"""Detects that a category's rare levels were replaced, from the hash buckets of its stored profile."""

from collections.abc import Iterator

from feataudit.profiles.breaks import LITTLE, SOME, Break
from feataudit.profiles.profile import other_spellings
from feataudit.profiles.value_breaks import describe_respelling
from feataudit.stats.level_alignment import CURRENT, PREVIOUS, AlignedLevels, align_levels
from feataudit.stats.significance import more_common_p
from feataudit.stats.sketch import Levels, Sketch
from feataudit.text.words import percent

_MAX_NEW_FRACTION = 0.25
"""Tables gain levels as they grow, so a smaller fraction of rows with new levels only warns."""
_MAX_REPLACED_MINORITY_FRACTION = 0.5
"""Of the rows that do not have the most frequent level, however few those are."""
_MIN_RETAINED_TAIL_FRACTION = 0.1


def detect_replaced_levels(previous: Sketch, current: Sketch) -> Iterator[Break]:
    """Yield an anomaly if more rare levels are gone, or new, than sampling explains."""
    if not (isinstance(previous, Levels) and isinstance(current, Levels) and previous.buckets):
        return
    aligned = align_levels(previous, current)
    gone, new = (aligned.measure_tail_exclusivity(side) for side in (PREVIOUS, CURRENT))
    gone_fraction, new_fraction = (aligned.tail_fractions * [gone.excess, new.excess]).tolist()
    minority_fraction = 1 - previous.top / previous.n
    if new_fraction >= LITTLE and _are_respellings(previous, current, new_fraction):
        fraction = aligned.compute_exclusive_fraction(CURRENT)
        yield describe_respelling(previous, current, fraction, previous_fraction=0.0, p=new.p)
    if gone_fraction >= min(SOME, _MAX_REPLACED_MINORITY_FRACTION * minority_fraction):
        yield _describe_turnover(aligned, gone.p)
    if new_fraction >= SOME:
        yield _describe_turnover(aligned, new.p)._replace(warns=new_fraction < _MAX_NEW_FRACTION)


def detect_merged_levels(previous: Sketch, current: Sketch) -> Iterator[Break]:
    """Yield an anomaly if nearly all rows of the rare levels have moved to frequent ones."""
    if not (isinstance(previous, Levels) and isinstance(current, Levels) and previous.buckets):
        return
    aligned = align_levels(previous, current)
    previous_fraction, current_fraction = aligned.tail_fractions
    if previous_fraction >= SOME and current_fraction <= _MIN_RETAINED_TAIL_FRACTION * previous_fraction:
        previous_count, current_count = aligned.tail_counts.tolist()
        yield _describe_turnover(aligned, more_common_p(previous_count, previous.n, current_count, current.n))


def _are_respellings(previous: Levels, current: Levels, new_fraction: float) -> bool:
    """Return whether the listed levels, whose text is known, were respelled at half the rate of new levels or more."""
    respelled_count = sum(map(current.rows_at, other_spellings(current, previous)))
    unchanged_count = sum(map(current.rows_at, previous.counts))
    return respelled_count > 0 and respelled_count / (respelled_count + unchanged_count) >= new_fraction / 2


def _describe_turnover(aligned: AlignedLevels, p: float) -> Break:
    gone_fraction = aligned.compute_exclusive_fraction(PREVIOUS)
    new_fraction = aligned.compute_exclusive_fraction(CURRENT)
    return Break(
        "levels",
        f"{percent(new_fraction, 1)} of the rows have a new level, "
        f"and the levels that are gone had {percent(gone_fraction, 1)} of the rows",
        "Were the levels recoded? If they are IDs that come and go, list the column under `allow`.",
        now=max(new_fraction, gone_fraction),
        was=0.0,
        n=int(aligned.row_counts[CURRENT]),
        p=p,
    )
