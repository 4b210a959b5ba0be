"""Aligns the levels of two sketches, by text where both are known and by hash bucket for the rare ones."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from feataudit.stats import Array
from feataudit.stats.level_hashes import HASH_RANGE, LevelBuckets
from feataudit.stats.significance import MIN_EXPECTED_COUNT, same_shares_p
from feataudit.stats.sketch import MARGIN_IN_STANDARD_ERRORS, Levels, exceeds_clearly

PREVIOUS, CURRENT = 0, 1
"""The two rows of every matrix of counts."""
_CHERNOFF_EXPONENTS = np.geomspace(1e-7, 10, 40)
_MAX_NEGLIGIBLE_OVERLAP = 0.25
_TRUNCATION_MARGIN = 10
"""A level with this many times the rows of any unlisted one is listed on both sides, unless it has changed."""


class Exclusivity(NamedTuple):
    """The rows of one side whose level the other side lacks."""

    excess: float
    """Their fraction of that side's rows, less the fraction that sampling explains."""
    p: float


def measure_exclusivity(counts: Array, side: int, side_fraction: float) -> Exclusivity:
    """Test whether too many rows of `side` are in columns of `counts` that are empty on the other side.

    Under the null hypothesis each row is on `side` with probability `side_fraction`, so a column of t rows is
    exclusive with probability side_fraction^t. p is the Chernoff bound on the sum, which holds for any counts.
    """
    totals = counts.sum(axis=0)
    observed = float(counts[side, counts[1 - side] == 0].sum())
    if not (observed and 0 < side_fraction < 1):
        return Exclusivity(0.0, 1.0)
    sizes, frequencies = np.unique(totals[totals > 0], return_counts=True)
    log_exclusive = sizes * math.log(side_fraction)
    expected = float(frequencies @ (sizes * np.exp(log_exclusive)))
    log_generating = np.logaddexp(
        np.log(-np.expm1(log_exclusive)), log_exclusive + np.outer(_CHERNOFF_EXPONENTS, sizes)
    )
    log_p = float((log_generating @ frequencies - _CHERNOFF_EXPONENTS * observed).min())
    return Exclusivity(max(observed - expected, 0.0) / float(counts[side].sum()), math.exp(min(log_p, 0.0)))


@dataclass(frozen=True, eq=False)
class AlignedLevels:
    """Two sketches as matrices of row counts, with a row for each side."""

    row_counts: Array
    named: Array
    """A column for each level that is compared by its text. All other levels are the tail."""
    buckets: Array
    """A column for each sampled hash bucket of the tail that either side occupies."""
    sampled_bucket_count: int

    @property
    def tail_counts(self) -> Array:
        return np.maximum(self.row_counts - self.named.sum(axis=1), 0)

    @property
    def tail_fractions(self) -> Array:
        return self.tail_counts / self.row_counts

    @property
    def has_buckets(self) -> bool:
        return bool(self.buckets.sum(axis=1).all())

    def get_fractions(self) -> Array:
        """Return each column's fraction of its side's rows. The sampled buckets stand for the whole tail."""
        return np.column_stack([self.named / self.row_counts[:, None], self._tail_columns])

    def compute_total_variation(self) -> float:
        """Return half the sum of the differences between the two sides' fractions."""
        named_overlap = (self.named / self.row_counts[:, None]).min(axis=0).sum()
        tail_overlap = self._tail_columns.min(axis=0).sum() * self._true_match_fraction
        return max(1 - float(named_overlap + tail_overlap), 0.0)

    def compute_exclusive_fraction(self, side: int) -> float:
        """Return the fraction of the rows of `side` whose level the other side lacks."""
        named_shared = self.named[side, self.named[1 - side] > 0].sum() / self.row_counts[side]
        tail_shared = self._tail_columns[side, self._tail_columns[1 - side] > 0].sum() * self._true_match_fraction
        return round(1 - float(named_shared + tail_shared), 12)

    def compute_p_value(self) -> float:
        """Return the p-value of χ², or of the exclusivity of the sparse columns that χ² pools, whichever is less."""
        counts = np.column_stack([self.named, self.buckets])
        unsampled_counts = np.maximum(self.row_counts - counts.sum(axis=1), 0)
        side_fractions = self.row_counts / self.row_counts.sum()
        sparse = counts[:, counts.sum(axis=0) * side_fractions.min() < MIN_EXPECTED_COUNT]
        exclusivity_p = min(measure_exclusivity(sparse, side, side_fractions[side]).p for side in (PREVIOUS, CURRENT))
        return min(same_shares_p(np.column_stack([counts, unsampled_counts])), 2 * exclusivity_p)

    def measure_tail_exclusivity(self, side: int) -> Exclusivity:
        """Return the exclusivity of `side` within the tail, whatever fraction of the rows the tail holds."""
        if not self.has_buckets:
            return Exclusivity(0.0, 1.0)
        return measure_exclusivity(self.buckets, side, self.tail_counts[side] / self.tail_counts.sum())

    @cached_property
    def _tail_columns(self) -> Array:
        if not self.has_buckets:
            return self.tail_fractions[:, None]
        return self.buckets * (self.tail_fractions / self.buckets.sum(axis=1))[:, None]

    @cached_property
    def _true_match_fraction(self) -> float:
        """The fraction of the buckets occupied on both sides that hold one level, and not two that collide.

        With a and b of m buckets occupied and s true matches, s + (a - s)(b - s) / (m - s) are occupied on both sides.
        """
        m, (a, b) = self.sampled_bucket_count, (self.buckets > 0).sum(axis=1).tolist()
        shared = int((self.buckets > 0).all(axis=0).sum())
        empty = m - a - b + shared
        if not (shared and empty):
            return 1.0
        true_matches = (shared * m - a * b) / empty
        noise = MARGIN_IN_STANDARD_ERRORS * math.sqrt(a * b / m)
        return 0.0 if true_matches < min(noise, _MAX_NEGLIGIBLE_OVERLAP * min(a, b)) else true_matches / shared


