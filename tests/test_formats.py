"""One table gives one result: in every format, by every writer, and in any time zone."""

import json
import math
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import feataudit
from feataudit.checks.registry import Registry
from tests.support import assert_sql_reproduces, on, reference

ROWS = 150
SIZES = ["small", "medium", "large"]
TABLES = ("results", "features", "correlations", "recommended_drops", "segments", "coefficients")


def make_table(seed):
    random = np.random.default_rng(seed)
    hidden = random.standard_normal(ROWS)

    def noisy(noise):
        return hidden + noise * random.standard_normal(ROWS)

    def holed(values, *odd):
        values = list(values)
        for value in (None, *odd):
            for row in random.choice(ROWS, 5):
                values[row] = value
        return values

    start = datetime(2026, 5, 11, tzinfo=UTC)
    sizes = pa.array(holed(np.digitize(noisy(0.5), [-0.5, 0.5]).tolist()), pa.int8())
    return pa.table(
        {
            "x": holed(noisy(0.3).tolist(), math.nan, math.inf, -math.inf, 0.0, -0.0),
            "step": holed((np.sign(noisy(1).round()) / 2).tolist(), math.nan, 0.0, -0.0),
            "code": holed((np.sign(noisy(1).round()) * 1.5).tolist(), math.nan, 0.0, -0.0),
            "price": pa.array(holed(Decimal(f"{50 + 9 * v:.2f}") for v in noisy(0.3)), pa.decimal128(12, 2)),
            "count": holed(random.integers(0, 9, ROWS).tolist()),
            "flag": holed((noisy(1) > 0).tolist()),
            "size": pa.DictionaryArray.from_arrays(sizes, SIZES, ordered=True),
            "colour": holed(random.choice(["red", "green", "blue"], ROWS).tolist()),
            "at": pa.array(
                holed(start + timedelta(minutes=30 * int(i)) for i in random.integers(0, 200, ROWS)),
                pa.timestamp("us", "America/Chicago"),
            ),
            "y": holed((1.0 * (noisy(0.7) > 0)).tolist(), math.nan),
        }
    )


def write_all(project, table):
    """Each source, and whether it keeps a category's order."""
    rows = table.to_pylist()
    for index, row in enumerate(rows):  # text may give each time in a zone of its own
        row["at"] = row["at"] and row["at"].astimezone(timezone(timedelta(hours=index % 19 - 9))).isoformat()
    project.write("t.jsonl", "\n".join(json.dumps(row, default=float) for row in rows))
    lines = (",".join("" if cell is None else str(cell) for cell in row.values()) for row in rows)
    project.write("t.csv", "\n".join([",".join(table.column_names), *lines]))
    project.write("pyarrow.parquet", table)
    to_polars(table).write_parquet("polars.parquet", row_group_size=64)
    table.to_pandas().set_axis(np.arange(ROWS) ** 2).to_parquet("pandas.parquet")
    with duckdb.connect("t.duckdb") as connection:
        connection.register("arrow", table).execute("CREATE TABLE t AS FROM arrow; COPY t TO 'duckdb.parquet'")
    return {
        "pyarrow": ("../pyarrow.parquet", True),
        "polars": ("../polars.parquet", True),
        "pandas": ("../pandas.parquet", True),
        "duckdb": ("../duckdb.parquet", False),
        "csv": ("../t.csv", False),
        "jsonl": ("../t.jsonl", False),
        "table": ({"database": "../t.duckdb", "table": "t"}, False),
    }


def to_polars(table):
    return pl.from_arrow(table).with_columns(pl.col("size").cast(pl.String).cast(pl.Enum(SIZES)))


