"""Permutation p-values for sparse data, where the F, χ² and t approximations are far too small.

The explained variance fraction, φ² and Goodman and Kruskal's τ all equal trace(A·B), where A and B are centred n × n
matrices that each depend on one column. Over all permutations of the rows, the first three moments of that trace are
exact functions of a few sums over each matrix. A gamma distribution with those moments gives the tail.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feataudit.stats import Array
from feataudit.stats.significance import MIN_EXPECTED_COUNT

_MIN_ROW_COUNT = 6  # The third moment averages over six distinct rows.
_MAX_VARIANCE_RATIO = 1.1
_MAX_THIRD_MOMENT_RATIO = 1.25
"""The data is sparse if a moment exceeds that of normal data by more than its ratio."""
_CACHE_SIZE = 4096

# Entry (i, j) is the polynomial in n, highest power first, that multiplies sum i of one matrix by sum j of the other.
# The polynomials follow from grouping the terms of the moment by which row indices are equal. Both are symmetric.
_VARIANCE_COEFFICIENTS = {(0, 0): (1, 1, 0, 0), (0, 1): (-2, 2, 0), (1, 1): (2, -6, 4)}
_THIRD_MOMENT_COEFFICIENTS = {
    (0, 0): (1, 16, 11, -4, 0, 0),
    (0, 1): (-4, 8, -20, 16, 0),
    (0, 2): (-6, 12, -30, 24, 0),
    (0, 3): (-12, -24, 84, -48, 0),
    (0, 4): (16, -48, 32, 0),
    (1, 1): (4, -32, 76, -16, -64),
    (1, 2): (24, -24, -96),
    (1, 3): (24, -72, -48, 192),
    (1, 4): (-24, 120, -128),
    (2, 2): (6, -48, 126, -36, -144),
    (2, 3): (24, -48, -72, 288),
    (2, 4): (-24, 120, -192),
    (3, 3): (12, -12, -96, 432, -576),
    (3, 4): (-24, 168, -432, 384),
    (4, 4): (8, -72, 208, -176),
}


class MatrixSums(NamedTuple):
    """The sums over one column's matrix A that no permutation of the rows changes. Its diagonal is d."""

    row_count: int
    trace: float
    quadratic: tuple[float, float]
    """Σ d² and trace(A²)."""
    cubic: tuple[float, float, float, float, float]
    """Σ d³, the sum of the cubed entries, dᵀ·A·d, Σ d·diag(A²), and trace(A³)."""


class NullDistribution(NamedTuple):
    """The distribution of a statistic over all permutations of the rows."""

    mean: float
    variance: float
    third_moment: float
    """The central one."""
    normal_variance: float
    """The variance that the statistic would have for normal data."""

    def rescale_statistic(self, factor: float) -> NullDistribution:
        """Return the distribution of the statistic times `factor`."""
        return NullDistribution(
            self.mean * factor,
            self.variance * factor**2,
            self.third_moment * factor**3,
            self.normal_variance * factor**2,
        )

    def compute_p(self, statistic: float) -> float:
        """Return the probability of `statistic` or more.

        A gamma distribution of extreme skewness is too narrow near its mean, so the result is never under that of the
        scaled χ² distribution for normal data.
        """
        excess = statistic - self.mean
        normal_p = _compute_gamma_tail(excess, self.normal_variance, self.normal_variance / self.mean)
        if self.third_moment <= 0:
            return max(normal_p, _compute_gamma_tail(excess, self.variance, self.variance / self.mean))
        return max(normal_p, _compute_gamma_tail(excess, self.variance, self.third_moment / (2 * self.variance)))


def _compute_gamma_tail(excess: float, variance: float, scale: float) -> float:
    """Return the probability that a gamma variable of this `variance` and `scale` is `excess` or more over its mean."""
    from scipy.special import gammaincc

    shape = variance / scale**2
    return float(gammaincc(shape, max(shape + excess / scale, 0)))


@functools.lru_cache(_CACHE_SIZE)
def summarize_levels(row_count: int, level_count: int, reciprocal_sums: tuple[float, float]) -> MatrixSums:
    """Return the sums of the projection onto a category's levels.

    `reciprocal_sums` holds Σ 1/size and Σ 1/size² over the levels.
    """
    n = row_count
    k = level_count
    first, second = reciprocal_sums
    diagonal_squares = first - (2 * k - 1) / n
    diagonal_cubes = second - 3 * first / n + (3 * k - 1) / n**2
    cubic = (diagonal_cubes, first - (3 * k - 2) / n, first - k**2 / n, diagonal_squares, k - 1)
    return MatrixSums(n, k - 1, (diagonal_squares, k - 1), cubic)


def summarize_level_sizes(sizes: Array) -> MatrixSums:
    """Return `summarize_levels` for levels with these positive row counts."""
    return summarize_levels(int(sizes.sum()), len(sizes), sum_reciprocals(sizes))


def sum_reciprocals(sizes: Array) -> tuple[float, float]:
    reciprocals = 1 / sizes
    return float(reciprocals.sum()), float(reciprocals @ reciprocals)


def sum_powers(scores: Array) -> tuple[float, float, float]:
    """Return the sums of the third, fourth and sixth powers of `scores`."""
    cubes = scores * scores
    cubes *= scores
    return float(cubes.sum()), float(cubes @ scores), float(cubes @ cubes)


def summarize_scores(row_count: int, power_sums: Sequence[float]) -> MatrixSums:
    """Return the sums of the projection onto a number.

    `power_sums` holds Σ z³, Σ z⁴ and Σ z⁶, where z is the centred number, scaled so that Σ z² is 1.
    """
    cubes, fourth_powers, sixth_powers = power_sums
    return MatrixSums(row_count, 1, (fourth_powers, 1), (sixth_powers, cubes**2, cubes**2, fourth_powers, 1))


