"""Splits the rows into labelled segments, with each one's size and target mean."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from feataudit import limits
from feataudit.errors import FeatauditError, Misread
from feataudit.results import Segment
from feataudit.sql.dialect import Dialect
from feataudit.sql.frame import Frame, Term
from feataudit.table.columns import Column
from feataudit.table.options import SegmentOptions
from feataudit.table.rare_values import is_rare, map_without_literals
from feataudit.table.table import Table
from feataudit.text import words
from feataudit.text.redaction import mark_private

MISSING, OUTSIDE = "(missing)", "(outside the bins)"
_MIN_ROWS_PER_CONSOLE_MEAN = 3  # A mean of fewer rows gives their values away.


@dataclass
class Segmentation:
    key: Term
    """Each row's label."""
    segments: list[Segment]
    ordered: bool
    """Whether the segments, but for the missing and the outside one, run from low to high."""
    target_counts: dict[str, int]
    """The rows that have a target, by label."""
    rare_values: dict[str, str]
    """The value that each placeholder label stands for. `key` and `segments` have the placeholders."""

    @property
    def shown(self) -> list[Segment]:
        """The segments as files have them."""
        return [segment if self.is_mean_public(segment.segment) else _drop_mean(segment) for segment in self.segments]

    @property
    def unredacted(self) -> list[Segment]:
        """The segments as the console and the Python API have them."""
        segments = (s if self._is_mean_on_console(s.segment) else _drop_mean(s) for s in self.segments)
        return [replace(s, segment=self.rare_values.get(s.segment, s.segment)) for s in segments]

    def is_mean_public(self, label: str) -> bool:
        return self.target_counts.get(label, 0) >= limits.MIN_ROWS_PER_VALUE

    def format_label(self, label: str) -> str:
        """Return `label` for a message. On the console, a placeholder reads as its value."""
        return mark_private(self.rare_values[label], label) if label in self.rare_values else label

    def format_mean(self, label: str, mean: float) -> str:
        """Return a segment's `mean` for a message, where it has enough rows."""
        if self.is_mean_public(label):
            return words.number(mean)
        omitted = "too few rows to show"
        return mark_private(words.number(mean), omitted) if self._is_mean_on_console(label) else omitted

    def _is_mean_on_console(self, label: str) -> bool:
        return self.target_counts.get(label, 0) >= _MIN_ROWS_PER_CONSOLE_MEAN


def _drop_mean(segment: Segment) -> Segment:
    return replace(segment, target_mean=None)


def split(table: Table, frame: Frame, name: str, options: SegmentOptions) -> Segmentation:
    column, dialect = table.column(options.column), table.dialect
    labels: list[str] = []
    order = column.number or column.value
    if options.bins or options.quantiles:
        label, labels = _bins(table, frame, column, options)
    elif options.period:
        label = _period(column, options.period)
    elif column.kind == "date":
        in_utc = f"replace(CAST({column.value.sql} AS STRING), '+00', '')"
        label = Term.over(f"replace({in_utc}, ' 00:00:00', '')", column.value)
    else:
        label = column.written
    key = Term.over(f"coalesce({label.sql}, {dialect.text(MISSING)})", label)

    target = table.target.present(dialect) if table.target and table.target.number else Term("NULL")
    rows = frame.select(label=key, position=order, target=target)
    found = table.dataset.query(
        f"SELECT label, count(*), avg(CAST(target AS DOUBLE)), count(target) FROM ({rows}) GROUP BY label "
        f"ORDER BY min(position), label LIMIT {limits.SEGMENTS + 3}"
    )
    segments = {label: Segment(name, label, 0, None) for label in labels}
    segments |= {row[0]: Segment(name, *row[:3]) for row in found}
    rest = [segments.pop(label) for label in (OUTSIDE, MISSING) if label in segments]
    if len(segments) > limits.SEGMENTS:
        raise FeatauditError(
            f"{column.name} splits into more than {limits.SEGMENTS:,} segments. Use bins, quantiles or a longer period."
        )
    ordered = column.kind == "date" or (column.number is not None and column.signed)
    target_counts = {row[0]: row[3] for row in found}
    segmentation = Segmentation(key, [*segments.values(), *rest], ordered, target_counts, {})
    is_ordinal = bool(column.levels) and column.signed
    if options.bins or options.quantiles or options.period or is_ordinal:  # The labels are not cells of the data.
        return segmentation
    return _replace_rare_labels(segmentation, dialect)


