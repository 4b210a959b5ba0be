"""What is timed. Each case yields lines of a table."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from benchmarks.awkward import memory, shapes
from benchmarks.gate import gate, scaling
from benchmarks.stores import postgres, stores
from benchmarks.tables import Shape
from benchmarks.timing import FEATAUDIT, Bench, Lines, alone, peer, ratio

LARGE, MEDIUM, WIDE = Shape(1_000_000, 100), Shape(200_000, 100), Shape(20_000, 1_000)


def versus(bench: Bench, shape: Shape, method: str, peers: list[str], suffix: str = "parquet") -> Lines:
    path = shape.path(bench.seed, suffix)
    ours, *others = bench.in_turn(bench.run(path, method=method), *(peer(name, path, method) for name in peers))
    gaps = f", {shape.missing:.0%} missing in half the columns" if shape.missing else ""
    yield f"{shape.rows:,} × {shape.columns:,}, {method}{gaps}", str(ours)
    for name, other in zip(peers, others, strict=True):
        bench.agrees_with(other)
        yield f"  {name} script", other.beside(ours)


def headline(bench: Bench, pandas: bool) -> dict[str, Callable[[], Lines]]:
    like = bench.like

    def small() -> Lines:
        yield from versus(bench, like(Shape(12, 8)), "spearman", ["pandas"], "csv")
        yield "--help", str(bench.in_turn([FEATAUDIT, "--help"])[0])

    def huge() -> Lines:
        shape = like(Shape(20_000_000, 50))
        ours = bench.once(bench.run(path := shape.path(bench.seed), "--memory-limit", "2GB"))
        yield f"{shape.rows:,} × {shape.columns}, spearman, --memory-limit 2GB", str(ours)
        results = bench.folder / "target/feataudit/results.json"
        yield (
            "  largest difference from scipy, on 7 of its correlations",
            bench.once(peer("scipy", path, results)).output.strip(),
        )

    slow = ["pandas"] if pandas else []
    return {
        "spearman": lambda: versus(bench, like(LARGE), "spearman", ["polars", *slow]),
        "pearson": lambda: versus(bench, like(LARGE), "pearson", ["polars", *slow]),
        "wide": lambda: versus(bench, like(WIDE), "spearman", ["polars", *slow]),
        "gaps": lambda: versus(bench, like(replace(MEDIUM, missing=0.05)), "spearman", slow),
        "small": small,
        "huge": huge,
    }


def checks(bench: Bench) -> Lines:
    path, medium = LARGE.path(bench.seed), MEDIUM.path(bench.seed)
    segments = {count: {"s": {"column": "x0", "quantiles": count}} for count in (4, 200)}
    stable = [{"name": "x3", "checks": [{"stable_correlation": {"by": "s"}}]}]
    derived = {f"d{j}": f"ln(1 + x{5 * j + 1}) / x{5 * j + 2}" for j in range(10)}
    cases: dict[str, dict[str, Any]] = {
        "redundancy alone": {},
        "with vif": {"checks": ["redundancy", "vif"]},
        "with leakage and relevance": {"checks": ["redundancy", "leakage", {"relevance": {"max_p": 0.05}}]},
        "with 10 derived columns": {"derived": derived},
        "with 4 segments": {"segments": segments[4], "columns": stable},
        "with 200 segments": {"segments": segments[200], "columns": stable},
        "with drop_impact": {"checks": ["redundancy", "drop_impact"]},
    }
    commands = {
        f"1M × 100, {title}": bench.run(path, name=f"c{i}", **spec) for i, (title, spec) in enumerate(cases.items())
    }
    commands["1M × 100, 20 of them categories"] = bench.run(
        replace(LARGE, kind="categories").path(bench.seed), name="cats"
    )
    commands["200k × 100, kendall"] = bench.run(medium, name="kendall", method="kendall")
    yield from alone(bench, commands)


def rows(bench: Bench) -> Lines:
    kinds = ["not_null", {"accepted_range": {"min": -9}}, "not_constant"]
    for suffix in ("parquet", "csv"):
        path, commands = Shape(1_000_000, 17).path(bench.seed, suffix), {}
        for count in (1, 30):
            columns = [{"name": f"x{j}", "checks": kinds[:count]} for j in range(-(-count // 3))]
            commands[f"1M × 17 {suffix}, row-level checks: {count}"] = bench.run(
                path, name=f"r{count}", target=None, columns=columns, checks=[]
            )
        yield from ratio(bench, commands)


def globs(bench: Bench) -> Lines:
    """No column is a feature, so that the rule is all the work. The scan is DuckDB's own of the same columns."""
    path = WIDE.path(bench.seed)
    scan = f"import duckdb, time; t = time.time(); duckdb.execute(\"SELECT sum(COLUMNS(*)) FROM '{path}'\").fetchall()"
    seconds = min(float(bench.once([sys.executable, "-c", f"{scan}; print(time.time() - t)"]).output) for _ in range(3))
    yield "20k × 1,000, a scan, imports left out", f"{seconds:.2f} s"
    rule = {"exclude": "*", "checks": []}
    for check in (
        "not_null",
        {"accepted_range": {"min": -9}},
        "not_constant",
        "unique",
        {"correlation": {"max_abs": 1}},
    ):
        title = check if isinstance(check, str) else next(iter(check))
        commands = {
            f"{title} on {count}": bench.run(
                path, name=f"g{len(name)}", columns=[{"name": name, "checks": [check]}], **rule
            )
            for count, name in (("one column", "x[1]"), ("1,000", "x*"))
        }
        yield from ratio(bench, commands)


