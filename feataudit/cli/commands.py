"""What each command does and prints. Each returns its exit code."""

import json
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from feataudit import disk
from feataudit.baseline.file import render
from feataudit.baseline.lock import replace_if_unchanged
from feataudit.baseline.update import changes_between
from feataudit.checks.registry import Registry
from feataudit.cli import baseline_changes
from feataudit.documents import tree
from feataudit.errors import FeatauditError, Problem, about, explain
from feataudit.history import past
from feataudit.reports import console, github, markdown
from feataudit.reports import history as history_report
from feataudit.reports.terminal import ProgressBar, bold, coloured, complain, dim, echo, safe, write
from feataudit.results import AuditResult, Run
from feataudit.runner import accept, draft, draft_source
from feataudit.runner.accept import read_baseline
from feataudit.runner.draft_text import Draft
from feataudit.runner.outputs import Outputs, add_error
from feataudit.runner.run import audit_one, plan, run_specs
from feataudit.runner.workspace import Workspace
from feataudit.settings import Settings, parse_bytes, parse_time
from feataudit.spec.choose import Chooser
from feataudit.spec.find import baseline_beside, find_specs
from feataudit.spec.loaded import Spec
from feataudit.spec.schema import json_schema
from feataudit.text import words
from feataudit.text.patterns import is_glob
from feataudit.text.redaction import reveal_text

_LEFT_SHOWN = 30


def settings_from(options: Mapping[str, Any]) -> Settings:
    problems: list[Problem] = []
    variables = tree.parse(options.get("vars") or "{}", "--vars", problems).plain()
    if problems or not isinstance(variables, dict) or any(":" in key and not value for key, value in variables.items()):
        raise FeatauditError("--vars takes a YAML mapping with a space after each colon, such as '{path: data.csv}'.")
    memory = options.get("memory_limit") or None
    parsed = {"vars": variables, "memory_limit": memory and parse_bytes(memory), "now": parse_time(options.get("now"))}
    return Settings(**{**options, **parsed})


def run(paths: Sequence[str], outputs: Outputs, quiet: bool, options: Mapping[str, Any]) -> int:
    bar = ProgressBar()

    def show(audit: AuditResult) -> None:
        bar.clear()
        if not quiet:
            echo(*console.audit_report(audit))

    try:
        settings = replace(settings_from(options), charts=outputs.html)
        if not quiet:
            settings = replace(settings, progress=bar)
        done = run_specs(lambda: find_specs(paths), settings, outputs, each=show)
    except FeatauditError as error:
        done = Run()
        add_error(done, "run", explain(error))
        outputs.finish(done)
    finally:
        bar.clear()
    fullest = outputs.folder / ("report.html" if outputs.html else "results.json")
    echo(*([] if quiet else console.changed(done)), *console.closing(done, fullest.name))
    if fullest.exists() and not quiet:
        echo(dim(safe(f"See {fullest}")))
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for line in github.annotations(done):
            write(line.encode())  # the runner reads UTF-8, whatever Python's setting
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            try:
                with open(summary, "a", encoding="utf-8") as file:
                    file.write(markdown.render(done))
            except OSError as error:
                outputs.begin(explain(error))
                raise
    return done.exit_code


def _each_spec(specs: Sequence[Spec], work: Callable[[Spec], None]) -> int:
    """One broken spec does not stop the others."""
    code = 0
    for spec in specs:
        try:
            work(spec)
        except Exception as error:
            complain(explain(error))
            code = 2
    return code


def _load(paths: Sequence[str], workspace: Workspace) -> list[Spec]:
    return workspace.load(find_specs(paths))


def validate(paths: Sequence[str], options: Mapping[str, Any]) -> int:
    def check(spec: Spec) -> None:
        spec.vet(workspace.dataset(spec))
        read_baseline(spec, workspace)
        if spec.audit.reference:
            written = spec.root.at(["reference"])
            with about(f"{written.file or spec.file}:{written.line}: the reference"):
                workspace.reference_dataset(spec)
        echo(f"{coloured('OK   ', 'pass')} {safe(spec.file)}: {words.count(len(spec.planned), 'check')}")

    with Workspace(settings_from(options)) as workspace:
        return _each_spec([spec for spec, _ in plan(_load(paths, workspace), workspace)], check)


def ls(paths: Sequence[str], options: Mapping[str, Any]) -> int:
    def show(spec: Spec) -> None:
        spec.raise_problems()
        for planned in checks[spec.file]:
            notes = [*(f"tag:{tag}" for tag in spec.audit.tags), *planned.tags]
            if planned.check.severity == "warn":
                notes.insert(0, "warn")
            if planned.file:
                notes.append(f"from {planned.file}")
            if planned.replaces:
                notes.append(f"replaces {planned.replaces}")
            if is_glob(planned.column) and words.fold(planned.column) not in (spec.header or {}):
                notes.append("(matches no column)" if spec.header else "(not expanded: the source cannot be read)")
            id = safe(f"{spec.name}.{planned.id}")
            echo(f"{id}  {dim(safe(' '.join(notes)))}" if notes else id)

    with Workspace(settings_from(options)) as workspace:
        chosen = list(plan(_load(paths, workspace), workspace))
        checks = {spec.file: planned for spec, planned in chosen}
        return _each_spec([spec for spec, _ in chosen], show)


