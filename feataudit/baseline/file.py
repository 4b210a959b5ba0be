"""`SPEC.baseline.yml`: sorted, one line an entry, so that branches merge. Every format so far is read."""

import gc
import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError, WrapValidator

from feataudit import limits
from feataudit.baseline import entries
from feataudit.baseline.entries import (
    FEATURES,
    NEAR,
    NEAR_OF,
    PROFILES,
    TABLE,
    VERSION,
    WATCHED,
    Baseline,
    Entry,
    Key,
    KnownCheck,
    KnownFinding,
)
from feataudit.baseline.identity import identify
from feataudit.baseline.lines import (
    CountLine,
    FeatureLine,
    FindingLine,
    Found,
    ProfileLine,
    ReasonLine,
    check_line,
    line_of,
    type_in,
)
from feataudit.documents import comments, tree, validation
from feataudit.documents.comments import Comments
from feataudit.documents.fields import Model, Text
from feataudit.documents.tree import Location, Node, scalar
from feataudit.errors import FeatauditError, Problem, SpecError
from feataudit.measure.methods import MethodName
from feataudit.text.words import quoted, suggest

HEADER = "# Written by `feataudit baseline`. Commit it: `feataudit run` fails only on what is not here."
CHECKS, CHANGES = "checks", "accepted_changes"
_LAST = ("redundancy", "vif", CHECKS, *WATCHED)
"""Under the decisions that are few come those that can be many, and then what is only measured."""
FIXED_SECTIONS = ("redundancy", "vif", NEAR)
"""The sections of findings that every file has."""
_COMPACT_SECTIONS = (CHECKS, *NEAR_OF)
"""In the other sections a blank line separates entries, since git cannot merge changes to adjacent lines."""


def render(baseline: Baseline) -> str:
    text = "\n".join([HEADER, *_lines(baseline)]) + "\n"
    if len(text.encode(errors="replace")) > limits.BASELINE_BYTES:
        raise FeatauditError(
            f"the baseline would have {len(baseline.entries):,} entries, and be over the limit of "
            f"{limits.BASELINE_BYTES:,} bytes. List the features that repeat each other as families under `allow`."
        )
    return text


def _lines(baseline: Baseline) -> Iterator[str]:
    def commented(owner: Key | str, line: str, indent: str = "") -> Iterator[str]:
        comments = baseline.comments.get(owner) or Comments()
        yield from (indent + comment for comment in comments.above)
        yield f"{indent}{line}  {comments.beside}" if comments.beside else indent + line

    yield from commented("version", f"version: {VERSION}")
    for name, text in baseline.question._asdict().items():
        if text:
            yield from commented(name, f"{name}: {scalar(text)}")

    sections: dict[str, dict[Key, str]] = {name: {} for name in (FEATURES, *FIXED_SECTIONS)}
    orphans = {entry.key: entry for entry in baseline.orphans}
    for key, entry in sorted((orphans | baseline.entries).items()):
        sections.setdefault(key.section, {})[key] = line_of(entry)
    checks = sorted(baseline.listed_checks, key=lambda check: check.id)
    sections[CHECKS] = {Key(CHECKS, check.id, ()): check_line(check) for check in checks}
    for name in [*sorted(sections.keys() - _LAST), *(name for name in _LAST if name in sections)]:
        yield ""
        yield from commented(name, f"{name}:")
        for index, (key, line) in enumerate(sections[name].items()):
            if index and name not in _COMPACT_SECTIONS:
                yield ""
            yield from commented(key, f"- {line}", indent="  ")
    yield from baseline.comments.get("", Comments()).above


def _of_reason(key: Key) -> Key:
    """What the comments on a measurement's reason are kept under."""
    return Key(CHANGES, key.section + key.check, key.names)


_Finding = Annotated[FindingLine, WrapValidator(lambda line, validate: Found.of(line, validate))]


class _File(Model, extra="allow"):
    __pydantic_extra__: dict[str, tuple[_Finding, ...]] = Field(init=False)  # the sections of findings
    version: int
    target: Text | None = None
    positive: Text | None = None
    method: MethodName
    features: tuple[FeatureLine, ...] = ()
    checks: tuple[KnownCheck, ...] = ()
    accepted_changes: tuple[ReasonLine, ...] = ()
    table: tuple[CountLine, ...] = ()
    profiles: tuple[ProfileLine, ...] = ()


_NO_FINDINGS = frozenset(_File.model_fields)


