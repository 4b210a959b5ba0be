"""On sparse data, each p-value is near that of a permutation test."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support import audit, links, on, only

ROW_COUNT = 20_000
POSITIVE_COUNT = 20
PERMUTATION_COUNT = 20_000
MAX_P_RATIO = 3


def build_zipf_codes(level_count):
    weights = np.arange(1, level_count + 1) ** -2.0
    codes = np.sort(np.random.default_rng(0).choice(level_count, ROW_COUNT, p=weights / weights.sum()))
    return np.unique(codes, return_inverse=True)[1]


def choose_positive_rows(codes, singleton_count):
    """Return rows of the two most frequent levels, and `singleton_count` rows whose level has no other row."""
    singletons = np.flatnonzero(np.bincount(codes)[codes] == 1)[:singleton_count]
    return np.append(np.arange(POSITIVE_COUNT - singleton_count) * 750, singletons)


def compute_permutation_p(codes, positive_rows):
    """Against a rare class, the correlation ratio and χ² both increase with Σ positives² / size over the levels."""
    sizes = np.bincount(codes)
    random = np.random.default_rng(1)
    shuffled = codes[random.integers(0, ROW_COUNT, (PERMUTATION_COUNT, POSITIVE_COUNT))]
    levels = np.vstack([codes[positive_rows], shuffled])
    statistics = ((levels[:, :, None] == levels[:, None, :]).sum(axis=2) / sizes[levels]).sum(axis=1)
    return (statistics[1:] >= statistics[0] - 1e-9).mean()


def build_table(codes, positive_rows):
    return pd.DataFrame({"x": [f"level {code}" for code in codes], "y": np.isin(range(ROW_COUNT), positive_rows) * 1})


@pytest.mark.parametrize(("level_count", "singleton_count"), [(100, 1), (3_000, 1), (3_000, 2)])
@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_correlation_ratio_of_zipf_category_and_rare_class(level_count, singleton_count, method):
    codes = build_zipf_codes(level_count)
    positive_rows = choose_positive_rows(codes, singleton_count)
    table = build_table(codes, positive_rows)
    assert stats.f_oneway(*(group for _, group in table.y.groupby(codes))).pvalue < 1e-50
    report = audit(table, method=method)
    assert 1 / MAX_P_RATIO < links(report).p_value.x / compute_permutation_p(codes, positive_rows) < MAX_P_RATIO
    assert not report.features.curved.any()


def test_both_engines_give_the_permutation_p(project, engine):
    codes = build_zipf_codes(100)
    positive_rows = choose_positive_rows(codes, 1)
    table = build_table(codes, positive_rows)
    table["outcome"] = np.where(table.y, "fraud", np.resize(["paid", "late"], ROW_COUNT))
    checks = [{"correlation": {"min_abs": 0, "with": other}} for other in ("y", "outcome")]
    checks[1]["correlation"]["name"] = "cramer"
    report = audit(project.write("t.parquet", table), target=None, columns=[on("x", *checks)], options=engine)
    ratios = report.results.p_value / compute_permutation_p(codes, positive_rows)
    assert ratios.between(1 / MAX_P_RATIO, MAX_P_RATIO).tolist() == [True, True]


def test_real_association_with_rare_class_stays_significant():
    codes = build_zipf_codes(3_000)
    positive_rows = np.flatnonzero(codes == np.argmin(np.bincount(codes) > 30))[:POSITIVE_COUNT]
    report = audit(build_table(codes, positive_rows), "leakage")
    assert links(report).p_value.x < 1e-8
    assert only(report).status == "fail"


def test_one_rare_class_row_in_the_nulls_is_no_predictive_missingness():
    x = np.random.default_rng(0).standard_normal(ROW_COUNT)
    x[:20] = np.nan
    y = np.zeros(ROW_COUNT, int)
    y[19:39] = 1
    assert audit({"x": x, "y": y}).features.decision.tolist() == ["review"]
    y = np.roll(y, -10)
    assert audit({"x": x, "y": y}).features.reason.tolist() == ["its gaps predict y"]


@pytest.mark.parametrize("method", ["spearman", "pearson", "kendall"])
@pytest.mark.parametrize("shared_count", [1, 5])
def test_correlation_of_two_rare_flags_is_near_fishers_exact_test(method, shared_count):
    rows = np.arange(ROW_COUNT)
    table = pd.DataFrame({"x": (rows < 30) * 1, "y": ((rows >= 30 - shared_count) & (rows < 50 - shared_count)) * 1})
    expected = stats.fisher_exact(pd.crosstab(table.x, table.y)).pvalue
    assert links(audit(table, method=method)).p_value.x == pytest.approx(expected, rel=0.5)


def test_sparse_features_and_many_classes_raise_no_numpy_warning(recwarn):
    random = np.random.default_rng(0)
    y = np.resize(np.arange(200), 4_000)
    is_filled = (y >= 150) & (random.random(4_000) < 0.2)
    table = {"x": is_filled * random.integers(1, 5, 4_000), "y": [f"class {label:03}" for label in y]}
    assert audit(table, "leakage").ok
    assert [warning.message for warning in recwarn if warning.category is RuntimeWarning] == []
