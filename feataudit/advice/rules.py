"""What the advice goes by, and what it gives."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from feataudit.results import Decision, Drop
from feataudit.stats import Array


class Candidate(NamedTuple):
    name: str
    r: float | None
    p: float | None
    share: float
    """Of the rows that have a value."""
    useless: str | None = None
    """`constant` or `empty`."""
    hidden: tuple[Literal["curve", "gaps"], float, float] | None = None
    """A link that r does not show: its way, its size and its p."""


class VifRule(NamedTuple):
    limit: float
    r: Array
    vif: dict[str, float]
    """In the order of `r`, with every feature in the model."""
    allowed: frozenset[str] = frozenset()
    """Features whose VIF may be over the limit."""
    reference_levels: frozenset[str] = frozenset()
    """The commonest of each full set of dummies."""


@dataclass
class Rules:
    """What an audit's checks ask of the advice."""

    keep: set[str] = field(default_factory=set)
    """Features that are never dropped."""
    margin: float = 0.02
    """The head start of a feature that the baseline selected."""
    over: dict[tuple[str, str], float] = field(default_factory=dict)
    """The redundant pairs, with their r."""
    vif: VifRule | None = None
    weak: dict[str, str] = field(default_factory=dict)
    """Each with the reason, as the next two."""
    leaks: dict[str, str] = field(default_factory=dict)
    suspects: dict[str, str] = field(default_factory=dict)
    """Leaks that only warn, or that take two features."""
    broken_among: Callable[[Collection[str]], Collection[str]] = lambda names: ()
    """Those of some features that have broken since the baseline, and so lose their head start."""

    def suspicion(self, name: str) -> str | None:
        return self.leaks.get(name) or self.suspects.get(name)


class Gains(Protocol):
    def keep(self, names: Sequence[str]) -> None: ...

    def of_dropped(self) -> Sequence[tuple[str, float, float, str]]:
        """A name, what it would add to the R² of those kept so far, its p, and by what. A name may come again."""


MeasureGains = Callable[[Sequence[str], Mapping[str, str | None]], Gains]
"""Takes the kept features, best first, and the dropped ones with their kept partners."""


class TakenBack(NamedTuple):
    gain: float
    """What it adds to the R² of the features kept before it."""
    why: str


class Verdict(NamedTuple):
    decision: Decision
    reason: str
    drop: Drop | None = None
    taken_back: TakenBack | None = None
    """For a feature that stays, though the walk dropped it."""
    is_suspect: bool = False
