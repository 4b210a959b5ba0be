"""Rows that are no data, such as totals, notes and second headers; and the line behind a column in doubt."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from feataudit.engines.base import Field
from feataudit.errors import FeatauditError, Misread
from feataudit.sources import cells
from feataudit.sources.lines import LONGEST_FOOTER, Cells, Place
from feataudit.sql.frame import Frame, Term, all_of, is_present
from feataudit.table.columns import Column
from feataudit.table.counts import Counts, Tally, rows_where
from feataudit.table.reading import Reading
from feataudit.text.words import count, fold, listing, quote_cell, quoted

_COLUMNS_TESTED = 32
_DOUBTS_SHOWN = 10
_FEW_CELLS = 5
_NONZERO = "count(nullif({0}, 0))"
_EXACT, _ROUNDED = 1e-12, 1e-3
_NOTE = re.compile(r"[*#(©†].*|(\S+ +){0,2}\S+:( .*)?|(?i:sources?|notes?|copyright) .*|(\S+ +){5}.*", re.DOTALL)


class Strays:
    def __init__(self, reading: Reading, frame: Frame, fields: Sequence[Field], label: str) -> None:
        self.reading, self.frame, self.label = reading, frame, label
        # A partition column has a value in every row, also in one that is not data.
        self.fields = [field for field in fields if not field.meaning.is_partition] or fields
        self.dataset, self.dialect = reading.dataset, frame.dialect
        self.counts = Counts(self.dataset, frame)
        self.source = self.dataset.request.source
        self.may_have_footer = self.source.skip_footer != 0

    def refuse_repeated_header(self) -> None:
        named = [field for field in self.fields[:_COLUMNS_TESTED] if field.name not in self.dataset.unnamed]
        named = named[1:] if len(named) > 2 else named  # the first may follow a byte-order mark
        if not self.dataset.delimited or len(named) < 2 or any(field.kind != "text" for field in self.fields):
            return
        tests = [self._says(field, [field.name.lower()]) for field in named]
        together, *each = self.counts.of(rows_where(*tests), *map(rows_where, tests))
        if together and together == min(each):  # or the names are ordinary values too
            place = self._find(lambda row: all(fold(row.get(fold(f.name), "")) == fold(f.name) for f in named))
            raise FeatauditError(
                f"{place or f'{self.label}: a row'} repeats the header. Remove it; or, if several files were joined "
                "there, name them with a glob as the source."
            )

    def refuse_notes(self) -> None:
        first, *others = self.fields
        if not (self.dataset.delimited and self.may_have_footer and others and first.kind == "text"):
            return
        lone_rows = self._count(*map(self._is_empty, others[:_COLUMNS_TESTED]))
        if not 0 < lone_rows <= LONGEST_FOOTER:
            return

        def is_lone(row: Cells) -> bool:
            return [name for name, cell in row.items() if cell] == [fold(first.name)]

        def is_prose(row: Cells) -> bool:
            return bool(_NOTE.fullmatch(row.get(fold(first.name), "")))

        lone, note, prose_in_data = self._find_each(
            [is_lone, lambda row: is_prose(row) and is_lone(row), lambda row: is_prose(row) and not is_lone(row)]
        )
        for place in (lone if lone and lone.after_gap else None, None if prose_in_data else note):
            if place and place.below < lone_rows:
                raise Misread(f"{place} looks like a note under the table. {self._footer_remedy(place)}")

    def refuse_labelled_totals(self) -> None:
        """A row of totals is far out in every column, which would make all of them correlate."""
        first = self.fields[0]
        if first.kind == "text" and self.may_have_footer and self._count(self._says(first, cells.TOTALS)) == 1:
            place = self._find(lambda row: row.get(fold(first.name), "").lower() in cells.TOTALS)
            skip = f", or set {self._skip_footer(place)} on the source" if place and self._is_low(place) else ""
            raise Misread(
                f"{place or f'{self.label}: one row'} is labelled as a total in column {quoted(first.name)}. Remove "
                f"that row{skip}. If it is an ordinary one, set `type: category` on the column."
            )

    def refuse_summed_totals(self, columns: Sequence[Column], labels_declared: bool) -> None:
        """By its numbers alone: in such a column, the farthest value is half the sum of all."""
        numbers = [column for column in columns if column.kind in ("float", "integer")][:_COLUMNS_TESTED]
        if not (self.dataset.delimited and self.may_have_footer and numbers):
            return
        label = fold(self.fields[0].name)
        # With no label to go by, a series that doubles would pass for rounded sums.
        unlabelled = label == fold(numbers[0].name) and self._is_full(numbers[0])
        found = self._sums(numbers, _EXACT if unlabelled else _ROUNDED)
        sums = {fold(column.name): total for column, total in zip(numbers, found, strict=True) if total}
        if 3 * len(sums) < len(numbers):
            return

        def is_totals(row: Cells) -> bool:
            added = [terms for name, (total, terms) in sums.items() if _spells(row.get(name, ""), total)]
            if row.get(label):  # in a few rows of small numbers, one may be the others' sum by chance
                added = [terms for terms in added if terms >= _FEW_CELLS and len(added) > 1 and not labels_declared]
            return 3 * len(added) >= len(numbers)

        if place := self._find(is_totals):
            raise Misread(
                f"{place} holds the sums of the other rows, which would make every column correlate. "
                + self._footer_remedy(place)
            )

    def refuse_subtotals(self, columns: Sequence[Column]) -> None:
        """Rows with no label or one such as Subtotal, which together add up to the same as all the others."""
        first = self.fields[0]
        numbers = [column for column in columns if column.kind in ("float", "integer")][: _COLUMNS_TESTED // 4]
        if not (first.kind == "text" and self.may_have_footer and numbers):
            return
        cell, pattern = self.reading.stored(first), "|".join([cells.SUBTOTAL, *cells.TOTALS])
        marked = Term.over(f"coalesce({self.dialect.matches(f'lower(trim({cell.sql}))', pattern)}, TRUE)", cell)
        rows, every = self.counts.of(rows_where(marked), rows_where())
        if not 0 < 3 * rows <= every or every - rows < _FEW_CELLS:
            return
        others = Term.over(f"NOT {marked.sql}", marked)
        tallies = [
            [Tally(aggregate, x, side) for side in (marked, others) for aggregate in ("sum({0})", _NONZERO)]
            for x in map(self._double, numbers)
        ]
        self.counts.prefetch(tallies)
        agree = sum(_add_up(*self.counts.of(*of_column)) for of_column in tallies)
        if agree >= min(2, len(numbers)) and 2 * agree >= len(numbers):
            place = self._find(lambda row: bool(re.fullmatch(f"|{pattern}", row.get(fold(first.name), "").lower())))
            raise Misread(
                f"{place or f'{self.label}: a row'} holds sums of other rows ({count(rows, 'such row')} in all), which "
                "would make every column correlate. Remove them, or leave them out with `where` on the source. If they "
                f"are ordinary rows, set `type: category` on the column {quoted(first.name)}."
            )

    def refuse_doubts(self, doubts: Sequence[Column]) -> None:
        """A column that looks numeric must not leave the audit as text."""
        if not doubts:
            return
        shown = doubts[:_DOUBTS_SHOWN]
        places = self._find_each([_holds(column) for column in shown])
        first = min(filter(None, places), key=lambda place: place.line, default=None)
        if first and all(column.odd_rows <= _FEW_CELLS for column in doubts):
            odd = [column for column in doubts if _is_word(first.cells.get(fold(column.name), ""))]
            if len(odd) > 1:
                raise Misread(self._odd_line(first, odd))
        lines = [f"{place or self.label}: {column.doubt}" for column, place in zip(shown, places, strict=True)]
        if first and self.dataset.delimited and not first.below:
            lines.append(f"If line {first.line} is no row of data, set {self._skip_footer(first)} on the source.")
        elif first and self.dataset.delimited and not first.above and all(c.odd_rows == 1 for c in doubts):
            rows = self.source.header_rows + 1
            lines.append(f"If line {first.line} is part of the header, set `header_rows: {rows}`.")
        if rest := doubts[_DOUBTS_SHOWN:]:
            lines.append(f"{count(len(rest), 'more column')} like these: {listing(c.name for c in rest)}.")
        raise Misread("\n".join(lines))

    def _odd_line(self, place: Place, odd: Sequence[Column]) -> str:
        found = listing((f"{quote_cell(place.cells[fold(c.name)])} in column {quoted(c.name)}" for c in odd), 3)
        remedy = "Remove or fix that line."
        if self.dataset.delimited and place.above < min(_FEW_CELLS, place.below):
            rows = self.source.header_rows + max(column.odd_rows for column in odd)
            remedy = f"If it is part of the header, as units are, set `header_rows: {rows}` on the source."
        elif self._is_low(place):
            remedy = f"If it is under the table, set {self._skip_footer(place)} on the source."
        return (
            f"{place} has text where the other rows have numbers: {found}. {remedy} If such cells mean missing, list "
            "them under `null_values`; if they are labels, set `type: category` on the column."
        )

    def _sums(self, numbers: Sequence[Column], tolerance: float) -> list[tuple[float, int] | None]:
        """For each column with a value that is the sum of the rest: that value, and how many it adds up."""
        aggregates = ("sum({0})", "min({0})", "max({0})", _NONZERO)
        found = self.counts.of(*(Tally(aggregate, x) for x in map(self._double, numbers) for aggregate in aggregates))
        sums: list[tuple[float, int] | None] = []
        for start in range(0, len(found), len(aggregates)):
            total, low, high, nonzero = found[start : start + len(aggregates)]
            farthest = max(low or 0, high or 0, key=abs)
            is_sum = nonzero > 2 and math.isclose(total, 2 * farthest, rel_tol=tolerance)
            sums.append((farthest, nonzero - 1) if is_sum else None)
        return sums

    def _double(self, column: Column) -> Term:
        return Term.over(f"CAST({column.present(self.dialect).sql} AS DOUBLE)", column.measured)

    def _is_full(self, column: Column) -> bool:
        return self._count(is_present(column.value)) == self._count()

    def _is_low(self, place: Place) -> bool:
        return self.dataset.delimited and place.below < min(LONGEST_FOOTER, place.above)

    def _skip_footer(self, place: Place) -> str:
        return f"`skip_footer: {(self.source.skip_footer or 0) + place.below + 1}`"

    def _footer_remedy(self, place: Place) -> str:
        skip = (
            f"To leave it out, set {self._skip_footer(place)} on the source." if self._is_low(place) else "Remove it."
        )
        return f"{skip} If it is a row of data, set `skip_footer: 0`."

    def _says(self, field: Field, words: Sequence[str]) -> Term:
        cell = self.reading.stored(field)
        return Term.over(f"lower(trim({cell.sql})) IN ({self.dialect.texts(words)})", cell)

    def _is_empty(self, field: Field) -> Term:
        cell = self.reading.stored(field) if field.kind == "text" else self.reading.raw(field)
        return Term.over(f"{cell.sql} IS NULL", cell)

    def _count(self, *conditions: Term) -> int:
        return self.counts.of(rows_where(all_of(*conditions)))[0]

    def _find(self, test: Callable[[Cells], bool]) -> Place | None:
        return self._find_each([test])[0]

    def _find_each(self, tests: Sequence[Callable[[Cells], bool]]) -> list[Place | None]:
        return self.dataset.lines.find(tests) if self.dataset.lines else [None] * len(tests)


def _add_up(subtotal_sum: float, subtotals: int, term_sum: float, terms: int) -> bool:
    """Rare events may have equal sums by chance, but a subtotal also gathers several values into one."""
    return 0 < 2 * subtotals <= terms and math.isclose(subtotal_sum, term_sum, rel_tol=_ROUNDED)


def _holds(column: Column) -> Callable[[Cells], bool]:
    return lambda row: row.get(fold(column.name)) == column.odd_cell


def _is_word(cell: str) -> bool:
    return cell.lower() not in ("", *cells.MISSING) and not re.fullmatch(cells.NUMBER_LIKE, cell)


def _spells(cell: str, value: float) -> bool:
    """Whether it is that number, with either decimal mark."""
    digits = re.sub(r"[^-−0-9.,eE]", "", cell).replace("−", "-")
    for text in (digits.replace(",", ""), digits.replace(".", "").replace(",", ".")):
        with suppress(ValueError):
            if math.isclose(float(text), value):
                return True
    return False
