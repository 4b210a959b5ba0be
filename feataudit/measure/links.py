"""The strength of the link between two columns, of whatever types."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from feataudit.engines.base import PAIR, Crosstab, Explained
from feataudit.stats import Array, OneOrMany, permutation, significance
from feataudit.stats.buckets import less_chance
from feataudit.table.columns import Column
from feataudit.text import words

MIN_ROWS = 3
DECIMALS = 12
"""Of every r, so that the order in which threads add never flips a verdict."""
CHANCE_MATTERS = 0.25
"""Past this V², what two unrelated categories would score is taken out of a mutual V."""
NEAR_COPY = 0.81
"""From this share of each category explained by the other, that share counts in place of a lower mutual V²."""


class Statistic:
    """What a link is measured by."""

    name: str
    """As it is stored."""
    symbol: str
    """As a message spells it."""
    signed = False

    def standard_error(self, r: OneOrMany, n: OneOrMany) -> OneOrMany:
        """Of atanh(r)."""
        return significance.standard_error(1, n - 3)

    def interval(self, r: Array, n: Array) -> tuple[Array, Array]:
        """The 95% interval of each, or NaN where none is known."""
        return np.full(len(r), np.nan), np.full(len(r), np.nan)


class _Unsigned(Statistic):
    def __init__(self, name: str, symbol: str) -> None:
        self.name, self.symbol = name, symbol


ETA = _Unsigned("correlation_ratio", "correlation ratio")
CRAMER = _Unsigned("cramers_v", "Cramér's V")
MUTUAL = _Unsigned("mutual_cramers_v", "Cramér's V")
"""For two features: it is 1 only where each fixes the other."""


class Link(NamedTuple):
    statistic: Statistic
    r: float | None
    n: int
    p: float | None = None
    reason: str | None = None
    """Why `r` is undefined."""
    deviations: tuple[float, float] = (0.0, 0.0)
    sparse_null: permutation.NullDistribution | None = None
    """For a category on sparse data, the permutation distribution of r² before its bias correction."""

    @property
    def signed(self) -> bool:
        return self.statistic.signed

    @property
    def size(self) -> float:
        return abs(self.r or 0.0)

    def describe(self, *limits: float | None) -> str:
        if self.r is None:
            return f"{self.statistic.symbol} is undefined: {self.reason}"
        value = words.beside(self.r, *limits, signed=self.signed)
        return f"{self.statistic.symbol} = {value} on {words.count(self.n, 'row')}"


def as_pairs(found: Iterable[Link]) -> Array:
    """Their numbers, each as a `PAIR`, with NaN for None."""
    return np.array([(link.r, link.n, link.deviations, link.p) for link in found], PAIR)


def rounded(r: float) -> float:
    return max(-1.0, min(1.0, round(r, DECIMALS))) + 0.0


def undefined(statistic: Statistic, n: int, a: Column, b: Column, varies: tuple[float, float]) -> Link | None:
    if n < MIN_ROWS:
        return Link(statistic, None, n, reason=f"too few rows ({n} with both {a.name} and {b.name})")
    if not (varies[0] and varies[1]):
        reason = f"{b.name if varies[0] else a.name} is constant on the {n:,} shared rows"
        return Link(statistic, None, n, reason=reason, deviations=varies)
    return None


def correlation_ratio(number: Column, category: Column, explained: Explained) -> Link:
    """Kelley's epsilon: the share of variance between groups, less what chance would give."""
    n, groups, share, (reciprocal_sum, reciprocal_square_sum), power_sums = explained
    if link := undefined(ETA, n, number, category, (share is not None, groups > 1)):
        return link
    if n == groups or share is None:
        return Link(ETA, None, n, reason=f"every row has its own value of {category.name}")
    r = rounded(math.sqrt(less_chance(share, groups, n)))
    levels = permutation.summarize_levels(n, groups, (reciprocal_sum, reciprocal_square_sum))
    null = permutation.find_sparse_null(levels, permutation.summarize_scores(n, power_sums))
    f_test_p = significance.f_p(share, groups, n)
    if null is None:
        return Link(ETA, r, n, f_test_p)
    p = max(f_test_p, null.compute_p(share))
    return Link(ETA, r, n, p, sparse_null=null.rescale_statistic((n - 1) / (n - groups)))


def cramers_v(a: Column, b: Column, statistic: Statistic, table: Crosstab) -> Link:
    n, (rows, columns), phi2 = table.n, table.levels, table.phi_squared
    if link := undefined(statistic, n, a, b, (rows > 1, columns > 1)):
        return link
    freedom = (rows - 1) * (columns - 1)
    chance = freedom / (n - 1)
    if statistic is CRAMER:  # Bergsma's correction
        most = min(k - 1 - (k - 1) ** 2 / (n - 1) for k in (rows, columns))
    else:  # by the larger dimension, so that 1 means that each fixes the other
        most = max(rows, columns) - 1
        chance = chance if chance / most > CHANCE_MATTERS else 0
        most -= chance
    if most < 1e-9:
        return Link(statistic, None, n, reason="every row has its own value")
    square = (phi2 - chance) / most
    if statistic is MUTUAL and (explained := _explained_both_ways(table)) >= NEAR_COPY:
        square = max(square, explained)
    v = math.sqrt(max(round(square, 14), 0))
    null = _find_crosstab_null(table)
    if null is None:
        return Link(statistic, rounded(v), n, significance.chi_square_p(max(phi2, 0) * n, freedom))
    return Link(statistic, rounded(v), n, null.compute_p(phi2), sparse_null=null.rescale_statistic(1 / most))


def _find_crosstab_null(table: Crosstab) -> permutation.NullDistribution | None:
    """Return the permutation distribution of φ², or None where the χ² approximation holds."""
    # No level has fewer rows than 1 / √(Σ 1/size²).
    min_expected_count = 1 / (table.n * math.sqrt(math.prod(table.reciprocal_square_sums)))
    if min_expected_count >= significance.MIN_EXPECTED_COUNT:
        return None
    first, second = (
        permutation.summarize_levels(
            table.n, table.levels[side], (table.reciprocal_sums[side], table.reciprocal_square_sums[side])
        )
        for side in (0, 1)
    )
    return permutation.find_sparse_null(first, second)


def _explained_both_ways(table: Crosstab) -> float:
    """The lesser of Goodman and Kruskal's two taus, each less what chance gives.

    V weighs every level alike, so one typo costs it as much as a third of the rows. This weighs rows.
    """
    if max(table.levels) == table.n:
        return 0.0
    unexplained = (
        (1 - given) / (1 - alike) * (table.n - 1) / (table.n - other_levels)
        for alike, given, other_levels in zip(table.alike, table.alike_given_other, table.levels[::-1], strict=True)
    )
    return round(1 - max(unexplained), 12)
