"""The report that a person reads in the terminal or the CI log."""

from collections.abc import Iterator, Sequence

from feataudit.reports import changes, rows
from feataudit.reports.terminal import bold, coloured, dim, paragraph, safe, table, width_of
from feataudit.results import WORST_FIRST, AuditResult, Correlation, Run, Segment, Status, worst
from feataudit.text import words
from feataudit.text.redaction import reveal_text

_FEATURES, _PAIRS, _SEGMENTS, _NAMES = 20, 10, 12, 12
_PROBLEMS, _OTHERS, _BRIEF, _CHANGES = 20, 3, 5, 6
_UNDER_LABEL = " " * 6


def audit_report(audit: AuditResult) -> Iterator[str]:
    yield f"{bold(safe(audit.name))}  {dim(safe(audit.file))}"
    if audit.row_count is not None:
        yield from paragraph(rows.about(audit), "  ")
    for section in (_checks, _features, _pairs, _segments, _coefficients, _shortlist, _notices):
        if lines := list(section(audit)):
            yield from ["", *lines]
    yield ""


def changed(run: Run) -> Iterator[str]:
    for audit in run.audits:
        if audit.previous and (lines := changes.in_lines(audit, _CHANGES)):
            yield bold(f"{safe(audit.name)} since {changes.since(audit.previous)}")
            for heading, text in lines:
                yield from paragraph(f"{heading}: {safe(text)}", "    ", "  ")
            yield ""


def closing(run: Run, more_in: str = "the results") -> Iterator[str]:
    """What went wrong and what to do about it, and the totals. Beside a failure, a warning gets one line."""
    problems = run.problems()
    urgent = [problem for problem in problems if problem[1].status != "warn"] or problems
    for audit, cause in urgent[:_PROBLEMS]:
        yield f"{label(cause.status)} {bold(safe(cause.title))}  {dim(safe(rows.place(audit, cause.findings[0])))}"
        for text in filter(None, [cause.message, cause.remedy]):
            yield from paragraph(text, _UNDER_LABEL)
        for result in cause.others[:_OTHERS]:
            said = "" if result.message in cause.message else f": {reveal_text(result.message)}"
            start = f"{_UNDER_LABEL}{dim('-')} {coloured(result.status, result.status)} "
            yield from paragraph(safe(result.id) + said, _UNDER_LABEL + "  ", start)
        if rest := len(cause.others[_OTHERS:]) + cause.unworded:
            yield dim(f"{_UNDER_LABEL}... and {rest:,} more")
        yield ""
    brief = problems[len(urgent) :][:_BRIEF]
    for audit, cause in brief:
        title = f"{audit.name}.{cause.title}" if run.audits[1:] else cause.title
        yield from paragraph(f"{safe(title)}: {reveal_text(cause.message)}", _UNDER_LABEL, f"{label('warn')} ")
    if rest := len(problems) - len(urgent[:_PROBLEMS]) - len(brief):
        yield dim(f"... and {rest:,} more in {safe(more_in)}")
    if brief or rest:
        yield ""
    if run.status == "skipped":
        yield from [*paragraph(rows.NOTHING_JUDGED, _UNDER_LABEL, f"{label('error')} "), ""]
    if problems[1:] or any(cause.others for _, cause in problems):
        yield f"{rows.tally(problems)}."
    if run.partial:
        yield from paragraph(rows.left_out(run), "")
    yield f"{coloured(rows.headline(run) + '.', rows.tone(run))} {rows.totals(run)}"


def label(status: Status) -> str:
    return coloured(f"{rows.LABELS[status]:<5}", status)


def more(items: Sequence[object], shown: int, view: str, unlisted: int = 0) -> list[str]:
    return [dim(f"    ... and {rest:,} more in {view}")] if (rest := len(items[shown:]) + unlisted) else []


def r_text(r: float | None, signed: bool = True) -> str:
    return "n/a" if r is None else f"{round(r, 3) + 0.0:{'+' if signed else ''}.3f}"


def _p(p: float | None) -> str:
    return "" if p is None else words.p_value(p)


def _checks(audit: AuditResult) -> Iterator[str]:
    checks = audit.by_check()
    width = min(max((width_of(safe(id)) for id in checks), default=0), 48) + 2
    for number, (id, results) in enumerate(checks.items(), 1):
        status = worst(result.status for result in results)
        counter = f"{number:>{len(str(len(checks)))}} of {len(checks)}"
        start = f"  {dim(counter)} {label(status)} {safe(id)} {dim('.' * max(width - width_of(safe(id)), 2))} "
        text = "see below" if status == "error" else rows.summary(audit, id, results)
        yield from paragraph(text, " " * min(width_of(start), 64), start)


