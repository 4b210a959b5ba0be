"""Values computed elsewhere, with scipy and pandas or as published, on public data sets."""

import re

import pandas as pd
import pytest

from tests.support import HOUSES, assert_sql_reproduces, audit, drops, links, on, only, pairs, real

OVER_09 = {"redundancy": {"max_abs": 0.9}}


def close(values, digits=6):
    return pytest.approx(values, abs=0.6 * 10**-digits)


def scores(result):
    return [float(score) for score in re.findall(r"(\d\.\d+) on (?:all|the)", result.message)]


def test_houses():
    size = {"size": {"column": "sq_footage", "bins": [0, 800, 1000, 2000]}}
    report = audit(HOUSES, "redundancy", target="sale_price", segments=size)
    found = links(report)
    assert [found.r.sq_footage, found.r.dist_city_km] == close([1, -0.972], 3)
    assert [found.r.nearest_school_km, found.p_value.nearest_school_km] == close([-0.804196, 0.001615])
    assert (len(pairs(report)), report.selected) == (21, ["sq_footage", "nearest_school_km"])
    age = report.correlations.dropna(subset="segment").query("feature == 'property_age_yrs'")
    assert (age.r.tolist(), age.p_value.tolist()) == (close([-0.4, -1, -0.8]), close([0.75, 0.0833, 0.3333], 4))
    assert report.segments.target_mean.tolist() == [233.75, 301.25, 388.75]
    assert_sql_reproduces(report.results)


def test_telco():
    report = audit(real("telco_churn.csv"), "redundancy", target="Churn", method="pearson")
    found = links(report)
    assert found.r[["tenure", "MonthlyCharges", "TotalCharges"]].tolist() == close([-0.352229, 0.193356, -0.199484])
    assert (found.n.TotalCharges, found.r.Contract) == (7032, close(0.4098, 4))
    assert "MonthlyCharges" in report.selected


def test_telco_as_the_churn_tutorial_splits_it():
    table = pd.read_csv(real("telco_churn.csv"), dtype=str)
    table = table[~table.customerID.isin(pd.read_csv(real("telco_holdout_ids.csv")).customerID)]
    bins = {"tenure": ["-.inf", 2, 12, ".inf"], "MonthlyCharges": ["-.inf", 20, 50, ".inf"]}
    trends = [
        on(name, {"target_trend": {"by": name, "direction": way}})
        for name, way in zip(bins, ["decreasing", "increasing"], strict=True)
    ]
    report = audit(
        table,
        target="Churn",
        method="pearson",
        derived={"total": "coalesce(TotalCharges, 0)"},
        segments={name: {"column": name, "bins": edges} for name, edges in bins.items()},
        columns=trends,
    )
    assert report.ok
    assert links(report).n.total == 5634
    assert links(report).r[["tenure", "MonthlyCharges", "total"]].tolist() == close([-0.351885, 0.196805, -0.196353])
    assert report.segments.target_mean.tolist() == close([0.595342, 0.399441, 0.176349, 0.087954, 0.183409, 0.324993])


def test_breast_cancer():
    spec = {"target": {"column": "diagnosis", "positive": "M"}, "method": "pearson", "exclude": "id"}
    report = audit(real("breast_cancer.csv"), OVER_09, **spec)
    assert links(report).r["concave points_worst"] == close(0.793566)
    assert (len(report.features), len(pairs(report)), len(report.selected)) == (30, 21, 22)
    assert report.features.gain.count() == 1  # the walk alone keeps 21
    report = audit(
        real("breast_cancer.csv"), {"relevance": {"min_abs": 0.5}}, {"drop_impact": {"metric": "accuracy"}}, **spec
    )
    assert len(report.selected) == 15
    assert scores(report.results.iloc[-1]) == pytest.approx([0.98, 0.95], abs=0.01)


def ansur(*checks, **spec):
    source = {"path": real("ansur_male.csv"), "encoding": "latin-1"}
    return audit(source, *checks, target="Weightlbs", method="pearson", exclude="subjectid", **spec)


def test_ansur():
    report = ansur(OVER_09)
    numbers = pd.read_csv(real("ansur_male.csv"), encoding="latin-1").select_dtypes("number").columns
    assert len(set(numbers) & set(report.features.query("type == 'number'").feature)) == 97
    assert (len(pairs(report)), len(set(numbers) & set(report.selected))) == (97, 65)
    assert_sql_reproduces(report.results.head(2))
    leak = only(ansur("leakage"))
    assert (leak.feature, leak.status, leak.observed) == ("weightkg", "fail", close(0.969855))


def test_ansur_forest_loses_nothing_to_pruning():
    result = ansur(OVER_09, {"drop_impact": {"model": "forest"}}).results.iloc[-1]
    assert result.status == "pass"
    assert scores(result) == pytest.approx([0.92, 0.92], abs=0.02)
    assert len(re.findall(r"\(\d+\.\d+ s\)", result.message)) == 2


def test_ansur_baseline_on_nine_tenths_holds_on_the_whole(project):
    table = pd.read_csv(real("ansur_male.csv"), encoding="latin-1")
    project.spec(
        {"source": "../t.parquet", "target": "Weightlbs", "exclude": "subjectid", "checks": ["redundancy", "drift"]}
    )
    project.write("t.parquet", table.sample(frac=0.9, random_state=1))
    project.cli("baseline", code=0)
    project.write("t.parquet", table)
    project.cli("run", code=0)
    assert ("borderline", "warn") in project.states().values()


