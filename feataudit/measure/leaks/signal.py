"""One sign of a leak, and when it is beyond chance."""

import math
from typing import Literal, NamedTuple

from feataudit.measure.links import Statistic
from feataudit.measure.measures import Measures
from feataudit.sql.frame import ShownQuery
from feataudit.stats.marks import FEWEST_ROWS, Mark
from feataudit.stats.significance import CHANCE, SIGNIFICANT
from feataudit.stats.sketch import Value
from feataudit.table.columns import Column

HANDFUL = 5
NOTABLE = 0.01

Kind = Literal["link", "auc", "rank slope", "shape", "gaps", "mark", "split", "encoding"]
Grade = Literal["leak", "near", "clear"]


class Signal(NamedTuple):
    features: tuple[Column, ...]
    kind: Kind
    grade: Grade
    value: float
    """What `query` gives."""
    size: float
    """From 0 to 1."""
    n: int
    evidence: int
    """The rows that it rests on: of a rare class, only that class's."""
    p: float
    query: ShownQuery
    statistic: Statistic | None = None
    """Of a link."""
    mark: Mark | None = None
    at_gaps: bool = False
    at_values: tuple[Value | None, ...] = ()
    """Those of a mark or a split. For any other kind, a value whose rows were left out."""
    formula: str | None = None
    """For two features: how they were combined."""
    alone: float = 0.0
    """For two features: the size of the better one."""

    @property
    def is_link(self) -> bool:
        """Whether its value is what a limit applies to."""
        return self.kind not in ("mark", "split", "encoding")


def reach(evidence: int) -> float:
    """How far a size that is close to 1 can move between two samples."""
    return 0.01 + 1 / math.sqrt(max(evidence, 1))


def is_sure(data: Measures, p: float, n: int, evidence: int) -> bool:
    return n >= FEWEST_ROWS and evidence > HANDFUL and p < CHANCE / 10 / len(data.all_features)


def grade(data: Measures, size: float, limit: float, p: float, n: int, evidence: int) -> Grade:
    if size > limit and is_sure(data, p, n, evidence):
        return "leak"
    return "near" if size > limit - min(reach(evidence), 0.3) and p < NOTABLE else "clear"


def strongest(signals: list[Signal]) -> Signal:
    """With the worst grade and the largest size of them all, so that two samples compare whatever their kinds.

    Among leaks a plain link is the easiest to read, so it comes before one that is larger.
    """
    leaks = [signal for signal in signals if signal.grade == "leak"]
    plain = [signal for signal in leaks if signal.kind in ("link", "auc", "rank slope")]
    links = [signal for signal in signals if signal.is_link]
    best = max(plain or leaks or links or signals, key=lambda signal: round(signal.size, 9))
    if all(signal.grade == "clear" for signal in signals):
        return best
    size = max(signal.size for signal in signals if signal.p < SIGNIFICANT)
    return best._replace(grade="leak" if leaks else "near", size=size)
