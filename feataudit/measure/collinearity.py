"""VIF and least squares, on the rows that have every numeric feature."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from feataudit.engines.base import Summary
from feataudit.errors import FeatauditError
from feataudit.measure import methods
from feataudit.measure.correlation import Correlations
from feataudit.measure.pairs import varying_numbers
from feataudit.measure.screens import screen_of
from feataudit.results import Coefficient
from feataudit.sql.frame import Term, all_of, is_present
from feataudit.stats import Array, linear, significance
from feataudit.table.columns import Column
from feataudit.text.words import count, fold, listing

_ROWS_A_FEATURE = 10  # chance then adds about a tenth to a VIF
_FEWEST_ROWS = 100
_PEARSON = methods.named("pearson")


@dataclass
class Complete:
    """Pearson correlations on complete rows."""

    columns: list[Column]
    summaries: list[Summary]
    r: Array
    n: int
    left_out: str
    """A sentence that names the columns left out, or nothing."""


@dataclass
class Collinearity:
    data: Complete
    vif: dict[str, float]
    dependency: dict[str, str]
    """For each member of an exact dependency, that dependency in words."""
    dummies: list[list[str]]
    """Each full set of a category's indicators, commonest first."""


class _SharedRows:
    """The rows that have all of a growing list of columns."""

    def __init__(self, data: Correlations) -> None:
        self.data, self.frame, self.rows = data, data.frame, data.rows
        self.columns: list[Column] = []

    def remaining(self, columns: list[Column]) -> Array:
        """The rows that would be left after each of these in turn."""
        values = [column.present(self.frame.dialect) for column in columns]
        first_gap = " ".join(f"WHEN {value.sql} IS NULL THEN {i}" for i, value in enumerate(values))
        rows = self.frame.select(gap=Term.over(f"CASE {first_gap} ELSE {len(values)} END", *values))
        sql, dataset = f"SELECT gap, count(*) FROM ({rows}) GROUP BY gap", self.data.dataset
        lost = dict(dataset.cache.call(dataset.query, sql))
        return self.rows - np.cumsum([lost.get(i, 0) for i in range(len(values))])

    def take(self, columns: list[Column], least: float) -> None:
        """Add the first of these, as many as leave `least` rows."""
        remain = self.remaining(columns) if columns else np.empty(0)
        if taken := columns[: int((remain >= least).sum())]:
            self.columns += taken
            self.frame = self.frame.where(all_of(*(is_present(c.present(self.frame.dialect)) for c in taken)))
            self.rows = int(remain[len(taken) - 1])

    def correlations(self) -> Correlations:
        return Correlations(self.data.dataset, self.frame, self.rows, _PEARSON)


def _suspects(data: Correlations, numbers: list[Column], least: float) -> set[Column]:
    """By a rough VIF, from each pair's own shared rows: that needs no row to have every feature."""
    if len(numbers) < 2 or math.isinf(least):
        return set()
    screen = screen_of(replace(data, method=_PEARSON), numbers)
    r = np.where(screen.n >= min(_FEWEST_ROWS, data.rows / 4), screen.r, 0)
    np.fill_diagonal(r, 1)
    return {column for column, vif in zip(numbers, linear.rough_inflation(r), strict=True) if vif > least}


def complete_rows(
    data: Correlations, features: Sequence[Column], target: Column | None = None, suspect_from: float = math.inf
) -> Complete:
    """The target, if any, comes last. A feature whose VIF looks to be over `suspect_from` is left out last."""
    always = [target] if target else []
    numbers = sorted((column for column in features if column.number), key=lambda column: fold(column.name))
    summaries = dict(zip([*always, *numbers], data.summaries([*always, *numbers]), strict=True))
    numbers = [column for column in numbers if summaries[column].deviation]
    gappy = sorted((c for c in numbers if summaries[c].n < data.rows), key=lambda column: -summaries[column].n)

    shared = _SharedRows(data)
    shared.take([column for column in always if summaries[column].n < data.rows], least=1)
    half = shared.rows / 2
    enough = min(half, max(_ROWS_A_FEATURE * len(numbers), _FEWEST_ROWS))
    if gappy and shared.remaining(gappy)[-1] >= half:
        shared.take(gappy, half)
    elif gappy:
        measurable = [column for column in numbers if summaries[column].n >= enough]
        suspects = _suspects(data, measurable, suspect_from)
        shared.take([column for column in gappy if column in suspects], enough)
        shared.take([column for column in gappy if column not in suspects and summaries[column].n >= half], enough)
    sparse = [column for column in gappy if column not in shared.columns]
    data = shared.correlations()

    dense = [column for column in numbers if column not in sparse]
    columns = varying_numbers(data, dense)
    flat = [column for column in dense if column not in columns]
    groups = {"too sparse": sparse, "constant on those rows": flat}
    left_out = "".join(
        f" Left out as {why}: {listing(c.name for c in group)}." for why, group in groups.items() if group
    )
    columns += always
    r = screen_of(data, columns).r.copy() if columns else np.empty((0, 0))
    np.fill_diagonal(r, 1)
    return Complete(columns, data.summaries(columns), r, data.rows, left_out)


