import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, drops, links, on, only, pairs

ANY = {"correlation": {"min_abs": 0}}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    code = random.integers(0, 4, 300)
    other = np.where(random.random(300) < 0.5, code % 3, random.integers(0, 3, 300))
    table = pd.DataFrame(
        {
            "c": np.array(list("pqrs"))[code],
            "d": np.array(list("uvw"))[other],
            "y": np.exp(code + random.standard_normal(300)),
        }
    )
    return table.mask(random.random(table.shape) < 0.05)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlation_ratio_agrees_with_anova(project, table, method):
    rows = table[["c", "y"]].dropna()
    values = rows.y if method == "pearson" else rows.y.rank()
    f, p = stats.f_oneway(*(group for _, group in values.groupby(rows.c)))
    for feature, target in (("c", "y"), ("y", "c")):
        report = audit(project.write("t.csv", table), target=target, method=method, columns=[on(feature, ANY)])
        assert only(report).observed == pytest.approx(np.sqrt(3 * (f - 1) / (3 * f + len(rows) - 4)))
        assert only(report).p_value == pytest.approx(p)
        assert_sql_reproduces(report.results)


def test_cramers_v_agrees_with_chi_square(project, table):
    counts = pd.crosstab(table.c, table.d)
    test, n = stats.chi2_contingency(counts), counts.to_numpy().sum()
    report = audit(project.write("t.csv", table), target="d", columns=[on("c", ANY)])
    assert only(report).observed == pytest.approx(np.sqrt((test.statistic / n - 6 / (n - 1)) / (2 - 4 / (n - 1))))
    assert only(report).p_value == pytest.approx(test.pvalue)
    mutual = audit(project.write("t.csv", table), {"redundancy": {"max_abs": 0.1}})
    assert pairs(mutual) == {("c", "d"): pytest.approx(np.sqrt(test.statistic / n / 3))}
    assert_sql_reproduces(pd.concat([report.results, mutual.results]))


def test_copies_and_codes_are_redundant_but_one_way_dependence_is_not():
    code = np.arange(120) % 6
    table = {
        "sex": np.where(code % 2, "m", "f"),
        "sex_copy": np.where(code % 2, "male", "female"),
        "suburb": [f"s{i}" for i in code],
        "suburb_code": np.array([30, 10, 60, 20, 50, 40])[code],
        "latitude": np.array([0.1, 0.9, 0.5, 0.3, 0.2, 0.7])[code],
        "region": [f"r{i // 2}" for i in code],
    }
    assert pairs(audit(table, "redundancy", target=None)) == {("sex", "sex_copy"): 1, ("suburb", "suburb_code"): 1}


def test_large_categories_are_not_redundant_by_chance(project):
    random = np.random.default_rng(0)
    a, b = (pd.Series(random.integers(0, 100_000, 50_000)).map("v{}".format) for _ in range(2))
    report = audit(
        project.write("t.parquet", pd.DataFrame({"a": a, "b": b, "copy": a + "x"})), "redundancy", target=None
    )
    assert pairs(report) == {("a", "copy"): 1}
    assert_sql_reproduces(report.results)


def test_text_ids_and_dates_are_ignored_with_the_reason():
    ids = pd.Series(range(50_000))
    table = {
        "a": ids.map("a{}".format),
        "b": ids.map("b{}".format),
        "day": pd.date_range("2020", periods=50_000, freq="h"),
        "n": ids,
    }
    features = audit(table, target=None).features.set_index("feature")
    assert features.decision.to_dict() == {"a": "ignored", "b": "ignored", "day": "ignored", "n": "review"}
    assert features.reason.a == "text with 50,000 different values in 50,000 rows"


@pytest.mark.parametrize("cells", [("No", "Yes"), ("n", "Y"), ("FALSE", "true"), ("f", "t"), (False, True)])
def test_yes_and_no_count_as_one_and_zero(cells):
    table = {"x": [1, 2, 3, 4], "y": [cells[i] for i in (0, 0, 1, 1)]}
    assert only(audit(table, columns=[on("x", {"correlation": {"sign": "positive"}})])).status == "pass"
    assert links(audit(table, target={"column": "y", "positive": cells[0]})).r.x == pytest.approx(-0.894427)


def test_a_sign_needs_a_stated_direction():
    table = {"x": [1, 2, 3, 4], "size": ["small", "small", "large", "large"], "y": ["B", "B", "M", "M"]}
    sign = {"correlation": {"sign": "positive"}}
    assert "`positive`" in only(audit(table, columns=[on("x", sign)])).message
    assert "`levels`" in only(audit(table, target="x", columns=[on("size", sign)])).message
    ordered = on("size", sign, levels=["small", "large"])
    assert only(audit(table, target={"column": "y", "positive": "M"}, columns=[ordered])).observed == 1


