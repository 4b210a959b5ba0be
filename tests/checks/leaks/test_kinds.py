import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder

from tests.checks.leaks import support
from tests.checks.leaks.support import LEAKS, NUMBERS, SEVERAL, TWO, table
from tests.support import assert_sql_reproduces, audit, drops, only, real

A, B, C = np.random.default_rng(0).standard_normal((3, 2000))


def found(rows, **spec):
    results = audit(rows, "leakage", **spec).results
    assert "error" not in set(results.status), results.message.tolist()
    return results.id[results.status.isin(["fail", "warn"])].tolist()


@pytest.mark.parametrize("name", [*TWO, *SEVERAL, *NUMBERS])
@pytest.mark.parametrize("kind", LEAKS)
def test_each_kind_is_found_in_real_tables(project, kind, name):
    random = np.random.default_rng(len(name))
    planted = LEAKS[kind](table(name).y, random)
    path = project.write("t.parquet", table(name).assign(**planted))
    report = audit(path, "leakage", method="pearson" if kind == "a logarithm" else "spearman")
    assert (only(report).id, only(report).status) == (f"leakage({', '.join(planted)})", "fail")
    assert "keep" not in set(report.features.set_index("feature").decision[list(planted)])
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("method", ["spearman", "pearson"])
@pytest.mark.parametrize("name", [*TWO, *SEVERAL, *NUMBERS])
def test_real_tables_raise_none(name, method):
    assert found(table(name), method=method) == []


@pytest.mark.parametrize("name", ["wine", "digits"])
def test_nor_do_classes_that_are_written_as_numbers(name):
    assert found(getattr(datasets, f"load_{name}")(as_frame=True).frame, target="target") == []


