import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import feataudit
from feataudit import FeatauditError, FeatureSelector
from tests.support import HOUSES, audit

KEPT = ["sq_footage", "nearest_school_km"]


def test_files_are_written_only_if_asked(houses):
    report = feataudit.run("audits/houses.yml")
    assert (report.ok, bool(report), report.selected) == (False, False, KEPT)
    assert [len(t) for t in (report.results, report.features, report.correlations, report.recommended_drops)] == [
        21,
        8,
        29,
        6,
    ]
    assert not houses.out.exists()
    feataudit.run(houses.folder / "audits" / "houses.yml", target_path=houses.out)
    assert houses.junit().failures == 21


def test_data_replaces_the_source_and_the_baseline_still_applies(houses):
    houses.cli("baseline", code=0)
    table = pd.read_csv(HOUSES)
    (houses.folder / "houses.csv").unlink()
    assert feataudit.run("audits/houses.yml", table).ok
    assert not feataudit.run("audits/houses.yml", table.assign(copy=table.nearest_school_km)).ok


def test_it_displays_in_a_notebook_and_as_text(houses):
    report = feataudit.run("audits/houses.yml")
    assert report._repr_html_().startswith("<iframe sandbox ")
    assert "Closest to sale_price first" in report._repr_html_()
    assert "Shortlist" in str(report)
    assert "FAIL=21" in repr(report)


def test_an_audit_that_cannot_run_raises():
    with pytest.raises(FeatauditError, match="unknown column 'y'"):
        audit({"x": [1]})
    with pytest.raises(FeatauditError, match="data cannot be a list"):
        audit([1, 2])
    with pytest.raises(FeatauditError, match="looks numeric"):
        audit({"x": [1, 2.5, "n.k.", None], "y": [1, 2, 3, 4]})
    with pytest.raises(FeatauditError, match="advice is incomplete"):
        _ = audit({"x": [1, 2, 3], "y": [1, 2, 3]}, "vif").selected


@parametrize_with_checks([FeatureSelector()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("spec", [None, "audits/houses.yml", {"target": {"column": "price"}, "checks": ["redundancy"]}])
def test_the_selector_drops_what_the_audit_recommends(houses, spec, frame):
    table = pd.read_csv(HOUSES)
    x, y = frame(table.drop(columns="sale_price")), table.sale_price.set_axis(range(100, 112))
    pipeline = make_pipeline(FeatureSelector(spec), LinearRegression()).fit(x, y)
    assert pipeline[0].get_feature_names_out().tolist() == KEPT
    assert pipeline.predict(x) == pytest.approx(LinearRegression().fit(table[KEPT], y).predict(table[KEPT]))


def test_the_selector_takes_text_and_gaps_and_drops_excluded_columns():
    x = pd.DataFrame({"id": range(12), "kind": list("abc") * 4, "same": list("xyz") * 4, "v": [np.nan, *range(11)]})
    selector = FeatureSelector({"exclude": "id", "checks": ["redundancy"]}).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(x), x[["kind", "v"]])


def test_the_selector_drops_no_column_for_a_derived_one():
    x = pd.DataFrame({"area": np.arange(1.0, 13), "age": np.arange(12) * 5 % 7})
    spec = {"derived": {"log_area": "ln(area)"}, "checks": [{"redundancy": {"keep": "log_area"}}]}
    selector = FeatureSelector(spec).fit(x)
    assert selector.report_.recommended_drops.feature.tolist() == ["area"]
    assert selector.get_feature_names_out().tolist() == ["area", "age"]


def test_pandas_own_types_keep_their_meaning():
    codes = np.random.default_rng(0).integers(0, 20, 300)
    table = pd.DataFrame(
        {
            "store": pd.Categorical(codes),
            "grade": pd.Categorical(codes, ordered=True),
            "flag": pd.Categorical(codes % 2),
            "band": pd.cut(codes, [0, 5, 10, 20]),
            "month": pd.period_range("2024-01", periods=300, freq="M"),
            "y": np.sin(codes * 7),
        }
    )
    features = feataudit.run({"target": "y", "checks": ["redundancy"]}, table).features.set_index("feature")
    assert features.type.tolist() == ["category", "number", "number", "number", "date"]
    assert (features.r["store"], features.missing["band"]) == (1, (codes == 0).sum())


def test_the_selector_asks_for_y():
    with pytest.raises(ValueError, match="Pass it to fit as y"):
        FeatureSelector({"target": "y", "checks": ["redundancy"]}).fit(pd.DataFrame({"a": [1, 2, 3], "b": [3, 1, 2]}))


def test_a_table_in_place_of_the_spec_is_a_clear_error():
    table = pd.read_csv(HOUSES)
    for call in (lambda: feataudit.run(table), lambda: FeatureSelector(table).fit(table)):
        with pytest.raises(FeatauditError, match="not a DataFrame. A table comes second"):
            call()


@pytest.mark.parametrize("as_file", [False, True])
def test_y_is_the_target_of_a_spec_that_names_none(project, as_file):
    x = pd.DataFrame({"leak": np.arange(40), "honest": np.arange(40) * 7 % 11})
    spec = {"checks": ["leakage"]}
    selector = FeatureSelector(project.spec(spec) if as_file else spec).fit(x, np.arange(40))
    assert selector.get_feature_names_out().tolist() == ["honest"]
