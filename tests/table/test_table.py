from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError
from feataudit.engines.duckdb.session import Session
from tests.support import assert_sql_reproduces, audit, links, on, only, reference


def test_derived_columns_chain_and_count_what_cannot_be_computed(project):
    table = pd.DataFrame({"a": [4, 9, 1, 8, 6, 3], "b": [2, 0, 4, 1, 3, 5], "y": [1, 2, 3, 4, 6, 5]})
    derived = {"ratio": "a / b", "log": "ln(ratio - 1) -- a comment", "rest": "a % b", "big": "a > 4"}
    report = audit(
        project.write("t.csv", table),
        method="pearson",
        derived=derived,
        columns=[on("log", {"correlation": {"min_abs": 0}})],
    )
    with np.errstate(all="ignore"):
        assert only(report).observed == pytest.approx(reference(np.log(table.a / table.b - 1), table.y, "pearson")[0])
    assert report.features.set_index("feature").missing.to_dict() == {
        "a": 0,
        "b": 0,
        "ratio": 1,
        "log": 3,
        "rest": 1,
        "big": 0,
    }
    assert any(notice.startswith("log: no value in 3 rows") for notice in report.notices)
    assert_sql_reproduces(report.results)


def test_narrow_integers_do_not_overflow_in_a_derived_column():
    table = pd.DataFrame(
        {"a": np.array([50_000, 60_000, 70_000], "i4"), "b": np.array([3, 2, 1], "u1"), "y": [1, 2, 3]}
    )
    assert links(audit(table, derived={"square": "a * a", "less": "b - b * b"})).r[["square", "less"]].tolist() == [
        1,
        1,
    ]


def test_a_window_keeps_rows_aligned_across_scans():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"g": random.integers(0, 50, 20_000), "x": random.random(20_000)})
    table["y"] = table.x - table.groupby("g").x.transform("mean")
    report = audit(table, derived={"centred": "x - avg(x) OVER (PARTITION BY g)"}, options={"memory_limit": "1MB"})
    assert links(report).r.centred == pytest.approx(1)


def test_include_and_exclude_take_globs_and_an_idle_exclude_is_a_notice():
    table = {name: [1, 2, 3] for name in ("id", "a_raw", "a", "b[1]", "y")}
    report = audit(table, exclude=["ID", "*_raw", "gone"])
    assert (report.selected, report.notices) == (["a", "b[1]"], ["exclude: 'gone' matches no column."])
    assert audit(table, include=["a*", "b[1]"], exclude="*_raw").selected == ["a", "b[1]"]


def test_where_filters_the_source_or_one_check():
    table = {"x": [1, 2, 3, 4, 5, 6], "y": [1, 2, 3, 6, 5, 4]}
    late = on("x", {"correlation": {"sign": "negative", "where": "x > 3"}})
    assert only(audit(table, columns=[late])).observed == -1
    assert links(audit(table, source={"where": "x <= 3"})).r.x == 1
    with pytest.raises(FeatauditError, match="no row of the data meets it"):
        audit(table, source={"where": "x > 9"})


def segments(table, **options):
    found = audit(table, segments={"s": {"column": "x", **options}}).segments
    return list(zip(found.segment, found.n, strict=True)), found.target_mean.tolist()


def test_bins_are_right_closed_and_hide_no_row():
    found, means = segments({"x": [0, 1, 5, 6, 99, None] * 3, "y": [1, 2, 4, 8, 16, 32] * 3}, bins=[0, 5, 10, 20])
    assert found == [("(0, 5]", 6), ("(5, 10]", 3), ("(10, 20]", 0), ("(outside the bins)", 6), ("(missing)", 3)]
    assert means == pytest.approx([3, 8, np.nan, 8.5, 32], nan_ok=True)


def test_quantiles_equal_pandas_qcut():
    table = pd.DataFrame(np.random.default_rng(0).poisson(9, (500, 2)), columns=["x", "y"])
    found, means = segments(table, quantiles=4)
    expected = table.groupby(pd.qcut(table.x, 4), observed=True).y
    assert ([n for _, n in found], means) == (expected.size().tolist(), pytest.approx(expected.mean().tolist()))


@pytest.mark.parametrize(
    ("period", "labels"),
    [
        ("year", ["2023", "2024"]),
        ("quarter", ["2023-Q4", "2024-Q1"]),
        ("month", ["2023-12", "2024-01", "2024-02"]),
        ("week", ["2023-12-25", "2024-01-01", "2024-01-29"]),
    ],
)
def test_periods(period, labels):
    found, _ = segments({"x": ["2024-02-01", "2023-12-31", "2024-01-02"], "y": [1, 2, 3]}, period=period)
    assert [label for label, _ in found] == labels


def test_too_many_segments_are_refused():
    report = audit({"x": range(1500), "y": range(1500)}, segments={"s": {"column": "x"}})
    assert not report.ok
    assert "more than 1,000 segments" in report.results.message.iloc[-1]


def scans_of(monkeypatch, text):
    seen = []
    for method in ("query", "arrow"):
        original = getattr(Session, method)
        monkeypatch.setattr(
            Session, method, lambda self, sql, run=original: seen.extend([sql] * (text in sql)) or run(self, sql)
        )
    return seen


