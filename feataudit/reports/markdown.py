"""summary.md: the run in a pull request's comment, or in GitHub's step summary."""

import re
from collections.abc import Iterator, Sequence

from feataudit.reports import changes, rows
from feataudit.results import AuditResult, Cause, Run
from feataudit.text.words import count, listing, visible

MARKER = "<!-- feataudit -->"
"""By which a CI job finds its last comment."""
_MOST_BYTES = 30_000  # GitHub refuses a comment of over 65,536 characters
_IN_FULL, _IN_BRIEF, _OTHERS, _NAMES, _LINE = 5, 25, 4, 30, 1_500


def render(run: Run) -> str:
    """Whole paragraphs, the most urgent first, for as long as they fit."""
    cut = "There is more than fits here: see report.html."
    kept, used = list[str](), len(cut)
    for paragraph in _paragraphs(run):
        if (used := used + len(paragraph.encode()) + 2) > _MOST_BYTES:
            kept.append(cut)
            break
        kept.append(paragraph)
    return "\n\n".join(kept) + "\n"


def _paragraphs(run: Run) -> Iterator[str]:
    problems = run.problems()
    yield f"{MARKER}\n## feataudit: {rows.headline(run)}"
    yield f"**{rows.tally(problems)}.** {rows.totals(run)}" if problems else rows.totals(run)
    if run.git_commit:
        yield f"At commit {_text(run.git_commit[:8])}."
    if run.status == "skipped":
        yield rows.NOTHING_JUDGED
    if run.partial:
        yield _text(rows.left_out(run))
    urgent = ([problem for problem in problems if problem[1].status != "warn"] or problems)[:_IN_FULL]
    yield from (_in_full(audit, cause) for audit, cause in urgent)
    if rest := problems[len(urgent) :]:
        yield _fold(f"Also {rows.tally(rest)}", [_in_brief(*problem) for problem in rest[:_IN_BRIEF]], len(rest))
    for audit in run.audits:
        if audit.previous and (lines := changes.in_lines(audit, _OTHERS)):
            items = (f"- **{heading}:** {_text(text)}" for heading, text in lines)
            yield "\n".join([f"### {_text(audit.name)} since {_text(changes.since(audit.previous))}", "", *items])
    if audits := [audit for audit in run.audits if audit.row_count is not None]:
        yield _fold(count(len(audits), "audit"), list(map(_about, audits[:_IN_BRIEF])), len(audits))


def _in_full(audit: AuditResult, cause: Cause) -> str:
    heading = f"### {rows.LABELS[cause.status]} {_text(cause.title)}"
    lines = [f"- **Found:** {_text(cause.message)}"]
    if cause.remedy:
        lines.append(f"- **To do:** {_text(cause.remedy)}")
    if cause.others:
        lines.append(f"- **Findings:** {_text(rows.some_findings(cause, _OTHERS))}")
    if place := rows.place(audit, cause.findings[0]):
        lines.append(f"- **Check:** {_text(place)}")
    return "\n".join([heading, "", *lines])


def _in_brief(audit: AuditResult, cause: Cause) -> str:
    return f"**{rows.LABELS[cause.status]}** {_text(audit.name)} {_text(cause.title)}: {_text(cause.message)}"


def _about(audit: AuditResult) -> str:
    text = f"**{rows.headline(audit)}** {_text(audit.name)}: {_text(rows.about(audit))}"
    if drops := [drop.feature for drop in audit.recommended_drops]:
        text += f"<br>{count(len(drops), 'recommended drop')}: {_text(listing(drops, _NAMES))}"
    return text


def _fold(title: str, items: Sequence[str], out_of: int) -> str:
    more = [f"and {out_of - len(items):,} more in report.html"] if out_of > len(items) else []
    return "\n".join(
        [f"<details><summary>{title}</summary>", "", *(f"- {item}" for item in (*items, *more)), "", "</details>"]
    )


def _text(text: str) -> str:
    """In a code span, nothing becomes a link, a mention or markup. Half a command would be worse than none."""
    spans = []
    for line in list(filter(str.strip, visible(text).split("\n")))[:_IN_FULL]:
        line = line if len(line) <= _LINE else f"{line[:40]}... (too long: see report.html)"
        fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
        spans.append(f"{fence} {line} {fence}")
    return "<br>".join(spans)
