"""Queries that reproduce a link from the source, for people to run. Either engine runs them."""

from feataudit.measure import links
from feataudit.measure.methods.base import Method, average_rank
from feataudit.sql.frame import Frame, Shown, ShownQuery, Term
from feataudit.table.columns import Column


def _shared(show: Shown, frame: Frame, a: Column, b: Column, key: Term | None = None) -> str:
    def side(column: Column) -> Term:
        term = column.present(frame.dialect)
        return Term.over(f"CAST({term.sql} AS DOUBLE)", term) if column.number and column.kind == "float" else term

    rows = show.select(frame, x=side(a), y=side(b), **({"segment": key} if key else {}))
    return f"WITH shared AS (\nSELECT * FROM ({rows})\nWHERE x IS NOT NULL AND y IS NOT NULL\n)"


def correlation(show: Shown, frame: Frame, a: Column, b: Column, method: Method, key: Term | None = None) -> str:
    """One row, or with `key` a row per segment."""
    return f"{_shared(show, frame, a, b, key)}, {method.query(by_segment=key is not None)}"


def link(frame: Frame, a: Column, b: Column, found: links.Link, method: Method) -> ShownQuery:
    """`method` says whether a correlation ratio was taken on ranks."""

    def query(show: Shown) -> str | None:
        if isinstance(found.statistic, Method):
            return correlation(show, frame, a, b, found.statistic)
        if found.r is None:
            return None
        if found.statistic is links.ETA:
            number, category = (a, b) if a.number else (b, a)
            return _correlation_ratio(_shared(show, frame, number, category), method)
        return _cramers_v(_shared(show, frame, a, b), found.statistic)

    return query


def _correlation_ratio(shared: str, method: Method) -> str:
    return f"""{shared}, scores AS (SELECT {method.score_sql("x")} AS x, y FROM shared),
groups AS (SELECT count(*) AS n, var_pop(x) AS within FROM scores GROUP BY y)
SELECT sqrt(greatest(0, 1 - sum(n * within) / (sum(n) - count(*)) / (SELECT var_samp(x) FROM scores))) AS r
FROM groups"""


def _cramers_v(shared: str, statistic: links.Statistic) -> str:
    if statistic is links.CRAMER:
        square = "(phi2 - chance) / least(a - a * a / (n - 1), b - b * b / (n - 1))"
    else:
        square = (
            f"CASE WHEN chance / greatest(a, b) > {links.CHANCE_MATTERS} "
            "THEN (phi2 - chance) / (greatest(a, b) - chance) ELSE phi2 / greatest(a, b) END,\n"
            f"CASE WHEN round(tau, 12) >= {links.NEAR_COPY} THEN tau ELSE 0 END"
        )
    return f"""{shared}, cells AS (SELECT x, y, CAST(count(*) AS DOUBLE) AS n FROM shared GROUP BY x, y),
margins AS (SELECT *, sum(n) OVER (PARTITION BY x) AS nx, sum(n) OVER (PARTITION BY y) AS ny FROM cells),
totals AS (
SELECT sum(n / nx * n / ny) - 1 AS phi2, sum(n) AS n, count(DISTINCT x) - 1 AS a, count(DISTINCT y) - 1 AS b,
       sum(n - n * n / ny) / (sum(n) - sum(n * nx) / sum(n)) AS x_left,
       sum(n - n * n / nx) / (sum(n) - sum(n * ny) / sum(n)) AS y_left FROM margins
), parts AS (
SELECT *, a * b / (n - 1) AS chance,
       CASE WHEN greatest(a, b) < n - 1
       THEN 1 - (n - 1) * greatest(x_left / (n - 1 - b), y_left / (n - 1 - a)) END AS tau FROM totals
)
SELECT sqrt(greatest(0, {square})) AS r FROM parts"""


def rank_slope(show: Shown, frame: Frame, a: Column, target: Column) -> str:
    """Against a two-valued target this is |2·AUC − 1|."""
    ranks = f"SELECT {average_rank('x')} AS x,\n       {average_rank('y')} AS y\nFROM shared"
    shared = _shared(show, frame, a, target)
    return f"{shared}, scores AS (\n{ranks}\n)\nSELECT abs(regr_slope(x, y)) AS slope FROM scores"


def level_separation(rows: str) -> str:
    """2·AUC − 1 of a category `x` against a two-valued `y`, in SQL that either engine runs.

    A row is scored by the rate among the other rows of its level, so that many small levels prove nothing.
    That puts each positive just under the negatives of its own level, and the last sum makes those pairs ties.
    """
    return f"""WITH cells AS (
SELECT x, y, CAST(count(*) AS DOUBLE) AS n FROM ({rows}) WHERE x IS NOT NULL AND y IS NOT NULL GROUP BY x, y
), marked AS (SELECT x, n, CAST(y = (SELECT max(y) FROM cells) AS INTEGER) AS hit FROM cells),
levels AS (SELECT *, sum(n) OVER (PARTITION BY x) AS size, sum(n * hit) OVER (PARTITION BY x) AS hits FROM marked),
scores AS (
SELECT coalesce((hits - hit) / nullif(size - 1, 0), (SELECT sum(n * hit) / sum(n) FROM marked)) AS score,
       sum(n * hit) AS up, sum(n - n * hit) AS down, sum(n * hit * (size - hits)) AS own FROM levels GROUP BY 1
), ordered AS (SELECT *, sum(down) OVER (ORDER BY score) - down / 2 AS below FROM scores)
SELECT greatest(0, (2 * sum(up * below) + sum(own)) / nullif(sum(up) * sum(down), 0) - 1) AS separation FROM ordered"""


def shared_values(rows: str) -> str:
    """For the commonest values of `x` that several rows share: each with its rows, and the mean and variance of `y`."""
    return f"""SELECT x, count(*) AS n, avg(y) AS mean, var_samp(y) AS variance
FROM ({rows}) WHERE x IS NOT NULL AND y IS NOT NULL GROUP BY x HAVING count(*) > 1 ORDER BY n DESC, x LIMIT 1000"""


def agreement(rows: str) -> str:
    """The size of the correlation between those values and their means, by rows."""
    return f"""WITH groups AS ({shared_values(rows)}),
centred AS (
SELECT n, x - sum(n * x) OVER () / sum(n) OVER () AS x, mean - sum(n * mean) OVER () / sum(n) OVER () AS y FROM groups
)
SELECT abs(sum(n * x * y)) / sqrt(sum(n * x * x) * sum(n * y * y)) AS r FROM centred"""


def distinct_keys(rows: str) -> str:
    return f"SELECT DISTINCT k FROM ({rows}) WHERE k IS NOT NULL"
