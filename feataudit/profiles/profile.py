"""A column's profile: today's in full, and the outline of it that a baseline may keep."""

import itertools
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from feataudit.limits import MIN_ROWS_PER_VALUE
from feataudit.stats.sketch import MIN_TAIL_ROWS, Levels, Numbers, Sketch, Value, unknown

FEWEST_ROWS = MIN_ROWS_PER_VALUE
"""A value with fewer rows is neither stored nor quoted."""
_MOST_VALUES = 50
_FEW_VALUES = 20
_BEYOND_A_QUANTILE = 3  # rows, on each side
_QUANTILES = np.array([1, 2.5, *range(5, 100, 5), 97.5, 99]) / 100


class Partner(NamedTuple):
    """A column that this one clearly goes with."""

    name: str
    r: float
    n: int


@dataclass(frozen=True, eq=False)
class Profile:
    rows: int
    sketch: Sketch
    far: tuple[int, int] = (0, 0)
    """In an outline of numbers, the rows under and over its fences."""
    partners: tuple[Partner, ...] = ()
    respelt: int = 0
    """In an outline of levels, the rows that are other spellings of the listed ones."""
    kurtosis: int = 0
    """Only for numbers that are correlated by their values, where a few outliers can make or break an r."""
    holds_dates: bool = False

    @property
    def missing(self) -> int:
        return self.rows - self.sketch.n

    def outline(self, partners: tuple[Partner, ...] = ()) -> Profile:
        """Only what rests on many rows: no rare value, no minimum and no maximum."""
        full = self.sketch
        if isinstance(full, Levels):
            listed = _common_levels(full)
            respelt = sum(map(full.rows_at, other_spellings(full, listed)))
            return Profile(self.rows, listed, partners=partners, respelt=respelt, holds_dates=self.holds_dates)
        if (numbers := _quantiles(full)) is None:
            return Profile(self.rows, unknown(full.n), partners=partners)
        return Profile(self.rows, numbers, far_rows(full, numbers), partners, kurtosis=self.kurtosis)


def fences(outline: Numbers) -> tuple[float, float]:
    """As far again beyond each end as the outline is wide."""
    low, high = float(outline.values[0]), float(outline.values[-1])
    return low - (high - low), high + (high - low)


def far_rows(full: Numbers, outline: Numbers) -> tuple[int, int]:
    low, high = fences(outline)
    return int(full.under(low)), full.n - int(full.at_most(high))


def has_few_values(outline: Sketch) -> bool:
    """Whether the values that it lists fill nearly all its rows."""
    return sum(outline.common(1).values()) >= 0.9 * outline.n


def other_spellings(full: Levels, outline: Levels) -> dict[str, str]:
    """Each level that is not listed but for its letter case or spacing, with the listed one."""
    listed = {_letters(level): level for level in outline.counts}
    return {level: old for level in full.counts if level not in outline.counts and (old := listed.get(_letters(level)))}


def _letters(level: str) -> str:
    """Without letter case, and the spaces and marks between words. A hidden level names its case after the brace."""
    return re.sub(r"(?<=}) in [a-z ]+$|(?<=[^\W\d])[-_.](?=[^\W\d])|\s", "", level.casefold())


def _first(common: dict[Value, int]) -> dict[Value, int]:
    return dict(itertools.islice(common.items(), _MOST_VALUES))


def _common_levels(full: Levels) -> Levels:
    listed = {str(level): rows for level, rows in _first(full.common(FEWEST_ROWS)).items()}
    other = max([full.other, *(n for level, n in full.counts.items() if level not in listed)])
    stored = Levels(full.n, listed, other)
    if full.sample is None or stored.unlisted_row_count < MIN_TAIL_ROWS:
        return stored
    return replace(stored, buckets=full.sample.to_stored_buckets(stored.frequent_levels))


def _quantiles(full: Numbers) -> Numbers | None:
    """The quantiles are those of the rows off any point mass, which would otherwise take nearly all of them."""
    remainder = full.without(full.point_masses)
    if not remainder.n:
        remainder = full
    least = FEWEST_ROWS if len(full.values) <= _FEW_VALUES else max(FEWEST_ROWS, remainder.n / 100)
    common = [float(value) for value in _first(full.common(least))]
    marks = np.unique(remainder.quantile(_QUANTILES))
    gaps = np.diff(marks, prepend=-np.inf, append=np.inf)
    leeway = np.minimum(np.minimum(gaps[:-1], gaps[1:]), np.abs(marks)) / 50
    rough = np.array(
        [_short(x, off) for x, off in zip(marks.tolist(), leeway.tolist(), strict=True) if x not in common]
    )
    under = remainder.at_most(rough)
    inner = rough[(rough > remainder.values[0]) & (np.minimum(under, remainder.n - under) >= _BEYOND_A_QUANTILE)]

    exact = [_short(value, float(full.reach(value)) / 3) for value in common]
    if not len(values := np.union1d(inner, exact)):
        return None
    upto = full.at_most(values)
    unlisted = full.equal[~np.isin(full.values, common)]
    below = np.where(np.isin(values, exact), full.under(values), upto)
    return Numbers(full.n, values, below, upto, max(full.other, int(unlisted.max(initial=0))))


def _short(value: float, leeway: float) -> float:
    """The number with the fewest digits that is this close."""
    return next(x for digits in range(17) if abs((x := float(f"{value:.{digits}e}")) - value) <= leeway)
