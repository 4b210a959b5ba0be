"""Everyday faults of a pipeline. Each picks at random among the columns that it could happen to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd


class Broken(NamedTuple):
    rows: pd.DataFrame
    columns: Sequence[str]
    """A finding must name one of these; with none, it must be about the table."""
    kinds: Sequence[str]
    """What a finding may call it."""


class DoesNotApply(Exception):
    pass


@dataclass
class Sound:
    rows: pd.DataFrame
    features: list[str]
    selected: list[str]
    """Those that the advice keeps. To drop another is no fault."""
    target: str
    random: np.random.Generator

    def pick(self, names: Sequence[str]) -> pd.Series:
        if not len(names):
            raise DoesNotApply
        return self.rows[names[self.random.integers(len(names))]]

    @cached_property
    def filled(self) -> list[str]:
        """The features that vary, and have a value in most rows."""
        return [
            name
            for name in self.features
            if self.rows[name].count() > len(self.rows) / 2 and self.rows[name].nunique() > 1
        ]

    @cached_property
    def numbers(self) -> list[str]:
        """Quantities: over ten values, and mostly not zero."""
        numbers = self.rows[self.filled].select_dtypes("number")
        return [name for name, x in numbers.items() if x.nunique() > 10 and (x == 0).sum() < x.count() / 2]

    @cached_property
    def categories(self) -> list[str]:
        """With a level in a tenth of the rows."""
        texts = self.rows[self.filled].select_dtypes(exclude="number")
        return [name for name, x in texts.items() if x.value_counts(normalize=True).iloc[0] >= 0.1]

    @cached_property
    def linked(self) -> list[str]:
        """The numbers with an |r| of 0.3 to another column. Shuffling any other leaves no trace."""
        r = self.rows[[*self.filled, self.target]].select_dtypes("number").rank().corr().abs()
        return [name for name in self.numbers if r[name].drop(name).max() >= 0.3]

    @property
    def labels(self) -> pd.Series:
        return self.rows[self.target]

    def some(self, share: float) -> np.ndarray:
        return self.random.random(len(self.rows)) < share

    @property
    def newest(self) -> np.ndarray:
        """One month of six."""
        return np.arange(len(self.rows)) >= len(self.rows) * 5 / 6

    def level_of(self, column: pd.Series) -> str:
        shares = column.value_counts(normalize=True)
        return self.random.choice(list(shares.index[shares >= 0.1]))

    def changed(self, column: pd.Series, values: object, *kinds: str) -> Broken:
        return Broken(self.rows.assign(**{str(column.name): values}), [str(column.name)], kinds)


def _in_a_number(change: Callable[[Sound, pd.Series], object], *kinds: str) -> Callable[[Sound], Broken]:
    def fault(table: Sound) -> Broken:
        column = table.pick(table.numbers)
        return table.changed(column, change(table, column), *kinds)

    return fault


def _gaps(where: Callable[[Sound], np.ndarray]) -> Callable[[Sound], Broken]:
    def fault(table: Sound) -> Broken:
        column = table.pick(table.filled)
        return table.changed(column, column.mask(where(table)), "missing")

    return fault


def _filled_gaps(table: Sound) -> Broken:
    numbers = table.rows[table.features].select_dtypes("number")
    column = table.pick([name for name, x in numbers.items() if 0.15 < x.isna().mean() < 0.9])
    return table.changed(column, column.fillna(0), "spike", "missing")


def _renamed_level(table: Sound) -> Broken:
    column = table.pick(table.categories)
    level = table.level_of(column)
    return table.changed(column, column.replace(level, f"{level} (new)"), "levels")


def _other_case(table: Sound) -> Broken:
    column = table.pick([name for name in table.categories if table.rows[name].str.contains("[A-Za-z]").all()])
    return table.changed(column, column.str.swapcase(), "levels")


def _lost_level(table: Sound) -> Broken:
    column = table.pick([name for name in table.categories if table.rows[name].nunique() > 2])
    level = table.level_of(column)
    return table.changed(column, column.replace(level, column[column != level].mode()[0]), "levels", "spike")


def _default_level(table: Sound) -> Broken:
    column = table.pick(table.categories)
    return table.changed(column, column.mask(table.some(0.3), "unspecified"), "spike")


def _swapped(table: Sound) -> Broken:
    a = table.pick(table.numbers)
    b = table.pick([name for name in table.numbers if name != a.name])
    return Broken(table.rows.assign(**{a.name: b, b.name: a}), [a.name, b.name], ["swapped"])


def _shuffled(table: Sound, column: pd.Series) -> Broken:
    return table.changed(column, table.random.permutation(column.to_numpy()), "shuffled")


def _redefined_labels(table: Sound) -> Broken:
    """A stricter rule for the rarer class, or a number's logarithm."""
    labels = table.labels
    if labels.nunique() > 2:
        return table.changed(labels, np.log1p(labels), "scale", "range", "spike", "levels")
    common, rare = labels.value_counts().index
    return table.changed(labels, labels.mask((labels == rare) & table.some(0.6), common), "target")