def _replace_rare_labels(segmentation: Segmentation, dialect: Dialect) -> Segmentation:
    """Give each segment of a rare value a placeholder as its label. It stays a segment of its own."""
    segments = segmentation.segments
    rare = [
        segment.segment for segment in segments if segment.segment != MISSING and is_rare(segment.segment, segment.n)
    ]
    if not rare:
        return segmentation
    placeholders = {value: f"(rare value {number})" for number, value in enumerate(rare, 1)}
    key = segmentation.key
    mapped = map_without_literals(key.sql, placeholders, segmentation.target_counts, dialect)
    return Segmentation(
        key=Term.over(f"coalesce({mapped}, {key.sql})", key),
        segments=[replace(segment, segment=placeholders.get(segment.segment, segment.segment)) for segment in segments],
        ordered=segmentation.ordered,
        target_counts={placeholders.get(label, label): count for label, count in segmentation.target_counts.items()},
        rare_values={placeholder: value for value, placeholder in placeholders.items()},
    )


def _bins(table: Table, frame: Frame, column: Column, options: SegmentOptions) -> tuple[Term, list[str]]:
    number, dialect = column.numeric("binning"), table.dialect
    edges = list(options.bins or ())
    if options.quantiles:
        levels = [i / options.quantiles for i in range(options.quantiles + 1)]
        scores = table.dataset.scores(frame, table.count(frame), ranked=True)
        edges = sorted(set(scores.quantiles(column.present(dialect), levels)))
        if len(edges) < 2 or (options.labels and len(edges) < len(levels)):
            raise FeatauditError(f"{column.name} has too few different values for those quantiles. Give `bins`.")
    digits = next(d for d in (6, 9, 12, 17) if len({f"{edge:.{d}g}" for edge in edges}) == len(edges))
    texts = [f"{float(f'{edge:.{digits}g}')!r}".removesuffix(".0") for edge in edges]
    if options.quantiles:  # The outer edges would be the values of two rows.
        texts[0] = "min"
        texts[-1] = "max"
    labels = [f"({low}, {high}]" for low, high in pairwise(texts)]
    x, bounds = number.sql, [column.format_number(dialect.number(edge)) for edge in edges]
    below = f"WHEN {x} <= {bounds[0]} THEN {dialect.text(OUTSIDE)}"
    if options.quantiles:  # the lowest value belongs to the first bin
        x = f"CAST({x} AS DOUBLE)"
        bounds = [f"CAST('{edge!r}' AS DOUBLE)" for edge in (*edges[:-1], math.inf)]
        below = f"WHEN abs({x}) = {dialect.number(math.inf)} THEN {dialect.text(OUTSIDE)}"
        labels[0] = "[" + labels[0][1:]
    labels = list(options.labels or labels)
    uppers = zip(bounds[1:], labels, strict=True)
    inside = " ".join(f"WHEN {x} <= {upper} THEN {dialect.text(label)}" for upper, label in uppers)
    return Term.over(f"CASE {below} {inside} WHEN {x} IS NOT NULL THEN {dialect.text(OUTSIDE)} END", number), labels


def _period(column: Column, period: str) -> Term:
    if column.kind != "date":
        raise Misread(
            column.doubt or f"`period` needs dates, and {column.name} has none. Set its `type: date` or `date_format`."
        )
    date = column.value.sql
    start = f"CAST(date_trunc('{period}', {date}) AS STRING)"
    label = f"substr({start}, 1, { ({'year': 4, 'quarter': 4, 'month': 7}.get(period, 10)) })"
    return Term.over(f"{label} || '-Q' || quarter({date})" if period == "quarter" else label, column.value)
