"""Fresh samples of one population stay green, and what is beyond chance does not."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.checks.changes.support import flights, problems, some, start

THEN, NOW = flights(0), flights(1)


def rare(rows, value, usual, n=3000):
    return np.where(np.arange(n) < rows, value, usual)


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (rare(3, 1, 0), 0),
        (rare(3, "b", "a"), "a"),
        (rare(4, THEN.weather, np.nan), np.nan),
        (rare(13, THEN.weather, np.nan), rare(6, NOW.weather, np.nan)),
        (THEN.meal, rare(1, "maybe", NOW.meal)),
        (rare(1, "maybe", THEN.meal), NOW.meal),
        (rare(2, "none", THEN.stops.astype(str)), NOW.stops.astype(str)),
    ],
)
def test_a_rare_value_that_comes_or_goes_loses_no_feature(project, then, now):
    start(project, THEN.assign(x=then).drop(columns=["meal", "stops"]), "redundancy", "drift", "profile")
    assert problems(project, NOW.assign(x=now).drop(columns=["meal", "stops"])) == {}


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (rare(60, 1, 0), 0),
        (rare(60, THEN.weather, np.nan), np.nan),
        (THEN.weather, NOW.cabin),
        (np.resize(list("abcdef"), 3000), np.resize(list("ab"), 3000)),
    ],
)
def test_a_value_that_was_not_rare_does(project, then, now):
    start(project, THEN.assign(x=then), "drift")
    assert problems(project, NOW.assign(x=now))["baseline(x)"] == ("fail", "lost")


def test_two_rare_flags_may_agree_by_chance_but_a_new_copy_of_one_fails(project):
    start(project, THEN.assign(a=rare(6, 1, 0), b=rare(3, 1, 0)), "redundancy")
    table = NOW.assign(a=rare(4, 1, 0), b=rare(4, 1, 0))
    assert problems(project, table) == {"redundancy(a, b)": ("warn", "borderline")}
    assert problems(project, table.assign(c=table.a))["redundancy(a, c)"] == ("fail", "new")


def as_format_1(path):
    text = re.sub(r"\n(checks|table|profiles):(\n+  - .*)*", "", path.read_text()).replace("version: 3", "version: 1")
    path.write_text(re.sub(r", of: \d+", "", text))


@pytest.mark.parametrize("old_format", [False, True])
@pytest.mark.parametrize(
    ("table", "lost"),
    [
        (NOW.assign(wind=NOW.wind.mask(some(0.6))), True),
        (NOW.assign(wind=NOW.wind.mask(some(0.4))), False),
        (NOW[:600], False),
        (flights(1, 12_000).pipe(lambda t: t.assign(wind=t.wind.mask(some(0.6, 12_000)))), True),
    ],
)
def test_a_feature_that_keeps_under_half_its_share_is_lost(project, old_format, table, lost):
    path = start(project, THEN, "redundancy")
    if old_format:
        as_format_1(path)
    assert problems(project, table) == ({"baseline(wind)": ("fail", "lost")} if lost else {})


def near_the_limit(seed, rows, columns=40):
    random = np.random.default_rng(seed)
    hidden = random.standard_normal((rows, 1))
    table = pd.DataFrame(hidden + 0.43 * random.standard_normal((rows, columns))).add_prefix("x")
    return table.assign(y=hidden[:, 0] + random.standard_normal(rows))


@pytest.mark.parametrize("rows", [30, 200])
def test_pairs_around_the_limit_and_wide_tables_stay_green(project, rows):
    start(project, near_the_limit(0, rows), "redundancy", "drift", "profile", "distribution", target="y")
    for seed in range(1, 4):
        found = problems(project, near_the_limit(seed, rows))
        assert ("warn", "borderline") in found.values()
        assert {status for status, _ in found.values()} == {"warn"}


def test_a_pair_that_was_far_from_the_limit_or_has_a_new_side_is_not_chance(project):
    start(project, near_the_limit(0, 200, 2).assign(z=THEN.weather[:200]), "redundancy", target="y")
    table = near_the_limit(1, 200, 3)
    found = problems(
        project, table[["x0", "y"]].assign(x1=NOW.weather[:200], z=table.x0 + 0.55 * NOW.weather[200:400].array)
    )
    assert found["redundancy(x0, z)"] == ("fail", "new")
    found = problems(project, table.assign(z=NOW.weather[:200], x2=table.x0 + 0.55 * NOW.weather[200:400].array))
    assert found["redundancy(x0, x2)"] == ("fail", "new")


def test_a_pair_that_is_left_to_fail_does_not_become_chance(houses):
    houses.cli("baseline", "--select", "redundancy(dist_city_km, sq_footage)", code=0)
    houses.cli("run", code=1)
    assert houses.junit().failures == 20


def test_one_outlier_is_not_drift_under_pearson(project):
    start(project, THEN, "drift", "profile", method="pearson")
    assert problems(project, NOW.assign(distance=rare(1, 1e6, NOW.distance))) == {}
    assert "drift(distance)" in problems(project, NOW.assign(distance=THEN.distance))


def test_a_swap_in_the_advice_warns_until_it_is_accepted(project):
    def table(data, better, worse):
        return data[["late"]].assign(**{better: data.weather, worse: data.weather + 0.5 * np.roll(THEN.weather, 1)})

    start(project, table(THEN, "a", "b"), "redundancy")
    assert problems(project, table(NOW, "b", "a")) == {"baseline(a)": ("warn", "swapped")}
    project.cli("baseline", code=0)
    assert problems(project, table(NOW, "b", "a")) == {}
    assert problems(project, table(NOW, "a", "b")) == {"baseline(b)": ("warn", "swapped")}


def test_a_renamed_column_keeps_its_accepted_pairs_and_their_comments(project):
    def table(data, name):
        return data.assign(**{name: data.distance * (1 + 0.1 * data.weather)})

    path = start(project, table(THEN, "miles"), "redundancy", "profile")
    path.write_text(path.read_text().replace("  - {pair: [distance, m", "  # agreed\n  - {pair: [distance, m"))
    assert problems(project, table(NOW, "route_length")) == {"baseline(miles)": ("fail", "renamed")}
    assert "new column route_length looks the same" in project.output
    project.cli("baseline", code=0)
    assert "# agreed\n  - {pair: [distance, route_length]" in path.read_text()
    assert "miles" not in path.read_text()
    assert problems(project, table(NOW, "route_length")) == {}


def test_another_column_in_its_place_is_no_rename(project):
    start(project, THEN, "redundancy")
    table = NOW.drop(columns="weather").assign(noise=THEN.weather)
    assert problems(project, table) == {"baseline(weather)": ("fail", "removed")}


def test_a_rare_class_among_many_levels_is_not_drift(project):
    def table(seed):
        random = np.random.default_rng(seed)
        seller = random.zipf(1.3, 1500) % 200
        region = np.where(
            random.random(1500) < 0.006, random.choice(list("xy"), 1500), np.array(list("abc"))[seller % 3]
        )
        return pd.DataFrame({"seller": [f"s{i}" for i in seller], "region": region})

    start(project, table(0), "drift", target="region")
    assert [problems(project, table(seed)) for seed in range(1, 9)] == [{}] * 8
    assert "drift(seller)" in problems(project, table(1).assign(seller=table(2).seller))


def test_a_calendar_that_moves_into_step_with_a_feature_only_warns(project):
    month = THEN.index // 500
    start(project, THEN.assign(month=month + 5, temp=THEN.weather - abs(month - 2.5)), "redundancy")
    table = NOW.assign(month=month + 6, temp=NOW.weather / 2 - month)
    assert problems(project, table) == {"redundancy(month, temp)": ("warn", "borderline")}
