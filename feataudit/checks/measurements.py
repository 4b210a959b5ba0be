"""A table as a baseline's entries: to store, or to compare another table with."""

import math
from collections.abc import Collection, Mapping, Sequence

from feataudit.advice.rules import Verdict
from feataudit.baseline.entries import Entry, KnownCount, KnownFeature, KnownProfile, Measurement, strip_decisions
from feataudit.checks import chance
from feataudit.checks.base import Context
from feataudit.measure.measures import Measures
from feataudit.measure.profiles import least_clear
from feataudit.profiles import breaks, likeness
from feataudit.profiles.links import Sample, change_p, leverage
from feataudit.stats.significance import normal_p, other_share_p
from feataudit.table.columns import Column


def feature_today(data: Measures, column: Column, advice: Mapping[str, Verdict]) -> KnownFeature:
    link, verdict = data.links.get(column), advice.get(column.name)
    return KnownFeature(
        name=column.name,
        type=data.state(column) if column.audited else "ignored",
        r=link.r if link else None,
        n=data.rows_of(column) if column.audited else None,
        selected=not (verdict and verdict.drop),
        rows=data.labelled_rows if column.audited else None,
    )


def profiles_today(data: Measures, columns: Sequence[Column]) -> list[KnownProfile]:
    return [KnownProfile(c.name, outline) for c, outline in zip(columns, data.profiles.outlines(columns), strict=True)]


def rows_today(data: Measures) -> KnownCount:
    return KnownCount("rows", data.rows, data.rows)


def duplicates_today(data: Measures, names: Collection[str]) -> KnownCount:
    return KnownCount("duplicates", data.profiles.repeated_rows(names), data.rows)


def to_store(ctx: Context) -> list[Entry]:
    """Today's, with any old reason. Where nothing in a count or a profile has moved beyond chance, the old one."""
    data, old = ctx.data, ctx.baseline.measurements if ctx.baseline else {}
    today: list[Measurement] = [feature_today(data, column, ctx.advice) for column in data.all_features]
    today += [rows_today(data), duplicates_today(data, data.profiles.columns)]
    today += profiles_today(data, list(data.profiles.columns.values()))

    def stored(now: Measurement) -> Entry:
        if not isinstance(was := old.get(now.key), KnownFeature | KnownCount | KnownProfile):
            return now
        return strip_decisions(was) if _is_steady(ctx, was, now) else now._replace(reason=was.reason)

    return list(map(stored, today))


def _is_steady(ctx: Context, was: Measurement, now: Measurement) -> bool:
    level = chance.level(ctx)
    if isinstance(was, KnownCount) and isinstance(now, KnownCount):
        as_many = normal_p((now.rows - was.rows) / math.sqrt(now.rows + was.rows)) >= level
        return as_many and other_share_p(now.n, now.rows, was.n, was.rows) >= level
    if not (isinstance(was, KnownProfile) and isinstance(now, KnownProfile)):
        return False
    profiles = ctx.data.profiles
    (full,) = profiles.of([profiles.columns[now.key.names[0]]])
    # Twice the rows make a sharper profile, whether or not anything moved.
    if full.rows >= 2 * was.profile.rows or likeness.same_p(was.profile, full) < level:
        return False
    if type(was.profile.sketch) is not type(now.profile.sketch):
        return False
    if breaks.detect_truncated_profile(was.profile.sketch, full.sketch):
        return False
    return _links_are_steady(ctx, was, now)


def _links_are_steady(ctx: Context, was: KnownProfile, now: KnownProfile) -> bool:
    """Each old link is about as it was, and none that is much closer has come."""
    old, new = was.profile, now.profile
    compared = [(Sample(p.r, p.n), ctx.data.profiles.link(was.name, p.name)) for p in old.partners]
    then = max([float(least_clear(old.sketch.n)), *(abs(partner.r) for partner in old.partners)])
    if (today := max((abs(partner.r) for partner in new.partners), default=0.0)) > then:
        compared.append((Sample(then, old.sketch.n), Sample(today, new.sketch.n)))
    return all(
        after and change_p(before, after, [leverage(old, new)] * 2) >= chance.level(ctx) for before, after in compared
    )
