"""How today's findings change a baseline's entries. Pure."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from feataudit.baseline.entries import (
    DUPLICATES,
    FEATURES,
    NEAR,
    NEAR_OF,
    PROFILES,
    TABLE,
    WATCHED,
    Baseline,
    Entry,
    Key,
    KnownCount,
    KnownFeature,
    KnownFinding,
    KnownProfile,
    Measurement,
    PartnerOverride,
    Relink,
    get_partner,
)
from feataudit.baseline.lines import line_of
from feataudit.results import State
from feataudit.text.words import fold

Entries = dict[Key, Entry]


class Proposal(NamedTuple):
    """An entry as it would be written today."""

    entry: Entry
    state: State | None = None
    """None for what is only watched: a feature, or a finding just under the limit."""
    chosen: bool = True
    """Whether `--select` names it."""
    also: Sequence[KnownFeature | Relink] = ()
    """What else changes when it is accepted."""


class Today(NamedTuple):
    findings: Sequence[Proposal]
    watched: Sequence[Proposal]
    narrowed: bool = False
    """Whether `--select` was given for an existing baseline. Then only the chosen entries change."""
    adds_checks: bool = False
    """Whether checks that the file did not list are added to it."""
    new_columns_hide_duplicates: bool = False
    """Whether fewer rows are duplicates once the columns that the baseline lacks are compared too."""


class Change(NamedTuple):
    sign: Literal["+", "~", "-"]
    entry: Entry


def accept(old: Mapping[Key, Entry], today: Today, reason: str | None) -> Entries:
    """Accept the chosen findings, and clear the chosen ones that are resolved. The numbers of all others stay."""
    entries = dict(old)
    chosen = [found for found in today.findings if found.chosen]
    for found in chosen:
        if found.state == "accepted":
            _add_missing_reference(entries, found.entry)
    open_findings = [found for found in chosen if found.state != "accepted"]
    _settle_all(entries, open_findings, lambda found: reason or _reason_of(found, old))
    return _finish(entries, old, today)


def remeasure(old: Mapping[Key, Entry], today: Today, reason: str | None) -> Entries:
    """As `accept`, but all that is chosen gets today's numbers, and keeps its reason."""
    entries = dict(old)
    for watched in today.watched:
        if watched.chosen and watched.entry.key in old:
            _store(entries, watched.entry)
    chosen = [found for found in today.findings if found.chosen]
    _settle_all(entries, chosen, lambda found: _kept_reason(found, old, reason))
    return _finish(entries, old, today)


def refresh(old: Mapping[Key, Entry], today: Today, reason: str | None) -> Entries:
    """Start again from today's numbers. What was accepted stays so, with its reason."""
    entries: Entries = {}
    for found in today.findings:
        if found.chosen or (found.entry.key in old and isinstance(found.entry, KnownFinding)):
            _settle(entries, found, _kept_reason(found, old, reason))
    if DUPLICATES in entries:  # it was counted without the new columns
        _pin_duplicate_columns(entries, old, today, (watched.entry for watched in today.watched))
    entries = _completed(entries, today)
    _pin_failing_pairs(entries, {}, today)
    for key, entry in entries.items():
        if entry.reason is None and key in old:
            entries[key] = entry._replace(reason=old[key].reason)
    return entries


def changes_between(old: Baseline | None, new: Baseline) -> list[Change]:
    """Each entry that is added, changed or cleared."""
    before = old.entries if old else {}
    found = [Change("-", entry) for entry in old.orphans] if old and not new.orphans else []
    found += [Change("-", entry) for key, entry in before.items() if key not in new.entries]
    for key, entry in new.entries.items():
        if key not in before:
            found.append(Change("+", entry))
        elif before[key] != entry and line_of(before[key]) != line_of(entry):
            # A line holds six decimals, so less than that is no change.
            found.append(Change("~", entry))
    return sorted(found, key=lambda change: change.entry.key)


def _reason_of(found: Proposal, old: Mapping[Key, Entry]) -> str | None:
    entry = old.get(found.entry.key)
    return entry.reason if entry else None


def _kept_reason(found: Proposal, old: Mapping[Key, Entry], reason: str | None) -> str | None:
    """An accepted finding or difference keeps its own. A measurement that has changed again takes `reason`."""
    before = old.get(found.entry.key)
    if before is None:
        return reason
    is_accepted = isinstance(before, KnownFinding) or (bool(before.differs) and found.state != "worsened")
    return (before.reason or reason) if is_accepted else (reason or before.reason)


