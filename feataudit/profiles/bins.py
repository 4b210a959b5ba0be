"""A column's ranges or levels, as a chart shows them. They name no rare value."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feataudit.profiles.profile import FEWEST_ROWS
from feataudit.stats import Array
from feataudit.stats.sketch import Numbers, Sketch, Value
from feataudit.text import words

_LEVELS, _RANGES = 9, 6
_ENDS, _QUARTILES = np.array([0.01, 0.99]), np.array([0.25, 0.5, 0.75])
_CROWDED = 0.4


class Ranges(NamedTuple):
    edges: Array
    """Each closes a range. One more range lies over the last."""

    def labels(self) -> list[str]:
        spelt = _spelt(self.edges.tolist())
        return [f"up to {spelt[0]}", *map(" to ".join, itertools.pairwise(spelt)), f"over {spelt[-1]}"]

    def rows(self, sketch: Sketch) -> list[int]:
        assert isinstance(sketch, Numbers)
        upto = [0, *sketch.at_most(self.edges).tolist(), sketch.n]
        return [high - low for low, high in itertools.pairwise(upto)]


class Named(NamedTuple):
    levels: list[Value]
    """One more bin holds all the others."""

    def labels(self) -> list[str]:
        return [*_spelt(self.levels), "any other" if self.levels else "filled"]

    def rows(self, sketch: Sketch) -> list[int]:
        listed = list(map(sketch.rows_at, self.levels))
        return [*listed, sketch.n - sum(listed)]


def bins_for(then: Sketch | None, now: Sketch, order: Sequence[str]) -> Ranges | Named:
    """Both are of one form. `then` is an outline, known only at its own values. Levels follow `order`."""
    model = then or now
    if isinstance(model, Numbers):
        common = model.equal[model.equal >= FEWEST_ROWS]
        if len(common) > _LEVELS or common.sum() < 0.9 * model.n:
            return Ranges(_edges(model, is_outline=then is not None))
    named = list(now.common(FEWEST_ROWS))
    if then:  # a value that has passed through float32 is no other value
        named += [value for value in then.common(FEWEST_ROWS) if now.rows_at(value) < FEWEST_ROWS]
    sides = [side for side in (then, now) if side and side.n]
    named.sort(key=lambda value: -max(side.rows_at(value) / side.n for side in sides))
    return Named(
        sorted(named[:_LEVELS], key=lambda level: (order.index(level) if level in order else len(order), level))
    )


def _edges(model: Numbers, is_outline: bool) -> Array:
    """About evenly spaced, so that the bars show its shape. A crowded range is parted at the quartiles."""
    (low, high), quartiles = model.quantile(_ENDS).tolist(), model.quantile(_QUARTILES)
    if is_outline:
        even = np.linspace(low, high, _RANGES + 1)
        edges = np.unique(model.values[np.abs(model.values[:, None] - even).argmin(axis=0)])
    else:
        step = _round_step(high / _RANGES - low / _RANGES or abs(low) or 1)
        step = max(step, 1) if high > low + 1 and not (model.values % 1).any() else step
        edges = step * np.arange(math.ceil(low / step), math.ceil(low / step) + _RANGES + 1)
        edges = edges[: max(int(np.searchsorted(edges, high)), 1)]
        quartiles = np.array([float(f"{x:.2g}") for x in quartiles.tolist()])
        quartiles = quartiles[(low <= quartiles) & (quartiles < high)]
    rows = np.array(Ranges(edges).rows(model))
    return np.union1d(edges, quartiles[rows[np.searchsorted(edges, quartiles)] > _CROWDED * model.n])


def _round_step(least: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= 0.85 * least)


def _spelt(values: Sequence[Value]) -> list[str]:
    """With the digits of a float32, or as many more as tell them apart."""

    def one(value: Value, digits: int) -> str:
        if isinstance(value, str) or (value % 1 == 0 and abs(value) < 10_000):
            return words.cell(value)
        return f"{value:,.{digits if abs(value) < 10_000 else max(digits, 15)}g}"

    for digits in (7, 11, 17):
        if len(set(texts := [one(value, digits) for value in values])) == len(texts):
            break
    return texts
