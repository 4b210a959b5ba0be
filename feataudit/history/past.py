"""What stored runs found, in a file of any format."""

from collections.abc import Collection, Sequence
from pathlib import Path

from feataudit.errors import FeatauditError
from feataudit.history.database import Database, opened
from feataudit.results import OPEN, WORST_FIRST, AuditResult, PastRun, Previous
from feataudit.sql.duckdb import DUCKDB

_FACTS = (
    "run_number",
    "run_id",
    "started_at",
    "status",
    "row_count",
    "git_commit",
    "target",
    "positive",
    "method",
    "spec_sha256",
    "data_fingerprint",
    "baseline_sha256",
    "partial",
)


def of_every_audit(path: Path, most: int) -> dict[str, list[PastRun]]:
    if not path.is_file():
        raise FeatauditError(f"no stored runs at {path}. Run `feataudit run` first, or give --db.")
    with opened(path, "READ_ONLY", path) as database:
        stored = database.columns()
        names = database.query("SELECT DISTINCT audit FROM runs ORDER BY 1") if stored else []
        return {name: of_audit(database, name, most, stored["runs"]) for (name,) in names}


def of_audit(database: Database, audit: str, most: int, stored: Collection[str]) -> list[PastRun]:
    """Its last runs, oldest first. `stored` holds the columns of the table `runs`."""
    facts = ", ".join(DUCKDB.name(fact) if fact in stored else "NULL" for fact in _FACTS)
    runs = database.query(f"SELECT {facts} FROM runs WHERE audit = ? ORDER BY 1 DESC LIMIT ?", audit, most)
    past = {run.run_id: run for run in (PastRun(*row) for row in reversed(runs))}

    chosen = f"WHERE audit = ? AND run_id IN ({DUCKDB.texts(past) or 'NULL'})"
    links = f"SELECT run_id, list(feature), list(r) FROM features {chosen} GROUP BY 1"
    for run_id, names, values in database.query(links, audit):
        past[run_id].r = dict(zip(names, values, strict=True))
    worst = f"arg_min(status, list_position({list(WORST_FIRST)}, status))"
    verdicts = f"SELECT run_id, check_id, {worst} FROM results {chosen} GROUP BY 1, 2 ORDER BY 2"
    for run_id, check, status in database.query(verdicts, audit):
        past[run_id].verdicts[check] = status
    return list(past.values())


def red_in_full(database: Database, audits: Collection[str]) -> dict[str, int]:
    """Those whose last full run was red, with its number."""
    full = f"FROM runs WHERE partial IS NOT TRUE AND audit IN ({DUCKDB.texts(audits)})"
    is_red = "arg_max(status, run_number) IN ('fail', 'error')"
    return dict(database.query(f"SELECT audit, max(run_number) {full} GROUP BY 1 HAVING {is_red} ORDER BY 1"))


def previous(database: Database, audit: AuditResult, runs: Sequence[PastRun]) -> Previous | None:
    """The run to set the last of these against: one that measured the table, if possible with every check.

    A red run that is only repeated is passed over, or a retry would hide what turned the build red.
    """
    *earlier, now = runs

    def merit(run: PastRun) -> tuple[bool, bool, int]:
        is_a_repeat = run.status == now.status == "fail" and run.inputs == now.inputs and run.verdicts == now.verdicts
        return not run.partial, not is_a_repeat, run.number

    if (run := max((run for run in earlier if run.row_count is not None), key=merit, default=None)) is None:
        return None
    chosen = "WHERE audit = ? AND run_id = ?"
    features = database.query(f"SELECT feature, type, decision FROM features {chosen}", audit.name, run.run_id)
    findings = f"SELECT id, check_id, status FROM results {chosen} AND status IN ({DUCKDB.texts(OPEN)})"
    parameters = [audit.name, run.run_id]
    for like in (crowd.like for crowd in audit.more_results if crowd.like.status in OPEN):  # neither gone nor shown
        findings += f" AND id NOT IN (SELECT id FROM results {chosen} AND check_id = ? AND message = ?)"
        parameters += [audit.name, now.run_id, like.check_id, like.message]
    return Previous(
        run,
        types={name: kind for name, kind, _ in features},
        decisions={name: decision for name, _, decision in features},
        findings={id: (check, status) for id, check, status in database.query(findings, *parameters)},
    )
