"""The charts of features against each other, kept to a small share of the run's work."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from feataudit.measure.correlation import Columns, Correlations
from feataudit.measure.links import Link
from feataudit.measure.measures import Measures
from feataudit.measure.pairs import in_order, varying_numbers
from feataudit.measure.screens import screen_of, screens_of
from feataudit.results.charts import Heatmap, PairPlot, Panel
from feataudit.stats import Array
from feataudit.table.columns import Column

_PANEL, _FAMILY, _PANELS, _FEWEST = 24, 40, 6, 6
_PLOTS, _GRID = 6, 24
_CLOSEST, _FEWEST_SHARED = 3, 10
_BESIDE_THE_LIMIT = 0.006
_FREE_CELLS = 500_000  # work on this many values goes unnoticed in any run
_SHARE = 0.04  # beyond that, this many exact pairs per feature


def heatmap(
    source: Correlations, closest_first: Sequence[Column], families: Sequence[Sequence[Column]], limit: float | None
) -> Heatmap | None:
    """Whole families, and in the room that is left, the first of the other features.

    With a limit, a check has screened the whole table. Without, a screen of those shown will do.
    """
    numbers = varying_numbers(source, closest_first)
    varying, groups = set(numbers), _packed(families) or [[]]
    flagged, others = len(groups[0]), [c for c in closest_first if c in varying and c not in groups[0]]
    if len(groups) == 1:
        groups[0] += others[: max(_PANEL - flagged, 0)]
    if len(groups[0]) < 2:
        return None
    is_at_hand = len(numbers) <= _PANEL or (limit is not None and screens_of(source, numbers).is_plain)
    screened = numbers if is_at_hand else list(dict.fromkeys(column for group in groups for column in group))
    screen, index = screen_of(source, screened), {column: i for i, column in enumerate(screened)}
    affordable = max(_FREE_CELLS / max(source.rows, source.method.fewest_rows_charged), _SHARE * len(numbers))
    budget = max(int(affordable / len(groups)), _FEWEST * (_FEWEST - 1) // 2 // len(groups))

    def panel(shown: list[Column]) -> Panel:
        at = np.ix_(*[[index[column] for column in shown]] * 2)
        r, rounding, angle, n = (
            np.broadcast_to(part, screen.r.shape)[at] for part in (screen.r, screen.rounding, screen.angle, screen.n)
        )
        error = rounding + angle
        unsure = (np.round(r - error, 2) != np.round(r + error, 2)) | (n < 3) | (not source.method.screen_is_r)
        size = max(flagged, int((np.cumsum(np.tril(unsure, -1).sum(axis=1)) <= budget).sum()))
        keep = slice(size if len(groups) == 1 else None)
        return _exact(source, shown[keep], r[keep, keep], unsure[keep, keep], budget, limit)

    return Heatmap(source.method.name, len(numbers), list(map(panel, groups)), limit=limit)


def _packed(families: Sequence[Sequence[Column]]) -> list[list[Column]]:
    """Each goes on the first panel that has room for it."""
    panels: list[list[Column]] = []
    for family in families:
        if room := next((panel for panel in panels if len(panel) + len(family) <= _PANEL), None):
            room += family
        elif len(panels) < _PANELS:
            panels.append(list(family[:_FAMILY]))
    return panels


def _exact(
    source: Correlations, shown: list[Column], r: Array, unsure: Array, budget: int, limit: float | None
) -> Panel:
    """Measures the largest of the unsure cells, and those that two decimals would not tell from the limit."""
    doubtful = sorted(np.argwhere(np.triu(unsure, 1)).tolist(), key=lambda cell: -abs(r[tuple(cell)]))
    beside = np.triu(~unsure & (np.abs(np.abs(r) - (2 if limit is None else limit)) < _BESIDE_THE_LIMIT), 1)
    wanted = [*doubtful[:budget], *np.argwhere(beside).tolist()]
    cells = r.tolist() if source.method.screen_is_r else np.full(r.shape, None).tolist()
    rough = unsure.tolist()
    for (i, j), link in zip(wanted, source.correlate([in_order(shown[i], shown[j]) for i, j in wanted]), strict=True):
        cells[i][j] = cells[j][i] = link.r
        rough[i][j] = rough[j][i] = False
    return Panel([column.name for column in shown], cells, rough)


def closest(source: Correlations, features: Sequence[Column], is_screened: bool) -> dict[str, list[tuple[str, float]]]:
    """By the screen, where that is at hand or small. Under gaps it is only close to r."""
    numbers = varying_numbers(source, features)
    if len(numbers) < 2 or not source.method.screen_is_r or not (is_screened or len(numbers) <= _PANEL):
        return {}
    found: dict[str, list[tuple[str, float]]] = {column.name: [] for column in numbers}
    for places, r, n in screens_of(source, numbers).bands():
        size, rows = np.abs(r, dtype=np.float32), np.arange(len(places))
        size *= n >= min(_FEWEST_SHARED, source.rows)
        size[rows, places] = 0
        for _ in range(_CLOSEST):
            best = size.argmax(axis=1)
            for i in np.flatnonzero(size[rows, best]).tolist():
                found[numbers[places[i]].name].append((numbers[best[i]].name, float(r[i, best[i]])))
            size[rows, best] = 0
    return found


def pair_plots(data: Measures, pairs: Iterable[tuple[Columns, Link]]) -> list[PairPlot]:
    """Counts on a grid, so that the report holds no row of the data."""
    plots = []
    for statistic, group in itertools.groupby(itertools.islice(pairs, _PLOTS), key=lambda item: item[1].statistic):
        chosen, scores = dict(group), data.on(data.frame, statistic.name).scores
        grids = scores.grids([(a.measured, b.measured) for a, b in chosen], _GRID)
        plots += [
            PairPlot(a.name, b.name, link.r or 0, grid.tolist(), scores.ranked)
            for ((a, b), link), grid in zip(chosen.items(), grids, strict=True)
        ]
    return plots
