"""Whether the values of a feature agree with the target's means more closely than any honest feature could."""

import math
from typing import NamedTuple

import numpy as np

from feataudit.stats import Array
from feataudit.stats.significance import normal_p

_LOG_DIVISOR_MEAN, _LOG_DIVISOR_DEVIATION = 0.57, 0.94  # of the greatest common divisor of two random numbers


class Groups(NamedTuple):
    """Each is the rows that share a value of the feature: two or more."""

    values: Array
    rows: Array
    means: Array
    variances: Array


def agreement(groups: Groups) -> float:
    """The correlation of the values with the means, by rows."""
    x, y = (side - np.average(side, weights=groups.rows) for side in (groups.values, groups.means))
    spread = math.sqrt((groups.rows @ x**2) * (groups.rows @ y**2))
    return float(groups.rows @ (x * y) / spread) if spread else 0.0


def scatter(groups: Groups) -> tuple[float, float]:
    """How far the means lie from a line through the values, over how far sampling alone would put them; and its p.

    For an honest feature that is 1 or more. Each group brings its own variance, so uneven noise does not lower it.
    Smoothing shrinks a small group's mean more, so each range of sizes gets a line of its own.
    """
    from scipy.special import fdtr

    ranges = np.floor(4 * np.log2(groups.rows))
    if len(ranges) < 5 * len(np.unique(ranges)):
        ranges[:] = 0
    parts = (Groups(*(side[ranges == size] for side in groups)) for size in np.unique(ranges))
    fitted = [part for part in parts if len(part.rows) > 2]
    variances = np.concatenate([np.empty(0), *(part.variances for part in fitted)])
    if not (noise := float(variances.sum())):
        return math.inf, 1.0
    off = sum(
        float(part.rows @ (part.means - np.average(part.means, weights=part.rows)) ** 2) * (1 - agreement(part) ** 2)
        for part in fitted
    )
    expected = sum(float(part.variances.mean()) * (len(part.rows) - 2) for part in fitted)
    freedom, ratio = noise**2 / float(variances @ variances), max(off, 0) / expected  # a few wide groups count as few
    return ratio, float(fdtr(max(freedom * expected / noise, 1), freedom, ratio))


def merged_levels(groups: Groups) -> tuple[int, float]:
    """For a target of whole numbers: how many levels the groups stand for, and the p that they are more than one each.

    Small levels often get the same value. Their rows then have a mean of exactly 1/3, say, so that the group's sum and
    size share a large divisor. One that all groups share is from rows that repeat.
    """
    mixed, sums = groups.variances > 1e-12, groups.rows * groups.means
    if not mixed.any() or np.abs(sums - np.rint(sums)).max() > 1e-6:
        return 0, 1.0
    divisors = np.gcd(np.rint(sums).astype(np.int64), groups.rows.astype(np.int64))[mixed]
    divisors //= np.gcd.reduce(divisors)
    excess = (float(np.log(divisors).mean()) - _LOG_DIVISOR_MEAN) / _LOG_DIVISOR_DEVIATION
    p = normal_p(excess * math.sqrt(len(divisors))) if excess > 0.75 else 1.0
    return round(divisors.sum() * groups.rows.sum() / groups.rows[mixed].sum()), p
