"""The check that every audit with a baseline gets: its features are still there, still measured, and still selected."""

from collections.abc import Iterator

from feataudit.baseline.entries import (
    DUPLICATES,
    FEW_ROWS,
    PROFILES,
    TABLE,
    Baseline,
    Entry,
    Key,
    KnownFeature,
    KnownProfile,
    Measurement,
)
from feataudit.baseline.states import STATUS
from feataudit.checks import chance, measurements, retyping
from feataudit.checks.base import Check, Context, Finding
from feataudit.checks.measurements import feature_today
from feataudit.profiles import likeness
from feataudit.profiles.profile import Profile
from feataudit.results import State
from feataudit.stats.significance import more_common_p
from feataudit.stats.sketch import Levels, is_known
from feataudit.table.columns import Column
from feataudit.text.words import percent


class KnownFeatures(Check):
    concern = "break"
    uses_baseline = True
    accepts = True
    outranks = True

    def watched(self, ctx: Context) -> list[Entry]:
        return measurements.to_store(ctx)

    def judge(self, ctx: Context) -> Iterator[Finding]:
        if ctx.baseline is None:
            return
        for old, new in ctx.baseline.renamed.items():
            if known := ctx.baseline.feature(new):
                message = (
                    f"renamed: it is gone, and the new column {new} looks the same; its accepted findings follow it"
                )
                accept = ctx.commands.take_one(ctx.planned.id, [old])
                remedy = f"Restore the name, or make the model read {new}. To keep the new name: {accept}"
                status = STATUS["renamed"] if known.selected else "warn"
                yield Finding(status, message, remedy, features=(old,), state="renamed", entry=known)
        yield from _find_missing_lines(ctx, ctx.baseline)
        fullest = _fullest(ctx)
        for known in ctx.baseline.features:
            column = ctx.data.feature(known.name)
            if column and (loss := _loss(ctx, known, column, fullest)):
                yield _finding(ctx, "lost", loss, feature_today(ctx.data, column, ctx.advice))
            elif column and known.selected:
                yield from _swap(ctx, known, column)
            elif known.selected and not ctx.data.has_column(known.name):
                yield _finding(ctx, "removed", "this selected feature is no longer in the data", known)


def _find_missing_lines(ctx: Context, baseline: Baseline) -> Iterator[Finding]:
    """Yield an error for each line that the other lines imply and that a merge or an edit has dropped.

    Without its line, a column would be treated as new, and no change to it would be reported.
    """
    if not baseline.has_profiles:  # every check that needs them is an error already
        return
    data = ctx.data
    missing: list[Measurement] = []
    if Key(TABLE, "rows", ()) not in baseline.entries:
        missing.append(measurements.rows_today(data))
    if DUPLICATES not in baseline.entries:
        missing.append(measurements.duplicates_today(data, data.profiles.columns))
    for column in data.profiles.columns.values():
        is_target = data.feature(column.name) is None
        is_listed = is_target or baseline.feature(column.name) is not None
        profile = baseline.entries.get(Key.of(PROFILES, "", [column.name]))
        if is_listed and profile is None:
            missing += measurements.profiles_today(data, [column])
        # A column that only the reference had has a profile and is no feature.
        elif not is_listed and isinstance(profile, KnownProfile) and profile.profile.sketch.n and not profile.differs:
            missing.append(feature_today(data, column, ctx.advice))
    for entry in missing:
        label = f"{entry.key.section}:{entry.name}"
        yield Finding(
            "error",
            "this line is missing from the baseline, so a change to what it measured cannot be detected",
            f"Restore the line for {entry.name} under `{entry.key.section}` from git. Or, if today's data is valid, "
            f"measure it again: {ctx.commands.take_one(ctx.planned.id, [label])}",
            about=label,
            entry=entry,
        )


