"""What a baseline remembers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from feataudit.documents.comments import Comments
from feataudit.profiles.profile import Partner, Profile
from feataudit.text.words import fold

VERSION = 3
"""The file format that is written."""
FEW_ROWS = 10
"""Under this many rows, a feature's pairs are not judged by default."""
FEATURES, NEAR, NEAR_LEAKS, TABLE, PROFILES = WATCHED = "features", "near", "near_leaks", "table", "profiles"
"""Sections of the file. An accepted finding is in the one that is named as its check's type."""
NEAR_OF = {NEAR: "redundancy", NEAR_LEAKS: "leakage"}
"""The sections for what was just under a limit, each with the type of its checks."""


def folded(names: Sequence[str]) -> tuple[str, ...]:
    """Neither letter case nor order counts."""
    return tuple(sorted(map(fold, names)))


class Key(NamedTuple):
    section: str
    check: str
    names: tuple[str, ...]

    @classmethod
    def of(cls, section: str, check: str, names: Sequence[str]) -> Key:
        return cls(section, check, folded(names))


DUPLICATES = Key(TABLE, "duplicates", ())

Differences = tuple[tuple[str, float], ...]
"""The types of the checks by which an entry may differ from the reference, each with the reference's figure."""


class Measured(NamedTuple):
    """How much could be measured of a feature."""

    audited: bool
    has_r: bool
    has_rows: bool


class KnownFeature(NamedTuple):
    name: str
    type: str
    """Or `constant`, `empty` or `ignored`."""
    r: float | None
    """With the target."""
    n: int | None
    selected: bool
    rows: int | None = None
    """Those that `n` is out of. Format 1 has none."""
    differs: Differences = ()
    reason: str | None = None
    reference: Measurement | None = None
    """The same measurement of the reference, as it was when `differs` was accepted. Format 2 has none."""

    @property
    def names(self) -> tuple[str]:
        return (self.name,)

    @property
    def key(self) -> Key:
        return Key.of(FEATURES, "", self.names)

    @property
    def measured(self) -> Measured:
        return Measured(self.type in ("number", "category"), self.r is not None, (self.n or 0) >= FEW_ROWS)


class PartnerOverride(NamedTuple):
    """A replacement for the correlation that the profile of `owner` stores with an accepted column.

    It is stored on the accepted column's line, so that accepting one column never edits the line of another.
    """

    owner: str
    stored_r: float
    """The override applies only while the profile of `owner` stores this r."""
    current: tuple[float, int] | None
    """The new r and row count, or None where the correlation is no longer significant."""


class KnownProfile(NamedTuple):
    name: str
    profile: Profile
    differs: Differences = ()
    reason: str | None = None
    reference: Measurement | None = None
    overrides: tuple[PartnerOverride, ...] = ()

    @property
    def names(self) -> tuple[str]:
        return (self.name,)

    @property
    def key(self) -> Key:
        return Key.of(PROFILES, "", self.names)


class KnownCount(NamedTuple):
    """Of the whole table."""

    name: Literal["rows", "duplicates"]
    n: int
    rows: int
    differs: Differences = ()
    reason: str | None = None
    reference: Measurement | None = None
    without: tuple[str, ...] = ()
    """The columns that were added after `duplicates` was counted and would change the count."""

    @property
    def names(self) -> tuple[()]:
        return ()

    @property
    def key(self) -> Key:
        return Key(TABLE, self.name, ())


class KnownFinding(NamedTuple):
    """An accepted finding; or, in a section of `NEAR_OF`, one that was close to being a finding, or was left so."""

    section: str
    check: str
    """The check's id in the file."""
    names: tuple[str, ...]
    value: float
    method: str | None = None
    """Where the check has one of its own."""
    reason: str | None = None

    @property
    def key(self) -> Key:
        return Key(self.section, self.check, folded(self.names))


Measurement = KnownFeature | KnownProfile | KnownCount
"""A finding against one of these is accepted by taking it again."""
Entry = Measurement | KnownFinding


class Relink(NamedTuple):
    """Today's link from one profile to a column whose change is accepted."""

    owner: str
    to: str
    partner: Partner | None
    """None where it is no longer clear."""


class KnownCheck(NamedTuple):
    """A check whose findings can be accepted."""

    id: str
    type: str
    name: str | None = None
    severity: str = "error"
    arguments: str = ""
    """The others, where they are not at their defaults."""


