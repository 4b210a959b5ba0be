"""Links that see any shape: how much of the target a feature's buckets explain, its gaps being one more."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from feataudit.engines.base import Coded
from feataudit.engines.cache import Cache
from feataudit.measure.classes import classes_of
from feataudit.measure.links import Link, rounded
from feataudit.measure.measures import Measures
from feataudit.sql.frame import Term
from feataudit.stats import Array, permutation, significance
from feataudit.stats.buckets import (
    Table,
    class_dimensions,
    less_chance,
    level_separation,
    rank_buckets,
    share_of_classes,
)
from feataudit.stats.marks import FEWEST_ROWS, Mark, Split, best_mark, best_split
from feataudit.stats.ranks import Knots
from feataudit.table.columns import Column
from feataudit.text import hiding

OTHER_VALUE = "any other value"
_COARSE, _FINEST = 12, 1020
_FEW_VALUES = 50
_ALIKE = 0.25
_LEAST_FILLER = 0.02
_FINER_IS_BETTER = 0.001
_WELL_ABOVE, _AT_LEAST_ABOVE = 1.5, 0.05


class Ratio(NamedTuple):
    """A correlation ratio of the target, less what chance gives."""

    size: float
    p: float
    n: int
    share: float
    """Of the variance, as measured."""
    groups: int
    dimensions: float
    of_classes: bool
    """Otherwise of the target's ranks."""
    buckets: int
    varied: int
    """The rows off the commonest bucket, or off the commonest class if those are fewer."""
    sparse_null: permutation.NullDistribution | None
    """On sparse data, the permutation distribution of `share`."""


class Shape(NamedTuple):
    whole: Ratio | None
    filled: Ratio | None
    """In the rows that have the feature."""
    gaps: Ratio | None
    """Of whether it is missing."""
    varied: int
    """As a ratio's, in the rows that have the feature."""
    mark: Mark | None
    split: Split | None
    gap_separation: float | None
    """Against two classes, the difference in their shares of gaps."""
    level_separation: float | None
    """Against two classes, 2·AUC − 1 of a category whose levels all have a bucket."""
    highest_class: int
    """The class in which a number ranks highest, from 0."""
    filler: int | None
    """The bucket of a number's commonest value, if the other rows seem to follow the target closely."""


class Hidden(NamedTuple):
    """A link that r does not show."""

    way: Literal["curve", "gaps"]
    size: float
    p: float


