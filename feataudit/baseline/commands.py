"""The `feataudit baseline` commands that findings print."""

import inspect
import json
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from feataudit.results import NO_FILE, finding_id
from feataudit.settings import Plugin, Settings
from feataudit.text import hiding, patterns

_REASON = ' --reason "..."'


@dataclass(frozen=True)
class Commands:
    """Each reads the same table as this run, and changes no more than its name says."""

    spec_file: str
    settings: Settings

    def take(self, options: str = "") -> str:
        if self.spec_file == NO_FILE:
            return "feataudit baseline FILE, once the spec is saved as a file"
        settings, words = self.settings, ["feataudit", "baseline", self.spec_file]
        if settings.vars:
            hidden = {name: hiding.in_variable(v) if isinstance(v, str) else v for name, v in settings.vars.items()}
            words += ["--vars", json.dumps(hidden, ensure_ascii=False, default=str)]
        for plugin in settings.plugins:
            words += ["--plugin", _as_option(plugin)]
        if settings.engine != "duckdb":
            words += ["--engine", settings.engine]
        if settings.spark_master and ";" not in settings.spark_master:  # Spark Connect's options may hold a token
            words += ["--spark-master", settings.spark_master]
        return f"{shlex.join(words)} {options}".strip()

    def accept(self, check_id: str, names: Sequence[str]) -> str:
        return self.accept_each([(check_id, names)])

    def accept_each(self, findings: Iterable[tuple[str, Sequence[str]]]) -> str:
        """Each is a check's id with some names."""
        return self.take(f"{' '.join(_select(*finding) for finding in findings)}{_REASON}")

    def add_selectors(self, remedy: str, findings: Iterable[tuple[str, Sequence[str]]]) -> str:
        """Return `remedy` with its command extended to `findings`, each of which is a check's id with some names."""
        before, command, after = remedy.rpartition(self.take())
        if not command or self.spec_file == NO_FILE:
            return remedy
        line, newline, rest = after.partition("\n")
        options = line.removesuffix(_REASON)
        selectors = (_select(*finding) for finding in findings)
        added = "".join(f" {selector}" for selector in selectors if f"{selector} " not in f"{line} ")
        return f"{before}{command}{options}{added}{line.removeprefix(options)}{newline}{rest}"

    def if_meant(self, check_id: str, names: Sequence[str]) -> str:
        return f"Fix the data. Or, if this is meant: {self.take_one(check_id, names)}"

    def take_one(self, check_id: str, names: Sequence[str]) -> str:
        return self.take(_select(check_id, names))

    def about_resolved(self) -> str:
        return f"resolved findings can be cleared with: {self.take('--select state:resolved')}"

    def refresh(self) -> str:
        return self.take("--refresh")


def _as_option(plugin: Plugin) -> str:
    if isinstance(plugin, str | os.PathLike):
        return os.fspath(plugin)
    # A class from a notebook has no file, until it is saved to one.
    return getattr(inspect.getmodule(plugin), "__file__", None) or "FILE.py"


def _select(check_id: str, names: Sequence[str]) -> str:
    return f"--select {shlex.quote(patterns.exactly(finding_id(check_id, names) if names else check_id))}"