def _flipped_labels(table: Sound) -> Broken:
    if len(classes := table.labels.dropna().unique()) != 2:
        raise DoesNotApply
    return table.changed(
        table.labels, table.labels.map(dict(zip(classes, classes[::-1], strict=True))), "target", "scale"
    )


def _leak(table: Sound) -> Broken:
    ranks = table.labels.rank(pct=True)
    leak = ranks + 0.02 * table.random.standard_normal(len(ranks))
    return Broken(table.rows.assign(outcome_score=leak), ["outcome_score"], ["leakage"])


def _copy(table: Sound) -> Broken:
    return Broken(table.rows.assign(a_copy=table.pick(table.numbers) * 1.609), ["a_copy"], ["redundancy"])


def _dropped(table: Sound) -> Broken:
    name = str(table.pick([name for name in table.filled if name in table.selected]).name)
    return Broken(table.rows.drop(columns=name), [name], ["removed"])


FAULTS: dict[str, Callable[[Sound], Broken]] = {
    "35% null": _gaps(lambda t: t.some(0.35)),
    "all null": _gaps(lambda t: t.some(1)),
    "newest month null": _gaps(lambda t: t.newest),
    "gaps filled with 0": _filled_gaps,
    "minutes to seconds": _in_a_number(lambda t, x: x * 60, "scale"),
    "cents to dollars": _in_a_number(lambda t, x: x / 100, "scale"),
    "kilograms to pounds": _in_a_number(lambda t, x: (x * 2.2046).round(4), "scale"),
    "negated": _in_a_number(lambda t, x: -x, "scale"),
    "an offset": _in_a_number(lambda t, x: x + 3 * (x.quantile(0.99) - x.quantile(0.01)), "range"),
    "newest month in seconds": _in_a_number(lambda t, x: x.mask(t.newest, x * 60), "range"),
    "a default 0 in 30%": _in_a_number(lambda t, x: x.mask(t.some(0.3), 0), "spike"),
    "newest month 0": _in_a_number(lambda t, x: x.mask(t.newest, 0), "spike"),
    "-999 in 5%": _in_a_number(lambda t, x: x.mask(t.some(0.05), -999), "spike"),
    "stuck at one value": _in_a_number(lambda t, x: x.median(), "spike"),
    "capped at its 70th percentile": _in_a_number(lambda t, x: x.clip(upper=x.quantile(0.7)), "spike"),
    "a renamed level": _renamed_level,
    "another letter case": _other_case,
    "two levels merged": _lost_level,
    "a default level in 30%": _default_level,
    "swapped columns": _swapped,
    "a shuffled join": lambda t: _shuffled(t, t.pick(t.linked)),
    "shuffled labels": lambda t: _shuffled(t, t.labels),
    "redefined labels": _redefined_labels,
    "flipped labels": _flipped_labels,
    "a join that fans out": lambda t: Broken(pd.concat([t.rows, t.rows[t.some(0.3)]]), [], ["duplicates"]),
    "a cut table": lambda t: Broken(t.rows[t.some(0.2)], [], ["rows"]),
    "a dropped column": _dropped,
    "a leak": _leak,
    "a copy": _copy,
}
