"""A feature whose gaps, or one of whose values, pick out a class or one end of the target."""

import math
from collections.abc import Iterator
from functools import partial

from feataudit.measure import bucket_queries
from feataudit.measure.classes import as_written
from feataudit.measure.leaks.signal import Signal, grade, is_sure
from feataudit.measure.links import rounded
from feataudit.measure.measures import Measures
from feataudit.measure.shapes import Shapes
from feataudit.stats import significance
from feataudit.stats.sketch import Value
from feataudit.table.columns import Column

_LEAST_SPLIT = 0.98  # an honest flag can come close, where the target falls into two groups


def by_marks(data: Measures, column: Column, limit: float) -> Iterator[Signal]:
    shape, rows = data.once(Shapes).of([column])[0], data.labelled_rows
    if mark := shape.mark:
        p = min(1.0, mark.tries * significance.more_common_p(mark.hits, mark.class_rows, mark.strays, mark.other_rows))
        marked, evidence = mark.hits + mark.strays, min(mark.class_rows, mark.other_rows)
        if p < significance.SIGNIFICANT:
            yield Signal(
                (column,),
                "mark",
                "leak" if mark.is_clear and is_sure(data, p, rows, evidence) else "near",
                value=mark.hits / marked,
                size=mark.separation,
                n=marked,
                evidence=evidence,
                p=p,
                query=partial(bucket_queries.mark, data=data, column=column, mark=mark),
                mark=mark,
                at_gaps=mark.buckets == (0,),
                at_values=tuple(value_in(data, column, bucket) for bucket in mark.buckets),
            )
    if shape.gaps and shape.gap_separation is not None:
        size, evidence, p = rounded(shape.gap_separation), shape.gaps.varied, shape.gaps.p
        query = partial(bucket_queries.gap_separation, data=data, column=column)
        found = grade(data, size, limit, p, rows, evidence)
        yield Signal((column,), "gaps", found, size, size, rows, evidence, p, query, at_gaps=True)
    if split := shape.split:
        value, evidence = rounded(split.separation), min(split.rows, split.other_rows)
        p = significance.normal_p(value * math.sqrt(3 / (1 / split.rows + 1 / split.other_rows)))
        if (found := grade(data, abs(value), max(limit, _LEAST_SPLIT), p, rows, evidence)) != "clear":
            yield Signal(
                (column,),
                "split",
                found,
                value=value,
                size=abs(value),
                n=split.rows,
                evidence=evidence,
                p=p,
                query=partial(bucket_queries.split, data=data, column=column, bucket=split.bucket),
                at_gaps=not split.bucket,
                at_values=(value_in(data, column, split.bucket),),
            )


def value_in(data: Measures, column: Column, bucket: int) -> Value | None:
    """Its commonest, as it is written. None for the gaps, and for a value too rare to be a knot."""
    shapes = data.once(Shapes)
    if not bucket:
        return None
    if not column.number:
        return shapes.codes([column])[0].labels[bucket - 1]
    number = shapes.number_in(column, bucket)
    return None if number is None else as_written(column, number)
