"""Frequent values that moved slightly, as list prices do. The new value is not a default, so it only warns."""

from collections.abc import Mapping

import numpy as np

from feataudit.profiles.breaks import LITTLE, Break
from feataudit.profiles.profile import FEWEST_ROWS
from feataudit.stats.ranks import Knots
from feataudit.stats.significance import more_common_p
from feataudit.stats.sketch import Numbers
from feataudit.text.words import cell, percent

_MAX_RELATIVE_SHIFT = 0.1
"""Of the old value's magnitude, and of the range of the column."""
_MIN_GROWTH_FACTOR = 3
_MIN_EXPLAINED_FRACTION = 0.9
"""Of the rows at new values. After a change of unit, a few of them lie near an old value by coincidence."""


def find_shifted_values(previous: Numbers, current: Numbers) -> dict[float, float]:
    """Map each new frequent value to the nearby value of `previous` that lost its rows.

    Two integers never match, because they may be codes.
    """
    listed = previous.values[previous.equal > 0]
    if not len(listed):
        return {}
    value_range = float(previous.values[-1] - previous.values[0]) or np.inf
    shifts = {}
    new_row_count = 0
    for value, row_count in current.common(max(FEWEST_ROWS, LITTLE * current.n)).items():
        new_value, fraction = float(value), row_count / current.n
        if previous.rows_at(new_value) or fraction < _MIN_GROWTH_FACTOR * previous.most_rows_at(new_value) / previous.n:
            continue
        new_row_count += row_count
        old_value = float(listed[np.abs(listed - new_value).argmin()])
        is_close = abs(new_value - old_value) <= _MAX_RELATIVE_SHIFT * min(abs(old_value), value_range)
        lost_fraction = previous.rows_at(old_value) / previous.n - current.rows_at(old_value) / current.n
        if is_close and lost_fraction >= fraction / 2 and not (new_value.is_integer() and old_value.is_integer()):
            shifts[new_value] = old_value
    return shifts if sum(map(current.rows_at, shifts)) >= _MIN_EXPLAINED_FRACTION * new_row_count else {}


def undo_shifts(current: Numbers, shifts: Mapping[float, float]) -> Numbers:
    """Return `current` with each key of `shifts`, and any value on the way there, moved back to its old value."""
    values = current.values.copy()
    for new_value, old_value in shifts.items():
        values[(min(new_value, old_value) <= values) & (values <= max(new_value, old_value))] = old_value
    return Numbers.of(Knots(values, current.below, current.upto))


def describe_shifts(previous: Numbers, current: Numbers, shifts: Mapping[float, float]) -> Break:
    """Return the warning for `shifts`, with the most frequent new value as its example."""
    new_value, old_value = next(iter(shifts.items()))
    row_count = sum(map(current.rows_at, shifts))
    previous_count = min(sum(map(previous.most_rows_at, shifts)), previous.n)
    gain_p = more_common_p(row_count, current.n, previous_count, previous.n)
    loss_p = more_common_p(previous.rows_at(old_value), previous.n, current.rows_at(old_value), current.n)
    return Break(
        "levels",
        f"{percent(row_count, current.n)} of the rows have a slightly different value, "
        f"such as {cell(new_value)} for {cell(old_value)}",
        "Were the values updated?",
        now=row_count / current.n,
        was=previous_count / previous.n,
        n=current.n,
        p=max(gain_p, loss_p),
        warns=True,
        keeps_links=True,
    )
