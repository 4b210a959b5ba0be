"""On GitHub Actions: an annotation for each problem, on the spec's line."""

import os
from collections.abc import Iterator

from feataudit.disk import relative
from feataudit.reports import rows
from feataudit.results import AuditResult, Cause, Run
from feataudit.text.words import count, visible

_ANNOTATIONS = 10  # GitHub shows no more per level and step


def annotations(run: Run) -> Iterator[str]:
    problems = run.problems()
    for level, noun in (("error", "more problem"), ("warning", "more warning")):
        chosen = [(audit, cause) for audit, cause in problems if (cause.status == "warn") == (level == "warning")]
        room = _ANNOTATIONS if len(chosen) <= _ANNOTATIONS else _ANNOTATIONS - 1  # the last counts the rest
        for audit, cause in chosen[:room]:
            others = f"\nFindings: {rows.some_findings(cause)}" if cause.others else ""
            yield f"::{level} {_place(audit, cause)}::{_data(rows.advice(cause) + others)}"
        if chosen[room:]:
            yield f"::{level} title=feataudit::{count(len(chosen) - room, noun)}: see the step summary."


def _data(text: str) -> str:
    return visible(text)[:4000].replace("%", "%25").replace("\n", "%0A")


def _place(audit: AuditResult, cause: Cause) -> str:
    lead = cause.findings[0]
    path = lead.check_file or audit.file
    file = relative(path, os.environ.get("GITHUB_WORKSPACE", "."))
    known = {"file": file, "line": lead.line} if os.path.isfile(path) else {}
    fields = known | {"title": f"{audit.name}: {cause.title}"[:200]}
    return ",".join(f"{key}={_data(str(v)).replace(':', '%3A').replace(',', '%2C')}" for key, v in fields.items() if v)
