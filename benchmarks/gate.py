"""The checks that look at a whole table: as `init` drafts them, beside their peers, and as the rows grow."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.tables import Shape
from benchmarks.timing import FEATAUDIT, Bench, Lines, peer, ratio

_API = "import feataudit, sys; feataudit.run(sys.argv[1])"


def _drafted(bench: Bench, shape: Shape) -> Path:
    """The spec and the baseline of `init`, over a fresh sample of the table."""
    shutil.rmtree(bench.folder / "audits", ignore_errors=True)
    table = bench.folder / "table.parquet"
    shutil.copy(shape.path(bench.seed + 1), table)
    bench.once([FEATAUDIT, "init", table, "--target", "y"])
    shutil.copy(shape.path(bench.seed), table)
    return bench.folder / "audits/table.yml"


def gate(bench: Bench) -> Lines:
    for shape in map(bench.like, (Shape(1_000_000, 100), Shape(20_000, 1_000))):
        spec, path = _drafted(bench, shape), shape.path(bench.seed)
        commands = {
            f"{shape}, the drafted gate": [FEATAUDIT, "run", spec],
            "  by the Python API": [sys.executable, "-c", _API, spec],
            "  redundancy alone": bench.run(path),
            "  polars script": peer("polars", path, "spearman"),
        }
        yield from ratio(bench, commands)


def drift(bench: Bench, evidently: str | None) -> Lines:
    shape = bench.like(Shape(600_000, 79))
    now, then = (shape.path(bench.seed + step) for step in (0, 1))
    commands = {
        f"{shape} against as many, profile and distribution": bench.run(
            now, reference=then, checks=["profile", "distribution"]
        )
    }
    if evidently:
        (folder := bench.folder / "pair").mkdir()
        (folder / "t.json").write_text(json.dumps(None))
        (folder / "t.now").symlink_to(now)
        (folder / "t.then").symlink_to(then)
        commands["  Evidently's drift preset"] = [evidently, *peer("evidently", folder)[1:]]
    yield from ratio(bench, commands)


def _specs(reference: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    def on_all(check: Any) -> dict[str, Any]:
        return {"checks": [], "columns": [{"name": "x*", "checks": [check]}]}

    for check in ("redundancy", "leakage", "vif", {"relevance": {"max_p": 0.05}}):
        yield next(iter(check)) if isinstance(check, dict) else check, {"checks": [check]}
    for check in ("profile", "distribution", "drift", "overlap"):
        yield f"{check}, against a reference", {"checks": [check], "reference": reference}
    yield "unique_key", {"checks": [{"unique_key": {"columns": ["x1", "x2"]}}]}
    yield "expression", {"checks": [{"expression": {"sql": "x1 + x2 > 0"}}]}
    yield "aggregate", {"checks": [{"aggregate": {"sql": "median(x1)", "max": 9}}]}
    yield "not_null on every column", on_all("not_null")
    yield "matches", {"checks": [], "columns": [{"name": "x0", "checks": [{"matches": {"pattern": r"level \d+"}}]}]}


def scaling(bench: Bench) -> Lines:
    """Each check by itself, on a table of numbers and categories with gaps."""
    large = bench.like(Shape(3_000_000, 30, missing=0.05, missing_every=3, kind="categories"))
    shapes = [replace(large, rows=rows) for rows in (large.rows // 1_000, large.rows // 10, large.rows)]
    yield "by the CLI / by the Python API", "; ".join(map(str, shapes))
    for cases in zip(*(_specs(shape.path(bench.seed + 1)) for shape in shapes), strict=True):
        times = []
        for shape, (_, spec) in zip(shapes, cases, strict=True):
            command = bench.run(shape.path(bench.seed), **spec)
            times.append([done.seconds for done in bench.in_turn(command, [sys.executable, "-c", _API, command[2]])])
        growth = max(many / few for few, many in zip(*times[1:], strict=True))
        yield (
            f"  {cases[0][0]}",
            "; ".join("{:.2f} / {:.2f} s".format(*both) for both in times) + f": {growth:.1f}× for ten times the rows",
        )
