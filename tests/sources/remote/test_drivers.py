"""ADBC drivers other than PostgreSQL's and SQLite's. DuckDB's driver, which has no need of a server, replaces them."""

import json
import sys
from types import SimpleNamespace

import adbc_driver_duckdb
import duckdb
import pytest

from feataudit import FeatauditError
from tests.support import audit, links, only

SECRET = "t0psecretword"
TIMESTAMP_PRECISION = "adbc.snowflake.sql.client_option.max_timestamp_precision"


def write_manifest(project, directory):
    library = json.dumps(adbc_driver_duckdb.driver_path())
    manifest = f'manifest_version = 1\n[Driver]\nentrypoint = "duckdb_adbc_init"\nshared = {library}\n'
    return project.write(f"{directory}/warehouse.toml", manifest).parent


@pytest.fixture
def source(project):
    path = str(project.folder / "features.db")
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE t AS SELECT range AS x, -range AS y FROM range(9)")
    return {"driver": "warehouse", "driver_options": {"path": path}, "table": "t"}


def test_driver_is_found_by_its_manifest_and_gets_its_own_options(project, source, monkeypatch):
    monkeypatch.setenv("ADBC_DRIVER_PATH", str(write_manifest(project, "drivers")))
    assert links(audit(source)).r.x == pytest.approx(-1)
    monkeypatch.setenv("WAREHOUSE_PATH", source["driver_options"]["path"])
    query_source = {"driver": "warehouse", "driver_options": {"path": "{{ env_var('WAREHOUSE_PATH') }}"}}
    project.spec({"source": query_source | {"query": "FROM t WHERE x > 2"}, "checks": [{"row_count": {"min": 1}}]})
    output = project.cli("run", "--debug", code=0)
    assert project.sql("SELECT observed FROM latest_results") == [(6,)]
    assert "features.db" not in output + project.all_output()


def test_manifest_in_the_working_directory_is_not_loaded(project, source):
    write_manifest(project, ".")
    with pytest.raises(FeatauditError, match="'warehouse' is not installed.*dbc install warehouse"):
        audit(source)


def test_package_without_a_uri_parameter_gets_only_its_own_options(source, monkeypatch):
    def connect(db_kwargs):
        assert list(db_kwargs) == ["adbc.bigquery.sql.project_id"]
        return adbc_driver_duckdb.connect(source["driver_options"]["path"])

    monkeypatch.setitem(sys.modules, "adbc_driver_bigquery", SimpleNamespace(connect=connect))
    monkeypatch.setattr("feataudit.sources.remote.database._dialect", lambda driver: "duckdb")
    bigquery_source = source | {"driver": "bigquery", "driver_options": {"adbc.bigquery.sql.project_id": "p"}}
    assert only(audit(bigquery_source)).observed == 9


@pytest.mark.parametrize(("options", "year"), [({}, 9999), ({TIMESTAMP_PRECISION: "nanoseconds"}, 1816)])
def test_snowflake_timestamps_are_requested_in_microseconds(project, monkeypatch, options, year):
    def connect(uri=None, db_kwargs=None):
        assert uri == "account/database"
        # In nanoseconds, 9999-12-31 wraps around to 1816-03-29.
        timestamp = "9999-12-31" if db_kwargs.get(TIMESTAMP_PRECISION) == "microseconds" else "1816-03-29"
        with duckdb.connect("snowflake.db") as connection:
            connection.execute(f"CREATE TABLE t AS SELECT TIMESTAMP '{timestamp}' AS valid_to")
        return adbc_driver_duckdb.connect("snowflake.db")

    monkeypatch.setitem(sys.modules, "adbc_driver_snowflake", SimpleNamespace(connect=connect))
    source = {"database": "account/database", "driver": "snowflake", "driver_options": options, "table": "t"}
    assert only(audit(source, {"aggregate": {"sql": "max(year(valid_to))", "min": 0}}, target=None)).observed == year


@pytest.mark.parametrize(
    "keys",
    [{"driver_options": {"auth.client_secret": SECRET}}, {"database": f"warehouse:///p?AuthCredentials={SECRET}"}],
)
def test_secret_that_a_driver_quotes_is_hidden(project, monkeypatch, keys):
    def connect(db_kwargs):
        raise OSError(f"access denied for {' '.join(db_kwargs.values())}")

    monkeypatch.setitem(sys.modules, "adbc_driver_warehouse", SimpleNamespace(connect=connect))
    project.spec({"source": {"driver": "warehouse", "table": "t"} | keys, "checks": ["redundancy"]})
    output = project.cli("run", "--debug", code=2)
    assert "access denied" in output
    assert SECRET not in output + project.all_output()


@pytest.mark.parametrize(
    "key", ["driver", "entrypoint", "init_func", "load_flags", "profile", "additional_manifest_search_path_list", "uri"]
)
def test_driver_options_cannot_select_a_library(source, key):
    with pytest.raises(FeatauditError, match=f"must not set '{key}'"):
        audit(source | {"driver_options": {key: "1"}})


@pytest.mark.parametrize("driver", [None, "duckdb", "sqlite"])
def test_driver_options_that_would_be_ignored_are_an_error(source, driver):
    with pytest.raises(FeatauditError, match="`driver_options` needs a `driver` other than"):
        audit(source | {"driver": driver, "database": "features.db"})
