"""A time is an instant, and no verdict depends on the machine's zone."""

import os

import pandas as pd
import pyarrow as pa
import pytest

from tests.support import assert_sql_reproduces, audit, on, only

SAME_INSTANT = [
    "2026-05-12T22:30:00-05:00",
    "2026-05-12T22:30-05:00",
    "2026-05-12 22:30:00 -0500",
    "2026-05-13 12:30:00 Asia/Tokyo",
    "2026-05-13 03:30:00 AM",
    "2026-05-13 03:30:00",
]


@pytest.mark.parametrize("cell", SAME_INSTANT)
def test_an_offset_in_text_is_kept(project, engine, cell):
    path = project.write("t.csv", f"t\n{cell}\n2026-05-13T03:30:00Z\n2026-05-12 03:30:00 PM\n")
    project.write("parent.csv", "t\n2026-05-13T05:30:00+02:00\n")
    checks = [
        "unique",
        {"accepted_range": {"max": "2026-05-12T23:00:00"}},
        {"accepted_range": {"min": "2026-05-12T17:30:00+02:00", "max": "2026-05-12T22:30:00-05:00"}},
        {"accepted_values": {"values": ["2026-05-13T04:30:00+01:00"]}},
        {"relationships": {"to": "parent.csv", "field": "t"}},
    ]
    report = audit(path, target=None, columns=[on("t", *checks)], segments={"t": {"column": "t"}}, options=engine)
    assert report.results.observed.tolist() == [1, 2, 0, 1, 1]
    assert report.segments.segment.tolist() == ["2026-05-12 15:30:00", "2026-05-13 03:30:00"]
    assert_sql_reproduces(report.results, engine)


@pytest.mark.parametrize(
    ("bounds", "outside"),
    [
        ({"max": "2026-05-12"}, 1),
        ({"min": "2026-05-12", "max": "2026-05-12"}, 2),
        ({"min": "2026-05-12T09:00:00", "max": "2026-05-12"}, 3),
        ({"min": "2026-05-12", "inclusive": False}, 3),
        ({"max": "9999-12-31"}, 0),
    ],
)
def test_a_date_as_a_bound_is_its_whole_day(project, engine, bounds, outside):
    times = pd.to_datetime(["2026-05-11 23:59", "2026-05-12 00:00", "2026-05-12 10:00", "2026-05-13 00:00"])
    path = project.write("t.parquet", pa.table({"t": pa.array(times, pa.timestamp("us", "UTC"))}))
    report = audit(path, target=None, columns=[on("t", {"accepted_range": bounds})], options=engine)
    assert only(report).observed == outside
    assert_sql_reproduces(report.results, engine)


@pytest.mark.parametrize(
    "spec",
    [
        {"source": "../t.parquet", "derived": {"h": "hour(to_timestamp(ts))"}},
        {"source": "../t.parquet", "derived": {"h": "hour(zoned)"}},
        {"source": {"query": "SELECT hour(to_timestamp(ts)) AS h, y FROM '../t.parquet'"}},
        {"source": {"query": "SELECT hour(zoned) AS h, y FROM '../t.parquet'"}},
    ],
)
def test_the_machines_zone_changes_nothing(project, spec):
    seconds = [3600 * hour for hour in range(24)]
    zoned = pa.array([s * 10**9 for s in seconds], pa.timestamp("ns", "America/Chicago"))
    project.write("t.parquet", pa.table({"ts": seconds, "zoned": zoned, "y": range(24)}))
    project.spec({**spec, "target": "y", "columns": [on("h", {"correlation": {"min_abs": 1}})]})
    with project.start("run", env=os.environ | {"TZ": "Asia/Tokyo"}) as run:
        output = run.communicate()[0]
    assert run.returncode == 0, output
    names = ["id", "observed", "sql"]
    assert_sql_reproduces(pd.DataFrame(project.sql(f"SELECT {', '.join(names)} FROM results"), columns=names))
