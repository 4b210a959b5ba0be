"""Builds that a reviewer might open. Each leaves its report in the project."""

import numpy as np
import pandas as pd

from tests.checks.changes.support import flights, start
from tests.support import on, real

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\">"
LONG = [f"customer_transactions_rolling_window_average_amount_{days}_days" for days in range(10, 28)]
NOW = flights(1, 1200)
NOISE = np.random.default_rng(5).standard_normal((20, len(NOW)))


def run(project, table, *options, **spec):
    project.write("t.parquet", table)
    if spec:
        project.spec({"source": "../t.parquet", "checks": ["redundancy"], **spec})
    project.cli("run", *options)


def windows_and_a_leak(project):
    start(project, flights(0, 1200), "redundancy", "leakage", "profile")
    windows = {f"weather_{i}d": NOW.weather + NOISE[i] / 4 for i in range(10)}
    run(project, NOW.assign(**windows, refund=(NOW.late == "late") * 50))


def two_audits(project):
    rules = [on(name, {"accepted_range": {"max": 0, "severity": "warn"}}) for name in NOW.columns[:5]]
    project.spec({"source": "../t.parquet", "columns": rules, "include": ["wind"]}, "a")
    project.spec({"source": "../t.parquet", "checks": [{"row_count": {"max": 1}}], "include": ["wind"]}, "b")
    run(project, NOW)


def ansur(project):
    """Its pairs are accepted, but for those of `stature`. The audit's method is not the check's."""
    table = pd.read_csv(real("ansur_male.csv"), encoding="latin-1").drop(columns="subjectid")
    checks = [{"redundancy": {"max_abs": 0.9, "method": "pearson"}}]
    run(project, table.drop(columns="stature"), target="Weightlbs", checks=checks)
    project.cli("baseline", "--reason", "sizes go together", code=0)
    run(project, table)


def changed(project):
    table = NOW.assign(y=NOW.weather + NOISE[0] / 2, fuel=NOISE[1])
    run(project, table.assign(stops=table.air_time), target="air_time")
    run(project, table, target="y")
    run(project, table.assign(fuel=table.y + NOISE[2], gust=NOISE[3]).drop(columns="meal"))


def partial(project):
    run(project, NOW.assign(miles=NOW.distance), target="late", columns=[on("distance", "not_null")])
    project.cli("run", "--select", "not_null", code=0)


def trend_and_segments(project):
    months = pd.date_range("2021-01-01", periods=60, freq="MS").repeat(20)
    trend = on("weather", {"target_trend": {"bins": [-9, -1, 0, 1, 9], "direction": "decreasing"}})
    segments = {"month": {"column": "day", "period": "month"}}
    table = NOW[["weather", "wind", "late"]].assign(day=months)
    run(project, table, target={"column": "late", "positive": "late"}, columns=[trend], segments=segments)


def no_target(project):
    run(project, NOW.assign(miles=NOW.distance), name="a")


def long_names(project):
    table = pd.DataFrame({name: NOISE[i // 3] + NOISE[i + 2] / 3 for i, name in enumerate(LONG)})
    checks = ["redundancy", "vif", {"drop_impact": {"max_loss": 1}}]
    for _ in range(2):
        run(project, table.assign(y=NOISE[0] - NOISE[1], day=pd.Timestamp("2026-01-01")), target="y", checks=checks)


def hostile(project):
    x = np.arange(60.0)
    table = pd.DataFrame({HOSTILE: x, "b": -x, "g": [HOSTILE, "b", "c"] * 20, "y": x % 7})
    for data in (table.drop(columns=HOSTILE).assign(a=x), table):
        run(project, data, target="y", name=HOSTILE, description=HOSTILE, segments={HOSTILE: {"column": "g"}})
