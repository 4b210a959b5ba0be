"""Each column then and now: the `comparisons` table."""

from feataudit.baseline.entries import PROFILES
from feataudit.profiles.profile import Profile
from feataudit.results import AuditResult, Comparison
from feataudit.runner.audit import Auditor
from feataudit.stats.distance import distance, psi
from feataudit.table.columns import Column
from feataudit.text.words import fold


def comparisons(auditor: Auditor, out: AuditResult) -> list[Comparison]:
    """None unless a check that compares profiles has run."""
    earlier = earlier_profiles(auditor, out)
    if not earlier:
        return []
    against = "reference" if auditor.data.reference else "baseline"
    found = []
    for (column, then), now in zip(earlier.items(), auditor.data.profiles.of(list(earlier)), strict=True):
        moved = distance(then.sketch, now.sketch)
        figures = (moved.value, psi(then.sketch, now.sketch), moved.p) if moved else (None, None, None)
        found.append(
            Comparison(column.name, against, then.rows, then.missing / then.rows, now.missing / now.rows, *figures)
        )
    return found


def comparing(auditor: Auditor) -> set[str]:
    return {planned.check_id for planned in auditor.spec.planned if PROFILES in planned.check.sections}


def earlier_profiles(auditor: Auditor, out: AuditResult) -> dict[Column, Profile]:
    ids, data, baseline = comparing(auditor), auditor.data, auditor.baseline
    if not any(result.check_id in ids and result.status not in ("error", "skipped") for result in out.results):
        return {}
    if data.reference is None:
        stored = ((c, baseline.profile(c.name)) for c in data.profiles.columns.values() if baseline)
        return {column: profile for column, profile in stored if profile}
    theirs = data.reference().profiles
    shared = [column for name, column in data.profiles.columns.items() if name in theirs.columns]
    return dict(zip(shared, theirs.of([theirs.columns[fold(column.name)] for column in shared]), strict=True))
