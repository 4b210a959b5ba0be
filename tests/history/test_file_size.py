"""The size of results.duckdb follows its rows, and not its number of runs."""

import gzip
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pytest

from feataudit.history import store
from tests.support import ROOT, audit

MEGABYTE = 1_000_000
USER_OBJECTS = """
    CREATE SCHEMA team;
    CREATE SEQUENCE team.note_ids START 7;
    CREATE TABLE team.notes (id INTEGER PRIMARY KEY DEFAULT nextval('team.note_ids'), note VARCHAR);
    INSERT INTO team.notes (note) VALUES ('reviewed');
    CREATE TABLE replies (id INTEGER, reply VARCHAR);
    INSERT INTO replies VALUES (7, 'thanks');
    CREATE VIEW run_count AS SELECT count(*) FROM results.main.runs;
    CREATE MACRO doubled(x) AS 2 * x;
    CREATE INDEX by_audit ON runs (audit);
    COMMENT ON TABLE replies IS 'ours';
"""


@pytest.fixture(scope="module")
def run():
    columns = dict(zip("aby", np.random.default_rng(0).random((3, 50)), strict=True))
    return audit(columns, "redundancy", "leakage")._run


def append_copy(run, path):
    store.append(replace(run, run_id=str(uuid.uuid4())), path)


def read_tables(project):
    names = project.sql("SELECT schema_name || '.' || table_name FROM duckdb_tables()")
    return {name: project.sql(f"FROM {name}") for (name,) in names if "schema_version" not in name}


@pytest.fixture
def bloated_path(project):
    """A file of format 2, with a row group for each of 20 more runs and then a user's own objects."""
    content = gzip.decompress((ROOT / "tests/formats/second/results.duckdb.gz").read_bytes())
    path = project.write("target/feataudit/results.duckdb", content)
    with duckdb.connect(path, config={"max_vacuum_tasks": 0}) as connection:
        for _ in range(20):
            for table in ("runs", "results", "features", "comparisons"):
                connection.execute(f"INSERT INTO {table} FROM {table} LIMIT 3")
            connection.execute("CHECKPOINT")
        connection.execute(USER_OBJECTS)
    assert path.stat().st_size > 15 * MEGABYTE
    return path


@pytest.mark.parametrize("run_count", [20, pytest.param(200, marks=pytest.mark.full)])
def test_many_runs_take_a_few_megabytes(project, run, run_count):
    path = project.out / "results.duckdb"
    for _ in range(run_count):
        append_copy(run, path)
    assert project.sql("SELECT count(DISTINCT run_id), count(*) FROM features") == [(run_count, 2 * run_count)]
    assert path.stat().st_size < 5 * MEGABYTE


def test_bloated_file_shrinks_with_every_row_and_user_object_kept(project, run, bloated_path):
    bloated_path.chmod(0o640)
    before = read_tables(project)
    append_copy(run, bloated_path)

    after = read_tables(project)
    assert bloated_path.stat().st_size < 5 * MEGABYTE
    for name, rows in before.items():
        assert [new[: len(old)] for old, new in zip(rows, after[name], strict=False)] == rows
    assert project.sql("FROM run_count") == [(len(before["main.runs"]) + 1,)]
    assert project.sql("SELECT doubled(2), index_name FROM duckdb_indexes()") == [(4, "by_audit")]
    assert project.sql("SELECT comment FROM duckdb_tables() WHERE table_name = 'replies'") == [("ours",)]
    assert bloated_path.stat().st_mode & 0o777 == 0o640
    assert [path.name for path in project.out.iterdir()] == ["results.duckdb"]
    with duckdb.connect(bloated_path) as connection:
        assert connection.execute("SELECT nextval('team.note_ids')").fetchone() == (8,)


def test_failed_compaction_leaves_the_file_and_the_new_run(project, run, bloated_path, monkeypatch):
    def refuse_rename(*_):
        raise OSError(28, "No space left on device")

    ((run_count,),) = project.sql("FROM run_count")
    monkeypatch.setattr(Path, "replace", refuse_rename)
    append_copy(run, bloated_path)
    assert project.sql("FROM run_count") == [(run_count + 1,)]
    assert [path.name for path in project.out.iterdir()] == ["results.duckdb"]


def test_concurrent_runs_are_all_stored_while_one_compacts(houses, run, bloated_path):
    ((run_count,),) = houses.sql("FROM run_count")
    processes = [houses.start("run", "--no-html") for _ in range(2)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(append_copy, [run] * 3, [bloated_path] * 3))
    outputs = [process.communicate()[0] for process in processes]
    assert houses.sql("FROM run_count") == [(run_count + 5,)], outputs


@pytest.mark.full
def test_duckdb_1_client_reads_a_compacted_file(run, bloated_path):
    append_copy(run, bloated_path)
    script = (
        f"import duckdb; c = duckdb.connect({str(bloated_path)!r}, read_only=True); print(duckdb.__version__[:2], "
        "c.sql('SELECT (SELECT note FROM team.notes), count(*) > 1 FROM latest_features').fetchone())"
    )
    output = subprocess.check_output([ROOT / ".venv-dbt/bin/python", "-c", script], text=True)
    assert output == "1. ('reviewed', True)\n"
