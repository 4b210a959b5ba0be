"""Which of very many redundant pairs are put into words."""

from collections.abc import Sequence

import numpy as np

from feataudit import limits
from feataudit.measure.pair_links import PairLinks
from feataudit.results import State
from feataudit.stats import Array


def part(closest_first: PairLinks, states: Sequence[State]) -> tuple[PairLinks, dict[State, PairLinks]]:
    """Of each state, the closest pairs, each feature's closest and small families; and by state, all the others."""
    is_worded, each = np.zeros(len(states), bool), np.array(states, object)
    crowds = {}
    for state in dict.fromkeys(states):
        own = np.flatnonzero(each == state)
        sides = closest_first.sides[own]
        first_mentions = np.unique(sides, return_index=True)[1] // 2
        is_worded[own] = np.bincount(sides.ravel())[sides].max(axis=1) < limits.SMALL_FAMILY
        is_worded[own[: limits.PAIRS_WORDED]] = is_worded[own[first_mentions]] = True
        if len(rest := own[~is_worded[own]]):
            crowds[state] = closest_first[rest]
    return closest_first[is_worded], crowds


def as_cells(pairs: PairLinks) -> dict[str, Array]:
    (first, second), numbers = pairs.names, pairs.numbers
    figures = {"observed": numbers["r"], "p_value": numbers["p"], "n": numbers["n"]}
    return {"feature": first, "other_feature": second, **figures}
