"""What changed since an audit's last run, and what moved over all of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from feataudit.results import OPEN, AuditResult, Cause, PastRun, Previous, Result
from feataudit.text.words import listing

_LEAST_MOVE = 0.05


class Item(NamedTuple):
    name: str
    """Of a feature, a finding or a setting."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.detail})" if self.detail else self.name


def since(previous: Previous) -> str:
    run = previous.run
    commit = f", commit {run.git_commit[:8]}" if run.git_commit else ""
    return f"run {run.number} ({run.started_at:%Y-%m-%d %H:%M} UTC{commit})"


def changes(audit: AuditResult) -> dict[str, list[Item]]:
    """Under their headings, but for those that have none."""
    if audit.previous is None or audit.row_count is None:
        return {}
    previous, now = audit.previous, {feature.feature: feature for feature in audit.features}
    known = [feature for name, feature in now.items() if name in previous.types]
    edited = " and ".join(_edited(audit, previous.run))
    found = {
        "Features added": [Item(name) for name in now if name not in previous.types],
        "Features removed": [Item(name) for name in previous.types if name not in now],
        "Types": [
            Item(f.feature, f"{f.type}, was {was}") for f in known if (was := previous.types[f.feature]) != f.type
        ],
        "New problems": _new(audit),
        f"No longer reported{edited and f', after a change to {edited}'}": _gone(audit, previous),
        "Links to the target": _links(audit),
        "Advice": [
            Item(f.feature, f"{f.decision}, was {old}")
            for f in known
            if (old := previous.decisions[f.feature]) != f.decision
        ],
        "Inputs": list(_inputs(audit, previous.run)),
    }
    return {heading: items for heading, items in found.items() if items}


def in_lines(audit: AuditResult, most: int) -> list[tuple[str, str]]:
    return [(heading, listing(map(str, items), most)) for heading, items in changes(audit).items()]


def unseen(audit: AuditResult, cause: Cause) -> list[Result]:
    """Those of its worst findings that the last run could have had, and had not at all or only as a warning."""
    if (previous := audit.previous) is None:
        return []
    worst, run = (result for result in cause.findings if result.status == cause.status), previous.run
    judged = (r for r in worst if not run.partial or run.verdicts.get(r.check_id, "skipped") != "skipped")
    as_bad = OPEN if cause.status == "warn" else (cause.status,)
    return [r for r in judged if r.id not in previous.findings or previous.findings[r.id][1] not in as_bad]


def is_new(audit: AuditResult, cause: Cause) -> bool:
    return len(unseen(audit, cause)) == sum(result.status == cause.status for result in cause.findings)


def _new(audit: AuditResult) -> list[Item]:
    """Of a problem that has only grown, the findings that it has gained."""
    found = []
    for cause in sorted(audit.causes, key=lambda cause: cause.urgency):
        found += [Item(cause.title)] if is_new(audit, cause) else [Item(result.id) for result in unseen(audit, cause)]
    return found


def _gone(audit: AuditResult, previous: Previous) -> list[Item]:
    """A check that was not judged today has settled nothing."""
    today = {result.id: result for result in audit.results}
    checks = {result.check_id for result in audit.results}
    unjudged = {result.check_id for result in audit.results if result.status in ("error", "skipped")}
    gone = []
    for id, (check, _) in previous.findings.items():
        if id in today and today[id].status not in (*OPEN, "skipped"):
            gone.append(Item(id, "accepted" if today[id].state == "accepted" else ""))
        elif id not in today and check not in unjudged and (check in checks or not audit.partial):
            gone.append(Item(id, "" if check in checks or check == "baseline" else "its check is gone"))
    return gone


def r_before(audit: AuditResult) -> dict[str, float | None]:
    """Each feature's r in the last run, if that measured the same thing."""
    run = audit.previous.run if audit.previous else None
    return run.r if run and run.question == audit.past[-1].question else {}


def _links(audit: AuditResult) -> list[Item]:
    before = r_before(audit)
    both = (
        (f.feature, was, f.r) for f in audit.features if f.r is not None and (was := before.get(f.feature)) is not None
    )
    moved = sorted((-abs(r - was), name, was, r) for name, was, r in both if abs(r - was) >= _LEAST_MOVE)
    return [Item(name, f"{r:.3f}, was {was:.3f}") for _, name, was, r in moved]


def _inputs(audit: AuditResult, run: PastRun) -> Iterator[Item]:
    for name, now, was in zip(("target", "positive", "method"), audit.past[-1].question, run.question, strict=True):
        if now != was:
            was = "not stored" if name == "positive" and run.is_of_format_1 else was
            yield Item(name, f"{now or 'none'}, was {was or 'none'}; so links are not compared")
    if audit.row_count != run.row_count:
        yield Item("rows", f"{audit.row_count:,}, was {run.row_count:,}")
    elif audit.data_fingerprint != run.data_fingerprint and audit.spec_sha256 == run.spec_sha256:
        yield Item("the data")
    yield from map(Item, _edited(audit, run))


def _edited(audit: AuditResult, run: PastRun) -> Iterator[str]:
    """What can silence a finding with no change to the data."""
    if audit.spec_sha256 != run.spec_sha256:
        yield "the spec"
    if audit.baseline_sha256 != run.baseline_sha256 and not run.is_of_format_1:
        yield "the baseline"


def comparable(runs: Sequence[PastRun]) -> list[PastRun]:
    """Those that measured links as the last did that measured any."""
    measured = [run for run in runs if run.r]
    return [run for run in measured if run.question == measured[-1].question]


def movement(runs: Sequence[PastRun]) -> dict[str, list[float]]:
    """Each feature's r in the comparable runs that have one. First the feature whose r spans most."""
    series: dict[str, list[float]] = {}
    for run in comparable(runs):
        for feature, r in run.r.items():
            if r is not None:
                series.setdefault(feature, []).append(r)
    return dict(sorted(series.items(), key=lambda item: (min(item[1]) - max(item[1]), -abs(item[1][-1]), item[0])))
