"""Against the real dbt, in an environment of its own."""

import os
import subprocess

import pytest

from tests.support import HOUSES, ROOT, dbt, on

DBT = ROOT / ".venv-dbt" / "bin"
pytestmark = pytest.mark.full


class Shop:
    """A repository with a dbt project in transform/."""

    def __init__(self, project):
        self.project = project
        (project.folder / ".git").mkdir()
        self.write("dbt_project.yml", "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n")
        self.write("models/m.sql", "{{ config(materialized='table') }} from range({{ var('rows', 3) }})")

    def write(self, name, content):
        return self.project.write(f"transform/{name}", content)

    def dbt(self, *arguments, folder="transform", check=True):
        dbt(*arguments, folder=self.project.folder / folder, check=check)

    def run(self, model, code, columns=(), **source):
        source = {"dbt_model": model, "dbt_project": "../transform", **source}
        self.project.spec({"source": source, "columns": list(columns), "checks": [{"row_count": {"min": 1}}]})
        return self.project.cli("run", code=code)

    def rows(self, model="m", **source):
        self.run(model, 0, **source)
        return self.project.sql("SELECT row_count FROM latest_runs")[0][0]


@pytest.fixture
def shop(project, monkeypatch):
    for name in [name for name in os.environ if name.startswith("DBT_")]:
        monkeypatch.delenv(name)
    return Shop(project)


def profile(name="shop", **targets):
    outputs = "".join(f"    {target}: {{type: duckdb, {output}}}\n" for target, output in targets.items())
    return f"{name}:\n  target: dev\n  outputs:\n{outputs}"


