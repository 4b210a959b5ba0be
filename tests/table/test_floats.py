"""NaN is missing and -0.0 is 0, in every check and in every piece of SQL."""

import math

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

from tests.support import assert_sql_reproduces, audit, links, on, only

NAN = math.nan


@pytest.mark.parametrize("writer", ["pyarrow", "polars"])
@pytest.mark.parametrize("kind", [pa.float64(), pa.float32()], ids=str)
def test_nan_in_parquet_is_missing_everywhere(project, engine, writer, kind):
    table = pa.table({"x": pa.array([1, NAN, 2, NAN, NAN, 3], kind), "k": pa.array([5, NAN, 5, 5, 5, 5], kind)})
    path = project.write("t.parquet", table)
    if writer == "polars":
        pl.from_arrow(table).write_parquet(path)
    columns = [
        on("x", "not_null", "unique", {"accepted_range": {"max": 3}}, {"not_null": {"where": "k IS NOT NULL"}}),
        on("k", "not_constant"),
        on("filled", {"accepted_range": {"min": 0}}),
    ]
    query = {"sql": {"query": "SELECT * FROM data WHERE x IS NULL OR x > 100"}}
    report = audit(path, query, target=None, columns=columns, derived={"filled": "coalesce(x, -1)"}, options=engine)
    assert report.results.observed.tolist() == [3, 0, 0, 2, 1, 3, 3]
    assert_sql_reproduces(report.results, engine)
    assert only(audit({"path": path, "where": "x > 1"}, target=None, options=engine)).observed == 2


@pytest.mark.parametrize("reads", ["'t.parquet'", "read_parquet('t.parquet')"])
def test_nan_is_missing_in_a_query_source(project, reads):
    project.write("t.parquet", pa.table({"x": [1, NAN, 2, NAN]}))
    report = audit({"query": f"FROM {reads}"}, target=None, columns=[on("x", "not_null")])
    assert only(report).observed == 2
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_nan_label_is_no_class(project, as_frame):
    table = pa.table({"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 1, 1, NAN, NAN]})
    data = table if as_frame else project.write("t.parquet", table)
    found = links(audit(data, target={"column": "y", "positive": 1}))
    assert (found.n.x, found.r.x) == (4, pytest.approx(stats.spearmanr([1, 2, 3, 4], [0, 0, 1, 1])[0]))


def test_nan_is_no_segment_or_level_and_zero_has_one_spelling(project, engine):
    g = [0.0, -0.0, 0.0, 1.5, 1.5, 2.5, 2.5, NAN, NAN]
    path = project.write("t.parquet", pa.table({"g": g, "c": g, "y": [1, 2, 4, 3, 7, 8, 9, 5, 6]}))
    segments = {"g": {"column": "g"}, "negated": {"column": "negated"}}
    spec = {"segments": segments, "derived": {"negated": "-g"}, "columns": [on("c", type="category")]}
    report = audit(path, **spec, options=engine)
    assert list(zip(report.segments.segment, report.segments.n, strict=True)) == [
        *[("0.0", 3), ("1.5", 2), ("2.5", 2), ("(missing)", 2)],
        *[("-2.5", 2), ("-1.5", 2), ("0.0", 3), ("(missing)", 2)],
    ]
    ranks = stats.rankdata([1, 2, 4, 3, 7, 8, 9])
    assert links(report).n.c == 7
    assert links(report).p_value.c == pytest.approx(stats.f_oneway(ranks[:3], ranks[3:5], ranks[5:]).pvalue)


CLICKS = {"clicks": [5, 0, 3, 8], "views": [10, 0, 0, 10], "a, b": ["x", "y", "x", "é's"]}


@pytest.mark.parametrize(
    ("sql", "judged", "false"),
    [
        ("clicks / views >= 0.4", 3, 0),
        ("clicks / views <= 1 -- a rate", 3, 1),
        ("coalesce(100 * (clicks / views) - 1 >= 39, false)", 4, 1),
        ("coalesce(clicks / views, 0) BETWEEN 0 AND 1", 4, 1),
        ("ln(views - 1) > 2 AND \"a, b\" <> 'é''s'", 2, 1),
        ("greatest(sqrt(clicks - 4), 0) / 2 < 1", 4, 1),
        ("INTERVAL 1 DAY / (views + 1) > INTERVAL 3 HOUR", 4, 2),
    ],
)
def test_nan_that_an_expression_makes_is_missing(project, sql, judged, false):
    report = audit(project.write("t.csv", pd.DataFrame(CLICKS)), {"expression": {"sql": sql}}, target=None)
    assert (only(report).n, only(report).observed) == (judged, false)
    assert_sql_reproduces(report.results)


def test_so_it_is_in_a_where_a_derived_column_and_an_aggregate():
    checks = [
        {"row_count": {"min": 0, "where": "clicks / views > 0.6"}},
        {"aggregate": {"sql": "avg(CAST(high AS INT))", "min": 0}},
        {"aggregate": {"sql": "min(clicks / views) + count(clicks / views)", "min": 0}},
        {"aggregate": {"sql": "max(so_far)", "min": 0}},
    ]
    derived = {"high": "clicks / views > 0.6", "so_far": "count(clicks / views) OVER (ORDER BY clicks)"}
    report = audit(CLICKS, *checks, target=None, derived=derived)
    assert report.results.observed.tolist() == pytest.approx([2, 2 / 3, 3.5, 3])


def test_a_secret_in_such_an_expression_stays_hidden(project, monkeypatch):
    monkeypatch.setenv("LIMIT", "0.73519")
    project.write("t.csv", pd.DataFrame(CLICKS))
    project.spec({"source": "../t.csv", "checks": [{"expression": {"sql": "clicks / views < {{ env_var('LIMIT') }}"}}]})
    output = project.cli("run", "--debug", code=1) + project.all_output()
    assert ("73519" in output, "${LIMIT}" in output) == (False, True)
