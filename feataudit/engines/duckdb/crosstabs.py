"""Counts one category against several others, from their codes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from feataudit.engines.base import Crosstab, Slab
from feataudit.stats import Array

_MOST_CELLS = (1 << 15) - 1


class Codes(NamedTuple):
    read: Slab
    """Positions in `labels`, or -1 for missing."""
    labels: Any


def crosstabs(first: Codes, others: Sequence[Codes], rows: int) -> list[Crosstab]:
    """The figures of all the tables are taken together. Each has rows and columns of its own, side by side."""
    height, widths = len(first.labels) + 1, np.array([len(other.labels) + 1 for other in others])
    cells, counts = zip(*_cells(first, others, rows), strict=True)
    table = np.repeat(np.arange(len(others)), list(map(len, cells)))
    row, column = np.divmod(np.concatenate(cells), widths[table])
    shared = (row > 0) & (column > 0)
    table, count = table[shared], np.concatenate(counts)[shared].astype(float)
    row, column = row[shared] + table * height, column[shared] + (np.cumsum(widths) - widths)[table]
    in_row, in_column = np.bincount(row, count)[row], np.bincount(column, count)[column]

    def total(of_cells: Array) -> Array:
        return np.bincount(table, of_cells, len(others))

    def both(of_first: Array, of_other: Array) -> Iterator[tuple[Any, Any]]:
        return zip(of_first.tolist(), of_other.tolist(), strict=True)

    n, squares = np.maximum(total(count), 1), count**2
    found = map(
        Crosstab,
        total(count).astype(int).tolist(),
        both(*(total(count / margin).round().astype(int) for margin in (in_row, in_column))),
        (total(squares / (in_row * in_column)) - 1).tolist(),
        both(total(count * in_row) / n**2, total(count * in_column) / n**2),
        both(total(squares / in_column) / n, total(squares / in_row) / n),
        both(total(count / in_row**2), total(count / in_column**2)),
        both(total(count / in_row**3), total(count / in_column**3)),
        strict=True,
    )
    return list(found)


def _cells(first: Codes, others: Sequence[Codes], rows: int) -> Iterator[tuple[Array, Array]]:
    """For each of the others, the cells that occur and their counts. Row 0 and column 0 are for gaps."""
    height, own = len(first.labels) + 1, first.read(0, rows)
    for together in _packed(others, min(rows // 4, _MOST_CELLS) // height):
        widths = [len(other.labels) + 1 for other in together]
        size = height * math.prod(widths)
        cells: Array = own.astype(np.int16 if size <= _MOST_CELLS else np.int64)
        lowest = -1
        for other, width in zip(together, widths, strict=True):
            cells *= width
            cells += other.read(0, rows)
            lowest = lowest * width - 1
        cells -= lowest
        if size > rows:  # a dense table of large categories would fill the memory
            yield np.unique(cells, return_counts=True)
            continue
        joint: Array = np.bincount(cells, minlength=size)
        for width in widths:
            joint = joint.reshape(height, width, -1)
            counts, joint = np.einsum("ijk->ij", joint).ravel(), np.einsum("ijk->ik", joint)
            yield (occur := np.flatnonzero(counts)), counts[occur]


def _packed(others: Sequence[Codes], most: int) -> list[list[Codes]]:
    """One pass over the rows counts several, if their levels have at most so many combinations."""
    packs, combinations = list[list[Codes]](), math.inf
    for other in others:
        if (combinations := combinations * (len(other.labels) + 1)) > most:
            packs.append([])
            combinations = len(other.labels) + 1
        packs[-1].append(other)
    return packs