def noise(seed):
    random = np.random.default_rng(seed)
    rows, width = [(12, 6), (20, 80), (30, 30), (60, 150), (200, 20), (1500, 12)][seed % 6]

    def column(kinds):
        x = random.standard_normal(rows)
        forms = (x, np.exp(3 * x), 1 * (x > 0), 1 * (x >= np.sort(x)[-max(rows // 20, 1)]), x.round(), x.round(1))
        text = np.array(list("pqrst"))[np.digitize(stats.rankdata(x) / rows, [0.5, 0.8, 0.95, 0.999])]
        return pd.Series([*forms, text, np.maximum(x, 0)][random.integers(kinds)])

    gaps = random.choice([0, 0.05, 0.5, 0.9], width, p=[0.7, 0.1, 0.1, 0.1])
    return pd.DataFrame(
        {f"x{i}": column(8).mask(random.random(rows) < gaps[i]) for i in range(width)} | {"y": column(8)}
    )


@pytest.mark.parametrize("start", range(0, 200, 50))
def test_tables_of_noise_raise_none(start):
    seeds = range(start, start + 50)
    raised = {seed: found(noise(seed), method="pearson" if seed % 5 == 0 else "spearman") for seed in seeds}
    assert raised == {seed: [] for seed in seeds}


def test_games_less_losses_are_wins():
    report = audit(real("mlb_teams.csv"), "leakage", target="wins")
    rows = pd.read_csv(real("mlb_teams.csv"))
    assert only(report).id == "leakage(games_played, losses)"
    assert only(report).observed == pytest.approx(stats.spearmanr(rows.games_played - rows.losses, rows.wins)[0])
    assert report.features.set_index("feature").decision[["games_played", "losses"]].tolist() == ["review"] * 2
    assert_sql_reproduces(report.results)


def test_a_difference_in_other_units_is_found():
    assert found({"hours": 50 * A, "minutes": 60 * (50 * A + B), "y": B + 0.05 * C}) == ["leakage(hours, minutes)"]


def test_two_features_that_only_predict_well_are_no_leak():
    assert found({"a": A, "b": B, "y": A + B + 0.6 * C}) == []


@pytest.mark.parametrize("method", ["spearman", "pearson", "kendall"])
def test_a_curve_of_the_target_is_found_by_any_method(method):
    assert found({"x": A + 0.2 * B, "z": C, "y": np.exp(3 * A)}, method=method) == ["leakage(x)"]


@pytest.mark.parametrize("name", ["telco", "melbourne", "cells"])
def test_a_smoothed_encoding_is_found_and_one_out_of_fold_is_not(name):
    rows = table(name)
    y, encoder = support.response(rows.y), TargetEncoder(smooth=5.0)
    encoder.set_params(target_type="continuous")
    shop = support.shops(y, np.random.default_rng(0), rows_each=8)[:, None]
    assert found(rows.assign(x=encoder.fit(shop, y).transform(shop))) == ["leakage(x)"]
    assert found(rows.assign(x=encoder.fit_transform(shop, y))) == []


def test_an_encoding_is_found_in_the_training_part_of_the_rows_that_made_it():
    rows = table("melbourne")
    rows = rows.assign(x=rows.groupby("Suburb").y.transform("mean"))
    assert found(rows.sample(frac=0.8, random_state=0)) == ["leakage(x)"]


def test_a_mean_from_other_rows_or_over_large_groups_is_none():
    rows = table("melbourne")
    earlier, later = rows[::2], rows[1::2]
    assert found(later.assign(x=later.Suburb.map(earlier.groupby("Suburb").y.mean()))) == []
    assert found(rows.assign(x=rows.groupby("Regionname").y.transform("mean"))) == []


def test_rows_that_repeat_for_each_customer_make_no_encoding():
    customers = pd.DataFrame({"rate": stats.norm.cdf(A).round(2), "y": stats.norm.cdf(B) < stats.norm.cdf(A)})
    assert found(pd.concat([customers] * 12)) == []


def test_a_titanic_boat():
    random = np.random.default_rng(0)
    survived = np.arange(1309) < 500
    boat = pd.Series(random.integers(1, 17, 1309)).where(random.random(1309) < np.where(survived, 0.95, 0.01))
    report = audit({"boat": boat, "age": A[:1309], "y": survived}, "leakage")
    assert (only(report).id, only(report).kind) == ("leakage(boat)", "mark")
    assert drops(report) == {"boat": ("leakage", None)}


@pytest.mark.parametrize("method", ["spearman", "pearson"])
@pytest.mark.parametrize("y", [np.where(A > 0, "yes", "no"), np.array(list("pqr"))[np.digitize(A, [-1, 1])], A * 0])
def test_a_blank_row_alone_in_its_class_is_no_leak(y, method):
    rows = pd.DataFrame({"b": B, "flag": 1 * (C > 0), "kind": np.array(list("uvw"))[np.digitize(C, [-1, 1])], "y": y})
    rows.loc[0] = [np.nan, np.nan, None, 1 if y.dtype == float else "other"]
    rows.loc[1, "y"] = 1 if y.dtype == float else rows.y[1]
    assert found(rows, method=method) == []


def test_nor_is_a_far_row_under_pearson():
    rows = pd.DataFrame({"x": A, "y": A + B})
    rows.loc[0] = 1e4
    assert rows.x.corr(rows.y) > 0.999
    assert found(rows, method="pearson") == []


@pytest.mark.parametrize(("rows", "leaks"), [(5, []), (12, ["leakage(x)"])])
def test_a_copy_of_a_rare_class_needs_more_than_a_handful_of_rows(rows, leaks):
    y = 1 * (np.arange(2000) < rows)
    assert found({"x": y, "z": A, "y": y}) == leaks


def test_a_few_rows_are_not_judged():
    assert only(audit({"x": A[:9], "y": A[:9]}, "leakage")).status == "skipped"


def test_the_shape_and_the_auc_equal_their_definitions():
    rows = table("telco").assign(gappy=lambda t: t.Contract.mask(t.index % 5 == 0), step=lambda t: t.tenure // 12)
    features, churn = audit(rows).features.set_index("feature"), 1 * (rows.y == "Yes")
    for name in ("gappy", "step"):
        groups = churn.groupby(rows[name], dropna=False)
        within = (groups.var() * (groups.size() - 1)).sum() / (len(rows) - groups.ngroups)
        assert features["shape"][name] == pytest.approx(np.sqrt(1 - within / churn.var()))
    assert features.auc.tenure == pytest.approx(roc_auc_score(churn, rows.tenure))
    assert features.auc.Contract == pytest.approx(roc_auc_score(churn, churn.groupby(rows.Contract).transform("mean")))


@pytest.mark.parametrize("filler", [0, -1, 903_000])
def test_a_copy_whose_gaps_were_filled(project, filler):
    rows = table("melbourne")
    report = audit(project.write("t.parquet", rows.assign(x=rows.y.where(rows.index % 5 > 1, filler))), "leakage")
    assert (only(report).id, only(report).observed) == ("leakage(x)", 1)
    assert_sql_reproduces(report.results)


def marked(kind, churned, random):
    some, amount = random.random(len(churned)), random.random(len(churned)) + 1
    usual = pd.Series(random.choice(["open", "new", "held"], len(churned)))
    return {
        "three codes": usual.mask(churned & (some < 0.85), random.choice(["shut", "left", "moved"], len(churned))),
        "one code": usual.mask(churned & (some < 0.3), "shut"),
        "filled, and one stray": np.where((churned & (some < 0.3)) | (usual.index == 0), amount, np.nan),
        "missing": np.where(churned & (some < 0.4), np.nan, amount),
        "a date for never": np.where(churned, pd.date_range("2020", periods=len(some)).astype(str), "9999-12-31"),
    }[kind]


@pytest.mark.parametrize("kind", ["three codes", "one code", "filled, and one stray", "missing", "a date for never"])
def test_what_only_one_class_has(project, kind):
    rows = table("telco").assign(x=lambda rows: marked(kind, rows.y == "Yes", np.random.default_rng(0)))
    report = audit(project.write("t.csv", rows), "leakage")
    assert (only(report).id, only(report).status) == ("leakage(x)", "fail")
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("otherwise", [np.nan, 0])
def test_what_only_two_classes_of_five_have(project, otherwise):
    grade = np.array(list("ABCDE"))[np.digitize(A, [-0.8, -0.2, 0.3, 0.9])]
    rows = pd.DataFrame({"x": np.where(grade >= "D", B, otherwise), "z": C, "y": grade})
    report = audit(project.write("t.parquet", rows), "leakage")
    assert (only(report).id, only(report).kind) == ("leakage(x)", "mark")
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("by", ["SellerG", "Suburb", "street"])
def test_an_encoding_of_a_number_that_is_smoothed_or_of_its_logarithm(by):
    rows = table("melbourne").assign(street=lambda rows: rows.Address.str.split(n=1).str[1])
    groups, logs = rows.groupby(by).y, np.log(rows.y).groupby(rows[by])
    smoothed = (groups.transform("sum") + 10 * rows.y.mean()) / (groups.transform("size") + 10)
    assert sorted(found(rows.assign(x=smoothed, z=logs.transform("mean")))) == ["leakage(x)", "leakage(z)"]


def test_allowing_one_side_hides_no_pair():
    rows = table("melbourne").assign(per_metre=lambda rows: rows.y / rows.BuildingArea)
    report = audit(rows, {"leakage": {"allow": "BuildingArea"}})
    assert only(report).id == "leakage(BuildingArea, per_metre)"
    assert report.features.set_index("feature").decision[["BuildingArea", "per_metre"]].tolist() == ["keep", "review"]
    assert audit(rows, {"leakage": {"allow": ["BuildingArea", "per_metre"]}}).ok


def test_a_pass_observes_the_closest_feature():
    y = A > 0.6
    near = y ^ (B > 1.6)
    assert only(audit({"x": near, "z": A + 3 * C, "y": y}, "leakage")).message.count("closest is x (0.") == 1


def test_a_leak_that_only_warns_hides_no_loss():
    rows = {"a": A, "b": B, "leak": 3 * A + B, "y": 3 * A + B}
    report = audit(
        rows,
        {"leakage": {"severity": "warn", "max_abs": 0.99, "allow": ["a", "b"]}},
        {"relevance": {"min_abs": 0.5}},
        "drop_impact",
    )
    assert report.results.iloc[-1][["status", "observed"]].tolist() == ["fail", pytest.approx(0.1, abs=0.02)]


def test_a_few_fractions_as_the_target_make_no_encoding():
    rows = pd.read_csv(real("weather.csv"))[["visib", "wind_speed", "precip"]]
    assert [found(rows.sample(1000, random_state=seed), target="precip") for seed in range(12)] == [[]] * 12


@pytest.mark.parametrize(
    ("a", "y"), [(A * np.exp(2 * B), A), (np.exp(2 * B + A / 5), np.exp(A / 5) - 1)], ids=["margin", "growth"]
)
def test_a_ratio_of_either_sign(a, y):
    assert found({"a": a, "b": np.exp(2 * B), "c": C, "y": y}) == ["leakage(a, b)"]


def test_a_pair_among_very_many_numbers():
    rows = pd.DataFrame(np.random.default_rng(1).standard_normal((300, 1600))).add_prefix("x")
    assert found(rows.assign(z=rows.x999 + 0.1 * A[:300], y=A[:300])) == ["leakage(x999, z)"]