def _loss(ctx: Context, known: KnownFeature, column: Column, fullest: tuple[int, int]) -> str | None:
    """What could be measured of the feature then, and cannot now."""
    if not known.measured.audited or ctx.baseline is None:
        return None
    data, then = ctx.data, ctx.baseline.profile(known.name)
    state, link, rows = data.state(column), data.links.get(column), data.rows_of(column)
    if state in ("constant", "empty"):
        return None if chance.faded(ctx, column, then) else f"it was a {known.type}, and is now {state}"
    if state != known.type and not _is_the_same_text(ctx, column, then):
        return f"it was a {known.type}, and is now {f'a {state}' if column.audited else f'ignored ({column.note})'}"
    if known.measured.has_r and link and link.r is None and not _has_lost_r_by_chance(ctx, column, then):
        return f"its link to the target is now undefined: {link.reason}"
    n = known.n or 0
    out_of = max(n, fullest[0] if known.rows is None else known.rows)
    today = fullest[1] if known.rows is None and 2 * rows >= n else data.labelled_rows
    has_fewer = more_common_p(n, out_of, rows, today) < chance.level(ctx)
    if known.measured.has_rows and rows < min(FEW_ROWS, data.rows) and (has_fewer or 2 * today < out_of):
        return f"it was measured on {n:,} rows, and now has {rows}: too few to judge"
    if has_fewer and 2 * rows * out_of < n * today:
        return f"it had a value in {percent(n, out_of)} of the rows, and now in {percent(rows, today)}"
    return None


def _fullest(ctx: Context) -> tuple[int, int]:
    """The rows of the fullest feature, then and now. They stand in for the row count that format 1 lacks."""
    known = [feature for feature in (ctx.baseline.features if ctx.baseline else ()) if feature.rows is None]
    today = (
        ctx.data.rows_of(column) for feature in known if (column := ctx.data.feature(feature.name)) and column.audited
    )
    return max((feature.n or 0 for feature in known), default=0), max(today, default=0)


def _is_the_same_text(ctx: Context, column: Column, then: Profile | None) -> bool:
    """Text is a number with two values, a category with three, and free text with nearly as many as rows."""
    has_two_or_three = column.distinct == 3 or len(column.labels) == 2 or column.is_flag
    if not column.audited:
        return retyping.is_retyped_by_chance(ctx, column)
    if then is None or not is_known(then.sketch):
        return has_two_or_three
    (now,) = ctx.data.profiles.of([column])
    if has_two_or_three and isinstance(then.sketch, Levels) and len(then.sketch.counts) <= 3:
        return True
    return likeness.same_p(then, now) >= chance.level(ctx)


def _has_lost_r_by_chance(ctx: Context, column: Column, then: Profile | None) -> bool:
    others_have_one = any(link.r is not None for link in ctx.data.links.values())
    return others_have_one and chance.is_undefined_by_chance(ctx, column, then)


def _swap(ctx: Context, known: KnownFeature, column: Column) -> Iterator[Finding]:
    """A model that follows the advice would now read another column."""
    drop = ctx.advice[column.name].drop if column.name in ctx.advice else None
    kept = ctx.data.feature(drop.kept_feature) if drop and drop.kept_feature else None
    if not (drop and kept and ctx.baseline) or ((other := ctx.baseline.feature(kept.name)) and other.selected):
        return
    accept = ctx.commands.take_one(ctx.planned.id, known.names)
    yield Finding(
        "warn",
        f"swapped: the baseline selected it, and the advice now keeps {kept.name} in its place",
        f"To hold on to {column.name}, list it under redundancy's `keep`. To follow the advice: {accept}",
        features=known.names,
        state="swapped",
        entry=known._replace(selected=False),
        also=[feature_today(ctx.data, kept, ctx.advice)],
    )


def _finding(ctx: Context, state: State, message: str, entry: KnownFeature) -> Finding:
    remedy = ctx.commands.if_meant(ctx.planned.id, entry.names)
    return Finding(STATUS[state], f"{state}: {message}", remedy, features=entry.names, state=state, entry=entry)
