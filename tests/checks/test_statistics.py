import json
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score
from statsmodels.stats.outliers_influence import variance_inflation_factor

from tests.support import assert_sql_reproduces, audit, drops, on, only

A, B, C, D = np.random.default_rng(0).standard_normal((4, 400))


@pytest.mark.parametrize(
    ("conditions", "status"),
    [
        ({"sign": "positive", "strength": "strong", "min_abs": 0.8, "max_abs": 0.8}, "pass"),
        ({"sign": "negative"}, "fail"),
        ({"strength": "moderate"}, "pass"),
        ({"strength": "weak"}, "fail"),
        ({"min_abs": 0.8000001}, "fail"),
        ({"max_abs": 0}, "fail"),
        ({"max_p": 0.3}, "fail"),
        ({"max_p": 0.4}, "pass"),
        ({"method": "kendall", "max_abs": 0.7}, "pass"),
        ({"with": "z", "sign": "negative", "min_abs": 1}, "pass"),
    ],
)
def test_correlation_conditions(conditions, status):
    table = {"x": [1, 2, 3, 4], "z": [4, 3, 2, 1], "y": [1, 3, 2, 4]}
    assert only(audit(table, columns=[on("x", {"correlation": conditions})])).status == status


def test_a_limit_of_zero_is_a_limit():
    assert not audit({"a": A, "b": B}, {"redundancy": {"max_abs": 0}}, target=None).ok


def test_min_rows_decides_which_pairs_are_judged():
    table = {"a": A, "b": np.where(np.arange(400) < 9, A, np.nan)}
    assert only(audit(table, "redundancy", target=None)).status == "error"
    assert only(audit(table, {"redundancy": {"min_rows": 9}}, target=None)).status == "fail"


def generated(seed):
    random = np.random.default_rng(seed)
    values = random.standard_normal((120, 6)) @ random.standard_normal((6, 6)) * 10.0 ** random.integers(-2, 3, 6) + 50
    table = pd.DataFrame(values, columns=list("abcdey"))
    return table.mask(random.random(table.shape) < 0.03 * (seed % 2))


@pytest.mark.parametrize("seed", range(4))
def test_vif_equals_statsmodels(seed):
    report = audit(table := generated(seed), "vif")
    design = sm.add_constant(table.drop(columns="y").dropna()).to_numpy()
    assert report.features.vif.tolist() == pytest.approx(
        [variance_inflation_factor(design, i) for i in range(1, 6)], rel=1e-7
    )
    assert set(report.results.n) == {len(design)}


@pytest.mark.parametrize("seed", range(4))
def test_least_squares_equals_statsmodels(seed):
    report, rows = audit(generated(seed), "drop_impact"), generated(seed).dropna()
    fit = sm.OLS(rows.y, sm.add_constant(rows.drop(columns="y"))).fit()
    expected = np.column_stack([fit.params, fit.bse, fit.pvalues])
    assert report.coefficients[["estimate", "std_error", "p_value"]].to_numpy() == pytest.approx(expected, rel=1e-6)
    assert f"R² = {fit.rsquared:.4f}" in only(report).message


def test_vif_has_an_intercept():
    assert audit({"a": [101, 99, 101, 99], "b": [101, 101, 99, 99]}, "vif", target=None).features.vif.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"a": A, "b": B, "c": A + B}, "c = a + b"),
        ({"a": A, "b": B, "c": A - B}, "a = b + c"),
        ({"a": A, "b": 1.8 * A + 32}, "b = 1.8·a + 32"),
        ({"a": A < -1, "b": abs(A) <= 1, "c": A > 1}, "a + b + c = 1, the dummy trap"),
    ],
)
def test_an_exact_dependency_is_named(project, columns, words):
    report = audit(columns | {"d": D}, "vif", target=None, options={"target_path": project.out})
    assert report.results.feature.tolist() == list(columns)
    assert all(words in message for message in report.results.message)
    assert report.features.vif.tolist() == [np.inf] * len(columns) + [pytest.approx(1, abs=0.05)]
    assert len(drops(report)) == 1
    json.loads((project.out / "results.json").read_text(), parse_constant=pytest.fail)
    assert project.sql("SELECT max(vif) FROM features") == [(np.inf,)]


def test_vif_leaves_out_the_sparsest_and_says_so():
    row = np.arange(400)
    result = only(
        audit({"a": A, "b": np.where(row < 300, B, np.nan), "c": np.where(row > 250, C, np.nan)}, "vif", target=None)
    )
    assert (result.n, result.message[-25:]) == (300, "Left out as too sparse: c")


