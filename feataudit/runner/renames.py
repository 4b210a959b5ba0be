"""Finds the columns that a baseline knows by other names."""

from feataudit.baseline.entries import Baseline, KnownFeature
from feataudit.measure.measures import Measures
from feataudit.profiles import likeness
from feataudit.profiles.links import Sample, change_p, leverage
from feataudit.profiles.profile import Profile
from feataudit.stats.significance import CHANCE, other_share_p
from feataudit.table.columns import Column

_CLOSE = 0.1
_MOST_TRIED = 100_000


def likely_renames(baseline: Baseline, data: Measures) -> dict[str, str]:
    """Each feature that is gone, with the new one that looks the same. The closest matches are made first."""
    gone = [known for known in baseline.features if known.measured.audited and not data.has_column(known.name)]
    new = [column for column in data.features if baseline.feature(column.name) is None]
    if not 0 < len(gone) * len(new) <= _MOST_TRIED:
        return {}
    today = dict(zip(new, data.profiles.of(new), strict=True))
    matches = [
        (gap, known.name, column.name)
        for known in gone
        for column, now in today.items()
        if (gap := _gap(data, known, baseline.profile(known.name), column, now)) is not None
    ]
    found: dict[str, str] = {}
    for _, old, name in sorted(matches):
        if old not in found and name not in found.values():
            found[old] = name
    return found


def _gap(data: Measures, known: KnownFeature, then: Profile | None, column: Column, now: Profile) -> float | None:
    """How unlike the two are, or None if they cannot be one column."""
    if (
        then is None
        or known.type != data.state(column)
        or (gap := likeness.unlikeness(then.sketch, now.sketch)) is None
    ):
        return None
    gaps = abs(now.missing / now.rows - then.missing / then.rows)
    if gaps > _CLOSE and other_share_p(now.missing, now.rows, then.missing, then.rows) < CHANCE:
        return None
    links = {partner.name: Sample(partner.r, partner.n) for partner in then.partners}
    if known.r is not None and data.has_target:
        links[data.target.name] = Sample(known.r, known.n or 0)
    for name, was in links.items():
        if link := data.profiles.link(column.name, name):
            if abs(link.r - was.r) > _CLOSE and change_p(was, link, [leverage(then, now)] * 2) < CHANCE:
                return None
            gap += abs(link.r - was.r) / len(links)
    return gap + gaps
