"""Tables whose shape makes for much work or much memory, each beside a plain one or under a limit."""

import sys
from dataclasses import replace

from benchmarks.tables import Shape
from benchmarks.timing import FEATAUDIT, Bench, Lines, alone, ratio


def shapes(bench: Bench) -> Lines:
    def run(shape: Shape, kind: str = "mixed", **spec: object) -> list[object]:
        name = "-".join([kind, *map(str, spec.values())])
        return bench.run(replace(shape, kind=kind).path(bench.seed), name=name, **spec)

    shape = bench.like(Shape(4_000, 700))
    yield from ratio(bench, {f"{shape}": run(shape), "  all redundant": run(shape, "redundant")})
    shape = bench.like(Shape(80_000, 260))
    yield from ratio(
        bench, {f"{shape}, 22 whole numbers a column": run(shape, "codes"), "  as text": run(shape, "text")}
    )
    shape = bench.like(Shape(50_000, 150))
    yield from ratio(
        bench, {f"{shape}, one-hot": run(shape, "one-hot"), "  kendall": run(shape, "one-hot", method="kendall")}
    )

    shape = bench.like(Shape(2_000, 448, kind="redundant"))
    spec = bench.spec(shape.path(bench.seed), "accepted")
    bench.once([FEATAUDIT, "baseline", spec])
    pairs = shape.columns * (shape.columns - 1) // 2
    yield from alone(bench, {f"{shape}, against a baseline of its {pairs:,} pairs": [FEATAUDIT, "run", spec]})

    others = {
        "95% missing": Shape(100_000, 500, missing=0.95, missing_every=1),
        "half the cells missing": Shape(200_000, 100, missing=0.5, missing_every=1),
        "five values a column": Shape(1_000_000, 100, kind="ties"),
        "plain": Shape(5_000, 5_000),
    }
    for title, shape in others.items():
        yield from alone(bench, {f"{bench.like(shape)}, {title}": bench.run(bench.like(shape).path(bench.seed))})


def memory(bench: Bench) -> Lines:
    """It stops if a run ends in an error."""
    segments = {"segments": {"s": {"column": "x0", "quantiles": 1_000}}}
    cases = [
        ("all redundant", Shape(4_000, 1_000, kind="redundant"), "parquet", "1GB", {}),
        ("1,000 segments", Shape(20_000, 1_000), "parquet", "1GB", segments),
        ("Parquet", Shape(64, 6_830), "parquet", "500MB", {}),
        ("CSV", Shape(64, 6_830), "csv", "500MB", {}),
        ("CSV", Shape(1_000, 5_000), "csv", "2GB", {}),
    ]
    for title, shape, suffix, limit, spec in cases:
        path = bench.like(shape).path(bench.seed, suffix)
        api = f"import feataudit, sys; feataudit.run(sys.argv[1], memory_limit={limit!r}).features"
        commands = {
            f"{bench.like(shape)}, {title}, under {limit}": bench.run(path, "--memory-limit", limit, **spec),
            "  by the Python API": [sys.executable, "-c", api, bench.spec(path, **spec)],
        }
        yield from alone(bench, commands)
