"""A target encoding that saw its own labels: each value is the target's mean over the few rows that share it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from feataudit.measure import queries
from feataudit.measure.leaks.signal import NOTABLE, Signal, is_sure
from feataudit.measure.links import rounded
from feataudit.measure.measures import Measures
from feataudit.measure.shapes import Shapes
from feataudit.sql.frame import Shown, Term
from feataudit.stats import Array, encoding
from feataudit.stats.ranks import Knots
from feataudit.table.columns import Column
from feataudit.text import hiding

_LEAST_LINK = 0.07
_FEWEST_VALUES, _FEWEST_LEVELS, _MOST_ROWS_A_LEVEL = 5, 20, 100
_LEAST_TIED = 0.2
_MOST_SCATTER, _LEAST_AGREEMENT = 0.5, 0.7
_PERCENT = 100


def by_encodings(data: Measures, columns: Sequence[Column]) -> Iterator[Signal]:
    """Each test is a scan, so only the features that could be one are tested."""
    shapes = data.once(Shapes)
    links = shapes.rank_links([column for column in columns if column.number])
    linked = [column for column, link in links.items() if link.size >= _LEAST_LINK]
    for column, knots in zip(linked, shapes.knots(linked), strict=True):
        if len(np.unique(knots.values)) >= _FEWEST_VALUES and (knots.upto - knots.below > 1).mean() >= _LEAST_TIED:
            yield from filter(None, (_signal(data, column, mean) for mean in _responses(data, column, knots)))


def _responses(data: Measures, column: Column, knots: Knots) -> Iterator[Term]:
    """What it may be the mean of, by its range: the target, its logarithm, the classes' codes, or one class."""
    shapes, dialect, (low, high) = data.once(Shapes), data.frame.dialect, knots.values[[0, -1]].astype(float)
    if shapes.classes.are_all and shapes.ranks.summaries([column])[0].whole:
        return
    is_a_rate = shapes.classes.are_all and -_PERCENT <= low <= high <= _PERCENT
    if data.target.number:
        target, ends = data.target.present(dialect), shapes.knots([data.target])[0].values[[0, -1]].astype(float)
        if is_a_rate or _within(low, high, ends):
            yield target
        if ends[0] >= 0 and not shapes.classes.are_all and _within(low, high, np.log1p(ends)):
            yield Term.over(f"ln(CAST({target.sql} AS DOUBLE) + {int(ends[0] == 0)})", target)
    coded = shapes.classes.response.classes
    if coded is None or not is_a_rate or data.two_valued_target:
        return

    def is_class(label: str) -> str:
        return f"{coded.text.sql} = {hiding.bracketed([hiding.if_secret(label)], dialect.text)}"

    if not data.target.number:
        codes = " ".join(f"WHEN {is_class(label)} THEN {code}" for code, label in enumerate(sorted(coded.labels)))
        yield Term.over(f"CASE {codes} END", coded.text)
    if (highest := shapes.of([column])[0].highest_class) < len(coded.labels):
        yield Term.over(f"CAST({is_class(coded.labels[highest])} AS INTEGER)", coded.text)


def _within(low: float, high: float, ends: Array) -> bool:
    room = 1e-6 * np.abs(ends).max()  # for float32
    return bool(ends[0] - room <= low and high <= ends[1] + room)


def _signal(data: Measures, column: Column, response: Term) -> Signal | None:
    terms = {"x": column.present(data.frame.dialect), "y": response}
    sides = {name: Term.over(f"CAST({term.sql} AS DOUBLE)", term) for name, term in terms.items()}
    found = data.query(queries.shared_values(data.frame.select(**sides)))
    if len(found) < _FEWEST_VALUES:
        return None
    groups, n = encoding.Groups(*np.array(found, float).T), data.links[column].n
    if (agreement := abs(rounded(encoding.agreement(groups)))) < _LEAST_AGREEMENT:
        return None
    # Levels of one row get the same value wherever their targets are equal, and would pass for a large group.
    apart = groups.variances > 0 if not data.once(Shapes).classes.labels else groups.rows > 0
    ratio, p = encoding.scatter(encoding.Groups(*(side[apart] for side in groups)))
    levels, clear_p = data.correlations.ties([column])[0].distinct, p if ratio < _MOST_SCATTER else 1.0
    if data.once(Shapes).classes.are_all:
        merged, merged_p = encoding.merged_levels(groups)
        levels, p, clear_p = max(levels, merged), min(p, merged_p), min(clear_p, merged_p)
    if p > NOTABLE or 2 * levels < max(_FEWEST_LEVELS, n / _MOST_ROWS_A_LEVEL):
        return None
    is_leak = levels >= max(_FEWEST_LEVELS, n / _MOST_ROWS_A_LEVEL) and is_sure(data, clear_p, n, len(found))
    query = partial(_query, data=data, sides=sides)
    return Signal((column,), "encoding", "leak" if is_leak else "near", agreement, agreement, n, levels, p, query)


def _query(show: Shown, data: Measures, sides: dict[str, Term]) -> str:
    return queries.agreement(show.select(data.frame, **sides))