def _settle_all(entries: Entries, findings: Sequence[Proposal], get_reason: Callable[[Proposal], str | None]) -> None:
    for found in findings:
        _settle(entries, found, get_reason(found))
    remeasured = {found.entry.key for found in findings if found.state != "resolved"}
    for found in findings:
        for link in found.also:
            if isinstance(link, Relink) and Key.of(PROFILES, "", [link.owner]) not in remeasured:
                _add_override(entries, link)


def _settle(entries: Entries, found: Proposal, reason: str | None) -> None:
    """Change the entries so that the finding no longer stands out."""
    entry = found.entry
    if isinstance(entry, KnownFinding):
        if found.state in ("resolved", "lost"):
            entries.pop(entry.key, None)
        else:
            entries[entry.key] = entry._replace(reason=reason)
    elif found.state == "removed":
        _remove_column(entries, entry.key.names[0])
    elif found.state == "swapped":  # its numbers stay, so that drift still adds up
        for feature in (entry, *found.also):
            assert isinstance(feature, KnownFeature)
            known = entries.get(feature.key, feature)
            assert isinstance(known, KnownFeature)
            entries[known.key] = known._replace(selected=feature.selected)
    elif found.state == "resolved":
        _clear_difference(entries, entry)
    elif found.state != "renamed":  # the entries have today's names already
        _store(entries, entry._replace(reason=reason))


def _store(entries: Entries, entry: Entry) -> None:
    """Replace the numbers of an entry, and keep the decisions that were recorded with the previous ones."""
    before = entries.get(entry.key)
    if before is None or isinstance(before, KnownFinding) or isinstance(entry, KnownFinding):
        entries[entry.key] = entry
        return
    differs = dict(before.differs) | dict(entry.differs)
    reason = entry.reason or before.reason
    if reason and before.reason and len(differs) > len(entry.differs):
        # The previous reason still explains the difference that another check accepted.
        reason = _join_reasons(before.reason, reason)
    reference = entry.reference or before.reference
    entry = entry._replace(differs=tuple(sorted(differs.items())), reason=reason, reference=reference)
    if isinstance(entry, KnownProfile) and isinstance(before, KnownProfile):
        entries[entry.key] = entry._replace(overrides=before.overrides)
        _drop_matching_overrides(entries, entry)
    else:
        entries[entry.key] = entry


def _join_reasons(previous: str, current: str) -> str:
    return previous if previous == current or previous.endswith(f"; {current}") else f"{previous}; {current}"


def _add_missing_reference(entries: Entries, entry: Entry) -> None:
    """Complete a difference that format 2 accepted, which has no measurement of the reference."""
    before = entries.get(entry.key)
    if before and not isinstance(before, KnownFinding) and not isinstance(entry, KnownFinding) and not before.reference:
        entries[entry.key] = before._replace(reference=entry.reference)


def _clear_difference(entries: Entries, resolved: Measurement) -> None:
    before = entries.get(resolved.key)
    if before is None or isinstance(before, KnownFinding):
        return
    if remaining := tuple(mark for mark in before.differs if mark[0] not in dict(resolved.differs)):
        entries[before.key] = before._replace(differs=remaining)
    else:
        entries[before.key] = before._replace(differs=(), reason=None, reference=None)


def _remove_column(entries: Entries, folded_name: str) -> None:
    """Remove a column's measurements. Its accepted findings stay until they are cleared as resolved."""
    for key in [key for key in entries if key.section in WATCHED and folded_name in key.names]:
        entry = entries[key]
        if not (isinstance(entry, KnownProfile) and entry.differs):
            del entries[key]


def _add_override(entries: Entries, link: Relink) -> None:
    accepted = entries[Key.of(PROFILES, "", [link.to])]
    stored = get_partner(entries.get(Key.of(PROFILES, "", [link.owner])), link.to)
    if stored and isinstance(accepted, KnownProfile):
        current = link.partner and (link.partner.r, link.partner.n)
        others = (override for override in accepted.overrides if fold(override.owner) != fold(link.owner))
        overrides = sorted([*others, PartnerOverride(link.owner, stored.r, current)], key=lambda item: item.owner)
        entries[accepted.key] = accepted._replace(overrides=tuple(overrides))


def _drop_matching_overrides(entries: Entries, owner: KnownProfile) -> None:
    """Remove the overrides that would apply to `owner`, a profile that is newer than they are."""
    for partner in owner.profile.partners:
        other = entries.get(Key.of(PROFILES, "", [partner.name]))
        if isinstance(other, KnownProfile):
            stale = (fold(owner.name), partner.r)
            kept = tuple(item for item in other.overrides if (fold(item.owner), item.stored_r) != stale)
            if kept != other.overrides:
                entries[other.key] = other._replace(overrides=kept)


