"""The screen of a table's numbers: whole where memory allows, and otherwise a tile of the columns at a time."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from feataudit.engines.base import Scores, Slab
from feataudit.measure.correlation import Correlations
from feataudit.sql.frame import Term
from feataudit.stats import Array, screen
from feataudit.stats.screen import Screen
from feataudit.table.columns import Column

_BYTES_A_PAIR, _BYTES_WITH_GAPS = 40, 260
"""At the peak of screening them."""
_NARROWEST = 64
_ROUGH_FROM = 256
"""Of so many columns, the product is much of a run. Ranks lose nothing that matters in single precision."""


def screen_of(data: Correlations, numbers: Sequence[Column]) -> Screen:
    """Whole, whatever the memory that it takes."""
    return data.dataset.cache.call(_screen, data.scores, tuple(column.measured for column in numbers))


def screens_of(data: Correlations, numbers: Sequence[Column]) -> Screens:
    return data.dataset.cache.call(Screens, data.scores, tuple(column.measured for column in numbers))


def _screen(scores: Scores, terms: Sequence[Term]) -> Screen:
    summaries = scores.summaries(terms)
    present = np.array([summary.n for summary in summaries])
    gaps = present < scores.rows
    rough = scores.ranked and len(terms) >= _ROUGH_FROM
    made = Screen.of(scores.moments(terms, rough), gaps, rough)
    if scores.ranked and gaps.any():
        unit = np.array([summary.deviation for summary in summaries])
        made.allow_for_reranking(screen.moved_by_removal(present, made.n), unit)
    return made


class Tile(NamedTuple):
    places: Array
    """Of its columns, in order."""
    screen: Screen
    own: Array
    """Marks its pairs, above the diagonal. No other tile has those."""


class _Block(NamedTuple):
    """One part of the columns against another, row after row."""

    r: Slab
    n: Slab | None
    """None where there are no gaps."""


class Screens:
    """The columns are cut into parts. A tile screens two of them together, and their r and n are kept."""

    def __init__(self, scores: Scores, terms: tuple[Term, ...]) -> None:
        self._scores, self._terms = scores, terms
        self._has_gaps = any(summary.n < scores.rows for summary in scores.summaries(terms))
        cells = scores.room / (_BYTES_WITH_GAPS if self._has_gaps else _BYTES_A_PAIR)
        self._width = len(terms)
        if len(terms) ** 2 > cells:  # a tile is two parts wide, and a band is one part by all
            self._width = max(int(min(math.sqrt(cells) / 2, cells / len(terms))), _NARROWEST)
        self._parts = np.split(np.arange(len(terms)), range(self._width, len(terms), self._width))
        self._blocks: dict[tuple[int, int], _Block] = {}

    @property
    def is_plain(self) -> bool:
        """Whether `screen_of` has it at hand, in full precision."""
        return len(self._parts) == 1 and len(self._terms) < _ROUGH_FROM

    def tiles(self) -> Iterator[Tile]:
        return itertools.starmap(self._tile, itertools.combinations_with_replacement(range(len(self._parts)), 2))

    def bands(self) -> Iterator[tuple[Array, Array, Array]]:
        """Some columns' places, with their r and their shared rows against every column."""
        for i, places in enumerate(self._parts):
            r, n = zip(*(self._read(i, j) for j in range(len(self._parts))), strict=True)
            yield places, _side_by_side(r), _side_by_side(n) if self._has_gaps else np.full((len(places), 1), n[0])

    def at(self, first: int, second: int) -> tuple[float, int]:
        """The r and the shared rows of two columns by their places."""
        (i, row), (j, column) = sorted(divmod(place, self._width) for place in (first, second))
        block, cell = self._block(i, j), row * len(self._parts[j]) + column
        return block.r(cell, cell + 1).item(), int(block.n(cell, cell + 1).item()) if block.n else self._scores.rows

    def _tile(self, i: int, j: int) -> Tile:
        places, scores = np.union1d(self._parts[i], self._parts[j]), self._scores
        terms = tuple(self._terms[place] for place in places.tolist())
        made = scores.dataset.cache.call(_screen, scores, terms) if len(self._parts) == 1 else _screen(scores, terms)
        block = np.s_[: len(self._parts[i]), -len(self._parts[j]) :]
        if (i, j) not in self._blocks:
            n = scores.keep(np.broadcast_to(made.n, made.r.shape)[block].ravel()) if self._has_gaps else None
            self._blocks[i, j] = _Block(scores.keep(made.r[block].ravel()), n)
        own = np.zeros(made.r.shape, bool)
        own[block] = True
        return Tile(places, made, np.triu(own, 1))

    def _block(self, i: int, j: int) -> _Block:
        if (i, j) not in self._blocks:
            self._tile(i, j)
        return self._blocks[i, j]

    def _read(self, i: int, j: int) -> tuple[Array, Array]:
        if i > j:
            r, n = self._read(j, i)
            return r.T, n.T
        block, shape = self._block(i, j), (len(self._parts[i]), len(self._parts[j]))
        n = block.n(0, math.prod(shape)).reshape(shape) if block.n else np.array(self._scores.rows)
        return block.r(0, math.prod(shape)).reshape(shape), n


def _side_by_side(blocks: Sequence[Array]) -> Array:
    return np.hstack(blocks) if blocks[1:] else blocks[0]
