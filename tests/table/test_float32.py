"""A 32-bit float means the decimal number that it prints as, in every check and on both engines."""

import numpy as np
import pyarrow as pa
import pytest

from tests.support import assert_sql_reproduces, audit, on

EXACT = np.float32(0.2)
NEXT_ABOVE = np.nextafter(EXACT, np.float32(1))


def write_rates(project, rate):
    columns = {"rate": np.array([0.05] * 10 + [rate] * 10, np.float32), "limit64": [0.2] * 20, "id": range(20)}
    return project.write("t.parquet", pa.table(columns))


@pytest.mark.parametrize(("rate", "expected"), [(EXACT, "pass"), (NEXT_ABOVE, "fail")])
def test_float32_is_compared_by_its_decimal_value(project, engine, rate, expected):
    checks = [
        {"aggregate": {"sql": "max(rate)", "max": 0.2}},
        {"aggregate": {"sql": "avg(rate)", "max": 0.125}},
        {"aggregate": {"sql": "max(rate)", "max": 0.2, "by": "half"}},
        {"aggregate": {"sql": "max(doubled)", "max": 0.4}},
        {"expression": {"sql": "rate <= 0.2"}},
        {"expression": {"sql": "rate IN (5e-2, 2e-1)"}},
        {"expression": {"sql": "rate <= limit64"}},
        {"row_count": {"max": 0, "where": "rate > 0.2"}},
        {"sql": {"query": "SELECT * FROM data WHERE rate > 0.2"}},
    ]
    column_checks = [
        {"accepted_range": {"min": "5e-2", "max": "2e-1"}},
        {"accepted_range": {"min": "-1e300", "max": 0.2, "where": "rate > 0"}},
        {"accepted_values": {"values": [0.05, 0.2]}},
    ]
    report = audit(
        write_rates(project, rate),
        *checks,
        target=None,
        columns=[on("rate", *column_checks)],
        derived={"doubled": "2 * rate"},
        segments={"half": {"column": "id", "quantiles": 2}},
        options=engine,
    )
    results = report.results
    assert dict(zip(results.id, results.status, strict=True)) == dict.fromkeys(results.id, expected)
    assert results[results.check_type == "aggregate"].observed.iloc[0] == float(str(rate))
    assert_sql_reproduces(results, engine)


@pytest.mark.parametrize(("rate", "row_counts", "null_count"), [(EXACT, [10, 10, 0], 10), (NEXT_ABOVE, [10, 0, 10], 0)])
def test_float32_meets_a_bin_edge_and_a_null_value(project, engine, rate, row_counts, null_count):
    path = write_rates(project, rate)
    segments = {"rates": {"column": "rate", "bins": [0, 0.05, 0.2, ".inf"]}}
    assert audit(path, target=None, segments=segments, options=engine).segments.n.tolist() == row_counts
    columns = [on("rate", "not_null", null_values=["2e-1"])]
    assert audit(path, target=None, columns=columns, options=engine).results.observed.tolist() == [null_count]
