"""Checks and types for a glob or a list of columns."""

import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, on, printed_command

FEW_GAPS = {"not_null": {"max_fraction": 0.05}}


def lags(count=3, rows=100, seed=0):
    cells = np.random.default_rng(seed).standard_normal((rows, count + 2))
    return pd.DataFrame(cells, columns=[*(f"Lag_{i}" for i in range(count)), "other", "y"])


def ids(table, *columns, **spec):
    return audit(table, columns=list(columns), **spec).results.id.tolist()


@pytest.fixture
def wide(project):
    project.write("t.parquet", lags(300))
    project.spec({"source": "../t.parquet", "columns": [on("lag_*", FEW_GAPS), on("other", "unique")]})
    return project


def test_a_glob_gives_a_result_a_column_and_one_line(wide):
    output = wide.cli("run", code=0)
    (line,) = (line for line in output.splitlines() if "not_null" in line)
    assert "not_null(lag_*)" in line
    assert "all 300 columns pass" in line
    found = wide.sql("SELECT id, feature, check_id FROM latest_results WHERE check_type = 'not_null'")
    assert sorted(found) == sorted((f"not_null(Lag_{i})", f"Lag_{i}", "not_null(lag_*)") for i in range(300))
    assert wide.junit().tests == 301


def test_it_covers_a_column_that_is_added_later(wide):
    table = lags(300)
    wide.write("t.parquet", table.assign(lag_new=table.y.where(table.index >= 8)))
    output = wide.cli("run", code=1)
    assert "of 301 columns, 1 failed, 300 passed" in output
    assert "not_null(lag_new)" in output
    assert "8 of 100 rows missing (8.000%, limit 5%)" in output


def test_results_equal_those_of_the_columns_written_out(project):
    table = lags().assign(Lag_1=lambda t: t.Lag_1.where(t.y > 0), Lag_2=7)
    path = project.write("t.csv", table)
    checks = ["not_null", "unique", "not_constant", {"accepted_range": {"min": -1}}, {"correlation": {"max_abs": 0.5}}]
    names = ["Lag_0", "Lag_1", "Lag_2"]
    each, by_glob, by_list = (
        audit(path, columns=columns).results.drop(columns=["check_id", "seconds"]).sort_values("id", ignore_index=True)
        for columns in ([on(name, *checks) for name in names], [on("lag_?", *checks)], [on(names, *checks)])
    )
    pd.testing.assert_frame_equal(by_glob, each)
    pd.testing.assert_frame_equal(by_list, each)
    assert_sql_reproduces(by_glob)


def test_a_list_may_hold_globs_and_a_glob_may_leave_columns_out():
    assert ids(lags(), on(["y", "lag_*", "LAG_0"], "unique", exclude="*_1")) == [
        "unique(y)",
        "unique(Lag_0)",
        "unique(Lag_2)",
    ]
    assert ids(lags(), on("d*", "unique"), derived={"double": "2 * y"}) == ["unique(double)"]


def test_every_entry_holds_and_a_glob_takes_no_id_from_a_named_column():
    table = lags(2).assign(Lag_1=lambda t: t.Lag_1.where(t.index > 0))
    results = audit(table, columns=[on("lag_*", FEW_GAPS), on("Lag_1", "not_null")]).results
    assert dict(zip(results.id, results.status, strict=True)) == {
        "not_null(Lag_0)": "pass",
        "not_null(Lag_1)#2": "pass",
        "not_null(Lag_1)": "fail",
    }


def test_an_id_selects_every_check_that_overlapping_entries_give_it():
    table = lags(2).assign(Lag_1=lambda t: t.Lag_1.where(t.index > 0))
    columns = [on("*", FEW_GAPS), on(["Lag_1", "y"], "not_null")]
    results = audit(table, columns=columns, options={"select": "not_null(lag_1)"}).results
    assert results[["id", "status"]].to_numpy().tolist() == [["not_null(Lag_1)", "pass"], ["not_null(Lag_1)#2", "fail"]]


def test_a_glob_passes_over_the_column_that_a_check_compares_with():
    checks = [{"correlation": {"max_abs": 1}}, {"correlation": {"max_abs": 1, "with": "other"}}]
    assert ids(lags(1), on("*", *checks)) == [
        "correlation(Lag_0)",
        "correlation(other)",
        "correlation(Lag_0, other)",
        "correlation(y, other)",
    ]


