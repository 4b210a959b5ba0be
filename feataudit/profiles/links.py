"""Whether a link has changed beyond chance, and which column is to blame where links have vanished."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from feataudit.profiles.breaks import Break
from feataudit.profiles.profile import Partner, Profile
from feataudit.stats.significance import fisher_z, standard_error, t_p
from feataudit.stats.sketch import Levels, is_known
from feataudit.text.words import fold

COPY = 0.9999
_CLEAR_ALONE = 0.3


class Sample(NamedTuple):
    r: float
    n: int


Today = Callable[[str, str], Sample | None]
"""The link between two columns by their names, if it can be measured."""


def _rank_error(r: float, n: int) -> float:
    return standard_error(1 + r * r / 2, n - 3)


def leverage(*samples: Profile | None) -> float:
    """How far a column's r rests on few rows: the odds of its commonest value, or else its excess kurtosis."""
    known = [profile for profile in samples if profile and is_known(profile.sketch)]
    top, n = sum(profile.sketch.top for profile in known), sum(profile.sketch.n for profile in known)
    return max([top / max(n - top, 1), *(profile.kurtosis - 3 for profile in known)])


def change_p(
    was: Sample,
    now: Sample,
    sides: Sequence[float],
    error_of: Callable[[float, int], float] = _rank_error,
    variance_of_square: float = 0.0,
) -> float:
    """Two-sided, by Fisher's z with `error_of`, widened for what makes r vary more than that allows.

    `sides` gives the `leverage` of the two columns. A category's r² also varies by how the rows fall among its
    levels, and `variance_of_square` is that, for both samples together. Each source of error adds to 1 / z².
    """
    old, new = (max(-COPY, min(COPY, side.r)) for side in (was, now))
    if abs(new - old) < 1e-9 or min(was.n, now.n) <= 4:
        return 1.0
    inverse = (math.hypot(error_of(old, was.n), error_of(new, now.n)) / (fisher_z(new) - fisher_z(old))) ** 2

    size = (abs(old) + abs(new)) / 2
    a, b = sides
    left = 1 - size * size
    few_rows = size * left * math.sqrt(a * b) + (size * left) ** 2 * (a + b) / 4
    inverse += few_rows * (1 / was.n + 1 / now.n) / (new - old) ** 2
    inverse += variance_of_square * (max(left, 0.25) / (2 * size * (new - old))) ** 2
    return t_p(inverse**-0.5, was.n + now.n - 6)  # on a few rows, z has longer tails than the normal


class _Change(NamedTuple):
    partner: Partner
    now: Sample
    p: float
    has_a_sign: bool

    @property
    def vanished(self) -> bool:
        return abs(self.now.r) <= min(abs(self.partner.r) / 2, max(0.05, 3.5 / math.sqrt(self.now.n)))

    @property
    def turned(self) -> bool:
        noise = max(0.05, 3.5 / math.sqrt(self.now.n))
        return self.has_a_sign and abs(self.now.r + self.partner.r) <= noise < abs(self.now.r)


def count_levels(profile: Profile) -> int:
    """Return a lower bound on the number of levels, including those too rare to be listed. It is 0 for numbers."""
    sketch = profile.sketch
    if not isinstance(sketch, Levels):
        return 0
    unlisted_row_count = sketch.n - sum(sketch.counts.values())
    return len(sketch.counts) + math.ceil(unlisted_row_count / max(sketch.other, 1))


def has_classes(profile: Profile) -> bool:
    """Whether it has three levels or more, so that its links may have no sign."""
    return count_levels(profile) > 2


def _changes(name: str, columns: Mapping[str, tuple[Profile, Profile]], today: Today) -> list[_Change]:
    found = []
    for partner in columns[name][0].partners:
        if (other := columns.get(fold(partner.name))) and (now := today(name, partner.name)):
            sides = leverage(*columns[name]), leverage(*other)
            has_a_sign = not any(map(has_classes, (*columns[name], *other)))
            previous = Sample(partner.r if has_a_sign else math.copysign(partner.r, now.r), partner.n)
            found.append(_Change(partner, now, change_p(previous, now, sides), has_a_sign))
    return found


def unlinked(columns: Mapping[str, tuple[Profile, Profile]], today: Today, level: float) -> dict[str, Break]:
    """Of columns by folded name, each then and now: those whose every link has vanished, or turned round.

    A link has two ends. The end at which more links broke takes the blame, and both do if that is a tie.
    """
    suspects: dict[str, list[_Change]] = {}
    changes = {name: _changes(name, columns, today) for name in columns}
    for name, found in changes.items():
        are_clear = len(found) > 1 or any(abs(change.partner.r) >= _CLEAR_ALONE for change in found)
        are_broken = all(change.vanished for change in found) or all(change.turned for change in found)
        if are_clear and are_broken and min(change.p for change in found) < level:
            suspects[name] = found
    broken = {frozenset([name, fold(change.partner.name)]) for name, found in suspects.items() for change in found}
    votes = Counter(name for link in broken for name in link)

    def is_explained(name: str, change: _Change) -> bool:
        other = fold(change.partner.name)
        return other in suspects and votes[other] > votes[name]

    blamed = {name: found for name, found in suspects.items() if not all(is_explained(name, c) for c in found)}
    whole = {name: _as_break(min(found, key=lambda change: change.p)) for name, found in blamed.items()}
    return _cut_off({name: found for name, found in changes.items() if name not in suspects}, suspects, level) | whole


def _cut_off(changes: Mapping[str, list[_Change]], explained: Collection[str], level: float) -> dict[str, Break]:
    """Columns from one bad join keep their links to each other, and lose those to the rest. One alone only warns."""
    cut = {
        name: change
        for name, found in changes.items()
        for change in reversed(found)
        if change.vanished and change.p < level and abs(change.partner.r) >= _CLEAR_ALONE
        if fold(change.partner.name) not in explained
    }
    is_one = len({frozenset([name, fold(change.partner.name)]) for name, change in cut.items()}) == 1
    return {name: _as_break(change, "a link has")._replace(warns=is_one) for name, change in cut.items()}


def _as_break(change: _Change, what: str = "its links have") -> Break:
    partner, now = change.partner, change.now
    figures = f"r with {partner.name} is {now.r:+.2f}, was {partner.r:+.2f}"
    found = Break("shuffled", f"{what} vanished: {figures}", "", now.r, partner.r, now.n, change.p)
    if change.turned:
        return found._replace(
            kind="scale", message=f"its links have turned round: {figures}", cause="A change of sign?"
        )
    return found._replace(cause="A join on the wrong key, or rows matched by position?")
