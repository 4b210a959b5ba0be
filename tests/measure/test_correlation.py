import itertools
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

from tests.support import SCIPY, assert_sql_reproduces, audit, links, messy_table, on, only, pairs, reference

N = None


@pytest.mark.parametrize("method", SCIPY)
@pytest.mark.parametrize("seed", range(12))
def test_r_and_p_equal_scipys(seed, method):
    table = messy_table(seed, columns=6)
    found = audit(table, method=method, options={"all_pairs": True}).correlations
    assert len(found) == 6 + 15
    for row in found.itertuples():
        r, p, n = reference(table[row.feature], table[row.other_feature], method)
        assert (row.n, row.r) == (n, pytest.approx(r, abs=1e-9, nan_ok=True)), row
        assert row.p_value == pytest.approx(p, rel=1e-6, abs=1e-5 if abs(r) > 1 - 1e-6 else 1e-300, nan_ok=True), row


@pytest.mark.parametrize("method", SCIPY)
@pytest.mark.parametrize("seed", range(12))
def test_the_screen_finds_exactly_the_pairs_of_all_pairs(seed, method):
    table = messy_table(100 + seed, rows=[15, 60, 700][seed % 3], columns=8 if method == "kendall" else 20)
    check = {"redundancy": {"max_abs": [0.3, 0.6, 0.85, 0.95][seed % 4], "margin": 0}}
    screened, full = (audit(table, check, method=method, options={"all_pairs": flag}) for flag in (False, True))
    every = full.correlations.query("kind == 'pair' and n >= 10")
    over = every[every.r.abs() > check["redundancy"]["max_abs"]]
    assert pairs(screened) == pytest.approx(
        dict(zip(zip(over.feature, over.other_feature, strict=True), over.r, strict=True))
    )
    assert screened.results.message.tolist() == full.results.message.tolist()
    assert screened.notices == full.notices


def test_the_screen_finds_a_pair_that_only_reranking_reveals():
    # On the shared rows both sides rise together, but each one's own ranks bunch at opposite ends.
    order = np.arange(400.0)
    filler = np.linspace(0.1, 0.9, 4000)
    a = np.concatenate([order, 390 + filler, np.full(4000, np.nan)])
    b = np.concatenate([order, np.full(4000, np.nan), 9 + filler])
    ranks = pd.DataFrame({"a": a, "b": b}).rank().dropna()
    assert ranks.a.corr(ranks.b) < 0.3
    assert pairs(audit({"a": a, "b": b}, "redundancy", target=None)) == {("a", "b"): 1}


@pytest.mark.parametrize("method", SCIPY)
@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
@pytest.mark.parametrize("seed", range(3))
def test_running_results_sql_gives_observed(project, seed, suffix, method):
    table = messy_table(200 + seed, rows=60, columns=5)
    columns = [on(name, {"correlation": {"min_abs": 0.5}}, "not_null") for name in table.columns[1:]]
    report = audit(project.write("t" + suffix, table), {"redundancy": {"max_abs": 0.5}}, method=method, columns=columns)
    assert report.results.query("status != 'pass'").sql.notna().all()
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize(
    ("x", "y", "method", "r", "n", "p"),
    [
        ([1, 2, np.inf, 4, 5], [1, 2, 3, 4, 5], "pearson", 1, 4, None),
        ([1e15 + v for v in (1, 2, 4, 7)], [1, 2, 4, 7], "pearson", 1, 4, None),
        ([1e200 * v for v in (1, 2, 4, 7)], [1, 2, 4, 7], "pearson", 1, 4, None),
        ([1e-200 * v for v in (1, 2, 4, 7)], [1, 2, 4, 7], "pearson", 1, 4, None),
        ([17 * 10**17 + v for v in (1, 2, 4, 7)], [1, 2, 4, 7], "pearson", 1, 4, None),
        ([17 * 10**17 + v for v in (1, 2, 4, 7)], [1, 2, 4, 7], "spearman", 1, 4, None),
        ([0.1, 0.2, 0.4, 0.7, 1e18], [1, 2, 4, 7, N], "pearson", 1, 4, None),
        ([1, 2, 3, 4, 5, 6], [1, N, N, 3, 2, 4], "spearman", 0.8, 4, 1 / 3),
        ([1, 1, 1, 2, 3], [1, 2, 3, 4, 5], "spearman", 0.894427, 5, 0.1),
        ([1, 2, 3, 4], [1, 2, 3, 4], "spearman", 1, 4, 0.083333),
        ([1, 1, 2, 2, 3, 3], [1, 2, 1, 3, 2, 3], "kendall", 0.416667, 6, 0.296445),
        ([0.0, -0.0, 0.0, 1.0], [1, 2, 3, 4], "spearman", 0.774597, 4, None),
    ],
)
@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_known_answers(project, suffix, x, y, method, r, n, p):
    path = project.write("t" + suffix, pd.DataFrame({"x": x, "y": y}))
    report = audit(path, method=method, columns=[on("x", {"correlation": {"sign": "positive"}})])
    result = only(report)
    assert (result.observed, result.n) == (pytest.approx(r, abs=1e-6), n)
    assert p is None or result.p_value == pytest.approx(p, abs=1e-6)
    assert ("x: 1 infinite value left out." in report.notices) == (np.inf in x)
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("method", SCIPY)
@pytest.mark.parametrize(
    ("x", "y", "reason"),
    [
        ([7, 7, 7], [1, 2, 3], "x is constant"),
        ([0.1, 0.1, 0.1, 5, 9], [1, 2, 3, N, N], "x is constant"),
        ([1, 2, N], [1, 2, 3], "too few rows"),
    ],
)
def test_undefined_never_passes(x, y, reason, method):
    result = only(audit({"x": x, "y": y}, method=method, columns=[on("x", {"correlation": {"max_abs": 1}})]))
    assert result.status == "fail"
    assert np.isnan(result.observed)
    assert reason in result.message


