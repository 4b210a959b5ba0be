"""Under a low limit, a wide table is read and screened in parts. The results are those of a roomy run."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.tables import Shape
from benchmarks.timing import FEATAUDIT, Bench
from feataudit import limits
from tests.support import audit, messy_table, on, pairs

TIGHT = {"memory_limit": "1MB", "threads": 8}


def wide(seed, gaps):
    parts = [messy_table(10 * seed + i, rows=120, columns=50).drop(columns="y").add_suffix(f"_{i}") for i in range(3)]
    table = pd.concat([*parts, messy_table(seed, rows=120).y], axis=1).replace(np.inf, 0)
    return table if gaps else table.fillna(table.median())


def assert_same(tight, roomy):
    for name in ("results", "features", "correlations", "recommended_drops"):
        both = (getattr(report, name).drop(columns="seconds", errors="ignore") for report in (tight, roomy))
        pd.testing.assert_frame_equal(*both, atol=1e-9)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_a_screen_in_tiles_finds_and_counts_the_same_pairs(method, gaps):
    table, checks = wide(0, gaps), [{"redundancy": {"allow": ["x1*"], "max_abs": limit}} for limit in (0.7, 1)]
    tight, roomy = (audit(table, *checks, "leakage", method=method, options=options) for options in (TIGHT, {}))
    assert len(pairs(roomy)) > 100
    assert_same(tight, roomy)


@pytest.mark.parametrize("gaps", [False, True])
def test_a_baseline_does_not_depend_on_the_memory(project, gaps):
    project.write("t.parquet", wide(1, gaps))
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["redundancy", "profile"]})
    project.cli("baseline", code=0)
    roomy = (path := project.folder / "audits/a.baseline.yml").read_text()
    project.cli("run", "--memory-limit", "1MB", code=0)
    path.unlink()
    project.cli("baseline", "--memory-limit", "1MB", code=0)
    assert path.read_text() == roomy


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("odd_cell", [None, "007"])
def test_a_wide_text_file_read_in_parts_is_the_same_table(project, suffix, odd_cell):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 50, (600, 70))).add_prefix("x").astype(object)
    table = table.assign(y=table.x1 + table.x69 / 4, z=table.x60, word=list("abc") * 200)
    table.iloc[300, :50] = None  # it is a row, by its later cells alone
    table.iloc[400] = None  # in CSV it is none
    table.loc[590, "x45"] = odd_cell
    text = table.to_csv(index=False) if suffix == "csv" else table.to_json(orient="records", lines=True)
    path, columns = project.write(f"t.{suffix}", text), [on(["x0", "x45", "x69"], "not_null")]
    tight, roomy = (audit(path, "redundancy", columns=columns, options=options) for options in (TIGHT, {}))
    assert_same(tight, roomy)
    assert tight.results.set_index("id").observed["not_null(x0)"] == (1 if suffix == "csv" else 2)


def test_a_wide_file_with_no_rows_says_so(project):
    project.write("t.csv", ",".join(f"x{i}" for i in range(70)) + "\n" + "," * 69 + "\n")
    project.spec({"source": "../t.csv", "checks": ["redundancy"]})
    assert "has no rows" in project.cli("run", "--memory-limit", "1MB", "--threads", "8", code=2)


def test_the_queries_of_passing_results_leave_room_for_those_of_failing_ones(project, monkeypatch):
    monkeypatch.setattr(limits, "QUERY_CHARACTERS", 1000)
    path = project.write("t.csv", pd.DataFrame(np.eye(30)).add_prefix("x").assign(z=[None] + [1] * 29))
    found = audit(path, target=None, columns=[on("*", "not_null")]).results.set_index("id").sql.notna()
    assert found["not_null(z)"] and 1 < found.sum() < 5


@pytest.mark.full
@pytest.mark.parametrize(
    ("shape", "suffix", "megabytes"),
    [
        (Shape(64, 6_830), "parquet", 500),
        (Shape(200, 3_000), "csv", 500),
        (Shape(1_000, 2_000), "jsonl", 500),
        (Shape(500, 1_000, kind="redundant"), "parquet", 1000),
    ],
)
def test_the_process_stays_within_the_limit_and_300_mb(monkeypatch, tmp_path, shape, suffix, megabytes):
    monkeypatch.setattr("benchmarks.tables.FOLDER", tmp_path)
    bench = Bench(seed=3, repeats=1)
    done = bench.once(bench.run(shape.path(bench.seed, suffix), "--memory-limit", f"{megabytes}MB"))
    assert "ERROR=0" in done.output and done.gigabytes * 1000 < megabytes + 300


@pytest.mark.full
def test_init_stays_within_the_limit_and_300_mb(monkeypatch, tmp_path):
    monkeypatch.setattr("benchmarks.tables.FOLDER", tmp_path)
    path = Shape(1_100, 2_500).path(3)
    done = Bench(seed=3, repeats=1).once([FEATAUDIT, "init", path, "--target", "y", "--memory-limit", "500MB"])
    assert "Read the spec" in done.output and done.gigabytes < 0.8