def rules(bench: Bench) -> Lines:
    """Two checks on every column, a key, a condition and an aggregate."""
    columns = [{"name": "x*", "checks": ["not_null", {"accepted_range": {"min": -9}}]}]
    checks = [
        {"unique_key": {"columns": ["x0", "x1"]}},
        {"expression": {"sql": "x0 < x1 + 99"}},
        {"aggregate": {"sql": "avg(y)", "max": 9}},
    ]
    for shape in (Shape(1_000, 10), LARGE):
        path, spec = shape.path(bench.seed), {"target": None, "columns": columns, "checks": checks}
        bare = bench.spec(path, "bare", exclude="*", **spec)
        commands = {
            f"{shape.rows:,} × {shape.columns:,}, row checks": bench.run(path, **spec),
            "  with no feature": [FEATAUDIT, "run", bare],
            "  that by the Python API": [sys.executable, "-c", f"import feataudit; feataudit.run({str(bare)!r}).ok"],
            "  a polars script": peer("polars_rules", path),
        }
        yield from alone(bench, commands)


def reading(bench: Bench) -> Lines:
    path = Shape(1_000_000, 19).path(bench.seed, "csv")
    runs = [
        [float(bench.once(peer("reading", path, way)).output) for way in ("duckdb", "feataudit")]
        for _ in range(2 * bench.repeats + 1)
    ]
    plain, ours = (sorted(column)[bench.repeats] for column in zip(*runs, strict=True))
    yield f"{path.stat().st_size / 1e6:.0f} MB CSV into a table by read_csv, imports left out", f"{plain:.2f} s"
    yield "  read and typed by feataudit", f"{ours:.2f} s: {ours / plain:.2f}× the time"


def formats(bench: Bench) -> Lines:
    shape = Shape(200_000, 20)
    suffixes = {
        "Parquet": "parquet",
        "CSV": "csv",
        "gzip CSV": "csv.gz",
        "semicolons and decimal commas": "txt",
        "JSON Lines": "jsonl",
    }
    commands = {f"200k × 20, {title}": bench.run(shape.path(bench.seed, s), name=s) for title, s in suffixes.items()}
    commands["200k × 20, CSV declared cp1252"] = bench.run(
        {"path": shape.path(bench.seed, "csv"), "encoding": "cp1252"}, name="cp"
    )
    commands["20k × 20, workbook"] = bench.run(Shape(20_000, 20).path(bench.seed, "xlsx"), name="xlsx")
    yield from alone(bench, commands)


