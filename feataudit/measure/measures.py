"""All that a check can ask of one audit's table. Each answer is computed once, whoever asks first."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from feataudit.engines.cache import Cache
from feataudit.errors import FeatauditError
from feataudit.measure import methods, queries
from feataudit.measure.collinearity import Collinearity, collinearity
from feataudit.measure.correlation import Correlations
from feataudit.measure.links import Link
from feataudit.measure.methods.base import Method
from feataudit.measure.pairs import Families, Pairs, close_pairs
from feataudit.measure.profiles import Profiles
from feataudit.measure.trials import Trials
from feataudit.sources.options import Source
from feataudit.sql.frame import Frame, ShownQuery, Term, is_present
from feataudit.stats.significance import benjamini_hochberg
from feataudit.table.columns import Column
from feataudit.table.counts import Counts, Figure, Tally, rows_where
from feataudit.table.options import SegmentOptions
from feataudit.table.segments import Segmentation, split
from feataudit.table.table import Table
from feataudit.text.words import fold


class Keys(NamedTuple):
    """The different values of another table's column."""

    relation: str
    """Holds them as `k`, for queries on the audited table."""
    frame: Frame
    term: Term


class Measures:
    def __init__(
        self,
        table: Table,
        method: Method,
        keys_of: Callable[[Source, str, str | None], Keys],
        reference: Callable[[], Measures] | None = None,
    ) -> None:
        self._table, self._cache = table, Cache()
        self.keys_of = cache(keys_of)
        """Takes another table, its column, and the extended file that names it, if any."""
        self.reference = reference and cache(reference)
        """Opens the table to compare with, if the spec names one."""
        self._counts = Counts(table.dataset, table.frame)
        self._by_name = {fold(column.name): column for column in table.features}
        self.method, self.frame, self.rows = method, table.frame, table.rows
        self.has_target = table.target is not None
        self.all_features = table.features
        self.features = [column for column in table.features if column.audited]
        """Those that have correlations: not dates, free text and the like."""
        self.correlations = self.on(table.frame)

    def prepare(self) -> None:
        """Read the features and the target in one pass. Asked for one by one, each would take a scan."""
        columns = [*self.features, self.target] if self.has_target else self.features
        self.correlations.summaries([column for column in columns if column.number])

    def once[*Arguments, T](self, function: Callable[[Measures, *Arguments], T], *arguments: *Arguments) -> T:
        """`function(self, *arguments)`, computed once for this audit."""
        return self._cache.call(function, self, *arguments)

    # Columns

    @property
    def target(self) -> Column:
        assert self._table.target, "a spec whose checks need a target is refused without one"
        return self._table.target

    def column(self, name: str) -> Column:
        return self._table.column(name)

    def has_column(self, name: str) -> bool:
        return fold(name) in self._table.names

    def matching(self, globs: tuple[str, ...]) -> frozenset[str]:
        return self._cache.call(self._table.matching, globs)

    def feature(self, name: str) -> Column | None:
        return self._by_name.get(fold(name))

    def everything(self, for_spec_sql: bool = False) -> list[tuple[str, Term]]:
        """Every column, for a SELECT *. With `for_spec_sql`, each is as the spec's own SQL sees it."""
        return self._table.everything(for_spec_sql)

    # SQL

    def condition(self, sql: str, where: Term | None = None) -> Term:
        """A spec's `where`, vetted."""
        return self._cache.call(self._table.condition, sql, where)

    def is_boolean(self, term: Term) -> bool:
        return self._cache.call(self._table.is_boolean, term)

    def text_of(self, column: Column) -> Term:
        """Its cells as the source has them, whatever they are read as."""
        return self._table.keys(column.name)

    def fits(self, text: Term, pattern: str) -> Term:
        """Whether the whole text matches a spec's regular expression."""
        self._table.dataset.vet_regex(pattern)
        return Term.over(self.frame.dialect.matches(text.sql, pattern), text)

    def subquery(self, sql: str) -> Term:
        """A spec's SELECT over `data`, vetted and in brackets."""
        return self._table.query(sql)

    def refuse_hidden_overflow(self, select: str) -> None:
        self._table.refuse_hidden_overflow(select)

    def count(self, *tallies: Tally) -> list[int]:
        return self._counts.of(*tallies)

    def figures(self, frame: Frame, figures: Sequence[Figure]) -> list[float | None]:
        """In one scan of these rows. None for NULL and NaN."""
        found = Counts(self._table.dataset, frame).of(*figures)
        return [None if value is None or math.isnan(value) else value for value in found]

    def count_ahead(self, wanted: Sequence[Sequence[Figure]]) -> None:
        """Many checks' figures in one scan."""
        self._counts.prefetch(wanted)

    def value(self, sql: str) -> float:
        """The first cell of a query that is built on a frame."""
        return self._table.dataset.row(sql)[0]

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """The rows of a query that is built on a frame."""
        return self._table.dataset.cache.call(self._table.dataset.query, sql)

    def keep(self, select: str) -> str:
        """A query that is built on a frame, as a relation that the other table's queries can read too."""
        return self._table.dataset.cache.call(self._table.dataset.keep, select)

    def row_hashes(self, terms: Sequence[Term]) -> str:
        """A SELECT of `k` for each row, which is the same where the terms are."""
        return self._cache.call(self._table.dataset.row_hashes, self.frame, tuple(terms))

    # Links

    def on(self, frame: Frame, method: str | None = None) -> Correlations:
        """Some of the rows, by the audit's method unless another is named."""
        if not (rows := self._table.count(frame)):
            raise FeatauditError("`where` matches no row, so nothing was checked. Check the condition.")
        return Correlations(self._table.dataset, frame, rows, methods.named(method) if method else self.method)

    @cached_property
    def links(self) -> dict[Column, Link]:
        """Each audited feature's link to the target."""
        if not self.has_target:
            return {}
        return dict(zip(self.features, self.correlations.to(self.target, self.features), strict=True))

    def link_query(self, feature: Column) -> ShownQuery:
        return queries.link(self.frame, feature, self.target, self.links[feature], self.method)

    def require_a_link(self, links: Iterable[Link]) -> None:
        if all(link.r is None for link in links):
            raise FeatauditError(
                f"no feature has a defined link to {self.target.name}. Check that both are filled and vary."
            )

    @cached_property
    def adjusted(self) -> dict[Column, float]:
        """The links' p-values, after the Benjamini-Hochberg adjustment."""
        tested = {column: link.p for column, link in self.links.items() if link.p is not None}
        return dict(zip(tested, benjamini_hochberg(list(tested.values())), strict=True))

    @cached_property
    def present(self) -> dict[Column, int]:
        """The rows that count, for every feature."""
        numbers = [column for column in self.features if column.number]
        others = [column for column in self.all_features if not column.number]
        found = [summary.n for summary in self.correlations.summaries(numbers)]
        found += self.count(*(rows_where(is_present(column.value)) for column in others))
        return dict(zip([*numbers, *others], found, strict=True))

    def rows_of(self, feature: Column) -> int:
        """Those that it shares with the target, or with no target those that it has."""
        return link.n if (link := self.links.get(feature)) else self.present[feature]

    @cached_property
    def labelled_rows(self) -> int:
        """Those that have a target; with no target, all."""
        if not self.has_target:
            return self.rows
        if self.target.number:
            return self.correlations.summaries([self.target])[0].n
        return self.correlations.scores.levels([self.target.written], 1)[0].n

    def state(self, column: Column) -> str:
        """A feature's type, or `empty` or `constant`."""
        if not self.present[column]:
            return "empty"
        varies = self.correlations.summaries([column])[0].deviation if column.number else column.distinct != 1
        return column.type if varies else "constant"

    @cached_property
    def two_valued_target(self) -> bool:
        return self.target.number is not None and self.correlations.ties([self.target])[0].distinct == 2

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.correlations, self.present, self._table.target, self.links)

    # Features against each other

    def close_pairs(self, method: str | None, floor: float | None, min_rows: int, families: Families = ()) -> Pairs:
        rows = self.on(self.frame, method)
        return self._cache.call(close_pairs, rows, tuple(self.features), floor, min_rows, families)

    def collinearity(self, limit: float) -> Collinearity:
        return self._cache.call(collinearity, self.correlations, tuple(self.features), limit)

    # Segments and models

    def segmentation(self, name: str, frame: Frame, options: SegmentOptions | None = None) -> Segmentation:
        """By the spec's segments of this name, unless `options` are given."""
        return self._cache.call(split, self._table, frame, name, options or self._table.segments[name])

    def trials(self, frame: Frame, extra: Sequence[Column] = ()) -> Trials:
        columns = tuple(dict.fromkeys([*self.features, *extra]))
        classes = self.target.number is None or self.two_valued_target
        return self._cache.call(Trials, self._table, frame, columns, self.target, classes)