class Shapes:
    def __init__(self, data: Measures) -> None:
        self._data, self._cache = data, Cache()
        self.ranks = data.on(data.frame, "spearman")
        self.classes = classes_of(data)
        self.buckets = min(_COARSE * max(data.rows // (4 * _COARSE), 1), _FINEST)
        """Of a number's ranks, at their finest."""
        self._coarse = _COARSE if data.rows >= 5 * _COARSE else _COARSE // 3

    def of(self, columns: Sequence[Column]) -> list[Shape]:
        """Of free text only the gaps count, and of a date the gaps and its commonest value."""
        return self._cache.each(self._shapes, columns)

    def codes(self, columns: Sequence[Column]) -> list[Coded]:
        """For columns that are no numbers."""
        return self._cache.each(self._codes, columns)

    def knots(self, numbers: Sequence[Column]) -> list[Knots]:
        return self._cache.each(self._knots, [column.measured for column in numbers])

    def _knots(self, terms: list[Term]) -> list[Knots]:
        return list(self.ranks.scores.knots(terms))

    def number_in(self, column: Column, bucket: int) -> float | None:
        """The commonest, unless it is too rare to be a knot."""
        (knots,), (summary,) = self.knots([column]), self.ranks.summaries([column])
        inside = np.flatnonzero(rank_buckets(knots.below + knots.upto + 1, summary.n, self.buckets) == bucket)
        return float(knots.values[inside[(knots.upto - knots.below)[inside].argmax()]]) if len(inside) else None

    def rank_links(self, columns: Sequence[Column]) -> dict[Column, Link]:
        return dict(zip(columns, self.ranks.to(self._data.target, columns), strict=True))

    @cached_property
    def hidden(self) -> dict[Column, Hidden]:
        """For the features whose shape or gaps say much more than their link by ranks, beyond chance."""
        features = self._data.features
        level, links = significance.SIGNIFICANT / 5 / max(len(features), 1), self.rank_links(features)
        found = {c: _hidden(shape, links[c], level) for c, shape in zip(features, self.of(features), strict=True)}
        return {column: hidden for column, hidden in found.items() if hidden}

    def strength(self, column: Column) -> tuple[float, float]:
        """The size and the p of a feature's link by ranks, or of one that it hides."""
        link = self.rank_links([column])[column]
        return self.hidden[column][1:] if column in self.hidden else (link.size, 1.0 if link.p is None else link.p)

    def auc(self, column: Column) -> float | None:
        """Against a two-valued target."""
        link = self.rank_links([column])[column]
        if link.r is None:
            return None
        separation = rank_slope(link) if column.number else self.of([column])[0].level_separation
        return None if separation is None else (1 + separation) / 2

    def _codes(self, columns: list[Column]) -> list[Coded]:
        texts = [column.written if column.audited else self._outline(column) for column in columns]
        found = (levels.rows for levels in self.ranks.scores.levels(texts, _FINEST)) if texts else ()
        return [
            Coded(text, tuple(sorted(rows, key=lambda level: (-rows[level], level))))
            for text, rows in zip(texts, found, strict=True)
        ]

    def _outline(self, column: Column) -> Term:
        """One text for all that is filled; but a date that many rows share, such as 9999-12-31, stays itself."""
        data, dialect, usual = self._data, self._data.frame.dialect, ""
        commonest = "SELECT v, count(*) AS n FROM ({}) WHERE v IS NOT NULL GROUP BY v ORDER BY n DESC, v LIMIT 1"
        top = f"SELECT max(n) FROM ({commonest.format(data.frame.select(v=column.value))})"
        if column.type == "date" and (data.value(top) or 0) >= max(_LEAST_FILLER * data.rows, FEWEST_ROWS):
            date = hiding.if_secret(str(data.value(commonest.format(data.frame.select(v=column.written)))))
            usual = f"WHEN {column.written.sql} = {hiding.bracketed([date], dialect.text)} THEN {column.written.sql} "
        sql = f"CASE {usual}WHEN {column.value.sql} IS NOT NULL THEN '{OTHER_VALUE}' END"
        return Term.over(sql, column.value, column.written)

    def _shapes(self, columns: list[Column]) -> list[Shape]:
        texts = [column for column in columns if not column.number]
        codes = dict(zip(texts, self.codes(texts), strict=True))
        features = [column.number or codes[column] for column in columns]
        tables = self.ranks.scores.tables(features, self.classes.response, self.buckets)
        return [self._shape(column, table) for column, table in zip(columns, tables, strict=True)]

    def _shape(self, column: Column, table: Table) -> Shape:
        counts, values = table.counts[:, 1:], self._single_values(column, table)
        has_gaps, is_two_valued = bool(counts[0].any()), self._data.two_valued_target
        whole = self._best(column, table, first=0)
        has_every_level = column.audited and not (column.number or counts[-1].any())
        return Shape(
            whole=whole,
            filled=self._best(column, table, first=1) if has_gaps else whole,
            gaps=self._ratio(table.merged(np.arange(2)), 0, 1) if has_gaps else None,
            varied=self._varied(counts[1:]),
            mark=best_mark(table, values) if len(values) and self.classes.labels else None,
            split=best_split(table, values) if len(values) and self._data.target.number and not is_two_valued else None,
            gap_separation=float(np.ptp(counts[0, :2] / counts[:, :2].sum(axis=0))) if is_two_valued else None,
            filler=self._filler(table, values) if column.number else None,
            highest_class=int(np.argmax(np.arange(1, len(counts)) @ counts[1:] / (counts[1:].sum(axis=0) + 1))),
            level_separation=(
                level_separation(counts[1:, :2])
                if is_two_valued and has_every_level and counts[1:, :2].sum(axis=0).all()
                else None
            ),
        )

    def _single_values(self, column: Column, table: Table) -> Array:
        """The buckets that hold the gaps, or one value. One with twice its share of the rows is full of ties."""
        sizes = table.counts.sum(axis=1)
        is_single = sizes > 0
        if not column.number:
            is_single[-1] = False
        elif is_single.sum() > min(_FEW_VALUES, self.buckets / 2):
            is_single[1:] &= sizes[1:] * self.buckets >= 2 * sizes[1:].sum()
        if column.number and np.count_nonzero(sizes[1:]) > _COARSE and not self.ranks.summaries([column])[0].whole:
            is_single[1:] &= sizes[1:] >= 3 * np.sort(sizes[1:])[-2]  # of a measurement, only a default stands out
        return np.flatnonzero(is_single)

    def _filler(self, table: Table, values: Array) -> int | None:
        sizes = table.counts[:, 1:].sum(axis=1)
        if (bucket := 1 + int(sizes[1:].argmax())) not in values or sizes[bucket] < _LEAST_FILLER * sizes[1:].sum():
            return None
        rest = np.flatnonzero(sizes)
        rest = rest[(rest != 0) & (rest != bucket)]
        counts, n = table.counts[rest, 1:], int(sizes[rest].sum())
        class_sizes = counts.sum(axis=0)
        # A quantity's unlisted class holds all its other values, so the target varies within it.
        constant_classes = class_sizes if self.classes.are_all else class_sizes[: len(self.classes.labels)]
        if not 1 < len(rest) < n or constant_classes.max(initial=0) == n:
            return None
        if self.classes.are_all:
            share = share_of_classes(counts)
        else:  # the target is taken to vary as much in these rows as in all
            between = table.ranks[rest] ** 2 @ (1 / sizes[rest]) - table.ranks[rest].sum() ** 2 / n
            share = between / n / (2 * self.ranks.summaries([self._data.target])[0].deviation) ** 2
        return bucket if less_chance(share, len(rest), n) > 0.5 else None

    def _best(self, column: Column, table: Table, first: int) -> Ratio | None:
        """Few buckets measure a gentle curve better. Many are needed for codes, and for sharp steps."""
        fine = self._ratio(table, first, self.buckets if column.number else len(table.ranks) - 2)
        if not column.number or self.buckets == self._coarse or (fine and fine.groups < _COARSE):
            return fine
        starts = np.append(0, np.arange(1, self.buckets, self.buckets // self._coarse))
        coarse = self._ratio(table.merged(starts), first, self._coarse)
        is_finer = fine and (not coarse or _excess_p(fine, coarse.share, coarse.groups) < _FINER_IS_BETTER)
        return fine if is_finer else coarse

    def _ratio(self, table: Table, first: int, buckets: int) -> Ratio | None:
        """From bucket `first` on. Of a target that is both classes and a number, the higher of the two."""
        counts = table.counts[first:, 1:]
        used = counts.any(axis=1)
        counts, ranks = counts[used], table.ranks[first:][used]
        classes, groups = counts.sum(axis=0), len(counts)
        n = int(classes.sum())
        if not 1 < groups < n:
            return None
        found = []
        if self.classes.are_all and classes.max() < n:
            found.append((share_of_classes(counts), True))
        if self._data.target.number and not self._data.two_valued_target:
            offset = ranks.sum() ** 2 / n
            if (total := self._squares - first * table.gap_squares - offset) > 1e-9 * self._squares:
                found.append((float(ranks**2 @ (1 / counts.sum(axis=1)) - offset) / total, False))
        if not found:
            return None
        share, of_classes = max(found)
        dimensions = class_dimensions(classes) if of_classes else 1.0
        null = self._find_sparse_null(counts, of_classes)
        p = null.compute_p(share) if null else significance.f_p(share, groups, n, dimensions)
        if null and counts.shape[0] == 2 and np.count_nonzero(classes) == 2:
            p = max(p, _compute_fisher_p(counts[:, classes > 0]))
        # Where buckets hold a row or two, each may hold one value of the target by chance, which F takes for proof.
        listed = classes[: len(self.classes.labels)] / n
        p = max(p, max(float(listed @ listed), _ALIKE) ** (n - groups))
        size = rounded(round(math.sqrt(less_chance(share, groups, n)), 10))
        return Ratio(size, p, n, share, groups, dimensions, of_classes, buckets, self._varied(counts), null)

    def _find_sparse_null(self, counts: Array, of_classes: bool) -> permutation.NullDistribution | None:
        """Return the permutation distribution of a ratio's `share`, or None where the F test holds."""
        bucket_sizes = counts.sum(axis=1)
        class_sizes = counts.sum(axis=0)
        row_count = int(class_sizes.sum())
        if not of_classes:
            # Ranks have light tails unless one value fills most rows, and then they vary as its indicator does.
            mode_count = int(class_sizes[: len(self.classes.labels)].max(initial=0))
            if not row_count / 2 < mode_count < row_count:
                return None
            class_sizes = np.array([mode_count, row_count - mode_count])
        class_sizes = class_sizes[class_sizes > 0]
        if bucket_sizes.min() * class_sizes.min() >= significance.MIN_EXPECTED_COUNT * row_count:
            return None
        classes = permutation.summarize_classes(tuple(class_sizes.tolist()))
        return permutation.find_sparse_null(permutation.summarize_level_sizes(bucket_sizes), classes)

    def _varied(self, counts: Array) -> int:
        classes = counts.sum(axis=0)[: len(self.classes.labels)]
        return int(counts.sum() - max(counts.sum(axis=1).max(), classes.max(initial=0)))

    @cached_property
    def _squares(self) -> float:
        """The sum of the squares of the target's doubled ranks."""
        (target,) = self.ranks.summaries([self._data.target])
        return target.n * ((target.n + 1) ** 2 + (2 * target.deviation) ** 2)


def rank_slope(link: Link) -> float:
    """Of a number's ranks on the target's. It is 1 for a perfect order, and 2·AUC − 1 against two values."""
    own, targets = link.deviations
    return rounded(round((link.r or 0) * own / targets, 10))  # r itself was rounded


def _compute_fisher_p(counts: Array) -> float:
    """Return the smaller tail of Fisher's exact test, since a sparse 2 × 2 table is too discrete for a gamma tail."""
    first, second = ((int(row[0]), int(row.sum())) for row in counts)
    return min(significance.more_common_p(*first, *second), significance.more_common_p(*second, *first))


def _excess_p(ratio: Ratio, share: float, groups: int) -> float:
    """Whether the ratio explains more than this share, which took so many groups."""
    if ratio.groups <= groups or share >= 1:
        return 1.0
    excess = (ratio.share - share) / (1 - share)
    if ratio.sparse_null:
        return max(ratio.p, ratio.sparse_null.compute_p(excess + (groups - 1) / (ratio.n - 1)))
    return max(ratio.p, significance.f_p(excess, ratio.groups - groups + 1, ratio.n - groups + 1, ratio.dimensions))


def _hidden(shape: Shape, link: Link, level: float) -> Hidden | None:
    least = max(_WELL_ABOVE * link.size, link.size + _AT_LEAST_ABOVE)
    whole, gaps = shape.whole, shape.gaps
    is_curved = whole and whole.size >= least and _excess_p(whole, link.size**2 * link.n / whole.n, 2) < level
    if gaps and gaps.p < level and gaps.size > link.size and not (whole and is_curved and whole.size > 1.2 * gaps.size):
        return Hidden("gaps", gaps.size, gaps.p)
    return Hidden("curve", whole.size, whole.p) if whole and is_curved else None
