"""Whether two profiles could be of the same column."""

import itertools
from collections.abc import Mapping

from feataudit.profiles.breaks import detect_type_change
from feataudit.profiles.profile import Profile, far_rows
from feataudit.stats.distance import distance
from feataudit.stats.significance import other_share_p
from feataudit.stats.sketch import Levels, Numbers, Sketch, in_one_form

_CLOSE = 0.05
_CHANCE = 0.001
_MOVED = 0.1
_MOST_TRIED = 60


def unlikeness(then: Sketch, now: Sketch) -> float | None:
    """Their distance, if that is small or may be chance. None if it is neither, or cannot be told."""
    if isinstance(then, Numbers) and isinstance(now, Numbers) and _medians_differ(then, now):
        return None
    found = distance(then, now)
    return found.value if found and (found.value <= _CLOSE or found.p > _CHANCE) else None


def swaps(sides: Mapping[str, tuple[Sketch, Sketch]], level: float) -> dict[str, str]:
    """Of columns by name, each then and now: those that have moved to where the other was, each with the other."""
    moves = {name: distance(*sketches) for name, sketches in sides.items()}
    far = {name: move.value for name, move in moves.items() if move and move.value >= _MOVED and move.p < level}
    found: dict[str, str] = {}
    for a, b in itertools.combinations(sorted(far, key=far.__getitem__, reverse=True)[:_MOST_TRIED], 2):
        if a in found or b in found or (there := unlikeness(sides[b][0], sides[a][1])) is None:
            continue
        back = unlikeness(sides[a][0], sides[b][1])
        if back is not None and max(there, back) < min(far[a], far[b]) / 2:
            found |= {a: b, b: a}
    return found


def same_p(then: Profile, now: Profile) -> float:
    """The least p among its gaps, its distribution, its commonest values and its far rows."""
    tests = [other_share_p(now.missing, now.rows, then.missing, then.rows)]
    if type_change := detect_type_change(then.sketch, now.sketch):
        tests.append(type_change.p)
    if moved := distance(then.sketch, now.sketch):
        was, today = in_one_form(then.sketch, now.sketch)
        tests.append(moved.p)
        for value in {*list(was.common(1))[:1], *list(today.common(1))[:1]}:
            if isinstance(was, Levels) and value in was.counts and value not in was.frequent_levels:
                continue  # among many similar levels, the most frequent one is so by chance
            rows, before = today.rows_at(value), was.most_rows_at(value)
            if was.rows_at(value) or rows * was.n > before * today.n:
                tests.append(other_share_p(rows, today.n, before, was.n))
        if isinstance(was, Numbers) and isinstance(today, Numbers):
            tests.append(other_share_p(sum(far_rows(today, was)), today.n, sum(then.far), was.n))
    return min(tests)


def was_rare(then: Profile) -> bool:
    """Whether nearly all its rows had one value, or none. A fresh sample may then lack the others."""
    commonest = max(then.sketch.common(1).values(), default=0)
    return then.sketch.n - commonest <= 0.1 * then.rows


def _medians_differ(then: Numbers, now: Numbers) -> bool:
    """A glance that tells most columns apart, where many are each tried against many."""
    return len(then.values) > 10 and not then.values[0] <= now.median <= then.values[-1]
