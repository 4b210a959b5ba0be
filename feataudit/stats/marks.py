"""One of a feature's values, or its gaps, against the rest: the rows that it picks out may be a class."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from feataudit.stats import Array
from feataudit.stats.buckets import Table

FEWEST_ROWS = 10
_HITS_A_STRAY = 50
"""Rows count as of one class alone, if they have no more strays than this allows."""
_MAX_MINORITY_FRACTION = 0.45
"""This is under one half, so that a balanced target gets the same verdict whichever class is more frequent."""
_MINORITY_MARGIN = 0.02
"""A class fraction may shift by this much between two runs, beyond its sampling error."""


class Mark(NamedTuple):
    buckets: tuple[int, ...]
    inverted: bool
    """Whether the marked rows are those with any other value."""
    classes: tuple[int, ...]
    hits: int
    class_rows: int
    strays: int
    """The marked rows of other classes."""
    other_rows: int
    is_clear: bool
    """Otherwise it only comes near."""
    tries: float
    """The marks that it is the best of."""

    @property
    def separation(self) -> float:
        return self.hits / self.class_rows - self.strays / self.other_rows


class Split(NamedTuple):
    """A bucket whose rows have a higher or a lower target than the rest."""

    bucket: int
    separation: float
    """2·AUC − 1 of the target's ranks."""
    rows: int
    other_rows: int


def best_mark(table: Table, values: Array) -> Mark | None:
    """`values` lists the buckets that hold one value each, and 0 if there are gaps."""
    counts = table.counts[:, 1:]
    filled = counts[1:].sum(axis=0)
    hits = np.vstack([counts[values], filled - counts[values] * (values > 0)[:, None]])
    sets = [((bucket,), inverted) for inverted in (False, True) for bucket in values.tolist()]
    found = [*_of_one_class(counts, hits, sets), *_of_several_classes(counts, hits, sets)]
    found += _by_several_values(counts, values[values > 0])
    # Of two that are as good, the rarer class reads better: filled for the survivors, not missing for the others.
    return max(found, key=lambda mark: (mark.is_clear, round(mark.separation, 9), -mark.class_rows), default=None)


def _of_one_class(counts: Array, hits: Array, sets: list[tuple[tuple[int], bool]]) -> Iterator[Mark]:
    classes = counts.sum(axis=0)
    strays, others = hits.sum(axis=1, keepdims=True) - hits, classes.sum() - classes
    is_filled = np.array([marked == ((0,), True) for marked in sets])[:, None]

    def holds(hits: Array, strays: Array, is_minority: Array) -> Array:
        share = hits / np.maximum(classes, 1)
        times = share * others / (strays + 1)
        is_most = ((share >= 0.8) & (times >= 20) & (hits >= 1.5 * strays)) | (
            (share >= 0.45) & (times >= 30) & (hits >= 9 * strays)
        )
        is_alone = (hits >= _HITS_A_STRAY * strays) & (share >= 0.2) & is_minority
        return (is_most | is_alone | (is_filled & (strays == 0))) & (np.minimum(hits, others) >= FEWEST_ROWS)

    is_minority, may_be_minority = _find_minority_classes(classes)
    clear = holds(hits, strays, is_minority)
    for row, column in np.argwhere(clear | holds(*_at_best(hits, strays), may_be_minority)).tolist():
        yield Mark(
            *sets[row],
            classes=(column + 1,),
            hits=int(hits[row, column]),
            class_rows=int(classes[column]),
            strays=int(strays[row, column]),
            other_rows=int(others[column]),
            is_clear=bool(clear[row, column]),
            tries=hits.size,
        )


