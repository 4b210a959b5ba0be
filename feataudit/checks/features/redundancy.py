import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from feataudit import limits
from feataudit.advice.rules import Rules
from feataudit.baseline.entries import FEW_ROWS, NEAR, Entry, KnownFinding
from feataudit.baseline.states import STATUS, Standing
from feataudit.checks import chance, retyping
from feataudit.checks.acceptable import AcceptableCheck, Observation, noting, remembered
from feataudit.checks.base import ColumnGlobs, Context, Finding
from feataudit.checks.features._crowds import as_cells, part
from feataudit.documents.fields import Fraction, TextGroups
from feataudit.measure import queries
from feataudit.measure.correlation import Columns
from feataudit.measure.links import Link
from feataudit.measure.measures import Measures
from feataudit.measure.methods import MethodName
from feataudit.measure.pair_links import PairLinks
from feataudit.measure.pairs import FEW_VALUES, Families, Pairs, are_related, in_order
from feataudit.profiles.links import COPY, Sample
from feataudit.profiles.profile import Profile
from feataudit.results import State
from feataudit.stats import Array
from feataudit.stats.significance import CHANCE
from feataudit.table.columns import Column
from feataudit.text.patterns import ANY, is_glob
from feataudit.text.words import count, fold, quoted

_STRAY_ROWS = 0.3
"""In real pairs, what keeps a rank r from 1 is often a few rows off the line, so it varies more than normal data's."""
_MAX_SMALL_SAMPLE = 5 * FEW_ROWS
"""With no more values than this, whether a column shares enough rows with another varies between samples."""


class _Search(NamedTuple):
    method: str | None
    floor: float | None
    min_rows: int
    families: Families


