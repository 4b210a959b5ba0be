"""Judges an audit's checks, and turns their findings into results."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from feataudit import limits
from feataudit.checks import plugins
from feataudit.checks.base import Finding, Planned, all_given
from feataudit.errors import explain
from feataudit.results import WORST_FIRST, AuditResult, Crowd, FailingRow, Result, Status, finding_id
from feataudit.runner.audit import Auditor, result_id
from feataudit.runner.dependencies import Acceptable
from feataudit.sql.duckdb import DUCKDB
from feataudit.sql.frame import Shown, ShownQuery
from feataudit.stats import Array
from feataudit.text import hiding
from feataudit.text.words import fold

FAIL_FAST = "not run: --fail-fast"


def judge(auditor: Auditor, checks: Sequence[Planned], out: AuditResult) -> None:
    stopped, checks = False, [planned for planned in checks if not auditor.is_on_a_margin(planned)]
    out.groups = {planned.group for planned in checks if planned.group}
    room = dict.fromkeys(WORST_FIRST, limits.QUERY_CHARACTERS)
    for done, planned in enumerate(checks):
        auditor.settings.progress(planned.id, done, len(checks))
        with auditor.timing("Check", planned):
            try:
                findings = [Finding("skipped", FAIL_FAST)] if stopped else _findings(auditor, planned)
                results = _record(auditor, planned, findings, out, room)
            except Exception as error:
                results = _record(auditor, planned, [Finding("error", explain(error))], out, room)
        if results:
            results[0].seconds = auditor.seconds[planned.id]
        out.results += results
        stopped |= auditor.settings.fail_fast and any(result.status in ("fail", "error") for result in results)
    _make_ids_unique(out, auditor.table.names.values())


def _findings(auditor: Auditor, planned: Planned) -> list[Finding]:
    if planned.id in auditor.errors:
        raise auditor.errors[planned.id]
    model = type(planned.check)
    with plugins.running(model):
        found = planned.check.judge(auditor.context(planned))
        if plugins.is_built_in(model):
            return list(found)
        return list(map(plugins.storable, all_given(found, Finding))) or [Finding("pass", "nothing found")]


def _record(
    auditor: Auditor, planned: Planned, findings: Iterable[Finding], out: AuditResult, room: dict[Status, int]
) -> list[Result]:
    """`room` is for the characters of more queries. Each names every column of a CSV file."""
    results = []
    for index, finding in enumerate(sorted(findings, key=lambda finding: finding.status == "pass")):
        result = _result(auditor, planned, finding)
        if finding.crowd:
            out.more_results.append(_crowd(result, finding.crowd))
            continue
        results.append(result)
        if finding.entry and finding.state not in ("accepted", "resolved"):
            auditor.acceptable[result.id] = Acceptable(result.id, planned, finding)
        if finding.sql and index < limits.FINDINGS_SHOWN and room[result.status] > 0:
            room[result.status] -= _show_query(auditor, finding.sql, result, out)
        if finding.failing_rows and result.status != "pass" and auditor.settings.store_failures:
            _store_failures(auditor, finding.failing_rows(), result, out)
        if finding.notice and (notice := f"{planned.id}: {finding.notice}") not in out.notices:
            out.notices.append(notice)
        if finding.trend:
            out.charts.trends[result.id] = finding.trend
        if finding.coefficients:
            out.coefficients = list(finding.coefficients)
    return results


def _result(auditor: Auditor, planned: Planned, finding: Finding) -> Result:
    status, features = _status(auditor, planned, finding), finding.features
    then, now = finding.then_and_now or (None, None)
    return Result(
        id=result_id(planned, finding),
        check_type=planned.type,
        feature=features[0] if features else auditor.table.names.get(fold(planned.column)),
        other_feature=features[1] if len(features) > 1 else None,
        status=status,
        state=finding.state,
        observed=finding.observed,
        expected=finding.expected,
        p_value=finding.p_value,
        n=finding.n,
        message=finding.message,
        remedy=None if status in ("pass", "skipped") else finding.remedy,
        check_id=planned.check_id,
        line=planned.line,
        check_file=planned.file,
        segmentation=planned.segmentation,
        kind=finding.kind,
        value_then=then,
        value_now=now,
    )


def _crowd(like: Result, cells: Mapping[str, Array]) -> Crowd[Result]:
    ids = [finding_id(like.id, pair) for pair in Crowd(like, cells).pairs()]
    return Crowd(like, {"id": np.array(ids, object), **cells})


def _status(auditor: Auditor, planned: Planned, finding: Finding) -> Status:
    status = "warn" if finding.status == "fail" and planned.check.severity == "warn" else finding.status
    return "fail" if status == "warn" and auditor.settings.warn_error else status


def _show_query(auditor: Auditor, query: ShownQuery, result: Result, out: AuditResult) -> int:
    """Returns its length."""
    show = Shown()
    if not (whole := query(show)):
        return 0
    if show.zoned:
        whole = auditor.table.dialect.in_utc(whole)
    sql = hiding.in_sql(whole)
    out.queries.append((result.id, sql))
    if show.self_contained and auditor.settings.engine == "duckdb":
        result.sql = sql
        if sql != whole:
            out.whole_sql[sql] = whole
    return len(sql)


def _store_failures(auditor: Auditor, rows: str, result: Result, out: AuditResult) -> None:
    dataset = auditor.table.dataset
    found = dataset.query(dataset.dialect.as_json(f"SELECT * FROM ({rows}) LIMIT {limits.FAILING_ROWS}"))
    out.failures += [FailingRow(result.id, row) for (row,) in found]
    which = f"audit = {DUCKDB.text(out.name)} AND id = {DUCKDB.text(result.id)}"
    result.remedy = f'{result.remedy}\nThe rows: SELECT "row" FROM latest_failures WHERE {which}'


def _make_ids_unique(out: AuditResult, names: Iterable[str]) -> None:
    """A name such as "a, b" can spell another result's id."""
    seen: dict[str, int] = {}

    def unique(id: str) -> str:
        seen[id] = times = seen.get(id, 0) + 1
        return f"{id}#{times}" if times > 1 else id

    for result in out.results:
        result.id = unique(result.id)
    if any(", " in name for name in names):
        for ids in (crowd.cells["id"] for crowd in out.more_results):
            ids[:] = list(map(unique, ids))
