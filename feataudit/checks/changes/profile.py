from collections.abc import Collection, Iterator, Sequence

from feataudit.advice.rules import Rules
from feataudit.baseline.entries import PROFILES, TABLE, Key, KnownCount, KnownProfile, Measurement, Relink
from feataudit.checks import chance, measurements
from feataudit.checks.base import Context, Finding
from feataudit.checks.changes._counts import get_column_label, list_counted_columns
from feataudit.checks.changes._shared import Comparison, against, calendars, require_a_feature_that_varies
from feataudit.measure.measures import Measures
from feataudit.profiles import profile as profiles
from feataudit.profiles.breaks import Break, Rows
from feataudit.profiles.diagnosis import Compared, diagnose
from feataudit.sql.frame import Shown, Term
from feataudit.stats.significance import more_common_p
from feataudit.stats.sketch import unknown
from feataudit.table.columns import Column
from feataudit.text.words import count, fold, percent

_MORE_DUPLICATES = 0.05
_EXPECTED = "no break"


class Profile(Comparison):
    """No column has broken since the baseline, or against the reference. A finding says how one did."""

    concern = "break"
    sections = (TABLE, PROFILES)
    outranks = True
    only_first_advises = True

    def measure(self, ctx: Context, reference: Measures) -> Iterator[Measurement]:
        columns = reference.profiles.columns
        if shared := columns.keys() & ctx.data.profiles.columns.keys():
            yield measurements.duplicates_today(reference, shared)
            yield from measurements.profiles_today(reference, list(columns.values()))

    def advise(self, ctx: Context, rules: Rules) -> None:
        """A column that was overwritten with another must not displace it."""

        def broken_among(names: Collection[str]) -> list[str]:
            known = {c: then for c, then in self.profiles_by_column(ctx, self._stored(ctx)).items() if c.name in names}
            return [column.name for column, found in _breaks(ctx, known).items() if not found.warns] if known else []

        rules.broken_among = broken_among

    def compare(self, ctx: Context, earlier: Sequence[Measurement]) -> list[Finding]:
        findings = [found for entry in earlier if isinstance(entry, KnownCount) and (found := _of_table(ctx, entry))]
        if ctx.data.reference:
            skipped = self.skipped(ctx)
            names = (entry.name for entry in earlier if isinstance(entry, KnownProfile) and entry.profile.sketch.n)
            findings += (_absent(ctx, n) for n in names if not ctx.data.has_column(n) and fold(n) not in skipped)
        stored = self.profiles_by_column(ctx, earlier)
        broken = _breaks(ctx, stored)
        in_order = sorted(broken.items(), key=lambda item: (item[1].warns, fold(item[0].name)))
        for column, anomaly in in_order:
            finding = _of_column(ctx, column, anomaly)
            finding.depends_on = _list_dependencies(ctx, column, stored, broken)
            findings.append(finding)
        return findings

    def all_clear(self, ctx: Context, earlier: Sequence[Measurement]) -> Finding:
        require_a_feature_that_varies(ctx)
        columns = count(len(self.profiles_by_column(ctx, earlier)), "column")
        return Finding("pass", f"none of {columns} broke, against {against(ctx)}", expected=_EXPECTED)


def _breaks(ctx: Context, earlier: dict[Column, profiles.Profile]) -> dict[Column, Break]:
    data, moved_on = ctx.data, calendars(ctx, earlier)
    target = data.target if data.has_target else None
    columns = {
        column.name: Compared(then, now, column is target, column in moved_on, None if column.audited else column.note)
        for (column, then), now in zip(earlier.items(), data.profiles.of(list(earlier)), strict=True)
    }
    return {
        data.column(name): found for name, found in diagnose(columns, data.profiles.link, chance.level(ctx)).items()
    }


def _list_dependencies(
    ctx: Context, column: Column, stored: dict[Column, profiles.Profile], broken: dict[Column, Break]
) -> list[Key]:
    """Return the profile keys of the other broken columns without which `column` would be diagnosed differently.

    They are the other side of a swap, or of a correlation whose change cannot be attributed to one column.
    """
    if broken[column].keeps_links:
        return []
    partners = {fold(partner.name) for partner in stored[column].partners}
    candidates = [
        other
        for other, found in broken.items()
        if other is not column and not found.keeps_links
        if fold(other.name) in partners or found.kind == broken[column].kind == "swapped"
    ]

    def diagnose_with(*others: Column) -> str | None:
        found = _breaks(ctx, {side: stored[side] for side in (column, *others)}).get(column)
        return found.message if found else None

    alone = diagnose_with() if candidates else None
    if alone == broken[column].message:
        return []
    return [Key.of(PROFILES, "", [other.name]) for other in candidates if diagnose_with(other) != alone]