def growth(bench: Bench) -> Lines:
    for pair in ((Shape(400_000, 50), Shape(4_000_000, 50)), (Shape(20_000, 100), WIDE)):
        yield from ratio(
            bench,
            {f"{s.rows:,} × {s.columns:,}": bench.run(s.path(bench.seed), name=f"g{i}") for i, s in enumerate(pair)},
        )


def report(bench: Bench) -> Lines:
    for shape in (Shape(12, 8), LARGE, WIDE, replace(MEDIUM, missing=0.05)):
        title = f"{shape.rows:,} × {shape.columns:,}{' with gaps' if shape.missing else ''}"
        command = bench.run(shape.path(bench.seed))
        # Each has a history of its own, and neither pays for removing the other's report.
        plain = [*command, "--no-html", "--target-path", "plain"]
        yield from ratio(bench, {f"{title}, --no-html": plain, "  with the report": command})
        yield "  report.html", f"{(bench.folder / 'target/feataudit/report.html').stat().st_size / 1e3:,.0f} kB"


def commands(bench: Bench) -> Lines:
    path = LARGE.path(bench.seed)
    for i in range(50):
        bench.spec(path, f"fifty/s{i}", checks=[{"redundancy": {"max_abs": 0.7 + i / 200}}])
    api = f"import feataudit; feataudit.run({str(bench.spec(path, 'api'))!r}).features"
    frame = (
        f"import feataudit, pandas; feataudit.run({str(bench.spec(path, 'api'))!r}, "
        f"pandas.read_parquet({str(path)!r})).features"
    )
    yield from alone(
        bench,
        {
            "1M × 100, 50 specs over it": [FEATAUDIT, "run", "fifty"],
            "1M × 100, baseline --refresh": [FEATAUDIT, "baseline", "--refresh", bench.spec(path, "accepted")],
            "1M × 100, init": ["sh", "-c", 'rm -rf audits; "$0" init "$1" --target y', FEATAUDIT, path],
            "1M × 100, Python API on the file": [sys.executable, "-c", api],
            "1M × 100, pandas.read_parquet and the Python API": [sys.executable, "-c", frame],
        },
    )


def history(bench: Bench) -> Lines:
    command = bench.run(Shape(1_000, 100).path(bench.seed))
    shutil.rmtree(bench.folder / "target", ignore_errors=True)
    bench.once(command)
    shutil.copy(bench.folder / "target/feataudit/results.duckdb", bench.folder / "long.duckdb")
    import duckdb

    with duckdb.connect(bench.folder / "long.duckdb") as database:
        for (table,) in database.execute(
            "SELECT table_name FROM duckdb_columns() WHERE column_name = 'run_id' AND table_name NOT LIKE 'latest%'"
        ).fetchall():
            number = ", run_number + i AS run_number" if table == "runs" else ""
            database.execute(
                f"INSERT INTO {table} SELECT t.* REPLACE (run_id || i AS run_id{number}) FROM {table} t, "
                "range(1, 1000) r(i) ORDER BY i"
            )
    yield from ratio(
        bench, {"1k × 100, a few stored runs": command, "  1,000 stored runs": [*command, "--db", "long.duckdb"]}
    )
    yield from alone(bench, {"  feataudit history on those": [FEATAUDIT, "history", "--db", "long.duckdb"]})


def spark(bench: Bench) -> Lines:
    path = LARGE.path(bench.seed)
    ours, theirs = bench.in_turn(bench.run(path, "--engine", "spark"), peer("spark_ml", path))
    bench.agrees_with(theirs)
    yield "1M × 100, spearman, --engine spark", f"{ours.seconds:.1f} s"
    yield "  Spark ML's Correlation.corr", f"{theirs.seconds:.1f} s: {theirs.seconds / ours.seconds:.2f}× the time"
    yield (
        "12 × 8, --engine spark",
        f"{bench.once(bench.run(Shape(12, 8).path(bench.seed), '--engine', 'spark')).seconds:.1f} s",
    )


OTHERS = {
    case.__name__: case
    for case in (
        *(checks, gate, scaling, rows, globs, rules, reading, formats, shapes, memory, growth),
        *(report, commands, history, postgres, stores, spark),
    )
}
