"""A results file of the released version, and one that lacks what a later version will add."""

import gzip
import shutil
import subprocess

import pytest

from feataudit import FeatauditError
from feataudit.history import schema, store
from feataudit.results import Run
from tests.support import HOUSES, ROOT

RELEASED = ROOT / "tests" / "formats" / "released"


@pytest.fixture
def released(project, monkeypatch):
    monkeypatch.setenv("HOUSES", str(HOUSES))
    shutil.copytree(RELEASED, project.folder / "audits")
    return project.write(
        "target/feataudit/results.duckdb", gzip.decompress((RELEASED / "results.duckdb.gz").read_bytes())
    )


def contents(project):
    """Each table's rows, as mappings that leave NULL out."""
    return {
        table: [
            {column: cell for column, cell in row.items() if cell is not None}
            for (row,) in project.sql(f"SELECT t FROM {table} t ORDER BY rowid")
        ]
        for (table,) in project.sql("SELECT table_name FROM duckdb_tables()")
    }


def test_every_stored_row_survives_a_run_and_a_new_baseline(project, released):
    before, untouched = contents(project), released.read_bytes()
    assert (before.pop("schema_version"), all(before.values())) == ([{"version": 1}], True)
    assert "#2" in project.cli("history", code=0)
    assert released.read_bytes() == untouched

    for command in ("run", "baseline", "run"):
        project.cli(command, code=0)
    after = contents(project)
    assert {table: after[table][: len(rows)] for table, rows in before.items()} == before
    assert after["schema_version"] == [{"version": 2}]
    assert project.sql("SELECT count(*), count(why) FROM recommended_drops") == [(8, 4)]
    assert project.sql("SELECT count(*), count(why) FROM latest_recommended_drops") == [(2, 2)]
    assert "#4" in project.cli("history", code=0)


def test_the_first_run_after_an_upgrade_reports_no_edit_that_was_not_made(project, released):
    project.cli("run", code=0)
    assert "Since run 2" in (project.out / "report.html").read_text()
    assert "the baseline" not in (project.out / "summary.md").read_text()


def test_a_new_column_or_table_needs_only_its_place_in_the_schema(project, released, monkeypatch):
    project.cli("run", code=0)
    before = contents(project)
    monkeypatch.setitem(schema.SCHEMA, "features", schema.SCHEMA["features"] | {"skew": "DOUBLE"})
    monkeypatch.setitem(schema.SCHEMA, "profiles", {"run_id": "VARCHAR", "audit": "VARCHAR"})
    store.append(Run(), released)
    assert contents(project) == before | {"profiles": []}
    assert project.sql("SELECT count(*), count(skew) FROM latest_features") == [(8, 0)]


def test_a_run_that_cannot_be_stored_leaves_the_old_format(project, released, monkeypatch):
    def fail(*_):
        raise FeatauditError("no room.")

    before = contents(project)
    monkeypatch.setattr(store, "as_columns", fail)
    assert "no room." in project.cli("run", code=2)
    assert contents(project) == before


@pytest.mark.full
def test_a_duckdb_1_client_reads_a_migrated_file(project, released):
    project.cli("run", code=0)
    script = (
        f"import duckdb; c = duckdb.connect({str(released)!r}, read_only=True); print(duckdb.__version__[:2], "
        "c.sql('SELECT count(why), (SELECT count(*) FROM results) FROM latest_recommended_drops').fetchone())"
    )
    assert subprocess.check_output([ROOT / ".venv-dbt/bin/python", "-c", script], text=True) == "1. (2, 48)\n"


def test_format_2_opens_whole_and_gives_its_verdicts_again(project, monkeypatch):
    monkeypatch.setenv("FLIGHTS", str(ROOT / "examples" / "flights_june.csv"))
    shutil.copytree(second := RELEASED.with_name("second"), project.folder / "audits")
    project.write("target/feataudit/results.duckdb", gzip.decompress((second / "results.duckdb.gz").read_bytes()))
    before, states = contents(project), project.states()
    project.cli("run", code=1)
    assert project.states() == states
    assert {table: contents(project)[table][: len(rows)] for table, rows in before.items()} == before

    project.cli("baseline", "--select", "profile(wind_kmh)", code=0)
    old, new = (folder.joinpath("flights.baseline.yml").read_text() for folder in (second, project.folder / "audits"))
    changed = [line for line in old.splitlines() if line not in new.splitlines() and "wind_kmh" not in line]
    assert [line.partition(",")[0] for line in changed] == [
        "version: 2",
        "accepted_changes:",
        "  - {name: air_time",
        "  - {column: air_time",
    ]
    assert "{column: air_time, reason: the feed is in seconds now, rows: 800," in new