def _finish(entries: Entries, old: Mapping[Key, Entry], today: Today) -> Entries:
    entries = _add_chosen(entries, old, today) if today.narrowed else _completed(entries, today)
    _pin_failing_pairs(entries, old, today)
    _pin_duplicate_columns(entries, old, today, entries.values())
    return entries


def _add_chosen(entries: Entries, old: Mapping[Key, Entry], today: Today) -> Entries:
    """Add the chosen entries that the baseline lacks, and the profile and near pairs of each feature that is added."""
    missing = [watched for watched in today.watched if watched.entry.key not in entries]
    for watched in missing:
        if watched.chosen and watched.entry.key.section not in NEAR_OF:
            entries[watched.entry.key] = watched.entry
    features = _get_feature_names(entries)
    new_features = features - _get_feature_names(old)
    has_profiles = any(key.section in (TABLE, PROFILES) for key in entries)
    for watched in missing:
        key = watched.entry.key
        is_of_new_feature = not new_features.isdisjoint(key.names)
        is_near = key.section in NEAR_OF and features.issuperset(key.names) and (watched.chosen or is_of_new_feature)
        if is_near or (key.section == PROFILES and has_profiles and is_of_new_feature):
            entries[key] = watched.entry
    for found in today.findings:
        key = found.entry.key
        for section, check_type in NEAR_OF.items():
            if key.section == check_type and key in entries and found.chosen:
                entries.pop(key._replace(section=section), None)
    return entries


def _get_feature_names(keys: Iterable[Key]) -> set[str]:
    return {key.names[0] for key in keys if key.section == FEATURES}


def _pin_failing_pairs(entries: Entries, old: Mapping[Key, Entry], today: Today) -> None:
    """Record each pair that is left to fail, where new measurements of its columns could make it pass for chance."""
    measurements = (key for key in entries if key.section in (FEATURES, PROFILES))
    changed = {key.names[0] for key in measurements if entries[key] is not old.get(key)}
    for entry, state, chosen, _ in today.findings:
        is_left = state == "new" and not chosen and entry.key.section == NEAR_OF[NEAR] and entry.key not in entries
        if is_left and (today.adds_checks or not changed.isdisjoint(entry.key.names)):
            assert isinstance(entry, KnownFinding)
            near = entry._replace(section=NEAR)
            entries.setdefault(near.key, near)


def _pin_duplicate_columns(entries: Entries, old: Mapping[Key, Entry], today: Today, written: Iterable[Entry]) -> None:
    """Keep counting duplicates without the columns that are added, where those tell the copies of a row apart."""
    count = entries.get(DUPLICATES)
    if isinstance(count, KnownCount) and DUPLICATES in old and today.new_columns_hide_duplicates:
        added = [entry.name for entry in written if isinstance(entry, KnownProfile) and entry.key not in old]
        if added:
            entries[DUPLICATES] = count._replace(without=tuple(sorted({*count.without, *added})))


def _completed(entries: Entries, today: Today) -> Entries:
    """Stop watching what is gone or accepted, and start on what is new."""
    watched = {proposal.entry.key: proposal.entry for proposal in today.watched}
    features = _get_feature_names(watched)
    accepted = {(key.check, key.names) for key in entries if key.section not in WATCHED}

    def stays(key: Key, entry: Entry) -> bool:
        if isinstance(entry, KnownFinding):
            is_watched = features.issuperset(key.names) and (key.check, key.names) not in accepted
            return key.section not in NEAR_OF or is_watched
        return key in watched or (isinstance(entry, KnownProfile) and bool(entry.differs))

    completed = {key: entry for key, entry in (watched | entries).items() if stays(key, entry)}
    for key, entry in entries.items():
        if key in watched and _is_outdated(entry, watched[key]):
            _store(completed, watched[key])
    return completed


def _is_outdated(was: Entry, now: Entry) -> bool:
    """Return whether `now` guards more than `was`: the table has doubled, or a feature can be measured again."""
    if isinstance(was, KnownCount) and isinstance(now, KnownCount):
        return was.name == "rows" and now.n >= 2 * was.n
    return isinstance(was, KnownFeature) and isinstance(now, KnownFeature) and _has_recovered(was, now)


def _has_recovered(was: KnownFeature, now: KnownFeature) -> bool:
    """Whether more of the feature can be measured now than in the baseline, and nothing less."""
    if not was.measured.audited:
        return now.type != was.type
    return (
        now.type == was.type
        and now.measured != was.measured
        and all(map(operator.ge, now.measured, was.measured, strict=True))
    )