class Question(NamedTuple):
    """What was measured. Numbers for another question cannot be compared."""

    target: str | None
    positive: str | None
    method: str

    def __str__(self) -> str:
        positive = f" (positive: {self.positive})" if self.positive else ""
        return f"target {self.target or 'none'}{positive} and method {self.method}"

    def same_as(self, other: Question) -> bool:
        return [fold(part or "") for part in self] == [fold(part or "") for part in other]


@dataclass
class Baseline:
    question: Question
    checks: Mapping[str, KnownCheck]
    """Today's, by their ids in the spec. Each has the id that the file knows it by, which is the first that it had."""
    entries: dict[Key, Entry] = field(default_factory=dict)
    orphans: list[KnownFinding] = field(default_factory=list)
    """Those of checks that have left the spec."""
    comments: dict[Key | str, Comments] = field(default_factory=dict)
    """By the entry or the top-level key that they belong to, and under '' those at the end."""
    version: int = VERSION
    """The format of the file that it was read from."""
    listed_checks: Sequence[KnownCheck] = ()
    """The checks that its file lists, which may differ from those of today's spec."""
    retuned: frozenset[str] = frozenset()
    """The ids of today's checks that its file does not list with today's arguments."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Today's name of each column that its file knows by another. The entries have today's."""

    @cached_property
    def features(self) -> list[KnownFeature]:
        return [entry for entry in self.entries.values() if isinstance(entry, KnownFeature)]

    def feature(self, name: str) -> KnownFeature | None:
        entry = self.entries.get(Key.of(FEATURES, "", [name]))
        return entry if isinstance(entry, KnownFeature) else None

    @cached_property
    def measurements(self) -> dict[Key, Measurement]:
        """The features, counts and profiles, with each `PartnerOverride` applied to the profile that it names."""
        measurements = {key: entry for key, entry in self.entries.items() if not isinstance(entry, KnownFinding)}
        for entry in list(measurements.values()):
            for override in entry.overrides if isinstance(entry, KnownProfile) else ():
                owner = measurements.get(Key.of(PROFILES, "", [override.owner]))
                if isinstance(owner, KnownProfile):
                    measurements[owner.key] = _apply_override(owner, entry.name, override)
        return measurements

    @cached_property
    def has_profiles(self) -> bool:
        """Whether it has any profile or count. Format 1 has none."""
        return any(key.section in (TABLE, PROFILES) for key in self.entries)

    def profile(self, name: str) -> Profile | None:
        entry = self.measurements.get(Key.of(PROFILES, "", [name]))
        return entry.profile if isinstance(entry, KnownProfile) else None

    @cached_property
    def linked_to(self) -> dict[str, list[str]]:
        """By a column's folded name, the columns whose profiles have it as a partner."""
        owners: dict[str, list[str]] = {}
        for entry in self.measurements.values():
            if isinstance(entry, KnownProfile):
                for partner in entry.profile.partners:
                    owners.setdefault(fold(partner.name), []).append(entry.name)
        return owners

    def findings(self, section: str, check_id: str) -> dict[tuple[str, ...], KnownFinding]:
        """By the names in their keys."""
        return self._findings.get((section, self.checks[check_id].id), {})

    @cached_property
    def _findings(self) -> dict[tuple[str, str], dict[tuple[str, ...], KnownFinding]]:
        found = defaultdict[tuple[str, str], dict[tuple[str, ...], KnownFinding]](dict)
        for key, entry in self.entries.items():
            if isinstance(entry, KnownFinding):
                found[key.section, key.check][key.names] = entry
        return found


def get_partner(entry: Entry | None, name: str) -> Partner | None:
    """Return the correlation that `entry` stores with the column `name`, if it is a profile that has one."""
    partners = entry.profile.partners if isinstance(entry, KnownProfile) else ()
    return next((partner for partner in partners if fold(partner.name) == fold(name)), None)


def strip_decisions(entry: Measurement) -> Measurement:
    """Return `entry` without its accepted differences and overrides. Its numbers and its reason stay."""
    entry = entry._replace(differs=(), reference=None)
    return entry._replace(overrides=()) if isinstance(entry, KnownProfile) else entry


def replace_partners(entry: KnownProfile, partners: Iterable[Partner]) -> KnownProfile:
    return entry._replace(profile=replace(entry.profile, partners=tuple(partners)))


def _apply_override(owner: KnownProfile, name: str, override: PartnerOverride) -> KnownProfile:
    stored = get_partner(owner, name)
    if stored is None or stored.r != override.stored_r:
        return owner
    current = override.current and Partner(stored.name, *override.current)
    partners = (current if partner is stored else partner for partner in owner.profile.partners)
    return replace_partners(owner, filter(None, partners))
