"""Numbers that a double cannot hold, or barely can, give the r of exact arithmetic."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from tests.support import SCIPY, assert_sql_reproduces, audit, on, only

RANDOM = np.random.default_rng(0)
STEPS = RANDOM.integers(0, 200, 40).tolist()
Y = [step + 30 * noise for step, noise in zip(STEPS, RANDOM.standard_normal(40), strict=True)]


def decimals(counts, scale):
    with localcontext(prec=50):
        return pa.array([Decimal(count).scaleb(-scale) for count in counts], pa.decimal128(38, scale))


COLUMNS = {
    "one far outlier": decimals([-(10**20), *STEPS[1:]], 2),
    "nine decimals near 5e8": decimals([5 * 10**17 + step for step in STEPS], 9),
    "both ends of the range": decimals([(step - 100) * 9 * 10**35 for step in STEPS], 0),
    "two tight clusters": decimals([(9 * 10**37 if step > 100 else -9 * 10**37) + step for step in STEPS], 0),
    "one tight cluster": decimals([-9 * 10**37 + step for step in STEPS], 0),
    "across a word's edge": decimals([2**64 - 100 + step for step in STEPS], 4),
    "small and of both signs": decimals([step - 100 for step in STEPS], 18),
    "a sentinel among 19-digit integers": pa.array([-(2**63), *(17 * 10**17 + step for step in STEPS[1:])]),
    "denormals": pa.array([step * 5e-324 for step in STEPS]),
    "the least denormal": pa.array([5e-324 if step > 170 else 0.0 for step in STEPS]),
}


def exact_r(x, y, method):
    x = [Fraction(value) for value in x]
    if method != "pearson":
        return SCIPY[method]([sorted(x).index(value) for value in x], y)[0]
    return stats.pearsonr([float((value - min(x)) / (max(x) - min(x))) for value in x], y)[0]


@pytest.mark.parametrize("method", SCIPY)
def test_r_is_that_of_exact_arithmetic(project, engine, method):
    # Against `gappy`, the first row and its outlier are left out.
    path = project.write("t.parquet", pa.table(COLUMNS | {"y": Y, "gappy": [None, *Y[1:]]}))
    checks = [{"correlation": {"min_abs": 0}}, {"correlation": {"min_abs": 0, "with": "gappy"}}]
    report = audit(path, method=method, columns=[on(name, *checks) for name in COLUMNS], options=engine)
    expected = [exact_r(x.to_pylist()[skip:], Y[skip:], method) for x in COLUMNS.values() for skip in (0, 1)]
    assert report.results.observed.tolist() == pytest.approx(expected, abs=1e-9)
    assert_sql_reproduces(report.results, engine)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_decimals_with_gaps_or_no_value(method):
    kind = pa.decimal128(9, 2)
    x = pa.array([Decimal("1.50"), None, Decimal("-2.25"), Decimal("7.00"), Decimal("3.10")], kind)
    table = pa.table({"x": x, "empty": pa.array([None] * 5, kind), "y": [1, 2, 3, 9, 4]})
    report = audit(table, method=method, columns=[on("x", {"correlation": {"min_abs": 0}})])
    assert only(report).observed == pytest.approx(SCIPY[method]([1.5, -2.25, 7, 3.1], [1, 3, 9, 4])[0])
    assert report.features.missing.tolist() == [1, 5]