def test_a_model_of_a_real_dbt_project(shop, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", "private_name.duckdb")
    dev = """path: "{{ env_var('WAREHOUSE') }}", schema: marts"""
    shop.write("profiles.yml", profile(dev=dev, prod="path: prod.duckdb"))
    shop.write("seeds/houses.csv", HOUSES.read_bytes())
    shop.write("models/features.sql", "{{ config(materialized='table', alias='ml') }} from {{ ref('houses') }}")
    shop.write("models/large.sql", "select * from {{ ref('features') }} where sq_footage > 800")
    shop.write("models/fleeting.sql", "{{ config(materialized='ephemeral') }} select 1 as x")

    def run(model, code, **source):
        link = on("sq_footage", {"relationships": {"to": "ref('houses')", "field": "sq_footage"}})
        printed = shop.run(model, code, [link], **source)
        assert "private_name" not in printed + shop.project.all_output()
        return printed

    assert "Run `dbt build` first" in run("features", 2)
    shop.dbt("build")
    assert "12 rows, 9 features" in run("features", 0)
    assert "8 rows, 9 features" in run("large", 0)
    assert "Did you mean 'features'" in run("feature", 2)
    assert "ephemeral" in run("fleeting", 2)
    assert "was for target 'dev', not target 'prod'" in run("features", 2, dbt_target="prod")
    shop.write("audits/a.yml", "source: {dbt_model: features}\nchecks: [row_count: {min: 12}]\n")
    shop.project.cli("run", "transform/audits", code=0)


def test_another_targets_table_is_never_audited(shop, monkeypatch):
    shop.write("profiles.yml", profile(dev="path: w.duckdb, schema: dev", prod="path: w.duckdb, schema: prod"))
    shop.dbt("run", "--target", "prod", "--vars", "rows: 7")
    assert shop.rows(dbt_target="prod") == 7
    assert f"dbt target prod, in {shop.project.folder}/transform/w.duckdb" in shop.run("m", 0, dbt_target="prod")
    assert "was for target 'prod', not target 'dev'" in shop.run("m", 2)
    monkeypatch.setenv("DBT_TARGET", "dev")
    monkeypatch.setenv("DBT_ENGINE_TARGET", "prod")
    assert shop.rows() == 7
    monkeypatch.delenv("DBT_ENGINE_TARGET")

    shop.dbt("run")
    assert shop.rows() == 3
    assert "was for target 'dev', not target 'prod'" in shop.run("m", 2, dbt_target="prod")
    (shop.project.folder / "transform/target/run_results.json").unlink()
    assert shop.rows() == 3
    assert "in another schema than target 'prod'" in shop.run("m", 2, dbt_target="prod")

    shop.write("macros/names.sql", "{% macro generate_schema_name(custom, node) %}{{ target.name }}{% endmacro %}")
    shop.dbt("parse")
    assert "no record of its target" in shop.run("m", 2, dbt_target="prod")


def test_a_table_that_the_last_build_left_behind_is_an_error(shop):
    shop.write("profiles.yml", profile(dev="path: w.duckdb"))
    shop.dbt("run")
    shop.dbt("run", "--vars", "rows: oops", check=False)
    assert "did not build 'm'" in shop.run("m", 2)


def test_failed_build_is_an_error_after_other_commands(shop):
    shop.write("profiles.yml", profile(dev="path: w.duckdb", prod="path: w.duckdb, schema: prod"))
    shop.write("models/child.sql", "{{ config(materialized='table', alias='renamed') }} from {{ ref('m') }}")
    shop.dbt("run")
    shop.dbt("build", "--vars", "rows: oops", check=False)
    shop.dbt("run", "--target", "prod")
    shop.dbt("docs", "generate")
    assert "last status in dbt.log is 'error'" in shop.run("m", 2)
    assert "last status in dbt.log is 'skipped'" in shop.run("child", 2)
    shop.dbt("run", "--vars", "rows: 5")
    shop.dbt("docs", "generate")
    assert (shop.rows(), shop.rows("child")) == (5, 5)


def test_partial_builds_are_errors(shop):
    shop.write("profiles.yml", profile(dev="path: w.duckdb"))
    shop.write(
        "models/events.sql",
        "{{ config(materialized='table', event_time='t') }} "
        "select timestamp '2026-01-01' + range * interval 1 day as t from range(3)",
    )
    shop.write(
        "models/batched.sql",
        "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='t', begin='2026-01-01', "
        "batch_size='day') }} select t, case when day(t) = 2 then error('x') else 1 end as v from {{ ref('events') }}",
    )
    shop.write("models/sampled.sql", "{{ config(materialized='table') }} from {{ ref('events') }}")
    shop.write("models/counted.sql", "{{ config(materialized='table') }} select count(*) n from {{ ref('events') }}")
    shop.dbt("run", "--event-time-start", "2026-01-01", "--event-time-end", "2026-01-04", check=False)
    assert "run_results.json is 'partial success'" in shop.run("batched", 2)
    shop.dbt("run", "--select", "sampled", "--sample", "{start: '2026-01-01', end: '2026-01-02'}")
    assert "used --sample" in shop.run("sampled", 2)
    shop.dbt("run", "--select", "counted", "--empty")
    assert "used --empty" in shop.run("counted", 2)

    shop.dbt("run", "--select", "m")
    assert "dbt.log is 'partial success'" in shop.run("batched", 2)
    assert "used --sample" in shop.run("sampled", 2)
    assert "used --empty" in shop.run("counted", 2)
    assert shop.rows("events") == 3


def test_database_path_from_dotenv_is_audited(shop):
    shop.write("profiles.yml", profile(dev="""path: "{{ env_var('LAKE', 'lake.duckdb') }}\""""))
    shop.dbt("run")
    shop.write("prod/.keep", "")
    shop.write(".env", "LAKE=prod/lake.duckdb\n")
    shop.dbt("run", "--vars", "rows: 7")
    assert shop.rows() == 7


def test_a_project_folder_from_the_environment_is_hidden(shop, monkeypatch):
    monkeypatch.setenv("FOLDER", "../transform")
    shop.write("profiles.yml", profile(dev="path: w.duckdb"))
    shop.dbt("run")
    output = shop.run("m", 0, dbt_project="{{ env_var('FOLDER') }}")
    shop.write("profiles.yml", profile("another", dev="path: w.duckdb"))
    output += shop.project.all_output() + shop.run("m", 2, dbt_project="{{ env_var('FOLDER') }}")
    assert ("${FOLDER}/w.duckdb" in output, "${FOLDER}/profiles.yml has no" in output) == (True, True)
    assert "/transform" not in output


def test_a_relative_path_is_taken_from_where_dbt_ran(shop):
    shop.write("profiles.yml", profile(dev="path: w.duckdb"))
    shop.dbt("run")
    shop.dbt("run", "--project-dir", "transform", "--profiles-dir", "transform", "--vars", "rows: 7", folder=".")
    assert shop.rows() == 7
    (shop.project.folder / "transform/target/run_results.json").unlink()
    assert "have such a file" in shop.run("m", 2)
    (shop.project.folder / "transform/w.duckdb").unlink()
    assert shop.rows() == 7


def test_the_profile_is_the_one_that_dbt_takes(shop, monkeypatch):
    shop.write("profiles.yml", profile(dev="path: w.duckdb") + profile("other", dev="path: b/w.duckdb"))
    shop.write("b/.keep", "")
    shop.dbt("run")
    monkeypatch.setenv("DBT_PROFILE", "other")
    assert "used profile 'shop'" in shop.run("m", 2)
    shop.dbt("run", "--vars", "rows: 5")
    assert shop.rows() == 5
    monkeypatch.delenv("DBT_PROFILE")
    monkeypatch.setenv("DBT_ENGINE_PROFILE", "other")
    assert shop.rows() == 5
    monkeypatch.delenv("DBT_ENGINE_PROFILE")

    shop.dbt("run")
    shop.project.write("profiles.yml", profile(dev="path: transform/b/w.duckdb"))
    assert "Set DBT_PROFILES_DIR" in shop.run("m", 2)
    monkeypatch.setenv("DBT_ENGINE_PROFILES_DIR", "transform")
    assert shop.rows() == 3
    monkeypatch.delenv("DBT_ENGINE_PROFILES_DIR")
    shop.dbt("run", "--project-dir", "transform", "--vars", "rows: 9", folder=".")
    assert shop.rows() == 9


def test_all_that_a_profile_and_a_ref_can_say(shop, monkeypatch):
    monkeypatch.setenv("HOME", str(shop.project.folder))
    path = """path: "~/{{ (env_var('NOT_SET', default='my') ~ '.db.duckdb') | as_text }}\""""
    shop.write("profiles.yml", profile(dev=f"{path}, attach: [{{path: other.duckdb, alias: far}}]"))
    shop.project.write("data/raw.csv", "k\n0\n1\n")
    shop.write("packages.yml", "packages: [local: pkg]")
    shop.write("pkg/dbt_project.yml", "name: pkg\n")
    files = {
        "pkg/models/m.sql": "{{ config(alias='theirs') }} from range(4)",
        "models/attached.sql": "{{ config(materialized='table', database='far') }} from range(5)",
        "models/over_attached.sql": "from {{ ref('attached') }}",
        "models/outside.sql": "{{ config(materialized='external') }} from range(6)",
        "models/over_file.sql": "from '../data/raw.csv'",
        "models/grown_v1.sql": "from range(7)",
        "models/grown_v2.sql": "from range(8)",
        "models/schema.yml": """
            models: [{name: grown, latest_version: 2, versions: [v: 1, v: 2]}]
            sources:
              - {name: raw, meta: {external_location: "../data/{name}.csv"}, tables: [name: raw]}
              - {name: built, schema: main, tables: [{name: again, identifier: m}]}
            """,
    }
    for name, content in files.items():
        shop.write(name, content)
    shop.dbt("deps")
    shop.dbt("run")
    shop.project.write("outside.parquet", "a file of the same name in the working folder")

    expected = {
        "m": 3,
        "ref('pkg', 'm')": 4,
        "pkg.m": 4,
        "attached": 5,
        "over_attached": 5,
        "outside": 6,
        "over_file": 2,
    }
    expected |= {"ref('grown', v=1)": 7, "grown": 8, "source('raw', 'raw')": 2, 'source("built", "again")': 3}
    assert {model: shop.rows(model) for model in expected} == expected
    parents = ["ref('pkg', 'm')", "ref('grown', version=1)", "source('built', 'again')"]
    shop.run("grown", 1, [on("range", *({"relationships": {"to": to, "field": "range"}} for to in parents))])
    assert shop.project.sql("SELECT observed FROM latest_results WHERE feature = 'range' ORDER BY id") == [
        (4,),
        (1,),
        (5,),
    ]
    assert "is not a model's name" in shop.run("ref(m)", 2)


def test_a_duckdb_1_client_reads_the_results(houses):
    for _ in range(2):
        houses.cli("run", code=1)
    script = (
        "import duckdb; c = duckdb.connect('target/feataudit/results.duckdb', read_only=True);"
        "print(duckdb.__version__[:2], c.sql('SELECT (SELECT count(*) FROM latest_results), count(*) "
        "FROM results').fetchone())"
    )
    assert subprocess.check_output([DBT / "python", "-c", script], text=True) == "1. (21, 42)\n"
