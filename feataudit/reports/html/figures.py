"""The numbers behind the report's charts, and how it spells them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from feataudit.results import Correlation, PastRun
from feataudit.results.charts import Bin, PairPlot
from feataudit.text import words

_SHADES = 6


class Dot(NamedTuple):
    x: float
    y: float
    run: int
    r: float


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float | None], *also: float) -> Scale:
        known = [*(value for value in values if value is not None and math.isfinite(value)), *also]
        return cls(min(known, default=0), max(known, default=0))

    def at(self, value: float) -> int:
        """From 0 to 100."""
        span = self.high / 2 - self.low / 2
        return round(100 * ((value / 2 - self.low / 2) / span)) if span and math.isfinite(value) else 50

    def bar(self, value: float) -> str:
        """The style of a bar from 0."""
        start, end = sorted((self.at(0), self.at(value)))
        return f"--x:{start};--w:{end - start}"


def r_text(r: float | None, signed: bool = True, digits: int = 3) -> str:
    if r is None:
        return "n/a"
    r = round(r, digits)
    return f"{r + 0.0:{'+' if signed and r else ''}.{digits}f}".replace("-", "−")


def number(value: float) -> str:
    return f"−{words.number(-value)}" if value < 0 else words.number(value)


def interval(link: Correlation, r: float) -> str:
    """The style of a dot at r on a line for its interval, on a scale from −1 to +1."""
    low, high = (r, r) if link.ci_low is None or link.ci_high is None else (link.ci_low, link.ci_high)
    return f"--x:{50 + 50 * low:.0f};--w:{50 * (high - low):.0f};--at:{50 + 50 * r:.0f}"


def bin_rows(bins: Sequence[Bin], means: Scale) -> list[tuple[str, list[tuple[str, int]], str, int]]:
    """Each one's label, its shares then and now with their bars' widths, and its mean with its place."""
    most = max(max(bin.now, bin.then or 0) for bin in bins)

    def share(part: float, is_bound: bool = False) -> tuple[str, int]:
        return (
            (f"≤ {words.percent(part, 1)}", 0) if is_bound else (words.percent(part, 1), math.ceil(100 * part / most))
        )

    return [
        (
            label,
            [*([] if then is None else [share(then, is_bound)]), share(now)],
            "" if mean is None else number(float(f"{mean:.3g}") if abs(mean) < 10 else mean),
            0 if mean is None else means.at(mean),
        )
        for label, then, now, mean, is_bound in bins
    ]


def pair_plot(plot: PairPlot) -> dict[float, str]:
    """By opacity, the path of the cells that have about so many rows."""
    size, most, paths = len(plot.counts), max(map(max, plot.counts)), dict[float, str]()
    for x, column in enumerate(plot.counts):
        for y, n in enumerate(column):
            if n:
                shade = round(math.ceil(_SHADES * math.sqrt(n / most)) / _SHADES, 2)
                paths[shade] = f"{paths.get(shade, '')}M{x} {size - 1 - y}h1v1h-1z"
    return paths


def trend(feature: str, runs: Sequence[PastRun]) -> list[Dot]:
    """Its r in each run that has one, in a box of 200 by 56."""
    values = {i: r for i, run in enumerate(runs) if (r := run.r.get(feature)) is not None}
    low, high = min(values.values()), max(values.values())
    middle, reach = (low + high) / 2, max(high - low, 0.2) / 2  # so that noise does not look like a trend
    return [
        Dot(round(6 + 188 * i / (len(runs) - 1), 1), round(28 - 22 * (r - middle) / reach, 1), runs[i].number, r)
        for i, r in values.items()
    ]
