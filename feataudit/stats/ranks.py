"""Exact average ranks, and the centring that makes a sum of products a correlation."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from feataudit.stats import Array, OneOrMany

PIECE = 1 << 16
"""Rows worked on at a time, so that temporaries stay in the cache."""
KNOTS = 1024
"""A column's sketch cuts its sorted values into this many steps."""


class Knots(NamedTuple):
    """Some of a column's values, low to high. One may come more than once."""

    values: Array
    below: Array
    """The rows under each."""
    upto: Array
    """The rows at or under each."""


def knot_places(n: int) -> Array:
    """Evenly spaced from the first of n sorted values to the last. Of few values, all."""
    return np.arange(n) if n <= KNOTS else np.arange(KNOTS + 1) * (n - 1) // KNOTS


def knots_of_sorted(ordered: Array) -> Knots:
    values = ordered[knot_places(len(ordered))]
    return Knots(values, np.searchsorted(ordered, values), np.searchsorted(ordered, values, "right"))


def pieces(n: int) -> Iterator[slice]:
    return (slice(start, min(start + PIECE, n)) for start in range(0, n, PIECE))


def doubled_ranks(values: Array) -> Array:
    """Twice each finite value's average rank, as uint32: exact far beyond float32's 2^24 rows."""
    return _rank(values, None)[0]


def ranks_and_knots(keys: Array, values: Array) -> tuple[Array, Knots]:
    """The doubled ranks, and the knots from the same sort. `keys` sort and tie as `values` do."""
    ranks, rows, below = _rank(keys, knot_places(len(keys)))
    return ranks, Knots(values[rows], below, ranks[rows] - 1 - below)


def _rank(values: Array, places: Array | None) -> tuple[Array, Array, Array]:
    """The doubled ranks; and for each of some places in sorted order, a row that is there and the rows under it."""
    n, nothing = len(values), np.empty(0, int)
    if n < 512:  # fewer steps beat faster ones
        ordered = np.sort(values)
        below = np.searchsorted(ordered, values)
        there = nothing if places is None else np.argsort(values)[places]
        return (below + np.searchsorted(ordered, values, "right") + 1).astype(np.uint32), there, below[there]
    values = _as_integers(values)
    low, high = _sort_keys(np.array([values.min(), values.max()]))
    span = int(high) - int(low)
    if span <= 3 * n:
        offsets = np.subtract(_sort_keys(values), low, dtype=np.int64, casting="unsafe")
        counts = np.bincount(offsets)
        upto = np.cumsum(counts)
        result = (2 * upto - counts + 1).astype(np.uint32).take(offsets)
        if places is None:
            return result, nothing, nothing
        row_with, wanted = np.empty(span + 1, np.uint32), np.searchsorted(upto, places, "right")
        row_with[offsets] = np.arange(n, dtype=np.uint32)
        return result, row_with[wanted], upto[wanted] - counts[wanted]

    # Sorting key and row number packed in one integer is several times faster than argsort.
    row_bits = (n - 1).bit_length()
    lost_bits = max(0, span.bit_length() + row_bits - 64)
    packed = np.empty(n, np.uint64)
    for rows in pieces(n):
        keys = np.subtract(_sort_keys(values[rows]), low, out=packed[rows], dtype=np.uint64, casting="unsafe")
        keys >>= lost_bits
        keys <<= row_bits
        keys |= np.arange(rows.start, rows.stop, dtype=np.uint64)
    packed.sort()
    tied = np.zeros(n + 1, bool)  # tied[i]: position i has the key of position i - 1
    for rows in pieces(n - 1):
        np.less(packed[1:][rows] ^ packed[rows], 1 << row_bits, out=tied[1:][rows])
    packed &= (1 << row_bits) - 1
    order, ranks = packed.view(np.int64), np.arange(2, 2 * n + 2, 2, dtype=np.uint32)
    if len(at := np.flatnonzero(tied[:-1] | tied[1:])):
        opens = ~tied[at]
        if lost_bits:  # equal keys may hide unequal values
            exact = values.take(order[at])
            if (exact[1:] < exact[:-1]).any():
                better = np.argsort(exact, kind="stable")
                order[at], exact = order[at[better]], exact[better]
            opens[1:] |= exact[1:] != exact[:-1]
        starts = np.flatnonzero(opens)
        sizes = np.diff(starts, append=len(at))
        ranks[at] = np.repeat((2 * at[starts] + sizes + 1).astype(np.uint32), sizes)
    result = np.empty(n, np.uint32)
    result[order] = ranks
    if places is None:
        return result, nothing, nothing
    return result, order[places], np.searchsorted(ranks, ranks[places])


def _as_integers(values: Array) -> Array:
    """Numbers with a few decimals, such as prices, as whole ones: those are often ranked by counting."""
    if values.dtype != np.float64:
        return values

    def scaled(part: Array, scale: Any) -> tuple[Array, Array]:
        whole = np.rint(np.clip(part * scale, -(2**31), 2**31 - 1))
        return whole, (whole / scale == part).all(axis=-1)

    with np.errstate(over="ignore"):
        fits = scaled(values[:64], _SCALES[:, None])[1]
        if not fits.any():
            return values
        integers = np.empty(len(values), np.int32)
        for rows in pieces(len(values)):
            whole, exact = scaled(values[rows], _SCALES[fits.argmax()])
            if not exact:
                return values
            integers[rows] = whole
    return integers


_SCALES = 10.0 ** np.arange(5)


def _sort_keys(values: Array) -> Array:
    """Integers in the same order."""
    if values.dtype.kind != "f":
        return values
    bits = (values + 0.0).view(f"i{values.itemsize}")  # adding 0.0 turns -0.0 into 0.0
    flip = bits >> (8 * values.itemsize - 1)
    flip &= (1 << (8 * values.itemsize - 1)) - 1
    bits ^= flip
    return bits


def safe_scale(largest: float) -> float:
    """A power of two that brings `largest` to where squares neither overflow nor vanish."""
    return 1.0 if largest == 0 or 1e-100 < largest < 1e100 else 2.0 ** -max(math.frexp(largest)[1], -1000)


def unscaled(deviation: OneOrMany, scale: OneOrMany) -> OneOrMany:
    """Never 0 by underflow, since a deviation of 0 marks a constant."""
    return np.maximum(deviation / scale, math.ulp(0)) * (deviation != 0)


def standardize(values: Array, edges: Array, out: Array) -> Array:
    """Write each run between two `edges` to `out` with mean 0 and length 1. Returns their deviations, 0 if constant."""
    deviations, filled = np.zeros(len(edges) - 1), np.flatnonzero(np.diff(edges))
    if not len(filled):
        return deviations
    starts, sizes = edges[filled], np.diff(edges)[filled]

    def by_row(each: Array) -> Array:
        return each.repeat(sizes) if len(each) > 1 else each

    low, high = (side.reduceat(values, starts).astype(float) for side in (np.minimum, np.maximum))
    scales = np.array(list(map(safe_scale, np.maximum(-low, high).tolist())))
    np.multiply(values, by_row(scales * (low != high)), out=out, dtype=np.float64)
    for _ in range(2):  # beside a huge offset, the first mean is itself rounded
        out -= by_row(np.add.reduceat(out, starts) / sizes)
    lengths = np.sqrt(np.add.reduceat(out * out, starts))
    out *= by_row(1 / np.where(lengths > 0, lengths, 1))
    deviations[filled] = unscaled(lengths / np.sqrt(sizes), scales)
    return deviations
