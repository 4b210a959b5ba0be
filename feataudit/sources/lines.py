"""Finds the line of a text file that holds a row. It reads the file again, so it is for explaining a fault."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from feataudit.text.words import fold

LONGEST_FOOTER = 50
"""Lines. What stands farther from the end is not taken for notes."""

Cells = Mapping[str, str]
"""Trimmed text, by folded column name."""


class Row(NamedTuple):
    line: int
    cells: Cells


@dataclass
class Place:
    file: str
    line: int
    cells: Cells
    above: int
    """The rows of its file before it."""
    after_gap: bool
    """Whether a blank line parts it from them."""
    below: int = 0

    def __str__(self) -> str:
        return f"{self.file}: line {self.line}"


@dataclass
class Lines:
    labels: Mapping[str, str]
    """What to call each file, by its path."""
    read: Callable[[str], Iterator[Row]]

    def find(self, tests: Sequence[Callable[[Cells], bool]]) -> list[Place | None]:
        """The first row that passes each test."""
        found: list[Place | None] = [None] * len(tests)
        for path, label in self.labels.items():
            here: list[Place] = []
            rows = previous = 0
            for line, cells in self.read(path):
                for index, test in enumerate(tests):
                    if found[index] is None and test(cells):
                        found[index] = place = Place(label, line, cells, rows, rows > 0 and line > previous + 1)
                        here.append(place)
                rows, previous = rows + 1, line
            for place in here:
                place.below = rows - place.above - 1
            if all(found):
                break
        return found


def locate_cell(lines: Lines | None, column_name: str, cell: str) -> str:
    """Return a prefix for an error, with the first file and line where the column has `cell`, if that is known."""
    if lines is None:
        return ""
    (location,) = lines.find([lambda row: row.get(fold(column_name)) == cell.strip()])
    return f"{location}: " if location else ""
