"""Two features whose difference, sum, ratio or product gives the target away, though neither does alone.

Matrix products of the values and of their logarithms point to a few pairs. Each is then made into a column, and
measured in every row as any feature is.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from feataudit.measure.correlation import Columns
from feataudit.measure.design import Design, combined
from feataudit.measure.leaks.signal import Grade, Signal, is_sure, strongest
from feataudit.measure.leaks.values import by_ranks
from feataudit.measure.measures import Measures
from feataudit.measure.pairs import in_order, varying_numbers
from feataudit.measure.screens import screens_of
from feataudit.measure.shapes import Shapes
from feataudit.stats import Array, products
from feataudit.stats.pairs import PairFit, best_pairs
from feataudit.table.columns import Column

_ROWS = 2_048
_FEWEST_PAIRS, _MOST_PAIRS, _FREE_CELLS = 8, 40, 1_000_000
_MOST_CLASSES, _MOST_NUMBERS = 10, 1_500
_LEAK_LEAVES, _NEAR_LEAVES = 0.1, 0.3
_OPERATORS = "-+/*"


def by_combinations(
    data: Measures, alone: Mapping[Column, float], known: Sequence[Columns], limit: float
) -> Iterator[Signal]:
    """`alone` has each feature to try, with its own size. The `known` pairs are measured whatever the products say."""
    forms = _likely(data, _searched(data, alone), limit)
    for pair in known:
        forms.setdefault(pair, []).extend(combined(pair[0], operator, pair[1]) for operator in _OPERATORS)
    found = by_ranks(data, [column for columns in forms.values() for column in columns], limit)
    pairs_tried = len(_OPERATORS) * len(alone) / 2  # for each feature
    for pair, columns in forms.items():
        signals = [s._replace(formula=column.name) for column in columns for s in found[column] if not s.at_gaps]
        if not signals:
            continue
        plain = [signal for signal in signals if "×" not in (signal.formula or "")]
        best, better = strongest(signals), max(alone[pair[0]], alone[pair[1]])
        if plain and (simplest := strongest(plain)).grade == best.grade and simplest.size > best.size - 0.002:
            best = simplest
        left = (1 - best.size**2) / max(1 - better**2, 1e-12)
        grade: Grade = "near" if best.grade != "clear" and left < _NEAR_LEAVES else "clear"
        if best.grade == "leak" and left < _LEAK_LEAVES and is_sure(data, best.p * pairs_tried, best.n, best.evidence):
            grade = "leak"
        yield best._replace(features=pair, grade=grade, alone=better)


def _searched(data: Measures, alone: Mapping[Column, float]) -> list[Column]:
    """Each side of such a pair goes with the target or with the other side. Of very many, those that do most."""
    numbers = varying_numbers(data.correlations, data.features)
    if len(numbers) > _MOST_NUMBERS:
        bands = screens_of(data.correlations, numbers).bands()
        partner = [np.partition(np.abs(r), -2)[-2] for _, band, _ in bands for r in band]
        closeness = np.round(np.maximum(partner, [alone.get(column, 0) for column in numbers]), 9)
        numbers = [numbers[i] for i in np.sort(np.argsort(-closeness, kind="stable")[:_MOST_NUMBERS])]
    return [column for column in numbers if column in alone]


def _fits(data: Measures, numbers: list[Column], design: Design, limit: float) -> list[tuple[PairFit, bool]]:
    """The pairs that fit the target well, each with whether by their logarithms."""
    classes, totals, size = data.once(Shapes).classes, design.totals, len(numbers)
    indicators, scales = min(design.indicators, _MOST_CLASSES), 1 / totals.sizes
    shares = [rows / data.labelled_rows for rows in classes.sizes]
    ceilings = [_ceiling(share) for share in shares[:indicators]]
    if design.has_number:
        ceilings.insert(0, _ceiling(shares[0]) if data.two_valued_target else 1.0)
        gaps = totals.n < totals.n[-1]
    else:
        gaps = np.array([data.present[column] < data.rows for column in numbers])
    is_loose = bool(classes.labels)  # a class that is cut from a skewed difference fits a line less well
    least_fit, most_left = (0.5 * limit**2, 0.55) if is_loose else (0.75 * limit**2, 0.4)

    def fitting(kernel: Callable[..., Array], ceilings: list[float], gaps: Array, **more: Any) -> list[PairFit]:
        flat = design.summed(kernel, indicators=indicators, features=size, gaps=gaps, **more)
        return list(best_pairs(flat, size, gaps, ceilings, least_fit, most_left))

    of_values = fitting(products.pair_products, ceilings, gaps, centres=totals.centres, scales=scales)

    logs = size
    if design.has_number and not classes.are_all:
        # A quantity is tried both as its logarithm, for a ratio, and as it is, for a change in percent.
        logs, ceilings = size + 1, [1.0, *ceilings]
    centres = np.append(np.log(totals.sizes[:logs]), totals.centres[size:])
    log_gaps = np.zeros(len(centres), bool)
    log_gaps[:size] = (gaps | (totals.nonzero < totals.n))[:size]
    log_scales = np.append(np.ones(logs), scales[size:])
    of_logs = fitting(products.log_pair_products, ceilings, log_gaps, logs=logs, centres=centres, scales=log_scales)
    return [*((fit, False) for fit in of_values), *((fit, True) for fit in of_logs)]


def _likely(data: Measures, numbers: list[Column], limit: float) -> dict[Columns, list[Column]]:
    """The best pairs, each with the columns to make of it."""
    if len(numbers) < 2:
        return {}
    design, classes = Design(data, numbers, _ROWS), data.once(Shapes).classes
    fits, scales = _fits(data, numbers, design, limit), 1 / design.totals.sizes

    def made(fit: PairFit, of_logs: bool) -> list[Column]:
        a, b = numbers[fit.first], numbers[fit.second]
        if of_logs:
            return [combined(a, "/" if fit.weight < 0 else "*", b)]
        operator, weight = "-" if fit.weight < 0 else "+", abs(fit.weight) * scales[fit.second] / scales[fit.first]
        fitted = [] if classes.are_all or not math.isfinite(weight) else [combined(a, operator, b, weight)]
        return [combined(a, operator, b), *fitted]

    most = min(max(_FREE_CELLS // data.rows, _FEWEST_PAIRS), _MOST_PAIRS)
    forms: dict[Columns, dict[str, Column]] = {}
    for fit, of_logs in sorted(fits, key=lambda found: (-found[0].evidence, *found[0][:2])):
        if fit.first > fit.second:
            fit = PairFit(fit.second, fit.first, fit.evidence, 1 / (fit.weight or math.inf))
        if (pair := in_order(numbers[fit.first], numbers[fit.second])) in forms or len(forms) < most:
            forms[pair] = {column.name: column for column in made(fit, of_logs)} | forms.get(pair, {})
    return {pair: list(columns.values()) for pair, columns in forms.items()}


def _ceiling(share: float) -> float:
    """The R² of a class with this share of the rows, on a normal variable whose top it is."""
    share = min(max(share, 1e-6), 1 - 1e-6)
    return NormalDist().pdf(NormalDist().inv_cdf(share)) ** 2 / (share * (1 - share))
