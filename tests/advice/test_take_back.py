import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from benchmarks.advice import report as benchmark
from benchmarks.advice.tables import spectra
from feataudit import FeatureSelector
from tests.support import HOUSES, audit, drops, real

A, B, C, D = np.random.default_rng(0).standard_normal((4, 2000))


def taken_back(report):
    return report.features.dropna(subset="gain").set_index("feature").gain.to_dict()


def decisions(report):
    return report.features.set_index("feature").decision


def test_the_gain_is_what_least_squares_adds():
    rows = pd.DataFrame({"a": A, "b": A + 0.3 * B, "c": C, "y": A - 0.5 * B + C + D})

    def gain(table):
        few, more = (sm.OLS(table.y, sm.add_constant(table[list(names)])).fit() for names in ("ac", "abc"))
        return more.rsquared - few.rsquared - (1 - more.rsquared) / more.df_resid

    assert taken_back(audit(rows, "redundancy")) == {"b": pytest.approx(max(gain(rows), gain(rows.rank())))}


@pytest.mark.parametrize(
    "y",
    [
        B + C,
        B + C > 0,
        B + C > 3,
        np.array(list("qpr"))[np.digitize(B + C, [-1, 1])],
        np.digitize(abs(B), [0.5, 1]) ^ 1 * (B > 0),
    ],
)
def test_a_difference_that_predicts_comes_back_and_a_mere_copy_does_not(y):
    report = audit({"a": A, "b": A + 0.1 * B, "d": D, "d2": 2 * D + 0.1 * np.roll(B, 1), "y": y}, "redundancy")
    assert (len(taken_back(report)), {"a", "b"} <= set(report.selected), len(drops(report))) == (1, True, 1)


def test_two_times_with_gaps_keep_their_small_difference():
    planned = 1.7e9 + 3e7 * np.random.default_rng(1).random(2000)
    rows = {"planned": np.where(D > 1.5, np.nan, planned), "left": np.where(D < -1, np.nan, planned + 600 * B)}
    assert audit(rows | {"y": B + C}, "redundancy").selected == ["planned", "left"]
    assert len(audit(rows | {"y": C}, "redundancy").selected) == 1


@pytest.mark.parametrize("method", ["spearman", "pearson"])
@pytest.mark.parametrize("share", [0.5, 0.002])
def test_a_large_table_with_a_rare_class_or_sorted_by_its_target(method, share):
    a, b, c = np.random.default_rng(2).standard_normal((3, 100_000))
    rows = pd.DataFrame({"a": a, "b": a + 0.1 * b, "a2": -a, "y": 0.3 * b + c > np.quantile(0.3 * b + c, 1 - share)})
    report = audit(rows.sort_values("y"), "redundancy", method=method)
    assert (len(taken_back(report)), len(report.selected)) == (1, 2)


def test_chance_takes_back_in_few_tables():
    def takes_back(seed):
        random = np.random.default_rng(seed)
        x = np.repeat(random.standard_normal((80, 4)), 10, axis=1) + 0.2 * random.standard_normal((80, 40))
        return bool(taken_back(audit(pd.DataFrame(x).add_prefix("x").assign(y=random.random(80)), "redundancy")))

    assert np.mean([takes_back(seed) for seed in range(40)]) <= 0.1


def test_a_drop_for_vif_comes_back_too_and_allow_spares_a_feature():
    rows = {"a": A, "b": B, "total": A + B + 0.1 * C, "y": C + D}
    assert (drops(report := audit(rows, "vif")), len(taken_back(report))) == ({}, 1)
    rows["y"] = A + B + D
    assert len(drops(audit(rows, "vif"))) == 1
    report = audit(rows | {"d": D}, {"vif": {"allow": ["a", "b", "total"]}})
    assert (report.ok, drops(report)) == (True, {})
    assert audit(rows, {"vif": {"allow": "total"}}).results.feature.tolist() in (["a", "b"], ["b", "a"])


def test_a_full_set_of_dummies_loses_only_its_commonest():
    level = np.digitize(A, [-2.3, -0.5, 0.2, 1])
    rows = pd.get_dummies(level, prefix="is").assign(y=np.array([0, 1, 3, -2, 5])[level] + B)
    report = audit(rows, "vif")
    assert drops(report) == {rows.iloc[:, :-1].mean().idxmax(): ("vif", None)}
    assert audit(rows[[*report.selected, "y"]], "vif").ok


def test_a_suspect_causes_no_drop_and_hides_no_gain():
    rows = {"leak": A + B + 0.6 * D, "a": A + 0.4 * B, "a2": A + 0.1 * C, "copy": A + 0.4 * B, "y": A + B + 0.6 * D}
    report = audit(rows, "redundancy", {"leakage": {"severity": "warn"}})
    assert set(report.selected) == {"leak", "a", "a2"}
    assert decisions(report).leak == "review"