def with_gaps(features, gaps, rows=5000, dependent=True):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.standard_normal((rows, features))).add_prefix("f")
    if dependent:
        table["f0"] = table.f1 + table.f2 + table.f3
    return table.mask(random.random(table.shape) < gaps)


def test_vif_keeps_every_feature_while_enough_complete_rows_remain(project, engine):
    table = with_gaps(40, 0.03)
    report = audit(project.write("t.parquet", table), "vif", target=None, options=engine)
    assert (report.results.feature.tolist(), set(report.results.status)) == (["f0", "f1", "f2", "f3"], {"fail"})
    assert (set(report.results.n), report.features.vif.notna().all()) == ({len(table.dropna())}, True)


@pytest.mark.parametrize(("features", "gaps"), [(100, 0.08), (12, [0.7, *[0] * 11]), (30, [0.4] * 4 + [0.2] * 26)])
def test_vif_leaves_out_a_dependent_feature_last(features, gaps):
    report = audit(with_gaps(features, np.array(gaps)), "vif", target=None)
    assert dict(zip(report.results.feature, report.results.observed, strict=True)) == dict.fromkeys(
        ["f0", "f1", "f2", "f3"], np.inf
    )
    assert audit(with_gaps(features, np.array(gaps), dependent=False), "vif", target=None).ok


def test_leakage_against_two_classes_uses_auc(project):
    y = np.quantile(A, 0.75) < A
    filled = {"only_positives": np.where(y, B, np.nan), "some_positives": np.where(y & (C > 0), B, np.nan)}
    table = pd.DataFrame(
        {"perfect": A, "honest": np.round(A + B), "random_gaps": np.where(D > 0, B, np.nan), "y": y, **filled}
    )
    table["closed_on"] = pd.Series(pd.date_range("2024", periods=400)).where(y)
    path = project.write("t.parquet", table)
    report = audit(path, "leakage")
    assert dict(zip(report.results.feature, report.results.observed, strict=True)) == dict.fromkeys(
        ["perfect", "closed_on", *filled], 1
    )
    assert report.selected == ["honest", "random_gaps"]
    rest = audit(path, {"leakage": {"max_abs": 0.5, "allow": ["perfect", "closed_on", *filled]}})
    assert only(rest).observed == pytest.approx(2 * roc_auc_score(y, table.honest) - 1)
    assert_sql_reproduces(pd.concat([report.results, rest.results]))


def test_leakage_finds_a_category_that_gives_a_rare_class_away(project):
    table = pd.DataFrame({"y": [1] * 200 + [0] * 9800, "status": ["blocked"] * 250 + ["a", "b"] * 4875})
    table["shop"] = [f"s{i}" for i in np.random.default_rng(0).integers(0, 5000, 10_000)]
    assert roc_auc_score(table.y, table.groupby("shop").y.transform("mean")) > 0.975  # by overfitting alone
    report = audit(project.write("t.parquet", table), "leakage")
    assert only(report).feature == "status"
    assert only(report).observed == pytest.approx(2 * roc_auc_score(table.y, table.status == "blocked") - 1)
    assert_sql_reproduces(report.results)


def test_a_categorys_auc_leaves_each_pair_of_rows_out():
    level = np.digitize(A + B, np.linspace(-4, 4, 40))
    table = pd.DataFrame({"kind": [f"k{i}" for i in level], "y": np.where(A > 0.5, 7, 2)})
    hit, rest = table.y == 7, table.groupby("kind").y.transform("size") - 1
    score = ((hit.groupby(table.kind).transform("sum") - hit) / rest).fillna(hit.mean()).to_numpy()
    order = np.sign(score[hit][:, None] - score[~hit]) * (level[hit][:, None] != level[~hit])
    assert only(audit(table, {"leakage": {"max_abs": 0.1}})).observed == pytest.approx(order.mean())


def test_leakage_finds_a_perfect_order_of_a_few_grades(project):
    table = pd.DataFrame({"y": np.digitize(A, [-0.43, 0.43]), "score": A, "honest": A + B})
    assert table.score.corr(table.y, method="spearman") < 0.95
    report = audit(project.write("t.parquet", table), "leakage")
    assert (only(report).feature, only(report).observed) == ("score", 1)
    assert_sql_reproduces(report.results)


def test_leakage_finds_a_relabelled_many_class_target():
    y = np.digitize(A, [-1, 0, 1])
    table = {"y": np.array(list("pqrs"))[y], "label": np.array(list("dcba"))[y], "code": y, "noise": B}
    assert set(audit(table, "leakage").results.feature) == {"label", "code"}