def test_melbourne():
    pearson, spearman = (
        audit(real("melbourne.csv"), "redundancy", target="Price", method=m) for m in ("pearson", "spearman")
    )
    assert pairs(pearson) == {("Bedroom2", "Rooms"): close(0.944190)}
    assert [links(report).r.BuildingArea for report in (pearson, spearman)] == close([0.090981, 0.631425])
    assert links(spearman).n.BuildingArea == 7130
    assert drops(spearman) == {"Bedroom2": ("redundant", "Rooms")}


@pytest.mark.parametrize("model", ["linear", pytest.param("forest", marks=pytest.mark.full)])
@pytest.mark.parametrize(("name", "target"), [("melbourne.csv", "Price"), ("telco_churn.csv", "Churn")])
def test_the_default_advice_costs_a_model_under_two_points(name, target, model):
    report = audit(real(name), "redundancy", "vif", "leakage", {"drop_impact": {"model": model}}, target=target)
    assert list(drops(report)) == (["Bedroom2"] if target == "Price" else [])
    assert abs(report.results.observed.iloc[-1]) < 0.02


@pytest.mark.parametrize(("null_values", "r", "n"), [([], 0.971375, 9357), ([-200], 0.198956, 8991)])
def test_air_quality(null_values, r, n):
    source = {"path": real("air_quality.csv"), "null_values": null_values}
    report = audit(source, target="T", method="pearson", columns=[on("C6H6(GT)", {"correlation": {"min_abs": 0}})])
    assert (only(report).observed, only(report).n, len(report.features)) == (close(r), n, 14)
    assert_sql_reproduces(report.results)


def test_longley():
    assert audit(real("longley.csv"), "vif").features.vif.tolist() == close(
        [135.532, 1788.513, 33.619, 3.589, 399.151, 758.981], 3
    )
    report = audit(real("longley.csv"), "drop_impact")
    assert "R² = 0.9955" in only(report).message
    found = report.coefficients.set_index("feature")[["estimate", "std_error"]]
    assert found.loc["x1"].tolist() == pytest.approx([15.0618722713733, 84.9149257747669], rel=1e-9)
    assert found.loc["x6"].tolist() == pytest.approx([1829.15146461355, 455.478499142212], rel=1e-9)
    table = pd.read_csv(real("longley.csv"))
    residuals = table.y - table[found.index[1:]] @ found.estimate.iloc[1:] - found.estimate.iloc[0]
    assert 1 - residuals.var() / table.y.var() == pytest.approx(0.995479004577296, abs=1e-12)


def test_credit():
    gender = on("Gender", {"accepted_values": {"values": ["Male", "Female"]}})
    report = audit(real("credit.csv"), "vif", target="Balance", include=["Age", "Rating", "Limit"], columns=[gender])
    assert report.features.set_index("feature").vif[["Age", "Rating", "Limit"]].tolist() == close(
        [1.01, 160.67, 160.59], 2
    )
    assert report.results.status[0] == "pass"


def test_anscombe():
    report = audit(real("anscombe.csv"), method="pearson", segments={"set": {"column": "dataset"}})
    assert report.correlations.dropna(subset="segment").r.tolist() == pytest.approx([0.816] * 4, abs=0.001)


@pytest.mark.parametrize(
    ("name", "target", "copied", "options"),
    [
        ("air_quality.csv", "T", "RH", []),
        ("anscombe.csv", "y", "x", []),
        ("ansur_male.csv", "Weightlbs", "Age", ["--encoding", "latin-1"]),
        ("breast_cancer.csv", "diagnosis", "texture_se", []),
        ("cells.csv", "class", "angle_ch_1", []),
        ("credit.csv", "Balance", "Income", []),
        ("houses.csv", "sale_price", "nearest_school_km", []),
        ("longley.csv", "y", "x4", []),
        ("melbourne.csv", "Price", "Landsize", []),
        ("mlb_teams.csv", "wins", "stolen_bases", []),
        ("schools.csv", "testscr", "expnstu", []),
        ("telco_churn.csv", "Churn", "MonthlyCharges", []),
        ("telco_holdout_ids.csv", None, None, []),
        ("weather.csv", "humid", "pressure", []),
    ],
)
def test_init_then_run_passes_until_a_near_copy_is_added(project, name, target, copied, options):
    path = project.write(name, real(name).read_bytes())
    project.cli("init", name, *(["--target", target] if target else []), *options, code=0)
    project.cli("run", code=0)
    if copied:
        dialect = {"encoding": "latin-1"} | ({"sep": ";", "decimal": ","} if name.startswith("air") else {})
        table = pd.read_csv(path, **dialect).dropna(how="all").dropna(how="all", axis=1)
        table["near_copy"] = table[copied] * (1.5 + table.index % 3 / 1000)
        table.to_csv(path, index=False, **dialect)
        output = project.cli("run", "-q", code=1)
        assert "near_copy" in output
        assert re.search(r"Drop \S+ and keep .*\n +Or accept the pair: feataudit baseline audits/", output)
