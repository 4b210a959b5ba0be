"""Spark runs with ANSI mode off, where an overflow gives no error of its own."""

import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import audit, on, only

pytestmark = pytest.mark.full
ON_SPARK = {"target": None, "options": {"engine": "spark"}}


@pytest.mark.parametrize("extra", ["", ", 1 / b AS q", ", CAST(t AS INT) AS q"])
def test_overflow_in_a_source_query_is_an_error(spark, extra):
    query = f"SELECT a + a AS x{extra} FROM VALUES (1, 0, 'x'), ({{}}, 1, '1') AS rows(a, b, t)"
    check = {"aggregate": {"sql": "max(x)", "min": 0}}
    assert only(audit({"query": query.format(10**9)}, check, **ON_SPARK)).observed == 2 * 10**9
    with pytest.raises(FeatauditError, match="the query: in some rows a value is too large"):
        audit({"query": query.format(2 * 10**9)}, check, **ON_SPARK)


@pytest.mark.parametrize(
    "sql",
    [
        "1 / b + a * a",
        "a DIV b + a % b + pmod(a, b) + a * a",
        "CAST(t AS BIGINT) * a",
        "year(to_date(day)) + CAST(t AS DOUBLE) + a * a",
    ],
)
def test_overflow_after_an_invalid_row_is_an_error(spark, project, sql):
    table = pd.DataFrame(
        {"a": [1, 2, 2**32], "b": [0, 1, 1], "t": ["x", "1", f"{2**32}.5"], "day": ["x", "2026", "2026"]}
    )
    columns = [on("x", "not_null"), on(["t", "day"], type="category")]
    spec = {"derived": {"x": sql}, "columns": columns, **ON_SPARK}
    assert only(audit(project.write("small.parquet", table.head(2)), **spec)).observed == 1
    with pytest.raises(FeatauditError, match="derived column 'x': in some rows it is too large"):
        audit(project.write("large.csv", table), **spec)


def test_sql_that_cannot_be_checked_for_overflow_is_an_error(spark, project):
    path = project.write("t.parquet", pd.DataFrame({"a": [5, 6]}))
    checks = [{"expression": {"sql": sql}} for sql in ("coalesce(array(1)[a], 0) < a * a", "array(1)[a] IS NULL")]
    report = audit(path, *checks, **ON_SPARK)
    assert report.results.status.tolist() == ["error", "pass"]
    assert "cannot be checked for overflow" in report.results.message[0]
