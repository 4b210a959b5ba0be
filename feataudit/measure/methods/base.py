"""What a correlation method says of itself. By default it is Pearson's r of the values, or of their ranks."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from feataudit.engines.base import Grouped, Scores
from feataudit.measure.links import DECIMALS, MIN_ROWS, Statistic
from feataudit.sql.frame import Term
from feataudit.stats import Array, significance
from feataudit.stats.screen import Screen

FewRows = Callable[[int], tuple[Array, Array]]
"""Given a pair's place, the two sides' scores. It is only for pairs of a few rows."""


class Method(Statistic):
    signed = True
    ranked: bool
    """Whether it takes ranks in place of values."""
    screen_is_r = True
    """Whether the screen, a matrix product of those scores, gives this method's own r."""
    fewest_rows_charged = 1
    """Measuring a pair costs at least as much as this many rows."""

    def interval(self, r: Array, n: Array) -> tuple[Array, Array]:
        return significance.interval(r, self.standard_error(r, n))

    def smallest_p(self, n: int) -> float:
        """The least p that n rows can give."""
        return significance.two_of_all_orders(n) if self.ranked else 0.0

    def correlate(self, terms: Sequence[Term], sides: Array, scores: Scores) -> Array:
        """As the scores', with a p. Where r is undefined, both are NaN."""
        found = defined(scores.correlate(terms, sides))
        found["p"] = self.p_values(found, lambda i: scores.values(terms[sides[i, 0]], terms[sides[i, 1]], None)[""])
        return found

    def correlate_by(self, terms: list[Term], other: Term, key: Term, scores: Scores) -> list[Grouped]:
        def finished(term: Term, groups: Grouped) -> Grouped:
            small = functools.cache(lambda: scores.values(term, other, key, most=significance.EXACT_ROWS))
            groups.pairs["p"] = self.p_values(defined(groups.pairs), lambda i: small()[groups.labels[i]])
            return groups

        return list(map(finished, terms, scores.correlate_by(terms, other, key), strict=True))

    def p_values(self, pairs: Array, rows: FewRows) -> Array:
        sizes, place = np.unique(pairs["n"], return_inverse=True)
        least = np.array([self.smallest_p(n) for n in sizes.tolist()])[place]
        return np.maximum(significance.correlation_p(pairs["r"], np.maximum(pairs["n"], MIN_ROWS)), least)

    def at_most(self, screen: Screen, scores: Scores, terms: Sequence[Term]) -> Array:
        """For each pair of the terms, a bound on |r|."""
        return screen.at_most()

    def score_sql(self, column: str, group: str = "") -> str:
        return average_rank(column, group) if self.ranked else scaled(column, group)

    def query(self, by_segment: bool) -> str:
        """What follows a CTE `shared` of x, y and perhaps segment: more CTEs, and a SELECT of r."""
        group, also, grouped = ("segment", ", segment", " GROUP BY segment") if by_segment else ("", "", "")
        return (
            f"scores AS (\nSELECT {self.score_sql('x', group)} AS x,\n"
            f"       {self.score_sql('y', group)} AS y{also}\nFROM shared\n)\n"
            "SELECT CASE WHEN count(*) >= 3 THEN nullif(corr(x, y), CAST('NaN' AS DOUBLE)) END AS r, count(*) AS n "
            f"FROM scores{grouped}"
        )


def defined(pairs: Array) -> Array:
    """Rounds each r, and makes it NaN where there are too few rows or a side is constant."""
    is_defined = (pairs["n"] >= MIN_ROWS) & pairs["deviations"].all(axis=1)
    pairs["r"] = np.where(is_defined, pairs["r"].round(DECIMALS).clip(-1, 1) + 0.0, np.nan)
    return pairs


def average_rank(x: str, group: str = "") -> str:
    within, equal = (f"PARTITION BY {group} ", f"{group}, {x}") if group else ("", x)
    return f"rank() OVER ({within}ORDER BY {x}) + (count(*) OVER (PARTITION BY {equal}) - 1) / 2"


def scaled(x: str, group: str = "") -> str:
    """To a size of at most 1, since corr() loses digits beside a huge offset and overflows on huge values.

    Only values of one sign are subtracted, which keeps every digit of an exact number and cannot overflow.
    """
    over = f"OVER ({f'PARTITION BY {group}' if group else ''})"
    low, high = f"min({x}) {over}", f"max({x}) {over}"
    return (
        f"CASE WHEN {low} < 0 AND {high} >= 0 THEN CAST({x} AS DOUBLE) / max(abs(CAST({x} AS DOUBLE))) {over}\n"
        f"       ELSE CAST({x} - {low} AS DOUBLE) / nullif(CAST({high} - {low} AS DOUBLE), 0) END"
    )
