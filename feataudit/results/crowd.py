"""Rows that are too many to word or to show. They are kept as columns, counted, and stored."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from feataudit.results.rows import Correlation, Result


@dataclass
class Crowd[Row: (Result, Correlation)]:
    like: Row
    """What they have in common."""
    cells: Mapping[str, Any]
    """A NumPy array for each field in which they differ. Among numbers, NaN stands for None."""

    def __len__(self) -> int:
        return len(self.cells["feature"])

    @property
    def shared(self) -> dict[str, Any]:
        return {f.name: getattr(self.like, f.name) for f in fields(self.like) if f.name not in self.cells}

    def pairs(self) -> Iterator[tuple[str, str]]:
        return zip(self.cells["feature"], self.cells["other_feature"], strict=True)

    def rows(self, chosen: slice | list[int]) -> Iterator[Row]:
        columns = {name: itertools.repeat(cell) for name, cell in self.shared.items()} | {
            name: iter([cell if cell == cell else None for cell in cells[chosen].tolist()])
            for name, cells in self.cells.items()
        }
        return map(type(self.like), *(columns[field.name] for field in fields(self.like)), strict=False)
