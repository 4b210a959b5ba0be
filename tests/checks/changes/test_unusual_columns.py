"""Fresh samples of columns whose type or statistic depends on a few rows pass, and real faults in them fail."""

import numpy as np
import pandas as pd
import pytest

from tests.checks.changes.support import problems, start
from tests.support import audit

GATE = ("redundancy", "leakage", "profile", "drift")


def find_failures(project, table):
    return {result_id: kind for result_id, (status, kind) in problems(project, table).items() if status != "warn"}


def draw_cars(seed, has_third_fuel, target="number", slope=-3):
    random = np.random.default_rng(seed)
    is_petrol = random.integers(0, 2, 2_000)
    fuel = np.array(["Diesel", "Petrol"])[is_petrol]
    if has_third_fuel:
        fuel[0] = "CNG"
    y = slope * is_petrol + random.standard_normal(2_000)
    if target == "classes":
        y = np.array(["low", "medium", "high"])[np.digitize(y, [-2.5, -0.5])]
    return pd.DataFrame({"fuel": fuel, "age": random.random(2_000), "y": y})


@pytest.mark.parametrize("baseline_has_third_fuel", [False, True])
@pytest.mark.parametrize(
    ("method", "target"),
    [("spearman", "number"), ("pearson", "number"), ("kendall", "number"), ("spearman", "classes")],
)
def test_one_row_of_a_third_level_changes_no_verdict(project, baseline_has_third_fuel, method, target):
    start(project, draw_cars(0, baseline_has_third_fuel, target), *GATE, target="y", method=method)
    assert problems(project, draw_cars(1, not baseline_has_third_fuel, target)) == {}


@pytest.mark.parametrize("reference_has_third_fuel", [False, True])
def test_one_row_of_a_third_level_passes_against_a_reference(project, engine, reference_has_third_fuel):
    reference = str(project.write("reference.parquet", draw_cars(0, reference_has_third_fuel)))
    path = project.write("t.parquet", draw_cars(1, not reference_has_third_fuel))
    report = audit(path, "profile", "drift", reference=reference, options=engine)
    assert report.results.status.tolist() == ["pass", "pass"]


@pytest.mark.parametrize("baseline_has_third_fuel", [False, True])
def test_one_row_of_a_third_class_in_the_target_changes_no_verdict(project, baseline_has_third_fuel):
    start(project, draw_cars(0, baseline_has_third_fuel, "classes"), "profile", "drift", target="fuel")
    assert problems(project, draw_cars(1, not baseline_has_third_fuel, "classes")) == {}


def test_reversed_sign_of_a_two_level_column_fails(project):
    start(project, draw_cars(0, False), *GATE, target="y")
    failures = find_failures(project, draw_cars(1, False, slope=3))
    assert {"drift(fuel)", "profile(y)"} <= set(failures)


@pytest.mark.parametrize("baseline_has_third_fuel", [False, True])
def test_shuffled_column_fails_although_a_third_level_came_or_went(project, baseline_has_third_fuel):
    start(project, draw_cars(0, baseline_has_third_fuel), *GATE, target="y")
    table = draw_cars(1, not baseline_has_third_fuel).assign(y=draw_cars(2, False).y)
    assert {"drift(fuel)", "profile(fuel)"} <= set(find_failures(project, table))


@pytest.mark.parametrize("baseline_has_third_fuel", [False, True])
@pytest.mark.parametrize("partner", ["flag", "quantity"])
def test_negative_pair_passes_when_a_third_level_comes_or_goes(project, baseline_has_third_fuel, partner):
    def draw_table(seed, has_third_fuel):
        cars = draw_cars(seed, has_third_fuel)
        return cars.assign(diesel=(cars.fuel == "Diesel") * (1 if partner == "flag" else 1 + cars.age))

    start(project, draw_table(0, baseline_has_third_fuel), "redundancy", target="y")
    table = draw_table(1, not baseline_has_third_fuel)
    assert find_failures(project, table) == {}
    assert find_failures(project, table.assign(copy=table.fuel))["redundancy(copy, fuel)"] == "new"


def draw_payments(seed, risky_merchant=None):
    random = np.random.default_rng(seed)
    merchant = random.zipf(1.5, 20_000) % 3_000
    rate = np.where(merchant == risky_merchant, 0.4, 0.001)
    y = (random.random(20_000) < rate) * 1
    return pd.DataFrame({"merchant": [f"m{code}" for code in merchant], "amount": random.random(20_000), "y": y})


def test_zipf_category_independent_of_a_rare_class_passes_fresh_samples(project):
    start(project, draw_payments(0), *GATE, target="y")
    assert [find_failures(project, draw_payments(seed)) for seed in range(1, 11)] == [{}] * 10


