"""Scores on Spark. Only aggregates reach the driver, but for `values`."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from feataudit import limits
from feataudit.engines.base import (
    PAIR,
    Coded,
    Commonest,
    Crosstab,
    Dataset,
    Explained,
    Grouped,
    Kernel,
    Response,
    Scores,
    Summary,
    Ties,
)
from feataudit.engines.spark import distribute, kernels
from feataudit.engines.spark.exact import Doubles
from feataudit.engines.spark.session import job, plan_of, translated
from feataudit.errors import FeatauditError
from feataudit.sql.frame import Frame, Term
from feataudit.sql.spark import SPARK
from feataudit.stats import Array
from feataudit.stats.buckets import Table
from feataudit.stats.level_hashes import HASH_MULTIPLIER, HASH_RANGE
from feataudit.stats.point_masses import find_mass_knots, merge_knots
from feataudit.stats.ranks import KNOTS, Knots, safe_scale, unscaled
from feataudit.stats.screen import Moments, Screen

_SUMMARY = "g long, n long, infinite long, low double, high double, mean double, whole boolean, checksum long"
_SLICES = "start long, data binary"
_NEAR_KNOTS = "g long, rank double, v double, n long"
_CELLS = "g long, cell long, total double"
_FEWEST_SAMPLED = 32_768
_NO_PAIR = (0.0, 0, (0.0, 0.0), 0.0)
_NO_CROSSTAB = Crosstab(0, (0, 0), 0.0, (0.0, 0.0), (0.0, 0.0))
_EVERY_ROW = Term("''")
_LEVEL_HASH = rf"crc32(encode(regexp_replace(v, '[.]0\\z', ''), 'UTF-8')) * {HASH_MULTIPLIER}L % {HASH_RANGE}L"
"""`hash_levels` of the text `v`."""


class _Matrix(NamedTuple):
    """Terms whose products were summed together."""

    position: dict[Term, int]
    gaps: Array
    moments: Moments
    r: Array


class SparkScores(Scores):
    def __init__(self, dataset: Dataset, frame: Frame, rows: int, ranked: bool, spark: Any) -> None:
        super().__init__(dataset, frame, rows, ranked)
        self.spark = spark
        self._summaries: dict[Term, Summary] = {}
        self._doubles = Doubles(spark, frame, ranked)
        self._matrices: list[_Matrix] = []

    @translated()
    def summaries(self, terms: Sequence[Term]) -> list[Summary]:
        if new := [term for term in dict.fromkeys(terms) if term not in self._summaries]:
            self._multiply(new)
        return [self._summaries[term] for term in terms]

    @job("ties")
    def ties(self, terms: Sequence[Term]) -> list[Ties]:
        if not terms:
            return []
        table = self._doubles.of(terms)
        cells = table.selectExpr(SPARK.stack([SPARK.finite(name) for name in table.columns])).dropna()
        counts = self._aggregate(cells.groupBy("k", "v").count(), "k", "count(*)", "sum(count * (count - 1D) / 2)")
        return [Ties(*counts.get(i, (0, 0.0))) for i in range(len(terms))]

    @job("knots")
    def knots(self, numbers: Sequence[Term]) -> list[Knots]:
        present = [summary.n for summary in self.summaries(numbers)]
        doubles = [Term.over(f"CAST({term.sql} AS DOUBLE)", term) for term in numbers]
        knots = self._compute_knots(doubles, present)
        masses = {index: mass for index, mass in enumerate(map(find_mass_knots, knots)) if mass}
        if masses:
            remainders = [_exclude_values(doubles[index], mass.values) for index, mass in masses.items()]
            row_counts = [present[index] - int((mass.upto - mass.below).sum()) for index, mass in masses.items()]
            for index, remainder in zip(masses, self._compute_knots(remainders, row_counts), strict=True):
                knots[index] = merge_knots(masses[index], remainder)
        return knots

    def _compute_knots(self, numbers: list[Term], present: list[int]) -> list[Knots]:
        """Return evenly spaced knots of `numbers`, which are doubles with `present` finite values each."""
        table = self._doubles.of(numbers)
        near = partial(kernels.near_knots, present=present)
        rows = self._run(table, 2 * len(numbers), kernels.with_copies, near, _NEAR_KNOTS, ranked=True)
        totals = rows.groupBy("g", "rank", "v").agg(*self._expressions("sum(n) n"))
        runs = totals.selectExpr("g", "v", "BIGINT(rank - (n + 1) / 2) below", "BIGINT(rank + (n - 1) / 2) upto")
        # The first knot's place that is not under the run must be inside it.
        last = f"(array({', '.join(map(str, present))})[g] - 1L)"
        holds_a_knot = f"{last} < {KNOTS} OR ((below * {KNOTS} + {last} - 1) DIV {last}) * {last} DIV {KNOTS} < upto"
        found = self._aggregate(runs.where(holds_a_knot), "g", "sort_array(collect_list(array(v, below, upto)))")
        by_figure = (np.reshape(found.get(g, ()), (-1, 3)).T for g in range(len(numbers)))
        return [Knots(values, below.astype(int), upto.astype(int)) for values, below, upto in by_figure]

    @job("levels")
    def levels(self, texts: Sequence[Term], most: int) -> list[Commonest]:
        return self._count_first_levels(texts, "count DESC, v", most)

    @job("sample_levels")
    def sample_levels(self, texts: Sequence[Term], sample_size: int) -> list[dict[str, int]]:
        return [levels.rows for levels in self._count_first_levels(texts, _LEVEL_HASH, sample_size)]

    def _count_first_levels(self, texts: Sequence[Term], order: str, most: int) -> list[Commonest]:
        """Count the first `most` levels of each text, by the SQL `order` of a level `v` and its `count`."""
        table = plan_of(self.spark, self.frame.scan(texts))
        counts = table.selectExpr(SPARK.stack(table.columns)).dropna().groupBy("k", "v").count()
        place = f"row_number() OVER (PARTITION BY k ORDER BY {order}) AS place"
        listed = f"map_from_entries(collect_list(struct(v, count)) FILTER (WHERE place <= {most}))"
        found = self._aggregate(counts.selectExpr("*", place), "k", "sum(count)", listed)
        return [Commonest(*found.get(k, (0, {}))) for k in range(len(texts))]

    @job("distinct_rows")
    def distinct_rows(self, numbers: Sequence[Term], texts: Sequence[Term]) -> int:
        rows = self.dataset.row_hashes(self.frame, [*numbers, *texts])
        return int(plan_of(self.spark, rows).distinct().count())

    @translated()
    def moments(self, terms: Sequence[Term], rough: bool) -> Moments:
        matrix = self._holding(terms) or self._multiply(list(terms))
        return matrix.moments.subset(np.array([matrix.position[term] for term in terms]), matrix.gaps)

    @translated()
    def correlate(self, terms: Sequence[Term], sides: Array) -> Array:
        self.summaries(terms)
        pairs, found = [(terms[a], terms[b]) for a, b in sides.tolist()], {}
        for a, b in pairs:
            first, second = self._summaries[a], self._summaries[b]
            if first.n == second.n == self.rows and (matrix := self._holding([a, b])):
                r = float(matrix.r[matrix.position[a], matrix.position[b]])
                found[a, b] = (r, self.rows, (first.deviation, second.deviation), 0.0)
        if rest := [pair for pair in pairs if pair not in found]:
            measured = self._correlate(self._long(rest, self.ranked))
            found |= {pair: measured.get(g, _NO_PAIR) for g, pair in enumerate(rest)}
        return np.array([found[pair] for pair in pairs], PAIR)

    @job("correlate_by")
    def correlate_by(self, terms: Sequence[Term], other: Term, key: Term) -> list[Grouped]:
        labels = self._labels(key)
        found = self._correlate(self._long([(term, other) for term in terms], self.ranked, key, labels))
        pairs = np.array([found.get(g, _NO_PAIR) for g in range(len(terms) * len(labels))], PAIR)
        return [Grouped(labels, own) for own in pairs.reshape(len(terms), len(labels))]

    @job("values")
    def values(self, a: Term, b: Term, key: Term | None, most: int | None = None) -> dict[str, tuple[Array, Array]]:
        if most is None and self.rows > limits.KENDALL_ROWS_ON_SPARK:
            raise FeatauditError(
                f"Kendall's tau needs the rows on the driver, and {self.rows:,} is over the limit of "
                f"{limits.KENDALL_ROWS_ON_SPARK:,}. Use `method: spearman`."
            )
        labels = self._labels(key) if key else [""]
        rows = self._long([(a, b)], False, key or _EVERY_ROW, labels)
        if most is not None:
            rows = rows.join(rows.groupBy("g").count().where(f"count <= {most}").select("g"), "g")
        g, x, y = (column.to_numpy() for column in rows.toArrow().columns)
        return {label: (x[g == i], y[g == i]) for i, label in enumerate(labels)}

    @job("explained")
    def explained(self, pairs: Sequence[tuple[Term, Term]]) -> list[Explained]:
        # A category travels with the ranks as a 53-bit hash.
        code = "CASE WHEN {0} IS NOT NULL THEN CAST(shiftright(xxhash64({0}), 11) AS DOUBLE) END".format
        hashed = [(x, Term.over(code(y.sql), y)) for x, y in pairs]
        rows = self._scaled(self._long(hashed, self.ranked, carry=True), "x")
        powers = [f"sum(pow(x, {power})) power_{power}" for power in (3, 4, 6)]
        figures = self._expressions("count(*) n", "avg(x) mean", "var_pop(x) within", *powers)
        groups = rows.groupBy("g", "y").agg(*figures)
        total = "(sum(n * (within + mean * mean)) - pow(sum(n * mean), 2) / sum(n))"
        share = f"1 - sum(n * within) / nullif({total}, 0)"
        reciprocal_sums = "array(sum(1 / n), sum(1 / n / n))"
        power_sums = ", ".join(f"sum(power_{power}) / nullif(pow({total}, {power / 2}), 0)" for power in (3, 4, 6))
        found = self._aggregate(groups, "g", "sum(n)", "count(*)", share, reciprocal_sums, f"array({power_sums})")
        return [Explained(*found.get(g, (0, 0, None))) for g in range(len(pairs))]

    @job("crosstabs")
    def crosstabs(self, pairs: Sequence[tuple[Term, Term]]) -> list[Crosstab]:
        both = "struct(CAST({} AS STRING) AS x, CAST({} AS STRING) AS y)"
        texts = [Term.over(both.format(a.sql, b.sql), a, b) for a, b in pairs]
        table = plan_of(self.spark, self.frame.scan(texts))
        rows = table.selectExpr(SPARK.stack(table.columns)).select("k", "v.x", "v.y").dropna()
        cells = rows.groupBy("k", "x", "y").count()
        for side in "xy":
            cells = cells.join(cells.groupBy("k", side).agg(*self._expressions(f"sum(count) n{side}")), ["k", side])
        levels, phi_squared = "array(count(DISTINCT x), count(DISTINCT y))", "sum(count / nx * count / ny) - 1"
        alike = "array(sum(count * 1D * nx) / pow(sum(count), 2), sum(count * 1D * ny) / pow(sum(count), 2))"
        alike_given_other = "array(sum(count / ny * count) / sum(count), sum(count / nx * count) / sum(count))"
        reciprocals = [f"array(sum(count / pow(nx, {power})), sum(count / pow(ny, {power})))" for power in (2, 3)]
        found = self._aggregate(cells, "k", "sum(count)", levels, phi_squared, alike, alike_given_other, *reciprocals)
        return [Crosstab(*found[k]) if k in found else _NO_CROSSTAB for k in range(len(pairs))]

    @job("grids")
    def grids(self, pairs: Sequence[tuple[Term, Term]], cells: int) -> list[Array]:
        rows = self._scaled(self._long(pairs, self.ranked), "x", "y", about="low")
        cell = (f"CAST({side} * {cells * (1 - 1e-6)} AS INT) {side}" for side in "xy")
        grids = np.zeros((len(pairs), cells, cells), int)
        for g, x, y, count in rows.selectExpr("g", *cell).groupBy("g", "x", "y").count().collect():
            grids[g, x, y] = count
        return list(grids)

    @job("tables")
    def tables(self, features: Sequence[Term | Coded], target: Response, buckets: int) -> Iterator[Table]:
        numbers = [feature for feature in features if isinstance(feature, Term)]
        texts = [feature for feature in features if isinstance(feature, Coded)]
        number = target.number or Term("CAST(NULL AS DOUBLE)")
        has_target = Term.over(f"CAST({SPARK.finite(number.sql)} IS NOT NULL AS INT)", number)
        terms = [number, *numbers, _code(target.classes) if target.classes else has_target, *map(_code, texts)]
        sizes = [buckets + 1] * len(numbers) + [len(text.labels) + 2 for text in texts]
        present = [summary.n for summary in self.summaries(numbers)]
        count = partial(kernels.table_cells, present=present, buckets=buckets, sizes=sizes, width=target.width)
        extract = partial(kernels.with_codes, ranked=1 + len(numbers))
        cells = self._run(self._doubles.of(terms), len(terms), extract, count, _CELLS, ranked=True)
        totals = cells.groupBy("g", "cell").agg(*self._expressions("sum(total) total"))
        found = self._aggregate(totals, "g", "collect_list(cell)", "collect_list(total)")
        place = {feature: g for g, feature in enumerate([*numbers, *texts])}

        def table(g: int) -> Table:
            flat = np.bincount(found[g][0], found[g][1], sizes[g] * (target.width + 1) + 1)
            counts, ranks, gap_squares = np.split(flat, [sizes[g] * target.width, -1])
            return Table(counts.reshape(sizes[g], -1).astype(int), ranks, float(gap_squares[0]))

        return (table(place[feature]) for feature in features)

    @job("summed")
    def summed(self, terms: Sequence[Term], classes: Coded | None, kernel: Kernel, ranked: bool, rows: int) -> Array:
        doubles = [Term.over(f"CAST({t.sql} AS DOUBLE)", t) for t in (*terms, _code(classes) if classes else Term("1"))]
        table, extract = plan_of(self.spark, self.frame.scan(doubles)), partial(kernels.with_codes, ranked=len(terms))
        share = min(max(rows, _FEWEST_SAMPLED) / self.rows, 1.0)
        consume = partial(kernels.summed, kernel=kernel, stretch=1 / share if ranked else 1)
        if share < 1:  # kept, since ranking reads its rows twice
            table = table.sample(share, seed=0).localCheckpoint()
        return _add_up(self._run(table, len(doubles), extract, consume, _SLICES, ranked))

    @job("quantiles")
    def quantiles(self, term: Term, levels: Sequence[float]) -> list[float]:
        """Exact and interpolated, from the values at the ranks next to each level."""
        term = Term.over(f"CAST({term.sql} AS DOUBLE)", term)
        counts = self._long([(term, term)], True, carry=True).groupBy("x", "y").count().localCheckpoint()
        if not (n := counts.selectExpr("sum(count)").collect()[0][0]):
            return []
        wanted = sorted({step(level * (n - 1)) + 1 for level in levels for step in (math.floor, math.ceil)})
        listed = ", ".join(map(str, wanted))
        found = counts.selectExpr(f"explode(filter(array({listed}), r -> abs(r - x) < count / 2))", "y")
        ranks, values = zip(*sorted(found.collect()), strict=True)
        return np.interp([level * (n - 1) + 1 for level in levels], ranks, values).tolist()

    def _holding(self, terms: Sequence[Term]) -> _Matrix | None:
        return next((matrix for matrix in self._matrices if all(term in matrix.position for term in terms)), None)

    @job("summaries and products")
    def _multiply(self, terms: list[Term]) -> _Matrix:
        """Summarise the terms, and sum the matrix products of their blocks."""
        table, p = self._doubles.of(terms), len(terms)
        blocks = distribute.on_values(table, p, kernels.columns, kernels.summaries, _SUMMARY)
        overall_mean = f"sum(mean * (n / {self.rows}D)) / (sum(n) / {self.rows}D)"  # in shares, which cannot overflow
        sums = ("sum(n)", "sum(infinite)", "min(low)", "max(high)", overall_mean, "bool_and(whole)", "sum(checksum)")
        found = self._aggregate(blocks, "g", *sums)
        by_figure = zip(*(found[g] for g in range(p)), strict=True)
        n, infinite, low, high, mean, whole, checksum = (np.array([x or 0 for x in figure]) for figure in by_figure)
        gaps, centres = n < self.rows, (n + 1) / 2 if self.ranked else mean.astype(float)
        scales = np.array([1.0 if self.ranked else safe_scale(max(-a, b)) for a, b in zip(low, high, strict=True)])

        multiply = partial(kernels.products, centres=centres, scales=scales * (low != high), gaps=gaps)
        slices = self._run(table, p, kernels.columns, multiply, _SLICES, self.ranked)
        moments = Moments.from_flat(_add_up(slices), p, patterns=int(gaps.sum()) + 1)

        left = moments.sums[:, 0] / np.maximum(n, 1)
        spread = np.sqrt(np.maximum(moments.squares[:, 0] / np.maximum(n, 1) - left**2, 0))
        for i, term in enumerate(terms):
            self._summaries[term] = Summary(
                n=int(n[i]),
                infinite=int(infinite[i]),
                mean=float(centres[i] + left[i] / scales[i]) + self._doubles.shift(term),
                deviation=float(unscaled(spread[i], scales[i])),
                whole=bool(whole[i]),
                span=float(high[i]) - float(low[i]),
                checksum=int(checksum[i]),
            )
        moments.scaled(np.divide(1, spread, out=np.zeros(p), where=spread > 0))
        position = {term: i for i, term in enumerate(terms)}
        self._matrices.append(_Matrix(position, gaps, moments, Screen.of(moments, gaps).r))
        return self._matrices[-1]

    def _run(
        self, table: Any, width: int, extract: kernels.Extract, consume: kernels.Consume, schema: str, ranked: bool
    ) -> Any:
        if ranked:
            return distribute.on_ranks(table, width, extract, consume, schema, self.rows)
        return distribute.on_values(table, width, extract, consume, schema)

    def _long(
        self,
        pairs: Sequence[tuple[Term, Term]],
        ranked: bool,
        key: Term = _EVERY_ROW,
        labels: Sequence[str] = ("",),
        carry: bool = False,
    ) -> Any:
        """Rows (g, x, y): each pair's shared rows, within each label. With `carry`, y is never ranked."""
        index = {term: i for i, term in enumerate(dict.fromkeys(term for pair in pairs for term in pair))}
        label = Term.over(f"CAST(array_position(array({SPARK.texts(labels)}), {key.sql}) - 1 AS INT)", key)
        positions = [(index[a], index[b]) for a, b in pairs]
        extract = partial(kernels.sides, pairs=positions, labels=len(labels), carry=carry)
        table = self._doubles.of([*index, label])
        rows = self._run(table, 2 * len(pairs), extract, kernels.long_rows, "g long, x double, y double", ranked)
        return rows.localCheckpoint(eager=False) if ranked else rows  # its users read it twice

    def _scaled(self, rows: Any, *sides: str, about: str = "mean") -> Any:
        """Each side less its group's mean, over its range: beside a huge offset or size, sums would lose it."""
        from pyspark.sql.functions import broadcast

        figures = ("min({0}) low_{0}", "max({0}) - min({0}) range_{0}", "avg({0}) mean_{0}")
        bounds = rows.groupBy("g").agg(*self._expressions(*(figure.format(s) for s in sides for figure in figures)))
        joined = rows.join(broadcast(bounds), "g")
        scaled = (f"coalesce(({s} - {about}_{s}) / nullif(range_{s}, 0), 0)" for s in sides)
        return joined.withColumns(dict(zip(sides, self._expressions(*scaled), strict=True)))

    @job("correlate")
    def _correlate(self, rows: Any) -> dict[int, Any]:
        r = "coalesce(covar_pop(x, y) / nullif(stddev_pop(x) * stddev_pop(y), 0), 0)"
        deviations = (  # never 0 by underflow, since that marks a constant
            f"greatest(stddev_pop({s}) * max(range_{s}), least(max(range_{s}), 4.9E-324D))" for s in "xy"
        )
        found = self._aggregate(self._scaled(rows, "x", "y"), "g", r, "count(*)", *deviations)
        return {g: (r, n, (x, y), 0.0) for g, (r, n, x, y) in found.items()}

    def _labels(self, key: Term) -> list[str]:
        return sorted(label for (label,) in plan_of(self.spark, self.frame.select(label=key)).distinct().collect())

    @staticmethod
    def _expressions(*expressions: str) -> list[Any]:
        from pyspark.sql.functions import expr

        return list(map(expr, expressions))

    def _aggregate(self, rows: Any, by: str, *aggregates: str) -> dict[int, Any]:
        return {row[0]: tuple(row[1:]) for row in rows.groupBy(by).agg(*self._expressions(*aggregates)).collect()}


def _exclude_values(double: Term, values: Array) -> Term:
    literals = ", ".join(f"{value!r}D" for value in values.tolist())
    return Term.over(f"CASE WHEN {double.sql} NOT IN ({literals}) THEN {double.sql} END", double)


def _code(coded: Coded) -> Term:
    place = f"array_position(array({SPARK.texts(coded.labels)}), {coded.text.sql})" if coded.labels else "0"
    sql = f"CASE WHEN {coded.text.sql} IS NULL THEN 0 ELSE coalesce(nullif({place}, 0), {len(coded.labels) + 1}) END"
    return Term.over(f"CAST({sql} AS INT)", coded.text)


def _add_up(slices: Any) -> Array:
    """Each partition adds its own slices, and then one task a slice adds those."""
    add = kernels.add_slices
    by_start = slices.mapInArrow(add, _SLICES).groupBy("start")
    summed = by_start.applyInArrow(lambda group: pa.table(next(add([group]))), _SLICES).collect()
    return np.frombuffer(b"".join(data for _, data in sorted(summed))).copy()
