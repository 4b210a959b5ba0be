"""`overlap` on rows that the reference itself repeats, and on keys with many digits."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.support import assert_sql_reproduces, audit, only, real


def run_overlap(project, table, reference, engine=None, suffix="parquet", **arguments):
    path = project.write("t.parquet", table)
    reference_path = str(project.write(f"reference.{suffix}", reference))
    return audit(path, {"overlap": arguments}, target=None, reference=reference_path, options=engine)


def split_in_half(table):
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    return shuffled[: len(table) // 2], shuffled[len(table) // 2 :]


def draw_oversampled_table(decimals=12, feature_count=6):
    values = np.random.default_rng(0).standard_normal((1_600, feature_count)).round(decimals)
    table = pd.DataFrame(values).add_prefix("x")
    return pd.concat([table[100:], table[:100].sample(1_500, replace=True, random_state=0)])


@pytest.mark.parametrize(("decimals", "feature_count"), [(12, 6), (1, 6), (12, 3), (2, 40)])
def test_class_oversampled_before_the_split_fails(project, engine, decimals, feature_count):
    table, reference = split_in_half(draw_oversampled_table(decimals, feature_count))
    report = run_overlap(project, table, reference, engine)
    result = only(report)
    expected_count = len(table.merge(reference.drop_duplicates()))
    assert (result.id, result.status, result.observed) == ("overlap(rows)", "fail", expected_count)
    assert "too distinctive to repeat by chance" in result.message
    assert_sql_reproduces(report.results, engine)


def test_max_fraction_applies_to_oversampled_rows(project):
    table, reference = split_in_half(draw_oversampled_table())
    assert run_overlap(project, table, reference, max_fraction=0.6).ok
    assert not run_overlap(project, table, reference, max_fraction=0.4).ok


def test_reference_oversampled_after_the_split_passes(project):
    table = pd.DataFrame(np.random.default_rng(1).standard_normal((500, 6))).add_prefix("x")
    assert run_overlap(project, table, draw_oversampled_table()).ok


def draw_table_with_chance_duplicates(kind):
    if kind == "telco":
        return pd.read_csv(real("telco_churn.csv"), na_values=" ").drop(columns="customerID", errors="ignore")
    random = np.random.default_rng(0)
    amounts = random.lognormal(size=(3_000, 6))
    month = random.integers(1, 13, 3_000)
    values = {
        "inactive rows": amounts * (random.random((3_000, 1)) < 0.7),
        "zero-inflated": amounts * (random.random((3_000, 6)) < 0.2),
        "counts": random.poisson(amounts[:, :1], (3_000, 6)),
        "one-hot": np.column_stack([np.eye(13)[month], np.eye(40)[random.integers(0, 40, 3_000)]]),
        "derived": np.column_stack([month, np.sin(month), np.cos(month)]),
    }
    return pd.DataFrame(values[kind]).add_prefix("x")


@pytest.mark.parametrize("kind", ["inactive rows", "zero-inflated", "counts", "one-hot", "derived", "telco"])
def test_rows_that_repeat_by_chance_pass(project, kind):
    result = only(run_overlap(project, *split_in_half(draw_table_with_chance_duplicates(kind))))
    assert result.status == "pass"
    assert not result.message.startswith("0 of")


def build_keys(keys, key_type):
    return pa.table({"id": pa.array(map(Decimal, keys), key_type), "x": range(len(keys))})


LONG_KEYS = [10**35 + index for index in range(5)]


@pytest.mark.parametrize(
    ("keys", "key_type", "reference_keys", "reference_type", "expected_count"),
    [
        (LONG_KEYS[:3], pa.decimal128(38, 0), LONG_KEYS[1:], pa.decimal128(38, 2), 2),
        ([1, 2, *LONG_KEYS], pa.decimal128(38, 0), [3, 10**37, LONG_KEYS[0]], pa.decimal128(38, 0), 1),
        (["0", "1e-9", "-0.5", "0.5"], pa.decimal128(38, 38), ["0", "2e-9", "-0.5", "1.5"], pa.decimal128(12, 9), 2),
        ([1, 2, 3], pa.decimal128(38, 18), [2, 3, 4], pa.decimal128(5, 0), 2),
    ],
)
def test_exact_keys_are_compared_with_all_their_digits(
    project, engine, keys, key_type, reference_keys, reference_type, expected_count
):
    reference = build_keys(reference_keys, reference_type)
    report = run_overlap(project, build_keys(keys, key_type), reference, engine, key="id")
    assert (only(report).status, only(report).observed, only(report).n) == ("fail", expected_count, len(keys))
    assert_sql_reproduces(report.results, engine)


def test_long_keys_in_csv_match_decimals_in_parquet(project, engine):
    reference = "id,x\n" + "".join(f"{key},1\n" for key in LONG_KEYS[1:])
    report = run_overlap(project, build_keys(LONG_KEYS[:3], pa.decimal128(38, 0)), reference, engine, "csv", key="id")
    assert only(report).observed == 2


def test_whole_rows_that_differ_only_in_a_long_number_do_not_overlap(project):
    table = build_keys(LONG_KEYS * 4, pa.decimal128(38, 0))
    reference = build_keys([key + 10 for key in LONG_KEYS * 4], pa.decimal128(38, 0))
    assert only(run_overlap(project, table, reference)).message.startswith("0 of 20 rows")
    assert only(run_overlap(project, table, table)).observed == 20
