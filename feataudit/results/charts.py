"""What the report draws. None of it is stored."""

from dataclasses import dataclass, field
from typing import NamedTuple

from feataudit.results.rows import Segment


class Panel(NamedTuple):
    features: list[str]
    r: list[list[float | None]]
    """Right to two decimals, and exact where it is close to the limit."""
    rough: list[list[bool]]
    """Where it is only an estimate, or with None not even that."""


@dataclass
class Heatmap:
    method: str
    out_of: int
    """The numeric features that vary."""
    panels: list[Panel]
    """A flagged pair has both its features on one."""
    check_id: str | None = None
    limit: float | None = None


@dataclass
class PairPlot:
    feature: str
    other_feature: str
    r: float
    counts: list[list[int]]
    """Rows per cell of a grid: `feature` by the first index, `other_feature` by the second."""
    ranked: bool


class Bin(NamedTuple):
    """A range or a level of a column, with its share of the rows."""

    label: str
    then: float | None
    now: float
    target_mean: float | None
    is_bound: bool
    """Whether `then` is only the most that it can have been, since the level was not among those kept."""


class Trend(NamedTuple):
    segments: list[Segment]
    direction: str
    against: tuple[str, ...]
    """The segments at which the target's mean has moved the other way."""


@dataclass
class Charts:
    heatmaps: list[Heatmap] = field(default_factory=list)
    pair_plots: list[PairPlot] = field(default_factory=list)
    closest: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    """For each numeric feature, a few others with about their r."""
    distributions: dict[str, list[Bin]] = field(default_factory=dict)
    """By column."""
    then: str = "baseline"
    """Or `reference`."""
    mean_of: str = ""
    """What a bin's `target_mean` is, such as "Mean price"."""
    sampled_rows: int | None = None
    """Where the means, and shares that no check compared, come from fewer than all the rows."""
    shifted: set[str] = field(default_factory=set)
    """The ids of the results that a column's distribution explains."""
    trends: dict[str, Trend] = field(default_factory=dict)
    """By a result's id."""
