"""For each column of a table that broke, the likeliest way."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from feataudit.profiles import breaks, likeness, links
from feataudit.profiles.breaks import Break
from feataudit.profiles.profile import Profile
from feataudit.profiles.value_diagnosis import diagnose_values
from feataudit.text.words import fold


class Compared(NamedTuple):
    then: Profile
    """An outline."""
    now: Profile
    is_target: bool
    is_calendar: bool
    """Then only its gaps are judged."""
    ignored_as: str | None
    """What it is, if that is neither a number nor a category."""


def diagnose(columns: Mapping[str, Compared], today: links.Today, level: float) -> dict[str, Break]:
    """By name. A break that is not beyond chance, with a p under `level`, is left out."""
    broken = {name: found for name, column in columns.items() if (found := _by_itself(column, level))}
    judged = {name: column for name, column in columns.items() if not column.is_calendar}
    sketches = {name: (column.then.sketch, column.now.sketch) for name, column in judged.items()}
    for name, other in likeness.swaps(sketches, level).items():
        broken[name] = breaks.of_swap(*sketches[name], other)

    linked = {
        fold(name): name for name in judged if name not in broken or broken[name].keeps_links or broken[name].warns
    }
    profiles = {key: (judged[name].then, judged[name].now) for key, name in linked.items()}
    for key, found in links.unlinked(profiles, today, level).items():
        broken[linked[key]] = _together(broken.get(linked[key]), found)
    return broken


def _by_itself(column: Compared, level: float) -> Break | None:
    then, now = column.then, column.now
    of_values = breaks.of_dates(then, now)
    if of_values is None and column.ignored_as:
        type_change = breaks.of_type(then, now, column.ignored_as)
        of_values = type_change if type_change and type_change.p < level else None
    if of_values is None and not column.is_calendar:
        of_values = functools.reduce(_together, diagnose_values(then, now.sketch, column.is_target, level), None)
    gaps = breaks.of_gaps(then, now)
    if gaps is None or gaps.p >= level:
        return of_values
    if of_values is None:
        return gaps
    # Gaps that close have usually been filled, and the value that fills them says more.
    return _together(gaps, of_values) if gaps.now > gaps.was else _together(of_values, gaps)


def _together(first: Break | None, second: Break) -> Break:
    """One finding names both, since accepting it accepts both. One that fails comes before one that warns."""
    if first is None:
        return second
    if first.warns and not second.warns:
        first, second = second, first
    message = f"{first.message}; also {second.kind}: {second.message}"
    return first._replace(message=message, keeps_links=first.keeps_links and second.keeps_links)
