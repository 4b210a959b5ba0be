"""Which changes to a column's values are exempt, which only warn, and which are all named in one finding."""

import numpy as np
import pandas as pd
import pytest

from feataudit.profiles.calendar import has_moved_on
from feataudit.profiles.profile import Profile
from feataudit.stats.ranks import knots_of_sorted
from feataudit.stats.sketch import Levels, Numbers
from tests.checks.changes.support import flights, problems, some, start
from tests.support import printed_command

PREVIOUS, CURRENT = flights(0), flights(1)
ROW_COUNT = len(CURRENT)
RANDOM = np.random.default_rng(0)
COUNT_FAULTS = {
    "tripled": lambda counts: 3 * counts,
    "zeroed": lambda counts: np.where(some(0.25), 0, counts),
    "noise": lambda counts: np.random.default_rng(5).integers(0, 11, len(counts)),
}


def draw_counts(table, seed):
    """Return roughly Poisson(3) counts that are correlated with the weather."""
    return np.random.default_rng(seed).poisson(3 * np.exp(0.25 * table.weather))


@pytest.mark.parametrize("fault", COUNT_FAULTS)
@pytest.mark.parametrize(("name", "is_target"), [("logins_last_week", False), ("orders_next_week", True)])
def test_a_count_with_a_calendar_word_in_its_name_fails_as_any_other(project, name, is_target, fault):
    findings = {}
    for column in (name, "logins"):
        spec = {"target": column} if is_target else {}
        (project.folder / "audits" / "a.baseline.yml").unlink(missing_ok=True)
        start(
            project, PREVIOUS.assign(**{column: draw_counts(PREVIOUS, 0)}), "profile", "distribution", "drift", **spec
        )
        current = CURRENT.assign(**{column: COUNT_FAULTS[fault](draw_counts(CURRENT, 1))})
        findings[column] = {id.replace(column, "x"): status for id, status in problems(project, current).items()}
    assert findings[name] == findings["logins"]
    assert findings[name]["profile(x)"][0] == "fail"


def test_revenue_in_the_range_of_unix_time_is_not_a_calendar(project):
    previous, current = RANDOM.uniform(1.1e9, 1.9e9, (2, ROW_COUNT)).round()
    start(project, PREVIOUS.assign(revenue=previous))
    assert problems(project, CURRENT.assign(revenue=2 * current)) == {"profile(revenue)": ("fail", "scale")}


def build_sketch(values):
    if isinstance(values[0], str):
        return Levels(len(values), pd.Series(values).value_counts().to_dict(), 0)
    return Numbers.of(knots_of_sorted(np.sort(np.asarray(values, float))))


def is_exempt(name, previous, current):
    stored = Profile(len(previous), build_sketch(previous)).outline()
    return has_moved_on(name, stored.sketch, build_sketch(current))


def repeat_evenly(values):
    return np.resize(list(values), ROW_COUNT)


MONTHS = repeat_evenly(range(3, 9))
SEASONAL_MONTHS = repeat_evenly([*pd.date_range("2026-01", periods=12, freq="MS").month_name(), "August"])
TIMES = np.linspace(1.70e9, 1.71e9, ROW_COUNT).round()
POISSON_3, POISSON_20 = RANDOM.poisson(3, ROW_COUNT), RANDOM.poisson(20, ROW_COUNT)


@pytest.mark.parametrize(
    ("name", "previous", "current"),
    [
        ("logins_week", POISSON_3, POISSON_3 + 2),
        ("logins_week", POISSON_3.astype(str), (POISSON_3 + 2).astype(str)),
        ("orders_week", POISSON_20, POISSON_20 + 6),
        ("visits_per_day", repeat_evenly(range(8)), repeat_evenly(range(14))),
        ("active_month", 1 * some(0.2), 1 * some(0.6)),
        ("week", repeat_evenly(range(1, 9)), 2 * repeat_evenly(range(1, 9))),
        ("month", MONTHS, np.where(some(0.25), 1, MONTHS)),
        ("month", MONTHS, np.where(some(0.25), 12, MONTHS)),
        ("shipping_day", repeat_evenly(range(1, 8)), repeat_evenly(range(10, 29))),
        ("month", MONTHS, np.where(MONTHS == 5, 9, MONTHS)),
        ("label", repeat_evenly(["mar", "apr", "may", "jun"]), repeat_evenly(["mar", "apr", "jul", "jun"])),
        ("label", SEASONAL_MONTHS, np.where(some(0.2), "January", SEASONAL_MONTHS)),
        ("weekday", repeat_evenly(range(7)), repeat_evenly(range(1, 8))),
        ("weight", repeat_evenly(range(1950, 1956)), repeat_evenly(range(1953, 1959))),
        ("revenue", TIMES, TIMES + 5e6),
        ("revenue", repeat_evenly(range(200_000, 201_000)), repeat_evenly(range(200_500, 201_500))),
        ("created_at", TIMES, TIMES * 2),
        ("created_at", TIMES, np.where(some(0.3), TIMES - 1e8, TIMES + 5e6)),
        ("label", repeat_evenly(["Jan", "Feb", "Mar"]), repeat_evenly(["JAN", "FEB", "MAR"])),
        ("label", repeat_evenly(["Jan", "Feb", "Mar"]), repeat_evenly(["January", "February", "March"])),
        ("label", repeat_evenly(["Jan", "Feb", "Mar"]), repeat_evenly(["2026-01", "2026-02", "2026-03"])),
    ],
)
def test_a_change_that_is_no_step_forward_in_time_is_not_exempt(name, previous, current):
    assert not is_exempt(name, previous, current)


