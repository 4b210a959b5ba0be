"""Chooses what the report draws of an audit: first whatever a finding is about."""

from collections.abc import Sequence

from feataudit import limits
from feataudit.checks.base import Planned
from feataudit.measure import charts, distributions
from feataudit.measure.pair_links import PairLinks
from feataudit.profiles.profile import Profile
from feataudit.results import WORST_FIRST, AuditResult, Result
from feataudit.results.charts import Heatmap
from feataudit.runner import families
from feataudit.runner.audit import Auditor
from feataudit.runner.comparisons import comparing, earlier_profiles
from feataudit.table.columns import Column

_OVER_THE_LIMIT = ("new", "worsened", "borderline", "accepted")


def draw(auditor: Auditor, pairs: Sequence[PairLinks], out: AuditResult) -> None:
    data, drawn = auditor.data, out.charts
    ranked = [data.column(feature.feature) for feature in out.ranked()]
    _distributions(auditor, ranked, out)

    over = [result for result in out.results if result.other_feature and result.state in _OVER_THE_LIMIT]
    over.sort(key=lambda result: WORST_FIRST.index(result.status))
    sides = dict.fromkeys(map(families.sides, over))
    flagged = ((data.column(a), data.column(b)) for a, b in sides)
    plotted = ((pair, link) for pair in flagged for named in pairs if (link := named.get(pair)) and link.signed)
    drawn.pair_plots = charts.pair_plots(data, plotted)

    judged = {result.check_id for result in out.results if result.status not in ("error", "skipped")}
    limiting = [planned for planned in auditor.spec.planned if planned.check.limit_on_pairs and planned.id in judged]
    found = [_heatmap(auditor, planned, ranked, over) for planned in limiting]
    drawn.heatmaps = list(filter(None, found or [charts.heatmap(data.correlations, ranked, [], None)]))
    if drawn.heatmaps:
        drawn.closest = charts.closest(data.on(data.frame, drawn.heatmaps[0].method), ranked, bool(limiting))


def _heatmap(auditor: Auditor, planned: Planned, ranked: Sequence[Column], over: Sequence[Result]) -> Heatmap | None:
    assert planned.check.limit_on_pairs
    data, (method, limit) = auditor.data, planned.check.limit_on_pairs
    numbers = {column.name: column for column in ranked if column.number}
    own = (
        pair
        for pair in over
        if pair.check_id == planned.id and pair.feature in numbers and pair.other_feature in numbers
    )
    groups = sorted(families.connected(own), key=lambda pairs: WORST_FIRST.index(pairs[0].status))
    members = [[numbers[name] for name in families.members(pairs)] for pairs in groups]
    if found := charts.heatmap(data.on(data.frame, method), ranked, members, limit):
        found.check_id = planned.id
    return found


def _distributions(auditor: Auditor, ranked: Sequence[Column], out: AuditResult) -> None:
    data, ids = auditor.data, comparing(auditor)
    causes = sorted(out.causes, key=lambda cause: cause.urgency)
    findings = [*(cause.findings[0] for cause in causes), *(found for cause in causes for found in cause.findings)]
    compared = [found for found in findings if found.check_id in ids and found.status != "error"]
    moved = {data.column(found.feature) for found in compared if found.feature and data.has_column(found.feature)}
    known = {column.name: column for column in (*ranked, *moved)}
    flagged = (known[name] for found in findings for name in (found.feature, found.other_feature) if name in known)
    target = [data.target] if data.has_target else []
    columns = list(dict.fromkeys([*target, *flagged, *ranked]))[: limits.CHARTS]

    earlier = earlier_profiles(auditor, out)
    exact = [column for column in columns if column in earlier or column in moved]
    now = dict(zip(exact, data.profiles.of(exact), strict=True)) if exact else {}
    out.charts.then = "reference" if data.reference and exact else "baseline"
    distributions.draw(
        data, columns, _outlines(auditor, exact if out.charts.then == "reference" else columns, out), now, out.charts
    )
    # Where links have vanished, the values are as they were.
    out.charts.shifted = {found.id for found in compared if found.kind != "shuffled"}


def _outlines(auditor: Auditor, columns: Sequence[Column], out: AuditResult) -> dict[Column, Profile]:
    """Only an outline is drawn, so that the report holds no rare value."""
    if auditor.data.reference and out.charts.then == "reference":
        theirs = auditor.data.reference()
        profiles = theirs.profiles.of([theirs.column(column.name) for column in columns])
        return {column: profile.outline() for column, profile in zip(columns, profiles, strict=True)}
    baseline = auditor.baseline
    return {column: found for column in columns if baseline and (found := baseline.profile(column.name))}
