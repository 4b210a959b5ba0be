"""A feature whose values track the target: along a line, in its order, or in any shape."""

from collections.abc import Iterator, Sequence
from functools import partial

from feataudit.measure import bucket_queries, queries
from feataudit.measure.classes import as_written
from feataudit.measure.leaks.signal import HANDFUL, NOTABLE, Kind, Signal, grade, is_sure
from feataudit.measure.links import Link, rounded
from feataudit.measure.measures import Measures
from feataudit.measure.methods.base import Method
from feataudit.measure.shapes import Shape, Shapes, rank_slope
from feataudit.sql.frame import ShownQuery, Term, is_present
from feataudit.stats.significance import SIGNIFICANT, two_of_all_choices
from feataudit.table.columns import Column

_WITHOUT_EXTREMES = 0.8
_MANY_ROWS = 1_000


def by_ranks(data: Measures, columns: Sequence[Column], limit: float) -> dict[Column, list[Signal]]:
    """The same under any method."""
    shapes = data.once(Shapes)
    links = shapes.rank_links([column for column in columns if column.audited])
    return {
        column: [*_of_link(data, column, links.get(column), shape, limit), *_of_shape(data, column, shape, limit)]
        for column, shape in zip(columns, shapes.of(columns), strict=True)
    }


def without_fillers(data: Measures, columns: Sequence[Column], limit: float) -> Iterator[Signal]:
    """A copy of the target whose gaps were filled with 0, or with the median, is one in all its other rows."""
    shapes, rests = data.once(Shapes), dict[Column, tuple[Column, float]]()
    for column, shape in zip(columns, shapes.of(columns), strict=True):
        if shape.filler and (filler := shapes.number_in(column, shape.filler)) is not None:
            number = f"CAST({column.measured.sql} AS DOUBLE)"
            term = Term.over(f"nullif({number}, CAST('{filler!r}' AS DOUBLE))", column.measured)
            rests[Column(column.name, "number", "float", term, term, number=term)] = column, filler
    for rest, signals in by_ranks(data, list(rests), limit).items():
        column, filler = rests[rest]
        own = (signal for signal in signals if signal.grade != "clear" and signal.kind != "shape")
        yield from (signal._replace(features=(column,), at_values=(as_written(column, filler),)) for signal in own)


def by_method(data: Measures, column: Column, limit: float) -> list[Signal]:
    """The audit's own link, where that is not Spearman's, and not one that a few far rows make."""
    link, shapes = data.links.get(column), data.once(Shapes)
    if data.method is shapes.ranks.method or not (link and link.r) or (link.signed and data.two_valued_target):
        return []
    signal = _plain(data, column, link, shapes.of([column])[0], limit, data.method)
    if signal.grade == "leak" and not data.method.ranked and not _holds_without_extremes(data, column, link, limit):
        return []
    return [signal]


def _holds_without_extremes(data: Measures, column: Column, link: Link, limit: float) -> bool:
    if not data.target.number or data.two_valued_target:
        return True
    if (data.once(Shapes).rank_links([column])[column].p or 0) > NOTABLE:
        return False
    target = data.target.present(data.frame.dialect)
    shared = data.frame.where(is_present(column.present(data.frame.dialect)))
    cut = min(HANDFUL, link.n // 10) / (link.n - 1)
    low, high = (f"CAST('{end!r}' AS DOUBLE)" for end in data.on(shared).scores.quantiles(target, [cut, 1 - cut]))
    inside = Term.over(f"CAST({target.sql} AS DOUBLE) BETWEEN {low} AND {high}", target)
    (rest,) = data.on(shared.where(inside)).to(data.target, [column])
    return rest.size > _WITHOUT_EXTREMES * limit and is_sure(data, rest.p or 0, link.n, link.n)


def _signal(
    data: Measures, column: Column, link: Link, shape: Shape, limit: float, kind: Kind, value: float, query: ShownQuery
) -> Signal:
    p = link.p or 0.0
    if 2 * shape.varied <= link.n:  # one value fills most of a side
        p = max(p, two_of_all_choices(shape.varied, link.n))
    if not column.number and shape.filled and link.n < _MANY_ROWS:  # its levels may hold a row or two each
        p = max(p, shape.filled.p)
    found = grade(data, abs(value), limit, p, link.n, shape.varied)
    return Signal((column,), kind, found, value, abs(value), link.n, shape.varied, p, query, link.statistic)


def _plain(data: Measures, column: Column, link: Link, shape: Shape, limit: float, method: Method) -> Signal:
    query = queries.link(data.frame, column, data.target, link, method)
    return _signal(data, column, link, shape, limit, "link", link.r or 0, query)


def _of_link(data: Measures, column: Column, link: Link | None, shape: Shape, limit: float) -> Iterator[Signal]:
    if link is None or link.r is None:
        return
    signal = partial(_signal, data, column, link, shape, limit)
    slope = partial(queries.rank_slope, frame=data.frame, a=column, target=data.target)
    if link.signed and data.two_valued_target:
        yield signal("auc", abs(rank_slope(link)), slope)
        return
    yield _plain(data, column, link, shape, limit, data.once(Shapes).ranks.method)
    if link.signed and _has_many_ties(data):
        yield signal("rank slope", abs(rank_slope(link)), slope)
    elif data.two_valued_target and (link.p or 0) < SIGNIFICANT:
        sides = {"x": column.present(data.frame.dialect), "y": data.target.present(data.frame.dialect)}
        if (value := shape.level_separation) is None:
            value = data.value(queries.level_separation(data.frame.select(**sides)))
        yield signal("auc", rounded(value), lambda show: queries.level_separation(show.select(data.frame, **sides)))


def _has_many_ties(data: Measures) -> bool:
    """They hold r down: with three equal grades, a perfect order gives 0.94."""
    rows = data.labelled_rows
    return data.correlations.ties([data.target])[0].pairs > 0.1 * rows * (rows - 1) / 2


def _of_shape(data: Measures, column: Column, shape: Shape, limit: float) -> Iterator[Signal]:
    for ratio in filter(None, dict.fromkeys([shape.whole, shape.filled])):
        query = partial(bucket_queries.ratio, data=data, column=column, ratio=ratio, with_gaps=ratio is shape.whole)
        found = grade(data, ratio.size, limit, ratio.p, ratio.n, ratio.varied)
        at_gaps = bool(shape.gaps and ratio is shape.whole and shape.gaps.size >= ratio.size - 0.01)
        yield Signal(
            (column,), "shape", found, ratio.size, ratio.size, ratio.n, ratio.varied, ratio.p, query, at_gaps=at_gaps
        )
