"""A column out of DuckDB as NumPy, prepared once: ranked or not, summarised, and stored."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feataudit.engines.base import Slab, Summary
from feataudit.engines.duckdb import exact
from feataudit.engines.duckdb.session import Session, joined
from feataudit.stats import Array
from feataudit.stats.point_masses import refine_knots
from feataudit.stats.ranks import (
    KNOTS,
    Knots,
    doubled_ranks,
    knots_of_sorted,
    pieces,
    ranks_and_knots,
    safe_scale,
    unscaled,
)

BLOCK_VALUES = 1 << 20
SAMPLE = 1 << 15
"""The rows whose values a vector also keeps by themselves."""


@functools.lru_cache(8)
def chosen_rows(rows: int, size: int) -> Array:
    """The same for every column, in order."""
    return np.arange(rows) if rows <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


@dataclass
class Vector:
    """Doubled ranks with 0 for missing, or values with NaN for missing."""

    read: Slab
    summary: Summary
    ranked: bool
    gaps: bool
    unit: float
    """The stored form of a step of 1."""
    scale: float
    """Turns centred values into ones of deviation 1, or into 0 for a constant."""
    centre: float
    residue: float
    """The mean that is left once `centre` is subtracted: it matters beside a huge offset."""
    shift: float
    """What was subtracted from the values before they were stored."""
    knots_from_ranking: Sequence[Slab]
    chosen_values: Slab

    def knots(self, rows: int) -> Knots:
        if self.knots_from_ranking:
            return Knots(*(part(0, 2 * KNOTS) for part in self.knots_from_ranking))
        ordered = np.sort(self.read(0, rows))[: self.summary.n]  # NaN sorts last
        found = refine_knots(knots_of_sorted(ordered), ordered)
        return found._replace(values=found.values.astype(float) / self.unit + self.shift)

    def scores(self, stored: Array) -> Array:
        """The ranks or values, with NaN for missing."""
        found = np.divide(stored, self.unit, dtype=float) + self.shift
        return np.where(self.present(stored), found, np.nan) if self.gaps else found

    def sample(self, among_chosen: Array, ranked: bool) -> Array:
        """As `scores`, in some of the chosen rows and in either form. Ranks are stretched to those of all the rows."""
        found = self.chosen_values(0, among_chosen[-1] + 1).take(among_chosen).astype(float)
        if ranked and (n := int((filled := np.isfinite(found)).sum())):
            found[filled] = (doubled_ranks(found[filled]) - 1.0) / 2 * (self.summary.n / n) + 0.5
        return found

    def present(self, stored: Array) -> Array:
        return stored != 0 if self.ranked else stored == stored

    def centred(self, start: int, out: Array) -> Array | None:
        """Fill `out` with rows from `start`, 0 where missing. Returns which are present, if any is not."""
        stored = self.read(start, start + len(out))
        np.subtract(stored, self.centre, out=out, dtype=np.float64, casting="same_kind")
        if self.residue:
            out -= self.residue
        if not self.gaps:
            return None
        present = self.present(stored)
        if self.ranked:
            out *= present
        else:
            np.copyto(out, 0.0, where=~present)
        return present


def centred_block(vectors: Sequence[Vector], start: int, size: int, dtype: type = float) -> tuple[Array, Array]:
    """So many centred rows of the vectors, and which rows are present in those that have gaps."""
    block: Array = np.empty((len(vectors), size), dtype)
    masks = [vector.centred(start, row) for vector, row in zip(vectors, block, strict=True)]
    return block, np.array([mask for mask in masks if mask is not None], bool)


def chunks_of(column: Any) -> list[Array]:
    """An Arrow column's values, with junk where it is null. Arrow's own way imports pandas."""
    name = str(column.type)
    dtype = np.dtype({"float": "f4", "double": "f8"}.get(name, name))
    return [np.frombuffer(c.buffers()[1], dtype, len(c), c.offset * dtype.itemsize) for c in column.chunks if len(c)]


def not_null(column: Any) -> Array:
    def of(chunk: Any) -> Array:
        if not chunk.null_count:
            return np.ones(len(chunk), bool)
        bits = np.unpackbits(np.frombuffer(chunk.buffers()[0], np.uint8), bitorder="little")
        return bits[chunk.offset : chunk.offset + len(chunk)].view(bool)

    return joined([of(chunk) for chunk in column.chunks])


def prepare(column: Any, ranked: bool, session: Session) -> Vector:
    """Set the gaps aside, bring the rest to a form whose sums keep their digits, and put the gaps back.

    That form is ranks; or for long exact numbers, distances from the median; or else the values as Arrow gave them.
    """
    rows, infinite, shift, knots = len(column), 0, 0.0, list[Slab]()
    at = np.flatnonzero(not_null(column)) if column.null_count else None
    decimals = exact.Decimals(column) if "decimal" in str(column.type) else None
    if decimals:
        parts = [decimals.values()]
    else:
        parts = chunks_of(column) if at is None else [joined(chunks_of(column)).take(at)]
    found = _Pass(parts, spread=not ranked)
    if not found.finite:
        values = joined(parts)
        finite, infinite = np.flatnonzero(np.isfinite(values)), int(np.isinf(values).sum())
        at, parts = finite if at is None else at[finite], [values.take(finite)]
        found = _Pass(parts, spread=not ranked)
    n, largest, unit, spread = found.n, max(-found.low, found.high), 1.0, found
    values = joined(parts)
    sample = session.store([_in_chosen_rows(values, at, rows)])

    if ranked:
        ranks, sketch = ranks_and_knots(decimals.order() if decimals else values, values)
        parts, unit, knots = [ranks], 2.0, [session.store([part]) for part in refine_knots(sketch, values)]
    elif decimals and n:
        distances, shift = decimals.from_median()
        parts = [distances]
    elif parts[0].dtype.kind != "f" and largest > 2**53:
        distances, shift = exact.from_median(joined(parts))
        parts = [distances]
    elif (unit := safe_scale(largest)) != 1:
        parts = [joined(parts) * unit]
    if parts is not found.parts:
        spread = _Pass(parts, spread=True)
    if at is not None:
        floats = parts[0].dtype if parts[0].dtype.kind == "f" else np.float64
        stored = np.zeros(rows, np.uint32) if ranked else np.full(rows, np.nan, floats)
        stored[at] = joined(parts)
        parts = [stored]
    mean, deviation = shift + spread.mean / unit, float(unscaled(spread.deviation, unit))
    summary = Summary(n, infinite, mean, deviation, found.whole, found.high - found.low, found.checksum)
    scale = 1 / spread.deviation if spread.deviation else 0.0
    return Vector(
        session.store(parts), summary, ranked, n < rows, unit, scale, spread.mean, spread.residue, shift, knots, sample
    )


def _in_chosen_rows(values: Array, at: Array | None, rows: int) -> Array:
    """`at` holds the row of each value, unless every row has one."""
    chosen = chosen_rows(rows, SAMPLE)
    if at is None:
        return values.take(chosen)
    found = np.full(len(chosen), np.nan)
    if len(at):
        place = np.searchsorted(at, chosen).clip(max=len(at) - 1)
        filled = at.take(place) == chosen
        found[filled] = values.take(place[filled])
    return found


class _Pass:
    """What one pass over the values tells. `residue` is what rounding the mean left over, if that matters."""

    def __init__(self, parts: list[Array], spread: bool) -> None:
        self.parts, self.n = parts, sum(map(len, parts))
        self.low = self.high = guess = parts[0][0].item() if self.n else 0
        self.finite, self.whole, self.checksum = True, True, 0
        total = squares = 0.0
        for index, piece in enumerate(part[rows] for part in parts for rows in pieces(len(part))):
            low, high = piece.min().item(), piece.max().item()
            if not (math.isfinite(low) and math.isfinite(high)):
                self.finite = False
                return
            self.low, self.high = min(self.low, low), max(self.high, high)
            self.checksum = (self.checksum + int(piece.view(f"u{piece.itemsize}").sum(dtype=np.uint64))) % 2**64
            if piece.dtype.kind == "f" and self.whole:
                self.whole = low.is_integer() and bool((piece == np.floor(piece)).all())
            if spread and max(-low, high) < 1e150:  # larger values are scaled, and summed again
                guess = guess if index else float(piece.sum(dtype=np.float64)) / len(piece)
                centred = np.subtract(piece, guess, dtype=np.float64)
                total += float(centred.sum())
                squares += float(np.einsum("i,i", centred, centred))
        off = total / max(self.n, 1)
        self.mean = guess + off
        self.deviation = math.sqrt(max(squares / self.n - off**2, 0)) if self.low != self.high else 0.0
        residue = guess - self.mean + off
        self.residue = residue if abs(residue) > 1e-12 * self.deviation else 0.0