def _of_several_classes(counts: Array, hits: Array, sets: list[tuple[tuple[int], bool]]) -> Iterator[Mark]:
    """As a date of closing that is filled for two grades of five."""
    classes = counts.sum(axis=0)
    inside = hits > 0.2 * classes
    marked, rows = (hits * inside).sum(axis=1), inside @ classes
    strays, others = hits.sum(axis=1) - marked, classes.sum() - rows
    least = np.array([0.45 if marks == ((0,), True) else 0.95 for marks in sets])

    def holds(marked: Array, strays: Array) -> Array:
        is_apart = (marked >= least * rows) & (_HITS_A_STRAY * strays <= np.minimum(marked, others))
        return is_apart & (inside.sum(axis=1) > 1) & (others >= np.maximum(FEWEST_ROWS, classes.sum() / 20))

    clear = holds(marked, strays) & (marked >= FEWEST_ROWS)
    for row in np.flatnonzero(holds(*_at_best(marked, strays))).tolist():
        yield Mark(
            *sets[row],
            classes=tuple((np.flatnonzero(inside[row]) + 1).tolist()),
            hits=int(marked[row]),
            class_rows=int(rows[row]),
            strays=int(strays[row]),
            other_rows=int(others[row]),
            is_clear=bool(clear[row]),
            tries=len(sets) * 2.0 ** len(classes),
        )


def _by_several_values(counts: Array, values: Array) -> Iterator[Mark]:
    """As three codes that only closed accounts have. Each must be beyond chance by itself."""
    classes, own = counts.sum(axis=0), counts[values]
    strays = own.sum(axis=1, keepdims=True) - own
    is_sure = own * np.log(np.maximum(classes, 1) / max(classes.sum(), 1)) < np.log(1e-4 / max(len(values), 1))
    is_minority, may_be_minority = _find_minority_classes(classes)
    is_near = is_sure & (own >= _HITS_A_STRAY * _at_best(own, strays)[1]) & (own > strays) & may_be_minority
    is_alone = is_near & (own >= _HITS_A_STRAY * strays) & is_minority
    for column in np.flatnonzero(is_near.sum(axis=0) > 1).tolist():
        is_clear = bool(own[is_alone[:, column], column].sum() >= 0.45 * classes[column])
        at = (is_alone if is_clear else is_near)[:, column]
        if (hits := int(own[at, column].sum())) >= 0.3 * classes[column]:
            yield Mark(
                buckets=tuple(values[at].tolist()),
                inverted=False,
                classes=(column + 1,),
                hits=hits,
                class_rows=int(classes[column]),
                strays=int(strays[at, column].sum()),
                other_rows=int(classes.sum() - classes[column]),
                is_clear=is_clear,
                tries=own.size,
            )


def _find_minority_classes(class_sizes: Array) -> tuple[Array, Array]:
    """Return which classes are a clear minority, and which may be one in another sample of the same data.

    A legitimate value often rules out a minority of the rows, or one of two balanced classes. It seldom rules out a
    clear majority.
    """
    row_count = max(class_sizes.sum(), 1)
    fractions = class_sizes / row_count
    sampling_margin = _MINORITY_MARGIN + 2 / np.sqrt(row_count)  # Four standard errors of a fraction near one half.
    return fractions < _MAX_MINORITY_FRACTION, fractions < _MAX_MINORITY_FRACTION + sampling_margin


def _at_best(hits: Array, strays: Array) -> tuple[Array, Array]:
    """What another sample of the same data might give."""
    return hits + 2.5 * np.sqrt(hits), np.maximum(strays - 2.5 * np.sqrt(strays), 0)


def best_split(table: Table, values: Array) -> Split | None:
    """Each side has a twentieth of the rows: a rare value at the target's far end is no leak."""
    sizes = table.counts[:, 1:].sum(axis=1)
    rows, ranks, n = sizes[values], table.ranks[values], sizes.sum()
    rest, rest_ranks = sizes[1:].sum() - rows * (values > 0), table.ranks[1:].sum() - ranks * (values > 0)
    enough = np.minimum(rows, rest) >= max(FEWEST_ROWS, n / 20)
    if not enough.any():
        return None
    separation = np.where(enough, (ranks / np.maximum(rows, 1) - rest_ranks / np.maximum(rest, 1)) / n, 0)
    at = int(np.where(enough, np.round(np.abs(separation), 9), -1).argmax())
    return Split(int(values[at]), float(separation[at]), int(rows[at]), int(rest[at]))
