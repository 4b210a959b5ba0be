import numpy as np
import pandas as pd
import pytest

from tests.checks.changes.support import flights, problems, start
from tests.support import printed_command, real

THEN, NOW = flights(1), flights(2)


def with_leak(rows, wrong=0.0, name="status"):
    is_late = (rows.late == "late") ^ (np.random.default_rng(len(name)).random(len(rows)) < wrong)
    return rows.assign(**{name: is_late + np.linspace(0, 0.5, len(rows))[::-1] % 0.01})


def decisions(project):
    return dict(project.sql("SELECT feature, decision FROM latest_features"))


def test_a_new_leak_fails_and_an_accepted_one_keeps_warning(project):
    start(project, THEN, "leakage")
    assert problems(project, NOW) == {}
    assert problems(project, with_leak(NOW)) == {"leakage(status)": ("fail", "auc")}
    assert decisions(project)["status"] == "drop"
    project.cli(*printed_command(project.output, "as a warning"), code=0)
    assert problems(project, with_leak(THEN)) == {"leakage(status)": ("warn", "auc")}
    assert decisions(project)["status"] == "review"
    assert problems(project, with_leak(with_leak(NOW), name="other"))["leakage(other)"] == ("fail", "auc")


@pytest.mark.parametrize("spec", [{"exclude": "status"}, {"checks": [{"leakage": {"allow": "status"}}]}])
def test_the_warning_ends_once_it_is_excluded_or_allowed(project, spec):
    start(project, with_leak(THEN), "leakage")
    project.spec(
        {"source": "../t.parquet", "target": {"column": "late", "positive": "late"}, "checks": ["leakage"]} | spec
    )
    assert problems(project, with_leak(NOW)) == {}
    assert project.states() == {"leakage(status)": ("resolved", "pass")}


def test_an_accepted_leak_that_becomes_exact_fails(project):
    start(project, with_leak(THEN, wrong=0.018), "leakage")
    assert problems(project, with_leak(NOW, wrong=0.018))["leakage(status)"][0] == "warn"
    problems(project, with_leak(NOW))
    assert project.states() == {"leakage(status)": ("worsened", "fail")}


def test_a_known_feature_that_turns_into_a_leak_fails(project):
    start(project, with_leak(THEN, wrong=0.3), "leakage")
    assert problems(project, with_leak(NOW))["leakage(status)"][0] == "fail"


def test_a_leak_that_is_left_to_fail_does_not_become_chance(project):
    start(project, THEN, "leakage")
    both = with_leak(with_leak(NOW), name="other")
    project.write("t.parquet", both)
    project.cli("baseline", "--select", "leakage(other)", code=0)
    assert problems(project, both) == {"leakage(other)": ("warn", "auc"), "leakage(status)": ("fail", "auc")}


def test_a_baseline_from_before_the_check_accepts_no_leak(project):
    start(project, with_leak(THEN), "redundancy")
    project.spec({"source": "../t.parquet", "target": {"column": "late", "positive": "late"}, "checks": ["leakage"]})
    assert problems(project, with_leak(THEN)) == {"leakage(status)": ("fail", "auc")}


def test_features_that_hover_at_the_limit_do_not_fail_a_fresh_sample(project):
    rows, states = pd.read_csv(real("breast_cancer.csv")).drop(columns="id"), set()
    project.spec({"source": "../t.parquet", "target": "diagnosis", "checks": ["leakage"]})
    for seed in range(6):
        first = rows.sample(frac=0.5, random_state=seed)
        project.write("t.parquet", first)
        project.cli("baseline", "--refresh", code=0)
        problems(project, rows.drop(first.index))
        states |= set(project.states().values())
    assert ("borderline", "warn") in states
    assert "fail" not in {status for _, status in states}


def test_a_pair_is_accepted_and_a_new_one_beside_it_fails(project):
    rows = pd.read_csv(real("mlb_teams.csv"))
    project.write("t.parquet", rows[::2])
    assert "1 likely leak accepted" in project.cli("init", "t.parquet", "--target", "wins", code=0)
    later = rows[1::2]
    assert problems(project, later, "--select", "leakage") == {"leakage(games_played, losses)": ("warn", "pair")}
    found = problems(project, later.assign(decided=later.wins + later.losses), "--select", "leakage")
    assert found["leakage(decided, losses)"] == ("fail", "pair")


def test_a_new_feature_that_is_far_stronger_than_the_rest_warns_until_it_is_known(project):
    weak = ["distance", "cabin", "meal", "late"]
    start(project, THEN[weak], "leakage")
    assert problems(project, with_leak(NOW[weak], wrong=0.35)) == {}
    assert problems(project, with_leak(NOW[weak], wrong=0.07)) == {"leakage(status)": ("warn", "newcomer")}
    assert decisions(project)["status"] == "review"
    command = printed_command(project.output, "If it is")
    project.cli("baseline", "--select", "state:resolved", code=0)
    assert list(problems(project, with_leak(NOW[weak], wrong=0.07))) == ["leakage(status)"]
    project.cli(*command, code=0)
    assert problems(project, with_leak(NOW[weak], wrong=0.07)) == {}


def test_init_on_ansur_drops_no_honest_measurement_for_the_leak(project):
    project.cli("init", real("ansur_male.csv"), "--target", "Weightlbs", "--encoding", "latin-1", code=0)
    project.cli("run", code=0)
    assert project.sql("SELECT id, state FROM latest_results WHERE status = 'warn'") == [
        ("leakage(weightkg)", "accepted")
    ]
    kept = [name for (name,) in project.sql("SELECT kept_feature FROM latest_recommended_drops")]
    assert (len(kept) > 30, "weightkg" in kept, decisions(project)["weightkg"]) == (True, False, "review")
