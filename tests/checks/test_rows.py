import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.support import assert_sql_reproduces, audit, on, only

TABLE = "id,kind,size,day\n1,a,0.1,2024-01-05\n2,b,5,2024-02-01\n2,,7,\n"
TABLE += "3,c,,2023-12-31\n3,a,-1,2024-01-06\n3,a,5,2024-01-07\n"


@pytest.mark.parametrize(
    ("column", "check", "arguments", "status", "observed"),
    [
        ("id", "not_null", {}, "pass", 0),
        ("kind", "not_null", {}, "fail", 1),
        ("kind", "not_null", {"max_fraction": 0.2}, "pass", 1),
        ("kind", "not_null", {"max_fraction": 0.1, "severity": "warn"}, "warn", 1),
        ("kind", "not_null", {"where": "id <> 2"}, "pass", 0),
        ("id", "unique", {}, "fail", 2),
        ("day", "unique", {}, "pass", 0),
        ("id", "unique", {"where": "kind = 'a' AND size < 5"}, "pass", 0),
        ("kind", "not_constant", {}, "pass", 2),
        ("id", "not_constant", {"where": "id > 2"}, "fail", 1),
        ("kind", "accepted_values", {"values": ["a", "b"]}, "fail", 1),
        ("size", "accepted_range", {"min": 0}, "fail", 1),
        ("size", "accepted_range", {"max": 0}, "fail", 4),
        ("size", "accepted_range", {"min": -1, "max": 7}, "pass", 0),
        ("size", "accepted_range", {"min": -1, "max": 7, "inclusive": False}, "fail", 2),
        ("day", "accepted_range", {"min": "2024-01-01"}, "fail", 1),
        ("id", "relationships", {"to": "parent.csv", "field": "KEY"}, "fail", 3),
        ("kind", "relationships", {"to": {"path": "parent.csv"}, "field": "key"}, "fail", 1),
        ("id", "relationships", {"to": {"path": "t.csv", "where": "size > 1"}, "field": "id"}, "fail", 1),
    ],
)
def test_dbts_meanings(project, column, check, arguments, status, observed):
    project.write("parent.csv", "key,other\n1.0,x\n2,x\n003,x\n,x\na,x\nb,x\n")
    report = audit(project.write("t.csv", TABLE), target=None, columns=[on(column, {check: arguments})])
    assert (only(report).status, only(report).observed) == (status, observed)
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize(
    ("check", "status", "observed"),
    [
        ({"row_count": {"min": 6, "max": 6}}, "pass", 6),
        ({"row_count": {"max": 0}}, "fail", 6),
        ({"sql": {"query": "SELECT * FROM data WHERE size > 9;"}}, "pass", 0),
        ({"sql": {"query": "WITH big AS (FROM data WHERE id // 2 = 1) SELECT DISTINCT id FROM big -- two"}}, "fail", 2),
    ],
)
def test_table_checks(project, check, status, observed):
    report = audit(project.write("t.csv", TABLE), check, target=None)
    assert (only(report).status, only(report).observed) == (status, observed)
    assert_sql_reproduces(report.results)


def test_nan_is_missing_and_a_float32_meets_its_own_bound():
    import pyarrow as pa

    table = pa.table({"x": pa.array([0.1, float("nan"), 0.0], pa.float32())})
    report = audit(table, target=None, columns=[on("x", "not_null", {"accepted_range": {"max": 0.1}})])
    assert report.results.observed.tolist() == [1, 0]


def test_a_broken_expression_errs_in_its_own_check_alone(project):
    wheres = ["id > 0", "no_such > 0", "id >", "CAST(kind AS INT) > 0", "id > 99", "size > 0"]
    report = audit(
        project.write("t.csv", TABLE), target=None, columns=[on("id", *({"not_null": {"where": w}} for w in wheres))]
    )
    assert report.results.status.tolist() == ["pass", "error", "error", "error", "error", "pass"]
    assert report.results.id.is_unique


def test_rows_reach_an_output_only_with_store_failures(project):
    project.write(
        "t.csv",
        pd.DataFrame({"who": ["Private A", "Private B", "Private C"], "age": [31, 4242, 31], "z": [1, None, 2]}),
    )
    checks = [on("age", {"accepted_range": {"max": 120}}, "unique"), on("z", "not_null")]
    project.spec({"source": "../t.csv", "columns": checks, "checks": [{"sql": {"query": "FROM data WHERE age > 99"}}]})
    output = project.cli("run", code=1) + project.all_output()
    assert "Private" not in output

    output = project.cli("run", "--store-failures", code=1)
    queries = [line.partition("The rows: ")[2] for line in output.splitlines() if "The rows: " in line]
    found = [sorted(json.loads(row)["who"][-1] for (row,) in project.sql(query)) for query in queries]
    assert found == [["B"], ["A", "C"], ["B"], ["B"]]
    assert "Private" not in output + (project.out / "results.json").read_text()


@pytest.mark.parametrize("where", [None, "y > 0"])
@pytest.mark.parametrize("seed", range(4))
def test_unique_counts_as_pandas_does_in_every_type(project, seed, where):
    random = np.random.default_rng(seed)
    draws, y = random.integers(0, 60, 50), random.standard_normal(50)
    odd = np.array([np.nan, np.nan, 0.0, -0.0, np.inf, np.inf, -np.inf, *range(1, 54)])
    table = {"long": draws + 2**62, "odd": odd[draws], "single": odd[draws].astype("f4"), "all": np.arange(50)}
    table |= {"gaps": pa.array(draws, mask=draws % 3 == 0), "decimal": pa.array(draws).cast(pa.decimal128(25, 2))}
    table = pa.table(table | {"text": [f"k{draw}" for draw in draws], "same": np.ones(50), "y": y})
    found = audit(project.write("t.parquet", table), columns=[on("*", {"unique": {"where": where}})]).results
    frame = table.to_pandas()[y > 0 if where else slice(None)]
    counts = [frame[name].value_counts() for name in found.feature]
    assert found[["observed", "n"]].values.tolist() == [[(c > 1).sum(), c.sum()] for c in counts]
    assert_sql_reproduces(found)
