"""The parts of a spec that say what to measure."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from feataudit import limits
from feataudit.documents.fields import Model, Number, PrivateText, PrivateTexts, Text, Texts
from feataudit.sources.kinds import SourceField
from feataudit.sources.options import Source
from feataudit.text.patterns import matching
from feataudit.text.words import fold


class Target(Model):
    """What the features are meant to predict."""

    column: Text
    """The target's column."""
    positive: Text | None = None
    """The class that counts as 1; every other class counts as 0."""


def _from_name(value: object) -> object:
    return {"column": value} if isinstance(value, str) else value


TargetField = Annotated[Target, BeforeValidator(_from_name, json_schema_input_type=Target | str)]


class ColumnOptions(Model):
    name: Annotated[Texts, Field(min_length=1)]
    """A column, a glob, or a list of either. Letter case and outer spaces do not count."""
    exclude: Texts = ()
    """Names or globs of columns that a glob in `name` is to leave out."""
    description: str | None = None
    """For the reader of the spec."""
    type: Literal["number", "category", "date"] | None = None
    """How to read the column. Default: as its cells show."""
    levels: Annotated[tuple[Text, ...], Field(min_length=2)] | None = None
    """An ordinal's values, low to high."""
    null_values: PrivateTexts = ()
    """Cells that mean "missing" in this column."""
    date_format: Text | None = None
    """A strptime format, such as %d/%m/%Y."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.levels and len(set(self.levels)) < len(self.levels):
            raise ValueError("levels lists a value twice. Remove one.")
        is_date = self.date_format or self.type == "date"
        if is_date and (self.levels or self.type not in (None, "date")):
            raise ValueError("a date takes date_format and an ordinal takes levels. Choose one.")
        return self

    @property
    def as_text(self) -> bool:
        return bool(self.levels or self.date_format or self.type in ("category", "date"))

    def covered(self, name: str, columns: Mapping[str, str]) -> list[str]:
        """The columns that one of its names stands for. `columns` is `by_folded`."""
        left_out = {fold(column) for pattern in self.exclude for column in matching(pattern, columns)}
        found = [name] if fold(name) in columns else matching(name, columns)
        return [column for column in found if fold(column) not in left_out]


DEFAULTS = ColumnOptions.model_construct(name=())
_SET_TOGETHER = (("type", "levels", "date_format"), ("null_values",))


def options_by_column(entries: Sequence[ColumnOptions], columns: Mapping[str, str]) -> dict[str, ColumnOptions]:
    """By folded name. Where entries differ, a column's own name wins over a glob, and then the later one."""
    found: dict[str, ColumnOptions] = {}
    named = [(name, entry) for entry in entries for name in entry.name]
    for name, entry in sorted(named, key=lambda item: fold(item[0]) in columns):
        keys = [key for keys in _SET_TOGETHER if entry.model_fields_set.intersection(keys) for key in keys]
        given = {key: getattr(entry, key) for key in keys}
        for column in map(fold, entry.covered(name, columns) if given else ()):
            found[column] = found.get(column, DEFAULTS).model_copy(update=given)
    return found


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if not all(low < high for low, high in pairwise(edges)):
        raise ValueError("each edge must be above the one before it.")
    return edges


Edges = Annotated[tuple[Number, ...], Field(min_length=2, max_length=limits.SEGMENTS + 1), AfterValidator(_rising)]


class SegmentOptions(Model):
    """Splits the rows by a column's values, or by one of `bins`, `quantiles` and `period`."""

    column: Text
    """The column to split by."""
    bins: Edges | None = None
    """Edges, low to high. A bin holds its upper edge and not its lower; `.inf` is allowed."""
    labels: tuple[Text, ...] | None = None
    """A name for each bin."""
    quantiles: Annotated[int, Field(ge=2, le=limits.SEGMENTS)] | None = None
    """This many bins of about equal size."""
    period: Literal["day", "week", "month", "quarter", "year"] | None = None
    """For a date column."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(way is not None for way in (self.bins, self.quantiles, self.period)) > 1:
            raise ValueError("give only one of bins, quantiles and period.")
        wanted = len(self.bins) - 1 if self.bins else self.quantiles
        if self.labels is not None and not len(self.labels) == len(set(self.labels)) == wanted:
            raise ValueError(f"give {wanted} different labels, one a bin." if wanted else "labels need bins.")
        return self


class TableOptions(Model):
    source: SourceField = Field(default_factory=Source)
    """The table: a path or glob relative to the spec, or a mapping."""
    target: TargetField | None = None
    """The column to predict, or a mapping with `column` and `positive`."""
    include: Texts = ()
    """Names or globs. If given, only these columns and the derived ones are features."""
    exclude: Texts = ()
    """Names or globs of columns that are not features."""
    derived: dict[Text, PrivateText] = Field(default_factory=dict)
    """New columns, as SQL expressions. One may use those above it."""
    segments: dict[Text, SegmentOptions] = Field(default_factory=dict)
    """Named ways to split the rows."""