def baseline(paths: Sequence[str], reason: str | None, refresh: bool, options: Mapping[str, Any]) -> int:
    bar = ProgressBar()
    updates: list[tuple[Spec, accept.Update]] = []
    with Workspace(replace(settings_from(options), progress=bar)) as workspace:
        chooser = Chooser(workspace.settings.select, ())

        def measure(spec: Spec) -> accept.Update:
            try:
                return accept.take(spec, workspace, chooser, reason, refresh)
            finally:
                bar.clear()

        specs = workspace.grouped(_load(paths, workspace))
        code = _each_spec(specs, lambda spec: updates.append((spec, measure(spec))))
        if not code:
            chooser.insist(True)
        for spec, update in updates:
            # If another command wrote the file meanwhile, the update is computed again from its version.
            while update.chosen and not _save(update):
                update = measure(spec)
        if not code and not any(update.chosen for _, update in updates):
            echo("There is no such finding today, so nothing was accepted.")
        return code


def _save(update: accept.Update) -> bool:
    """Write the update and describe it. Return False if the file has changed since it was read."""
    changes, path = changes_between(update.old, update.new), safe(str(update.path))
    if not changes and update.same_but_for_entries:
        echo(f"{path} is {'unchanged' if update.left else 'up to date'}.")
    elif replace_if_unchanged(update.path, update.digest, render(update.new)):
        echo(*baseline_changes.lines(update, changes))
    else:
        return False
    for id, why in list(update.left.items())[:_LEFT_SHOWN]:
        echo(coloured(f"  Not accepted: {safe(id)}: {safe(why)}.", "warn"))
    return True


def init(
    data: str, folder: Path, source: Mapping[str, Any], choices: Mapping[str, Any], resources: Mapping[str, Any]
) -> int:
    path, written_source, to_export = draft_source.start(data, folder, source)
    for taken in (path, baseline_beside(path)):
        if taken.exists():
            raise FeatauditError(f"{taken} exists, and init overwrites nothing. Move it, or give another --dir.")
    sketch, bar = Draft(path, written_source, **choices), ProgressBar()
    with Workspace(replace(settings_from(resources), progress=bar), whole=True) as workspace:
        workspace.templates.environment.update(to_export)
        try:
            draft.complete(sketch, workspace)
            spec = sketch.load(workspace)
            update = accept.take(spec, workspace, Chooser((), ()), "present at init", False)
            result = audit_one(spec, spec.planned, workspace, lambda *_: update.new)
        finally:
            bar.clear()
    if errors := [reveal_text(found.message) for found in result.results if found.status == "error"]:
        raise FeatauditError("\n".join([*errors, "Nothing was written."]))
    assert spec.baseline_path
    disk.replace(spec.baseline_path, render(update.new))
    disk.replace(path, sketch.text)
    sections = Counter(key.section for key in update.new.entries)
    accepted = words.count(sections["redundancy"], "redundant pair")
    if sections["leakage"]:
        accepted += f" and {words.count(sections['leakage'], 'likely leak')}"
    echo(*console.audit_report(result), *console.closing(Run([result])), "")
    if sketch.target and "leakage" not in sketch.checks:
        echo(f"No feature has a defined link to {safe(sketch.target)}, so the spec has no `leakage` or `drift`.")
    for code, columns in sketch.codes.items():
        echo(f"{code} looks like a code for missing in {safe(words.listing(columns))}.")
    if sketch.codes:
        options = " ".join(f"--null-values {code}" for code in (*source.get("null_values", ()), *sketch.codes))
        echo(f"If so, delete both files and start again with {safe(options)}, which sets `null_values`.")
    if sketch.identifiers:
        echo(f"Excluded as IDs: {safe(words.listing(sketch.identifiers))}.")
    if sketch.positive and not choices["positive"]:
        echo(f"{safe(words.quoted(sketch.positive))} counts as 1. For the other, start again with --positive.")
    echo(f"Wrote {bold(safe(str(path)))}, and {bold(safe(str(spec.baseline_path)))} with {accepted} accepted.")
    for variable in to_export:
        echo(f"The address holds a secret, so the spec reads it from {bold(variable)}. Export that, here and in CI.")
    command = "feataudit run" if folder == Path("audits") else f"feataudit run {safe(str(path))}"
    echo(f"Read the spec, commit both, and run: {command}")
    return 0


def history(audits: Sequence[str], database: Path, runs: int, features: Sequence[str]) -> int:
    stored = past.of_every_audit(database, runs)
    chosen = {name: found for name, found in stored.items() if not audits or name in audits}
    known = {feature for found in chosen.values() for run in found for feature in run.r}
    for kind, wanted, names in (("audit", audits, stored), ("feature", features, known)):
        for name in wanted:
            if name not in names:
                raise FeatauditError(f"no stored run has the {kind} {words.quoted(name)}. {words.suggest(name, names)}")
    echo(*history_report.render(chosen, features))
    return 0


def schema(plugins: Sequence[str]) -> int:
    print(json.dumps(json_schema(Registry(plugins)), indent=2))
    return 0