def test_relevance_keeps_no_noise_in_about_95_percent_of_tables():
    def keeps_none(seed):
        table = pd.DataFrame(np.random.default_rng(seed).standard_normal((60, 101))).add_prefix("x")
        return not audit(table, {"relevance": {"max_p": 0.05}}, target="x0").selected

    assert 0.9 <= np.mean([keeps_none(seed) for seed in range(100)]) < 1


def test_relevance_reports_each_weak_feature(project):
    path = project.write("t.csv", pd.DataFrame({"good": A + B, "weak": C, "allowed": D, "y": A}))
    report = audit(path, {"relevance": {"min_abs": 0.3, "allow": "allowed"}})
    assert (only(report).id, report.selected) == ("relevance(weak)", ["good", "allowed"])
    assert_sql_reproduces(report.results)


def stable(project, table, method="spearman", **arguments):
    check = on("x", {"stable_correlation": {"by": "g", **arguments}})
    report = audit(
        project.write("t.csv", pd.DataFrame(table)), method=method, segments={"g": {"column": "g"}}, columns=[check]
    )
    assert_sql_reproduces(report.results)
    return only(report)


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_stable_correlation_catches_simpsons_paradox_and_an_interaction(project, method):
    g = np.arange(400) % 2
    assert stable(project, {"g": g, "x": A + 5 * g, "y": 9 * g - A + B}, method).status == "fail"
    assert stable(project, {"g": g, "x": A, "y": A + B}, method, max_spread=0.3).status == "pass"
    weaker = {"g": g, "x": A, "y": (0.1 + 3 * g) * A + B}
    assert [stable(project, weaker, method, **more).status for more in ({}, {"max_spread": 0.3})] == ["pass", "fail"]


def test_stable_correlation_is_skipped_where_it_could_not_fail(project):
    result = stable(project, {"g": list("aaaabbbbcc"), "x": range(10), "y": [4, 3, 2, 1, 8, 7, 6, 5, 9, 10]})
    assert result.status == "skipped"
    assert "c too few rows" in result.message


@pytest.mark.parametrize(
    ("y", "direction", "status"),
    [([1, 3, 2, 5], "increasing", "pass"), ([1, 3, 2, 5], "decreasing", "fail"), ([1, 3, 9, 5], "increasing", "fail")],
)
def test_target_trend(project, y, direction, status):
    check = on("x", {"target_trend": {"bins": [0, 2, 3, 4, ".inf"], "direction": direction}})
    report = audit(project.write("t.csv", pd.DataFrame({"x": [1, 2, 3, 9] * 10, "y": y * 10})), columns=[check])
    assert only(report).status == status
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("model", ["linear", "forest"])
@pytest.mark.parametrize(
    "y", [A + B, A + B > 0, np.array(list("pqr"))[np.digitize(A + B, [-1, 1])]], ids=["number", "two", "many"]
)
def test_the_model_checks_tell_signal_from_noise(model, y):
    table = {
        "a": A,
        "b": np.array(list("uvwx"))[np.digitize(B, [-1, 0, 1])],
        "noise": np.where(D > 1, np.nan, C),
        "y": y,
    }
    checks = [on(name, {"adds_value": {"model": model, "min_gain": 0.03}}) for name in ("b", "noise")]
    report = audit(table, {"relevance": {"min_abs": 0.3}}, {"drop_impact": {"model": model}}, columns=checks)
    assert report.results.status.tolist() == ["pass", "fail", "fail", "pass"]


def test_drop_impact_fails_when_the_advice_is_costly():
    table = {"a": A, "b": A + 0.2 * B, "noise": C, "y": B}  # the target is the small difference of two near-copies
    assert audit(table, "redundancy", "drop_impact").results.status.iloc[-1] == "pass"
    result = audit(table, {"relevance": {"min_abs": 0.12}}, "drop_impact").results.iloc[-1]
    assert (result.status, result.observed > 0.9) == ("fail", True)
    assert ("alone: a (0.9" in result.message, "noise (" in result.message) == (True, False)


def test_a_large_table_is_sampled_the_same_way_each_time():
    a, b = np.random.default_rng(0).standard_normal((2, 30_000))
    first, second = (only(audit({"a": a, "y": a + b}, columns=[on("a", "adds_value")])) for _ in range(2))
    assert "a seeded sample" in first.message
    assert (first.status, first.observed) == ("pass", second.observed)


def test_without_scikit_learn_the_check_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.model_selection", None)
    result = only(audit({"a": A, "y": A + B}, "drop_impact"))
    assert (result.status, "pip install" in result.message) == ("error", True)
