"""Queries that reproduce what is measured on a feature's buckets, for people to run. Either engine runs them."""

from feataudit.measure.measures import Measures
from feataudit.measure.methods.base import average_rank
from feataudit.measure.shapes import Ratio, Shapes
from feataudit.sql.frame import Shown, Term
from feataudit.stats.marks import Mark
from feataudit.table.columns import Column


def ratio(show: Shown, data: Measures, column: Column, ratio: Ratio, with_gaps: bool) -> str:
    rows = "labelled" if with_gaps else "labelled WHERE bucket > 0"
    if ratio.of_classes:
        groups = f"""cells AS (SELECT bucket, class, CAST(count(*) AS DOUBLE) AS n FROM {rows} GROUP BY bucket, class),
groups AS (SELECT sum(n) AS n, sum(n) - sum(n * n) / sum(n) AS within FROM cells GROUP BY bucket),
classes AS (SELECT sum(n) AS n FROM cells GROUP BY class),
whole AS (SELECT (sum(n) - sum(n * n) / sum(n)) / (sum(n) - 1) AS variance FROM classes)"""
    else:
        groups = f"""groups AS (SELECT count(*) AS n, count(*) * var_pop(place) AS within FROM {rows} GROUP BY bucket),
whole AS (SELECT var_samp(place) AS variance FROM {rows})"""
    return f"""{_labelled(show, data, column, ratio.buckets)}, {groups}
SELECT sqrt(greatest(0, 1 - sum(within) / (sum(n) - count(*)) / (SELECT variance FROM whole))) AS shape FROM groups"""


def mark(show: Shown, data: Measures, column: Column, mark: Mark) -> str:
    buckets, classes = (", ".join(map(str, codes)) for codes in (mark.buckets, mark.classes))
    marked = f"bucket NOT IN (0, {buckets})" if mark.inverted else f"bucket IN ({buckets})"
    share = f"avg(CAST(class IN ({classes}) AS DOUBLE))"
    return f"{_labelled(show, data, column)}\nSELECT {share} AS in_class FROM labelled WHERE {marked}"


def gap_separation(show: Shown, data: Measures, column: Column) -> str:
    shares = "SELECT avg(CAST(bucket = 0 AS DOUBLE)) AS missing FROM labelled GROUP BY class"
    return f"{_labelled(show, data, column)}\nSELECT max(missing) - min(missing) AS separation FROM ({shares})"


def split(show: Shown, data: Measures, column: Column, bucket: int) -> str:
    inside, rest = (f"avg(place) FILTER (WHERE bucket {test})" for test in (f"= {bucket}", f"NOT IN (0, {bucket})"))
    separation = f"greatest(-1, least(1, 2 * ({inside} - {rest}) / count(*)))"
    return f"{_labelled(show, data, column)}\nSELECT {separation} AS separation FROM labelled"


def _labelled(show: Shown, data: Measures, column: Column, buckets: int | None = None) -> str:
    """CTEs that end in the rows that have a target, each with its bucket, its class and its target's rank."""
    shapes, dialect = data.once(Shapes), data.frame.dialect
    if column.number:
        x = column.present(dialect)
        bucket = f"ceil(({average_rank('x', 'x IS NULL')}) * {buckets or shapes.buckets} / count(x) OVER ())"
    else:
        (coded,) = shapes.codes([column])
        x, bucket = coded.text, _by_size("x", len(coded.labels))
    y, classes = data.target.present(dialect), shapes.classes.response.classes
    rows = show.select(data.frame, x=x, y=y, c=classes.text if classes else Term("''"))
    return f"""WITH sized AS (
SELECT *, count(*) OVER (PARTITION BY x) AS x_rows, count(*) OVER (PARTITION BY c) AS c_rows FROM ({rows})
), coded AS (
SELECT y, CASE WHEN x IS NULL THEN 0 ELSE {bucket} END AS bucket,
       {_by_size("c", len(shapes.classes.labels))} AS class,
       {average_rank("y", "y IS NULL")} AS place
FROM sized
), labelled AS (SELECT * FROM coded WHERE y IS NOT NULL)"""


def _by_size(name: str, listed: int) -> str:
    """A text's place from the commonest. Those after the listed ones share the next."""
    return f"least(dense_rank() OVER (PARTITION BY {name} IS NULL ORDER BY {name}_rows DESC, {name}), {listed + 1})"
