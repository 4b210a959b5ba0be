"""Where a run's files go, and the order that keeps them honest."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from feataudit import disk, log
from feataudit.errors import explain
from feataudit.reports import json, junit, markdown
from feataudit.results import AuditResult, Result, Run

DEFAULT_FOLDER = Path("target/feataudit")


def add_error(run: Run, id: str, message: str) -> None:
    """For what goes wrong outside any audit."""
    if not run.audits or run.audits[-1].file:
        run.audits.append(AuditResult("feataudit", ""))
    run.audits[-1].results.append(Result(id, "run", message=message, check_id=id))


@dataclass
class Outputs:
    folder: Path = DEFAULT_FOLDER
    db: Path | None = None
    junit: Path | None = None
    html: bool = True

    @property
    def database(self) -> Path:
        return self.db or self.folder / "results.duckdb"

    @property
    def junit_file(self) -> Path:
        return self.junit or self.folder / "junit.xml"

    @property
    def _at_once(self) -> dict[Path, Callable[[Run], str]]:
        """The files that CI publishes whatever happens, and so must exist from the start."""
        return {self.junit_file: junit.render, self.folder / "summary.md": markdown.render}

    def begin(self, why: str = "the run did not finish: it was stopped, or is still going. Run it again.") -> None:
        """Take the last run's verdict away first, so that no kill or crash can leave it standing."""
        names = ("junit.xml", "results.json", "report.html", "summary.md")
        for path in (self.junit_file, *(self.folder / name for name in names)):
            with suppress(OSError):  # `finish` reports a folder that cannot be written
                path.unlink()
        unfinished = Run()
        add_error(unfinished, "run", why)
        for path, render in self._at_once.items():
            with suppress(OSError):
                disk.replace(path, render(unfinished))

    def forget(self, audits: Iterable[str]) -> None:
        for name in audits:
            for kind in ("compiled", "selected"):
                with suppress(OSError):
                    self._sql_file(kind, name).unlink()

    def finish(self, run: Run) -> None:
        """A file that cannot be written becomes an error of the run, and the files after it show that."""
        for audit in run.audits:
            for kind, sql in (("compiled", audit.compiled_sql), ("selected", audit.selected_sql)):
                if sql:
                    with _reported(run, f"{kind} SQL of {audit.name}"):
                        disk.replace(self._sql_file(kind, audit.name), sql)
        with _reported(run, self.database.name):
            self._store(run)

        verdicts: dict[Path, Callable[[Run], str]] = {}
        if self.html:
            from feataudit.reports import html

            verdicts[self.folder / "report.html"] = html.render
        verdicts |= {self.folder / "results.json": json.render, **self._at_once}
        while len(written := _write_each(run, verdicts)) < len(verdicts):
            verdicts = written  # again, so that they show the failure
            for path in verdicts:
                with suppress(OSError):
                    path.unlink()

    def _store(self, run: Run) -> None:
        from feataudit.history import store

        if audits := [audit for audit in run.audits if audit.file]:
            store.append(replace(run, audits=audits), self.database)

    def _sql_file(self, kind: str, audit: str) -> Path:
        name = "".join(c if c.isalnum() else quote(c, safe=" ", errors="replace") for c in audit)
        return self.folder / kind / f"{name}.sql"


def _write_each(run: Run, files: Mapping[Path, Callable[[Run], str]]) -> dict[Path, Callable[[Run], str]]:
    """Returns those that could be written."""
    written = {}
    for path, render in files.items():
        with _reported(run, path.name):
            disk.replace(path, render(run))
            written[path] = render
    return written


@contextmanager
def _reported(run: Run, what: str) -> Iterator[None]:
    try:
        with log.timed(f"Write {what}"):
            yield
    except Exception as error:
        add_error(run, f"write {what}", explain(error))
