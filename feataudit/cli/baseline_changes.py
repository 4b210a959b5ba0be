"""What `feataudit baseline` says of the file that it wrote: each decision, and then a count of the measurements."""

from collections import Counter
from collections.abc import Iterator

from feataudit.baseline.entries import (
    FEATURES,
    NEAR,
    NEAR_LEAKS,
    PROFILES,
    TABLE,
    VERSION,
    WATCHED,
    Baseline,
    KnownFeature,
)
from feataudit.baseline.lines import line_of
from feataudit.baseline.update import Change
from feataudit.reports.terminal import bold, coloured, dim, safe
from feataudit.runner.accept import Update
from feataudit.text import words

_OF_A_KIND = 12
_COLOUR_AS = {"+": "pass", "~": "warn", "-": "skipped"}
_DONE = {"+": "added", "~": "updated", "-": "cleared"}
_NOUNS = {FEATURES: "feature", NEAR: "near pair", NEAR_LEAKS: "near leak", TABLE: "count", PROFILES: "profile"}


def lines(update: Update, changes: list[Change]) -> Iterator[str]:
    settled = {finding.entry.key for finding in update.taken_again.values() if finding.entry}
    changes = [change for change in changes if change.entry.key not in settled]
    findings = [change for change in changes if change.entry.key.section not in WATCHED]
    features = [change for change in changes if change.entry.key.section == FEATURES and change.sign != "+"]
    signs = Counter(change.sign for change in (*findings, *features))
    accepted = words.count(signs["+"] + len(update.taken_again), "finding")
    yield f"{bold(safe(str(update.path)))}: {accepted} accepted, {signs['~']:,} updated, {signs['-']:,} cleared."
    if update.old and update.old.version < VERSION:
        yield f"  The file now has format {VERSION}, which an older feataudit cannot read."

    # By kind, so that a hundred pairs do not hide one leak.
    kinds: dict[tuple[str, str], list[str]] = {
        ("+", "changes"): [f"{id}: {finding.message}" for id, finding in update.taken_again.items()]
    }
    for sign, entry in findings:
        kinds.setdefault((sign, entry.key.section), []).append(f"{entry.key.section}: {line_of(entry)}")
    for way, text in _selection(update.old, changes) if update.old else ():
        kinds.setdefault((way, FEATURES), []).append(text)
    for (way, kind), texts in sorted(kinds.items(), key=lambda item: len(item[1]) > _OF_A_KIND):
        yield from (coloured(f"  {way} {safe(text)}", _COLOUR_AS[way]) for text in texts[:_OF_A_KIND])
        if rest := len(texts[_OF_A_KIND:]):
            yield dim(f"  ... and {rest:,} more {_DONE[way]} ({safe(kind)})")

    measured: Counter[tuple[str, str]] = Counter(
        (entry.key.section, sign) for sign, entry in changes if entry.key.section in WATCHED
    )
    counts = [
        f"{words.count(n, noun)} {_DONE[sign]}"
        for section, noun in _NOUNS.items()
        for sign in _DONE
        if (n := measured[section, sign])
    ]
    if counts:
        yield dim(f"  Measurements: {', '.join(counts)}.")


def _selection(old: Baseline, changes: list[Change]) -> Iterator[tuple[str, str]]:
    """The features that a model following the advice would gain or lose, or see in another form."""
    for sign, entry in changes:
        if isinstance(entry, KnownFeature):
            was = old.feature(entry.name)
            is_selected = entry.selected and sign != "-"
            if is_selected != bool(was and was.selected):
                yield "+" if is_selected else "-", f"{entry.name} is {'now' if is_selected else 'no longer'} selected"
            if was and was.type != entry.type:
                yield "~", f"{entry.name} is now of type {entry.type}, was {was.type}"
