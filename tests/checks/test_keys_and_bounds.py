"""unique_key, expression, aggregate, freshness and matches."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, on, only, real

TABLE = """\
carrier,flight,origin,late,planned,seen,zip,phone
AA,1,JFK,0,5,2024-03-01 06:00,02134,+4412
AA,2,LAX,1,7,2024-03-02 06:00,10001,+4413
AA,2,lax,1,x,2024-03-03 06:00,,+4414
UA,1,JFKX,0,9,,9021,4415
UA,,,0,,2024-02-01 06:00,60601,+4416
UA,,SFO,1,1,2024-02-02 06:00,60602,+4417
"""
NOW = "2024-03-04T12:00:00Z"
HOURS = 3600


def run(project, *checks, options=None, **spec):
    spec = {"exclude": ["planned"], "segments": {"carrier": {"column": "carrier"}}} | spec
    return audit(project.write("t.csv", TABLE), *checks, target=None, options={"now": NOW} | (options or {}), **spec)


@pytest.mark.parametrize(
    ("check", "arguments", "status", "observed", "says"),
    [
        ("unique_key", {"columns": ["carrier", "flight"]}, "fail", 2, "(carrier, flight) in 4 of 6 rows, limit 0"),
        ("unique_key", {"columns": ["Carrier", "flight", "late", "origin"]}, "pass", 0, "in all 6 rows"),
        ("unique_key", {"columns": "flight", "where": "late = 0 AND carrier = 'UA'"}, "pass", 0, "in all 2 rows"),
        ("expression", {"sql": "flight <= 1 + late"}, "pass", 0, "all 4 rows; it is NULL in 2 more"),
        ("expression", {"sql": "late = 0", "severity": "warn"}, "warn", 3, "3 of 6 rows (50%), limit 0"),
        ("expression", {"sql": "CAST(planned AS INT) > 1", "where": "planned <> 'x'"}, "fail", 1, "1 of 4 rows"),
        ("aggregate", {"sql": "avg(late)", "min": 0.1, "max": 0.4}, "fail", 0.5, "= 0.5 on 6 rows, expected at least"),
        ("aggregate", {"sql": "avg(late)", "min": 0.5, "max": 0.5}, "pass", 0.5, "at most 0.5"),
        ("aggregate", {"sql": "sum(0.1::DOUBLE)", "max": 0.3, "where": "late = 1"}, "pass", 0.3, "on 3 rows"),
        ("aggregate", {"sql": "avg(late) + 1e-7", "max": 0.5}, "fail", 0.5000001, "= 0.5000001 on"),
        ("aggregate", {"sql": "count(DISTINCT carrier)", "min": 3}, "fail", 2, "expected at least 3"),
        ("aggregate", {"sql": "count(*)", "min": 6}, "pass", 6, "count(*) = 6"),
        ("aggregate", {"sql": "avg(late)", "max": 0.5, "by": "carrier"}, "fail", 2 / 3, "1 of 2 segments"),
        ("aggregate", {"sql": "avg(late)", "min": 0.3, "by": "carrier"}, "pass", 1 / 3, "UA: 0.3333"),
        ("freshness", {"column": "seen", "max_age": "1 day 6 hours"}, "pass", 30 * HOURS, "is 1 day 6 hours old"),
        ("freshness", {"column": "seen", "max_age": "29.5h"}, "fail", 30 * HOURS, "limit 29.5h: 2024-03-03T06:00:00Z"),
        ("freshness", {"column": "seen", "max_age": "4 weeks", "where": "carrier = 'UA'"}, "fail", 750 * HOURS, NOW),
        ("row_count", {"min": 4, "where": "late = 1"}, "fail", 3, "3 rows, expected at least 4"),
        ("row_count", {"max": 0, "where": "late = 2"}, "pass", 0, "0 rows"),
    ],
)
def test_each_gives_the_measured_value_beside_the_limit(project, check, arguments, status, observed, says):
    report = run(project, {check: arguments}, columns=[on("planned", type="category")])
    assert (only(report).id, only(report).status, only(report).observed) == (check, status, pytest.approx(observed))
    assert says in only(report).message
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize(
    ("column", "pattern", "offenders"),
    [
        ("origin", "[A-Z]{3}", 2),
        ("origin", "(?i)JFK|LAX|SFO", 1),
        ("zip", r"\d{5}", 1),
        ("phone", r"\+\d+", 1),
        ("phone", r"\d+", 5),
        ("seen", r"2024-\d\d-\d\d 06:00", 0),
        ("origin", "'; --", 5),
    ],
)
def test_a_pattern_is_for_the_whole_cell_as_written(project, column, pattern, offenders):
    report = run(project, columns=[on(column, {"matches": {"pattern": pattern}})])
    assert (only(report).observed, report.ok) == (offenders, not offenders)
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_codes_saved_as_floats_and_flags_match_alike_in_each_format(project, name):
    table = pd.DataFrame({"zip": [10001.0, None, 60601.5], "flag": [True, False, True], "text": ["a", "a\nb", "a.0"]})
    patterns = [("zip", r"\d{5}"), ("zip", r"\d+\.\d"), ("flag", "true"), ("text", "a")]
    columns = [on([column, column], {"matches": {"pattern": pattern}}) for column, pattern in patterns]
    assert audit(project.write(name, table), target=None, columns=columns).results.observed.tolist() == [1, 0, 1, 2]


@pytest.mark.parametrize(
    ("check", "arguments", "cause"),
    [
        ("expression", {"sql": "late - 1"}, "is not true or false"),
        ("expression", {"sql": "flight > 0", "where": "flight IS NULL"}, "NULL in every row"),
        ("expression", {"sql": "late >= lag(late) OVER ()"}, "Use a derived column"),
        ("expression", {"sql": "late IN (SELECT 1)"}, "no subquery"),
        ("expression", {"sql": "avg(late) > 0"}, "must be a condition on one row"),
        ("aggregate", {"sql": "late", "max": 1}, "must be an aggregate"),
        ("aggregate", {"sql": "max(seen)", "max": 1}, "gives a number"),
        ("aggregate", {"sql": "avg(flight)", "max": 1, "where": "flight IS NULL"}, "has no value"),
        ("aggregate", {"sql": "count(*)", "max": 1, "where": "late = 2"}, "matches no row"),
        ("unique_key", {"columns": "flight", "where": "late = 2"}, "matches no row"),
        ("freshness", {"column": "late", "max_age": "1 day"}, "holds no dates"),
        ("freshness", {"column": "seen", "max_age": "1 day", "where": "seen IS NULL"}, "has no values"),
    ],
)
def test_what_cannot_be_measured_errs_alone(project, check, arguments, cause):
    results = run(project, {check: arguments}, {"aggregate": {"sql": "avg(late)", "max": 1}}).results
    assert results.status.tolist() == ["error", "pass"]
    assert cause in results.message[0]


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ({"aggregate": {"sql": "avg(late)"}}, "give min, max or both"),
        ({"aggregate": {"sql": "avg(late)", "min": 2, "max": 1}}, "min not above max"),
        ({"aggregate": {"sql": "avg(late)", "min": 0, "by": "origin"}}, "no segments named 'origin'"),
        ({"unique_key": {"columns": []}}, "columns"),
        ({"unique_key": {"columns": ["carrier", "fligt"]}}, "Did you mean 'flight'"),
        *(
            ({"freshness": {"column": "seen", "max_age": age}}, "not a length of time")
            for age in (2, "1 month", "1M", "-1d")
        ),
    ],
)
def test_faulty_arguments_are_refused(project, check, cause):
    with pytest.raises(FeatauditError, match=cause):
        run(project, check)


def test_validate_vets_patterns_and_expressions(project):
    project.write("t.csv", TABLE)
    columns = [on("origin", {"matches": {"pattern": "[A-Z"}})]
    project.spec({"source": "../t.csv", "columns": columns, "checks": [{"expression": {"sql": "late >"}}]})
    output = project.cli("validate", code=2)
    assert "is no regular expression" in output
    assert "not one SQL expression" in output
    assert "is no regular expression" in only(run(project, columns=columns)).message


def test_a_segment_with_no_value_is_out_of_bounds(project):
    result = only(run(project, {"aggregate": {"sql": "avg(flight)", "min": 0, "by": "carrier", "where": "late = 1"}}))
    assert (result.status, "UA: no value" in result.message) == ("fail", True)


@pytest.mark.parametrize(
    ("sql", "status"), [("count(*)", "fail"), ("count(DISTINCT origin)", "fail"), ("avg(late)", "pass")]
)
def test_a_segment_that_where_empties_still_counts_zero(project, sql, status):
    check = {"aggregate": {"sql": sql, "min": 0.1, "by": "carrier", "where": "seen > '2024-03-01'"}}
    report = run(project, check, options={"store_failures": True})
    assert only(report).status == status
    assert ("(UA: 0)" if status == "fail" else "no rows: UA") in only(report).message
    assert_sql_reproduces(report.results)


def test_aggregates_equal_those_of_pandas_on_real_data():
    path, segments = real("telco_churn.csv"), {"contract": {"column": "Contract"}}
    table = pd.read_csv(path)
    churn = {"sql": "avg(CAST(Churn = 'Yes' AS INT))", "min": 0.1, "max": 0.45}
    checks = [{"aggregate": churn}, {"aggregate": churn | {"by": "contract"}}]
    checks.append({"unique_key": {"columns": ["tenure", "MonthlyCharges"]}})
    results = audit(path, *checks, target=None, segments=segments).results
    rate, sizes = table.Churn == "Yes", table.groupby(["tenure", "MonthlyCharges"]).size()
    expected = [rate.mean(), rate.groupby(table.Contract).mean().min(), (sizes > 1).sum()]
    assert results.observed.tolist() == pytest.approx(expected)
    assert results.status.tolist() == ["pass", "fail", "fail"]


def test_a_time_in_the_future_does_not_keep_a_table_fresh():
    check = {"freshness": {"column": "t", "max_age": "2 days"}}

    def judged(*times):
        table = pa.table({"t": pa.array(map(datetime.fromisoformat, times), pa.timestamp("us"))})
        return only(audit(table, check, target=None, options={"now": NOW}))

    stale = judged("2024-01-01", "9999-12-31")
    assert (stale.status, "1 row in the future" in stale.message) == ("fail", True)
    assert judged("2099-01-01").status == "fail"
    assert judged("2024-01-01", "2024-03-04 21:00").status == "pass"  # Tokyo's local time


def test_now_is_the_clock_unless_it_is_given(project):
    hour_ago = datetime.now(UTC) - timedelta(hours=1)
    project.write("t.parquet", pa.table({"t": pa.array([hour_ago], pa.timestamp("ns", "Asia/Tokyo"))}))
    project.spec({"source": "../t.parquet", "checks": [{"freshness": {"column": "t", "max_age": "90 minutes"}}]})
    project.cli("run", code=0)
    project.cli("run", "--now", (hour_ago + timedelta(hours=2)).isoformat(), code=1)
    assert project.sql("SELECT observed FROM latest_results") == [(pytest.approx(2 * HOURS),)]
    assert "is not a time" in project.cli("run", "--now", "yesterday", code=2)


def test_failures_are_stored(project):
    project.write("t.csv", TABLE)
    checks = [
        {"unique_key": {"columns": ["carrier", "flight"], "where": "carrier = 'AA'"}},
        {"expression": {"sql": "flight > 1"}},
        {"aggregate": {"sql": "sum(late)", "max": 1}},
        {"aggregate": {"sql": "sum(late)", "max": 1, "by": "c"}},
        {"freshness": {"column": "seen", "max_age": "1h"}},
    ]
    spec = {"exclude": "planned", "columns": [on("origin", {"matches": {"pattern": "[A-Z]+"}})], "checks": checks}
    project.spec({"source": "../t.csv", "segments": {"c": {"column": "carrier"}}, **spec})
    project.cli("run", "--store-failures", "--now", NOW, code=1)
    stored = {}
    for id, text in project.sql('SELECT id, "row" FROM latest_failures ORDER BY ALL'):
        row = json.loads(text)
        stored.setdefault(id, []).append(row.get("origin", row))
    assert stored == {
        "aggregate": [{"n": 6, "value": 3}],
        "aggregate#2": [{"segment": "AA", "n": 3, "value": 2}],
        "expression": ["JFK", "JFKX"],
        "freshness": ["lax"],
        "matches(origin)": ["lax"],
        "unique_key": ["LAX", "lax"],
    }


def test_accepted_values_counts_the_offenders_and_names_only_common_ones():
    table = {"kind": np.repeat(["a", "WIDE", "rare", "rarer"], [50, 12, 9, 1])}
    message = only(audit(table, target=None, columns=[on("kind", {"accepted_values": {"values": ["a"]}})])).message
    assert message == "22 of 72 values not among a: 3 different values, with 'WIDE' in 12 rows"
