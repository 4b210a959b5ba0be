"""Aggregates over rows, many to a scan."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from feataudit.engines.base import Dataset
from feataudit.errors import FeatauditError
from feataudit.sql.frame import Frame, Term, all_of


class Tally(NamedTuple):
    aggregate: str
    """With {0} for the term."""
    term: Term
    condition: Term | None = None

    @property
    def counted(self) -> Term:
        """The term where the condition holds, else NULL."""
        if self.condition is None:
            return self.term
        return Term.over(f"CASE WHEN {self.condition.sql} THEN {self.term.sql} END", self.term, self.condition)


def rows_where(*conditions: Term | None) -> Tally:
    return Tally("count({0})", Term("TRUE"), all_of(*conditions))


class SqlAggregate(NamedTuple):
    """One number from all the rows, as a spec or a plugin wrote it."""

    term: Term

    @property
    def sql(self) -> str:
        return f"CAST({self.term.sql} AS DOUBLE)"

    def inputs(self, frame: Frame) -> list[tuple[str, Term]]:
        """The columns to select for it, under their own names."""
        term = self.term
        return [(need.name, term._replace(sql=frame.dialect.name(need.name))) for need in term.needs]


Figure = Tally | SqlAggregate


class Counts(NamedTuple):
    dataset: Dataset
    frame: Frame

    def of(self, *figures: Figure) -> list[Any]:
        return self.dataset.cache.each(_count, figures, self.dataset, self.frame)

    def prefetch(self, wanted: Sequence[Sequence[Figure]]) -> None:
        """Count for many checks at once. A broken expression is left to fail in its own check."""
        with suppress(FeatauditError):
            self.of(*(figure for figures in wanted for figure in figures))
            return
        if len(wanted) > 1:
            self.prefetch(wanted[: len(wanted) // 2])
            self.prefetch(wanted[len(wanted) // 2 :])


def _count(figures: list[Figure], dataset: Dataset, frame: Frame) -> list[Any]:
    """All the figures of a column are in one query, so that it is read once."""
    by_column: dict[str, list[Figure]] = {}
    for figure in figures:
        needs = figure.term.needs or (figure.counted.needs if isinstance(figure, Tally) else ())
        by_column.setdefault(needs[-1].field or needs[-1].name if needs else "", []).append(figure)
    groups, most, found = list(by_column.values()), dataset.columns_at_once, dict[Figure, Any]()
    for start in range(0, len(groups), most):
        batch = [figure for group in groups[start : start + most] for figure in group]
        found.update(zip(batch, _in_one_query(batch, dataset, frame), strict=True))
    return [found[figure] for figure in figures]


def _in_one_query(figures: list[Figure], dataset: Dataset, frame: Frame) -> Sequence[Any]:
    columns, items = dict[str, Term](), list[str]()
    for index, figure in enumerate(figures):
        if isinstance(figure, Tally):
            columns[f"_tally{index}"] = figure.counted
            items.append(figure.aggregate.format(f"_tally{index}"))
        else:
            columns.update(figure.inputs(frame))
            items.append(figure.sql)
    # Beside count(*), the engine refuses what is no aggregate. Alone, that would give the first row's value.
    return dataset.query(f"SELECT {', '.join(items)}, count(*) FROM ({frame.select_as(columns.items())})")[0][:-1]
