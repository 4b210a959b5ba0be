"""What each dropped feature would add to the R² of the kept ones, from a matrix of products and no fitted model."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from feataudit.measure.design import Design, combined
from feataudit.measure.measures import Measures
from feataudit.measure.pairs import varying_numbers
from feataudit.measure.screens import screens_of
from feataudit.sql.frame import Term
from feataudit.stats import Array, products, significance
from feataudit.stats.linear import Sweep
from feataudit.table.columns import Column
from feataudit.text.words import fold

_ROWS, _FEWEST_ROWS, _CELLS = 32_768, 8_192, 1_500_000
_MOST_KEPT = 300
_MOST_DIFFERENCES = 50
_LEAST_FREEDOM = 5
_NEGLIGIBLE = 0.001


Way = Literal["values", "gaps", "mismatch"]


class Gain(NamedTuple):
    name: str
    size: float
    """Less what chance gives."""
    p: float
    way: Way
    """Which side of the feature gives it."""


class Gains:
    """By values and by ranks; of the target as a number, and as classes."""

    def __init__(self, data: Measures, kept: Sequence[str], dropped: Mapping[str, str | None]) -> None:
        """`kept` comes best first. `dropped` has the kept partner of each, if it has one."""
        numbers = {column.name: column for column in varying_numbers(data.correlations, data.features)}
        partners = set(dropped.values())
        # Leaving out a kept feature can only make a dropped one look more useful.
        ordered = sorted((name for name in kept if name in numbers), key=lambda name: name not in partners)
        base = set(ordered[: min(max(_MOST_KEPT, len(partners)), data.labelled_rows // 2)])
        judged = {name: other for name, other in dropped.items() if name in numbers and (not other or other in base)}
        pairs = [(data.column(name), data.column(other)) for name, other in sorted(dropped.items()) if other]
        differences = _differences(data, list(numbers.values()), [pair for pair in pairs if pair[0].name in judged])
        mismatches = {a.name: _mismatch(a, b) for a, b in pairs if a.kind == b.kind == "text" and a.name not in judged}
        self._waiting = sorted([*judged, *mismatches], key=fold)
        self._sweeps: list[Sweep] = []
        self._places: dict[str, dict[int, Way]] = {}
        if not self._waiting:
            return

        own = {name: numbers[name] for name in sorted([*base, *judged], key=fold)}
        columns = [*own.values(), *differences.values(), *mismatches.values()]
        design = Design(data, columns, min(max(_CELLS // len(columns), _FEWEST_ROWS), _ROWS))
        gappy = {name: place for place, (name, column) in enumerate(own.items()) if data.present[column] < data.rows}
        self._sweeps = [Sweep(_products(data, design, ranked, list(gappy.values()))) for ranked in (False, True)]
        indicators = list(range(len(design.columns), len(design.columns) + design.indicators))
        for place, name in enumerate([*own, *differences, *mismatches]):
            self._places.setdefault(name, {})[place] = "mismatch" if name in mismatches else "values"
        for place, name in enumerate(gappy, len(design.columns) + design.indicators):
            self._places[name][place] = "gaps"
        self._responses = [found for found in ([len(columns)] if design.has_number else [], indicators) if found]
        # What tells a rare class from the rest explains little variance, so it is scaled as if the two were even.
        share = min(design.rare_share, 0.5)
        self._scale = 1 / (4 * share * (1 - share)) if share else 1.0
        self.keep(list(base))

    def keep(self, names: Sequence[str]) -> None:
        self._waiting = [name for name in self._waiting if name not in names]
        if places := sorted(place for name in names for place in self._places.get(name, ())):
            for sweep in self._sweeps:
                sweep.regress_out(places)

    def of_dropped(self) -> list[Gain]:
        """For those not yet kept, by each of the measures."""
        found = []
        for sweep in self._sweeps:
            if (freedom := sweep.n - sweep.used - 2) < _LEAST_FREEDOM:
                continue
            for responses in self._responses:
                gains, unexplained = sweep.gains(responses)
                sizes = np.round((gains - (unexplained - gains) / freedom) * self._scale, 9).tolist()
                weights = sweep.variances[responses]
                dimensions = max(1, weights.sum() ** 2 / (weights @ weights or 1) - 1)
                for name in self._waiting:
                    places = self._places[name]
                    at, p = max(places, key=sizes.__getitem__), 1.0
                    if sizes[at] > _NEGLIGIBLE and unexplained > 0:
                        p = significance.f_p(gains[at] / unexplained, 2, freedom + 2, dimensions)
                    found.append(Gain(name, min(sizes[at], 1), p * len(places), places[at]))
        return found


def _products(data: Measures, design: Design, ranked: bool, gaps: list[int]) -> Array:
    if ranked:
        centres = np.array([(summary.n + 1) / 2 for summary in data.correlations.summaries(design.columns)])
        scales = 1 / centres
    else:
        centres, scales = design.totals.centres, 1 / design.totals.sizes
    arguments = {"indicators": design.indicators, "centres": centres, "scales": scales, "gaps": gaps}
    flat = design.summed(products.filled_products, ranked, **arguments)
    return flat.reshape(1 + len(centres) + design.indicators + len(gaps), -1)


def _mismatch(a: Column, b: Column) -> Column:
    """Two categories may nearly always agree, as the countries of billing and of shipping do, and tell where not."""
    term = Term.over(f"CAST({a.written.sql} IS DISTINCT FROM {b.written.sql} AS INTEGER)", a.written, b.written)
    return Column(a.name, "number", "integer", term, term, number=term)


def _differences(data: Measures, numbers: list[Column], pairs: list[tuple[Column, Column]]) -> dict[str, Column]:
    """A gap that counts as the mean drowns a small difference. Such a difference gets a column of its own."""
    gappy = [(a, b) for a, b in pairs if min(data.present[a], data.present[b]) < data.rows]
    if not gappy:
        return {}
    screens, place = screens_of(data.correlations, numbers), {column: i for i, column in enumerate(numbers)}

    def drowned(pair: tuple[Column, Column]) -> float:
        r, n = screens.at(place[pair[0]], place[pair[1]])
        alone = (data.present[pair[0]] + data.present[pair[1]] - 2 * n) / data.rows
        return round(float(alone / (1 - r**2 + 1e-6)), 3)

    worst = sorted((pair for pair in gappy if drowned(pair) > 0.5), key=lambda p: (-drowned(p), fold(p[0].name)))
    chosen = worst[:_MOST_DIFFERENCES]
    links = data.on(data.frame, "pearson").correlate(chosen) if chosen else []
    return {
        a.name: combined(a, "-", b, link.r * link.deviations[0] / link.deviations[1])
        for (a, b), link in zip(chosen, links, strict=True)
        if link.r and link.size < 1
    }
