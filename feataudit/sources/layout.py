"""The layout of a CSV or TSV file, from its first lines: its delimiter, its header, and what stands above that."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_uppercase
from typing import Any, NamedTuple

from feataudit.errors import FeatauditError, Misread
from feataudit.sources import cells, unlimited_csv
from feataudit.sources.files import column_names
from feataudit.sources.options import Source
from feataudit.text.words import quote_cell

HEAD_LINES = 100
_NUMBER = re.compile(cells.decimal(".,"))
_ALIGNED_NUMBERS = re.compile(r"(^|\s)[-+.,\d]*\d\.?  +[-+]?[.,]?\d")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: tuple[str, ...]
    skip: int = 0
    """Records above the header."""
    header_rows: int = 0
    footer: int = 0
    """Filled lines under the table."""
    unnamed: tuple[str, ...] = ()
    head: list[list[str]] = field(default_factory=list, compare=False)
    """The first rows, each as long as `names`."""
    partition_keys: tuple[str, ...] = ()
    """The further columns whose values are in the file's path."""

    @property
    def is_plain(self) -> bool:
        """Whether an engine's own reader has the options that it needs."""
        return self.delimiter != " " and self.header_rows <= 1 and not self.footer


class _Split(NamedTuple):
    delimiter: str
    skip: int
    first: list[str]
    rows: list[list[str]]

    @property
    def fit(self) -> tuple[float, int]:
        """The share of the rows that are as wide as the first, and that width."""
        width = len(trimmed(self.first))
        whole = sum(len(trimmed(row)) <= width <= len(row) for row in self.rows)
        return (whole + 1) / (len(self.rows) + 1) if width > 1 else 0.0, width


def records(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    """A `csv.reader`. Where a space separates the cells, so does any run of spaces and tabs."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return unlimited_csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=strict)


def trimmed(record: list[str]) -> list[str]:
    end = len(record)
    while end and not record[end - 1].strip():
        end -= 1
    return record[:end]


def is_filled(line: str) -> bool:
    return bool(line.strip(',;|" \t\r\n'))


def find_layout(lines: list[str], source: Source, label: str) -> Layout:
    if any("\0" in line for line in lines):
        raise Misread(f"{label} holds NUL bytes. If it is text, set `encoding`, such as utf-16.")
    splits = list(_splits(lines, source.delimiter or ",;\t|", source))
    if not splits or not any(map(is_filled, lines)):
        below = " below `skip_rows`" if source.skip_rows else ""
        raise FeatauditError(f"{label} is empty{below}. Check the step that writes it.")
    best = max(splits, key=lambda split: split.fit)
    if not source.delimiter and _is_aligned(lines[best.skip :], best):
        best = next(_splits(lines, " ", source))

    if source.header is False:
        header_rows, rows = 0, [best.first, *best.rows]
        width = max(len(trimmed(row)) for row in rows if len(row) == len(best.first))
        names, written = column_names([""] * width, label), best.first[:width]
    else:
        header_rows, rows, written = source.header_rows, best.rows[source.header_rows - 1 :], trimmed(best.first)
        if source.header is None and _looks_like_data(written, rows):
            raise Misread(
                f"{label}: line {best.skip + 1} should name the columns, but it looks like a row of data "
                f"({_example(written)}). If the file has no header, set `header: false` on the source, and the columns "
                "are called column_1, column_2 and so on. If these are the names, set `header: true`."
            )
        names = column_names(written, label, is_a_line=True)
    return Layout(
        delimiter=best.delimiter,
        names=tuple(names),
        skip=best.skip,
        header_rows=header_rows,
        footer=source.skip_footer or 0,
        unnamed=tuple(name for name, cell in zip(names, written, strict=True) if not cell.strip()),
        head=[row[: len(names)] for row in rows if len(row) >= len(names)],
    )


def _splits(lines: list[str], delimiters: str, source: Source) -> Iterator[_Split]:
    for delimiter in delimiters:
        found = list(records(lines, delimiter))
        if (skip := _header_index(found, source.skip_rows)) is not None:
            yield _Split(delimiter, skip, found[skip], [row for row in found[skip + 1 :] if trimmed(row)])


def _header_index(found: list[list[str]], skip_rows: int | None) -> int | None:
    """The first record that is not blank or, unless `skip_rows` is given, a title: one cell alone."""
    filled = [i for i in range(skip_rows or 0, len(found)) if trimmed(found[i])]
    if skip_rows is None:
        wide = next((i for i in filled if len(trimmed(found[i])) > 1), None)
        # A row with a number in it, or one unlike the rows below, may be data under a short header.
        if wide is not None and not any(map(_is_number, found[wide])):
            below = [found[i] for i in filled if i > wide]
            if 2 * sum(len(row) > 1 for row in below) > len(below):
                return wide
    return filled[0] if filled else None


def _is_aligned(lines: list[str], best: _Split) -> bool:
    """Whether spaces separate columns, as opposed to the words or the digits of one."""
    first, *rows = [line.strip() for line in lines if line.strip()]

    def has_columns(line: str) -> bool:
        words = line.split()
        if len(words) > 1 and len(words) == len(first.split()) and "  " in line:
            return True
        one_value = re.fullmatch(f"{cells.GROUPINGS[' ']}|{cells.DATE}", line)
        return sum(map(_is_number, words)) > 1 and (len(words) == len(first.split()) or not one_value)

    if best.fit[1] > 1:  # a last column of text may follow a tab
        return best.delimiter == "\t" and _most(bool(_ALIGNED_NUMBERS.search(line)) for line in rows)
    return _most(map(has_columns, rows))


def _looks_like_data(first: list[str], rows: list[list[str]]) -> bool:
    """No column of numbers has a word above it, or every name is also a value of its column."""
    rows = [row for row in rows if len(row) >= len(first) and trimmed(row) != first]
    columns = [(name.strip(), [row[i].strip() for row in rows if _has_value(row[i])]) for i, name in enumerate(first)]
    numeric = [(name, column) for name, column in columns if _most(map(_is_number, column)) and _has_value(name)]
    if not numeric:
        names = [name for name, _ in columns]
        # A ticked box may hold its column's name, and the answers to questions A to D may be A to D.
        ticks = len({cell for name, column in columns for cell in column if cell != name}) < 2 and len(set(names)) > 1
        return all(name in column for name, column in columns) and not (ticks or "".join(names) in ascii_uppercase)
    if not all(_is_number(name) for name, _ in numeric):
        return False
    names = [name for name, _ in columns if _is_number(name)]
    positions = names == [str(i) for i in range(len(names))] and (len(names) > 1 or not any(first[:-1]))
    years = all(_YEAR.fullmatch(name) and not _most(map(_YEAR.fullmatch, column)) for name, column in numeric)
    values = [float(name.replace(",", ".")) for name in names]
    steps = {round(b - a, 6) for a, b in pairwise(values)}
    evenly_spaced = len(names) > 4 and len(steps) == 1 and 0 not in steps  # such as wavelengths
    return not (positions or years or evenly_spaced)


def _example(first: list[str]) -> str:
    return ", ".join(quote_cell(cell.strip()) for cell in first[:3])


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _has_value(cell: str) -> bool:
    return cell.strip().lower() not in ("", *cells.MISSING)


def _most(tests: Iterable[object]) -> bool:
    passed = [bool(test) for test in tests]
    return 2 * sum(passed) > len(passed)
