"""From a model to its table, on files of the shape that dbt writes. test_dbt.py does the same with dbt itself."""

import json
import os
import shutil

import duckdb
import pytest

from tests.support import on

TABLES = {"dev.m": 3, "prod.m": 7, "dev.theirs": 4, "dev.grown_v1": 5, "dev.grown_v2": 6}
PROFILE = """
    shop:
      target: dev
      outputs:
        dev: {type: duckdb, path: "{{ env_var('WAREHOUSE', 'w') }}.duckdb", schema: dev}
        prod: {type: duckdb, path: w.duckdb, schema: prod}
    """


def build(project, target="dev", status="success", recorded=True, arguments=None, dbt_version="1.12.0"):
    def node(name, table, package="shop", kind="model", **more):
        return {
            "unique_id": f"{kind}.{package}.{table or name}",
            "resource_type": kind,
            "name": name,
            "package_name": package,
            "database": "w",
            "schema": target,
            "relation_name": table and f'"w"."{target}"."{table}"',
        } | more

    nodes = [
        node("m", "m"),
        node("m", "theirs", package="pkg"),
        node("fleeting", None),
        node(
            "over_m",
            "m",
            unique_id="model.shop.over_m",
            config={"materialized": "view"},
            depends_on={"nodes": ["model.shop.m"]},
        ),
        node(
            "copy_of_m",
            "m",
            unique_id="model.shop.copy_of_m",
            config={"materialized": "table"},
            depends_on={"nodes": ["model.shop.m"]},
        ),
        *(node("grown", f"grown_v{v}", version=v, latest_version=2) for v in (1, 2)),
        node("again", "m", kind="source", source_name="built"),
        node(
            "file", "file", kind="source", source_name="raw", meta={"external_location": ""}, relation_name="'raw.csv'"
        ),
    ]
    if arguments is None:
        arguments = {"target": target, "project_dir": str(project.folder / "transform")}
    manifest = {
        "metadata": {"invocation_id": "1", "dbt_version": dbt_version},
        "nodes": {node["unique_id"]: node for node in nodes},
    }
    record = {
        "metadata": {"invocation_id": "1" if recorded else "0", "dbt_version": dbt_version},
        "args": {"which": "run", **arguments},
        "results": [{"unique_id": "model.shop.m", "status": status}],
    }
    project.write("transform/target/manifest.json", json.dumps(manifest))
    project.write("transform/target/run_results.json", json.dumps(record))


@pytest.fixture
def shop(project, monkeypatch):
    for name in [name for name in os.environ if name.startswith("DBT_")]:
        monkeypatch.delenv(name)
    project.write("transform/dbt_project.yml", "name: shop\nprofile: shop\n")
    project.write("transform/profiles.yml", PROFILE)
    project.write("transform/raw.csv", "range\n0\n1\n")
    with duckdb.connect(project.folder / "transform" / "w.duckdb") as connection:
        connection.execute("CREATE SCHEMA dev; CREATE SCHEMA prod")
        for table, rows in TABLES.items():
            connection.execute(f"CREATE TABLE {table} AS FROM range({rows})")
    return project


def run(project, model, code, columns=(), **source):
    source = {"dbt_model": model, "dbt_project": "../transform", **source}
    project.spec({"source": source, "columns": list(columns), "checks": [{"row_count": {"min": 1}}]})
    output = project.cli("run", "--debug", code=code)
    return output if code == 2 else project.sql("SELECT observed FROM latest_results")[0][0]


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        ("m", 3),
        ("ref('m')", 3),
        ("ref('pkg', 'm')", 4),
        ("grown", 6),
        ("ref('grown', v=1)", 5),
        ("source('built', 'again')", 3),
        ("source('raw', 'file')", 2),
    ],
)
def test_each_way_to_name_a_model(shop, model, rows):
    build(shop)
    assert run(shop, model, 0) == rows


def test_a_parent_is_a_model_of_the_same_project(shop):
    build(shop)
    assert run(shop, "grown", 1, [on("range", {"relationships": {"to": "ref('pkg', 'm')", "field": "range"}})]) == 2


def test_the_target_is_the_specs_or_the_environments(shop, monkeypatch):
    build(shop, "prod")
    assert run(shop, "m", 0, dbt_target="prod") == 7
    monkeypatch.setenv("DBT_TARGET", "prod")
    assert run(shop, "m", 0) == 7


