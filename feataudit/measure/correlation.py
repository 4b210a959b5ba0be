"""Links between columns on one set of rows, each measured once for all the audits of a source."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from feataudit.engines.base import PAIR, Dataset, Grouped, Repeats, Scores, Summary, Ties
from feataudit.measure import links
from feataudit.measure.links import Link, Statistic
from feataudit.measure.methods.base import Method
from feataudit.sql.frame import Frame, Term
from feataudit.stats import Array
from feataudit.stats.permutation import compute_cooccurrence_p
from feataudit.stats.significance import SIGNIFICANT
from feataudit.table.columns import Column

Columns = tuple[Column, Column]

_MAX_SPARSE_RATE = 0.2
"""A number is sparse if at most this fraction of its values differ from its mode."""
_MAX_SPARSE_RANK_DEVIATION = math.sqrt((1 - (1 - _MAX_SPARSE_RATE) ** 3) / 12)
"""The ranks of n sparse values have a standard deviation of at most this times n."""


@dataclass(frozen=True)
class Correlations:
    """Some rows, and the method to measure them by. It holds no answers: the dataset's cache does."""

    dataset: Dataset
    frame: Frame
    rows: int
    method: Method

    @property
    def scores(self) -> Scores:
        return self.dataset.cache.call(self.dataset.scores, self.frame, self.rows, self.method.ranked)

    def summaries(self, numbers: Sequence[Column]) -> list[Summary]:
        return self.scores.summaries([column.measured for column in numbers])

    def ties(self, numbers: Sequence[Column]) -> list[Ties]:
        return self.dataset.cache.each(self.scores.ties, [column.measured for column in numbers])

    def repeats(self, columns: Sequence[Column]) -> list[Repeats | None]:
        """Of those that are numbers in SQL, where the engine has a fast way."""
        terms = [column.value for column in columns if column.kind in ("float", "integer")]
        found = dict(zip(terms, self.dataset.cache.each(self.scores.repeats, terms), strict=True))
        return [found.get(column.value) for column in columns]

    def to(self, other: Column, columns: Sequence[Column]) -> list[Link]:
        """Each column's link to `other`, by the statistic that suits their types."""
        numbers = [column for column in columns if column.number]
        categories = [column for column in columns if not column.number]
        self.summaries([*numbers, other] if other.number else numbers)  # one scan for them all
        if other.number:
            correlations = zip(numbers, self.correlate([(c, other) for c in numbers]), strict=True)
            found = self.correct_sparse_p(other, list(correlations))
            found += self._ratios([(other, c) for c in categories])
        else:
            found = self._ratios([(c, other) for c in numbers])
            found += self.cramer([(c, other) for c in categories], links.CRAMER)
        by_column = dict(zip([*numbers, *categories], found, strict=True))
        return [by_column[column] for column in columns]

    def correlate(self, pairs: Sequence[Columns]) -> list[Link]:
        found = self.dataset.cache.each(_one_by_one, _terms(pairs), self.method, self.scores)
        return [self.link(a, b, pair) for (a, b), pair in zip(pairs, found, strict=True)]

    def correct_sparse_p(self, other: Column, correlations: Sequence[tuple[Column, Link]]) -> list[Link]:
        """Return each column's link to `other`, with a valid p where a single value fills most of both columns."""
        significant = [column for column, link in correlations if link.p is not None and link.p < SIGNIFICANT]
        other_rate = self._find_sparse_rates([other]).get(other) if significant else None
        rates = self._find_sparse_rates(significant) if other_rate else {}
        corrected = []
        for column, link in correlations:
            if other_rate and column in rates and link.p is not None:
                p = compute_cooccurrence_p(link.size, link.n, rates[column], other_rate)
                corrected.append(link._replace(p=max(link.p, p or 0.0)))
            else:
                corrected.append(link)
        return corrected

    def _find_sparse_rates(self, numbers: Sequence[Column]) -> dict[Column, float]:
        """Return, for each sparse column of `numbers`, the fraction of its values that differ from its mode."""
        summaries = dict(zip(numbers, self.summaries(numbers), strict=True))
        # Counting ties takes a sort, and the deviation of the ranks already rules out most columns.
        candidates = [
            column
            for column, summary in summaries.items()
            if not self.method.ranked or summary.deviation <= _MAX_SPARSE_RANK_DEVIATION * summary.n
        ]
        rates = {}
        for column, ties in zip(candidates, self.ties(candidates), strict=True):
            rate = _estimate_non_mode_rate(summaries[column].n, ties)
            if 0 < rate <= _MAX_SPARSE_RATE:
                rates[column] = rate
        return rates

    def among(self, columns: Sequence[Column], sides: Array) -> Array:
        """As `correlate`, for very many: a `PAIR` for each two places among the columns."""
        used, places = np.unique(sides, return_inverse=True)
        terms = tuple(columns[i].measured for i in used.tolist())
        return self.dataset.cache.call(_all_at_once, terms, places.tobytes(), self.method, self.scores)

    def by_segment(self, columns: Sequence[Column], other: Column, key: Term) -> list[Grouped]:
        terms = [column.measured for column in columns]
        return self.dataset.cache.each(self.method.correlate_by, terms, other.measured, key, self.scores)

    def link(self, a: Column, b: Column, pair: np.void) -> Link:
        """Of two numbers, from their `PAIR`."""
        r, n, p, deviations = float(pair["r"]), int(pair["n"]), float(pair["p"]), tuple(pair["deviations"].tolist())
        return links.undefined(self.method, n, a, b, deviations) or Link(self.method, r, n, p, deviations=deviations)

    def cramer(self, pairs: Sequence[Columns], statistic: Statistic) -> list[Link]:
        present = {column: column.present(self.frame.dialect) for column in {c for pair in pairs for c in pair}}
        tables = self.dataset.cache.each(self.scores.crosstabs, [(present[a], present[b]) for a, b in pairs])
        return [links.cramers_v(a, b, statistic, table) for (a, b), table in zip(pairs, tables, strict=True)]

    def _ratios(self, pairs: Sequence[Columns]) -> list[Link]:
        found = self.dataset.cache.each(self.scores.explained, _terms(pairs))
        return [links.correlation_ratio(a, b, explained) for (a, b), explained in zip(pairs, found, strict=True)]


def _estimate_non_mode_rate(row_count: int, ties: Ties) -> float:
    """Return the fraction of the values that differ from the mode: exactly for two values, and else a lower bound."""
    if ties.distinct == 2:
        mode_count = (row_count + math.sqrt(max(4 * ties.pairs + 2 * row_count - row_count**2, 0))) / 2
    else:
        mode_count = (1 + math.sqrt(1 + 8 * ties.pairs)) / 2
    return 1 - mode_count / row_count


def _one_by_one(pairs: list[tuple[Term, Term]], method: Method, scores: Scores) -> list[np.void]:
    place: dict[Term, int] = {}
    sides = np.array([[place.setdefault(term, len(place)) for term in pair] for pair in pairs])
    return list(method.correlate(list(place), sides, scores))


def _all_at_once(terms: tuple[Term, ...], sides: bytes, method: Method, scores: Scores) -> Array:
    return method.correlate(terms, np.frombuffer(sides, np.intp).reshape(-1, 2), scores) if sides else np.empty(0, PAIR)


def _terms(pairs: Sequence[Columns]) -> list[tuple[Term, Term]]:
    return [(a.measured, b.measured) for a, b in pairs]
