import compileall
import functools
import sys
from importlib.util import find_spec
from pathlib import Path

import click

import feataudit
from benchmarks import cases
from benchmarks.advice.report import advice
from benchmarks.detection import tables
from benchmarks.detection.report import detection
from benchmarks.gate import drift
from benchmarks.sweep.trials import report_sweep
from benchmarks.timing import Bench

_HEADLINE = list(cases.headline(Bench(0, 1), False))
_OPTIONAL = ("detection", "sweep", "advice")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*_HEADLINE, *cases.OTHERS, "drift", *_OPTIONAL]))
@click.option("--seed", default=1, show_default=True)
@click.option("--other-shape", is_flag=True, help="As many cells, in a quarter more columns.")
@click.option(
    "--repeats",
    default=3,
    show_default=True,
    help="The median is reported. For detection, the halves of each table that get every fault.",
)
@click.option("--pandas/--no-pandas", default=True, help="pandas takes minutes on the large tables.")
@click.option("--data", type=Path, default=tables.FOLDER, help="For detection and advice: the folder of public tables.")
@click.option("--splits", default=25, show_default=True, help="For detection: the sound halves of each table.")
@click.option(
    "--evidently",
    metavar="PYTHON",
    help="For drift and detection: a Python that has it. Default: this one, if it does.",
)
@click.option("--verbose", is_flag=True, help="For detection: list every miss.")
def main(
    names: tuple[str, ...],
    seed: int,
    other_shape: bool,
    repeats: int,
    pandas: bool,
    data: Path,
    splits: int,
    evidently: str | None,
    verbose: bool,
) -> None:
    """Time feataudit and its peers, and check that they agree.

    By default it runs every case but spark, detection, sweep and advice.
    """
    compileall.compile_dir(feataudit.__path__[0], quiet=1)  # as pip does on install, and has done for the peers
    bench = Bench(seed, repeats, other_shape)
    every = cases.headline(bench, pandas) | {n: functools.partial(c, bench) for n, c in cases.OTHERS.items()}
    evidently = evidently or (sys.executable if find_spec("evidently") else None)
    every["drift"] = functools.partial(drift, bench, evidently)
    every["detection"] = functools.partial(detection, data, seed, repeats, splits, evidently, verbose)
    every["sweep"] = functools.partial(report_sweep, seed)
    every["advice"] = functools.partial(advice, data, seed)
    for name in names or [name for name in every if name not in ("spark", *_OPTIONAL)]:
        for title, figures in every[name]():
            click.echo(f"{title:<64} {figures}")


if __name__ == "__main__":
    main()
