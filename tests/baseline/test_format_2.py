"""The specs, baselines and results file that version 0.2.0 wrote keep every row, comment, reason and verdict."""

import gzip
import re
import shutil

import pandas as pd
import pytest
from ruamel.yaml import YAML

from tests.support import ROOT

FIXTURES = ROOT / "tests" / "formats" / "orders"
SPECS = ["orders.yml", "serving.yml"]
BASELINES = ["orders.baseline.yml", "serving.baseline.yml"]
MEASUREMENT_NAMES = {"features": "feature", "profiles": "column", "table": "count"}
WEIGHT_FAILURES = {("orders", "profile(weight)"), ("serving", "profile(weight)")}


@pytest.fixture(autouse=True)
def _copy_fixtures(project, monkeypatch):
    shutil.copytree(FIXTURES, project.folder, dirs_exist_ok=True)
    project.write("target/feataudit/results.duckdb", gzip.decompress((FIXTURES / "results.duckdb.gz").read_bytes()))
    monkeypatch.setenv("ORDERS", str(project.folder / "orders.csv"))
    monkeypatch.setenv("TRAINING", str(project.folder / "training.csv"))


def read_rows(project):
    """Return each table's rows, as mappings that leave NULL out."""
    tables = project.sql("SELECT table_name FROM duckdb_tables() WHERE table_name <> 'schema_version'")
    return {
        table: [
            {column: cell for column, cell in row.items() if cell is not None}
            for (row,) in project.sql(f"SELECT t FROM {table} t ORDER BY rowid")
        ]
        for (table,) in tables
    }


def read_verdicts(project):
    rows = project.sql("SELECT audit, id, status, state FROM latest_results")
    return {(audit, id): (status, state) for audit, id, status, state in rows}


def run_specs(project):
    project.cli("run", *SPECS, "--no-html", code=1)
    return read_verdicts(project)


def read_reasons(path):
    """Return each reason by the section, names and check of its entry, in format 2 or 3."""
    file = YAML(typ="safe").load(path)
    reasons = {(line["of"], line["name"]): line["reason"] for line in file.pop("accepted_changes", ())}
    for section, lines in file.items():
        for line in lines if isinstance(lines, list) else ():
            if "reason" in line and section in MEASUREMENT_NAMES:
                reasons[section, line[MEASUREMENT_NAMES[section]]] = line["reason"]
            elif "reason" in line:
                reasons[section, str(next(iter(line.values()))), line.get("check")] = line["reason"]
    return reasons


def read_comments(path):
    return sorted(re.findall(r"# note (?:\d+ \w+|at the end)", path.read_text()))


def test_a_run_gives_the_stored_verdicts_and_keeps_every_row(project):
    rows, verdicts = read_rows(project), read_verdicts(project)
    assert (len(rows["runs"]), len(rows["failures"]) > 100) == (8, True)
    assert sum(state == "accepted" for _, state in verdicts.values()) == 10
    assert run_specs(project) == verdicts
    after = read_rows(project)
    assert {table: after[table][: len(stored)] for table, stored in rows.items()} == rows
    assert all((project.folder / name).read_bytes() == (FIXTURES / name).read_bytes() for name in BASELINES)


@pytest.mark.parametrize("options", [["--select", "profile(weight)"], [], ["--refresh"]], ids=str)
def test_every_reason_comment_and_other_verdict_survives_a_rewrite(project, options):
    verdicts = read_verdicts(project)
    project.cli("baseline", *SPECS, *options, "--reason", "not weighed", code=0)
    for name in BASELINES:
        before, after = FIXTURES / name, project.folder / name
        assert YAML(typ="safe").load(after)["version"] == 3
        assert read_reasons(after) == read_reasons(before) | {("profiles", "weight"): "not weighed"}
        assert read_comments(after) == read_comments(before) != []
        assert re.search(r"# note \d+ beside\n(  # .*\n)*  - \{column: minutes, reason: the feed", after.read_text())

    after = run_specs(project)
    assert {key for key, verdict in verdicts.items() if after.get(key) != verdict} == WEIGHT_FAILURES
    assert [key for key, (status, _) in after.items() if status == "fail"] == [("orders", "not_null(rating)")]


def test_a_narrowed_rewrite_changes_the_numbers_of_no_other_entry(project):
    project.cli("baseline", *SPECS, "--select", "profile(weight)", code=0)
    for name in BASELINES:
        before, after = (YAML(typ="safe").load(directory / name) for directory in (FIXTURES, project.folder))
        for section in before.keys() - {"version", "accepted_changes", "target", "method"}:
            for old, new in zip(before[section] or (), after[section] or (), strict=True):
                if old.get("column") != "weight":
                    assert old == {key: value for key, value in new.items() if key in old or key != "reason"}


def test_an_upgraded_difference_fails_once_the_reference_changes(project):
    project.cli("baseline", "serving.yml", code=0)
    training = pd.read_csv("training.csv")
    project.write("training.csv", training.assign(minutes=training.minutes.mask(training.index % 3 == 0)))
    assert run_specs(project)["serving", "profile(minutes)"] == ("fail", "worsened")