@functools.lru_cache(_CACHE_SIZE)
def summarize_classes(class_sizes: tuple[int, ...]) -> MatrixSums:
    """Return the sums of the Gram matrix of the centred class indicators, scaled to a trace of 1 as τ is."""
    sizes = np.array(class_sizes, float)
    indicators = np.eye(len(sizes)) - sizes / sizes.sum()
    entries = indicators @ indicators.T
    entries /= sizes @ np.diag(entries)
    diagonal = np.diag(entries)
    weighted_diagonal = sizes * diagonal
    square = (entries * sizes) @ entries
    quadratic = (float(weighted_diagonal @ diagonal), float(sizes @ np.diag(square)))
    cubic = (
        float(weighted_diagonal @ diagonal**2),
        float(sizes @ entries**3 @ sizes),
        float(weighted_diagonal @ entries @ weighted_diagonal),
        float(weighted_diagonal @ np.diag(square)),
        float(sizes @ (square * entries) @ sizes),
    )
    return MatrixSums(sum(class_sizes), 1, quadratic, cubic)


def compute_null(first: MatrixSums, second: MatrixSums) -> NullDistribution:
    """Return the exact moments of trace(A·B) over all permutations of at least six rows."""
    n = first.row_count
    mean = first.trace * second.trace / (n - 1)
    first = _remove_trace(first)
    second = _remove_trace(second)
    variance_weights, third_moment_weights = _compute_weights(n)
    return NullDistribution(
        mean=mean,
        variance=float(first.quadratic @ variance_weights @ second.quadratic),
        third_moment=float(first.cubic @ third_moment_weights @ second.cubic),
        normal_variance=2 * first.quadratic[1] * second.quadratic[1] / ((n - 2) * (n + 1)),
    )


def find_sparse_null(first: MatrixSums, second: MatrixSums) -> NullDistribution | None:
    """Return the permutation distribution if its tail is heavier than the F and χ² tests assume, and otherwise None."""
    if first.row_count < _MIN_ROW_COUNT or max(first.trace, second.trace) >= first.row_count - 1:
        return None
    null = compute_null(first, second)
    if min(null.variance, null.normal_variance) <= 0:
        return None
    normal_third_moment = 2 * null.normal_variance**2 / null.mean
    is_wider = null.variance > _MAX_VARIANCE_RATIO * null.normal_variance
    is_more_skewed = null.third_moment > _MAX_THIRD_MOMENT_RATIO * normal_third_moment
    return null if is_wider or is_more_skewed else None


@functools.lru_cache(_CACHE_SIZE)
def _remove_trace(sums: MatrixSums) -> MatrixSums:
    """Subtract the multiple of the centring matrix that makes the trace 0.

    That shifts the statistic by its mean, so its moments are central ones and no digits cancel.
    """
    n = sums.row_count
    trace = sums.trace
    diagonal_squares, trace_of_square = sums.quadratic
    diagonal_cubes, entry_cubes, diagonal_form, diagonal_product, trace_of_cube = sums.cubic
    shift = trace / (n - 1)
    diagonal_mean = trace / n
    entry_shift = shift / n

    centred_squares = diagonal_squares - trace * diagonal_mean
    centred_cubes = diagonal_cubes - 3 * diagonal_mean * diagonal_squares + 2 * trace * diagonal_mean**2
    off_diagonal_cubes = entry_cubes - diagonal_cubes
    off_diagonal_cubes += 3 * entry_shift * (trace_of_square - diagonal_squares) - 2 * trace * entry_shift**2
    cubic = (
        centred_cubes,
        off_diagonal_cubes + centred_cubes,
        diagonal_form - shift * centred_squares,
        diagonal_product - diagonal_mean * trace_of_square - 2 * shift * centred_squares,
        trace_of_cube - 3 * shift * trace_of_square + 2 * trace * shift**2,
    )
    return MatrixSums(n, 0, (centred_squares, trace_of_square - shift * trace), cubic)


@functools.lru_cache(_CACHE_SIZE)
def _compute_weights(row_count: int) -> tuple[Array, Array]:
    """Return the bilinear forms that give the variance and the third moment from two matrices of trace 0."""

    def evaluate_form(coefficients: dict[tuple[int, int], tuple[int, ...]], size: int, index_count: int) -> Array:
        weights = np.empty((size, size))
        for (i, j), polynomial in coefficients.items():
            value = sum(factor * row_count**power for power, factor in enumerate(reversed(polynomial)))
            weights[i, j] = weights[j, i] = value / math.perm(row_count, index_count)
        return weights

    return evaluate_form(_VARIANCE_COEFFICIENTS, 2, 4), evaluate_form(_THIRD_MOMENT_COEFFICIENTS, 5, 6)


def compute_cooccurrence_p(r: float, row_count: int, first_rate: float, second_rate: float) -> float | None:
    """Return the p of a correlation between two columns that differ from their modes at these low rates.

    Such an r is set by the number of rows in which both differ, which is about binomial. The result is None where
    enough such rows are expected for Student's t to hold.
    """
    from scipy.special import betainc

    low_rate, high_rate = sorted((first_rate, second_rate))
    trial_count = max(low_rate * row_count, 1)
    expected_count = trial_count * high_rate
    if expected_count >= MIN_EXPECTED_COUNT:
        return None
    scale = row_count * math.sqrt(low_rate * (1 - low_rate) * high_rate * (1 - high_rate))
    count = min(expected_count + abs(r) * scale, trial_count)
    return float(betainc(count, trial_count - count + 1, high_rate))
