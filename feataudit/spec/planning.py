"""From the checks as a spec's files list them to those that run: one for each column, each with an id of its own."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from feataudit.checks.base import Check, Planned
from feataudit.documents.tree import Location, Node
from feataudit.errors import Problem
from feataudit.results import finding_id
from feataudit.spec.keys import ColumnSpec
from feataudit.spec.layers import Layer
from feataudit.text import patterns
from feataudit.text.words import fold, listing, quoted, suggest


@dataclass(eq=False)
class Listed:
    """A check as it is written."""

    type: str
    check: Check
    entry: ColumnSpec | None
    """The entry of `columns` that it stands under."""
    at: Location
    node: Node
    """For its file and line."""
    faults: list[tuple[Location, str]] = field(default_factory=list)
    """What it needs of the rest of the spec, and lacks."""


Placed = tuple[Listed, Planned]


def plan(
    layers: Sequence[Layer], checks: Sequence[Listed], header: Mapping[str, str], target: str | None
) -> tuple[list[Placed], list[Problem]]:
    """A name that matches nothing in `header` stands as one column. The problems are those of `without`."""
    kept, problems = dict[Hashable, Placed](), list[Problem]()
    for layer in layers:
        if layer.without:
            kept = _without(layer, kept, problems)
        own = (listed for listed in checks if listed.node.file == layer.file)
        placed = [(listed, planned) for listed in own for planned in _for_each_column(listed, header, target)]
        _add_or_replace(kept, placed)
    return _with_unique_ids(list(kept.values())), problems


def _add_or_replace(kept: dict[Hashable, Placed], placed: Sequence[Placed]) -> None:
    """A column's own name replaces what a glob gave it. A glob replaces only itself, never a finer rule."""
    by_globs: dict[Hashable, list[Hashable]] = {}
    for key, (_, inherited) in kept.items():
        if inherited.glob:
            by_globs.setdefault(_identity(inherited), []).append(key)
    keys = _numbered(placed, lambda planned: (_identity(planned), fold(planned.glob or "")))
    own: dict[Hashable, Placed] = dict(zip(keys, placed, strict=True))
    for key, (_, planned) in own.items():
        old = kept.get(key)
        if old is None and not planned.glob and (others := by_globs.get(_identity(planned))):
            old = kept.pop(others.pop(0))
        if old:
            planned.replaces = f"{old[1].file}:{old[1].line}"
    kept.update(own)


def _identity(planned: Planned) -> Hashable:
    """What it shares with an inherited check that it replaces."""
    check = planned.check
    if check.name:
        return fold(planned.id)
    return fold(planned.id), getattr(check, "where", None), *(getattr(check, key) for key in check.known_by)


def _without(layer: Layer, inherited: Mapping[Hashable, Placed], problems: list[Problem]) -> dict[Hashable, Placed]:
    kept, used = dict(inherited), set[str]()
    for key, (_, planned) in zip(inherited, _with_unique_ids(list(inherited.values())), strict=True):
        if hits := patterns.fitting(layer.without, set(map(fold, [*planned.labels, *planned.tags]))):
            used |= hits
            del kept[key]
    for index, text in enumerate(layer.without):
        if not used.issuperset(patterns.alternatives(text)):
            known = suggest(text, (planned.id for _, planned in inherited.values()))
            problems.append(layer.root.at(("without", index)).problem(f"{quoted(text)} is no inherited check. {known}"))
    return kept


def _for_each_column(listed: Listed, header: Mapping[str, str], target: str | None) -> Iterator[Planned]:
    check, entry, stem = listed.check, listed.entry, listed.check.name or listed.type
    others = [reference for reference in check.references() if reference.kind in ("column", "segments")]
    by = next((other.name for other in others if other.kind == "segments"), None)
    whole = Planned(stem, listed.type, check, line=listed.node.line, file=listed.node.file, segmentation=by)
    if entry is None:
        yield whole
        return

    # A glob passes over the column that the check compares with.
    partners = {fold(other.name) for other in others if other.kind == "column"}
    partners |= {fold(target)} if target and check.needs_target else set()
    columns: dict[str, tuple[str, str | None]] = {}
    for name in entry.name:
        covered = entry.covered(name, header) or [name]
        for column in [column for column in covered if fold(column) not in partners] or covered:
            columns.setdefault(fold(column), (column, None if column == name else name))

    def id_for(column: str) -> str:
        return finding_id(stem, [column, *(other.name for other in others)])

    group = id_for(entry.name[0] if len(entry.name) == 1 else f"[{listing(entry.name, 4)}]")
    for column, glob in columns.values():
        planned = replace(whole, id=id_for(column), column=column, glob=glob)
        yield planned if planned.id == group else replace(planned, group=group, first_id=planned.id)


def _numbered(placed: Sequence[Placed], key: Callable[[Planned], Hashable]) -> list[tuple[Hashable, int]]:
    """Each one's key, and its number among those that share it.

    Checks on one column count first, so that adding a glob renumbers none of them.
    """
    seen, found = Counter[Hashable](), dict[int, tuple[Hashable, int]]()
    for index, (_, planned) in sorted(enumerate(placed), key=lambda item: item[1][1].group is not None):
        seen[shared := key(planned)] += 1
        found[index] = shared, seen[shared]
    return [found[index] for index in range(len(placed))]


def _with_unique_ids(placed: Sequence[Placed]) -> list[Placed]:
    def spelt(id: Hashable, number: int) -> str:
        return f"{id}#{number}" if number > 1 else str(id)

    ids = _numbered(placed, lambda planned: planned.id)
    written = list(dict(placed).items())  # one for each check as it is written
    groups = dict(zip(dict(placed), _numbered(written, lambda planned: planned.check_id), strict=True))
    return [
        (listed, replace(planned, id=spelt(*id), group=planned.group and spelt(*groups[listed])))
        for (listed, planned), id in zip(placed, ids, strict=True)
    ]