def test_row_checks_share_one_scan(project, monkeypatch):
    table = pd.DataFrame(np.arange(100.0).reshape(10, 10)).add_prefix("c").assign(day=pd.Timestamp("2026-01-01"))
    path, scans, counts = project.write("t.parquet", table), scans_of(monkeypatch, "read_parquet"), []
    checks = ["not_null", "not_constant", {"accepted_range": {"min": 0}}, {"matches": {"pattern": "[0-9]+"}}]
    table_checks = [
        {"expression": {"sql": "c0 < c1"}},
        {"aggregate": {"sql": "avg(c2)", "min": 0}},
        {"freshness": {"column": "day", "max_age": "9999 weeks"}},
    ]
    for width in (1, 10):
        scans.clear()
        columns = [on(f"c{i}", *checks) for i in range(width)]
        assert audit(path, *table_checks[: width - 1], target=None, exclude="day", columns=columns).ok
        counts.append(len(scans))
    assert counts == [3, 3]  # the row count, the checks, the features


def test_specs_over_one_file_read_it_once(project, monkeypatch):
    project.write("t.csv", "x,z,y\n1,5,1\n2,3,2\n3,4,4\n")
    project.write("other.parquet", pd.DataFrame({"x": [1]}))
    for i in range(4):
        project.spec({"source": "../t.csv", "target": "xy"[i % 2], "checks": [{"relevance": {"min_abs": 0}}]}, f"s{i}")
    project.spec({"source": "../other.parquet", "checks": [{"row_count": {"min": 1}}]}, "s1b")
    scans = scans_of(monkeypatch, "read_csv")
    project.cli("run", code=0)
    assert len(scans) == 1


def test_a_glob_takes_no_scan_for_each_column(project, monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).random((40, 200))).add_prefix("c").assign(y=np.arange(40))
    path, scans = project.write("t.parquet", table), scans_of(monkeypatch, "read_parquet")
    checks = ["not_null", {"accepted_range": {"min": 0}}, {"correlation": {"max_abs": 1, "where": "y > 3"}}]
    checks.append({"stable_correlation": {"by": "half", "max_spread": 2, "max_p": 0}})
    segments = {"half": {"column": "y", "quantiles": 2}}
    report = audit(path, exclude="*", segments=segments, columns=[on("c*", *checks)])
    assert (report.ok, len(report.results)) == (True, 800)
    assert len(scans) < 50
    assert sum('"c77"' in sql for sql in scans if "_tally" in sql) == 1


@pytest.mark.parametrize(
    "sql", ["a * b", "a * b > 5", "ln(a * b)", "d * d * b", "CAST(a / 1 AS INTEGER)", "f::DECIMAL(9, 2)"]
)
def test_an_overflow_in_a_derived_column_is_no_missing_value(project, engine, sql):
    large = [1, 2, 3, 10**12]
    data = {"a": large, "b": large, "d": [Decimal(x) + Decimal("1e-12") for x in large], "f": np.array(large, float)}
    spec = {"derived": {"x": sql}, "target": None, "options": engine}
    assert audit(project.write("small.parquet", pd.DataFrame(data).head(3)), **spec).ok
    with pytest.raises(FeatauditError, match="derived column 'x': in some rows it is too large"):
        audit(project.write("large.parquet", pd.DataFrame(data)), **spec)
    with pytest.raises(FeatauditError, match="derived column 'x': in some rows it is too large"):
        audit(data, derived={"x": sql}, target=None)


@pytest.mark.parametrize(
    "check",
    [
        {"expression": {"sql": "a * a < 100"}},
        {"aggregate": {"sql": "max(a * a)", "max": 100}},
        {"row_count": {"where": "a * a > 100", "max": 0}},
        {"sql": {"query": "SELECT a FROM data WHERE a * a > 100"}},
    ],
    ids=lambda check: next(iter(check)),
)
def test_an_overflow_in_a_check_is_an_error(project, engine, check):
    """The last square would wrap round to 0."""
    table, spec = pd.DataFrame({"a": [1, 2, 3, 2**32]}), {"target": None, "options": engine}
    assert audit(project.write("small.parquet", table.head(3)), check, **spec).ok
    assert only(audit(project.write("large.parquet", table), check, **spec)).status == "error"


def test_no_overflow_is_seen_in_rows_that_a_check_leaves_out_or_in_a_division_by_zero(project, engine):
    checks = [
        {"expression": {"sql": "a * a < 100", "where": "a < 10"}},
        {"aggregate": {"sql": "max(a * a)", "max": 100, "where": "a < 10"}},
        {"sql": {"query": "SELECT a FROM data WHERE a / (a - 1) < 0"}},
    ]
    path = project.write("large.parquet", pd.DataFrame({"a": [1, 2, 3, 2**32]}))
    assert audit(path, *checks, target=None, options=engine).results.status.tolist() == ["pass"] * 3


@pytest.mark.parametrize("sql", ["CAST(a / b AS INTEGER)", "a // b", "sqrt(b - 1)", "CAST(t AS INTEGER) + a"])
def test_what_has_no_value_is_still_missing(sql):
    data = {"a": [1, 2, 3], "b": [0, 1, 2], "t": ["x", "1", "2"]}
    report = audit(data, derived={"x": sql}, target=None, columns=[on("x", "not_null"), on("t", type="category")])
    assert only(report).observed == 1
