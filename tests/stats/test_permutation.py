"""The permutation moments and p-values, against permutations that are carried out."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feataudit.stats import permutation

LEVELS = np.array([0, 0, 0, 0, 1, 1, 2, 3])
CLASSES = np.array([0, 0, 0, 0, 0, 1, 1, 2])
NUMBERS = np.array([0, 0, 0, 1, 2, 3, 5, 40.0])


def centre_indicators(codes):
    indicators = pd.get_dummies(codes).to_numpy(float)
    return indicators - indicators.mean(axis=0)


def build_projection(codes):
    indicators = centre_indicators(codes)
    return indicators @ np.linalg.pinv(indicators)


def build_second_column(kind):
    if kind == "levels":
        return build_projection(CLASSES), permutation.summarize_level_sizes(np.bincount(CLASSES))
    if kind == "classes":
        gram = centre_indicators(CLASSES) @ centre_indicators(CLASSES).T
        return gram / gram.trace(), permutation.summarize_classes(tuple(np.bincount(CLASSES).tolist()))
    scores = stats.zscore(NUMBERS) / np.sqrt(len(NUMBERS))
    return np.outer(scores, scores), permutation.summarize_scores(len(scores), permutation.sum_powers(scores))


@pytest.mark.parametrize("kind", ["levels", "classes", "number"])
def test_moments_equal_those_of_all_permutations(kind):
    matrix, sums = build_second_column(kind)
    orders = np.array(list(itertools.permutations(range(len(LEVELS)))))
    statistics = (matrix[orders[:, :, None], orders[:, None, :]] * build_projection(LEVELS)).sum(axis=(1, 2))
    null = permutation.compute_null(permutation.summarize_level_sizes(np.bincount(LEVELS)), sums)
    expected = (statistics.mean(), statistics.var(), stats.moment(statistics, 3))
    assert (null.mean, null.variance, null.third_moment) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("row_count", [200, 20_000, 2_000_000_000])
def test_dense_table_keeps_the_classical_test(row_count):
    levels = permutation.summarize_level_sizes(np.array([5, 3, 2]) * (row_count // 10))
    classes = permutation.summarize_level_sizes(np.array([6, 4]) * (row_count // 10))
    assert permutation.find_sparse_null(levels, classes) is None


@pytest.mark.parametrize("shared_count", [1, 2, 4])
def test_cooccurrence_p_is_close_to_fishers_exact_test(shared_count):
    table = [[shared_count, 20 - shared_count], [30 - shared_count, 19_950 + shared_count]]
    r = stats.contingency.association(table)
    p = permutation.compute_cooccurrence_p(r, 20_000, 20 / 20_000, 30 / 20_000)
    assert p == pytest.approx(stats.fisher_exact(table).pvalue, rel=0.25)
