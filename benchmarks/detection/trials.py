"""Runs `init` on some rows of a table, and the gate that it drafts on others."""

import json
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from click.testing import CliRunner

import feataudit
from benchmarks.detection.faults import FAULTS, Broken, DoesNotApply, Sound
from benchmarks.detection.tables import MONTHS, Table
from feataudit.cli import cli

WINDOW = 6


class Outcome(NamedTuple):
    table: str
    fault: str
    """Or, for sound data, what was compared."""
    named: bool
    red: bool
    kind_is_right: bool
    findings: list[str]


class Gate:
    """The audit that `init` has drafted in the working folder."""

    def __init__(self, first: pd.DataFrame, target: str) -> None:
        first.to_parquet("t.parquet", index=False)
        done = CliRunner().invoke(cli, ["init", "t.parquet", "--target", target], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        report = feataudit.run("audits/t.yml")
        assert report.ok, report
        self.selected = report.selected
        self.features = report.features.query("decision != 'ignored'").feature.tolist()

    def problems(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows.to_parquet("t.parquet", index=False)
        try:
            results = feataudit.run("audits/t.yml").results
        except feataudit.FeatauditError as error:
            return pd.DataFrame([{"id": "audit", "status": "error", "message": str(error)}]).reindex(columns=_SEEN)
        return results[~results.status.isin(["pass", "skipped"])][_SEEN]


_SEEN = ["id", "check_type", "feature", "other_feature", "status", "state", "kind", "message"]


@contextmanager
def gate_on(first: pd.DataFrame, target: str) -> Iterator[Gate]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield Gate(first, target)


def halves(table: Table, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, np.random.Generator]:
    random = np.random.default_rng([seed, zlib.crc32(table.name.encode())])
    order = random.permutation(len(table.rows))
    first, second = (table.rows.iloc[np.sort(part)].reset_index(drop=True) for part in np.array_split(order, 2))
    return first, second, random


def with_faults(table: Table, seed: int, keep: Path | None = None) -> list[Outcome]:
    """Each fault by itself in the second half. `keep` is a folder for the tables, for a peer."""
    first, second, random = halves(table, seed)
    outcomes = []
    with gate_on(first, table.target) as gate:
        sound = Sound(second, gate.features, gate.selected, table.target, random)
        for name, fault in FAULTS.items():
            with suppress(DoesNotApply):
                broken = fault(sound)
                outcomes.append(_judge(table.name, name, broken, gate.problems(broken.rows)))
                _keep(
                    keep,
                    f"{table.name}-{seed}-{name}",
                    first,
                    broken.rows,
                    [*gate.features, table.target],
                    broken.columns,
                )
    return outcomes


def _judge(table: str, fault: str, broken: Broken, problems: pd.DataFrame) -> Outcome:
    """Only a finding on the right column counts, and not a warning that any fresh sample may bring."""
    refusal = "".join(problems.message[problems.id == "audit"])
    if refusal and any(f"unknown column '{name}'" in refusal for name in broken.columns):
        return Outcome(table, fault, True, True, "removed" in broken.kinds, [refusal])
    problems = problems[~problems.state.isin(["swapped", "borderline"])]
    if broken.columns:
        in_a_pair = (problems.check_type == "redundancy") & problems.other_feature.isin(broken.columns)
        found = problems[problems.feature.isin(broken.columns) | in_a_pair]
    else:
        found = problems[problems.feature.isna() & problems.kind.notna()]
    kinds = {*found.kind.dropna(), *found.check_type, *found.state.dropna()}
    return Outcome(
        table, fault, len(found) > 0, (found.status == "fail").any(), bool(kinds & set(broken.kinds)), _said(found)
    )


def without_faults(table: Table, seed: int, keep: Path | None = None) -> list[Outcome]:
    first, second, _ = halves(table, seed)
    with gate_on(first, table.target) as gate:
        problems = gate.problems(second)
    _keep(keep, f"{table.name}-{seed}", first, second, [*gate.features, table.target], None)
    red = problems[problems.status != "warn"]
    return [Outcome(table.name, f"seed {seed}", len(problems) > 0, len(red) > 0, False, _said(red))]


def in_windows(table: Table) -> list[Outcome]:
    """Each window of six months against the one that starts a month earlier. Only `profile` counts as red."""
    months = MONTHS[table.name](table.rows).dt.to_period("M")
    starts = pd.period_range(months.min(), months.max() - (WINDOW - 1))
    outcomes = []
    for start in starts[:-1]:
        before, after = (table.rows[months.between(first, first + (WINDOW - 1))] for first in (start, start + 1))
        with gate_on(before, table.target) as gate:
            problems = gate.problems(after)
        red = problems[problems.status != "warn"]
        broke = red[red.check_type.isin(["profile", None])]
        outcomes.append(Outcome(table.name, f"to {start + WINDOW}", len(red) > 0, len(broke) > 0, False, _said(broke)))
    return outcomes


def _said(problems: pd.DataFrame) -> list[str]:
    return [f"{row.status} {row.id}: {row.message}" for row in problems.itertuples()]


def _keep(
    folder: Path | None, name: str, first: pd.DataFrame, second: pd.DataFrame, columns: list[str], at_fault: object
) -> None:
    if folder:
        for suffix, rows in (("then", first), ("now", second)):
            rows[[name for name in columns if name in rows]].to_parquet(folder / f"{name}.{suffix}", index=False)
        (folder / f"{name}.json").write_text(json.dumps(at_fault))
