"""One body of tests for every place where a table can live."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from benchmarks.servers import PASSWORD
from tests.stores import KINDS
from tests.support import audit, links, on

pytestmark = pytest.mark.parametrize("kind", KINDS)


def sample(seed, rows=400):
    random = np.random.default_rng(seed)
    a, b, noise = random.standard_normal((3, rows))
    start = dt.datetime(2026, 3, 28, tzinfo=dt.UTC)
    return pa.table(
        {
            "id": np.arange(rows) + 2**60 + 1000 * seed,
            "Mixed Case": a,
            'say "hi"': np.where(random.random(rows) < 0.1, np.nan, 3 * a + 0.1 * noise),
            "a.b": pa.array(np.round(5 * b).astype(int), mask=random.random(rows) < 0.2),
            "città": random.choice(["Zürich", "東京", "it's", None], rows).tolist(),
            "seen": [start + dt.timedelta(minutes=10 * i) for i in range(rows)],
            "unused": noise,
            "y": a + b + noise,
        }
    )


def test_the_results_are_those_of_the_table_in_memory(stores, kind):
    tables = {
        "now": sample(1),
        "earlier": sample(2),
        "cities": pa.table({"n": range(80), "name": ["Zürich", "東京"] * 40}),
    }

    def run(put):
        sources = {name: put(name, table) for name, table in tables.items()}
        parent = {"to": sources["cities"] | {"where": "n >= 0"}, "field": "name"}
        return audit(
            sources["now"] | {"where": '"Mixed Case" > -2'},
            *("redundancy", "leakage", "profile", "drift", "distribution", {"overlap": {"key": "id"}}),
            {"freshness": {"column": "seen", "max_age": "1 hour"}},
            reference=sources["earlier"],
            exclude=["id", "seen", "unused"],
            derived={"twice": '2 * "a.b"'},
            segments={"day": {"column": "seen", "period": "day"}},
            columns=[on("id", "unique"), on("città", "not_null", {"relationships": parent})],
            options={"now": "2026-04-01"},
        )

    found, twin = run(getattr(stores, kind)), run(lambda name, table: stores.parquet(f"twin_{name}", table))
    assert set(found.results.status) == {"pass", "fail"}, found.results.message.tolist()
    for table in ("results", "features", "correlations", "recommended_drops", "segments", "comparisons"):
        ours, theirs = (getattr(r, table).drop(columns=["sql", "seconds"], errors="ignore") for r in (found, twin))
        if table == "results":  # this one names its parent
            ours, theirs = (t.assign(message=t.message.str.replace(r" of \S+", "", regex=True)) for t in (ours, theirs))
        pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-12)
    frame = tables["now"].to_pandas().query("`Mixed Case` > -2")
    for name in ("Mixed Case", 'say "hi"', "a.b"):
        expected = stats.spearmanr(frame[name], frame.y, nan_policy="omit").statistic
        assert links(found).r[name] == pytest.approx(expected, abs=1e-9)


def test_init_drafts_a_gate_that_a_break_turns_red(stores, project, kind, monkeypatch):
    source = getattr(stores, kind)("t", sample(1))
    data = next(iter(source.values()))
    monkeypatch.setenv("WAREHOUSE_URL", data)
    options = ["--table", source["table"]] if "table" in source else []
    if "iceberg" in source:
        options.append("--iceberg")
    printed = project.cli("init", data, *options, "--target", "y", "--debug", code=0)
    printed += project.cli("validate", code=0) + project.cli("run", "--debug", code=0)
    getattr(stores, kind)("t", sample(1).set_column(1, "Mixed Case", [np.zeros(400)]))
    printed += project.cli("run", code=1)
    assert "profile(Mixed Case)" in printed
    written = "".join(path.read_text() for path in project.folder.glob("audits/*"))
    assert PASSWORD not in printed + written + project.all_output()
    assert "feataudit-" not in project.all_output().replace("feataudit-report", "")  # the temporary folder
    assert json.loads((project.out / "results.json").read_text())["audits"][0]["row_count"] == 400


def test_a_table_over_the_memory_limit_is_read_to_its_end(stores, kind):
    values = np.random.default_rng(0).standard_normal((8, 200_000)).cumsum(axis=0)
    source = getattr(stores, kind)("t", pa.table(dict(zip("abcdefgy", values, strict=True))))
    found = links(audit(source, method="pearson", options={"memory_limit": "10MB"}))
    assert found.r.tolist() == pytest.approx(np.corrcoef(values)[-1, :-1], abs=1e-9)
    assert set(found.n) == {200_000}
