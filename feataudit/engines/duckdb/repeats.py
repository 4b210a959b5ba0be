"""Counts different rows, and repeated values, by sorting."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from feataudit.engines.base import Repeats
from feataudit.engines.duckdb.session import joined
from feataudit.engines.duckdb.vectors import chunks_of, not_null
from feataudit.stats import Array

_ODD = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(columns: Iterable[Array], rows: int) -> int:
    """Mixes the columns into a 64-bit hash a row, and sets aside each row that is already unlike all others.

    A few varied columns tell most rows apart, so the rest of a wide table is read for few rows, or not at all.
    """
    alike, hashes = np.arange(rows), np.zeros(rows, np.uint64)
    for done, column in enumerate(columns, 1):
        cells = column[alike] if len(alike) < rows else column
        if cells.dtype.kind == "f":
            cells = np.where(cells == cells, cells + 0.0, np.nan)  # one form of zero, and one of a gap
        hashes ^= cells.view(f"u{cells.itemsize}")
        hashes ^= hashes >> 32
        hashes *= _ODD
        hashes ^= hashes >> 29
        if done in (2, 8, 32, 128):
            ordered = np.sort(hashes)
            repeated = np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
            alike, hashes = alike[repeated], hashes[repeated]
            if not len(alike):
                return rows
    hashes.sort()
    return rows - int((hashes[1:] == hashes[:-1]).sum())


def repeats(column: Any) -> Repeats | None:
    """Of an Arrow column of numbers. NaN is missing."""
    if "decimal" in str(column.type):
        return None
    values = joined(chunks_of(column))
    values = np.sort(values[not_null(column)] if column.null_count else values)
    same = values[1:] == values[:-1]
    return Repeats(
        int(np.count_nonzero(values == values)), int(same[:1].sum() + np.count_nonzero(same[1:] > same[:-1]))
    )
