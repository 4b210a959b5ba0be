"""Several sources on one connection."""

import shutil

import duckdb
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import audit, on, only


def database(project, folder, keys):
    """Every one is named dev, and has a view that says so."""
    path = project.write(f"{folder}/.keep", "").with_name("dev.duckdb")
    with duckdb.connect(path) as connection:
        connection.execute(f"CREATE TABLE t AS SELECT unnest({keys}) AS k; CREATE VIEW v AS FROM dev.main.t")
        connection.execute(f"CREATE MACRO size() AS {len(keys)}")
    return str(path)


def parent(to):
    return {"relationships": {"to": to, "field": "k"}}


@pytest.mark.parametrize("read", [{"table": "t"}, {"table": "v"}, {"query": "FROM dev.t"}], ids=str)
def test_databases_of_one_name_stay_apart(project, read):
    own, small, large = (database(project, f"d{n}", list(range(n))) for n in (5, 2, 4))
    project.write("keys.csv", "k\n0\n")
    parents = [*({"database": path, **read} for path in (small, "missing.duckdb", large, own)), "keys.csv"]
    checks = [*map(parent, parents), {"accepted_range": {"max": 0, "where": "k = size() - 1"}}]
    results = audit({"database": own, **read}, target=None, columns=[on("k", *checks)]).results
    assert results.observed.fillna(-1).tolist() == [3, -1, 1, 0, 4, 1]
    assert "no DuckDB file at" in results.message[1]


def test_a_linked_database_is_read_with_its_log(project, tmp_path):
    with duckdb.connect(path := database(project, "d", [1])) as connection:
        connection.execute("INSERT INTO t VALUES (2)")
        for part in ("", ".wal"):
            shutil.copy(path + part, tmp_path / f"copy.duckdb{part}")
    (project.folder / "dev.duckdb").symlink_to(tmp_path / "copy.duckdb")
    assert only(audit({"database": "dev.duckdb", "table": "t"}, target=None)).observed == 2


def test_a_second_source_opens_nothing_to_a_sql_check(project):
    project.write("keys.csv", "k\n1\n")
    checks = [{"sql": {"query": query}} for query in ("FROM 'keys.csv'", "FROM _source_2")]
    report = audit(
        pd.DataFrame({"k": [1]}), *checks, target=None, columns=[on("k", parent({"query": "FROM 'keys.csv'"}))]
    )
    assert report.results.status.tolist() == ["pass", "error", "error"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"path": "t.csv", "table": "t"}, "give only one of path and table"),
        ({"path": "t.csv", "database": "d"}, "database needs a query or a table"),
        ({"path": "t.csv", "dbt_target": "d"}, "dbt_target needs a dbt_model"),
        ({"query": "TABLE 't.csv'"}, "with FROM read_csv"),
        ({"path": None, "pth": "t.csv"}, "Did you mean 'path'"),
        ({"path": None, "where": "TRUE"}, "the spec needs a source"),
    ],
)
def test_a_faulty_source_names_its_remedy(source, message):
    with pytest.raises(FeatauditError, match=message):
        audit(source, target=None)