def test_relevance_spares_a_curve_and_telling_gaps():
    y = A**2 + 2 * (C > 1) + 0.5 * B
    rows = {"u": A, "gaps": np.where(C > 1, np.nan, D), "ticked": np.where(C > 1, "x", None), "noise": D, "y": y}
    for limits in ({"min_abs": 0.2}, {"max_p": 0.001}):
        report = audit(rows, {"relevance": limits})
        assert drops(report) == {"noise": ("weak", None)}
    assert decisions(report)[["u", "gaps", "ticked"]].tolist() == ["keep"] * 3
    assert report.features.curved.tolist() == [True, False, False, False]


def test_weather_keeps_temperature_and_dew_point_in_any_column_order():
    rows = pd.read_csv(real("weather.csv"))
    report = audit(rows, "redundancy", target="humid")
    assert (list(taken_back(report)), "dewp" in report.selected) == (["temp"], True)
    assert "their difference predicts humid" in report.features.set_index("feature").reason.temp
    assert "Keep both" in report.results.set_index("id").remedy["redundancy(dewp, temp)"]
    turned = audit(rows[rows.columns[::-1]], "redundancy", target="humid").features[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(turned, report.features)


def test_houses_keeps_two_and_cells_about_half():
    assert audit(HOUSES, "redundancy", target="sale_price").selected == ["sq_footage", "nearest_school_km"]
    assert 24 <= len(drops(audit(real("cells.csv"), "redundancy", target="class"))) <= 32


def test_telco_keeps_its_best_predictors_and_doubts_gender():
    found = decisions(audit(real("telco_churn.csv"), "redundancy", "leakage", target="Churn"))
    assert found[["Contract", "tenure", "gender"]].tolist() == ["keep", "keep", "review"]


def test_spectra_cost_little_where_the_walk_alone_costs_much():
    ours, walk, peer = benchmark.costs_on(next(spectra(0)), seed=0).values()
    assert (max(ours.losses) < 0.04, min(*walk.losses, *peer.losses) > 0.2) == (True, True)
    assert ours.dropped > 0.75 * walk.dropped


@pytest.mark.parametrize(
    "spec", [None, "audits/houses.yml", {"checks": [{"redundancy": {"max_abs": 0.1}}]}, {"checks": ["vif"]}]
)
def test_the_selector_takes_a_limit_and_a_method(spec):
    x = pd.read_csv(HOUSES)
    y = x.pop("sale_price")
    tight, loose = (FeatureSelector(spec, max_abs=limit, method="pearson").fit(x, y) for limit in (0.5, 0.9999))
    limits = [set(s.report_.results.query("check_type == 'redundancy'").expected) for s in (tight, loose)]
    assert limits == [{"|r| ≤ 0.5"}, {"|r| ≤ 0.9999"}]
    assert set(loose.report_.correlations.method) == {"pearson"}


def test_a_grid_search_over_the_selector():
    x = pd.DataFrame({"a": A, "b": A + 0.6 * B})
    grid = {"featureselector__max_abs": np.array([0.5, 0.95]), "featureselector__method": ["spearman", "pearson"]}
    search = GridSearchCV(make_pipeline(FeatureSelector(), Ridge()), grid, cv=2, error_score="raise")
    assert search.fit(x, A + 0.05 * B + 0.02 * C).best_params_["featureselector__max_abs"] == 0.95


def test_a_derived_difference_stands_in_but_not_for_the_selector():
    x, spec = pd.DataFrame({"a": A, "b": A + 0.1 * B}), {"derived": {"apart": "b - a"}, "checks": ["redundancy"]}
    assert len(drops(audit(x.assign(y=B + C), "redundancy", derived=spec["derived"]))) == 1
    assert FeatureSelector(spec).fit(x, B + C).support_.all()


def test_a_twin_whose_gaps_predict_comes_back():
    rows = {"a": A, "twin": np.where(B > 0.8, np.nan, A), "y": A + 2 * (B > 0.8) + C}
    assert list(taken_back(audit(rows, {"redundancy": {"keep": "a"}}))) == ["twin"]
    assert list(drops(audit(rows | {"y": A + C}, "redundancy"))) == ["twin"]


def test_two_categories_stay_where_a_mismatch_predicts():
    billed = np.array(list("pqrst"))[np.digitize(A, [-1, -0.3, 0.3, 1])]
    rows = {"billed": billed, "shipped": np.where(B > 1.5, np.roll(billed, 1), billed)}
    assert audit(rows | {"y": 3 * (B > 1.5) + C > 2}, "redundancy").selected == ["billed", "shipped"]
    assert len(audit(rows | {"y": A + C > 1}, "redundancy").selected) == 1
