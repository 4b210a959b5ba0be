"""Lays out the shared rows of pairs of vectors as the blocks that SQL sums."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from feataudit.engines.base import PAIR
from feataudit.engines.duckdb.products import Block, sum_products
from feataudit.engines.duckdb.session import Session, joined
from feataudit.engines.duckdb.vectors import BLOCK_VALUES, Vector, centred_block
from feataudit.stats import Array
from feataudit.stats.ranks import doubled_ranks, standardize, unscaled

_ROWS_A_BATCH = 1 << 17


class Pairing:
    def __init__(self, session: Session, rows: int) -> None:
        self._session, self._rows = session, rows

    def correlate(self, vectors: list[Vector], sides: Array) -> Array:
        found = np.zeros(len(sides), PAIR)
        gaps = np.array([vector.gaps for vector in vectors], bool)[sides].any(axis=1)
        found["n"], found["deviations"] = self._rows, np.array([vector.summary.deviation for vector in vectors])[sides]

        def with_gaps(pairs: Array) -> Block:
            """They have one first side, so only its rows are looked at."""
            first, others = vectors[sides[pairs[0], 0]], [vectors[i] for i in sides[pairs, 1].tolist()]
            stored = first.read(0, self._rows)
            own = np.flatnonzero(first.present(stored)) if first.gaps else slice(None)
            x, xs, ys = stored[own], [], []
            for other in others:
                y = other.read(0, self._rows)[own]
                shared = np.flatnonzero(other.present(y)) if other.gaps else slice(None)
                xs.append(x[shared])
                ys.append(y[shared])
            edges = np.cumsum([0, *map(len, xs)])
            buffer = np.empty((2, edges[-1]))
            found["n"][pairs] = np.diff(edges)
            found["deviations"][pairs, 0] = self.units([first], joined(xs), edges, buffer[0])
            found["deviations"][pairs, 1] = self.units(others, joined(ys), edges, buffer[1])
            return _runs(buffer, edges, pairs)

        def blocks() -> Iterator[Block]:
            yield from self._complete_blocks(vectors, sides, np.flatnonzero(~gaps))
            batches = _by_first_side(vectors, sides, np.flatnonzero(gaps))
            yield from self._session.map_columns(with_gaps, batches, max(self._rows, _ROWS_A_BATCH))

        found["r"] = sum_products(self._session, blocks(), len(sides))
        return found

    def correlate_by(self, vectors: list[Vector], against: Vector, order: Array, codes: Array, groups: int) -> Array:
        """A row of pairs for each vector. `order` has the rows by their group, and `codes` those groups."""
        found = np.zeros((len(vectors), groups), PAIR)

        def other_side(vector: Vector) -> tuple[Array, Array, Array, Array]:
            """The rows that the two share, in order; where each group starts; and `against` on them."""
            _, y, shared = self.shared(vector, against, order)
            edges, unit = np.searchsorted(codes[shared], np.arange(groups + 1)), np.empty(len(y))
            return order[shared], edges, unit, self.units([against], y, edges, unit)

        usual = other_side(against)

        def by_group(i: int) -> Block:
            rows, edges, unit, spread = other_side(vectors[i]) if vectors[i].gaps else usual
            buffer, x = np.empty((2, len(rows))), vectors[i].read(0, self._rows).take(rows)
            buffer[1], found["n"][i], found["deviations"][i, :, 1] = unit, np.diff(edges), spread
            found["deviations"][i, :, 0] = self.units([vectors[i]], x, edges, buffer[0])
            return _runs(buffer, edges, i * groups + np.arange(groups))

        blocks = self._session.map_columns(by_group, range(len(vectors)), self._rows)
        found["r"] = sum_products(self._session, blocks, found.size).reshape(found.shape)
        return found

    def shared(self, a: Vector, b: Vector, order: Array | None = None) -> tuple[Array, Array, Array | slice]:
        x, y = a.read(0, self._rows), b.read(0, self._rows)
        if order is not None:
            x, y = x.take(order), y.take(order)
        shared = np.flatnonzero(a.present(x) & b.present(y)) if a.gaps or b.gaps else slice(None)
        return x[shared], y[shared], shared

    def units(self, vectors: Sequence[Vector], stored: Array, edges: Array, out: Array) -> Array:
        """Standardise each run of rows between two `edges`, ranking it anew. Returns their deviations.

        The runs are all of one vector, or each of its own.
        """
        sizes = np.diff(edges)
        if vectors[0].ranked and (sizes < [vector.summary.n for vector in vectors]).any():
            keys = stored >> 1  # distinct ranks differ by 1 or more, so halves can go
            if len(sizes) > 1:  # lifting each run above the one before ranks them all in one sort
                keys = keys + np.repeat(np.arange(len(sizes)) * (self._rows + 1), sizes)
            stored = doubled_ranks(keys)
        return unscaled(standardize(stored, edges, out), np.array([vector.unit for vector in vectors]))

    def _complete_blocks(self, vectors: list[Vector], sides: Array, chosen: Array) -> Iterator[Block]:
        """Pairs with no gaps, in tiles of a few columns that share their centred rows."""
        width, step = max(16, BLOCK_VALUES // 2 // self._rows), BLOCK_VALUES // 32
        scales = np.array([vector.scale for vector in vectors])[sides].prod(axis=1) / self._rows

        def one(work: tuple[Array, int]) -> Block:
            pairs, start = work
            used, position = np.unique(sides[pairs], return_inverse=True)
            block, _ = centred_block([vectors[i] for i in used], start, min(step, self._rows - start))
            a, b = position.reshape(-1, 2).T * block.shape[1]
            return Block(block, pairs, a, b, np.full(len(pairs), block.shape[1]), scales[pairs])

        groups = _grouped(chosen, np.sort(sides[chosen] // width) @ [len(vectors), 1])
        return self._session.map(one, product(groups, range(0, self._rows, step)), 8 * BLOCK_VALUES)


def _grouped(pairs: Array, keys: Array) -> list[Array]:
    order = np.argsort(keys, kind="stable")
    return np.split(pairs[order], np.flatnonzero(np.diff(keys[order])) + 1) if len(pairs) else []


def _by_first_side(vectors: list[Vector], sides: Array, chosen: Array) -> Iterator[Array]:
    """Short columns go many to a batch."""
    for pairs in _grouped(chosen, sides[chosen, 0]):
        most = max(_ROWS_A_BATCH // max(vectors[sides[pairs[0], 0]].summary.n, 1), 1)
        yield from np.split(pairs, range(most, len(pairs), most))


def _runs(buffer: Array, edges: Array, pairs: Array) -> Block:
    """A pair for each run of the buffer's two rows between two `edges`."""
    starts = edges[:-1]
    return Block(buffer, pairs, starts, starts + buffer.shape[1], np.diff(edges), np.ones(len(starts)))
