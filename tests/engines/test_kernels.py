"""What Spark's executors run, without Spark."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import rankdata

from feataudit.engines.spark import kernels
from feataudit.stats.ranks import knot_places
from feataudit.stats.screen import Moments, Screen

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.standard_normal((300, 60)) + RANDOM.standard_normal((300, 1)))
TABLE.iloc[::7, 1] = TABLE.iloc[::4, 2] = np.nan


def test_ranks_are_exact_and_heavy_ties_overload_no_bucket():
    values = np.where(np.arange(900) % 3, 0, np.random.default_rng(0).standard_normal(900).round(1))
    values[::50] = np.nan
    sent = pa.Table.from_batches(
        kernels.scatter({0: part}, i, {0: [-1, 0, 1]}) for i, part in enumerate(np.split(values, 3))
    )
    by = lambda table, key: (table.filter(pa.array(table[key].to_numpy() == k)) for k in np.unique(table[key]))  # noqa: E731
    answered = pa.concat_tables(map(kernels.rank_bucket, by(sent, "bucket")))
    assert max(answered["inside"].to_pylist()) < 150
    ranks = np.concatenate([kernels.gather(block)[0] for block in by(answered, "block")])
    assert np.array_equal(ranks, rankdata(values, nan_policy="omit"), equal_nan=True)


def blocks(table, rows):
    return list(kernels.blocks(pa.Table.from_pandas(table).to_batches(45), rows))


def test_blocks_hold_every_row_once_and_in_order():
    found = blocks(TABLE, 64)
    assert max(block.shape[1] for block in found) < 128
    assert np.array_equal(np.concatenate(found, axis=1), TABLE.T, equal_nan=True)


def test_the_blocks_products_add_up_to_pandas_correlations():
    p, gaps = TABLE.shape[1], TABLE.isna().any().to_numpy()
    options = {"centres": TABLE.mean().to_numpy(), "scales": np.ones(p), "gaps": gaps}
    (total,) = kernels.add_slices(kernels.products(kernels.columns(block), **options) for block in blocks(TABLE, 64))
    assert total.num_rows > 1
    flat = np.frombuffer(b"".join(total.sort_by("start")["data"].to_pylist()))
    cross, counts, sums, squares = np.split(flat, np.cumsum([p * p, 9, 3 * p]))
    moments = Moments(cross.reshape(p, p), counts.reshape(3, 3), sums.reshape(p, 3), squares.reshape(p, 3))
    assert Screen.of(moments, gaps).r == pytest.approx(TABLE.corr().to_numpy(), abs=1e-12)


def test_summaries_leave_out_what_is_not_finite():
    series = {0: np.array([1, np.nan, np.inf, 4]), 1: np.array([np.nan]), 2: np.array([1e308, 1e308, 0.5])}
    found = kernels.summaries(series).to_pydict()
    assert (found["n"], found["infinite"], found["whole"][::2]) == ([2, 0, 3], [1, 0, 0], [True, False])
    assert (found["low"], found["mean"]) == ([1, None, 0.5], [2.5, None, pytest.approx(1e308 / 1.5)])


@pytest.mark.parametrize("carry", [False, True])
def test_sides_are_each_pairs_shared_rows_within_each_label(carry):
    table, pairs = TABLE[[0, 1, 2]].assign(label=np.arange(300) % 3), [(0, 1), (1, 2)]
    found = kernels.long_rows(kernels.sides(table.to_numpy().T, pairs, labels=3, carry=carry)).to_pandas()
    assert found.g.nunique() == 6
    for group, rows in found.groupby("g"):
        expected = table[table.label == group % 3][list(pairs[group // 3])].dropna()
        assert np.array_equal(rows[["x", "y"]], expected)


def test_a_block_whose_rows_changed_between_tries_is_an_error():
    sent = pa.table(kernels.scatter({0: np.arange(9.0)}, 0, {}))
    answer = kernels.rank_bucket(sent.filter(pa.array(sent["bucket"].to_numpy() == 0)))
    with pytest.raises(RuntimeError, match="rows changed"):
        kernels.gather(answer)


def test_the_blocks_counts_add_up_at_every_knot():
    values = np.random.default_rng(0).standard_normal(9000).round(3)
    values[::9] = np.nan
    ranks, n = rankdata(values, nan_policy="omit"), 8000
    parts = [kernels.near_knots({0: ranks[i::3], -1: values[i::3]}, [n]) for i in range(3)]
    found = pa.Table.from_batches(parts).to_pandas().groupby("v").n.sum()
    at_knots = np.sort(values)[knot_places(n)]
    assert found[at_knots].tolist() == [(values == value).sum() for value in at_knots]
    assert len(found) < len(np.unique(values))
