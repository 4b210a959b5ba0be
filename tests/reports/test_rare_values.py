"""No file holds a value, or a mean, of fewer than 10 rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support import assert_sql_reproduces, audit, links, on

ROW_COUNT = 60


def make_table(**columns):
    random = np.random.default_rng(0)
    return pd.DataFrame({"y": random.normal(size=ROW_COUNT), "x": random.normal(size=ROW_COUNT), **columns})


def repeat_values(value, row_count, other="common"):
    return [value] * row_count + [other] * (ROW_COUNT - row_count)


@pytest.mark.parametrize(
    ("value", "row_count"), [("zed@example.com", 1), ("zoltan", 9), ("abigail", 9), ("zoltan", 10)]
)
def test_value_that_counts_as_one_is_shown_only_from_ten_rows(project, engine, value, row_count):
    table = make_table(owner=repeat_values(value, row_count))
    checks = [on("owner", {"correlation": {"max_abs": 0.99}})]
    options = engine | {"target_path": project.out}
    report = audit(project.write("t.csv", table), "leakage", columns=checks, options=options)

    is_later = table.owner == table.owner.max()
    assert links(report).r.owner == pytest.approx(stats.spearmanr(is_later, table.y).statistic)
    assert_sql_reproduces(report.results, engine)
    assert (value in project.all_output() + str(report)) == (row_count >= 10)


@pytest.mark.parametrize(("row_count", "is_public"), [(1, False), (9, False), (10, True)])
def test_trend_shows_the_step_to_a_bucket_only_from_ten_rows(project, engine, row_count, is_public):
    table = make_table(x=repeat_values(5, row_count, 1), y=repeat_values(731.25, row_count, 1000))
    check = on("x", {"target_trend": {"bins": [0, 2, 9], "direction": "increasing"}})
    report = audit(project.write("t.csv", table), columns=[check], options=engine | {"target_path": project.out})

    assert project.sql("SELECT status, observed FROM results") == [("fail", -268.75 if is_public else None)]
    assert ("731.2" in project.all_output()) == is_public
    assert ("731.2" in str(report)) == (row_count >= 3)


def test_rare_segment_is_judged_under_a_placeholder(project, engine):
    team = ["sales"] * 46 + ["support"] * 10 + ["board"] * 3 + ["founder"]
    table = make_table(team=team, y=[*range(56), 731.25, 731.25, 731.25, 862.5])
    checks = [{"aggregate": {"sql": "count(*)", "min": 2, "by": "team"}}]
    spec = {"segments": {"team": {"column": "team"}}, "columns": [on("x", {"stable_correlation": {"by": "team"}})]}
    report = audit(project.write("t.csv", table), *checks, **spec, options=engine | {"target_path": project.out})

    assert project.sql("SELECT segment, n, target_mean FROM segments") == [
        ("(rare value 1)", 3, None),
        ("(rare value 2)", 1, None),
        ("sales", 46, 22.5),
        ("support", 10, 50.5),
    ]
    assert "((rare value 2): 1)" in project.sql("SELECT message FROM results WHERE status = 'fail'")[0][0]
    assert [text for text in ("'board", ">board", "founder", "731.2", "862.5") if text in project.all_output()] == []
    assert_sql_reproduces(report.results, engine)

    assert "(founder: 1)" in str(report)
    assert report.segments.segment.tolist() == ["board", "founder", "sales", "support"]
    assert report.segments.target_mean.tolist() == pytest.approx([731.25, np.nan, 22.5, 50.5], nan_ok=True)
    assert set(report.correlations.segment.dropna()) == set(team)


def test_quantile_segments_do_not_show_the_extremes(project, engine):
    table = make_table(x=[-7351.5, *range(57), 8642.5, np.inf])
    check = {"aggregate": {"sql": "count(*)", "min": 1, "by": "half"}}
    spec = {"segments": {"half": {"column": "x", "quantiles": 2}}, "options": engine | {"target_path": project.out}}
    report = audit(project.write("t.parquet", table), check, **spec)

    assert project.sql("SELECT segment, n FROM segments") == [
        ("[min, 28]", 30),
        ("(28, max]", 29),
        ("(outside the bins)", 1),
    ]
    assert [text for text in ("7351.5", "8642.5") if text in project.all_output() + str(report)] == []


@pytest.mark.parametrize("value", ["abe@example.com", "zed@example.com"])
def test_init_names_no_rare_class_and_still_rejects_a_third(project, value):
    table = make_table(y=repeat_values(value, 3), owner=repeat_values("zoe@example.com", 1)[::-1])
    project.write("t.csv", table)
    output = project.cli("init", "t.csv", "--target", "y", code=0) + project.cli("run", code=0)
    committed = "".join(path.read_text() for path in (project.folder / "audits").iterdir())
    assert "@example.com" not in output + committed + project.all_output()

    table.loc[20, "y"] = "third"
    project.write("t.csv", table)
    project.cli("run")
    assert project.sql("SELECT status, observed FROM latest_results WHERE id = 'aggregate'") == [("fail", 3)]
