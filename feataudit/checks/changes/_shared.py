"""The shared part of the checks that set today's measurements against earlier ones."""

from collections.abc import Iterable, Iterator, Sequence

from feataudit.baseline.entries import KnownFeature, KnownProfile, Measurement
from feataudit.checks.acceptable import noting
from feataudit.checks.base import Check, ColumnGlobs, Context, Finding
from feataudit.checks.changes._differences import apply_accepted_differences
from feataudit.errors import FeatauditError
from feataudit.measure.measures import Measures
from feataudit.profiles.calendar import has_moved_on
from feataudit.profiles.profile import Profile
from feataudit.stats.distance import distance
from feataudit.stats.sketch import is_known
from feataudit.table.columns import Column
from feataudit.text.words import count, fold, listing

_FEW_ROWS = 30


class Comparison(Check):
    """The earlier measurements are the reference's, or else the baseline's.

    Accepting a finding stores today's measurement. Beside a reference, that marks the difference as meant, for as
    long as the table stays as it was stored.
    """

    allow: ColumnGlobs = ()
    """Names or globs of columns that may change."""

    uses_baseline = True
    accepts = True

    def measure(self, ctx: Context, reference: Measures) -> Iterable[Measurement]:
        raise NotImplementedError

    def compare(self, ctx: Context, earlier: Sequence[Measurement]) -> list[Finding]:
        """Each has today's measurement as its entry, and as its remedy what to look into."""
        raise NotImplementedError

    def all_clear(self, ctx: Context, earlier: Sequence[Measurement]) -> Finding:
        """It raises where nothing could be compared."""
        raise NotImplementedError

    def judge(self, ctx: Context) -> list[Finding]:
        if not ctx.planned.column:
            ctx.require_a_feature_beyond(self.allow)
        if not (earlier := self._earlier(ctx)):
            raise FeatauditError(self._why_not(ctx))
        findings = self.to_accept(ctx)
        if all(finding.state == "resolved" for finding in findings):
            findings.append(self.all_clear(ctx, earlier))
        return findings if ctx.planned.column else noting("; ".join(self._notices(ctx, earlier)), findings)

    def to_accept(self, ctx: Context) -> list[Finding]:
        earlier = self._earlier(ctx)
        findings = self.compare(ctx, earlier)
        for finding in findings:
            finding.state = "new"
            names = () if ctx.planned.column else (finding.about,) if finding.about else finding.features
            finding.remedy = f"{finding.remedy}\nIf it is meant: {ctx.commands.accept(ctx.planned.id, names)}"
        if ctx.data.reference:
            return apply_accepted_differences(ctx, self.compare, findings, earlier, self._stored(ctx))
        return findings

    def _notices(self, ctx: Context, earlier: Sequence[Measurement]) -> Iterator[str]:
        """What a pass does not cover."""
        known, profiles = {name for entry in earlier for name in entry.key.names}, self.profiles_by_column(ctx, earlier)
        if new := [column.name for column in ctx.data.features if fold(column.name) not in known]:
            yield f"not compared, as {against(ctx)} lacks them: {listing(new)}"
        if unmeasured := [name for name in _measured(earlier) if not _is_measured(ctx, name)]:
            yield f"not compared, as this table has no such number or category: {listing(unmeasured)}"
        if moved_on := sorted(column.name for column in calendars(ctx, profiles)):
            yield f"taken for a calendar that has moved on: {listing(moved_on)}"
        if profiles and (rows := min(ctx.data.rows, max(then.rows for then in profiles.values()))) < _FEW_ROWS:
            yield f"with only {count(rows, 'row')} on one side, little can be told from chance"

    def profiles_by_column(self, ctx: Context, earlier: Sequence[Measurement]) -> dict[Column, Profile]:
        """Those of today's columns that are to be compared."""
        columns, skipped = ctx.data.profiles.columns, self.skipped(ctx)
        known = {fold(entry.name): entry.profile for entry in earlier if isinstance(entry, KnownProfile)}
        return {column: known[name] for name, column in columns.items() if name in known and name not in skipped}

    def skipped(self, ctx: Context) -> set[str]:
        return {*map(fold, ctx.matching(self.allow)), *dividers(ctx.data)}

    def _earlier(self, ctx: Context) -> list[Measurement]:
        return list(self.measure(ctx, ctx.data.reference())) if ctx.data.reference else self._stored(ctx)

    def _stored(self, ctx: Context) -> list[Measurement]:
        entries = ctx.baseline.measurements.items() if ctx.baseline else ()
        return [entry for key, entry in entries if key.section in self.sections]

    def _why_not(self, ctx: Context) -> str:
        kind, take = ctx.planned.type, ctx.commands.take_one(ctx.planned.id, ())
        if ctx.data.reference:
            return "the reference has none of the columns to compare. Check that it is the right table."
        if ctx.baseline is None:
            return f"{kind} needs a baseline to compare with, or a `reference`. Run: {take}"
        if ctx.baseline.version == 1:
            return f"the baseline has format 1, which holds no profiles. While the data is sound, upgrade it: {take}"
        return f"the baseline holds nothing for {kind}. Restore it from git or, if the data is valid, run: {take}"


def _measured(earlier: Sequence[Measurement]) -> Iterator[str]:
    for entry in earlier:
        if (isinstance(entry, KnownFeature) and entry.measured.audited) or (
            isinstance(entry, KnownProfile) and is_known(entry.profile.sketch)
        ):
            yield entry.name


def _is_measured(ctx: Context, name: str) -> bool:
    """Or left out by the spec, which is no news."""
    column = ctx.data.profiles.columns.get(fold(name))
    return column.audited if column else ctx.data.has_column(name)


def against(ctx: Context) -> str:
    return "the reference" if ctx.data.reference else "the baseline"


def dividers(data: Measures) -> set[str]:
    """The folded names of the columns by which `where` parts the table from its reference, such as `split`."""
    return data.once(_dividers) if data.reference else set()


def _dividers(data: Measures) -> set[str]:
    assert data.reference
    sides = (data, data.reference())
    named = {fold(need.name) for side in sides for need in side.frame.inputs([]).needs}

    def divides(name: str) -> bool:
        now, then = (side.profiles.of([side.profiles.columns[name]])[0].sketch for side in sides)
        return (found := distance(then, now)) is None or found.value > 0.99

    return {name for name in named.intersection(*(side.profiles.columns for side in sides)) if divides(name)}


def calendars(ctx: Context, earlier: dict[Column, Profile]) -> set[Column]:
    """The columns that tell the time, and have moved on. The target is never one."""
    today = zip(earlier.items(), ctx.data.profiles.of(list(earlier)), strict=True)
    moved_on = {column for (column, then), now in today if has_moved_on(column.name, then.sketch, now.sketch)}
    return moved_on - {ctx.data.target} if ctx.data.has_target else moved_on


def require_a_feature_that_varies(ctx: Context) -> None:
    if not any(ctx.data.state(column) == column.type for column in ctx.data.features):
        raise FeatauditError("no feature varies, so nothing was compared. Check `include`, `exclude` and the data.")
