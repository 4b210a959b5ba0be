"""What `feataudit init` has decided, and the spec that says so."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from feataudit.documents.tree import scalar
from feataudit.measure import methods
from feataudit.runner.workspace import Workspace
from feataudit.spec.loaded import Spec
from feataudit.text.words import fold, listing, visible


@dataclass
class Draft:
    path: Path
    source: dict[str, Any]
    target: str | None
    positive: str | None
    method: str
    exclude: list[str]
    types: Mapping[str, str]
    identifiers: list[str] = field(default_factory=list)
    signs: dict[str, float] = field(default_factory=dict)
    checks: dict[str, str] = field(default_factory=dict)
    """Each with its arguments, if it has any."""
    codes: dict[str, list[str]] = field(default_factory=dict)
    """Values that look like codes for missing, each with its columns."""
    column_checks: dict[str, list[str]] = field(default_factory=dict)

    def load(self, workspace: Workspace) -> Spec:
        return workspace.load_one(self.path, self.text)

    @property
    def text(self) -> str:
        return "\n".join(self._lines()) + "\n"

    def _lines(self) -> Iterator[str]:
        yield "# A feataudit spec. Run it with `feataudit run`, and commit it with the baseline beside it."
        if list(self.source) == ["path"]:
            yield f"source: {scalar(self.source['path'])}"
        else:
            yield from ["source:", *(f"  {key}: {as_yaml(value)}" for key, value in self.source.items())]
        for code, columns in self.codes.items():
            yield f"# {code} looks like a code for missing in {visible(' '.join(listing(columns, 3).split()))}."
        if self.codes:
            setting = f"null_values: [{', '.join(self.codes)}]"
            yield f"# If so, give the source `{setting}`, and run `feataudit baseline --refresh`."
        if self.target and self.positive:
            column, positive = scalar(self.target), scalar(self.positive)
            yield f"target: {{column: {column}, positive: {positive}}}  # this class counts as 1"
        elif self.target:
            yield f"target: {scalar(self.target)}"
        if self.method != methods.DEFAULT:
            yield f"method: {self.method}"
        if excluded := [*self.exclude, *self.identifiers]:
            why = "" if self.exclude else "  # IDs, by the look of them"
            yield from ["", "# Every other column is a feature, including those added later."]
            yield f"exclude: {as_yaml(excluded)}{why}"
        yield from self._columns()
        if self.checks:
            yield from ["", "checks:"]
            for name, arguments in self.checks.items():
                yield from [f"  # {_PURPOSE[name]}", f"  - {name}: {arguments}" if arguments else f"  - {name}"]

    def _columns(self) -> Iterator[str]:
        checks = {
            name: [f"correlation: {{sign: {'positive' if r > 0 else 'negative'}}}  # r = {r:+.2f} at the time"]
            for name, r in self.signs.items()
        } | {name: listed for name, listed in self.column_checks.items() if listed}
        types = {fold(name): kind for name, kind in self.types.items()}
        checked = set(map(fold, checks))
        if names := [*checks, *(name for name in self.types if fold(name) not in checked)]:
            note = "# Directions that the data shows clearly. Keep those that you would expect anyway."
            yield from ["", note, "columns:"] if self.signs else ["", "columns:"]
        for name in names:
            yield f"  - name: {scalar(name)}"
            if fold(name) in types:
                yield f"    type: {types[fold(name)]}"
            if name in checks:
                yield from ["    checks:", *(f"      - {check}" for check in checks[name])]


_PURPOSE = {
    "redundancy": "Fails when two features move together and the baseline has not accepted the pair.",
    "leakage": "Fails when a feature newly gives the target away. Those of today warn until excluded or allowed.",
    "profile": "Fails when a column breaks: gaps, a default value, another unit, a renamed level, a bad join.",
    "drift": "Fails when a feature's link to the target changes.",
    "distribution": "Warns when a column's distribution moves, as real data does.",
    "aggregate": "Fails when the target gets a third class.",
}


def as_yaml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if re.fullmatch(r"-?[1-9][0-9]*|0", str(value)) else scalar(str(value))
