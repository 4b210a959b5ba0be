"""Point masses: the few values that fill most of a column, such as the 0 of a zero-inflated amount.

Evenly spaced knots nearly all fall on such values, so the other rows get knots of their own.
"""

import numpy as np

from feataudit.stats import Array
from feataudit.stats.ranks import Knots, knots_of_sorted

_MIN_MASS_FRACTION = 0.25
_MIN_TOTAL_FRACTION = 0.5


def find_point_masses(counts: Array, row_count: int) -> Array:
    """Return the indices of the `counts` that each hold a quarter of `row_count`, if together they hold half."""
    indices = np.flatnonzero(counts >= _MIN_MASS_FRACTION * row_count)
    return indices if counts[indices].sum() >= _MIN_TOTAL_FRACTION * row_count else indices[:0]


def find_mass_knots(knots: Knots) -> Knots | None:
    """Return one knot for each point mass, or None if there is none or `knots` already holds every value."""
    if not (knots.below[1:] > knots.upto[:-1]).any():
        return None
    _, first_indices = np.unique(knots.below, return_index=True)
    counts = (knots.upto - knots.below)[first_indices]
    mass_indices = first_indices[find_point_masses(counts, int(knots.upto[-1]))]
    return Knots(*(field[mass_indices] for field in knots)) if len(mass_indices) else None


def merge_knots(masses: Knots, remainder: Knots) -> Knots:
    """Return the knots of a whole column from those of its point `masses` and those of its other rows alone."""
    cumulative_mass_counts = np.append(0, np.cumsum(masses.upto - masses.below))
    offsets = cumulative_mass_counts[np.searchsorted(masses.values, remainder.values)]
    shifted = Knots(remainder.values, remainder.below + offsets, remainder.upto + offsets)
    values, below, upto = (np.concatenate(fields) for fields in zip(masses, shifted, strict=True))
    order = np.argsort(below, kind="stable")
    return Knots(values[order], below[order], upto[order])


def refine_knots(knots: Knots, values: Array) -> Knots:
    """Return `knots`, spread anew over the `values` that are not point masses. `values` may be in any order."""
    masses = find_mass_knots(knots)
    if masses is None:
        return knots
    remainder = values[~np.isin(values, masses.values)]
    return merge_knots(masses, knots_of_sorted(np.sort(remainder))) if len(remainder) else knots