@pytest.mark.parametrize(
    ("built", "model", "cause"),
    [
        (None, "m", "Run `dbt build` first"),
        ({"target": "prod"}, "m", "was for target 'prod', not target 'dev'"),
        ({"target": "prod", "recorded": False}, "m", "in another schema than target 'dev'"),
        ({"status": "error"}, "m", "did not build 'm'"),
        ({"status": "partial success"}, "m", "is 'partial success'"),
        ({"status": "error", "recorded": False}, "m", "did not build 'm'"),
        ({"status": "error"}, "over_m", "did not build 'm', which the view 'over_m' reads"),
        ({"arguments": {"target": "dev", "empty": True}}, "m", "used --empty"),
        ({"arguments": {"target": "dev", "sample": {"start": "2026-01-01"}}}, "m", "used --sample"),
        ({"arguments": {"target": "dev", "sample": {"start": "2026-01-01"}}}, "over_m", "used --sample"),
        ({}, "fleeting", "ephemeral"),
        ({}, "grwn", "Did you mean 'grown'"),
        ({}, "ref('grown', v=3)", "Check its version"),
    ],
)
def test_a_table_that_may_not_be_the_models_is_an_error(shop, built, model, cause):
    if built is not None:
        build(shop, **built)
    assert cause in run(shop, model, 2)


@pytest.mark.parametrize("exists", [True, False])
def test_what_the_environment_says_of_the_project_is_hidden(shop, monkeypatch, exists):
    build(shop)
    (shop.folder / "transform" / "acme").mkdir()
    if exists:
        (shop.folder / "transform" / "w.duckdb").rename(shop.folder / "transform" / "acme" / "w.duckdb")
    monkeypatch.setenv("WAREHOUSE", "acme/w")
    run(shop, "m", 0 if exists else 2)
    output = shop.cli("run", "--debug").output + shop.all_output()
    assert ("acme" in output, "${WAREHOUSE}" in output) == (False, True)


@pytest.mark.parametrize("status", ["success", "no-op", "reused"])
def test_complete_build_is_audited(shop, status):
    build(shop, status=status, arguments={"target": "dev", "empty": False})
    assert run(shop, "over_m", 0) == 3


def test_failure_of_a_parent_does_not_affect_a_table_that_was_not_selected(shop):
    build(shop, status="error")
    assert run(shop, "copy_of_m", 0) == 3


def test_dbt_2_record_without_a_target_requires_dbt_target(shop):
    build(shop, "prod", arguments={}, dbt_version="2.0.0")
    assert "Set `dbt_target` on the source" in run(shop, "m", 2)
    assert run(shop, "m", 0, dbt_target="prod") == 7
    assert "in another schema than target 'dev'" in run(shop, "m", 2, dbt_target="dev")


def test_dbt_2_record_needs_no_dbt_target_if_the_profile_has_one_target(shop):
    shop.write("transform/profiles.yml", PROFILE.replace("prod:", "# prod:"))
    build(shop, arguments={}, dbt_version="2.0.0")
    assert run(shop, "m", 0) == 3


def copy_warehouse(shop):
    """Create transform/acme/w.duckdb, in which the model has 9 rows."""
    (shop.folder / "transform/acme").mkdir()
    path = shutil.copy(shop.folder / "transform/w.duckdb", shop.folder / "transform/acme")
    with duckdb.connect(path) as connection:
        connection.execute("CREATE OR REPLACE TABLE dev.m AS FROM range(9)")


@pytest.mark.parametrize(
    ("dbt_version", "dotenv_path", "row_count"),
    [
        ("1.12.0", "transform/.env", 9),
        ("1.12.0", ".env", 9),
        ("1.11.7", "transform/.env", 3),
        ("2.0.0", "transform/.env", 9),
    ],
)
def test_dotenv_is_read_as_that_dbt_version_reads_it(shop, dbt_version, dotenv_path, row_count):
    copy_warehouse(shop)
    shop.write(
        dotenv_path, f"\ufeff# Local settings\r\nROOT={shop.folder}/transform\r\nexport WAREHOUSE=${{ROOT}}/acme/w\r\n"
    )
    build(shop, dbt_version=dbt_version)
    assert run(shop, "m", 0) == row_count
    assert "WAREHOUSE" not in os.environ
    assert "acme" not in shop.cli("run", "--debug").output + shop.all_output()


def test_process_environment_overrides_dotenv(shop, monkeypatch):
    copy_warehouse(shop)
    shop.write("transform/.env", "WAREHOUSE=acme/w\nDBT_TARGET=prod\n")
    monkeypatch.setenv("WAREHOUSE", "w")
    build(shop, "prod")
    assert run(shop, "m", 0) == 7


def test_conflicting_dotenv_files_are_an_error_without_a_record(shop):
    copy_warehouse(shop)
    shop.write("transform/.env", "WAREHOUSE=acme/w\n")
    shop.write(".env", "WAREHOUSE=w\n")
    build(shop)
    assert run(shop, "m", 0) == 9
    build(shop, recorded=False)
    assert "give WAREHOUSE different values" in run(shop, "m", 2)
