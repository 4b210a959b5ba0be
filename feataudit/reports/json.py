"""results.json: the last run, for scripts."""

import json
import math
from typing import Any

from feataudit.reports.rows import LABELS
from feataudit.results import TABLES, AuditResult, Cause, Run, as_columns
from feataudit.version import __version__

_OF_THE_DATA = ("source", "target", "positive", "method", "row_count")
_FACTS = ("name", "file", "status", "partial", *_OF_THE_DATA, "spec_sha256", "data_fingerprint", "notices")


def render(run: Run) -> str:
    totals = run.totals
    document = {
        "version": __version__,
        "run_id": run.run_id,
        "started_at": run.started_at.isoformat(),
        "git_commit": run.git_commit,
        "status": run.status,
        "partial": run.partial,
        "exit_code": run.exit_code,
        "totals": dict.fromkeys(LABELS, 0) | totals,
        "problems": [_problem(audit, cause) for audit, cause in run.problems()],
        "audits": [_audit(audit) for audit in run.audits],
    }
    return json.dumps(document, allow_nan=False) + "\n"


def _problem(audit: AuditResult, cause: Cause) -> dict[str, Any]:
    said = {key: getattr(cause, key) for key in ("status", "title", "message", "remedy")}
    return {"audit": audit.name, **said, "findings": [result.id for result in cause.findings]}


def _audit(audit: AuditResult) -> dict[str, Any]:
    found = {fact: getattr(audit, fact) for fact in _FACTS}
    found["selected"] = audit.selected if audit.selected_sql else None
    for table in TABLES:
        if table != "failures":  # the user's rows go to results.duckdb alone
            cells = {name: _finite(values) for name, values in as_columns(table, getattr(audit, table)).items()}
            found[table] = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    found["left_out"] = {table: sum(map(len, audit.crowds(table))) for table in ("results", "correlations")}
    return found


def _finite(values: list[Any]) -> list[Any]:
    """JSON has no infinity."""
    return [None if isinstance(value, float) and not math.isfinite(value) else value for value in values]
