"""What each engine tells of a column's distribution, and of repeated rows."""

from collections import Counter
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from feataudit.runner.workspace import Workspace
from feataudit.settings import Settings
from feataudit.stats.level_hashes import hash_levels
from feataudit.stats.point_masses import refine_knots
from feataudit.stats.ranks import knots_of_sorted
from feataudit.stats.sketch import Numbers
from feataudit.text import hiding

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal(3000)
COLUMNS = {
    "plain": X,
    "gaps": np.where(X > 1, np.nan, X.round(1)),
    "few": np.where(np.arange(3000) < 7, X, np.nan),
    "counts": RANDOM.poisson(3, 3000),
    "single": X.astype("f4"),
    "price": [Decimal(f"{x:.2f}") for x in 1000 * X],
    "huge": 1e200 * X,
    "zero_inflated": np.where(np.arange(3000) % 50, 0, X),
    "two_defaults": np.select([np.arange(3000) % 7 < 3, np.arange(3000) % 7 < 6], [-1, 0.1], X),
    "code": [f"{x:.2f}.0" if x > 0 else f"é{x:.2f}" for x in X],
    "word": [None if x > 2 else f"w{x:.1f}" for x in X],
}


@pytest.fixture(params=["spearman", "pearson"])
def data(request, project, engine):
    path = project.write("t.parquet", pa.table(COLUMNS))
    with hiding.for_one_run(), Workspace(Settings(**engine)) as workspace:
        spec = workspace.load_one({"source": str(path), "method": request.param, "checks": ["vif"]})
        yield workspace.measures(spec, workspace.table(spec))


def test_knots_levels_and_different_rows_are_exact(data):
    scores, numbers = data.correlations.scores, [column for column in data.features if column.number]
    for column, knots in zip(numbers, scores.knots([column.number for column in numbers]), strict=True):
        values = np.array(COLUMNS[column.name], float)
        values = np.sort(values[np.isfinite(values)])
        found, expected = Numbers.of(knots), Numbers.of(refine_knots(knots_of_sorted(values), values))
        assert found.upto.tolist() == np.searchsorted(values, expected.values, "right").tolist()
        assert found.values == pytest.approx(expected.values, rel=1e-12), column.name
        assert (found.below.tolist(), found.upto.tolist()) == (expected.below.tolist(), expected.upto.tolist())

    word, gaps, counts = (data.column(name).measured for name in ("word", "gaps", "counts"))
    commonest = sorted(Counter(filter(None, COLUMNS["word"])).items(), key=lambda level: (-level[1], level[0]))
    assert scores.levels([word], 30) == [((X <= 2).sum(), dict(commonest[:30]))]
    rows = zip(np.nan_to_num(COLUMNS["gaps"], nan=9), COLUMNS["counts"], COLUMNS["word"], strict=True)
    assert scores.distinct_rows([gaps, counts], [word]) == len(set(rows))
    assert scores.distinct_rows([column.number for column in numbers], []) == 3000


def test_knots_hold_every_rare_value_beside_a_point_mass(data):
    (knots,) = data.correlations.scores.knots([data.column("zero_inflated").number])
    assert Numbers.of(knots).values == pytest.approx(np.unique(COLUMNS["zero_inflated"]), rel=1e-12)


def test_level_sample_has_the_lowest_hashes(data):
    counts = Counter(COLUMNS["code"])
    expected_levels = sorted(counts, key=lambda level: hash_levels([level])[0])[:40]
    sample = data.correlations.scores.sample_levels([data.column("code").written], 40)
    assert sample == [{level: counts[level] for level in expected_levels}]