def _features(audit: AuditResult) -> Iterator[str]:
    ranked, links = audit.ranked(), audit.target_links()
    if not ranked:
        return
    yield "  " + bold(f"Features by their link to {safe(audit.target)}" if audit.target else "Features")
    lines = []
    for feature in ranked[:_FEATURES]:
        link = links.get(feature.feature)
        r, p = r_text(feature.r, bool(link and link.signed)), _p(link.p_value if link else None)
        r, kind = (r, "") if audit.target else ("", feature.type)
        missing, vif = (
            f"{feature.missing:,}" if feature.missing else "",
            words.number(feature.vif) if feature.vif else "",
        )
        advice = coloured(feature.decision, feature.decision)
        strength = f"curved, {feature.shape:.2f}" if feature.curved else feature.strength or ""
        lines.append([safe(feature.feature), kind, r, p, strength, missing, vif, advice])
    yield from table(["feature", "type", "r", "p", "strength", "missing", "VIF", "advice"], lines, right=(2, 3, 5, 6))
    yield from more(ranked, _FEATURES, "latest_features")
    if any(not links[f.feature].signed for f in ranked[:_FEATURES] if f.feature in links):
        yield dim("    A link with a category has no sign.")


def _pairs(audit: AuditResult) -> Iterator[str]:
    pairs = [result for result in audit.results if result.state and result.other_feature and not result.kind]
    if not pairs:
        return
    pairs.sort(key=lambda result: (WORST_FIRST.index(result.status), -abs(result.observed or 0)))
    yield "  " + bold("Redundant pairs")
    lines = [
        [safe(r.feature or ""), safe(r.other_feature or ""), r_text(r.observed), coloured(r.state or "", r.status)]
        for r in pairs[:_PAIRS]
    ]
    yield from table(["feature", "with", "r", "state"], lines, right=(2,))
    yield from more(pairs, _PAIRS, "latest_results", sum(map(len, audit.more_results)))


def _segments(audit: AuditResult) -> Iterator[str]:
    unredacted = audit.get_unredacted_segments()
    for index, (name, segments) in enumerate(audit.segmentations().items()):
        features, links = rows.by_segment(audit, name, 3)
        if index:
            yield ""
        yield "  " + bold(f"Segments by {safe(name)}")
        lines = [
            _format_segment(unredacted[name, s.segment])
            + [_in_segment(links.get((feature, s.segment))) for feature in features]
            for s in [*segments[:4], *segments[4:][4 - _SEGMENTS :]]
        ]
        if segments[_SEGMENTS:]:
            lines.insert(4, ["...", *("" for _ in lines[0][1:])])
        header = ["segment", "rows", f"mean {safe(audit.target or '')}", *(f"r {safe(name)}" for name in features)]
        yield from table(header, lines, right=range(1, len(header)))
        yield from more(segments, _SEGMENTS, "latest_segments")


def _format_segment(segment: Segment) -> list[str]:
    mean = "" if segment.target_mean is None else words.number(segment.target_mean)
    return [safe(segment.segment), f"{segment.n:,}", mean]


def _in_segment(link: Correlation | None) -> str:
    return "too few rows" if link is None or link.n < 3 else r_text(link.r)


def _coefficients(audit: AuditResult) -> Iterator[str]:
    if audit.coefficients:
        yield "  " + bold("Least squares on the selected features")
        lines = [
            [safe(c.feature), words.number(c.estimate), words.number(c.std_error or 0), _p(c.p_value)]
            for c in audit.coefficients[:_FEATURES]
        ]
        yield from table(["feature", "estimate", "std error", "p"], lines, right=(1, 2, 3))
        yield from more(audit.coefficients, _FEATURES, "latest_coefficients")


def _shortlist(audit: AuditResult) -> Iterator[str]:
    if audit.features:
        yield "  " + bold("Shortlist")
    for decision, features in audit.by_decision().items():
        reasons: dict[str, list[str]] = {}
        for feature in features:
            reasons.setdefault(feature.reason, []).append(feature.feature)
        start = f"    {coloured(f'{decision:<7}', decision)} {len(features):>{len(str(len(audit.features)))}}  "
        lines = [
            words.listing(names, _NAMES) + ("" if decision == "keep" and len(reasons) == 1 else f": {reason}")
            for reason, names in reasons.items()
        ]
        yield from paragraph("\n".join(lines[:_NAMES]), " " * width_of(start), start)
        if rest := sum(map(len, list(reasons.values())[_NAMES:])):
            yield " " * width_of(start) + dim(f"... and {rest:,} more in latest_features")


def _notices(audit: AuditResult) -> Iterator[str]:
    for notice in audit.notices[:_FEATURES]:
        yield from paragraph(notice, " " * 8, f"  {dim('Note:')} ")
    yield from more(audit.notices, _FEATURES, "results.json")
