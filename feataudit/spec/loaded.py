"""A spec as it was read, and what is wrong with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from feataudit.checks.base import ColumnCheck, Planned, Refers
from feataudit.documents.tree import Location, Node
from feataudit.engines.base import Dataset
from feataudit.errors import FeatauditError, Problem, SpecError, explain
from feataudit.spec.find import baseline_beside
from feataudit.spec.keys import Audit, ColumnSpec
from feataudit.spec.layers import Layer
from feataudit.spec.planning import Listed, Placed, plan
from feataudit.text.patterns import by_folded, is_glob, matching
from feataudit.text.words import fold, nearest, quoted, suggest


class Mention(NamedTuple):
    """A text of the spec that can only be checked against the source."""

    at: Location
    text: str
    kind: Refers


@dataclass
class Spec:
    name: str
    file: str
    path: Path | None
    """None for a spec given as a dict."""
    sha256: str | None = None
    owner: object = None
    """What `hiding` knows its secrets by."""
    audit: Audit = field(default_factory=Audit.model_construct)
    layers: list[Layer] = field(default_factory=list)
    extended: set[Path] = field(default_factory=set)
    """The resolved paths of the files that it extends, at any remove."""
    root: Node = field(default_factory=lambda: Node(None))
    """Its layers, merged."""
    entries: dict[int, ColumnSpec] = field(default_factory=dict)
    """The sound ones of `columns`, by their places there."""
    listed: list[Listed] = field(default_factory=list)
    planned: list[Planned] = field(default_factory=list)
    """Until `expand`, a glob stands in it as one column."""
    header: dict[str, str] | None = None
    """Once it is known: the source's columns and the derived ones, by their folded names."""
    problems: list[Problem] = field(default_factory=list)
    readable: bool = False
    """Whether enough of it is sound to open its source."""
    _placed: list[Placed] = field(default_factory=list)

    def folder_of(self, file: str | None) -> Path:
        """What the paths in one of its files start from. None is its own."""
        path = Path(file) if file else self.path
        return path.absolute().parent if path else Path.cwd()

    @property
    def baseline_path(self) -> Path | None:
        return self.path and baseline_beside(self.path)

    @property
    def columns(self) -> list[ColumnSpec]:
        return list(self.entries.values())

    @property
    def has_globs(self) -> bool:
        return any(is_glob(name) for entry in self.columns for name in entry.name)

    @property
    def as_text(self) -> set[str]:
        """Folded names or globs of the columns whose cells are wanted as written."""
        entries = [entry for entry in self.columns if entry.as_text]
        entries += (c.entry for c in self.listed if c.entry and isinstance(c.check, ColumnCheck) and c.check.reads_text)
        return {fold(name) for entry in entries for name in entry.name}

    def complain(self, location: Location, message: str, misread: bool = False) -> None:
        self.problems.append(self.root.at(location).problem(message, misread))

    def raise_problems(self) -> None:
        if self.problems:
            raise SpecError(self.file, self.problems)

    def place(self) -> tuple[list[Placed], list[Problem]]:
        target = self.audit.target
        return plan(self.layers, self.listed, self.header or {}, target.column if target else None)

    def make_plan(self) -> None:
        self._placed, problems = self.place()
        if self.header is not None or not self.has_globs:
            self.problems += problems
        self.planned = [planned for _, planned in self._placed]
        for listed in self._in_force():
            for location, message in listed.faults:
                self.complain(location, message)
        if not self.planned and not self.problems:
            message = "the audit has no checks, so it could never fail. Add one, such as `checks: [redundancy]`."
            self.complain(("checks",), message)

    def expand(self, names: Sequence[str]) -> None:
        """Give each column that a glob matches a check of its own."""
        header = by_folded([*names, *(name.strip() for name in self.audit.derived)])
        if self.header is None:
            self.header = header
            if self.has_globs:
                self.make_plan()
        elif self.has_globs and header != self.header:
            self.complain(("source",), "its columns changed during the run. Run it again once it is written.")

    def check_columns(self, names: Sequence[str]) -> None:
        """Compare the spec with the source's header."""
        self.expand(names)
        known = by_folded(names)
        for name in self.audit.derived:
            if fold(name) in known:
                self.complain(("derived", name), f"there is already a column {quoted(name)}. Choose another name.")
            known[fold(name)] = name
        wanted = list(self._wanted_columns(known))
        may_be_misread = self.audit.source.has_header_line and not any(is_there for _, is_there in wanted)
        for at, name, kind in (mention for mention, is_there in wanted if not is_there):
            cause = f"unknown column {quoted(name)}"
            if kind == "columns" and is_glob(name):
                cause = f"{quoted(name)} matches no column"
            message = f"{cause}. {suggest(name, known.values())}"
            if kind == "columns" and matching(name, known):
                self.complain(at, f"{quoted(name)} matches no column but those under `exclude`. Change either.")
                continue
            if misread := may_be_misread and not nearest(name, known.values()):
                message += " If that is not the header, set `skip_rows` or `delimiter` on the source."
            self.complain(at, message, misread)
        for index, pattern in enumerate(self.audit.include):
            if not matching(pattern, known):
                hint = suggest(pattern, known.values())
                self.complain(("include", index), f"{quoted(pattern)} matches no column. {hint}")

    def vet(self, dataset: Dataset) -> None:
        """All its SQL and its plugins at once. A run vets each where it is used, so that one errs alone."""
        vets = {
            "expression": dataset.guard.vet_expression,
            "query": dataset.guard.vet_query,
            "regex": dataset.vet_regex,
        }
        for at, text, kind in self.mentions():
            try:
                if kind in vets:
                    vets[kind](text)
            except FeatauditError as error:
                self.complain(at, explain(error))
        for listed in self._in_force():
            if listed.check.load_error:
                self.complain(listed.at, listed.check.load_error)
        self.raise_problems()

    def mentions(self) -> Iterator[Mention]:
        """All but the names of `columns`."""
        audit = self.audit
        if audit.target:
            yield Mention(("target",), audit.target.column, "column")
        yield from (Mention(("segments", name, "column"), s.column, "column") for name, s in audit.segments.items())
        yield from (Mention(("derived", name), sql, "expression") for name, sql in audit.derived.items())
        for key, source in (("source", audit.source), ("reference", audit.reference)):
            if source and source.where:
                yield Mention((key, "where"), source.where, "expression")
        for listed in self._in_force():
            yield from (Mention((*listed.at, key), text, kind) for key, text, kind in listed.check.references())

    def _wanted_columns(self, known: Mapping[str, str]) -> Iterator[tuple[Mention, bool]]:
        """Each with whether the table has it."""
        for mention in self.mentions():
            if mention.kind == "column":
                yield mention, fold(mention.text) in known
            elif mention.kind == "columns":
                yield mention, bool(matching(mention.text, known))
        # A table may lack a column whose inherited checks are all replaced or left out.
        with_checks = {id(listed.entry) for listed in self.listed}
        checked = {(id(listed.entry), planned.column) for listed, planned in self._placed}
        for index, entry in self.entries.items():
            for place, name in enumerate(entry.name):
                is_there = bool(entry.covered(name, known))
                if is_there or id(entry) not in with_checks or (id(entry), name) in checked:
                    yield Mention(("columns", index, "name", place), name, "columns"), is_there

    def _in_force(self) -> list[Listed]:
        return list(dict.fromkeys(listed for listed, _ in self._placed))
