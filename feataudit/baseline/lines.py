"""Each kind of entry as one line of the file, and as the model that reads that line back."""

import math
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import AliasChoices, Field, FiniteFloat, NonNegativeInt, PositiveInt, model_validator

from feataudit.baseline.entries import (
    NEAR_OF,
    TABLE,
    Differences,
    Entry,
    Key,
    KnownCheck,
    KnownCount,
    KnownFeature,
    KnownFinding,
    KnownProfile,
    Measurement,
    PartnerOverride,
)
from feataudit.documents.fields import Model, Number, Text, Texts
from feataudit.documents.tree import scalar
from feataudit.measure.methods import MethodName
from feataudit.profiles.profile import Partner, Profile
from feataudit.stats.level_hashes import HASH_RANGE, LevelBuckets
from feataudit.stats.sketch import Levels, Numbers, Sketch


def type_in(section: str) -> str:
    """Of the checks whose findings it holds. That is also the id of an entry with no `check`."""
    return NEAR_OF.get(section, section)


def line_of(entry: Entry) -> str:
    if isinstance(entry, KnownFinding):
        return _finding_line(entry)
    decisions = {"reason": entry.reason and scalar(entry.reason), "differs": _differs(entry)}
    reference = entry.reference and line_of(entry.reference)
    if isinstance(entry, KnownProfile):
        fields = _profile_fields(entry.profile) | {"overrides": _format_overrides(entry)}
        return _mapping(column=scalar(entry.name), **decisions, **fields, reference=reference)
    if isinstance(entry, KnownCount):
        fields = {"n": entry.n, "of": None if entry.name == "rows" else entry.rows}
        without = _list(map(scalar, entry.without))
        return _mapping(count=entry.name, **decisions, **fields, without=without, reference=reference)
    fields = {"r": _number(entry.r), "n": entry.n, "of": entry.rows, "selected": str(entry.selected).lower()}
    return _mapping(feature=scalar(entry.name), **decisions, type=entry.type, **fields, reference=reference)


def _format_overrides(entry: KnownProfile) -> str:
    return _pairs((scalar(item.owner), _list([item.stored_r, *(item.current or ())])) for item in entry.overrides)


def check_line(check: KnownCheck) -> str:
    given = {key: text for key, text in check._asdict().items() if text != KnownCheck._field_defaults.get(key)}
    return _mapping(**{key: scalar(text) for key, text in given.items()})


def _finding_line(entry: KnownFinding) -> str:
    names, value = ", ".join(map(scalar, entry.names)), _number(entry.value)
    check_type = type_in(entry.section)
    if check_type == "redundancy":
        measured = {"pair": f"[{names}]", "r": value}
    elif check_type == "vif":
        measured = {"feature": names, "vif": value}
    else:
        measured = {"features": f"[{names}]", "value": value}
    check = None if entry.check == check_type else scalar(entry.check)
    return _mapping(**measured, check=check, method=entry.method, reason=entry.reason and scalar(entry.reason))


def _differs(entry: Measurement) -> str:
    return _pairs((check, f"{figure:.4g}") for check, figure in entry.differs)


def _profile_fields(profile: Profile) -> dict[str, object]:
    sketch = profile.sketch
    fields: dict[str, object] = {"rows": profile.rows, "missing": profile.missing}
    if isinstance(sketch, Levels):
        fields["levels"] = _pairs((scalar(level), rows) for level, rows in sketch.counts.items())
        fields["dates"] = "true" if profile.holds_dates else None
        fields["respelt"] = profile.respelt or None
        if sketch.buckets:
            counts = " ".join(f"{index}={rows}" for index, rows in sketch.buckets.counts.items())
            fields["buckets"] = _list([sketch.buckets.total, f'"{counts}"'])
    else:
        spelt = [repr(value).removesuffix(".0") for value in sketch.values.tolist()]
        fields["upto"] = _pairs(zip(spelt, sketch.upto.tolist(), strict=True))
        fields["at"] = _pairs((value, rows) for value, rows in zip(spelt, sketch.equal.tolist(), strict=True) if rows)
        fields["far"] = _list(profile.far if any(profile.far) else ())
        fields["kurtosis"] = profile.kurtosis or None
    links = _pairs((scalar(partner.name), f"[{partner.r:.3f}, {partner.n}]") for partner in profile.partners)
    return fields | {"other": sketch.other, "links": links}


def _number(value: float | None) -> str | None:
    if value is None:
        return None
    return str(value).replace("inf", ".inf") if math.isinf(value) else f"{value:.6f}"


def _list(items: Iterable[object]) -> str:
    listed = ", ".join(map(str, items))
    return listed and f"[{listed}]"


def _pairs(items: Iterable[tuple[str, object]]) -> str:
    listed = ", ".join(f"{key}: {text}" for key, text in items if text not in (None, ""))
    return listed and f"{{{listed}}}"


def _mapping(**fields: object) -> str:
    return _pairs(fields.items())


class _Measurement(Model):
    reason: str | None = None
    differs: dict[str, FiniteFloat] = Field(default_factory=dict)

    @property
    def differences(self) -> Differences:
        return tuple(self.differs.items())


