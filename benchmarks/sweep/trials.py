"""Drafts a gate on one sample of a scenario, and runs it on independent samples."""

import tempfile
import zlib
from collections.abc import Iterator
from contextlib import chdir
from typing import NamedTuple

import numpy as np
from click.testing import CliRunner

import feataudit
from benchmarks.sweep.scenarios import SCENARIOS, TARGET, Scenario
from feataudit.cli import cli

GATES_PER_SCENARIO = 12
SAMPLES_PER_GATE = 5


class Trial(NamedTuple):
    """One run of a drafted gate on an independent sample."""

    scenario: str
    gate_index: int
    sample_index: int
    row_count: int
    failures: dict[str, str]
    """The message of each result that fails the build, by its id."""


def run_sweep(seed: int) -> list[Trial]:
    return [
        trial
        for scenario in SCENARIOS
        for gate_index in range(GATES_PER_SCENARIO)
        for trial in run_gate(scenario, gate_index, seed)
    ]


def run_gate(scenario: Scenario, gate_index: int, seed: int) -> list[Trial]:
    """Run `init` on one sample of `scenario`, and its gate on `SAMPLES_PER_GATE` others."""
    random = np.random.default_rng([seed, zlib.crc32(scenario.name.encode()), gate_index])
    row_count = scenario.row_counts[gate_index % len(scenario.row_counts)]
    trials = []
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        scenario.draw_sample(random, row_count).to_parquet("t.parquet")
        result = CliRunner().invoke(cli, ["init", "t.parquet", "--target", TARGET], catch_exceptions=False)
        if result.exit_code:
            raise RuntimeError(f"init failed on gate {gate_index} of {scenario.name!r}:\n{result.output}")
        for sample_index in range(SAMPLES_PER_GATE):
            scenario.draw_sample(random, row_count).to_parquet("t.parquet")
            trials.append(Trial(scenario.name, gate_index, sample_index, row_count, _collect_failures("audits/t.yml")))
    return trials


def _collect_failures(spec_path: str) -> dict[str, str]:
    try:
        results = feataudit.run(spec_path).results
    except feataudit.FeatauditError as error:
        return {"audit": str(error)}
    failed = results[results.status.isin(["fail", "error"])]
    return dict(zip(failed.id, failed.message, strict=True))


def report_sweep(seed: int) -> Iterator[tuple[str, str]]:
    """Yield the failure rate of each scenario with its failing results, and then the overall rate."""
    trials = run_sweep(seed)
    for scenario in SCENARIOS:
        scenario_trials = [trial for trial in trials if trial.scenario == scenario.name]
        yield scenario.name, _format_failure_rate(scenario_trials)
        for trial in scenario_trials:
            title = f"    gate {trial.gate_index}, sample {trial.sample_index}, {trial.row_count:,} rows"
            for result_id, message in trial.failures.items():
                yield title, f"{result_id}: {message}"
    yield "all scenarios", _format_failure_rate(trials)


def _format_failure_rate(trials: list[Trial]) -> str:
    failure_count = sum(bool(trial.failures) for trial in trials)
    return f"{failure_count} of {len(trials)} fresh samples fail ({failure_count / len(trials):.1%})"
