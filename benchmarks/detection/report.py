"""Runs the trials on every core, and words their figures."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.detection import tables, trials
from benchmarks.detection.faults import FAULTS
from benchmarks.detection.trials import Outcome
from benchmarks.timing import PEERS

Line = tuple[str, str]


def detection(
    folder: Path, seed: int, repeats: int, splits: int, evidently: str | None, verbose: bool
) -> Iterator[Line]:
    every = list(tables.every(folder))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool, tempfile.TemporaryDirectory() as kept:

        def each(trial: Callable[..., list[Outcome]], jobs: Sequence[tuple[Any, ...]]) -> list[Outcome]:
            return [outcome for found in pool.map(trial, *zip(*jobs, strict=True)) for outcome in found]

        def keep(table: tables.Table, first: bool) -> Path | None:
            return Path(kept) if evidently and first and not (table.tuning or table.tiny) else None

        seeds = range(1000 * seed, 1000 * seed + repeats)
        for title, tuning in (("tuning", True), ("held-out", False)):
            chosen = [table for table in every if table.tuning == tuning and not table.tiny]
            found = each(trials.with_faults, [(t, s, keep(t, s == seeds[0])) for t in chosen for s in seeds])
            yield from _faults(f"{len(chosen)} {title} tables", found, by_fault=verbose or not tuning, verbose=verbose)

        seeds = range(1000 * seed, 1000 * seed + splits)
        found = each(trials.without_faults, [(t, s, keep(t, s < seeds[0] + 3)) for t in every for s in seeds])
        yield f"{len(every)} tables, sound halves: red", _share([outcome.red for outcome in found])
        yield from _listed([outcome for outcome in found if outcome.red])

        found = each(trials.in_windows, [(table,) for table in every if table.name in tables.MONTHS])
        yield "six-month windows: `profile` fails", _share([outcome.red for outcome in found])
        yield "six-month windows: any check fails", _share([outcome.named for outcome in found])
        yield from _listed([outcome for outcome in found if outcome.red])
        if evidently:
            yield from _evidently(evidently, kept)


def _faults(title: str, found: list[Outcome], by_fault: bool, verbose: bool) -> Iterator[Line]:
    yield f"{title}, faults", _figures(found)
    for fault in FAULTS if by_fault else ():
        yield f"  {fault}", _figures([outcome for outcome in found if outcome.fault == fault])
    if verbose:
        yield from _listed([outcome for outcome in found if not (outcome.red and outcome.kind_is_right)])


def _figures(found: list[Outcome]) -> str:
    named, red = _share([o.named for o in found]), _share([o.red for o in found])
    return f"named {named}; red {red}; right kind {_share([o.kind_is_right for o in found if o.named])}"


def _listed(found: list[Outcome]) -> Iterator[Line]:
    for outcome in found:
        yield from ((f"    {outcome.table}, {outcome.fault}", said) for said in outcome.findings[:6] or ["nothing"])


def _share(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.1%})" if hits else "none tried"


def _evidently(python: str, folder: str) -> Iterator[Line]:
    done = subprocess.run([python, PEERS / "with_evidently.py", folder], capture_output=True, text=True, check=True)
    runs = list(map(json.loads, done.stdout.splitlines()))
    named = [bool(set(run["at_fault"]) & set(run["failed"])) for run in runs if run["at_fault"] is not None]
    yield "Evidently, the held-out tables' first faults: named", _share(named)
    yield (
        "Evidently, their first sound halves: a test fails",
        _share([bool(r["failed"]) for r in runs if r["at_fault"] is None]),
    )
