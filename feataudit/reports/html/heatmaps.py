"""A heatmap's cells: their order, their digits, and the marks of the pairs over the limit."""

from collections.abc import Sequence
from typing import NamedTuple

from feataudit.results import AuditResult, Result
from feataudit.results.charts import Heatmap, Panel
from feataudit.text import words

MARKS = {"new": "!", "worsened": "!", "borderline": "?", "accepted": "✓"}


class Cell(NamedTuple):
    kinds: str
    """Its CSS classes."""
    text: str


class Drawn(NamedTuple):
    rows: list[tuple[str, list[Cell]]]
    """Each feature, with its cells for those before it."""
    marked: list[Result]


def over_the_limit(audit: AuditResult, heatmap: Heatmap) -> dict[frozenset[str | None], Result]:
    """Of a crowd, only those that may be drawn."""
    own = [r for r in audit.results if r.check_id == heatmap.check_id and r.state in MARKS]
    drawn = {name for panel in heatmap.panels for name in panel.features}
    for crowd in audit.crowds_of(heatmap.check_id):
        own += crowd.rows([at for at, pair in enumerate(crowd.pairs()) if drawn.issuperset(pair)])
    return {frozenset([result.feature, result.other_feature]): result for result in own}


def pairs_over(audit: AuditResult, heatmap: Heatmap) -> int:
    worded = sum(r.check_id == heatmap.check_id and r.state in MARKS for r in audit.results)
    return worded + sum(map(len, audit.crowds_of(heatmap.check_id)))


def draw(panel: Panel, limit: float | None, over: dict[frozenset[str | None], Result]) -> Drawn:
    order, drawn = _related_side_by_side(panel.r), Drawn([], [])
    for place, i in enumerate(order):
        cells = []
        for j in order[:place]:
            if found := over.get(frozenset([panel.features[i], panel.features[j]])):
                drawn.marked.append(found)
                cells.append(_marked(found, limit))
            else:
                cells.append(cell(panel.r[i][j], limit, panel.rough[i][j]))
        drawn.rows.append((panel.features[i], cells))
    return drawn


def cell(r: float | None, limit: float | None = None, is_rough: bool = False) -> Cell:
    if r is None:
        return Cell("", "" if is_rough else "n/a")
    is_close = limit is not None and abs(abs(r) - limit) <= 0.005
    text = words.beside(r, limit, signed=False) if is_close else f"{round(r, 2) + 0.0:.2f}"
    return Cell(f"{'p' if r > 0 else 'n'}{round(abs(r) * 5)}", "" if is_rough else _short(text))


def _marked(result: Result, limit: float | None) -> Cell:
    assert result.state and result.observed is not None
    text = _short(words.beside(result.observed, limit, signed=False))
    return Cell(f"{cell(result.observed).kinds} {result.state}", text + MARKS[result.state])


def _short(text: str) -> str:
    return text.replace("0.", ".").replace("-", "−")


def _related_side_by_side(r: Sequence[Sequence[float | None]]) -> list[int]:
    """Prim's order: next comes the feature closest to any before it, which keeps each cluster together."""
    nearest, order = dict.fromkeys(range(len(r)), 0.0), list[int]()
    while nearest:
        order.append(last := max(nearest, key=nearest.__getitem__))
        nearest = {i: max(size, abs(r[last][i] or 0)) for i, size in nearest.items() if i != last}
    return order
