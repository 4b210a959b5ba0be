"""Scores on DuckDB: it scans a few columns at a time, NumPy prepares them, and SQL sums the products."""

import functools
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from feataudit.engines.base import (
    Coded,
    Commonest,
    Crosstab,
    Dataset,
    Explained,
    Grouped,
    Kernel,
    Repeats,
    Response,
    Scores,
    Slab,
    Summary,
    Ties,
)
from feataudit.engines.duckdb.crosstabs import Codes, crosstabs
from feataudit.engines.duckdb.pairing import Pairing
from feataudit.engines.duckdb.repeats import distinct_rows, repeats
from feataudit.engines.duckdb.session import Session
from feataudit.engines.duckdb.vectors import (
    BLOCK_VALUES,
    SAMPLE,
    Vector,
    centred_block,
    chosen_rows,
    chunks_of,
    not_null,
    prepare,
)
from feataudit.sources.versions import SourceChanged
from feataudit.sql.duckdb import DUCKDB
from feataudit.sql.frame import Frame, Term
from feataudit.stats import Array
from feataudit.stats.buckets import Table, rank_buckets, tabulate
from feataudit.stats.level_hashes import hash_levels
from feataudit.stats.permutation import sum_powers, sum_reciprocals
from feataudit.stats.ranks import Knots, pieces
from feataudit.stats.screen import ROUGH_ROWS, Moments, count_bits

_SCAN_BYTES = 32 << 20
_SCAN_COLUMNS = 500  # planning takes the square of the width
_CELLS_A_BATCH = 1 << 15
_SUMMED_ROWS = 2_048
_ALL = slice(None)