def align_levels(previous: Levels, current: Levels) -> AlignedLevels:
    """Align `current`, a full sketch, with `previous`, which may be a stored one.

    Levels are never named because one side happened to have many rows of them, which would bias every test.
    """
    all_levels = {*previous.counts, *current.counts}
    if previous.buckets and current.sample:
        levels = previous.frequent_levels | _find_newly_frequent_levels(previous, current)
        return _align_with_buckets(previous, current, levels, previous.buckets)
    if previous.sample and current.sample and (previous.other or current.other):
        min_total = _TRUNCATION_MARGIN * max(previous.other, current.other)
        levels = frozenset(
            level for level in all_levels if previous.rows_at(level) + current.rows_at(level) > min_total
        )
        return _align_with_buckets(
            previous, current, levels, previous.sample.to_buckets(levels, HASH_RANGE, HASH_RANGE)
        )
    named = _count_named_levels(previous, current, previous.frequent_levels if previous.other else all_levels)
    return AlignedLevels(np.array([previous.n, current.n]), named, np.empty((2, 0), int), 0)


def _count_named_levels(previous: Levels, current: Levels, levels: Collection[str]) -> Array:
    counts = [(previous.rows_at(level), current.rows_like(level, previous)) for level in sorted(levels)]
    return np.array(counts, int).reshape(-1, 2).T


def _align_with_buckets(
    previous: Levels, current: Levels, levels: frozenset[str], previous_buckets: LevelBuckets
) -> AlignedLevels:
    """Compare `levels` by their text, and all others by the buckets of `previous_buckets` that both sides cover."""
    assert current.sample
    current_buckets = current.sample.to_buckets(levels, previous_buckets.total, previous_buckets.sampled)
    occupied = sorted(i for i in {*previous_buckets.counts, *current_buckets.counts} if i < current_buckets.sampled)
    buckets = [[side.counts.get(index, 0) for index in occupied] for side in (previous_buckets, current_buckets)]
    named = _count_named_levels(previous, current, levels)
    return AlignedLevels(np.array([previous.n, current.n]), named, np.array(buckets, int), current_buckets.sampled)


def _find_newly_frequent_levels(previous: Levels, current: Levels) -> set[str]:
    """Return the unlisted levels that are now too frequent for a sample of buckets to represent."""
    max_previous_count = previous.other + MARGIN_IN_STANDARD_ERRORS * math.sqrt(previous.other)
    bound = max_previous_count * current.n / previous.n
    frequent = (level for level, row_count in current.counts.items() if exceeds_clearly(row_count, bound))
    return {level for level in frequent if level not in previous.counts}
