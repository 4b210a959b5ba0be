"""Each column's distribution then and now, with the target's mean along it. A sample keeps that cheap."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from feataudit.engines.base import Coded
from feataudit.measure.measures import Measures
from feataudit.measure.profiles import as_level, from_counts, from_numbers, goes_by_text
from feataudit.profiles.bins import Named, Ranges, bins_for
from feataudit.profiles.profile import FEWEST_ROWS, Profile
from feataudit.results.charts import Bin, Charts
from feataudit.sql.frame import Term
from feataudit.stats import Array
from feataudit.stats.ranks import knots_of_sorted
from feataudit.stats.sketch import Numbers, Sketch, Value, in_one_form, unknown
from feataudit.table.columns import Column
from feataudit.text import words

_ROWS, _FEWEST_SAMPLED, _CELLS = 10_000, 4_000, 600_000
_LEVELS = 50


class _Sample(NamedTuple):
    column: Column
    x: Array
    """With NaN for missing. A text is its place in `texts`, and the next place stands for any other."""
    texts: Sequence[str] | None

    def profile(self) -> Profile:
        filled = self.x[self.x == self.x]
        sketch: Sketch = unknown(0)
        if self.texts is not None:
            *counts, other = np.bincount(filled.astype(int), minlength=len(self.texts) + 1).tolist()
            sketch = from_counts(self.column, len(filled), dict(zip(self.texts, counts, strict=True)), other)
        elif len(filled):
            sketch = from_numbers(self.column, Numbers.of(knots_of_sorted(np.sort(filled))))
        return Profile(len(self.x), sketch)

    def places(self, bins: Ranges | Named, sketch: Sketch) -> Array:
        """Each row's bin. The missing ones come last."""
        if isinstance(bins, Ranges):
            assert isinstance(sketch, Numbers)
            found = np.zeros(len(self.x), np.intp)
            for edge in (bins.edges + sketch.reach(bins.edges)).tolist():
                found += self.x > edge
            return np.where(self.x == self.x, found, len(bins.edges) + 1)
        values, inverse = np.unique(self.x, return_inverse=True)
        place: dict[Value | None, int] = {level: i for i, level in enumerate(bins.levels)}
        other = len(bins.levels)
        return np.array([place.get(self._level(x, sketch), other) if x == x else other + 1 for x in values.tolist()])[
            inverse
        ]

    def _level(self, x: float, sketch: Sketch) -> Value | None:
        if isinstance(sketch, Numbers):
            return x
        if texts := self.texts or self.column.labels:
            return as_level(self.column, texts[round(x)]) if round(x) < len(texts) else None
        return as_level(self.column, repr(x).removesuffix(".0"))


def draw(
    data: Measures,
    columns: Sequence[Column],
    then: Mapping[Column, Profile],
    now: Mapping[Column, Profile],
    out: Charts,
) -> None:
    """`then` holds outlines, and `now` the profiles that a check has taken already."""
    target = data.target if data.has_target else None
    audited = [column for column in dict.fromkeys([*columns, target]) if column and column.audited]
    rows = min(max(_CELLS // max(len(audited), 1), _FEWEST_SAMPLED), _ROWS)
    samples = _samples(data, audited, rows)
    out.sampled_rows = rows if samples and rows < data.rows else None
    y, out.mean_of = _response(data, samples[target], rows) if target and target in samples else (None, "")
    for column in columns:
        sample = samples.get(column)
        if today := now.get(column) or (sample and sample.profile()):
            out.distributions[column.name] = _bins(
                column, then.get(column), today, sample, None if column is target else y
            )


def _samples(data: Measures, columns: list[Column], rows: int) -> dict[Column, _Sample]:
    scores, texts = data.correlations.scores, [column for column in columns if goes_by_text(column)]
    if not columns or not scores.has_sample:
        return {}
    levels = scores.levels([column.written for column in texts], _LEVELS)
    labels = {column: tuple(found.rows) for column, found in zip(texts, levels, strict=True)}
    wanted: list[Term | Coded] = [Coded(c.written, labels[c]) if c in labels else c.measured for c in columns]
    return {
        column: _Sample(column, np.where(x > 0, x - 1, np.nan) if column in labels else x, labels.get(column))
        for column, x in zip(columns, scores.sample(wanted, rows), strict=True)
    }


def _response(data: Measures, target: _Sample, rows: int) -> tuple[Array | None, str]:
    """What to take the mean of, and what to call that. Of classes with no number, it is the commonest one's share."""
    column, x = target.column, target.x
    if column.number:
        (y,), level = data.correlations.scores.sample([column.number], rows), column.labels[-1:]
        if len(column.labels) != 2:
            return y, f"Mean {column.name}"
    else:
        y, level = np.where(x == x, x == 0, np.nan), tuple(target.texts or ())[:1]
    if (y == 1).sum() < FEWEST_ROWS:
        return None, ""
    return y, f"{column.name}: share of {words.cell(as_level(column, level[0]))}"


def _bins(column: Column, then: Profile | None, now: Profile, sample: _Sample | None, y: Array | None) -> list[Bin]:
    was, today = in_one_form(then.sketch, now.sketch) if then else (None, now.sketch)
    bins = bins_for(was, today, order=[as_level(column, label) for label in column.labels])
    labels = [*bins.labels(), "missing"]
    shares = [rows / now.rows for rows in (*bins.rows(today), now.missing)]
    before: Sequence[float | None] = [None] * len(labels)
    bounds = [0] * len(labels)
    if then and was:
        if isinstance(bins, Named):
            bounds[:-2] = [0 if was.rows_at(level) else was.most_rows_at(level) for level in bins.levels]
        before = [
            (rows or bound) / then.rows for rows, bound in zip((*bins.rows(was), then.missing), bounds, strict=True)
        ]
    means: Sequence[float | None] = [None] * len(labels)
    if sample and y is not None:
        means = _means(sample.places(bins, today), y, len(labels))
    found = list(map(Bin, labels, before, shares, means, map(bool, bounds), strict=True))
    inner = range(1, len(found) - 2) if isinstance(bins, Ranges) else ()  # an empty range there is part of the shape
    return [bin for i, bin in enumerate(found) if bin.then or bin.now or i in inner]


def _means(places: Array, y: Array, bins: int) -> list[float | None]:
    """A mean of fewer rows would come close to showing them."""
    if not (labelled := y == y).all():
        places, y = places[labelled], y[labelled]
    rows, sums = np.bincount(places, minlength=bins).tolist(), np.bincount(places, y, bins).tolist()
    return [total / n if n >= FEWEST_ROWS else None for total, n in zip(sums, rows, strict=True)]
