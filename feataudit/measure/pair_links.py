"""The links of many pairs of features, as columns of numbers. A `Link` is made only for a pair that is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from feataudit.engines.base import PAIR
from feataudit.measure import links
from feataudit.measure.correlation import Columns, Correlations
from feataudit.measure.links import Link
from feataudit.stats import Array
from feataudit.table.columns import Column
from feataudit.text.words import fold


@dataclass(frozen=True, eq=False)
class PairLinks:
    data: Correlations
    columns: Sequence[Column]
    """An audit's audited features, by name."""
    sides: Array
    """For each pair, its two places among the columns, the lower first."""
    numbers: Array
    """For each pair, a `PAIR`. An undefined r is NaN."""

    @classmethod
    def measure(cls, data: Correlations, columns: Sequence[Column], sides: Array) -> PairLinks:
        found = cls(data, columns, sides, np.empty(len(sides), PAIR))
        found.numbers[found.are_numbers] = data.among(columns, sides[found.are_numbers])
        mixed = [(columns[a], columns[b]) for a, b in sides[~found.are_numbers].tolist()]
        found.numbers[~found.are_numbers] = links.as_pairs(data.cramer(mixed, links.MUTUAL))
        return found

    def widened(self, sides: Array) -> PairLinks:
        """These pairs, and after them those of `sides` that are not among them."""
        more = self.measure(self.data, self.columns, np.unique(sides[~np.isin(self.keys(sides), self.keys())], axis=0))
        return replace(self, sides=np.vstack([self.sides, more.sides]), numbers=np.append(self.numbers, more.numbers))

    def __len__(self) -> int:
        return len(self.sides)

    def __getitem__(self, chosen: Array | slice) -> PairLinks:
        return replace(self, sides=self.sides[chosen], numbers=self.numbers[chosen])

    def items(self) -> Iterator[tuple[Columns, Link]]:
        return map(self._item, range(len(self)))

    def get(self, pair: Columns) -> Link | None:
        if not (len(self) and pair[0] in self._places and pair[1] in self._places):
            return None
        key, (order, keys) = self._places[pair[0]] * len(self.columns) + self._places[pair[1]], self._index
        at = min(int(keys.searchsorted(key)), len(self) - 1)
        return self._item(order[at])[1] if keys[at] == key else None

    @cached_property
    def sizes(self) -> Array:
        """|r|, and 0 where it is undefined."""
        return np.nan_to_num(np.abs(self.numbers["r"]))

    @cached_property
    def are_numbers(self) -> Array:
        """Whether both sides are. The other pairs go by Cramér's V."""
        is_number = np.array([column.number is not None for column in self.columns], bool)
        return is_number[self.sides[:, 0]] & is_number[self.sides[:, 1]]

    @property
    def names(self) -> Array:
        """A row of the first sides', and one of the second sides'."""
        return np.array([column.name for column in self.columns], object)[self.sides.T]

    @property
    def folded_names(self) -> Array:
        return np.array([fold(column.name) for column in self.columns], object)[self.sides.T]

    def keys(self, sides: Array | None = None) -> Array:
        """One number for each pair, or for each of these."""
        return (self.sides if sides is None else sides) @ [len(self.columns), 1]

    def judged_on(self, rows: int) -> Array:
        """Whether each has an r, from at least so many rows."""
        return ~np.isnan(self.numbers["r"]) & (self.numbers["n"] >= rows)

    def closest_first(self) -> PairLinks:
        return self[np.argsort(-self.sizes, kind="stable")]

    @cached_property
    def _places(self) -> dict[Column, int]:
        return {column: place for place, column in enumerate(self.columns)}

    @cached_property
    def _index(self) -> tuple[Array, Array]:
        order = np.argsort(keys := self.keys())
        return order, keys[order]

    def _item(self, at: int) -> tuple[Columns, Link]:
        a, b = (self.columns[place] for place in self.sides[at].tolist())
        if a.number and b.number:
            return (a, b), self.data.link(a, b, self.numbers[at])
        return (a, b), self.data.cramer([(a, b)], links.MUTUAL)[0]
