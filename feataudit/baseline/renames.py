"""A baseline's entries under the names that its columns have today."""

from collections.abc import Mapping
from dataclasses import replace

from feataudit.baseline.entries import Baseline, Entry, Key, KnownCount, KnownFinding, KnownProfile, replace_partners
from feataudit.text.words import fold


def renamed(baseline: Baseline, names: Mapping[str, str]) -> Baseline:
    """`names` gives the new name for each old one."""
    if not names:
        return baseline
    folded = {fold(old): new for old, new in names.items()}
    moved = {key: _renamed(entry, folded) for key, entry in baseline.entries.items()}
    comments = {moved[owner].key if owner in moved else owner: text for owner, text in baseline.comments.items()}
    entries = {entry.key: entry for entry in moved.values()}
    # A renamed entry replaces one that had its new name already, such as the accepted absence of that column.
    entries |= {entry.key: entry for key, entry in moved.items() if entry.key != key}
    return replace(baseline, entries=entries, comments=comments, renamed=names)


def apply_under_old_names(
    stored: Mapping[Key, Entry], before: Mapping[Key, Entry], after: Mapping[Key, Entry], pending: Mapping[str, str]
) -> dict[Key, Entry]:
    """Apply the difference between `before` and `after`, which have today's column names, to `stored`.

    `pending` gives the new name for each old one that `stored` keeps, because its rename was not accepted.
    """
    old_names = {fold(new): old for old, new in pending.items()}
    entries = dict(stored)
    for key in before.keys() - after.keys():
        entries.pop(_renamed(before[key], old_names).key, None)
    for key, entry in after.items():
        if entry is not before.get(key):
            stored_entry = _renamed(entry, old_names)
            entries[stored_entry.key] = stored_entry
    return entries


def _renamed(entry: Entry, names: Mapping[str, str]) -> Entry:
    def today(name: str) -> str:
        return names.get(fold(name), name)

    if isinstance(entry, KnownCount):
        return entry._replace(without=tuple(map(today, entry.without)))
    if isinstance(entry, KnownFinding):
        return entry._replace(names=tuple(map(today, entry.names)))
    if isinstance(entry, KnownProfile):
        partners = (partner._replace(name=today(partner.name)) for partner in entry.profile.partners)
        overrides = tuple(override._replace(owner=today(override.owner)) for override in entry.overrides)
        entry = replace_partners(entry, partners)._replace(overrides=overrides)
    return entry._replace(name=today(entry.name))