class DuckDBScores(Scores):
    has_sample = True

    def __init__(
        self, dataset: Dataset, frame: Frame, rows: int, ranked: bool, session: Session, arrow: Callable[[str], Any]
    ) -> None:
        super().__init__(dataset, frame, rows, ranked)
        self.session, self._arrow, self.room = session, arrow, session.share
        self._pairing = Pairing(session, rows)
        self._vectors: dict[Term, Vector] = {}
        self._codes: dict[Term, Codes] = {}

    def keep(self, flat: Array) -> Slab:
        return self.session.store([flat])

    def summaries(self, terms: Sequence[Term]) -> list[Summary]:
        return [vector.summary for vector in self._numbers(terms)]

    def ties(self, terms: Sequence[Term]) -> list[Ties]:
        def count(vector: Vector) -> Ties:
            stored = vector.read(0, self.rows)
            counts = np.unique(stored[vector.present(stored)], return_counts=True)[1]
            return Ties(len(counts), float((counts * (counts - 1.0)).sum() / 2))

        return list(self._each(count, self._numbers(terms)))

    def knots(self, numbers: Sequence[Term]) -> Iterator[Knots]:
        return self._each(lambda vector: vector.knots(self.rows), self._numbers(numbers))

    def levels(self, texts: Sequence[Term], most: int) -> list[Commonest]:
        def commonest(codes: Codes) -> Commonest:
            counts = self._count_levels(codes)
            least = np.partition(counts, -most)[-most] if len(counts) > most else 0
            found = ((codes.labels[i].as_py(), int(counts[i])) for i in np.flatnonzero(counts >= least).tolist())
            return Commonest(int(counts.sum()), dict(heapq.nsmallest(most, found, key=lambda at: (-at[1], at[0]))))

        return list(self._each(commonest, self._categories(texts)))

    def sample_levels(self, texts: Sequence[Term], sample_size: int) -> list[dict[str, int]]:
        def sample(codes: Codes) -> dict[str, int]:
            counts = self._count_levels(codes)
            hashes = np.concatenate([hash_levels(codes.labels[batch].to_pylist()) for batch in pieces(len(counts))])
            indices = np.argsort(hashes)[:sample_size].tolist()
            return {codes.labels[index].as_py(): int(counts[index]) for index in indices}

        return list(self._each(sample, self._categories(texts)))

    def _count_levels(self, codes: Codes) -> Array:
        return np.bincount(np.add(codes.read(0, self.rows), 1, dtype=np.intp))[1:]

    def distinct_rows(self, numbers: Sequence[Term], texts: Sequence[Term]) -> int:
        vectors = sorted(self._numbers(numbers), key=lambda vector: vector.summary.whole)  # fractions vary most
        readers = [vector.read for vector in vectors] + [codes.read for codes in self._categories(texts)]
        return distinct_rows((read(0, self.rows) for read in readers), self.rows)

    def repeats(self, numbers: Sequence[Term]) -> list[Repeats | None]:
        return list(self._each(repeats, (column for _, column in self._scan(numbers, {}, self._raw_floats))))

    def moments(self, terms: Sequence[Term], rough: bool) -> Moments:
        vectors = self._numbers(terms)
        step = max(2048, BLOCK_VALUES // len(vectors))
        step = min(step, ROUGH_ROWS) if rough else step

        def of_block(start: int) -> Moments:
            size = min(step, self.rows - start)
            return Moments.of(*centred_block(vectors, start, size, np.float32 if rough else np.float64))

        with self.session.own_threads():
            size = 32 * len(vectors) * (step + len(vectors))
            blocks = self.session.map(of_block, range(0, self.rows, step), size)
            total = functools.reduce(Moments.add, blocks, next(blocks).in_doubles())
        return total.scaled(np.array([vector.scale for vector in vectors]))

    def rank_buckets(self, terms: Sequence[Term], buckets: int) -> Array:
        vectors, by_row = self._numbers(terms), np.zeros((self.rows, -(-len(terms) // 8)), np.uint8)
        for start in range(0, len(vectors), 8):  # a bit for each column that the row has
            eight = enumerate(vectors[start : start + 8])
            by_row[:, start // 8] = sum((v.read(0, self.rows) != 0).view(np.uint8) << (7 - bit) for bit, v in eight)

        def count(vector: Vector) -> Array:
            ranks = vector.read(0, self.rows)
            own = np.flatnonzero(ranks != 0)
            codes = rank_buckets(ranks.take(own), vector.summary.n, buckets)
            return np.array([count_bits(by_row.take(own[codes == code + 1], axis=0)) for code in range(buckets)]).T

        return np.array(list(self._each(count, vectors)))[:, : len(terms)]

    def correlate(self, terms: Sequence[Term], sides: Array) -> Array:
        return self._pairing.correlate(self._numbers(terms), sides)

    def correlate_by(self, terms: Sequence[Term], other: Term, key: Term) -> list[Grouped]:
        *vectors, against = self._numbers([*terms, other])
        labels, order, codes = self._grouping(key)
        return [Grouped(labels, own) for own in self._pairing.correlate_by(vectors, against, order, codes, len(labels))]

    def values(self, a: Term, b: Term, key: Term | None, most: int | None = None) -> dict[str, tuple[Array, Array]]:
        first, second = self._numbers([a, b])
        if key is None:
            groups = {"": self._pairing.shared(first, second)[:2]}
        else:
            labels, order, codes = self._grouping(key)
            x, y, shared = self._pairing.shared(first, second, order)
            edges = np.searchsorted(codes[shared], np.arange(1, len(labels)))
            groups = dict(zip(labels, zip(np.split(x, edges), np.split(y, edges), strict=True), strict=True))
        return {label: group for label, group in groups.items() if most is None or len(group[0]) <= most}

    def explained(self, pairs: Sequence[tuple[Term, Term]]) -> list[Explained]:
        def share(pair: tuple[Vector, Codes]) -> Explained:
            x, codes = pair[0].read(0, self.rows), pair[1].read(0, self.rows)
            if not (shared := pair[0].present(x) & (codes >= 0)).all():
                x, codes = x[shared], codes[shared]
            unit, sizes = np.empty(len(x)), np.bincount(codes)
            varies = self._pairing.units([pair[0]], x, np.array([0, len(x)]), unit)[0] > 0
            between = np.bincount(codes, unit)[sizes > 0] ** 2 / sizes[sizes > 0]
            if not varies:
                return Explained(len(x), len(between), None)
            reciprocal_sums = sum_reciprocals(sizes[sizes > 0])
            return Explained(len(x), len(between), float(between.sum()), reciprocal_sums, sum_powers(unit))

        numbers, categories = self._numbers([a for a, _ in pairs]), self._categories([b for _, b in pairs])
        return list(self._each(share, zip(numbers, categories, strict=True)))

    def crosstabs(self, pairs: Sequence[tuple[Term, Term]]) -> list[Crosstab]:
        terms = list(dict.fromkeys(term for pair in pairs for term in pair))
        codes = dict(zip(terms, self._categories(terms), strict=True))

        def batches() -> Iterator[tuple[Codes, list[Codes]]]:
            for first, own in itertools.groupby(pairs, key=lambda pair: pair[0]):
                others = [codes[other] for _, other in own]
                cells = min(len(codes[first].labels) * max(len(other.labels) for other in others), self.rows)
                most = max(_CELLS_A_BATCH // max(cells, 1), 1)
                yield from ((codes[first], others[start : start + most]) for start in range(0, len(others), most))

        return [
            table for tables in self._each(lambda batch: crosstabs(*batch, self.rows), batches()) for table in tables
        ]

    def tables(self, features: Sequence[Term | Coded], target: Response, buckets: int) -> Iterator[Table]:
        self._numbers([feature for feature in features if isinstance(feature, Term)])
        self._categories([feature.text for feature in features if isinstance(feature, Coded)])
        ranks = self._numbers([target.number])[0].read(0, self.rows).astype(float) if target.number else None
        classes = self._coded(target.classes) if target.classes else np.greater(ranks, 0)  # type: ignore[arg-type]

        def table(feature: Term | Coded) -> Table:
            if isinstance(feature, Coded):
                return tabulate(self._coded(feature), classes, ranks, (len(feature.labels) + 2, target.width))
            vector, found = self._vectors[feature], []
            for rows in pieces(self.rows):
                codes = rank_buckets(vector.read(rows.start, rows.stop), vector.summary.n, buckets)
                own = None if ranks is None else ranks[rows]
                found.append(tabulate(codes, classes[rows], own, (buckets + 1, target.width)))
            return Table(*map(sum, zip(*found, strict=True)))  # type: ignore[arg-type]

        return self._each(table, features)

    def summed(self, terms: Sequence[Term], classes: Coded | None, kernel: Kernel, ranked: bool, rows: int) -> Array:
        codes = self._coded(classes) if classes else np.ones(self.rows, np.uint8)
        if min(rows, self.rows) <= SAMPLE:
            sampled = chosen_rows(self.rows, SAMPLE)
            at = chosen_rows(len(sampled), rows)
            block, codes = np.empty((len(terms), len(at))), codes[sampled[at]]
            for row, vector in enumerate(self._numbers(terms)):
                block[row] = vector.sample(at, ranked)
            slices = [slice(start, start + _SUMMED_ROWS) for start in range(0, len(at), _SUMMED_ROWS)]
            with self.session.own_threads():
                sums = self.session.map(lambda part: kernel(block[:, part], codes[part]), slices, 64 * len(terms) ** 2)
                return functools.reduce(np.add, sums)
        if ranked != self.ranked:
            other = self.dataset.cache.call(self.dataset.scores, self.frame, self.rows, ranked)
            return other.summed(terms, classes, kernel, ranked, rows)
        vectors, chosen = self._numbers(terms), chosen_rows(self.rows, rows)

        def of_rows(at: Array) -> Array:
            block = np.array([vector.scores(vector.read(at[0], at[-1] + 1).take(at - at[0])) for vector in vectors])
            return kernel(block, codes[at])

        parts = np.array_split(chosen, 1 + len(chosen) // max(2048, BLOCK_VALUES // len(terms)))
        return functools.reduce(np.add, map(of_rows, parts))

    def sample(self, columns: Sequence[Term | Coded], rows: int) -> Array:
        self._numbers([column for column in columns if isinstance(column, Term)])
        self._categories([column.text for column in columns if isinstance(column, Coded)])
        kept = chosen_rows(self.rows, SAMPLE)
        at = chosen_rows(len(kept), rows)
        found = [
            self._coded(c, kept[at]) if isinstance(c, Coded) else self._vectors[c].sample(at, False) for c in columns
        ]
        return np.array(found, float)

    def quantiles(self, term: Term, levels: Sequence[float]) -> list[float]:
        sql = f"SELECT quantile_cont(x::DOUBLE, {list(levels)}::DOUBLE[]) FROM ({self.frame.select(x=term)})"
        return self.dataset.query(sql)[0][0] or []

    def grids(self, pairs: Sequence[tuple[Term, Term]], cells: int) -> list[Array]:
        def cell(values: Array) -> Array:
            low, high = float(values.min()), float(values.max())
            return ((values - low) / (high - low) * (cells * (1 - 1e-6))).astype(np.uint16)

        def grid(pair: tuple[Vector, Vector]) -> Array:
            x, y, _ = self._pairing.shared(*pair)
            return np.bincount(cell(x) * cells + cell(y), minlength=cells**2).reshape(cells, cells)

        vectors = self._numbers([term for pair in pairs for term in pair])
        return list(self._each(grid, zip(vectors[::2], vectors[1::2], strict=True)))

    def _each[T, R](self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return self.session.map_columns(work, items, self.rows)

    def _numbers(self, terms: Sequence[Term]) -> list[Vector]:
        def some(scanned: list[tuple[Term, Any]]) -> list[tuple[Term, Vector]]:
            return [(term, prepare(column, self.ranked, self.session)) for term, column in scanned]

        # Short columns go many to a task, so that the next scan runs beside it.
        scanned, size = self._scan(terms, self._vectors, self._raw_floats), max(BLOCK_VALUES // self.rows, 1)
        batches = iter(lambda: list(itertools.islice(scanned, size)), [])
        for done in self.session.map_columns(some, batches, self.rows * min(size, len(terms))):
            self._vectors.update(done)
        return [self._vectors[term] for term in terms]

    def _categories(self, terms: Sequence[Term]) -> list[Codes]:
        def one(scanned: tuple[Term, Any]) -> tuple[Term, Codes]:
            import pyarrow as pa

            encoded = scanned[1].dictionary_encode().combine_chunks()
            indices = pa.chunked_array([encoded.indices])
            codes = np.where(not_null(indices), chunks_of(indices)[0], -1)
            small = codes.astype(np.min_scalar_type(-len(encoded.dictionary) - 1))
            return scanned[0], Codes(self.session.store([small]), encoded.dictionary)

        self._codes.update(self._each(one, self._scan(terms, self._codes, list)))
        return [self._codes[term] for term in terms]

    def _scan(
        self, terms: Sequence[Term], done: dict[Term, Any], form: Callable[[list[Term]], list[Term]]
    ) -> Iterator[tuple[Term, Any]]:
        """Each new term's Arrow column."""
        new = [term for term in dict.fromkeys(terms) if term not in done]
        width = max(1, min(_SCAN_BYTES, self.session.share // 8) // (8 * self.rows))
        width = min(width, self.session.widest, _SCAN_COLUMNS, max(BLOCK_VALUES // self.rows, 16))
        for start in range(0, len(new), width):
            self.session.progress("Reading columns", start, len(new))
            batch = new[start : start + width]
            table = self._arrow(self.frame.scan(form(batch)))
            if table.num_rows != self.rows:
                raise SourceChanged("the source")
            yield from zip(batch, table.columns, strict=True)
            del table

    def _raw_floats(self, terms: list[Term]) -> list[Term]:
        """`prepare` itself takes NaN for missing and -0.0 for 0, which on a wide table is faster than planning that.

        This holds only where no SQL sees the columns: in a scan of whole columns and nothing else.
        """
        are_bare = all([DUCKDB.name(need.name) for need in term.needs] == [term.sql] for term in terms)
        if not are_bare or self.frame.filters or self.frame.source_filter:
            return terms

        def raw(term: Term) -> Term:
            (column,) = term.needs
            is_plain = column.sql == DUCKDB.plain_float(term.sql)
            return Term(term.sql, (column._replace(sql=term.sql),)) if is_plain else term

        return list(map(raw, terms))

    def _coded(self, coded: Coded, rows: Array | slice = _ALL) -> Array:
        read, labels = self._categories([coded.text])[0]
        places = {label: place for place, label in enumerate(coded.labels, 1)}
        codes = [places.get(label, len(places) + 1) for label in labels.to_pylist()]
        return np.array([*codes, 0], np.uint16).take(read(0, self.rows)[rows])  # -1 takes the last

    def _grouping(self, key: Term) -> tuple[list[str], Array, Array]:
        """The labels, the rows in the order of their label's code, and those codes."""
        read, labels = self._categories([key])[0]
        order = np.argsort(codes := read(0, self.rows), kind="stable")
        return labels.to_pylist(), order, codes[order]
