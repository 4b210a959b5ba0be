"""What a check is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import model_validator

from feataudit.advice.rules import Rules, Verdict
from feataudit.baseline.commands import Commands
from feataudit.baseline.entries import Baseline, Entry, Key, KnownFeature, Relink
from feataudit.documents.fields import Fraction, Model, PrivateText, Text, Texts
from feataudit.errors import FeatauditError
from feataudit.measure.links import Link
from feataudit.measure.measures import Measures
from feataudit.measure.pair_links import PairLinks
from feataudit.results import Coefficient, Concern, State, Status
from feataudit.results.charts import Trend
from feataudit.sources.options import Source
from feataudit.sql.frame import Frame, ShownQuery, Term
from feataudit.stats import Array
from feataudit.table.columns import Column
from feataudit.table.counts import Figure, SqlAggregate


class Bands(Model):
    """Where weak ends and strong begins."""

    moderate: Fraction = 0.4
    """The least |r| that is moderate."""
    strong: Fraction = 0.7
    """The least |r| that is strong."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.moderate > self.strong:
            raise ValueError("moderate must not be above strong.")
        return self

    def strength(self, r: float) -> str:
        return "strong" if abs(r) >= self.strong else "moderate" if abs(r) >= self.moderate else "weak"


@dataclass(slots=True)
class Finding:
    status: Status
    """`fail` is lowered to `warn` later, where the check's severity says so."""
    message: str
    remedy: str | None = None
    _: KW_ONLY
    features: tuple[str, ...] = ()
    about: str | None = None
    """Tells it from the check's other findings, where no feature does."""
    kind: str | None = None
    then_and_now: tuple[float, float] | None = None
    observed: float | None = None
    expected: str | None = None
    p_value: float | None = None
    n: int | None = None
    state: State | None = None
    sql: ShownQuery | None = None
    failing_rows: Callable[[], str] | None = None
    """Builds a query for them, on the running engine."""
    notice: str | None = None
    entry: Entry | None = None
    """The baseline's entry for it, which `feataudit baseline` writes or clears."""
    also: Sequence[KnownFeature | Relink] = ()
    """What else changes in the baseline when it is accepted."""
    depends_on: Sequence[Key] = ()
    """The entries of other columns that it rests on: accepting a finding on one of them settles it too."""
    alters_links: bool = False
    """Whether the anomaly has changed its column's correlations."""
    coefficients: Sequence[Coefficient] = ()
    trend: Trend | None = None
    crowd: Mapping[str, Array] | None = None
    """Where it stands for many pairs: the fields of their results that differ."""


def all_given[Item](found: Iterable[Item], kind: type[Item]) -> Iterator[Item]:
    """What a check yields or returns. A function that yields drops what it returns, which may be a failure."""

    def whole() -> Iterator[Item]:
        if (yield from found) is not None:  # type: ignore[func-returns-value]
            raise TypeError(f"a method that yields cannot also return a value. Yield each {kind.__name__}")

    for item in whole():
        if not isinstance(item, kind):
            raise TypeError(f"it gave a {type(item).__name__} in place of {kind.__name__}")
        yield item


def verdict(passed: bool) -> Status:
    return "pass" if passed else "fail"


@dataclass(frozen=True)
class Context:
    """All that one check sees."""

    data: Measures
    bands: Bands
    baseline: Baseline | None
    commands: Commands
    all_pairs: bool
    now: datetime
    planned: Planned
    advice: Mapping[str, Verdict]
    """By feature. It rests on what the checks' `advise` gives, so there it is still empty."""

    # These, and `now`, are public: docs/plugins.md

    @property
    def rows(self) -> int:
        """Of the whole table."""
        return self.data.rows

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.data.all_features]

    @property
    def numbers(self) -> list[str]:
        """The features that are numbers in SQL."""
        return [column.name for column in self.data.features if column.kind in ("float", "integer")]

    @property
    def links(self) -> dict[str, Link]:
        """Each audited feature's link to the target."""
        if not self.data.has_target:
            raise FeatauditError(f"{self.planned.type} needs a target. Add `target:` to the spec.")
        return {column.name: link for column, link in self.data.links.items()}

    @property
    def column(self) -> Column:
        return self.data.column(self.planned.column)

    def quote(self, name: str) -> str:
        """A column's name in the engine's SQL."""
        return self.data.frame.dialect.name(name)

    def aggregate(self, sql: str) -> float | None:
        """A SQL aggregate over the rows that meet the check's `where`. None for NULL and NaN."""
        return self.aggregates({sql: sql})[sql]

    def aggregates[Key](self, sqls: Mapping[Key, str]) -> dict[Key, float | None]:
        """Many in one scan, under the same keys."""
        self.data.on(self.frame)  # which refuses a `where` that leaves no row
        figures = [SqlAggregate(self.data.condition(sql, self.condition)) for sql in sqls.values()]
        return dict(zip(sqls, self.data.figures(self.frame, figures), strict=True))

    def matching(self, globs: Iterable[str]) -> frozenset[str]:
        """The names of the columns that any of these names or globs stands for."""
        return self.data.matching(tuple(globs))

    # The rest is for the built-in checks

    @property
    def condition(self) -> Term | None:
        check = self.planned.check
        return self.data.condition(check.where) if isinstance(check, Filtered) and check.where else None

    @property
    def frame(self) -> Frame:
        """The rows that meet the check's `where`."""
        return self.data.frame.where(self.condition)

    def require_a_feature_beyond(self, allow: Iterable[str]) -> None:
        if (allowed := self.matching(allow)) and allowed.issuperset(self.features):
            raise FeatauditError("every feature is on `allow`, so none was judged. Shorten the list.")

    def failing(self, condition: Term) -> Callable[[], str]:
        """For `Finding.failing_rows`."""
        return lambda: self.frame.where(condition).select_as(self.data.everything())

    def measurable(self, column: Column) -> Column:
        if not column.audited:
            remedy = "Set its `type`, or derive a number from it."
            raise FeatauditError(column.doubt or f"{column.name} is {column.note}, so it has no correlation. {remedy}")
        return column


