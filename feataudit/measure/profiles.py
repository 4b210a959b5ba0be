"""Today's profiles, from the columns that a run has read for its correlations."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from feataudit.engines.base import Scores
from feataudit.engines.cache import Cache
from feataudit.measure.correlation import Correlations
from feataudit.measure.links import Link
from feataudit.measure.pairs import varying_numbers
from feataudit.measure.screens import Screens, screens_of
from feataudit.profiles.links import Sample
from feataudit.profiles.profile import Partner, Profile
from feataudit.sql.frame import Term
from feataudit.stats import Array
from feataudit.stats.level_hashes import HASH_RANGE, LevelSample, hash_levels
from feataudit.stats.sketch import Levels, Numbers, Sketch, unknown
from feataudit.table.columns import Column
from feataudit.text import hiding
from feataudit.text.words import fold

_PARTNERS = 2
"""The closest features that a profile names. The target comes on top."""
_LEAST_R, _STANDARD_ERRORS, _FEWEST_ROWS = 0.15, 5, 20
_LEAST_FOR_A_TARGET = 0.08  # its best links may all be weak
_MAX_LISTED_LEVELS = 4096
"""A column with more levels also gets a sample of this many, chosen by their hashes."""
_LONGEST_LEVEL = 80
_FEW_IDS = 20
"""Numbers with no more values are stored as levels if one is a secret, such as the account that a spec picks."""


class Profiles:
    def __init__(
        self, data: Correlations, present: dict[Column, int], target: Column | None, links: dict[Column, Link]
    ) -> None:
        """`present` holds every feature, and `links` their links to the target."""
        self._data, self._present, self._target, self._links = data, present, target, links
        self.columns = {fold(column.name): column for column in (*present, target) if column}
        """Every feature, and the target."""
        self._cache = Cache()

    def of(self, columns: Sequence[Column]) -> list[Profile]:
        """The first call profiles every column, since on Spark each batch is a job."""
        self._cache.call(self._all)
        return self._cache.each(self._profiles, columns)

    def outlines(self, columns: Sequence[Column]) -> list[Profile]:
        return self._cache.each(self._outlines, columns)

    def repeated_rows(self, names: Collection[str]) -> int:
        """The rows that equal an earlier one in the audited columns of these folded names."""
        columns = [column for name, column in self.columns.items() if name in names and column.audited]
        numbers = tuple(column.number for column in columns if column.number)
        texts = tuple(column.written for column in columns if not column.number)
        return self._data.rows - self._cache.call(self._data.scores.distinct_rows, numbers, texts) if columns else 0

    def _all(self) -> list[Profile]:
        return self._cache.each(self._profiles, list(self.columns.values()))

    def _outlines(self, columns: list[Column]) -> list[Profile]:
        return [full.outline(self._partners(c)) for c, full in zip(columns, self.of(columns), strict=True)]

    def _profiles(self, columns: list[Column]) -> list[Profile]:
        scores = self._data.scores
        texts = [column for column in columns if column.audited and goes_by_text(column)]
        numbers = [column for column in columns if column.number and column not in texts]
        numbers = [column for column, found in zip(numbers, self._data.summaries(numbers), strict=True) if found.n]
        sketches: dict[Column, Sketch] = {}
        if numbers:
            found = scores.dataset.cache.each(_number_sketches, [column.measured for column in numbers], scores)
            sketches |= {column: from_numbers(column, own) for column, own in zip(numbers, found, strict=True)}
        if texts:
            sketches |= self._sketch_texts(texts)
        return [
            self._profile(column, sketches.get(column) or unknown(self._present.get(column, 0))) for column in columns
        ]

    def _sketch_texts(self, columns: list[Column]) -> dict[Column, Levels]:
        scores = self._data.scores
        top_levels = scores.levels([column.written for column in columns], _MAX_LISTED_LEVELS)
        sketches = {}
        for column, (n, counts) in zip(columns, top_levels, strict=True):
            max_unlisted_count = min(n - sum(counts.values()), min(counts.values(), default=0))
            sketches[column] = from_counts(column, n, counts, max_unlisted_count)
        if truncated := [column for column, sketch in sketches.items() if sketch.other]:
            samples = scores.sample_levels([column.written for column in truncated], _MAX_LISTED_LEVELS)
            for column, counts in zip(truncated, samples, strict=True):
                sketches[column] = replace(sketches[column], sample=_build_sample(column, counts, is_complete=False))
        return sketches

    def _profile(self, column: Column, sketch: Sketch) -> Profile:
        if self._data.method.ranked or isinstance(sketch, Levels):
            return Profile(self._data.rows, sketch, holds_dates=column.type == "date")
        return Profile(self._data.rows, sketch, kurtosis=round(sketch.kurtosis()))

    # Links

    def link(self, a: str, b: str) -> Sample | None:
        """Between two columns by name. Of two features it is the screen's r, which under gaps is only close."""
        first, second = self.columns.get(fold(a)), self.columns.get(fold(b))
        if first is None or second is None:
            return None
        if self._target in (first, second):
            found = self._links.get(second if first is self._target else first)
            return Sample(found.r, found.n) if found and found.r is not None else None
        if first not in self._place or second not in self._place:
            return None
        r, n = self._screens.at(self._place[first], self._place[second])
        return Sample(r, n) if n > 3 else None

    def partner(self, name: str, other: str) -> Partner | None:
        """`other` as a partner of the first, if their link is clear."""
        link = self.link(name, other)
        return next(iter(_closest([Partner(other, *link)], 1)), None) if link else None

    def _partners(self, column: Column) -> tuple[Partner, ...]:
        if column is self._target:
            features = [
                Partner(feature.name, link.r or 0, link.n) for feature, link in self._links.items() if _is_firm(link)
            ]
            return _closest(features, _PARTNERS + 1, _LEAST_FOR_A_TARGET)
        found = self._closest_features[column] if column in self._place else ()
        if self._target and (link := self._links.get(column)) and _is_firm(link):
            found += _closest([Partner(self._target.name, link.r or 0, link.n)], 1)
        return found

    @cached_property
    def _numbers(self) -> list[Column]:
        return varying_numbers(self._data, list(self._present))

    @cached_property
    def _place(self) -> dict[Column, int]:
        return {column: i for i, column in enumerate(self._numbers)} if len(self._numbers) > 1 else {}

    @cached_property
    def _screens(self) -> Screens:
        return screens_of(self._data, self._numbers)

    @cached_property
    def _closest_features(self) -> dict[Column, tuple[Partner, ...]]:
        found = {}
        for places, band, shared in self._screens.bands():
            for at, r, n in zip(places.tolist(), band, shared, strict=True):
                clear = np.flatnonzero(np.abs(r) > least_clear(n))
                near = clear[np.argsort(-np.abs(r[clear]).round(3), kind="stable")[: _PARTNERS + 1]].tolist()
                partners = [Partner(self._numbers[i].name, *self._screens.at(at, i)) for i in near if i != at]
                found[self._numbers[at]] = _closest(partners, _PARTNERS)
        return found