@contextmanager
def _no_garbage_search() -> Iterator[None]:
    """A long file makes millions of objects and no cycle."""
    was_on = gc.isenabled()
    if was_on:  # If another thread has it disabled, that thread enables it again.
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_garbage_search()
def read(path: Path, today: Sequence[KnownCheck], reveal: Callable[[str], str], with_comments: bool) -> Baseline:
    """`reveal` undoes the placeholders in the names of format 1."""
    text, root, file = _parse(path)
    reveal = reveal if file.version == 1 else str
    target, positive = (name and reveal(name) for name in (file.target, file.positive))
    question = entries.Question(target, positive, file.method)
    baseline = Baseline(question, identify(file.checks, today), version=file.version)
    baseline.listed_checks = file.checks if file.version > 1 else list(baseline.checks.values())
    if file.version > 1:
        baseline.retuned = frozenset(id for id, check in baseline.checks.items() if check not in file.checks)

    live = {(check.type, check.id) for check in baseline.checks.values()}
    owners: list[tuple[Node, Key | str]] = [(Node(None, root.line_of([key])), key) for key in root.fields()]
    owners += ((root.at([CHECKS, index]), Key(CHECKS, check.id, ())) for index, check in enumerate(file.checks))
    ids = Counter(check.id for check in file.checks)
    listed = {(check.type, check.id) for check in file.checks if ids[check.id] == 1} if file.version > 1 else None
    for at, entry in _entries(file, today, reveal):
        key = entry.key
        if fault := "this entry repeats another. Delete it." if key in baseline.entries else _fault(entry, listed):
            raise SpecError(str(path), [Problem(root.line_of(at), fault)])
        if isinstance(entry, KnownFinding) and (type_in(entry.section), entry.check) not in live:
            baseline.orphans.append(entry)
        else:
            baseline.entries[key] = entry
        owners += [(root.at(at), key)] if with_comments else ()
    if file.version == 1:
        removed_checks = {KnownCheck(o.check, type_in(o.section), arguments="unknown") for o in baseline.orphans}
        baseline.listed_checks = [*baseline.listed_checks, *removed_checks]
    if with_comments:
        for index, line in enumerate(file.accepted_changes):
            owners.append((root.at([CHANGES, index]), _of_reason(line.key)))
        baseline.comments = comments.by_owner(text.replace(HEADER, "", 1), owners, last="")
    _migrate_reasons(baseline, file.accepted_changes)
    return baseline


def _migrate_reasons(baseline: Baseline, lines: Sequence[ReasonLine]) -> None:
    """Move each reason of format 2's `accepted_changes`, with its comments, to the line of its measurement."""

    def move_comments(source: Key | str, destination: Key | str) -> None:
        if moved := baseline.comments.pop(source, None):
            kept = baseline.comments.setdefault(destination, Comments())
            kept.above[:0] = filter(None, [*moved.above, moved.beside])

    destination: Key | str = ""
    for line in reversed(lines):
        if measurement := baseline.entries.get(line.key):
            baseline.entries[line.key] = measurement._replace(reason=line.reason)
            destination = line.key
        else:  # Its measurement's line is missing, so the reason is kept as a comment at the end.
            comment = f"# The reason for {scalar(line.name)} in {line.of} was: {scalar(line.reason)}"
            destination = ""
            baseline.comments.setdefault(destination, Comments()).above.insert(0, comment)
        move_comments(_of_reason(line.key), destination)
    move_comments(CHANGES, destination)


def _parse(path: Path) -> tuple[str, Node, _File]:
    content = tree.read_bytes(str(path), limits.BASELINE_BYTES)
    text = content.decode(json.detect_encoding(content), "replace")  # YAML allows the same ones
    if conflict := next((n for n, line in enumerate(text.splitlines(), 1) if line.startswith("<<<<<<<")), None):
        raise SpecError(str(path), [Problem(conflict, "an unresolved merge conflict. Keep the lines that you want.")])
    problems: list[Problem] = []
    root = tree.parse(content, str(path), problems, fast=True, digest=_digest)
    raw = {key: value for key in root.fields() if (value := root.at([key]).plain())}
    if (version := str(raw.get("version"))).isdecimal() and int(version) > VERSION:
        raise FeatauditError(f"{path} has format version {version}; this feataudit reads up to {VERSION}. Upgrade it.")
    file = validation.validate(_File, raw, root, (), problems)
    if file is None or problems:
        remedy = "restore this baseline from git, or delete it and write it again."
        raise SpecError(str(path), [*problems, Problem(len(text.splitlines()) + 1, remedy)])
    return text, root, file


def _digest(section: str, item: Node) -> Found | None:
    """There may be a million findings. One that is faulty, or has several lines for comments, is left as it is."""
    if section in _NO_FINDINGS or comments.last_line(item) != item.line:
        return None
    try:
        return Found.of(item.plain())
    except ValidationError:
        return None


def _entries(
    file: _File, today: Sequence[KnownCheck], reveal: Callable[[str], str]
) -> Iterator[tuple[Location, Entry]]:
    for index, known in enumerate(file.features):
        yield (FEATURES, index), known.entry(reveal(known.feature))
    yield from (((TABLE, index), line.entry()) for index, line in enumerate(file.table))
    yield from (((PROFILES, index), line.entry()) for index, line in enumerate(file.profiles))
    for section, findings in file.__pydantic_extra__.items():
        kind = type_in(section)
        # Format 1 knows a check by its place among those of one type.
        by_place = {str(place): check.id for place, check in enumerate((c for c in today if c.type == kind), 1)}
        for index, found in enumerate(findings):
            id = found.check or kind
            if file.version == 1:
                position = found.check or "1"
                id = by_place.get(position, f"{kind}#{position} (removed)")
            names = tuple(map(reveal, found.names)) if file.version == 1 else found.names
            yield (section, index), KnownFinding(section, id, names, found.value, found.method, found.reason)


def _fault(entry: Entry, listed: Collection[tuple[str, str]] | None) -> str | None:
    """What a merge or an edit may leave. Format 1 lists no checks."""
    if not isinstance(entry, KnownFinding):
        return None
    kind = type_in(entry.section)
    if listed is None and entry.section not in FIXED_SECTIONS:
        return f"unknown key {quoted(entry.section)}. {suggest(entry.section, FIXED_SECTIONS)}"
    if listed is not None and (kind, entry.check) not in listed:
        return f"`checks` must list this entry's check, {quoted(entry.check)} of type {kind}, once. Fix either."
    is_pair = len(entry.names) == 2 and abs(entry.value) <= 1
    if math.isnan(entry.value) or (kind == "redundancy" and not is_pair) or (kind == "vif" and len(entry.names) != 1):
        return "no check could have found these names and this number. Restore the entry from git, or delete it."
    return None