Refers = Literal["column", "columns", "segments", "query", "expression", "regex"]
"""On an argument's type, it has the argument checked against the rest of the spec, or against the source."""
ColumnNames = Annotated[Texts, "column"]
ColumnGlobs = Annotated[Texts, "columns"]
"""Names or globs, for `Context.matching`."""


class Reference(NamedTuple):
    key: str
    name: str
    kind: Refers


def _texts_in(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [text for item in value or () for text in _texts_in(item)]


class Check(Model):
    severity: Literal["error", "warn"] = "error"
    """`warn` reports a failure without failing the build."""
    name: Text | None = None
    """Replaces the check's type in result ids."""
    tags: Texts = ()
    """For `--select tag:NAME`."""

    concern: ClassVar[Concern] = "rule"
    """Orders its findings among the others, and says which they can explain."""
    uses_target: ClassVar[bool] = False
    uses_shapes: ClassVar[bool] = False
    uses_baseline: ClassVar[bool] = False
    only_first_advises: ClassVar[bool] = False
    """Whether the advice goes by a spec's first check of this type alone."""
    accepts: ClassVar[bool] = False
    """Whether `feataudit baseline` records its findings."""
    sections: ClassVar[tuple[str, ...]] = ()
    """Those of the baseline that hold the measurements that it compares with."""
    accepted_by_name: ClassVar[bool] = False
    """Whether it does so only with `--refresh`, or where `--select` names the check or the finding."""
    outranks: ClassVar[bool] = False
    """Whether its findings, until they are accepted, keep other checks' from replacing the same entry."""
    on_columns_too: ClassVar[bool] = False
    """For a table check that may also stand under one column."""
    needs_reference: ClassVar[bool] = False
    load_error: ClassVar[str | None] = None
    """Where it only stands in for a plugin that could not be built."""
    known_by: ClassVar[tuple[str, ...]] = ()
    """What it is about, besides `where`. With no `name`, it replaces only an inherited check with the same."""

    @property
    def needs_target(self) -> bool:
        return self.uses_target

    @property
    def advises(self) -> bool:
        return type(self).advise is not Check.advise

    @property
    def limit_on_pairs(self) -> tuple[str | None, float] | None:
        """Its own method if it has one, and the |r| that a heatmap is to be marked by."""
        return None

    def references(self) -> Iterator[Reference]:
        for key, field in type(self).model_fields.items():
            for kind in (mark for mark in field.metadata if mark in get_args(Refers)):
                yield from (Reference(field.alias or key, name, kind) for name in _texts_in(getattr(self, key)))

    def other_sources(self) -> list[Source]:
        """The tables that it reads besides the audited one. The connection can open no others."""
        return [value for _, value in self if isinstance(value, Source)]

    def counts(self, ctx: Context) -> Sequence[Figure]:
        """What it will count, so that checks can share one scan."""
        return []

    def measure_ahead(self, ctx: Context, columns: Sequence[Column]) -> None:
        """Under a glob or a list: ask for all its columns' measures at once, so that each is then known."""

    def advise(self, ctx: Context, rules: Rules) -> None:
        """Its part in the recommended drops."""

    def pairs(self, ctx: Context) -> PairLinks | None:
        """The pairs to store in `correlations`."""
        return None

    def to_accept(self, ctx: Context) -> Iterable[Finding]:
        """Its findings, for `feataudit baseline`."""
        return self.judge(ctx)

    def watched(self, ctx: Context) -> list[Entry]:
        """What a baseline should remember besides the findings."""
        return []

    def judge(self, ctx: Context) -> Iterable[Finding]:
        """Its findings. With none, it passes."""
        raise NotImplementedError("a check needs a method judge(self, ctx)")


class Filtered(Check):
    """A check that takes `where`."""

    where: Annotated[PrivateText | None, "expression"] = None
    """Check only the rows that meet this SQL condition."""


class ColumnCheck(Filtered):
    """A check that stands under an entry of `columns`."""

    reads_text: ClassVar[bool] = False
    """Whether it needs the cells as the source has them."""


@dataclass
class Planned:
    """A check in its place in a spec."""

    id: str
    type: str
    check: Check
    column: str = ""
    line: int | None = None
    file: str | None = None
    """Where it is inherited."""
    segmentation: str | None = None
    """The segments that it goes by."""
    group: str | None = None
    """Where a glob or a list gave it its column, the id of the check as it is written."""
    glob: str | None = None
    """The one that matched its column."""
    first_id: str | None = None
    """Under a glob or a list, its id without the #2 that an overlap may add."""
    replaces: str | None = None
    """The file and line of an inherited check."""

    @property
    def check_id(self) -> str:
        return self.group or self.id

    @property
    def labels(self) -> list[str]:
        """What a selector may call it, as the next."""
        return [label for label in (self.id, self.first_id, self.type, self.check.name, self.column) if label]

    @property
    def tags(self) -> list[str]:
        return [f"tag:{tag}" for tag in self.check.tags]