def test_zipf_category_that_comes_to_predict_a_rare_class_drifts(project):
    start(project, draw_payments(0), "drift", target="y")
    assert list(find_failures(project, draw_payments(1, risky_merchant=12))) == ["drift(merchant)"]


def test_sparse_column_whose_rows_miss_the_rare_class_is_not_lost(project):
    def build_table(first_filled_row):
        rows = np.arange(2_000)
        is_filled = (rows >= first_filled_row) & (rows < first_filled_row + 400)
        return pd.DataFrame({"score": np.where(is_filled, rows % 50, np.nan), "x": rows % 7, "y": (rows < 6) * 1})

    start(project, build_table(5), "drift", target="y")
    assert problems(project, build_table(100)) == {}
    start(project, build_table(0).assign(y=np.arange(2_000) % 2), "drift", target="y")
    table = build_table(0).assign(y=np.arange(2_000) // 1_000)
    assert find_failures(project, table)["baseline(score)"] == "lost"


def build_census(employed_count):
    """Return 4,000 people. A quarter of those who are not employed are children, who alone have the code."""
    is_employed = np.arange(4_000) < employed_count
    code = np.where(np.arange(4_000) >= 3_500, "in school", np.resize(["a", "b", "c"], 4_000))
    return pd.DataFrame({"code": code, "y": is_employed * 1})


@pytest.mark.parametrize(("employed_count", "status"), [(1_984, "pass"), (2_004, "pass"), (2_600, "fail")])
def test_code_of_one_class_is_a_leak_only_if_that_class_is_a_clear_minority(employed_count, status):
    assert audit(build_census(employed_count), "leakage").results.status.tolist() == [status]


def test_code_is_borderline_when_its_class_just_becomes_a_minority(project):
    start(project, build_census(2_190), "leakage", target="y")
    assert problems(project, build_census(2_210)) == {"leakage(code)": ("warn", "mark")}
    assert project.states() == {"leakage(code)": ("borderline", "warn")}


def build_pages(distinct_count, row_count=30):
    page = np.arange(row_count) % distinct_count
    random = np.random.default_rng(distinct_count)
    columns = {"title": [f"About {i}" for i in page], "url": [f"https://example.com/{i}" for i in page]}
    return pd.DataFrame(columns | {name: random.random(row_count) for name in ("x", "z", "y")})


@pytest.mark.parametrize(("baseline_distinct_count", "distinct_count"), [(26, 29), (29, 26), (26, 27)])
def test_small_text_columns_may_cross_the_category_threshold(project, baseline_distinct_count, distinct_count):
    start(project, build_pages(baseline_distinct_count), *GATE, target="y")
    assert find_failures(project, build_pages(distinct_count)) == {}


@pytest.mark.parametrize(
    ("baseline_distinct_count", "distinct_count", "expected_id", "state"),
    [(500, 2_000, "baseline(title)", "lost"), (2_000, 500, "redundancy(title, url)", "new")],
)
def test_large_text_columns_may_not(project, baseline_distinct_count, distinct_count, expected_id, state):
    start(project, build_pages(baseline_distinct_count, 2_000), "redundancy", target="y")
    assert find_failures(project, build_pages(distinct_count, 2_000))[expected_id] == state


def test_pair_that_shared_too_few_rows_in_a_small_baseline_is_borderline(project):
    def build_table(url_count):
        table = build_pages(7, 20)
        return table.assign(url=table.url.where(table.index < url_count))

    start(project, build_table(9), "redundancy", target="y")
    assert problems(project, build_table(14)) == {"redundancy(title, url)": ("warn", "borderline")}
    start(project, build_table(14), "redundancy", target="y")
    assert problems(project, build_table(9)) == {}


def test_text_columns_that_share_their_only_repeat_are_no_copies(project):
    def build_table(repeated_row):
        table = build_pages(30)
        table.loc[0, "title"] = table.title[1]
        table.loc[repeated_row, "url"] = table.url[1]
        table.loc[12:20, ["title", "url"]] = None
        table.loc[21:25, "title"] = ["other", "other", "other", None, None]
        table.loc[21:25, "url"] = [None, None, None, "other", "other"]
        return table

    start(project, build_table(2), "redundancy", target="y")
    assert problems(project, build_table(0)) == {"redundancy(title, url)": ("warn", "borderline")}


@pytest.mark.parametrize(("nonzero_count", "is_lost"), [(1, False), (2, False), (4, False), (9, True), (15, True)])
def test_mostly_zero_column_of_15_rows_may_be_all_zero(project, nonzero_count, is_lost):
    table = build_pages(15, 15)[["x", "z", "y"]]
    discount = np.where(np.arange(15) < nonzero_count, np.arange(15) + 1.5, 0)
    start(project, table.assign(discount=discount), *GATE, target="y")
    failures = find_failures(project, table.assign(discount=0.0))
    if is_lost:
        assert failures["baseline(discount)"] == "lost"
    else:
        assert failures == {}
