"""Breaks in where a column's numbers lie. Each rule sets an outline against today's values."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from feataudit.profiles.breaks import LITTLE, MUCH, SOME, Break, Rows
from feataudit.profiles.profile import far_rows, fences
from feataudit.stats.distance import largest_gap
from feataudit.stats.significance import kolmogorov_p, more_common_p
from feataudit.stats.sketch import Numbers
from feataudit.text.words import number, percent

_FACTOR, _APART = 1.5, 0.75


def rescaled(was: Numbers, now: Numbers) -> Iterator[Break]:
    """A factor carries each old quantile to today's. Zeros stay as they are, so they are left out."""
    old, new = was.without_zero(), now.without_zero()
    if len(old.values) < 2 or not new.n or (gap := largest_gap(old, new)) < MUCH:
        return
    large = np.abs(old.values) >= np.median(np.abs(old.values))
    shares = ((old.below + old.upto) / 2 / old.n)[large]
    factors = [float(np.median(new.quantile(at) / old.values[large])) for at in (shares, 1 - shares)]
    if old.equal.any():  # where many rows tie, only an exact factor fits
        mode_index = old.equal.argmax()
        candidates = [new.values[new.equal.argmax()]]
        if old.equal[mode_index] >= MUCH * old.n:  # Its rank is stable, even if another value overtakes it.
            mode_rank = (old.below[mode_index] + old.upto[mode_index]) / 2 / old.n
            candidates += [new.quantile(mode_rank), new.quantile(1 - mode_rank)]
        factors += [float(candidate / old.values[mode_index]) for candidate in candidates]
    for factor in factors:
        if not factor or not math.isfinite(factor) or 1 / _FACTOR < factor < _FACTOR:
            continue
        left = largest_gap(old, new.times(1 / factor), slack=0.02)
        if left < gap / 2 and (left < MUCH or kolmogorov_p(left, old.n, new.n) > 0.01):
            medians, before, after = _medians(was, now)
            outside = max(int(now.under(was.values[0])), now.n - int(now.at_most(was.values[-1])))
            tails = max(int(was.below[0]), was.n - int(was.upto[-1]))
            p = min(kolmogorov_p(gap, old.n, new.n), more_common_p(outside, now.n, tails, was.n))
            cause = "A change of unit?" if factor > 0 else "A change of sign?"
            yield Break(
                "scale",
                f"{_times(factor)} ({medians})",
                cause,
                now=after,
                was=before,
                n=now.n,
                p=p,
                keeps_links=factor > 0,
                factor=factor,
            )
            return


def _times(factor: float) -> str:
    if -_FACTOR < factor < -1 / _FACTOR:
        return "negated"
    if 0 < factor < 1:
        return f"about 1/{number(float(f'{1 / factor:.2g}'))} of what it was"
    return f"about {number(float(f'{factor:.2g}'))} times what it was"


def out_of_range(was: Numbers, now: Numbers, far: tuple[int, int]) -> Iterator[Break]:
    low, high = float(was.values[0]), float(was.values[-1])
    under, over = int(was.below[0]), was.n - int(was.upto[-1])

    def beyond(relation: Literal["<", ">"], edge: float, rows: int, before: int, least: float) -> Iterator[Break]:
        share, old = rows / now.n, before / was.n
        if share - old >= least and share >= 3 * old:
            where = f"{'below' if relation == '<' else 'above'} {number(edge)}"
            inside = f"{percent(was.n - under, was.n)} were at least {number(low)}"
            if relation == ">":
                inside = f"{percent(was.n - over, was.n)} were at most {number(high)}"
            message = f"{percent(rows, now.n)} are {where}; {inside}"
            cause = "Another unit in some rows, or another column's values?"
            p = more_common_p(rows, now.n, before, was.n)
            yield Break("range", message, cause, now=share, was=old, n=now.n, p=p, rows=Rows(relation, edge))

    (lower, upper), (far_under, far_over) = fences(was), far_rows(now, was)
    yield from beyond(">", high, now.n - int(now.at_most(high)), over, 0.5)
    yield from beyond("<", low, int(now.under(low)), under, 0.5)
    yield from beyond(">", upper, far_over, far[1], LITTLE)
    yield from beyond("<", lower, far_under, far[0], LITTLE)
    if low >= 0 and high > 0:  # a quantity's rows that were negated, or divided, need not be far by its width
        positive = was.without_zero()
        mirrored, tiny = -float(positive.quantile(0.25)), float(positive.values[0]) / 5
        yield from beyond("<", mirrored, int(now.under(mirrored)), under, SOME)
        shrunk = int(now.under(tiny) - now.at_most(0.0))
        if low and shrunk > 0.75 * now.under(low):
            yield from beyond("<", tiny, int(now.under(tiny)), under, SOME)


def elsewhere(was: Numbers, now: Numbers) -> Iterator[Break]:
    """Inside the old range, but hardly where the old values were, as after a logarithm."""
    old, new = was.without_zero(), now.without_zero()
    if len(old.values) > 3 and new.n and (gap := largest_gap(old, new)) >= _APART:
        medians, before, after = _medians(was, now)
        message = f"its values hardly overlap the old ones ({medians})"
        p = kolmogorov_p(gap, old.n, new.n)
        yield Break("range", message, "Another definition?", now=after, was=before, n=now.n, p=p)


def _medians(was: Numbers, now: Numbers) -> tuple[str, float, float]:
    """In words, then and now."""
    name, before, after = "median", was.median, now.median
    if was.quantile(0.25) < 0 < was.quantile(0.75):  # a median near 0 tells nothing
        name, before, after = "90th percentile", float(was.quantile(0.9)), float(now.quantile(0.9))
    elif not (before and after):
        name, before, after = "median but for zeros", was.without_zero().median, now.without_zero().median
    return f"{name} {number(after)}, was {number(before)}", before, after