def test_columns_that_never_meet_spoil_no_other_pair():
    x = np.arange(24.0)
    report = audit(
        {"a": np.where(x < 12, x, np.nan), "b": np.where(x >= 12, x, np.nan), "c": x}, "redundancy", target=None
    )
    assert pairs(report) == {("a", "c"): 1, ("b", "c"): 1}
    assert "1 pair not judged" in report.notices[0]


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_every_numeric_type_is_a_number(method):
    base = [0, 1, 1, 0, 1, None]
    columns = {
        str(t): pa.array(base).cast(t)
        for t in (pa.bool_(), pa.uint8(), pa.uint64(), pa.int16(), pa.float16(), pa.duration("s"))
    }
    for name, offset, kind in (("cents", 0, pa.decimal128(9, 2)), ("wide", 10**30, pa.decimal128(38, 0))):
        columns[name] = pa.array([v if v is None else Decimal(offset + v) for v in base], kind)
    table = pa.table(columns | {"y": [1.0, 5, 3, 2, 9, 4]})
    expected = SCIPY[method](base[:5], [1, 5, 3, 2, 9])[0]
    assert links(audit(table, method=method)).r.tolist() == pytest.approx([expected] * len(columns))


def test_pandas_polars_and_arrow_agree():
    table = pd.DataFrame(
        {"x": pd.array([1, None, 3, 9, 4], "Int64"), "c": pd.Categorical(list("abcab")), "y": [1, 2, 3, 5, 8]}
    )
    found = [
        links(audit(data)).r.tolist()
        for data in (table, pl.from_pandas(table), pl.from_pandas(table).lazy(), pa.table(table))
    ]
    assert found[0][0] == pytest.approx(0.8)
    assert all(other == found[0] for other in found)


def test_intervals_and_adjusted_p_equal_scipys():
    table = pd.DataFrame(np.random.default_rng(1).standard_normal((50, 6)).cumsum(axis=1), columns=list("yabcde"))
    found = links(audit(table, method="pearson"))
    assert found.p_adjusted.tolist() == pytest.approx(stats.false_discovery_control(found.p_value))
    for name, row in found.iterrows():
        assert (row.ci_low, row.ci_high) == pytest.approx(stats.pearsonr(table[name], table.y).confidence_interval())


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_spilling_to_disk_changes_nothing(method):
    table = messy_table(7, rows=30_000, columns=10)
    check = {"redundancy": {"max_abs": 0.5}}
    roomy, tight = (audit(table, check, method=method, options={"memory_limit": limit}) for limit in (None, "1MB"))
    assert pairs(roomy)
    pd.testing.assert_frame_equal(roomy.correlations, tight.correlations, atol=1e-11, rtol=1e-6)


@pytest.mark.full
def test_ranks_are_exact_past_two_to_the_24_rows():
    n = 2**24 + 100_001
    x = np.random.default_rng(0).permutation(n) * 1e-3
    y = np.where(x < n * 1e-3 / 3, -x, x)
    d = np.subtract(*(np.argsort(np.argsort(side)) for side in (x, y))).astype(float)
    found = links(audit(pa.table({"x": x, "y": y}), options={"memory_limit": "300MB"}))
    assert found.r.x == pytest.approx(1 - 6 * (d @ d) / (n**3 - n), abs=1e-11)
    from feataudit.stats.ranks import doubled_ranks

    assert np.array_equal(doubled_ranks(x), 2 * np.rint(x * 1e3) + 2)


