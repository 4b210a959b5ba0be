"""Two acceptances that are made independently are both kept: on two branches, or by two commands at once."""

import itertools
import subprocess

import numpy as np
import pandas as pd
import pytest

from feataudit.baseline import lock
from feataudit.runner import accept
from tests.checks.changes.support import problems, start

COLUMNS = list("abcde")


def make_table(seed):
    """Return columns that all correlate with each other, so that their profiles name one another."""
    noise = np.random.default_rng(seed).standard_normal((len(COLUMNS) + 2, 1000))
    return pd.DataFrame({name: 10 + noise[-1] + 0.8 * noise[index] for index, name in enumerate([*COLUMNS, "y"])})


def run_git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *identity, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, (arguments, done.stdout, done.stderr)


@pytest.mark.parametrize("spec", [{}, {"reference": "../train.parquet"}], ids=["baseline", "reference"])
def test_branches_that_accept_changes_to_different_columns_merge(project, spec):
    project.write("train.parquet", make_table(2))
    start(project, make_table(0), "profile", "drift", "distribution", target="y", **spec)
    run_git("init", "--initial-branch", "main")
    run_git("add", "audits")
    run_git("commit", "--message", "Add the baseline")
    today = make_table(1)
    changes = {name: np.roll(today[name], shift) for shift, name in enumerate("bcd", 1)}
    changes |= {name: today[name] * 100 for name in "ae"}
    for name in COLUMNS:
        run_git("switch", "--create", name, "main")
        project.write("t.parquet", today.assign(**{name: changes[name]}))
        selector = f"profile({name}) drift({name}) distribution({name})"
        project.cli("baseline", "--select", selector, "--reason", f"changed {name}", code=0)
        run_git("commit", "--all", "--message", f"Accept {name}")

    for first, second in itertools.combinations(COLUMNS, 2):
        run_git("switch", "--detach", first)
        run_git("merge", "--no-edit", second)
        text = (project.folder / "audits/a.baseline.yml").read_text()
        assert [name for name in COLUMNS if f"reason: changed {name}" in text] == [first, second]
    # A difference from a reference holds only while the column's correlations stay as they were accepted.
    for names in ["ae", "bcd"] if spec else [COLUMNS]:
        run_git("switch", "--detach", "main")
        for name in names:
            run_git("merge", "--no-edit", name)
        assert problems(project, today.assign(**{name: changes[name] for name in names})) == {}


@pytest.fixture
def broken_table(project):
    start(project, make_table(0), target="y")
    table = make_table(1).pipe(lambda table: table.assign(a=table.a * 100, b=table.b * 100))
    project.write("t.parquet", table)
    return table


def test_a_command_that_finishes_second_keeps_the_acceptance_of_the_first(project, broken_table, monkeypatch):
    take = accept.take
    pending = [["baseline", "--select", "profile(b)"]]

    def take_then_run_other_command(*arguments):
        update = take(*arguments)
        while pending:
            other = project.start(*pending.pop())
            output, _ = other.communicate()
            assert other.returncode == 0, output
        return update

    monkeypatch.setattr(accept, "take", take_then_run_other_command)
    project.cli("baseline", "--select", "profile(a)", code=0)
    assert problems(project, broken_table) == {}


def test_a_command_that_cannot_get_the_lock_writes_nothing(project, broken_table, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("feataudit.limits.LOCK_WAIT_SECONDS", 0.01)
    with lock.lock_baselines():
        assert "could not be acquired" in project.cli("baseline", "--select", "profile(a)", code=2)
    assert set(problems(project, broken_table)) == {"profile(a)", "profile(b)"}
