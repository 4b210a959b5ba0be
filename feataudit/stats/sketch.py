"""A column's distribution in little space: numbers by their knots, and text by its commonest levels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from feataudit.stats import Array
from feataudit.stats.level_hashes import LevelBuckets, LevelSample
from feataudit.stats.point_masses import find_point_masses
from feataudit.stats.ranks import Knots

Value = float | str

MARGIN_IN_STANDARD_ERRORS = 3
MIN_TAIL_ROWS = 20
"""Fewer rows in unlisted levels can show no significant change, and bias no test."""


def exceeds_clearly(row_count: int, bound: float) -> bool:
    """Return whether `row_count` would exceed `bound` in nearly any other sample too."""
    return row_count - MARGIN_IN_STANDARD_ERRORS * math.sqrt(row_count) > bound


def is_number(level: str) -> bool:
    try:
        return math.isfinite(float(level))
    except ValueError:
        return False


@dataclass(frozen=True, eq=False)
class Levels:
    n: int
    """The rows that have a value."""
    counts: Mapping[str, int]
    other: int
    """No level that is not listed has more rows."""
    sample: LevelSample | None = None
    """In a sketch of today's rows, all its levels or a sample of them by hash."""
    buckets: LevelBuckets | None = None
    """In a stored sketch, the levels other than `frequent_levels`."""

    @cached_property
    def unlisted_row_count(self) -> int:
        return self.n - sum(self.counts.values())

    @cached_property
    def frequent_levels(self) -> frozenset[str]:
        """The listed levels, less those that are listed only because this sample happened to favour them.

        The counts of those regress to the mean in the next sample, which a test would take for a change.
        """
        if self.unlisted_row_count < MIN_TAIL_ROWS:
            return frozenset(self.counts)
        return frozenset(level for level, rows in self.counts.items() if exceeds_clearly(rows, self.other))

    def as_numbers(self) -> Numbers:
        """Return the listed levels, which must all be numerals, as numbers."""
        pairs = sorted((float(level), rows) for level, rows in self.counts.items())
        values, counts = (np.array(field) for field in zip(*pairs, strict=True))
        upto = np.cumsum(counts)
        return Numbers.of(Knots(values, upto - counts, upto))

    def rows_at(self, level: Value) -> int:
        return self.counts.get(str(level), 0)

    def most_rows_at(self, level: Value) -> int:
        return self.rows_at(level) or self.other

    def rows_like(self, level: str, then: Levels) -> int:
        """A level that is too rare to be listed is taken to be as it was, where that is possible."""
        expected_count = then.rows_at(level) * self.n // then.n
        return self.rows_at(level) or (
            0 if exceeds_clearly(expected_count, self.other) else min(self.other, expected_count)
        )

    def common(self, least: float) -> dict[Value, int]:
        """The levels with so many rows, commonest first."""
        listed = sorted(self.counts.items(), key=lambda level: (-level[1], level[0]))
        return {level: rows for level, rows in listed if rows >= least}

    @property
    def top(self) -> int:
        """The rows of the commonest level."""
        return max(self.counts.values(), default=self.other)