def make_spec(source, keeps_order):
    rising, anything = {"correlation": {"sign": "positive"}}, ["not_null", "unique", "not_constant"]

    def values(*listed):
        return {"accepted_values": {"values": listed}}

    def parent(field):
        return {"relationships": {"to": {"path": "../pyarrow.parquet", "where": "count < 2"}, "field": field}}

    return {
        "source": source,
        "target": {"column": "y", "positive": 1},
        "derived": {"hour": 'hour("at")', "filled": "coalesce(x, -9)", "paid": "price * CAST(flag AS INT)"},
        "segments": {
            "step": {"column": "step"},
            "flag": {"column": "flag"},
            "size": {"column": "size"},
            "day": {"column": "at", "period": "day"},
            "x": {"column": "x", "quantiles": 3},
        },
        "columns": [
            on("x", *anything, rising, {"accepted_range": {"min": 0, "max": 1}}, {"stable_correlation": {"by": "day"}}),
            on("step", *anything, values(0, 0.5), parent("step"), {"not_null": {"where": "x > 0"}}),
            on("code", *anything, values("0.0", "1.5"), {"correlation": {"min_abs": 0.2}}, type="category"),
            on("price", *anything, rising, parent("price"), {"accepted_range": {"max": 50}}, "adds_value"),
            on(
                "count",
                *anything,
                values(1, 2),
                {"matches": {"pattern": "[12]"}},
                {"correlation": {"min_abs": 0, "method": "kendall", "where": "flag"}},
            ),
            on("flag", *anything, rising, values(True), parent("flag")),
            on(
                "size",
                *anything,
                rising,
                values("small"),
                {"target_trend": {"by": "size", "direction": "increasing"}},
                **({} if keeps_order else {"levels": SIZES}),
            ),
            on("colour", *anything, values("red"), parent("colour"), {"matches": {"pattern": "r.*"}}),
            on(
                "at",
                *anything,
                parent("at"),
                {"accepted_range": {"min": "2026-05-11T21:00+09:00", "max": "2026-05-13"}},
            ),
            on("hour", {"accepted_range": {"max": 11}}, {"correlation": {"min_abs": 0, "method": "pearson"}}),
        ],
        "checks": [
            {"redundancy": {"max_abs": 0.6}},
            {"vif": {"max": 3}},
            {"leakage": {"max_abs": 0.6}},
            {"relevance": {"min_abs": 0.1}},
            "drift",
            "profile",
            "distribution",
            "drop_impact",
            {"row_count": {"min": 1}},
            {"unique_key": {"columns": ["at", "flag", "step"]}},
            {"expression": {"sql": "x < price OR flag"}},
            {"aggregate": {"sql": "avg(x)", "max": 0, "by": "day"}},
            {"freshness": {"column": "at", "max_age": "1 day"}},
            {"sql": {"query": """FROM data WHERE x IS NULL OR NOT flag OR "at" > '2026-05-14 09:00:00+09:00'"""}},
        ],
    }


def run_all(names, table):
    frames = {"arrow frame": table, "pandas frame": table.to_pandas(), "polars frame": to_polars(table)}
    reports = {name: feataudit.run(f"audits/{name}.yml", now="2026-05-13") for name in names}
    reports |= {name: feataudit.run("audits/pyarrow.yml", frame, now="2026-05-13") for name, frame in frames.items()}
    found = {name: {table: getattr(report, table) for table in TABLES} for name, report in reports.items()}
    return found, duckdb.sql("SELECT current_setting('TimeZone')").fetchall()[0][0]


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.full), pytest.param(2, marks=pytest.mark.full)])
def test_every_check_gives_one_result(project, monkeypatch, seed):
    table = make_table(seed)
    sources = write_all(project, table)
    for name, source in sources.items():
        project.spec(make_spec(*source), name)
    project.cli("baseline", "audits/pyarrow.yml", "--select", "baseline", code=0)
    for name in set(sources) - {"pyarrow"}:
        shutil.copy("audits/pyarrow.baseline.yml", f"audits/{name}.baseline.yml")

    expected = None
    for zone in ("Asia/Tokyo", "America/Los_Angeles"):
        monkeypatch.setenv("TZ", zone)  # which DuckDB reads once in a process
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            found, zone_there = pool.submit(run_all, list(sources), table).result()
        assert zone_there == zone
        expected = expected or found["pyarrow"]
        for name, tables in found.items():
            for kind in TABLES:
                ours, theirs = (
                    t[kind].drop(columns=["sql", "seconds", "message"], errors="ignore") for t in (tables, expected)
                )
                if kind == "results":  # a remedy names the spec's file
                    ours, theirs = ours.drop(columns="remedy"), theirs.drop(columns="remedy")
                pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9, atol=1e-11, obj=f"{kind} of {name} in {zone}")
            if name in sources and zone == "America/Los_Angeles":
                assert_sql_reproduces(tables["results"])

    results = expected["results"].set_index("id")
    assert (set(results.check_type), "error" in set(results.status)) == (set(Registry().names()) - {"overlap"}, False)
    plain = table.to_pandas()
    assert results.observed["not_null(x)"] == plain.x.isna().sum()
    assert results.observed["unique(at)"] == (plain["at"].value_counts() > 1).sum()
    assert results.observed["accepted_range(hour)"] == (plain["at"].dt.tz_convert("UTC").dt.hour > 11).sum()
    for name, values in {"x": plain.x, "size": plain["size"].cat.codes.replace(-1, np.nan)}.items():
        assert results.observed[f"correlation({name})"] == pytest.approx(reference(values, plain.y, "spearman")[0])