class Redundancy(AcceptableCheck):
    """No two features have |r| over the limit, unless the baseline has accepted the pair."""

    max_abs: Fraction = 0.85
    """The limit on |r|."""
    method: MethodName | None = None
    """Default: the audit's."""
    keep: ColumnGlobs = ()
    """Names or globs of features that the advice never drops."""
    allow: Annotated[TextGroups, "columns"] = ()
    """Families, whose features may correlate with each other. Each is a glob, or a list of names and globs."""
    min_rows: Annotated[int, Field(ge=3)] | None = None
    """The rows that a pair must share to be judged. Default: 10, or all those of a smaller table."""
    margin: Fraction = 0.02
    """A pair that was this close under the limit only warns until it is this far over."""
    tolerance: Fraction = 0.05
    """How much an accepted pair's |r| may grow."""

    concern = "repeat"
    only_first_advises = True
    subject = "the pair"

    @field_validator("allow")
    @classmethod
    def _can_hold_pairs(cls, families: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
        if alone := [family[0] for family in families if len(family) == 1 and not is_glob(family[0])]:
            raise ValueError(f"{quoted(alone[0])} alone is no family. Give a glob, or a list in the list: [[a, b]].")
        return families

    @property
    def expected(self) -> str:
        return f"|r| ≤ {self.max_abs:g}"

    @property
    def limit_on_pairs(self) -> tuple[str | None, float]:
        return self.method, self.max_abs

    def advise(self, ctx: Context, rules: Rules) -> None:
        rules.keep = set(ctx.matching(self.keep))
        rules.margin = self.margin
        over = self._over(ctx)
        rules.over = dict(zip(zip(*over.names, strict=True), over.numbers["r"].tolist(), strict=True))

    def pairs(self, ctx: Context) -> PairLinks:
        return self._over(ctx).widened(self._remembered(ctx))

    def watched(self, ctx: Context) -> list[Entry]:
        found = self._measure(ctx).links
        near = found[
            found.judged_on(self._min_rows(ctx)) & (self._floor <= found.sizes) & (found.sizes <= self.max_abs)
        ]
        return [self.entry(ctx, NEAR, (a.name, b.name), link.r) for (a, b), link in near.items()]

    def to_accept(self, ctx: Context) -> Iterator[Finding]:
        for found in self.judge(ctx):
            if not (cells := found.crowd):
                yield found
                continue
            pairs = zip(cells["feature"], cells["other_feature"], strict=True)
            for names, r in zip(pairs, cells["observed"].tolist(), strict=True):
                entry = self.entry(ctx, ctx.planned.type, names, r)
                yield Finding(found.status, found.message, features=names, state=found.state, entry=entry)

    def judge(self, ctx: Context) -> list[Finding]:
        """Of very many pairs, each gets its state, and only some of each state are put into words."""
        if len(over := self._over(ctx)) <= limits.PAIRS_WORDED:
            return self._concluded(ctx, self.against_baseline(ctx))
        accepted, near = remembered(ctx, ctx.planned.type), remembered(ctx, NEAR)
        keys: list[tuple[str, ...]] = []
        states: list[State] = ["new"] * len(over)
        if ctx.baseline:
            keys, names = list(zip(*over.folded_names, strict=True)), zip(*over.names, strict=True)
            seen = map(Observation, names, itertools.repeat(""), over.numbers["r"].tolist())
            states = [
                self._state(ctx, pair, accepted.get(key), near.get(key)) for pair, key in zip(seen, keys, strict=True)
            ]
        worded, crowds = part(over, states)
        findings = self.against_baseline(ctx, self._observations(ctx, worded), set(keys))
        return self._concluded(ctx, [*findings, *(self._crowd(ctx, *crowd) for crowd in crowds.items())])

    def _crowd(self, ctx: Context, state: State, pairs: PairLinks) -> Finding:
        remedy = f"Follow `recommended_drops`. Or accept every pair: {ctx.commands.accept(ctx.planned.id, [ANY])}"
        message = f"{state}: over the limit of {self.max_abs:g}"
        return Finding(STATUS[state], message, remedy, expected=self.expected, state=state, crowd=as_cells(pairs))

    def _concluded(self, ctx: Context, findings: list[Finding]) -> list[Finding]:
        measured = self._measure(ctx)
        why = f"a constant side, or under {self._min_rows(ctx)} shared rows"
        if not measured.judged and (measured.related or not measured.unlike):
            cause = f"all {measured.unjudged:,} have {why}" if measured.unjudged else "there are not two features"
            if measured.related:
                cause = "every pair that could be is within a family on `allow`"
            remedy = "Check `include`, `exclude` and `min_rows`, and that the columns are filled."
            return [*findings, Finding("error", f"no pair could be judged: {cause}.", remedy)]
        skipped = f"{count(measured.unjudged, 'pair')} not judged ({why})" if measured.unjudged else None
        if findings:
            return noting(skipped, findings)
        message = f"none of {count(measured.judged, 'pair')} is over {self.max_abs:g}"
        if measured.unlike:
            message += f"; {count(measured.unlike, 'pair')} of a category and a number cannot be copies"
        if measured.related:
            message += f"; {count(measured.related, 'pair')} within families on `allow` left out"
        return [Finding("pass", f"{message}; {skipped}" if skipped else message, expected=self.expected)]

    def over_limit(self, ctx: Context) -> list[Observation]:
        return self._observations(ctx, self._over(ctx))

    def revisit(self, ctx: Context, accepted: Sequence[tuple[str, ...]]) -> Iterator[Observation]:
        if not accepted:
            return
        links = self.pairs(ctx)
        for names in accepted:
            if (pair := _columns(ctx, names)) is None:
                yield Observation(names, "one of the two is no longer a feature", standing="gone")
            elif are_related(*pair, self._families(ctx)):
                yield Observation(names, "the two are in one family on `allow`", standing="gone")
            elif (link := links.get(pair)) is None and _is_ignored_by_chance(ctx, pair):
                yield Observation(names, "one of the two has too few repeats to be a category", standing="under")
            elif link is None:
                yield _lost(names, "one of the two is now ignored")
            elif not self._is_judged(ctx, link) and _has_faded(ctx, pair):
                yield Observation(names, "its rare values did not come up", standing="under")
            elif not self._is_judged(ctx, link) and _is_small_and_unchanged(ctx, pair):
                yield Observation(names, "they share too few rows in this sample", standing="under")
            elif not self._is_judged(ctx, link):
                yield _lost(names, link.reason or f"they share only {link.n} rows")
            elif link.size > self.max_abs:  # a category, and numbers that can no longer be its codes
                yield Observation(names, "they no longer match", standing="under")
            else:
                yield self._observation(ctx, names, "under", pair, link)

    def is_worse(self, accepted: float, now: float) -> bool:
        grew = round(abs(now) - abs(accepted), 6) > self.tolerance
        return grew or now * accepted < 0 or abs(accepted) < COPY <= abs(now)

    def is_borderline(self, near: float, now: float) -> bool:
        just_over = abs(now) <= round(self.max_abs + self.margin, 12) and abs(now) < COPY
        return just_over and self._floor <= abs(near) <= self.max_abs and now * near > 0

    def may_be_chance(self, ctx: Context, seen: Observation, before: KnownFinding | None) -> bool:
        if not (ctx.baseline and all(map(ctx.baseline.feature, seen.names)) and (pair := _columns(ctx, seen.names))):
            return False
        link = self._measure(ctx).links.get(pair)
        assert link
        rows, sides = _rows_then(ctx, pair, link), {column: chance.stored_profile(ctx, column) for column in pair}
        was = before.value if before else math.copysign(self._at_most_then(ctx, pair, rows), link.r or 0)
        is_retyped = any(retyping.is_retyped_by_chance(ctx, column) for column in pair)
        if is_retyped:  # The statistic has changed, and only one of the two has a sign.
            was = math.copysign(was, link.r or 0)
        if before is None or before.section == NEAR:
            if abs(was) > self.max_abs or ctx.planned.id in ctx.baseline.retuned:
                return False
            if all(_hardly_varies(ctx, column) and chance.faded(ctx, column, then) for column, then in sides.items()):
                return True
            if is_retyped and all(_is_unchanged(ctx, column) for column in pair):
                return True
            if before is None and _may_not_have_been_measured(ctx, sides):
                return True
            is_unjudged = before is None and _may_have_shared_fewer_rows(sides, self._min_rows(ctx))
            if is_unjudged and _is_small_and_unchanged(ctx, pair):
                return True
            if _is_copy(ctx, pair, link):
                return False
            if any(chance.is_a_later_time(ctx, column, then) for column, then in sides.items()):
                return True
        elif is_retyped and link.size - abs(was) <= self.tolerance:
            return True
        crosses_by_ranks = abs(was) <= self.max_abs and ctx.data.on(ctx.frame, self.method).method.ranked
        strays = _STRAY_ROWS if crosses_by_ranks else 0.0  # for values, the kurtosis allows for them
        level = min(chance.level(ctx), CHANCE / len(self._over(ctx)))
        return rows > 0 and chance.link_change_p(ctx, sides, Sample(was, rows), link, strays) >= level

    def spell(self, value: float) -> str:
        return f"{value:+.3f}"

    def own_method(self, ctx: Context) -> str | None:
        return None if self.method == ctx.data.method.name else self.method

    def remedy(self, ctx: Context, names: tuple[str, ...]) -> str:
        verdicts = [ctx.advice[name] for name in names if name in ctx.advice]
        if drops := [verdict.drop for verdict in verdicts if verdict.drop]:
            return " ".join(drop.message for drop in [drop for drop in drops if drop.kept_feature in names] or drops)
        if why := next((verdict.taken_back.why for verdict in verdicts if verdict.taken_back), None):
            return f"Keep both, or replace one by their difference: {why}."
        return "Remove or exclude one of the two."

    @property
    def _floor(self) -> float:
        return round(self.max_abs - self.margin, 12)

    def _at_most_then(self, ctx: Context, pair: Columns, rows: int) -> float:
        """A pair that the baseline lacks was under the floor, and the profiles may show that it was far under."""
        return min(self._floor, 1.0 if self.own_method(ctx) else chance.at_most_then(ctx, *pair, rows))

    def _min_rows(self, ctx: Context) -> int:
        return self.min_rows or min(FEW_ROWS, ctx.data.rows)

    def _is_judged(self, ctx: Context, link: Link) -> bool:
        return link.r is not None and link.n >= self._min_rows(ctx)

    def _measure(self, ctx: Context) -> Pairs:
        return ctx.data.close_pairs(*self._search(ctx))

    def _search(self, ctx: Context) -> _Search:
        return _Search(self.method, None if ctx.all_pairs else self._floor, self._min_rows(ctx), self._families(ctx))

    def _families(self, ctx: Context) -> Families:
        return tuple(map(ctx.matching, self.allow))

    def _over(self, ctx: Context) -> PairLinks:
        """Closest first."""
        return ctx.data.once(_over, self._search(ctx), self.max_abs)

    def _remembered(self, ctx: Context) -> Array:
        """The baseline's pairs, as their places among today's audited features."""
        place = {fold(column.name): at for at, column in enumerate(self._over(ctx).columns)}
        pairs = (names for section in (ctx.planned.type, NEAR) for names in remembered(ctx, section))
        sides = np.fromiter((place.get(name, -1) for pair in pairs for name in pair), int).reshape(-1, 2)
        return sides[(sides >= 0).all(axis=1)]

    def _observations(self, ctx: Context, over: PairLinks) -> list[Observation]:
        return [self._observation(ctx, (a.name, b.name), "over", (a, b), link) for (a, b), link in over.items()]

    def _observation(
        self, ctx: Context, names: tuple[str, ...], standing: Standing, pair: Columns, link: Link
    ) -> Observation:
        message = f"{link.describe(self.max_abs)}, limit {self.max_abs:g}"
        query = queries.link(ctx.data.frame, *pair, link, ctx.data.method)
        return Observation(names, message, value=link.r, n=link.n, p_value=link.p, sql=query, standing=standing)


def _columns(ctx: Context, names: Sequence[str]) -> Columns | None:
    a, b = map(ctx.data.feature, names)
    return in_order(a, b) if a and b else None


def _over(data: Measures, search: _Search, limit: float) -> PairLinks:
    found = data.close_pairs(*search).links
    return found[(found.sizes > limit) & found.judged_on(search.min_rows)].closest_first()


def _hardly_varies(ctx: Context, column: Column) -> bool:
    """Two such columns can agree in every row by chance."""
    sketch = ctx.data.profiles.of([column])[0].sketch
    return sketch.n - sketch.top < 2 * FEW_ROWS


def _may_not_have_been_measured(ctx: Context, sides: dict[Column, Profile | None]) -> bool:
    """Whether a number of many values is taken for a category's codes can turn on one rare value."""
    levels = [column.distinct for column in sides if not column.number]
    is_mixed = len(levels) == 1 and levels[0] > FEW_VALUES
    return is_mixed and all(chance.is_as_it_was(ctx, column, then) for column, then in sides.items())


def _may_have_shared_fewer_rows(sides: dict[Column, Profile | None], min_rows: int) -> bool:
    """Return whether the nulls in the earlier profiles could have left the pair under `min_rows` shared rows."""
    first, second = sides.values()
    if first is None or second is None or not (first.missing or second.missing):
        return False
    return first.sketch.n - second.missing < min_rows


def _is_copy(ctx: Context, pair: Columns, link: Link) -> bool:
    """A handful of rows can fall in one order by chance, so there the values must agree too."""
    if not link.signed:  # Two categories with few repeats can have those in the same rows.
        return link.size >= COPY and (link.p or 0.0) < chance.level(ctx)
    if link.size >= COPY and link.n < FEW_ROWS:
        (link,) = ctx.data.on(ctx.frame, "pearson").correlate([pair])
    return link.size >= COPY


def _rows_then(ctx: Context, pair: Columns, link: Link) -> int:
    """About as many as the pair shared in the baseline. 0 unless that measured both sides."""
    known = ((ctx.baseline and ctx.baseline.feature(column.name), ctx.data.rows_of(column)) for column in pair)
    return round(link.n * min((k.n or 0) / max(today, 1) if k and k.measured.audited else 0 for k, today in known))


def _has_faded(ctx: Context, pair: Columns) -> bool:
    gone = [column for column in pair if ctx.data.state(column) != column.type or ctx.data.present[column] < FEW_ROWS]
    return bool(gone) and all(chance.faded(ctx, c, chance.stored_profile(ctx, c)) for c in gone)


def _is_unchanged(ctx: Context, column: Column) -> bool:
    previous = chance.stored_profile(ctx, column)
    return retyping.is_retyped_by_chance(ctx, column) or chance.is_as_it_was(ctx, column, previous)


def _is_ignored_by_chance(ctx: Context, pair: Columns) -> bool:
    return all(column.audited or retyping.is_retyped_by_chance(ctx, column) for column in pair)


def _is_small_and_unchanged(ctx: Context, pair: Columns) -> bool:
    """Return whether both columns vary as before, and one had so few values that a sample may not measure the pair."""
    profiles = [chance.stored_profile(ctx, column) for column in pair]
    is_small = any(profile and profile.sketch.n <= _MAX_SMALL_SAMPLE for profile in profiles)
    return is_small and all(ctx.data.state(column) == column.type and _is_unchanged(ctx, column) for column in pair)


def _lost(names: tuple[str, ...], why: str) -> Observation:
    return Observation(names, f"the accepted pair can no longer be measured: {why}", standing="unmeasurable")
