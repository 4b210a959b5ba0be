"""A spec's baseline: reading it for a run, and `feataudit baseline`, which accepts today's findings."""

from dataclasses import dataclass, replace
from pathlib import Path

from feataudit.baseline import file, update
from feataudit.baseline.commands import Commands
from feataudit.baseline.entries import VERSION, Baseline, Entry, Key, KnownCheck, Question, strip_decisions
from feataudit.baseline.lock import compute_digest
from feataudit.baseline.renames import apply_under_old_names, renamed
from feataudit.checks.acceptable import AcceptableCheck
from feataudit.checks.base import Check, Finding, Planned
from feataudit.errors import FeatauditError
from feataudit.runner.audit import Auditor
from feataudit.runner.proposals import Proposer
from feataudit.runner.workspace import Workspace
from feataudit.spec.choose import BASELINE_CHECK, Chooser, labels
from feataudit.spec.loaded import Spec
from feataudit.text import hiding
from feataudit.text.words import fold


@dataclass
class Update:
    path: Path
    old: Baseline | None
    new: Baseline
    chosen: bool
    """False where `--select` names nothing in this spec."""
    taken_again: dict[str, Finding]
    """The findings that are accepted by storing today's measurement, by id."""
    left: dict[str, str]
    """The ids of findings that were not accepted though they might seem to be, each with why."""
    digest: str | None
    """The digest of the file that `old` was read from."""

    @property
    def same_but_for_entries(self) -> bool:
        if self.old is None or self.old.version < VERSION or set(self.old.listed_checks) != set(self.new.listed_checks):
            return False
        return self.old.question.same_as(self.new.question)


def read_baseline(spec: Spec, workspace: Workspace) -> Baseline | None:
    found = _read(spec, workspace, with_comments=False)
    if found and workspace.settings.method not in (None, found.question.method):
        return None  # a grid search tries other methods, for which the baseline's numbers do not hold
    _require_same_question(found, spec, workspace)
    return found


def take(spec: Spec, workspace: Workspace, chooser: Chooser, reason: str | None, refresh: bool) -> Update:
    assert spec.baseline_path, "only a spec in a file has a baseline"
    digest = compute_digest(spec.baseline_path)
    with workspace.reading(spec):
        old = _read(spec, workspace, with_comments=True)
        blank = Baseline(_question(spec), old.checks if old else {check.id: check for check in _known_checks(spec)})
        if not refresh:
            _require_same_question(old, spec, workspace)
        comparable = old if old and old.question.same_as(blank.question) else None

        if not refresh:
            step, against = update.accept, comparable or blank
        elif comparable and chooser.select:
            step, against = update.remeasure, comparable
        else:  # which features were selected still steadies the advice, and a profile that has not moved stays
            step, against = update.refresh, replace(blank, entries=_measurements(comparable))

        auditor = Auditor(spec, workspace, against)
        checks = [BASELINE_CHECK, *(p for p in spec.planned if p.check.accepts and not auditor.is_on_a_margin(p))]
        is_narrowed = bool(chooser.select and comparable)
        seen = Proposer(auditor, chooser, refresh, everything=step is update.remeasure, is_narrowed=is_narrowed)
        today = seen.today(checks)
    assert auditor.baseline
    stored = old or blank
    renames = auditor.baseline.renamed
    start = renamed(stored, renames)
    entries = step(start.entries, today, reason)
    new = replace(blank, entries=entries, comments=start.comments, listed_checks=list(blank.checks.values()))
    if is_narrowed:
        new.orphans = stored.orphans
        new.listed_checks = [*stored.listed_checks, *(_list_new_checks(stored) if today.adds_checks else ())]
        if pending := {name: new_name for name, new_name in renames.items() if name not in seen.accepted_renames}:
            partly_renamed = renamed(stored, {name: renames[name] for name in seen.accepted_renames})
            new.entries = apply_under_old_names(partly_renamed.entries, start.entries, entries, pending)
            new.comments = partly_renamed.comments
    named = [chooser.wants(labels(spec, planned)) for planned in checks]
    chosen = any(named) or bool(seen.left) or any(proposal.chosen for proposal in (*today.findings, *today.watched))
    return Update(spec.baseline_path, old, new, chosen, seen.taken_again, seen.left, digest)


def _list_new_checks(baseline: Baseline) -> list[KnownCheck]:
    listed_ids = {check.id for check in baseline.listed_checks}
    return [check for check in baseline.checks.values() if check.id not in listed_ids]


def _measurements(baseline: Baseline | None) -> dict[Key, Entry]:
    measurements = baseline.measurements if baseline else {}
    return {key: strip_decisions(entry) for key, entry in measurements.items()}


def _read(spec: Spec, workspace: Workspace, with_comments: bool) -> Baseline | None:
    if spec.baseline_path is None or not spec.baseline_path.exists():
        return None
    return file.read(spec.baseline_path, _known_checks(spec), workspace.templates.reveal, with_comments)


def _require_same_question(baseline: Baseline | None, spec: Spec, workspace: Workspace) -> None:
    if baseline and not baseline.question.same_as(today := _question(spec)):
        raise FeatauditError(
            f"{spec.baseline_path} was taken with {baseline.question}, and the spec now has {today}. "
            f"Measure it again, and accept today's findings: {Commands(spec.file, workspace.settings).refresh()}"
        )


def _question(spec: Spec) -> Question:
    target = spec.audit.target
    return Question(target.column if target else None, target.positive if target else None, spec.audit.method)


def _known_checks(spec: Spec) -> list[KnownCheck]:
    return [
        KnownCheck(p.id, p.type, p.check.name, p.check.severity, _arguments(p))
        for p in spec.planned
        if isinstance(p.check, AcceptableCheck)
    ]


def _arguments(planned: Planned) -> str:
    fields = type(planned.check).model_fields
    given = {
        name: value for name, value in planned.check if name not in Check.model_fields and value != fields[name].default
    }
    given |= {"column": fold(planned.column)} if planned.column else {}
    return ", ".join(f"{name}={_spelt(value)}" for name, value in sorted(given.items()))


def _spelt(value: object) -> str:
    if isinstance(value, set | frozenset):
        return _spelt(sorted(value, key=str))
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_spelt, value))}]"
    return hiding.shown(value) if isinstance(value, str) else str(value)
