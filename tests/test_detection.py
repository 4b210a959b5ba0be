"""The drafted gate: a slice of `python -m benchmarks detection` on real tables, and `python -m benchmarks sweep`."""

import pytest

from benchmarks.detection import tables, trials
from benchmarks.sweep.scenarios import SCENARIOS
from benchmarks.sweep.trials import run_gate, run_sweep


def table(name):
    found = next((table for table in tables.every() if table.name == name), None)
    return found or pytest.skip(f"{name} is not distributed with the project")


def test_faults_are_named_and_fail_the_build():
    at_hand = (table for table in tables.every() if table.name in ("anes96", "fair", "telco_churn"))
    found = [outcome for table in at_hand for outcome in trials.with_faults(table, seed=0)]
    assert len(found) > 30
    assert sum(outcome.red for outcome in found) >= 0.85 * len(found)
    assert sum(outcome.kind_is_right for outcome in found) >= 0.9 * sum(outcome.named for outcome in found)


@pytest.mark.parametrize("name", ["anes96", "houses", "breast_cancer", "mlb_teams", "schools", "melbourne"])
def test_fresh_samples_stay_green(name):
    found = table(name)
    assert [outcome.findings for seed in range(3) for outcome in trials.without_faults(found, seed)] == [[]] * 3


@pytest.mark.parametrize(("name", "broken"), [("weather", []), ("melbourne", ["profile(CouncilArea)"])])
def test_a_sliding_window_fails_profile_only_where_the_data_broke(name, broken):
    said = [finding.split()[1] for outcome in trials.in_windows(table(name)) for finding in outcome.findings]
    assert [id.rstrip(":") for id in said if id.startswith("profile")] == broken


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_first_gate_of_each_sweep_scenario_passes_fresh_samples(scenario):
    assert [trial for trial in run_gate(scenario, gate_index=0, seed=1) if trial.failures] == []


@pytest.mark.full
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_at_most_one_percent_of_fresh_samples_of_unusual_columns_fail():
    sweep_trials = run_sweep(seed=1)
    failed = [trial for trial in sweep_trials if trial.failures]
    assert len(sweep_trials) >= 500
    assert len(failed) <= 0.01 * len(sweep_trials), failed
