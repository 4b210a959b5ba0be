"""The typing step: what each source column holds, decided from all its cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from feataudit.engines.base import Dataset, Field, Kind
from feataudit.sources import cells
from feataudit.sql.frame import Definition, Frame, Term
from feataudit.table import float32, numerals
from feataudit.table.columns import Column, ColumnType
from feataudit.table.dates import date_reading
from feataudit.table.numerals import Doubt, Style
from feataudit.table.options import DEFAULTS, ColumnOptions
from feataudit.table.survey import FLAGS, MARKS, NUMBERS, Survey, survey, totals
from feataudit.text import hiding
from feataudit.text.redaction import mark_private
from feataudit.text.words import count, quoted

Cast = Callable[[str], str]


def typed_column(name: str, kind: Kind, value: Term) -> Column:
    """A column whose SQL type is final."""
    written = value if kind == "text" else Term.over(f"CAST({value.sql} AS STRING)", value)
    if kind == "boolean":
        return Column(name, "number", kind, value, written, Term.over(f"CAST({value.sql} AS INTEGER)", value))
    if kind in ("float", "integer"):
        return Column(name, "number", kind, value, written, value)
    notes: dict[ColumnType, str] = {"text": "", "date": "a date", "other": "neither a number nor text"}
    return Column(name, kind, kind, value, written, note=notes[kind])


@dataclass
class _Text:
    """A column of text on its way to a type."""

    source: Field
    options: ColumnOptions
    style: Style
    shapes: Survey = field(default_factory=dict)
    """Of the cells, less what `style` takes off."""

    @property
    def filled(self) -> Survey:
        return {name: shape for name, shape in self.shapes.items() if name != "missing"}

    @property
    def is_padded(self) -> bool:
        """Then only text keeps 'a ' apart from 'a'."""
        return any(shape.padded for shape in self.filled.values())

    @property
    def is_numeric(self) -> bool:
        if self.options.as_text:
            return False
        return self.options.type == "number" or not self.filled or numerals.looks_numeric(self.shapes)


class Reading:
    def __init__(self, dataset: Dataset, notices: list[str]) -> None:
        self.dataset, self.dialect, self.notices = dataset, dataset.dialect, notices
        self.source = dataset.request.source
        self.frame = Frame(dataset.dialect, dataset.relation, dataset.origin)
        self._marks = set(dataset.decimal_marks)
        self._commas_group = False

    def read(self, fields: Sequence[tuple[Field, ColumnOptions]]) -> list[Column]:
        texts = {
            source: _Text(source, options, Style(thousands="" if options.as_text else self.source.thousands or ""))
            for source, options in fields
            if self._is_text(source, options)
        }
        self._survey(list(texts.values()))
        self._settle_styles([text for text in texts.values() if text.is_numeric])
        return [
            self._from_text(texts[source]) if source in texts else self._typed(source, options)
            for source, options in fields
        ]

    @property
    def decimal_marks(self) -> frozenset[str]:
        """The decimal marks that the columns read so far show unambiguously."""
        return frozenset(self._marks)

    def raw(self, source: Field) -> Term:
        return self._term(source, str, name=f"{source.name} (raw)")

    def stored(self, source: Field) -> Term:
        """A field as text, without typing it."""
        return self._term(source, self._stored(DEFAULTS), name=f"{source.name} (as stored)")

    @staticmethod
    def _is_text(source: Field, options: ColumnOptions) -> bool:
        wants_date = options.type == "date" or options.date_format is not None
        if source.kind in ("date", "other"):
            return options.type == "number"
        return source.kind == "text" or wants_date

    def _term(self, source: Field, cast: Cast, name: str = "", zoned: bool = False) -> Term:
        name = name or source.name
        return Term(self.dialect.name(name), (Definition(name, cast(source.sql), source.name),), zoned or source.zoned)

    def _null_values(self, options: ColumnOptions) -> list[str]:
        return [value.strip() for value in (*self.source.null_values, *options.null_values)]

    def _null_numbers(self, options: ColumnOptions, mark: str = ",") -> list[str]:
        pattern = cells.decimal("." + mark)
        return [hiding.like(v, v.replace(",", ".")) for v in self._null_values(options) if re.fullmatch(pattern, v)]

    def _typed(self, source: Field, options: ColumnOptions) -> Column:
        if source.kind == "integer":
            source = _uncounted(source)
        missing = self._null_numbers(options) if source.kind in ("float", "integer") else []
        if source.kind == "date":
            missing = [v for v in self._null_values(options) if re.match(r"\d{4}-\d\d-\d\d", v)]

        is_float32 = source.kind == "float" and source.narrow

        def cast(x: str) -> str:
            format_number = float32.format_literal if is_float32 else str
            value = _without(x, missing, self.dialect.text if source.kind == "date" else format_number)
            if source.kind == "float":
                return self.dialect.plain_float(value)
            return f"CAST({value} AS BIGINT)" if source.narrow else value

        if is_float32:  # The column's own name is left to the value that a spec's SQL sees.
            column = typed_column(source.name, "float", self._term(source, cast, name=f"{source.name} (float32)"))
            return replace(column, widened=self._term(source, lambda x: float32.widen_to_double(cast(x))))
        column = typed_column(source.name, source.kind, self._term(source, cast))
        if source.meaning.rounded:
            doubt = (
                f"column {quoted(source.name)} is a decimal of over 38 digits or with an infinity, and some of its "
                "values would be rounded to equal others. Write it with finite values of 38 digits or fewer, or "
                "exclude it."
            )
            return replace(column, doubt=doubt)
        return column

    def _cell(self, options: ColumnOptions) -> Cast:
        """Trimmed text, NULL where it is blank or declared missing."""
        missing = self._null_values(options)
        trim, text = self.dialect.trim, self.dialect.text
        return lambda x: _without(f"nullif({trim(f'CAST({x} AS STRING)')}, '')", missing, text)

    def _stored(self, options: ColumnOptions) -> Cast:
        """As `_cell`, but spaces are part of a value wherever they are not a file's layout."""
        cell = self._cell(options)

        def cast(x: str) -> str:
            text, filled = f"CAST({x} AS STRING)", f"{cell(x)} IS NOT NULL"
            if not self._null_values(options):  # most cells show by their first character that they are not blank
                filled = f"{text} BETWEEN '!' AND '~' OR {filled}"
            return f"CASE WHEN {filled} THEN {text} END"

        return cell if self.dataset.delimited else cast

    def _digits(self, text: _Text) -> Cast:
        cell = self._cell(text.options)
        return lambda x: text.style.digits(cell(x), self.dialect)

    def _survey(self, texts: list[_Text]) -> None:
        terms = [self._term(t.source, self._digits(t) if any(t.style) else self._stored(t.options)) for t in texts]
        for text, shapes in zip(texts, survey(self.dataset, self.frame, terms), strict=True):
            text.shapes = {name: shape._replace(first=shape.first.strip()) for name, shape in shapes.items()}

    def _settle_styles(self, texts: list[_Text]) -> None:
        """Take off a declared number's unit, and the marks that cells such as 1,480,000.0 show to group digits."""
        for text in texts:
            if text.options.type == "number":
                text.style = text.style._replace(unit=numerals.shared_unit(text.shapes))
        self._survey(texts)
        for text in texts:
            like = text.shapes.get("number-like")
            if like and like.grouping and like.grouping != self.source.decimal and not text.style.thousands:
                text.style = text.style._replace(thousands=like.grouping)
        self._survey(texts)

        clean = [text for text in texts if set(text.filled) <= NUMBERS]
        for text in clean:
            self._marks |= {mark for mark, (sure, _) in MARKS.items() if sure in text.shapes}
            self._marks |= set(text.style.decimal_mark or "")
            self._commas_group |= text.style.thousands == ","
        if self._commas_group and "," not in self._marks:  # which settles 1,200 in the other columns
            for text in texts:
                if "comma?" in text.shapes and not text.style.thousands:
                    text.style = text.style._replace(thousands=",")
            self._survey(texts)

    def _from_text(self, text: _Text) -> Column:
        options, filled = text.options, set(text.filled)
        if options.type == "date" or options.date_format:
            return self._date(text)
        if any(level.lower() in cells.MISSING for level in options.levels or ()):
            return self._text(text)
        if filled == {"truth"} and not text.is_padded:
            return self._boolean(text)
        if filled and filled <= FLAGS:
            return self._text(text, markers=True)
        if options.as_text:
            return self._numerals(text) if filled and filled <= NUMBERS else self._text(text)
        if filled and filled <= {"date", "zoned"} and options.type is None:
            return self._date(text)
        return self._number(text) if text.is_numeric else self._text(text)

    def _text(self, text: _Text, markers: bool = False, cast: Cast = str) -> Column:
        """With `markers`, cells such as NA are missing."""
        cell, stored = self._cell(text.options), self._stored(text.options)

        def value(x: str) -> str:
            if markers and "missing" in text.shapes:
                filled = f"lower({cell(x)}) NOT IN ({self.dialect.texts(cells.MISSING)})"
                return f"CASE WHEN {filled} THEN {cast(stored(x))} END"
            return cast(stored(x))

        column = typed_column(text.source.name, "text", self._term(text.source, value))
        return replace(column, trimmed=self.dataset.delimited)

    def _numerals(self, text: _Text) -> Column:
        """Numbers that stay as written, as labels do."""

        def unsigned_zero(cell: str) -> str:
            return f"CASE WHEN {self.dialect.matches(cell, '-0[.,]0+')} THEN substr({cell}, 2) ELSE {cell} END"

        cast = unsigned_zero if numerals.marks_used(text.shapes) else str
        return replace(self._text(text, markers=True, cast=cast), numerals=True)

    def _boolean(self, text: _Text) -> Column:
        cell = self._cell(text.options)
        truth = "CASE lower({}) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END"
        value = self._term(text.source, lambda x: truth.format(cell(x)))
        return typed_column(text.source.name, "boolean", value)

    def _date(self, text: _Text) -> Column:
        source, cell = text.source, self._cell(text.options)
        written = self._term(source, cell, name=f"{source.name} (as written)")
        dates = date_reading(self.dataset, self.frame, source.name, written, text.filled, text.options)
        if dates.doubt:
            return replace(self._text(text), type="date", note="a date", doubt=dates.doubt)
        if (cast := dates.cast) is None:
            return self._text(text)
        value = self._term(source, lambda x: cast(cell(x)), zoned=dates.zoned)
        return replace(typed_column(source.name, "date", value), written=written)

    def _number(self, text: _Text) -> Column:
        name, shapes, declared = text.source.name, text.shapes, text.options.type == "number"
        junk = numerals.junk_among(shapes)
        mark, doubt = self._mark(text)
        if junk and (not declared or "number-like" in junk or not NUMBERS & set(shapes)):
            doubt = numerals.unreadable(name, shapes, declared, not declared and self._has_shared_unit(text))
        doubt = doubt or numerals.detect_merged_integers(name, shapes)
        if doubt and text.source.meaning.labels and not declared:
            return self._text(text)
        if doubt:
            return replace(self._text(text), doubt=doubt.message, odd_cell=doubt.cell, odd_rows=doubt.rows)
        if junk:
            rows, example = totals(junk.values())[0], next(iter(junk.values())).first
            such_as = mark_private(f" such as {quoted(example)}")
            self.notices.append(f"{name}: {count(rows, 'cell')}{such_as} read as missing.")

        def number(x: str) -> str:
            return _without(numerals.parse(self._digits(text)(x), mark, shapes), self._null_numbers(text.options, mark))

        whole = numerals.are_whole(shapes)
        kind: Kind = "integer" if whole or numerals.exact_decimals(shapes) is not None else "float"
        are_codes = ("code" in shapes or text.is_padded) and (whole or not numerals.marks_used(shapes))
        if are_codes and not declared:  # 007 stays so for checks
            codes = self._numerals(text)
            value = number(codes.value.sql)
            finite = self.dialect.finite(value) if kind == "float" else value
            return replace(codes, type="number", number=Term.over(finite, codes.value))
        note = f"read without its unit {quoted(text.style.unit)}" if text.style.unit else ""
        return replace(typed_column(name, kind, self._term(text.source, number)), note=note)

    def _has_shared_unit(self, text: _Text) -> bool:
        """Return whether the column's amounts are all numbers without the unit that `type: number` would drop."""
        unit = numerals.shared_unit(text.shapes)
        if not unit:
            return False
        without_unit = _Text(text.source, text.options, text.style._replace(unit=unit))
        self._survey([without_unit])
        rest = without_unit.shapes.get("number-like")
        if rest and rest.grouping:
            without_unit.style = without_unit.style._replace(thousands=rest.grouping)
            self._survey([without_unit])
        return "number-like" not in without_unit.shapes

    def _mark(self, text: _Text) -> tuple[str, Doubt | None]:
        """The column's decimal mark, or why it cannot be told."""
        used, given = numerals.marks_used(text.shapes), self.source.decimal or text.style.decimal_mark
        for mark, shape in used.items():
            sure = MARKS[mark][0] in text.shapes
            if given or len(used) > 1:
                settled = mark == given
            elif mark == ".":
                settled = sure or "." in self._marks or not (self._marks or self.dataset.semicolons)
            else:
                settled = (sure and bool(text.options.type or text.style.thousands)) or self._marks == {","}
            if not settled and (given or len(used) == 1 or not sure or mark == ","):
                other_is_used = bool((set(used) | self._marks) - {mark})
                return mark, numerals.unsettled_mark(text.source.name, mark, shape, other_is_used)
        return given or next(iter(used), "."), None


def _uncounted(source: Field) -> Field:
    """Parquet holds a duration as a count of ticks, and pandas' Period as a count from 1970."""
    meaning = source.meaning
    kind: Kind = "date"
    if meaning.ticks:
        form, kind = f"CAST({{0}} AS DOUBLE) / {meaning.ticks}", "float"
    elif meaning.months:
        months = f"({{0}} * {meaning.months} + 1970 * 12)"
        form = f"make_date(CAST(floor({months} / 12) AS INTEGER), CAST({months} % 12 + 1 AS INTEGER), 1)"
    elif meaning.days:
        form = "(DATE '1970-01-01' + CAST({0} AS INTEGER))"
    else:
        return source
    return source._replace(kind=kind, sql=form.format(source.sql))


def _without(value: str, missing: Sequence[str], as_sql: Cast = str) -> str:
    return f"CASE WHEN {value} NOT IN {hiding.bracketed(missing, as_sql)} THEN {value} END" if missing else value
