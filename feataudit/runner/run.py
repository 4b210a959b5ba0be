"""A run: load the specs, choose the checks, audit each, and write the outputs."""

import hashlib
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from feataudit import log
from feataudit.baseline.entries import Baseline
from feataudit.checks.base import Planned
from feataudit.errors import SpecError, explain
from feataudit.results import AuditResult, Result, Run
from feataudit.runner.accept import read_baseline
from feataudit.runner.audit import Auditor
from feataudit.runner.causes import causes
from feataudit.runner.describe import describe
from feataudit.runner.judge import FAIL_FAST, judge
from feataudit.runner.outputs import Outputs, add_error
from feataudit.runner.workspace import Workspace
from feataudit.settings import Settings
from feataudit.sources.versions import SourceChanged
from feataudit.spec.choose import BASELINE_CHECK, Chooser, labels
from feataudit.spec.loaded import Spec
from feataudit.text import hiding
from feataudit.text.patterns import is_glob
from feataudit.text.words import fold, quoted


def plan(specs: Sequence[Spec], workspace: Workspace) -> Iterator[tuple[Spec, list[Planned]]]:
    """The chosen checks of each spec. A faulty spec always stays in, since it may hold chosen ones."""
    owners: dict[str, Spec] = {}
    for spec in specs:
        if (owner := owners.setdefault(fold(spec.name), spec)) is not spec:
            spec.complain(("name",), f"{owner.file} is also named {quoted(spec.name)}. Give one another `name`.")
            spec.name = spec.file
    settings = workspace.settings
    chooser = Chooser(settings.select, settings.exclude)
    each = ((spec, _with_baseline(spec, chooser, workspace)) for spec in workspace.grouped(specs))
    if specs and not (settings.select or settings.exclude):
        return each  # one by one, so that a source is opened once, for its globs and its audit
    chosen = [(spec, checks) for spec, checks in each if checks or spec.problems]
    chooser.reject_excluded_findings(specs)
    in_doubt = any(spec.header is None and is_glob(planned.column) for spec, checks in chosen for planned in checks)
    if not (in_doubt or any(spec.problems for spec in specs)):
        chooser.insist(bool(chosen))
    return iter(chosen)


def _with_baseline(spec: Spec, chooser: Chooser, workspace: Workspace) -> list[Planned]:
    checks = _chosen(spec, chooser, workspace)
    if spec.baseline_path and spec.baseline_path.exists():
        features = BASELINE_CHECK
        implied = any(planned.check.uses_baseline for planned in checks)
        if chooser.wants(labels(spec, features)) or (implied and not chooser.excludes(labels(spec, features))):
            checks.append(features)
    return checks


def _chosen(spec: Spec, chooser: Chooser, workspace: Workspace) -> list[Planned]:
    """Globs need the source's header. It is read only if a check may be chosen, and if it cannot be, they stay in."""

    def is_chosen(planned: Planned) -> bool:
        return chooser.may_match(spec, planned)

    if spec.has_globs and any(map(is_chosen, spec.planned)):
        workspace.expand(spec)
    return list(filter(is_chosen, spec.planned))


@hiding.for_one_run()
def run_specs(
    find: Callable[[], Sequence[Path | Mapping[str, Any]]],
    settings: Settings,
    outputs: Outputs | None,
    data: Any = None,
    reference: Any = None,
    each: Callable[[AuditResult], None] = lambda audit: None,
) -> Run:
    """Whatever goes wrong ends up in the result. `each` gets an audit as soon as it is done."""
    done = Run(git_commit=git_commit() if outputs else None)
    with Workspace(settings, data, reference) as workspace:
        try:
            specs = workspace.load(find())
            if outputs and not (settings.select or settings.exclude):
                outputs.forget(spec.name for spec in specs)
            for spec, checks in plan(specs, workspace):
                if outputs:
                    outputs.forget([spec.name])
                stop = settings.fail_fast and done.status in ("fail", "error")
                done.audits.append(_skip(spec, checks) if stop else audit_one(spec, checks, workspace))
                done.audits[-1].partial = _is_partial(spec, checks, done.audits[-1], settings)
                each(done.audits[-1])
            audited = {audit.name for audit in done.audits}
            done.audits_left_out = [spec.name for spec in specs if spec.name not in audited]
        except Exception as error:
            add_error(done, "run", explain(error))
    if outputs:
        outputs.finish(done)
    return done


def _is_partial(spec: Spec, checks: Sequence[Planned], audit: AuditResult, settings: Settings) -> bool:
    has_baseline = bool(spec.baseline_path and spec.baseline_path.exists())
    is_narrowed = bool(settings.select or settings.exclude) and len(checks) < len(spec.planned) + has_baseline
    return is_narrowed or (settings.fail_fast and any(result.message == FAIL_FAST for result in audit.results))


def _skip(spec: Spec, checks: Sequence[Planned]) -> AuditResult:
    results = [Result(c.id, c.type, status="skipped", message=FAIL_FAST, check_id=c.check_id) for c in checks]
    return AuditResult(spec.name, spec.file, results=results)


def audit_one(
    spec: Spec,
    checks: Sequence[Planned],
    workspace: Workspace,
    baseline: Callable[[Spec, Workspace], Baseline | None] = read_baseline,
) -> AuditResult:
    started, result = time.perf_counter(), AuditResult(spec.name, spec.file)
    try:
        with log.timed(f"Audit {spec.name}"), workspace.reading(spec):
            auditor = Auditor(spec, workspace, baseline(spec, workspace), checks)
            judge(auditor, checks, result)
            result.causes = causes(auditor, result)
            describe(auditor, result)
        if not result.results:  # the baseline's own check was the only one chosen
            passed = Result("baseline", "baseline", status="pass", message="no feature is lost", check_id="baseline")
            result.results.append(passed)
    except Exception as error:
        broken = Result("audit", "audit", message=explain(error), check_id="audit")
        if isinstance(error, SpecError) and spec.problems:
            broken.line, broken.check_file = error.problems[0].line, error.problems[0].file
        judged, result = result, AuditResult(spec.name, spec.file, results=[broken])
        if not isinstance(error, SourceChanged):  # those may rest on two versions
            result.results += judged.results
            result.more_results = judged.more_results
    result.description, result.spec_sha256 = spec.audit.description, spec.sha256
    with suppress(OSError):
        if spec.baseline_path:
            result.baseline_sha256 = hashlib.sha256(spec.baseline_path.read_bytes()).hexdigest()
    result.seconds = time.perf_counter() - started
    return result


def git_commit() -> str | None:
    try:
        done = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, timeout=5, check=True)
    except OSError, subprocess.SubprocessError:
        return os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA") or os.environ.get("GIT_COMMIT")
    return done.stdout.strip()