@dataclass(frozen=True, eq=False)
class Numbers:
    """Between two knots nothing is known, so counts are taken at the knot before."""

    n: int
    values: Array
    """Low to high, each once."""
    below: Array
    """The rows under each value. Where it is not known how many equal it, the same as `upto`."""
    upto: Array
    other: int
    """No value whose rows are not known has more."""

    @classmethod
    def of(cls, knots: Knots) -> Self:
        values, n = knots.values.astype(float) + 0.0, int(knots.upto[-1])
        first = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        below, upto = knots.below[first].astype(int), knots.upto[np.append(first[1:], 0) - 1].astype(int)
        return cls(n, values[first], below, upto, other=int((below[1:] - upto[:-1]).max(initial=0)))

    @property
    def equal(self) -> Array:
        return self.upto - self.below

    @property
    def _steps(self) -> Array:
        return np.concatenate(((0,), self.upto))

    def reach(self, x: float | Array) -> Array:
        """Within this, two numbers are one: a value may have passed through float32, or through a file."""
        gap = self.values[-1] / 2 - self.values[0] / 2 if len(self.values) else 0
        return np.minimum(2e-7 * np.abs(x), min(1e-5 * gap, 0.25) or 0.25)

    def at_most(self, x: float | Array) -> Array:
        return self._steps[np.searchsorted(self.values, x + self.reach(x), "right")]

    def under(self, x: float | Array) -> Array:
        reach = self.reach(x)
        at = np.searchsorted(self.values, x - reach)
        on_a_knot = at < np.searchsorted(self.values, x + reach, "right")
        return np.where(on_a_knot, self.below[np.minimum(at, len(self.values) - 1)], self._steps[at])

    def rows_at(self, value: Value) -> int:
        return int(self.at_most(float(value)) - self.under(float(value)))

    def most_rows_at(self, value: Value) -> int:
        """A value that is not listed also fits between the knots around it."""
        after = np.searchsorted(self.values, float(value) - self.reach(float(value)))
        room = (self.below[after] if after < len(self.values) else self.n) - self._steps[after]
        return self.rows_at(value) or min(self.other, int(room))

    def common(self, least: float) -> dict[Value, int]:
        """The values with so many rows, commonest first."""
        at = np.flatnonzero(self.equal >= max(least, 1))
        at = at[np.argsort(-self.equal[at], kind="stable")]
        return dict(zip(self.values[at].tolist(), self.equal[at].tolist(), strict=True))

    @property
    def top(self) -> int:
        """The rows of the commonest value."""
        return int(self.equal.max()) or self.other

    def quantile(self, share: float | Array) -> Array:
        """The first knot with that share of the rows at or under it."""
        return self.values[np.minimum(np.searchsorted(self.upto, share * self.n - 1e-6), len(self.values) - 1)]

    @cached_property
    def median(self) -> float:
        return float(self.quantile(0.5))

    def kurtosis(self) -> float:
        """Roughly: the rows between two knots count at the one nearer the median."""
        between = self.below[1:] - self.upto[:-1]
        is_low = self.values[:-1] < self.median
        rows = self.equal + np.append(0, between * is_low) + np.append(between * ~is_low, 0)
        x = self.values / (np.abs(self.values).max() or 1)
        squares = (x - rows @ x / self.n) ** 2
        return float(self.n * (rows @ squares**2) / spread**2) if (spread := rows @ squares) > 1e-100 else 0.0

    def times(self, factor: float) -> Numbers:
        if factor > 0:
            return Numbers(self.n, self.values * factor, self.below, self.upto, self.other)
        below, upto = self.n - self.upto[::-1], self.n - self.below[::-1]
        return Numbers(self.n, self.values[::-1] * factor, below, upto, self.other)

    @property
    def point_masses(self) -> list[float]:
        """The few values, if any, that fill most of the rows."""
        return self.values[find_point_masses(self.equal, self.n)].tolist()

    def without(self, excluded_values: Sequence[float]) -> Numbers:
        """Return the sketch of the rows that have none of `excluded_values`."""
        is_excluded = np.zeros(len(self.values), bool)
        for value in excluded_values:
            is_excluded |= np.abs(self.values - value) <= self.reach(value)
        removed_counts = np.cumsum(self.equal * is_excluded)
        values, below, upto = self.values, self.below - removed_counts, self.upto - removed_counts
        kept = ~is_excluded
        return Numbers(self.n - int(self.equal[is_excluded].sum()), values[kept], below[kept], upto[kept], self.other)

    def without_zero(self) -> Numbers:
        return self.without([0.0])

    def as_levels(self) -> Levels:
        counts = {repr(value).removesuffix(".0"): rows for value, rows in self.common(1).items()}
        return Levels(self.n, counts, self.other)


Sketch = Levels | Numbers


def unknown(n: int) -> Levels:
    """For so many values of which nothing else is known."""
    return Levels(n, {}, n)


def is_known(sketch: Sketch) -> bool:
    return isinstance(sketch, Numbers) or bool(sketch.counts or sketch.buckets)


def in_one_form(a: Sketch, b: Sketch) -> tuple[Sketch, Sketch]:
    """Codes such as 1 and 2 are read as numbers until an A joins them. Beside text, numbers count as levels."""
    if isinstance(a, Numbers) == isinstance(b, Numbers):
        return a, b
    return _as_levels(a), _as_levels(b)


def _as_levels(sketch: Sketch) -> Levels:
    if isinstance(sketch, Numbers):
        return sketch.as_levels()
    counts: dict[str, int] = {}
    for level, rows in sketch.counts.items():
        if is_number(level):
            level = repr(float(level)).removesuffix(".0")
        counts[level] = counts.get(level, 0) + rows
    return Levels(sketch.n, counts, sketch.other)