class ReasonLine(Model):
    """A line of `accepted_changes`, where format 2 has the reason for a measurement."""

    name: Text
    of: Literal["features", "table", "profiles"]
    reason: str

    @property
    def key(self) -> Key:
        """Of its measurement."""
        return Key(TABLE, self.name, ()) if self.of == TABLE else Key.of(self.of, "", [self.name])


class FeatureLine(_Measurement):
    feature: Text
    type: Literal["number", "category", "constant", "empty", "ignored"]
    r: float | None = Field(None, ge=-1, le=1)
    n: int | None = None
    of: NonNegativeInt | None = None
    selected: bool
    reference: FeatureLine | None = None

    def entry(self, name: str) -> KnownFeature:
        reference = self.reference.entry(name) if self.reference else None
        return KnownFeature(
            name, self.type, self.r, self.n, self.selected, self.of, self.differences, self.reason, reference
        )


class CountLine(_Measurement):
    count: Literal["rows", "duplicates"]
    n: NonNegativeInt
    of: PositiveInt | None = None
    without: Texts = ()
    reference: CountLine | None = None

    def entry(self) -> KnownCount:
        row_count = max(self.of or 1, self.n)
        reference = self.reference.entry() if self.reference else None
        return KnownCount(self.count, self.n, row_count, self.differences, self.reason, reference, self.without)


_BucketTotal = Annotated[int, Field(gt=0, le=HASH_RANGE)]
_BucketCounts = Annotated[str, Field(pattern=r"^([0-9]{1,4}=[1-9][0-9]{0,17}( |$))*$")]
"""`index=rows` for each occupied bucket. One string loads much faster than a mapping."""


_Correlation = Annotated[float, Field(ge=-1, le=1)]


class ProfileLine(_Measurement):
    column: Text
    rows: PositiveInt
    missing: NonNegativeInt
    levels: dict[str, PositiveInt] = Field(default_factory=dict)
    buckets: tuple[_BucketTotal, _BucketCounts] | None = None
    upto: dict[FiniteFloat, PositiveInt] = Field(default_factory=dict)
    at: dict[FiniteFloat, PositiveInt] = Field(default_factory=dict)
    far: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)
    dates: bool = False
    respelt: NonNegativeInt = 0
    kurtosis: NonNegativeInt = 0
    other: NonNegativeInt
    links: dict[str, tuple[_Correlation, PositiveInt]] = Field(default_factory=dict)
    overrides: dict[str, tuple[_Correlation] | tuple[_Correlation, _Correlation, PositiveInt]] = Field(
        default_factory=dict
    )
    reference: ProfileLine | None = None

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        n, values = self.rows - self.missing, list(self.upto)
        steps = [0, *(rows for x, upto in self.upto.items() for rows in (upto - self.at.get(x, 0), upto)), n]
        in_order = values == sorted(values) and steps == sorted(steps) and self.at.keys() <= self.upto.keys()
        if not in_order or max(sum(self.levels.values()), sum(self.far), self.other, self.respelt) > n:
            raise ValueError("the counts of this profile do not add up. Restore the line from git, or delete it.")
        return self

    def _parse_buckets(self) -> LevelBuckets | None:
        if self.buckets is None:
            return None
        total, text = self.buckets
        pairs = (pair.split("=") for pair in text.split())
        return LevelBuckets.from_counts(total, {int(index): int(rows) for index, rows in pairs})

    def entry(self) -> KnownProfile:
        n = self.rows - self.missing
        sketch: Sketch = Levels(n, self.levels, self.other, buckets=self._parse_buckets())
        if self.upto:
            upto, equal = np.array(list(self.upto.values())), [self.at.get(value, 0) for value in self.upto]
            sketch = Numbers(n, np.array(list(self.upto)), upto - equal, upto, self.other)
        partners = tuple(Partner(name, *link) for name, link in self.links.items())
        profile = Profile(self.rows, sketch, self.far, partners, self.respelt, self.kurtosis, self.dates)
        reference = self.reference.entry() if self.reference else None
        overrides = tuple(PartnerOverride(owner, item[0], item[1:] or None) for owner, item in self.overrides.items())
        return KnownProfile(self.column, profile, self.differences, self.reason, reference, overrides)


class FindingLine(Model):
    names: Texts = Field(validation_alias=AliasChoices("pair", "feature", "features"))
    value: Number = Field(validation_alias=AliasChoices("r", "vif", "value"))
    check: Text | None = None
    method: MethodName | None = None
    reason: str | None = None


class Found(NamedTuple):
    """A `FindingLine` in a tenth of its memory."""

    names: tuple[str, ...]
    value: float
    check: str | None
    method: str | None
    reason: str | None

    @classmethod
    def of(cls, line: Any, validate: Callable[[Any], FindingLine] = FindingLine.model_validate) -> Found:
        if isinstance(line, cls):
            return line
        line = validate(line)
        check, reason = line.check and sys.intern(line.check), line.reason and sys.intern(line.reason)
        return cls(tuple(map(sys.intern, line.names)), line.value, check, line.method, reason)
