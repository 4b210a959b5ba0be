"""What several reports take from the results in the same way."""

from collections import Counter
from collections.abc import Sequence

from feataudit.results import WORST_FIRST, AuditResult, Cause, Correlation, PastRun, Result, Run, Status
from feataudit.text.words import count, listing

LABELS: dict[Status, str] = {"pass": "PASS", "warn": "WARN", "fail": "FAIL", "error": "ERROR", "skipped": "SKIP"}
_HEADLINES = {
    "pass": "Passed",
    "warn": "Passed with warnings",
    "fail": "Failed",
    "error": "Error",
    "skipped": "Nothing was judged",
}
_OUTCOMES = {"error": "could not be judged", "fail": "failed", "warn": "warned", "pass": "passed", "skipped": "skipped"}
NOTHING_JUDGED = "every check was skipped, so nothing was judged. Select or add a check that can fail on this table."


def headline(run: Run | AuditResult | PastRun) -> str:
    """What passes with checks left out has not passed."""
    return "Partial" if tone(run) == "partial" else _HEADLINES[run.status]


def tone(run: Run | AuditResult | PastRun) -> str:
    return "partial" if run.partial and run.status in ("pass", "warn") else run.status


def left_out(run: Run) -> str:
    """What a partial run does not show."""
    narrowed = [audit.name for audit in run.audits if audit.partial]
    parts = [f"some checks of {listing(narrowed)}"] if narrowed else []
    if run.audits_left_out:
        parts.append(f"all of {listing(run.audits_left_out)}")
    red = [f"{name} (run {number})" for name, number in run.red_in_full.items()]
    return f"Not run: {'; '.join(parts)}." + (f" Red when last run in full: {listing(red)}." if red else "")


def tally(problems: Sequence[tuple[AuditResult, Cause]]) -> str:
    """Such as "2 problems and 1 warning, from 28 findings"."""
    warnings = sum(cause.status == "warn" for _, cause in problems)
    sizes = {"problem": len(problems) - warnings, "warning": warnings}
    text = " and ".join(count(n, noun) for noun, n in sizes.items() if n)
    findings = sum(len(cause.findings) + cause.unworded for _, cause in problems)
    return f"{text}, from {findings:,} findings" if findings > len(problems) else text


def summary(audit: AuditResult, id: str, results: Sequence[Result]) -> str:
    """One line for a check. Its results come worst first."""
    if id in audit.groups:
        return _of_columns(results)
    if len(results) == 1 and results[0].id == id:
        return results[0].message
    words = Counter(map(_in_a_word, results))
    for crowd in audit.crowds_of(id):
        words[_in_a_word(crowd.like)] += len(crowd)
    return ", ".join(f"{n:,} {word}" for word, n in words.items())


def _in_a_word(result: Result) -> str:
    if result.kind and result.state == "new":
        return result.kind
    return result.state or ("passed" if result.status == "pass" else "found")


def _of_columns(results: Sequence[Result]) -> str:
    statuses = Counter({result.feature or result.id: result.status for result in reversed(results)}.values())
    if (total := statuses.total()) == 1:
        return f"{results[0].feature}: {results[0].message}"
    if statuses["pass"] == total:
        return f"all {total:,} columns pass"
    parts = (f"{statuses[status]:,} {_OUTCOMES[status]}" for status in WORST_FIRST if statuses[status])
    return f"of {total:,} columns, {', '.join(parts)}"


def advice(result: Result | Cause) -> str:
    """What was found, and what to do."""
    return "\n".join(filter(None, [result.message, result.remedy]))


def some_findings(cause: Cause, most: int = 6) -> str:
    return listing((result.id for result in cause.findings), most, unlisted=cause.unworded)


def place(audit: AuditResult, result: Result) -> str:
    file = result.check_file or audit.file
    where = f"{file}:{result.line}" if result.line else file
    return f"{where}, for {audit.file}" if result.check_file else where


def about(audit: AuditResult) -> str:
    target = f"target {audit.target}" if audit.target else "no target"
    sizes = f"{count(audit.row_count or 0, 'row')}, {count(len(audit.features), 'feature')}"
    return f"{audit.source}: {sizes}, {target}, {(audit.method or '').title()}"


def totals(run: Run) -> str:
    found = run.totals
    return " ".join(f"{label}={found[status]}" for status, label in LABELS.items()) + f" TOTAL={found.total()}"


def by_segment(audit: AuditResult, name: str, most: int) -> tuple[list[str], dict[tuple[str, str | None], Correlation]]:
    """The features worth showing, those with checks first, and r by feature and segment."""
    links = {(c.feature, c.segment): c for c in audit.correlations if c.segmentation == name}
    checked = [result.feature for result in audit.results if result.segmentation == name]
    measured = {feature for feature, _ in links}
    names = dict.fromkeys([*checked, *(feature.feature for feature in audit.ranked())])
    return [feature for feature in names if feature in measured][:most], links
