"""A profile summarizes every row of a column: its rare levels, and the values beside a point mass."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.checks.changes.support import problems, start
from tests.support import printed_command

BUCKETS_PATTERN = r', buckets: \[\d+, "[^"]*"\]'
CHECKS = ("profile", {"distribution": {"severity": "warn"}})


@pytest.fixture(params=["baseline", "reference"])
def compare(request, project, engine):
    """Return a function that audits the column `x` against earlier values, and returns the findings."""

    def compare_columns(previous, current):
        options = ["--engine", engine["engine"]]
        spec = {"source": "../t.parquet", "checks": CHECKS}
        if request.param == "reference":
            project.write("reference.parquet", pd.DataFrame({"x": previous}))
            project.spec(spec | {"reference": "../reference.parquet"})
        else:
            start(project, pd.DataFrame({"x": previous}), *CHECKS, target=None)
        return problems(project, pd.DataFrame({"x": current}), *options)

    return compare_columns


@pytest.fixture
def compare_with_baseline(project):
    def compare_columns(previous, current):
        start(project, pd.DataFrame({"x": previous}), *CHECKS, target=None)
        return problems(project, pd.DataFrame({"x": current}))

    return compare_columns


def draw_codes(seed, level_count, row_count, template="AB{}"):
    return pd.Series(np.random.default_rng(seed).integers(0, level_count, row_count)).map(template.format)


def draw_inflated(seed, fraction, default=0.0, row_count=100_000):
    random = np.random.default_rng(seed)
    return pd.Series(np.where(random.random(row_count) < fraction, random.lognormal(3, 1, row_count), default))


def get_observed(project, result_id):
    return project.sql(f"SELECT observed FROM latest_results WHERE id = '{result_id}'")[0][0]


@pytest.mark.parametrize(("level_count", "row_count"), [(2000, 100_000), (1500, 5000), (20_000, 100_000)])
def test_recoded_levels_fail_at_distance_one(project, compare, level_count, row_count):
    findings = compare(draw_codes(0, level_count, row_count), draw_codes(1, level_count, row_count, "ZZ-{}"))
    assert findings["profile(x)"] == ("fail", "levels")
    assert get_observed(project, "distribution(x)") == 1
    assert get_observed(project, "profile(x)") == 1


@pytest.mark.parametrize(("level_count", "row_count"), [(1500, 5000), (20_000, 100_000)])
def test_two_samples_of_the_same_levels_have_no_finding(compare, level_count, row_count):
    assert compare(draw_codes(0, level_count, row_count), draw_codes(1, level_count, row_count)) == {}


@pytest.mark.parametrize("seed", range(4))
def test_random_halves_of_a_panel_have_no_finding(compare_with_baseline, seed):
    countries = np.random.default_rng(seed).permutation(np.repeat([f"country {i}" for i in range(190)], 16))
    assert compare_with_baseline(*np.split(countries, 2)) == {}


CODES = draw_codes(1, 2000, 50_000)


@pytest.mark.parametrize(
    ("current", "status", "fraction"),
    [
        (CODES.mask(CODES.str.endswith("7"), CODES.str[1:]), "fail", 0.1),
        (CODES.mask(CODES.index >= 30_000, "Q" + CODES), "fail", 0.4),
        (CODES.mask(CODES.index >= 44_000, "Q" + CODES), "warn", 0.12),
        (CODES.str[:4].str.replace("AB", "region "), "fail", 1),
        (CODES.mask(CODES.index >= 35_000, CODES.str.lower()), "fail", 0.3),
    ],
    ids=["a tenth of the levels", "many new rows", "few new rows", "merged into regions", "lower case"],
)
def test_partly_recoded_levels_report_the_affected_fraction(project, compare_with_baseline, current, status, fraction):
    assert compare_with_baseline(draw_codes(0, 2000, 50_000), current)["profile(x)"] == (status, "levels")
    assert get_observed(project, "profile(x)") == pytest.approx(fraction, abs=0.05)


def test_recoded_levels_fail_when_none_is_frequent_enough_to_list(compare_with_baseline):
    findings = compare_with_baseline(draw_codes(0, 80, 300), draw_codes(1, 80, 300, "ZZ{}"))
    assert findings["profile(x)"] == ("fail", "levels")


def test_recoded_levels_fail_beside_a_dominant_level(compare_with_baseline):
    previous, current = (
        draw_codes(seed, 100, 40_000, template).where(np.arange(40_000) < 600, "none")
        for seed, template in enumerate(["AB{}", "ZZ{}"])
    )
    assert compare_with_baseline(previous, current)["profile(x)"] == ("fail", "levels")


@pytest.mark.parametrize("current", [np.arange(5000) % 1500, [f"id{i}" for i in range(5000)]], ids=["numbers", "IDs"])
def test_rare_levels_that_change_type_fail(compare, current):
    assert compare(draw_codes(0, 1500, 5000), current)["profile(x)"] == ("fail", "levels")


def test_a_default_among_rare_levels_is_a_spike(compare_with_baseline):
    current = draw_codes(1, 1500, 5000).mask(np.arange(5000) < 2000, "unknown")
    assert compare_with_baseline(draw_codes(0, 1500, 5000), current)["profile(x)"] == ("fail", "spike")


def test_lower_case_in_all_of_300_levels_is_reported_for_all_rows(project, compare):
    findings = compare(draw_codes(0, 300, 20_000, "Town {}"), draw_codes(1, 300, 20_000, "town {}"))
    assert findings["profile(x)"] == ("fail", "levels")
    assert "100% are other spellings of old levels" in project.output


def test_the_baseline_stores_no_text_of_a_rare_level(project):
    codes = draw_codes(0, 1500, 5000)
    path = start(project, pd.DataFrame({"x": codes}), "profile", target=None)
    counts = codes.value_counts()
    assert set(re.findall(r"AB\d+", path.read_text())) == set(counts.index[counts >= 10])


def test_distance_to_a_baseline_of_many_levels_is_close_to_the_exact_one(project, compare_with_baseline):
    previous, current = draw_codes(0, 2000, 100_000), draw_codes(1, 1200, 100_000)
    compare_with_baseline(previous, current)
    difference = previous.value_counts(normalize=True).sub(current.value_counts(normalize=True), fill_value=0)
    assert get_observed(project, "distribution(x)") == pytest.approx(difference.abs().sum() / 2, abs=0.08)


def test_distribution_gives_a_bound_for_a_level_that_the_baseline_does_not_list(project, compare_with_baseline):
    previous = pd.Series(["a"] * 150 + ["b"] * 141 + ["c"] * 9)
    compare_with_baseline(previous, ["a"] * 100 + ["b"] * 100 + ["c"] * 100)
    assert project.sql("SELECT message FROM latest_results WHERE id = 'distribution(x)'")[0][0].endswith(
        "33% are 'c', was at most 3%"
    )


@pytest.mark.parametrize(("fraction", "factor", "default"), [(0.01, 1000, 0), (0.02, -1, 0), (0.0006, 1000, -1)])
def test_a_factor_on_the_rows_beside_a_point_mass_is_a_scale_change(compare, fraction, factor, default):
    current = draw_inflated(1, fraction, default)
    current = current.where(current == default, current * factor)
    assert compare(draw_inflated(0, fraction, default), current) == {"profile(x)": ("fail", "scale")}


def test_a_default_among_the_non_zero_values_is_a_spike(compare_with_baseline):
    current = draw_inflated(1, 0.01)
    current = current.mask((current != 0) & (current.index % 3 == 0), -999)
    assert compare_with_baseline(draw_inflated(0, 0.01), current) == {"profile(x)": ("fail", "spike")}


@pytest.mark.parametrize(("factor", "expected_kind"), [(1, None), (0, "spike"), (24, "scale"), (-1, "scale")])
def test_tied_integers_beside_a_sentinel_are_compared_by_themselves(
    project, compare_with_baseline, factor, expected_kind
):
    """The two most frequent values swap their order between the samples."""
    previous, current = (
        np.repeat([1, 2, 3, 4, 6, 7, 9, 12, 999], [20, 30, threes, 60, 420 - threes, 30, 40, 50, 19_000])
        for threes in (220, 200)
    )
    findings = compare_with_baseline(previous, np.where(current == 999, 999, factor * current))
    assert findings.get("profile(x)") == (expected_kind and ("fail", expected_kind))
    assert "are now 999" not in project.output


@pytest.mark.parametrize("fraction", [0.0002, 0.01, 0.3])
def test_a_fresh_zero_inflated_sample_has_no_finding(compare_with_baseline, fraction):
    assert compare_with_baseline(draw_inflated(0, fraction), draw_inflated(1, fraction)) == {}


def test_a_sparse_column_that_loses_half_its_values_fails(project, compare):
    previous, current = (draw_inflated(seed, 0.03, np.nan, 20_000) for seed in range(2))
    assert compare(previous, current) == {}
    current = current.mask(current.index % 2 == 0)
    assert compare(previous, current) == {"profile(x)": ("fail", "missing")}
    table = [[side.count(), side.isna().sum()] for side in (previous, current)]
    p_value = project.sql("SELECT p_value FROM latest_results WHERE id = 'profile(x)'")[0][0]
    assert p_value == pytest.approx(2 * stats.fisher_exact(table, alternative="greater").pvalue)


@pytest.mark.parametrize(
    ("values", "format_3_only"),
    [
        (CODES, BUCKETS_PATTERN),
        (CODES.where(CODES.index % 5 == 0, CODES.str[:3]), BUCKETS_PATTERN),
        (draw_inflated(0, 0.005), r"(?<=upto: \{0: \d{5}), [^}]*"),
    ],
    ids=["levels", "a fifth in rare levels", "zero-inflated"],
)
def test_a_truncated_profile_of_format_2_warns_until_it_is_stored_again(project, values, format_3_only):
    table = pd.DataFrame({"x": values})
    path = start(project, table, *CHECKS, target=None)
    path.write_text(re.sub(format_3_only, "", path.read_text()).replace("version: 3", "version: 2"))
    assert problems(project, table) == {"profile(x)": ("warn", "truncated")}
    project.cli(*printed_command(project.output, "If it is meant"), code=0)
    assert problems(project, table) == {}


def test_a_small_category_may_cross_the_free_text_threshold_by_chance(compare_with_baseline):
    previous = [f"page {index % 33}" for index in range(50)]
    current = [f"page {index % 47}" for index in range(50)]
    assert "profile(x)" not in compare_with_baseline(previous, current)


def test_baseline_completes_a_format_2_profile_that_lists_no_level(project):
    table = pd.DataFrame({"x": draw_codes(0, 400, 800)})
    path = start(project, table, "profile", target=None)
    path.write_text(re.sub(BUCKETS_PATTERN, "", path.read_text()).replace("version: 3", "version: 2"))
    assert "levels:" not in path.read_text()
    assert problems(project, table) == {"profile(x)": ("warn", "truncated")}
    project.cli("baseline", code=0)
    assert problems(project, table) == {}
    assert problems(project, "Z" + table) == {"profile(x)": ("fail", "levels")}