def least_clear(n: Array | int, least: float = _LEAST_R) -> Array:
    """The least |r| on n rows that makes a column a partner."""
    beyond_chance = np.tanh(_STANDARD_ERRORS / np.sqrt(np.maximum(n - 3, 1)))
    return np.where(n < _FEWEST_ROWS, 1.0, np.maximum(least, beyond_chance))


def _is_firm(link: Link) -> bool:
    """A category of many levels can reach any size on a few rows."""
    return link.signed or (link.p or 0) < 1e-8


def _closest(partners: list[Partner], most: int, least: float = _LEAST_R) -> tuple[Partner, ...]:
    clear = [
        partner._replace(r=round(partner.r, 3))
        for partner in partners
        if abs(partner.r) > least_clear(partner.n, least)
    ]
    return tuple(sorted(clear, key=lambda partner: (-abs(partner.r), fold(partner.name)))[:most])


def goes_by_text(column: Column) -> bool:
    """Otherwise its number says all: the value itself, or one of its labels."""
    return not column.number or (column.is_flag and not column.labels)


def _number_sketches(terms: list[Term], scores: Scores) -> list[Numbers]:
    return list(map(Numbers.of, scores.knots(terms)))


def from_numbers(column: Column, numbers: Numbers) -> Sketch:
    if not column.labels:
        ids = numbers.as_levels() if len(numbers.values) <= _FEW_IDS else unknown(0)
        has_a_secret = any(len(id) > 3 and hiding.shown(hiding.if_secret(id)) != id for id in ids.counts)
        return from_counts(column, ids.n, dict(ids.counts), ids.other) if has_a_secret else numbers
    counts = {column.labels[round(float(code))]: rows for code, rows in numbers.common(1).items()}
    return from_counts(column, numbers.n, counts, numbers.other)


def from_counts(column: Column, n: int, counts: dict[str, int], other: int) -> Levels:
    found: dict[str, int] = {}
    for text, rows in counts.items():
        level = as_level(column, text)
        found[level] = found.get(level, 0) + rows
    return Levels(n, found, other, None if other else _build_sample(column, counts, is_complete=True))


def _build_sample(column: Column, counts: dict[str, int], is_complete: bool) -> LevelSample:
    """Return `counts`, which has either every level of `column` or those with the lowest hashes, as a sample."""
    hashes = hash_levels(list(counts))
    levels = [as_level(column, text) for text in counts]
    return LevelSample(
        levels, hashes, np.array(list(counts.values())), HASH_RANGE if is_complete else int(hashes.max())
    )


def as_level(column: Column, text: str) -> str:
    """As it can be stored: a secret by its name, a long text by its start, and the number 1.0 as 1."""
    level = str(hiding.shown(hiding.if_secret(text, in_any_case=True)))
    if column.numerals or column.kind != "text":
        level = level.removesuffix(".0")
    if len(level) > _LONGEST_LEVEL:
        level = f"{level[:60]}...{hashlib.sha256(level.encode(errors='replace')).hexdigest()[:8]}"
    return level
