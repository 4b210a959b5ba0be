"""A column as the audit sees it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from feataudit.engines.base import Kind
from feataudit.errors import Misread
from feataudit.sources import cells
from feataudit.sql.dialect import Dialect
from feataudit.sql.frame import Term
from feataudit.table import float32
from feataudit.text import hiding

ColumnType = Literal["number", "category", "date", "text", "other"]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: ColumnType
    """Whatever is correlated as a number is a `number`, yes/no text and ordinals included."""
    kind: Kind
    """Of `value`."""
    value: Term
    """The typed cell."""
    written: Term
    """As text."""
    number: Term | None = None
    widened: Term | None = None
    """For a 32-bit float, the double with the same decimal digits."""
    signed: bool = True
    """False where feataudit, not the user, chose which value counts as 1."""
    positive_description: str = ""
    """Where it is not `signed`, how outputs refer to the value that counts as 1."""
    levels: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """What the numbers 0, 1 and so on stand for, where each stands for one text."""
    note: str = ""
    """How it is counted, or why it is ignored."""
    doubt: str | None = None
    """Why its cells cannot be read without a guess."""
    odd_cell: str | None = None
    """A cell that raises that doubt."""
    odd_rows: int = 0
    """How many do."""
    trimmed: bool = False
    """Text whose outer spaces were the file's layout."""
    is_flag: bool = False
    """Text such as yes and no."""
    numerals: bool = False
    """Text that is all numbers, kept as written."""
    distinct: int = 0
    """Known for categories."""
    main_levels: float = 0.0
    """A category is as varied as one with this many levels of equal size."""

    @property
    def audited(self) -> bool:
        return self.type in ("number", "category")

    @property
    def spec_value(self) -> Term:
        """What the spec's own SQL sees under the column's name."""
        return self.widened or self.value

    def format_number(self, literal: str) -> str:
        """Return SQL for the number `literal`, to compare with `value`."""
        return float32.format_literal(literal) if self.widened else literal

    @property
    def measured(self) -> Term:
        """The number, or else the text."""
        return self.number or self.written

    @property
    def as_code(self) -> Term:
        """As text, with 12.0 as 12: whole numbers with a gap among them are often stored as floats."""
        if self.kind != "float":
            return self.written
        x = self.value.sql
        whole = f"CASE WHEN {x} % 1 = 0 THEN CAST(TRY_CAST({x} AS BIGINT) AS STRING) END"
        return Term.over(f"coalesce({whole}, {self.written.sql})", self.written, self.value)

    def numeric(self, purpose: str) -> Term:
        if self.number is None:
            cause = f"{purpose} needs numbers, and {self.name} is of type {self.type}."
            remedy = "If its values have an order, list them under `levels`; if they are numbers, set `type: number`."
            raise Misread(self.doubt or f"{cause} {remedy}")
        return self.number

    def present(self, dialect: Dialect) -> Term:
        """The measured value where it counts, else NULL."""
        term = self.measured
        return Term.over(dialect.finite(term.sql), term) if self.number and self.kind == "float" else term

    def is_one_of(self, values: Iterable[str], dialect: Dialect) -> Term:
        """Text is compared as written, numbers by value."""
        values = [text if self.kind == "text" and not self.trimmed else text.strip() for text in values]
        if self.numerals:  # a column of whole numbers with a gap is often written as 1.0 and 2.0
            wholes = [v for v in values if re.fullmatch(r"(0|-?[1-9][0-9]*)(\.0)?", v)]
            values += [hiding.like(v, v.removesuffix(".0") if "." in v else f"{v}.0") for v in wholes]
        if self.kind in ("float", "integer"):
            numbers = (v for v in values if re.fullmatch(cells.decimal("."), v) and not re.fullmatch(cells.PADDED, v))
            return self._among(self.value, numbers, self.format_number)
        if self.kind == "boolean":
            truths = {"TRUE": (*cells.YES, "1"), "FALSE": (*cells.NO, "0")}
            return self._among(self.value, (sql for sql in truths if any(v.lower() in truths[sql] for v in values)))
        as_written = self._among(self.written, values, dialect.text)
        if self.kind != "date":
            return as_written
        times = self._among(self.value, values, lambda v: dialect.instant(dialect.text(v)))
        return Term.over(f"({as_written.sql} OR coalesce({times.sql}, FALSE))", self.value, self.written, zoned=True)

    @staticmethod
    def _among(term: Term, values: Iterable[str], as_sql: Callable[[str], str] = str) -> Term:
        listed = list(values)
        return Term.over(f"({term.sql} IN {hiding.bracketed(listed, as_sql)})" if listed else "FALSE", term)