@pytest.mark.parametrize("method", SCIPY)
@pytest.mark.parametrize("seed", range(3))
def test_per_segment_r_equals_scipys(seed, method):
    table = messy_table(300 + seed, rows=90, columns=4)
    table["g"] = np.random.default_rng(seed).choice(["a", "b", "c", "d", None], 90, p=[0.5, 0.3, 0.07, 0.03, 0.1])
    found = audit(table, method=method, exclude="g", segments={"group": {"column": "g"}}).correlations.dropna(
        subset="segment"
    )
    groups = dict(list(table.groupby(table.g.fillna("(missing)"))))
    assert set(zip(found.feature, found.segment, strict=True)) == set(
        itertools.product(["x0", "x1", "x2", "x3"], groups)
    )
    for row in found.itertuples():
        r, p, n = reference(groups[row.segment][row.feature], groups[row.segment].y, method)
        assert (row.n, row.r) == (n, pytest.approx(r, abs=1e-9, nan_ok=True))
        assert row.p_value == pytest.approx(p, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("rows", [9, 12, 30])
def test_spearmans_p_is_never_under_what_a_permutation_can_give(rows):
    found = links(audit({"x": range(rows), "y": range(rows)}))
    assert found.p_value.x == pytest.approx(2 / math.factorial(rows), abs=0)


def test_spearmans_interval_covers_95_percent_at_a_high_r():
    """Each segment is a fresh sample of 200 rows."""
    rho, samples = 0.95, 1000
    r = 2 * np.sin(np.pi * rho / 6)  # of the normal pair that has this Spearman correlation
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], 200 * samples).T
    table = {"x": x, "y": y, "g": np.arange(len(x)) // 200}
    found = audit(table, exclude="g", segments={"g": {"column": "g"}}).correlations.dropna(subset="segment")
    assert ((found.ci_low < rho) & (rho < found.ci_high)).mean() == pytest.approx(0.95, abs=0.017)
    assert (np.arctanh(found.ci_high) - np.arctanh(found.r)).to_numpy() == pytest.approx(
        stats.norm.ppf(0.975) * np.sqrt((1 + found.r.to_numpy() ** 2 / 2) / 197)
    )


def over(report, limit):
    every = report.correlations.query("kind == 'pair' and n >= 10")
    return {(row.feature, row.other_feature): row.r for row in every[every.r.abs() > limit].itertuples()}


@pytest.mark.parametrize("missing", [0, 0.3, 0.9])
def test_the_screen_of_many_columns_misses_no_pair_at_the_very_limit(missing):
    random = np.random.default_rng(0)
    values = random.standard_normal((1500, 13)).repeat(20, axis=1) + 0.45 * random.standard_normal((1500, 260))
    table = pd.DataFrame(np.where(random.random(values.shape) < missing, np.nan, values.round(1))).add_prefix("x")
    expected = table.iloc[:, :20].corr("spearman")
    limit = abs(expected.x0.x1) - 1e-11
    check = {"redundancy": {"max_abs": limit, "margin": 0}}
    screened, full = (audit(table, check, target=None, options={"all_pairs": flag}) for flag in (False, True))
    assert pairs(screened) == over(full, limit)
    assert pairs(screened)["x0", "x1"] == pytest.approx(expected.x0.x1, abs=1e-11)


@pytest.mark.parametrize("seed", range(6))
def test_kendalls_screen_misses_no_pair_with_a_flag(seed):
    random = np.random.default_rng(seed)
    hidden = random.standard_normal((200, 1)) + 0.3 * random.standard_normal((200, 12))
    cuts = [np.sort(random.normal(0, 0.6, levels - 1)) for levels in [2] * 6 + [3, 3, 4, 9, 30, 150]]
    table = pd.DataFrame({f"x{i:02}": np.digitize(hidden[:, i], cut) for i, cut in enumerate(cuts)})
    table = table.mask(random.random(table.shape) < 0.2 * (seed % 2))
    taus = table.corr("kendall").where(np.triu(np.ones((12, 12), bool), 1)).stack().dropna()
    limit = taus.abs().median() + 1e-9
    found = pairs(audit(table, {"redundancy": {"max_abs": limit, "margin": 0}}, target=None, method="kendall"))
    assert found == pytest.approx(taus[taus.abs() > limit].to_dict())