def draw_days(start_date, month_count, seed):
    """Return business days whose volume is seasonal and doubles over the window."""
    first_day = pd.Timestamp(start_date)
    days = pd.bdate_range(first_day, first_day + pd.DateOffset(months=month_count))
    weights = np.linspace(1, 2, len(days)) * (1 + 0.3 * np.sin(days.day_of_year.to_numpy() / 58))
    return days[np.random.default_rng(seed).choice(len(days), 20_000, p=weights / weights.sum())]


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("month", lambda days: days.month),
        ("order_week", lambda days: days.isocalendar().week),
        ("day_of_year", lambda days: days.day_of_year),
        ("x", lambda days: days.strftime("%Y%m%d").astype(int)),
        ("x", lambda days: days.strftime("%Y%m").astype(int)),
        ("x", lambda days: days.strftime("%b")),
        ("month", lambda days: days.strftime("%m")),
        ("created_at", lambda days: days.astype("datetime64[ms]").astype(int)),
    ],
)
@pytest.mark.parametrize(("month_count", "grows"), [(4, False), (6, False), (9, False), (5, True)])
def test_a_calendar_is_exempt_in_every_month_of_the_year(name, encode, month_count, grows):
    start_dates = pd.date_range("2025-01-01", periods=13, freq="MS") + pd.Timedelta(days=9)
    for index in range(12):
        previous = draw_days(start_dates[index], month_count, 0)
        current = draw_days(start_dates[index + (not grows)], month_count + 2 * grows, 1)
        assert is_exempt(name, *(np.asarray(encode(days)).tolist() for days in (previous, current))), start_dates[index]


@pytest.mark.parametrize("prices", [[4.99, 9.99, 14.99, 19.99, 49.99], [10, 20, 30, 40, 50]])
@pytest.mark.parametrize("weights", [None, [0.05, 0.05, 0.05, 0.05, 0.8]])
@pytest.mark.parametrize("changed_fraction", [1, 0.5])
def test_prices_that_rise_by_a_cent_only_warn(project, prices, weights, changed_fraction):
    previous, current = np.random.default_rng(0).choice(prices, (2, ROW_COUNT), p=weights)
    start(project, PREVIOUS.assign(price=previous))
    current = (current + 0.01 * some(changed_fraction)).round(2)
    assert problems(project, CURRENT.assign(price=current)) == {"profile(price)": ("warn", "levels")}


@pytest.mark.parametrize("default", [0, 10.0, 19.5])
def test_a_default_near_a_list_price_still_fails(project, default):
    previous, current = np.random.default_rng(0).choice([4.99, 9.99, 14.99, 19.99, 49.99], (2, ROW_COUNT))
    start(project, PREVIOUS.assign(price=previous))
    findings = problems(project, CURRENT.assign(price=np.where(some(0.3), default, current)))
    assert findings == {"profile(price)": ("fail", "spike")}


@pytest.mark.parametrize(
    ("changes", "expected_texts"),
    [
        ({"distance": (100 * CURRENT.distance).mask(some(0.2), -999)}, ["are now -999", "scale: about 100 times"]),
        ({"distance": (100 * CURRENT.distance).mask(some(0.04), -999)}, ["are now -999", "scale: about 100 times"]),
        ({"distance": (100 * CURRENT.distance).mask(some(0.2), 0)}, ["are now 0", "scale: about 100 times"]),
        ({"wind": (CURRENT.wind + 273).mask(some(0.2), -999)}, ["are now -999", "range: 100% are above"]),
        ({"wind": CURRENT.wind.mask(some(0.3), 0).mask(some(0.1), -999)}, ["are now 0", "are now -999"]),
        ({"cabin": CURRENT.cabin.replace("first", "economy").mask(some(0.3), "?")}, ["are now '?'", "'first' is gone"]),
    ],
)
def test_independent_faults_of_one_column_are_all_named_before_acceptance(project, changes, expected_texts):
    start(project, PREVIOUS.assign(cabin=PREVIOUS.cabin.mask(some(0.02), "first")))
    (name,) = changes
    assert problems(project, CURRENT.assign(**changes))[f"profile({name})"][0] == "fail"
    ((message,),) = project.sql(f"SELECT message FROM latest_results WHERE id = 'profile({name})'")
    assert [text for text in expected_texts if text not in message] == [], message


def test_the_command_for_several_columns_leaves_a_fault_that_arises_before_it_is_run(project):
    start(project, PREVIOUS)
    rescaled = CURRENT.assign(**{name: 100 * CURRENT[name] for name in ("distance", "air_time", "wind")})
    problems(project, rescaled)
    command = printed_command(project.output, "To accept all 3")
    with_nulls = rescaled.assign(cabin=CURRENT.cabin.mask(some(0.4)))
    project.write("t.parquet", with_nulls)
    project.cli(*command, code=0)
    assert problems(project, with_nulls) == {"profile(cabin)": ("fail", "missing")}


def test_nulls_in_one_column_are_not_grouped_with_absent_columns(project):
    project.write("reference.parquet", PREVIOUS)
    project.spec({"source": "../t.parquet", "reference": "../reference.parquet", "checks": ["profile"]})
    problems(project, CURRENT.drop(columns=["rain", "meal"]).assign(cabin=CURRENT.cabin.mask(some(0.4))))
    assert ["profile(cabin)"] in project.problems()


def test_a_rescaled_value_that_lies_near_an_old_one_is_still_a_scale_change(project):
    previous, current = np.random.default_rng(0).choice([3.4, 6.9, 10.6, 13.7, 24.1], (2, ROW_COUNT))
    start(project, PREVIOUS.assign(weight=previous))
    assert problems(project, CURRENT.assign(weight=2.2046 * current)) == {"profile(weight)": ("fail", "scale")}
