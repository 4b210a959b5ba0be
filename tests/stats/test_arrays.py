import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from feataudit.stats import significance
from feataudit.stats.ranks import doubled_ranks, knot_places, ranks_and_knots
from feataudit.stats.screen import count_bits


@pytest.mark.parametrize("seed", range(5))
def test_ranks_equal_scipys(seed):
    random = np.random.default_rng(seed)
    n = [1, 2, 50, 3000, 70_000][seed]
    normal = random.standard_normal(n)
    near = np.append(
        1 + random.integers(0, 50, n) * 2.0**-52, [-1e300, 1e300]
    )  # differ only in the bits that packing drops
    integers = [
        random.integers(np.iinfo(t).min, np.iinfo(t).max, n, t, endpoint=True) for t in ("i1", "i4", "i8", "u8")
    ]
    for values in [
        normal,
        normal.astype("f4"),
        normal.round(1),
        (1e6 * normal).round(2),
        np.append(normal.round(2), 0.005),
        near,
        np.array([0.0, -0.0, 5e-324, -5e-324]),
        *integers,
    ]:
        assert np.array_equal(doubled_ranks(values), 2 * stats.rankdata(values)), values.dtype


def test_adjusted_p_values_equal_statsmodels():
    p = np.random.default_rng(0).random(40) ** 3
    assert significance.benjamini_hochberg(p) == pytest.approx(multipletests(p, method="fdr_bh")[1])
    assert significance.holm(p) == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize("n", [1, 50, 1024, 1025, 70_000])
def test_the_knots_that_ranking_leaves_are_order_statistics(n):
    normal = np.random.default_rng(n).standard_normal(n)
    for values in (normal, normal.round(1), (1e6 * normal).round(2), np.maximum(normal, 0), (9 * normal).astype("i1")):
        ranks, knots = ranks_and_knots(values, values)
        assert np.array_equal(ranks, doubled_ranks(values))
        assert np.array_equal(knots.values, np.sort(values)[knot_places(n)])
        assert knots.below.tolist() == [(values < value).sum() for value in knots.values]
        assert knots.upto.tolist() == [(values <= value).sum() for value in knots.values]


@pytest.mark.parametrize(
    "table", [(10, 200, 0, 200), (3, 12, 1, 900), (50_300, 100_000, 49_900, 100_000), (1, 9, 5, 9)]
)
def test_the_test_of_two_shares_is_fishers(table):
    k, n, before, rows = table
    expected = stats.fisher_exact([[k, n - k], [before, rows - before]], "greater").pvalue
    assert significance.more_common_p(*table) == pytest.approx(expected if k / n > before / rows else 1)


@pytest.mark.parametrize("rows", [0, 1, 255, 256, 1000])
def test_bits_are_counted_past_what_a_byte_holds(rows):
    bits = np.random.default_rng(0).random((rows, 24)) < np.linspace(0, 1.1, 24)
    assert count_bits(np.packbits(bits, axis=1)).tolist() == bits.sum(axis=0).tolist()
