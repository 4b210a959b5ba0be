"""How far one sketch of a column is from another."""

import math
from typing import NamedTuple

import numpy as np

from feataudit.stats import significance
from feataudit.stats.level_alignment import align_levels
from feataudit.stats.sketch import Levels, Numbers, Sketch, in_one_form, is_known

_DECILES = np.arange(1, 10) / 10
_EMPTY_BIN = 1e-4  # the share that stands for none in the PSI


class Distance(NamedTuple):
    name: str
    value: float
    p: float


def distance(then: Sketch, now: Sketch) -> Distance | None:
    """None where a side has no values to go by."""
    if not (is_known(then) and is_known(now)):
        return None
    then, now = in_one_form(then, now)
    if isinstance(then, Numbers) and isinstance(now, Numbers):
        gap = largest_gap(then, now)
        return Distance("Kolmogorov-Smirnov", gap, significance.kolmogorov_p(gap, then.n, now.n))
    assert isinstance(then, Levels) and isinstance(now, Levels)
    aligned = align_levels(then, now)
    return Distance("total variation", round(aligned.compute_total_variation(), 12), aligned.compute_p_value())


def largest_gap(then: Numbers, now: Numbers, slack: float = 0.0) -> float:
    """Between the two cumulative shares, at the knots of `then`. A value may be off by `slack` of its size."""
    off, exact = slack * np.abs(then.values), then.equal > 0
    lower = then.upto / then.n - now.at_most(then.values + off) / now.n
    left = then.values - off
    higher = np.where(exact, now.under(left), now.at_most(left)) / now.n - then.below / then.n
    return round(max(float(lower.max()), float(higher.max()), 0.0), 12)


def psi(then: Sketch, now: Sketch) -> float:
    """The population stability index, over the deciles or the levels of `then`."""
    then, now = in_one_form(then, now)
    if isinstance(then, Numbers) and isinstance(now, Numbers):
        edges = np.unique(then.quantile(_DECILES))
        heavy = edges[then.at_most(edges) - then.under(edges) > then.n / 10]  # each is a bin by itself
        steps = [np.sort(np.append(side.at_most(edges), side.under(heavy))) for side in (then, now)]
        fractions = np.diff(steps, prepend=0, append=[[then.n], [now.n]]) / [[then.n], [now.n]]
    else:
        assert isinstance(then, Levels) and isinstance(now, Levels)
        fractions = align_levels(then, now).get_fractions()
    before, after = np.maximum(fractions, _EMPTY_BIN)
    return math.fsum((after - before) * np.log(after / before))
