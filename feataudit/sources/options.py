"""The part of a spec's `source` that every kind shares: which rows to take, and how to read their cells."""

import codecs
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from feataudit.documents.fields import Model, PrivateText, PrivateTexts, Text
from feataudit.errors import FeatauditError
from feataudit.sources.cells import DECIMAL_BESIDE
from feataudit.sources.locations import Home, Location
from feataudit.text.hiding import shown

_HOW_CELLS_ARE_READ = ("encoding", "delimiter", "decimal", "thousands", "header", "header_rows", "null_values")


class Source(Model):
    """How to read a table. Each kind of source adds the keys that say where it is."""

    where: PrivateText | None = None
    """Audit only the rows that meet this SQL condition."""
    encoding: Text = "utf-8"
    """Any Python codec, such as cp1252 or utf-16."""
    delimiter: Text | None = None
    """The character between cells. Default: a comma, semicolon, tab, bar or run of spaces, whichever fits."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Default: the one that the cells show."""
    thousands: Literal[",", ".", " ", "'", "’"] | None = None
    """The mark between groups of digits."""
    skip_rows: Annotated[int, Field(ge=0)] | None = None
    """The number of lines above the header."""
    header: bool | None = None
    """Whether the file names its columns. Default: it does, and a first line that looks like data is an error."""
    header_rows: Annotated[int, Field(ge=1)] = 1
    """The rows of the header. The first names the columns; the others, such as units, are skipped."""
    skip_footer: Annotated[int, Field(ge=0)] | None = None
    """The number of filled lines under the table, such as totals and notes. With 0, every line counts as data."""
    sheet: PrivateText | None = None
    """The sheet of a workbook."""
    null_values: PrivateTexts = ()
    """Cells that mean "missing" in every column."""
    timeout: Annotated[float, Field(gt=0, le=86_400)] | None = None
    """The seconds for which a server may send nothing. Default: 60, and 600 for a database's first rows."""

    @field_validator("encoding")
    @classmethod
    def _known_codec(cls, name: str) -> str:
        try:
            "".encode(name)
            return codecs.lookup(name).name
        except LookupError, ValueError:
            raise ValueError(f"'{name}' is not a text encoding. Try utf-8, cp1252 or utf-16.") from None

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        text = "\t" if text in ("\\t", "tab") else text
        if text is not None and (len(text) != 1 or text in '"\r\n\0'):
            raise ValueError("must be one character, such as ';' or \"\\t\".")
        return text

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.header is False and self.header_rows > 1:
            raise ValueError("header_rows needs a header. For lines above the data, set skip_rows.")
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("decimal and thousands must be different marks.")
        return self

    @property
    def decimal_mark(self) -> str | None:
        return self.decimal or DECIMAL_BESIDE.get(self.thousands or "")

    @property
    def label(self) -> str:
        """What messages call it: the value of its kind's first key, with no secret in it."""
        return next((shown(value) for key, value in self if key not in Source.model_fields), "the data")

    @property
    def has_header_line(self) -> bool:
        return False

    def locate(self, home: Home) -> Location:
        """What an engine is to read."""
        raise FeatauditError("a source needs a path, or a mapping with table, query, iceberg or dbt_model.")

    def identity(self, home: Home) -> Hashable:
        """Specs whose sources have the same identity share one read."""
        return self.model_copy(update={"where": None}), home.folder

    def beside(self, audited: Source) -> Source:
        """This source as a second table of the audit of another."""
        return self

    @property
    def is_bare(self) -> bool:
        """Whether it does not say where its table is."""
        return type(self) is Source

    def read_like(self, audited: Source) -> Source:
        """This source as the reference of another: its cells are read alike, unless it says otherwise."""
        inherited = {key: getattr(audited, key) for key in _HOW_CELLS_ARE_READ if key not in self.model_fields_set}
        return self.model_copy(update=inherited)

    def options_only(self) -> Source:
        """For data that stands in for it."""
        return Source.model_construct(**{name: getattr(self, name) for name in Source.model_fields})


@dataclass(frozen=True, eq=False)
class Request:
    """All that decides what an engine reads."""

    source: Source
    location: Location
    as_text: frozenset[str] = frozenset()
    """Folded names or globs of the columns whose cells are wanted as written."""
    needed: Callable[[Sequence[str]], set[str]] | None = None
    """From the header: the folded names of the columns that will be used. A remote table sends no others."""
