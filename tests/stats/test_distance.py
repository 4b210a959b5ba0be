import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feataudit.profiles.profile import Profile
from feataudit.stats.distance import distance, psi
from feataudit.stats.level_hashes import HASH_RANGE, LevelSample, hash_levels
from feataudit.stats.ranks import knots_of_sorted
from feataudit.stats.sketch import Levels, Numbers


def numbers(values):
    return Numbers.of(knots_of_sorted(np.sort(values)))


def levels(values, most=1024):
    counts = pd.Series(values).astype(str).value_counts()
    return Levels(len(values), counts[:most].to_dict(), int(counts[most:].max()) if len(counts) > most else 0)


@pytest.mark.parametrize("form", [lambda x: x, np.round, lambda x: np.maximum(x, 0), lambda x: 1e12 + np.round(9 * x)])
@pytest.mark.parametrize(("rows", "tolerance"), [(30, 1e-12), (1000, 1e-12), (50_000, 0.001)])
def test_the_distance_of_numbers_is_scipys(form, rows, tolerance):
    random = np.random.default_rng(rows)
    a, b = form(random.standard_normal(rows)), form(1.1 * random.standard_normal(rows - 7) + 0.1)
    found = distance(numbers(a), numbers(b))
    assert found.value == pytest.approx(stats.ks_2samp(a, b).statistic, abs=tolerance)
    assert found.p == pytest.approx(stats.kstwobign.sf(found.value * np.sqrt(len(a) * len(b) / (len(a) + len(b)))))


def test_the_distance_of_levels_is_total_variation_with_a_chi_square_test():
    random = np.random.default_rng(0)
    a, b = random.choice(list("pqr"), 500), random.choice(list("qrs"), 300, p=[0.5, 0.3, 0.2])
    table = pd.crosstab(np.repeat([0, 1], [500, 300]), np.append(a, b)).to_numpy()
    found = distance(levels(a), levels(b))
    assert found.value == pytest.approx(np.abs(table[0] / 500 - table[1] / 300).sum() / 2)
    assert found.p == pytest.approx(stats.chi2_contingency(table).pvalue)


def test_more_levels_than_a_sketch_holds_make_no_distance():
    a, b = np.random.default_rng(0).integers(0, 5000, (2, 200_000))
    assert distance(levels(a), levels(b)).value < 0.03


def test_the_psi_is_over_the_old_deciles():
    random = np.random.default_rng(0)
    a, b = random.standard_normal(1000), random.standard_normal(700) + 0.5
    edges = [-np.inf, *np.quantile(a, np.arange(1, 10) / 10, method="inverted_cdf"), np.inf]
    before, after = (pd.cut(side, edges).value_counts().to_numpy() / len(side) for side in (a, b))
    assert psi(numbers(a), numbers(b)) == pytest.approx(((after - before) * np.log(after / before)).sum())


def test_a_value_is_the_same_as_float32_and_as_text():
    values = np.repeat([0.1, 0.7, 3], 50)
    assert distance(numbers(values), numbers(values.astype("f4"))).value == 0
    assert distance(numbers(values), levels(values)).value == 0


def test_the_psi_sees_a_value_that_fills_a_column_move_down():
    assert psi(numbers(np.full(100, 2013)), numbers(np.full(100, 1970))) > 10


def build_hashed_sketch(values, max_levels=500):
    """Return the sketch that an engine gives if it keeps `max_levels` by their counts and as many by their hashes."""
    counts = pd.Series(values).astype(str).value_counts()
    hashes = hash_levels(counts.index)
    indices = np.argsort(hashes)[:max_levels]
    hash_limit = int(hashes[indices].max()) if len(counts) > max_levels else HASH_RANGE
    sample = LevelSample(counts.index[indices].tolist(), hashes[indices], counts.to_numpy()[indices], hash_limit)
    return Levels(
        len(values), counts[:max_levels].to_dict(), int(counts[max_levels:].to_numpy().max(initial=0)), sample
    )


@pytest.mark.parametrize("is_stored", [False, True])
def test_p_values_of_truncated_sketches_are_not_biased(is_stored):
    random = np.random.default_rng(0)
    p_values = []
    for _ in range(150):
        level_count, row_counts = random.choice([100, 1000, 5000]), random.choice([500, 2000, 8000], 2)
        weights = np.arange(1, level_count + 1) ** -random.choice([0, 0.5, 1.2])
        previous, current = (
            build_hashed_sketch(random.choice(level_count, row_count, p=weights / weights.sum()))
            for row_count in row_counts
        )
        previous = Profile(previous.n, previous).outline().sketch if is_stored else previous
        p_values.append(distance(previous, current).p)
    assert min(p_values) > 1e-4
    assert np.mean(np.array(p_values) < 0.05) < 0.1


def test_level_hashes_are_those_that_baselines_hold():
    assert hash_levels(["AB1", "é", "7", "7.0"]).tolist() == [3751636328, 463577138, 865973774, 865973774]
