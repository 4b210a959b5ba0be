"""Kendall's tau-b. It is no sum of products, so scipy computes it from the rows that a pair shares."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from feataudit.engines.base import PAIR, Grouped, Scores
from feataudit.measure.links import MIN_ROWS
from feataudit.measure.methods.base import Method, defined
from feataudit.sql.frame import Term
from feataudit.stats import Array, OneOrMany, significance
from feataudit.stats.screen import Screen, kendall_at_most


class Kendall(Method):
    name, symbol, ranked = "kendall", "Kendall tau", True
    screen_is_r = False
    fewest_rows_charged = 2_000

    def standard_error(self, r: OneOrMany, n: OneOrMany) -> OneOrMany:
        """Fieller, Hartley and Pearson's."""
        return significance.standard_error(0.437, n - 4)

    def correlate(self, terms: Sequence[Term], sides: Array, scores: Scores) -> Array:
        found = _taus([(terms[a], terms[b]) for a, b in sides.tolist()], None, scores)
        return np.concatenate([groups.pairs for groups in found])

    def correlate_by(self, terms: list[Term], other: Term, key: Term, scores: Scores) -> list[Grouped]:
        return _taus([(term, other) for term in terms], key, scores)

    def at_most(self, screen: Screen, scores: Scores, terms: Sequence[Term]) -> Array:
        """Where either side has two values, |tau| is at most Spearman's |r|."""
        distinct, tied_pairs = np.array(scores.ties(terms)).T
        spearman, two_valued = screen.at_most(), distinct == 2
        return np.where(two_valued | two_valued[:, None], spearman, kendall_at_most(spearman, screen.n, tied_pairs))

    def query(self, by_segment: bool) -> str:
        also = ", segment" if by_segment else ""
        join = "JOIN cells b USING (segment)" if by_segment else "CROSS JOIN cells b"
        grouped = " GROUP BY segment HAVING sum(n) >= 9" if by_segment else ""
        return (
            f"cells AS (SELECT x, y{also}, CAST(count(*) AS DOUBLE) AS n FROM shared GROUP BY x, y{also}),\n"
            f"pairs AS (\nSELECT a.n * b.n AS n, {_order('x')},\n       {_order('y')}{also}\nFROM cells a {join}\n)\n"
            f"SELECT sum(n * x * y) / nullif(sqrt(sum(n * x * x) * sum(n * y * y)), 0) AS r FROM pairs{grouped}"
        )


def _order(column: str) -> str:
    return f"CAST(a.{column} > b.{column} AS INTEGER) - CAST(a.{column} < b.{column} AS INTEGER) AS {column}"


def _taus(pairs: list[tuple[Term, Term]], key: Term | None, scores: Scores) -> list[Grouped]:
    from scipy.stats import kendalltau

    def tau(x: Array, y: Array) -> tuple[object, ...]:
        varies = float(len(x) > 0 and np.ptp(x) > 0), float(len(y) > 0 and np.ptp(y) > 0)
        r, p = kendalltau(x, y) if len(x) >= MIN_ROWS and all(varies) else (np.nan, np.nan)
        return r, len(x), varies, p

    def of_groups(groups: dict[str, tuple[Array, Array]]) -> Grouped:
        return Grouped(list(groups), defined(np.array([tau(x, y) for x, y in groups.values()], PAIR)))

    scores.summaries([term for pair in pairs for term in pair])  # one scan for them all
    threads, found = scores.dataset.threads, list[Grouped]()
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(pairs), threads):
            scores.dataset.settings.progress("Kendall's tau", start, len(pairs))
            found += pool.map(of_groups, [scores.values(a, b, key) for a, b in pairs[start : start + threads]])
    return found
