"""p-values and intervals, equal to scipy.stats' but from the much lighter scipy.special."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from feataudit.stats import Array, OneOrMany
from feataudit.stats.ranks import doubled_ranks

CHANCE = 0.002
"""How often one check may fail on a fresh sample of the same data, over all its columns together."""
SIGNIFICANT = 0.05
EXACT_ROWS = 8
MIN_EXPECTED_COUNT = 5
"""The χ² distribution is a fair approximation for cells that expect this many rows."""
Z_95 = 1.959963984540054
_LARGEST_FACTORIAL = 170  # that a float holds


def correlation_p(r: Array, n: Array) -> Array:
    """Two-sided, from Student's t with n - 2 degrees of freedom."""
    with np.errstate(divide="ignore"):
        return _t_p(r * np.sqrt((n - 2) / ((1 - r) * (1 + r))), n - 2)


def t_p(t: float, freedom: float) -> float:
    return float(_t_p(t, freedom))


def _t_p(t: OneOrMany, freedom: OneOrMany) -> OneOrMany:
    from scipy.special import stdtr

    return 2 * stdtr(freedom, -abs(t))


def f_p(explained: float, groups: int, n: int, dimensions: float = 1) -> float:
    """One-way analysis of variance, given the share between the groups, of so many independent numbers together."""
    from scipy.special import fdtrc

    if explained >= 1:
        return 0.0
    ratio = max(explained, 0) / (1 - explained) * (n - groups) / (groups - 1)
    return float(fdtrc((groups - 1) * dimensions, (n - groups) * dimensions, ratio))


def chi_square_p(statistic: float, freedom: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(freedom, statistic))


def normal_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def kolmogorov_p(gap: float, n: int, m: int) -> float:
    """Of the two-sample test, by its limit for many rows. With few rows or with ties it errs on the high side."""
    from scipy.special import kolmogorov

    return float(kolmogorov(gap * math.sqrt(n * m / (n + m))))


def more_common_p(k: int, n: int, k_before: int, n_before: int) -> float:
    """Fisher's exact test, one-sided, that k of n rows is more than k_before of n_before. 1 if the share is not."""
    from scipy.special import gammaln

    if k * n_before <= k_before * n:
        return 1.0

    def log_choose(a: int, b: int | Array) -> Array:
        return gammaln(a + 1) - gammaln(b + 1) - gammaln(a - b + 1)

    total = k + k_before
    tail = np.arange(k, min(total, n, k + 10 * math.isqrt(k) + 50) + 1)  # the terms beyond add nothing
    logs = log_choose(n, tail) + log_choose(n_before, total - tail) - log_choose(n + n_before, total)
    return min(1.0, float(np.exp(logs).sum()))


def other_share_p(k: int, n: int, k_before: int, n_before: int) -> float:
    """As `more_common_p`, in either direction."""
    return min(1.0, 2 * min(more_common_p(k, n, k_before, n_before), more_common_p(k_before, n_before, k, n)))


def same_shares_p(counts: Array) -> float:
    """Pearson's χ² for two rows of counts. Columns that expect under 5 rows in a cell are pooled."""
    sizes = counts.sum(axis=1, keepdims=True)
    thin = counts.sum(axis=0) * (sizes.min() / sizes.sum()) < MIN_EXPECTED_COUNT
    pooled = np.column_stack([counts[:, ~thin], counts[:, thin].sum(axis=1)])
    expected = pooled.sum(axis=0) * (sizes / sizes.sum())
    used = expected.min(axis=0) >= 1
    if used.sum() < 2:
        return 1.0
    return chi_square_p(float(((pooled - expected)[:, used] ** 2 / expected[:, used]).sum()), int(used.sum()) - 1)


@functools.cache
def _permutations(n: int) -> Array:
    return np.array(list(itertools.permutations(range(n))), np.int8)


def exact_spearman_p(x: Array, y: Array) -> float:
    """Twice the smaller tail over all pairings, as scipy.stats.permutation_test defines it."""
    a, b = doubled_ranks(x).astype(int), doubled_ranks(y).astype(int)
    null, seen = b[_permutations(len(b))] @ a, a @ b
    return min(1.0, 2 * float(min((null >= seen).mean(), (null <= seen).mean())))


def two_of_all_orders(n: int) -> float:
    """The least two-sided p that the ranks of n rows can give."""
    return 2 / math.factorial(n) if n <= _LARGEST_FACTORIAL else 0.0


def two_of_all_choices(k: int, n: int) -> float:
    """The least two-sided p that k marked rows among n can give."""
    return min(1.0, 2 * math.exp(math.lgamma(k + 1) + math.lgamma(n - k + 1) - math.lgamma(n + 1)))


def standard_error(variance: OneOrMany, freedom: OneOrMany) -> OneOrMany:
    with np.errstate(divide="ignore"):
        return np.sqrt(variance / np.maximum(freedom, 0))


def fisher_z(r: OneOrMany) -> OneOrMany:
    return np.arctanh(np.minimum(np.maximum(r, -1 + 1e-15), 1 - 1e-15))


def interval(r: Array, error: Array) -> tuple[Array, Array]:
    """The 95% interval of r, given the standard error of its Fisher's z."""
    z, reach = fisher_z(r), Z_95 * error
    return np.tanh(z - reach), np.tanh(z + reach)


def benjamini_hochberg(p: Sequence[float]) -> list[float]:
    order = np.argsort(p)[::-1]
    return _unsort(np.minimum.accumulate(np.array(p)[order] * len(p) / np.arange(len(p), 0, -1)), order)


def holm(p: Sequence[float]) -> list[float]:
    order = np.argsort(p)
    return _unsort(np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1)), order)


def _unsort(adjusted: Array, order: Array) -> list[float]:
    return [min(1.0, float(p)) for p in adjusted[np.argsort(order)]]