def test_positive_sets_one_class_against_the_rest():
    table = {"x": [1, 2, 3, 4, 5, 6], "y": ["a", "b", "c", "c", None, "a"]}
    expected = stats.spearmanr([1, 2, 3, 4, 6], [0, 0, 1, 1, 0])[0]
    assert links(audit(table, target={"column": "y", "positive": "c"})).r.x == pytest.approx(expected)
    with pytest.raises(FeatauditError, match="no row of y has that value. Did you mean 'c'"):
        audit(table, target={"column": "y", "positive": "C"})


def test_a_value_outside_the_levels_is_an_error():
    with pytest.raises(FeatauditError, match="'huge', which its `levels` do not list"):
        audit({"s": ["low", "high", "huge"], "y": [1, 2, 3]}, columns=[on("s", levels=["low", "high"])])


def test_numbers_declared_a_category_have_no_sign(table):
    table["code"] = table.c.map({"p": 3, "q": 1, "r": 4, "s": 2})
    report = audit(table, "redundancy", columns=[on("code", type="category")])
    assert links(report).r.code == pytest.approx(links(report).r.c)
    assert drops(report) == {"code": ("redundant", "c")}


def near_copies(rows=100_000):
    random = np.random.default_rng(0)
    kind = pd.Series(random.choice(["red", "green", "blue"], rows))
    state = pd.Series(random.integers(0, 50, rows))
    flag = pd.Series(random.integers(0, 2, rows))
    gappy = kind.mask(kind.index == 0)
    return {
        "one typo": (kind, kind.mask(kind.index == 0, "gren")),
        "typos on both sides": (
            kind.mask(kind.index == 1, "bleu"),
            kind.mask(kind.index < 3000, "?" + state.astype(str)),
        ),
        "a gap beside its codes": (gappy, gappy.astype("category").cat.codes),
        "a flag beside yes, no and unknown": (flag, flag.map({0: "no", 1: "yes"}).mask(flag.index == 0, "unknown")),
        "a flag whose many gaps are unknown": (
            flag.mask(state < 17),
            flag.map({0: "no", 1: "yes"}).mask(state < 17, "unknown"),
        ),
        "many codes beside typos": (state, state.map("s{}".format).mask(state.index < 30, "S" + kind)),
    }


@pytest.mark.parametrize("case", near_copies(10))
def test_stray_values_do_not_hide_a_copy(project, engine, case):
    a, b = near_copies()[case]
    path = project.write("t.parquet", pd.DataFrame({"a": a, "b": b}))
    report = audit(path, "redundancy", target=None, options=engine)

    def tau(counts):  # Goodman and Kruskal's, of the columns given the rows
        shares, n = counts / counts.sum(), counts.sum()
        left = 1 - (shares**2 / shares.sum(axis=1, keepdims=True)).sum()
        return 1 - left / (1 - (shares.sum(axis=0) ** 2).sum()) * (n - 1) / (n - len(counts))

    counts = pd.crosstab(a, b).to_numpy()
    assert pairs(report) == {("a", "b"): pytest.approx(np.sqrt(min(tau(counts), tau(counts.T))))}
    assert only(report).status == "fail"
    assert_sql_reproduces(report.results, engine)


def test_only_measured_pairs_are_counted_as_judged():
    random = np.random.default_rng(0)
    table = {"kind": random.choice(list("pqr"), 900), "code": random.integers(0, 3, 900), "size": random.random(900)}
    assert only(audit(table, "redundancy", target=None)).message == (
        "none of 2 pairs is over 0.85; 1 pair of a category and a number cannot be copies"
    )


def test_categories_counted_several_to_a_pass_equal_scipys():
    random = np.random.default_rng(0)
    hidden, sizes = random.standard_normal(20_000), [3, 3, 4, 3, 5, 40, 3, 12, 150, 3]
    ranks = [stats.rankdata(hidden + random.standard_normal(20_000)) - 1 for _ in sizes]
    table = pd.DataFrame({f"c{i}": (ranks[i] * size // 20_000).astype(int) for i, size in enumerate(sizes)})
    table = ("l" + table.astype(str)).mask(random.random(table.shape) < 0.1 * (np.arange(10) % 2))
    found = audit(table, "redundancy", target=None, options={"all_pairs": True}).correlations
    assert len(found) == 45
    for row in found.itertuples():
        counts = pd.crosstab(table[row.feature], table[row.other_feature]).to_numpy()
        square = stats.chi2_contingency(counts).statistic / counts.sum() / (max(counts.shape) - 1)
        assert (row.r, row.n) == (pytest.approx(square**0.5), counts.sum())