def collinearity(data: Correlations, features: Sequence[Column], limit: float) -> Collinearity:
    complete = complete_rows(data, features, suspect_from=limit / 2)
    size = len(complete.columns)
    if size < 2 or complete.n <= size:
        raise FeatauditError(
            f"VIF needs two or more numeric features that vary, and more complete rows than features; there are "
            f"{count(size, 'feature')} and {count(complete.n, 'row')}.{complete.left_out} Check `include` "
            "and `exclude`."
        )
    found, names = linear.inflation(complete.r), [column.name for column in complete.columns]
    in_words: dict[str, str] = {}
    for weights in sorted(found.dependencies, key=len, reverse=True):  # the simplest is written last
        in_words |= dict.fromkeys((names[i] for i in weights), _equation(weights, complete))
    vif = {name: float(f"{value:.11g}") for name, value in zip(names, found.vif, strict=True)}
    dummies = [
        [names[i] for i in sorted(weights, key=lambda i: (-round(complete.summaries[i].mean, 12), i))]
        for weights in found.dependencies
        if _are_dummies(weights, complete)
    ]
    return Collinearity(complete, vif, in_words, dummies)


def _are_dummies(weights: dict[int, float], data: Complete) -> bool:
    """Whether they are flags that add up to one."""
    sides = {i: data.summaries[i] for i in weights}
    slopes = [weights[i] / side.deviation for i, side in sides.items()]
    return (
        all(side.whole and math.isclose(side.deviation**2, side.mean * (1 - side.mean)) for side in sides.values())
        and all(math.isclose(slope, slopes[0], rel_tol=1e-6) for slope in slopes)
        and math.isclose(sum(side.mean for side in sides.values()), 1)
    )


def _equation(weights: dict[int, float], data: Complete) -> str:
    summaries, members = data.summaries, sorted(weights)
    slopes = {i: weights[i] / summaries[i].deviation for i in members}
    # The side with one term alone is the total; where there is none, take the widest column.
    sides = [[i for i in members if (slopes[i] > 0) == up] for up in (True, False)]
    alone = [side[0] for side in sides if len(side) == 1]
    left = max(alone or members, key=lambda i: (round(math.log(summaries[i].deviation), 9), i))
    terms = {i: -slopes[i] / slopes[left] for i in members if i != left}
    constant = summaries[left].mean - sum(slope * summaries[i].mean for i, slope in terms.items())
    if _are_dummies(weights, data):
        names = " + ".join(data.columns[i].name for i in members)
        return f"{names} = 1, the dummy trap: a category's indicators always add up to one"
    parts = [f"{slope:+.6g}·{data.columns[i].name}" for i, slope in terms.items()]
    if abs(constant) > 1e-7 * (summaries[left].deviation + abs(summaries[left].mean)):
        parts.append(f"{constant:+.6g}")
    right = " ".join(f"{part[0]} {part[1:].removeprefix('1·')}" for part in parts)
    return f"{data.columns[left].name} = {right[2:] if right[0] == '+' else '-' + right[2:]}"


def least_squares(data: Correlations, features: Sequence[Column], target: Column) -> tuple[list[Coefficient], str]:
    """The coefficients of the numeric features, and a sentence about the fit."""
    complete = complete_rows(data, features, target)
    if len(complete.columns) < 2 or complete.n <= len(complete.columns) or not complete.summaries[-1].deviation:
        return [], "Too few numeric features or complete rows for least squares."
    basis = linear.inflation(complete.r[:-1, :-1]).basis
    used = [*basis, -1]
    mean, deviation = np.array([(complete.summaries[i].mean, complete.summaries[i].deviation) for i in used]).T
    fit = linear.least_squares(complete.r[np.ix_(used, used)], mean, deviation, complete.n)
    names = ["(intercept)", *(complete.columns[i].name for i in basis)]
    coefficients = [
        Coefficient(name, estimate, error, significance.t_p(estimate / error, fit.freedom) if error else None)
        for name, estimate, error in zip(names, fit.estimates.tolist(), fit.errors.tolist(), strict=True)
    ]
    dependent = [column.name for column in complete.columns[:-1] if column.name not in names]
    return coefficients, (
        f"Least squares on {count(len(basis), 'numeric feature')} and {count(complete.n, 'complete row')}: "
        f"R² = {fit.r_squared:.4f}.{complete.left_out}"
        + (f" Left out as exact combinations of others: {listing(dependent)}." if dependent else "")
    )