@pytest.mark.parametrize(("name", "other"), [("a*", "ab"), ("x[0]", "x0"), ("ok?", "ok1")])
def test_a_column_that_is_really_named_so_wins(project, name, other):
    project.write("t.csv", pd.DataFrame({name: [1, 2, 3], other: [1, None, 2]}))
    project.spec({"source": "../t.csv", "columns": [on(name, "not_null", type="category")]})
    project.cli("run", code=0)
    assert project.sql("SELECT id, check_id FROM results") == [(f"not_null({name})",) * 2]
    assert project.sql("SELECT type FROM features") == [("category",), ("number",)]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (on("lags_*", "not_null"), r"'lags_\*' matches no column. Did you mean 'Lag_"),
        (on("lag_*", "not_null", exclude="*"), "matches no column but those under `exclude`"),
        (on("lags_*", type="number"), "matches no column"),
        (on(["other", "othre"], "not_null"), "unknown column 'othre'"),
        (on([], "not_null"), "name"),
    ],
)
def test_a_name_that_matches_nothing_is_an_error(entry, cause):
    with pytest.raises(FeatauditError, match=cause):
        audit(lags(), "redundancy", columns=[entry])


def test_a_glob_sets_types_and_a_name_overrules_it(project):
    path = project.write("t.csv", "code_a,code_b,code_c\n1,1,1\n2,2,2\n3,3,3\n-9,-9,-9\n")
    columns = [on("code_b", type="number"), on("code_*", type="category", null_values="-9"), on("*_c", null_values=[])]
    features = audit(path, target=None, columns=columns).features
    assert features[["type", "missing"]].to_numpy().tolist() == [["category", 1], ["number", 1], ["category", 0]]


def test_a_star_makes_no_feature_of_a_margin_or_a_saved_index(project):
    path = project.write("t.csv", ",a,,b\n0,1,,4\n1,2,,6\n2,3,,5\n")
    report = audit(path, target=None, columns=[on("*", "not_null", type="number")])
    assert (report.ok, report.features.feature.tolist()) == (True, ["a", "b"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-s", "lag_7"], ["not_null(Lag_7)"]),
        (["-s", "a.not_null(lag_7) unique"], ["not_null(Lag_7)", "unique(other)"]),
        (["-s", "not_null,l*_29?"], [f"not_null(Lag_29{i})" for i in range(10)]),
        (["--exclude", "lag_??? lag_?? lag_[1-9] other"], ["not_null(Lag_0)"]),
        (["--exclude", "not_null"], ["unique(other)"]),
    ],
)
def test_selectors_and_ls_know_the_columns(wide, options, expected):
    assert wide.cli("ls", *options, code=0).split() == [f"a.{id}" for id in expected]
    wide.cli("run", *options, code=0)
    assert [id for (id,) in wide.sql("SELECT id FROM latest_results")] == expected


def test_a_selector_that_fits_the_glob_and_no_column_is_an_error(wide):
    assert "matches nothing" in wide.cli("run", "-s", "lag_999", code=2)
    assert "301 checks" in wide.cli("validate", code=0)


def test_a_missing_source_fails_only_a_run_that_may_need_it(wide):
    wide.spec({"source": "../gone.parquet", "columns": [on("lag_*", "not_null")]}, "b")
    assert "b.not_null(lag_*)  (not expanded" in wide.cli("ls", code=0)
    for options in (["-s", "a"], ["-s", "a.*"], ["-s", "unique"], ["--exclude", "b"], ["-s", "a.not_null(lag_1)"]):
        wide.cli("run", *options, code=0)
    for selector in ("lag_7", "not_null(lag_7)", "*_7", "b.lag_999"):
        assert "no data file" in wide.cli("run", "-s", selector, code=2)


def test_a_moved_column_under_a_glob_is_accepted_by_itself(project):
    project.write("t.parquet", lags(rows=500))
    project.spec({"source": "../t.parquet", "columns": [on("lag_*", "distribution")]})
    project.cli("baseline", code=0)
    project.write("t.parquet", lags(rows=500, seed=1) + np.array([1, 0, 1, 1, 0]))
    project.cli(*printed_command(project.cli("run", code=1), "If it is meant"), code=0)
    project.cli("run", code=1)
    assert project.states() == {"distribution(Lag_2)": ("new", "fail")}
