"""The pairs of features that may be over a limit, found without computing every pair in SQL."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from feataudit.engines.base import Summary
from feataudit.measure.correlation import Columns, Correlations
from feataudit.measure.pair_links import PairLinks
from feataudit.measure.screens import screens_of
from feataudit.stats import Array, screen
from feataudit.stats.screen import Screen
from feataudit.table.coding import main_levels
from feataudit.table.columns import Column
from feataudit.text.words import fold

_BUCKETS = 16
FEW_VALUES = 20
_AS_VARIED = 1.4  # stray values in a tenth of the rows change the number of main levels by less


@dataclass
class Pairs:
    links: PairLinks
    """Every pair that could reach the floor."""
    judged: int
    unjudged: int
    unlike: int
    """Pairs of a category and a number that is no code for it. They are not measured."""
    related: int
    """Pairs within a family. Nor are they."""


Families = tuple[frozenset[str], ...]
"""Sets of features' names."""


def are_related(a: Column, b: Column, families: Families) -> bool:
    return any(a.name in family and b.name in family for family in families)


def _related(columns: Sequence[Column], families: Families) -> Array:
    """Whether two share a family."""
    found = np.zeros((len(columns),) * 2, bool)
    for family in families:
        members = [index for index, column in enumerate(columns) if column.name in family]
        found[np.ix_(members, members)] = True
    return found


def _count_related(columns: Sequence[Column], families: Families) -> int:
    members = [column for column in columns if any(column.name in family for family in families)]
    return (int(_related(members, families).sum()) - len(members)) // 2


def in_order(a: Column, b: Column) -> Columns:
    return (a, b) if fold(a.name) <= fold(b.name) else (b, a)


def close_pairs(
    data: Correlations, features: Sequence[Column], floor: float | None, min_rows: int, families: Families
) -> Pairs:
    """With no floor, every pair is computed."""
    ordered = sorted((column for column in features if column.audited), key=lambda column: fold(column.name))
    numbers = [column for column in ordered if column.number]
    place = {column: at for at, column in enumerate(ordered)}
    candidates, cleared = [], 0
    if floor is None:
        wanted = np.triu(~_related(numbers, families), 1)
        candidates.append(np.array([place[column] for column in numbers], int)[np.argwhere(wanted)])
    elif len(varying := varying_numbers(data, numbers)) > 1:
        for tile in screens_of(data, varying).tiles():
            own = [varying[at] for at in tile.places.tolist()]
            enough = tile.own & ~_related(own, families) & (tile.screen.n >= min_rows)
            near = _may_reach(data, own, tile.screen, floor, enough)
            candidates.append(np.array([place[column] for column in own])[np.argwhere(near)])
            cleared += int(np.count_nonzero(enough)) - len(candidates[-1])
    with_category, unlike = _category_pairs(data, ordered, min_rows)
    mixed = [(place[a], place[b]) for a, b in with_category if not are_related(a, b, families)]
    related = _count_related(numbers, families) + len(with_category) - len(mixed)
    total = len(numbers) * (len(numbers) - 1) // 2 + len(with_category) - related
    sides = np.vstack([np.empty((0, 2), int), *candidates])
    sides = np.vstack([sides[np.lexsort(sides.T[::-1])], np.array(mixed, int).reshape(-1, 2)])
    found = PairLinks.measure(data, ordered, sides)
    judged = cleared + int(found.judged_on(min_rows).sum())
    return Pairs(found, judged, total - judged, unlike, related)


def varying_numbers(data: Correlations, features: Sequence[Column]) -> list[Column]:
    """By name, so that the order of a file's columns changes no sum."""
    numbers = sorted((column for column in features if column.number), key=lambda column: fold(column.name))
    return [c for c, summary in zip(numbers, data.summaries(numbers), strict=True) if summary.deviation]


def _may_reach(data: Correlations, numbers: list[Column], found: Screen, floor: float, among: Array) -> Array:
    """Which pairs, of those marked in `among`, the screen cannot show to be under the floor."""
    scores, terms = data.scores, [column.measured for column in numbers]

    def near() -> Array:
        return among & (data.method.at_most(found, scores, terms) >= floor)

    first = near()
    if not found.angle.any():
        return first
    # Many gaps loosen the first bound. Counting where they fall pays once it leaves many pairs in doubt.
    doubtful = (first & (np.abs(found.r) < floor) & (found.angle > 0)).sum()
    if doubtful <= len(terms) + len(terms) ** 2 / 50 or data.rows < 20 * _BUCKETS:
        return first
    if (counts := scores.rank_buckets(terms, _BUCKETS)) is None:
        return first
    summaries = scores.summaries(terms)
    moved = np.array([screen.moved_by_buckets(count[i], count) for i, count in enumerate(counts)])
    moved = np.minimum(moved, screen.moved_by_removal(np.array([summary.n for summary in summaries]), found.n))
    moved[[ties.distinct == 2 for ties in data.ties(numbers)]] = 0  # two values rank alike on any rows
    found.allow_for_reranking(moved, np.array([summary.deviation for summary in summaries]))
    return near()


def _category_pairs(data: Correlations, features: list[Column], min_rows: int) -> tuple[list[Columns], int]:
    """A category can repeat another category, or whole numbers that could be its codes.

    Also counts the other pairs of a category and a number.
    """
    categories = [column for column in features if not column.number]
    if not categories:
        return [], 0
    numbers = varying_numbers(data, features)
    summaries = dict(zip(numbers, data.summaries(numbers), strict=True))
    whole = [column for column in numbers if summaries[column].whole]
    ties = data.ties(whole)
    codes = [
        in_order(category, number)
        for number, (distinct, tied) in zip(whole, ties, strict=True)
        for category in categories
        if _could_be_codes(category, summaries[number], distinct, tied, data.rows)
    ]
    unlike = sum(c.distinct > 1 for c in categories) * sum(p.n >= min_rows for p in summaries.values())
    return [*itertools.combinations(categories, 2), *codes], max(unlike - len(codes), 0)


def _could_be_codes(category: Column, number: Summary, distinct: int, tied_pairs: float, rows: int) -> bool:
    """Codes may have one value more for the gaps, and either side may have stray values.

    Many scattered values are a quantity, such as a suburb's size, even where they tell the levels apart.
    """
    if distinct - category.distinct in (0, 1):
        return True
    if distinct > FEW_VALUES and number.span >= 2 * distinct:
        return False
    main = main_levels(number.n, tied_pairs)
    if number.n < rows:  # its gaps may be one of the category's levels, however common
        return category.main_levels <= 2 * distinct and main <= 2 * category.distinct
    return max(main, category.main_levels) <= _AS_VARIED * min(main, category.main_levels)