def _of_column(ctx: Context, column: Column, found: Break) -> Finding:
    if (
        found.kind == "missing"
        and column.number
        and (infinite := ctx.data.correlations.summaries([column])[0].infinite)
    ):
        found = found._replace(
            message=f"{found.message}; {infinite:,} are infinite", cause="A division by zero?", rows=None
        )
    finding = _finding(found, measurements.profiles_today(ctx.data, [column])[0], "Fix the step that writes it.")
    if not found.keeps_links and ctx.baseline:
        owners = ctx.baseline.linked_to.get(fold(column.name), ())
        finding.also = [Relink(owner, column.name, ctx.data.profiles.partner(owner, column.name)) for owner in owners]
    finding.features = (column.name,)
    finding.about = get_column_label(column.name)
    finding.alters_links = not found.keeps_links
    if found.rows and (rows := _rows(ctx, column, found.rows)):
        finding.failing_rows = ctx.failing(rows)

        def share(show: Shown) -> str:
            return f"SELECT avg(CAST(hit AS INTEGER)) AS share FROM ({show.select(ctx.frame, hit=rows)})"

        finding.sql = share if found.rows.relation in ("missing", "=") else None
    return finding


def _rows(ctx: Context, column: Column, rows: Rows) -> Term | None:
    """True for the rows at fault, and NULL for those that are not counted."""
    dialect = ctx.frame.dialect
    value = column.present(dialect)
    if rows.relation == "missing":
        return Term.over(f"({value.sql} IS NULL)", value)
    if isinstance(rows.value, str):
        is_as_written = not column.numerals and column.kind == "text" and not rows.value.startswith(("${", "not "))
        return column.is_one_of([rows.value], dialect) if is_as_written and len(rows.value) < 60 else None
    return Term.over(f"({value.sql} {rows.relation} {dialect.number(rows.value)})", value)


def _absent(ctx: Context, name: str) -> Finding:
    """Since the baseline, a column may have been removed on purpose. Beside a reference, a model needs it."""
    rows = ctx.data.rows
    found = Break("missing", "the reference has this column, and this table does not", "", 1.0, 0.0, rows, 0.0)
    finding = _finding(
        found, KnownProfile(name, profiles.Profile(rows, unknown(0))), "Add it, or list it under `exclude`."
    )
    finding.features, finding.then_and_now = (name,), None
    finding.about = get_column_label(name)
    return finding


def _of_table(ctx: Context, then: KnownCount) -> Finding | None:
    data = ctx.data
    if then.name == "rows":
        now = measurements.rows_today(data)
        if 2 * now.n >= then.n:
            return None
        message = f"{count(now.n, 'row')}, was {then.n:,}"
        found = Break("rows", message, "A load that stopped, or a filter?", now.n, then.n, now.n, p=0.0)
    else:
        now = measurements.duplicates_today(data, _known_columns(ctx, then))._replace(without=then.without)
        # Where rows repeat by chance, more rows repeat more.
        could = min(then.rows, round(then.n * max(1, now.rows / then.rows)))
        p = more_common_p(now.n, now.rows, could, then.rows)
        if now.n / now.rows - could / then.rows < _MORE_DUPLICATES or p >= chance.level(ctx):
            return None
        message = f"{percent(now.n, now.rows)} of the rows repeat another, was {percent(then.n, then.rows)}"
        cause = "A join that fans out, or a load that ran twice?"
        found = Break("duplicates", message, cause, now.n / now.rows, then.n / then.rows, now.rows, p)
    finding = _finding(found, now, "Fix the step that builds the table.")
    finding.about = then.name
    return finding


def _known_columns(ctx: Context, count: KnownCount) -> set[str]:
    if ctx.data.reference:
        return set(ctx.data.reference().profiles.columns)
    return list_counted_columns(ctx.data, ctx.baseline, count) if ctx.baseline else set()


def _finding(found: Break, entry: Measurement, remedy: str) -> Finding:
    return Finding(
        "warn" if found.warns else "fail",
        f"{found.kind}: {found.message}",
        found.cause if found.warns else f"{found.cause} {remedy}".strip(),
        kind=found.kind,
        then_and_now=(found.was, found.now),
        observed=found.now,
        expected=_EXPECTED,
        p_value=found.p,
        n=found.n,
        entry=entry,
    )
