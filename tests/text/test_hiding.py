"""Values from env_var are hidden where the spec uses them in a source or in SQL, and nowhere else."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import feataudit
from feataudit import FeatureSelector
from tests.support import ROOT, assert_sql_reproduces, on

ENV = "{{ env_var('SECRET') }}"
A, B, C = np.random.default_rng(0).standard_normal((3, 40))
TABLE = pd.DataFrame({"lag_3": A, "price": B, "test": C, "copy": C, "tenant": "o'hush"})
REDUNDANCY = {"checks": ["redundancy", {"sql": {"query": "SELECT * FROM data"}}]}


def everything_shown(project, *options):
    commands = (["run", *options], ["validate", *options], ["ls"], ["baseline", *options])
    output = "".join(project.cli(*command, "--debug").output for command in commands)
    return (
        output
        + project.all_output()
        + "".join(path.read_text() for path in project.folder.glob("audits/*.baseline.yml"))
    )


@pytest.mark.parametrize("broken", [None, "folder", "column"])
def test_values_in_a_source_or_in_sql_reach_no_output(project, monkeypatch, broken):
    project.write("s3cret[dir]/t.csv", TABLE)
    monkeypatch.setenv("DIR", str(project.folder / ("s3cret[dir]" + "x" * (broken == "folder"))))
    monkeypatch.setenv("SECRET", "o'hush")
    where = f"tenant = $${ENV}$$" if broken != "column" else f'"{ENV}" = 1'
    checks = [{"accepted_values": {"values": [ENV]}}, {"not_null": {"where": where}}]
    project.spec(
        {
            "source": {"path": "{{ env_var('DIR') }}/t.csv", "where": where, "null_values": f"{ENV}!"},
            "derived": {"own": where},
            "columns": [on("tenant", *checks)],
            "checks": ["redundancy", {"sql": {"query": f"FROM data WHERE {where};"}}],
        }
    )
    output = everything_shown(project)
    assert ("s3cret" in output, "hush" in output, "${" in output) == (False, False, True)
    assert (project.out / "compiled" / "a.sql").exists() == (broken is None)


@pytest.mark.parametrize("fault", [None, "missing", "damaged"])
@pytest.mark.parametrize(
    "source",
    [
        f"../{ENV}/t.parquet",
        f"../{ENV}",
        f"../{ENV}/*.parquet",
        f"../*{ENV}/t.parquet",
        f"../csv/{ENV}*.csv",
        f"../csv/{ENV}.jsonl",
        {"query": f"FROM '../{ENV}/t.parquet'"},
        {"database": f"../{ENV}.duckdb", "table": f"{ENV}_s.t"},
    ],
    ids=str,
)
def test_every_kind_of_source_is_hidden(project, monkeypatch, source, fault):
    monkeypatch.setenv("SECRET", "acme_corp")
    files = [
        project.write("acme_corp/t.parquet", TABLE),
        project.write("csv/acme_corp.csv", TABLE),
        project.write("csv/acme_corp_2.csv", TABLE.iloc[:, ::-1]),
        project.write("csv/acme_corp.jsonl", TABLE.to_json(orient="records", lines=True)),
        project.folder / "acme_corp.duckdb",
    ]
    with duckdb.connect(files[-1]) as connection:
        connection.execute("CREATE SCHEMA acme_corp_s; CREATE TABLE acme_corp_s.t AS FROM 'acme_corp/t.parquet'")
    for path in files if fault else ():
        path.unlink() if fault == "missing" else path.write_text('a,b\n1,2,3\n"')
    project.spec({"source": source, **REDUNDANCY})
    assert project.cli("run").exit_code == (2 if fault else 1)
    assert "acme" not in everything_shown(project)


@pytest.mark.parametrize(
    ("value", "where", "forms"),
    [
        ("hunter2-swordfish", f"price > {ENV}", ["hunter", "swordfish"]),
        ("Swordfish", f"CAST(upper(reverse('{ENV}')) AS INT) > 0", ["HSIFDROWS", "wordfish"]),
        ("it's swordfish", f"tenant = '{ENV}'", ["swordfish"]),
        ("0004242e1", f"CAST({ENV} AS TINYINT) > price", ["4242"]),
        ("long" + "swordfish" * 40, f"{ENV} > 0", ["swordfish"]),
    ],
    ids=["split", "reversed", "unparsed", "reformatted", "cut"],
)
def test_an_engines_error_quotes_no_form_of_a_value(project, monkeypatch, engine, value, where, forms):
    monkeypatch.setenv("SECRET", value)
    project.write("t.parquet", TABLE)
    project.spec({"source": "../t.parquet", "columns": [on("price", {"not_null": {"where": where}})]})
    output = everything_shown(project, "--engine", engine["engine"])
    assert [form for form in forms if form in output] == []
    assert project.sql("SELECT status FROM latest_results") == [("error",)]


def test_a_value_that_is_one_of_a_columns_two_is_hidden(project, monkeypatch):
    monkeypatch.setenv("SECRET", "swordfish")
    project.write("t.parquet", TABLE.assign(tenant=np.where(C > 0, "swordfish", "acme")))
    source = {"path": "../t.parquet", "where": f"tenant IN ('acme', '{ENV}')"}
    path = project.spec({"source": source, "target": "price", "checks": [{"redundancy": {"max_abs": 0.5}}]})
    output = everything_shown(project)
    assert ("swordfish" in output, "tenant (${SECRET})" in output) == (False, True)
    assert_sql_reproduces(feataudit.run(path).results)


def test_an_error_still_names_what_the_spec_and_the_data_name(project, monkeypatch):
    monkeypatch.setenv("SECRET", "swordfish")
    project.write("t.parquet", TABLE)
    project.spec({"source": {"path": "../t.parquet", "where": f"tenant <> '{ENV}' AND prize > 0"}, **REDUNDANCY})
    output = project.cli("run", code=2)
    assert 'column "prize" not found' in output
    assert '"tenant"' in output


@pytest.mark.parametrize("source", [{"encoding": ENV}, {"skip_rows": ENV}, {"decimal": ENV}, {"where": [ENV]}], ids=str)
def test_a_fault_in_the_spec_does_not_quote_the_value(project, monkeypatch, source):
    monkeypatch.setenv("SECRET", "swordfish")
    project.spec({"source": {"path": "../t.csv", **source}, **REDUNDANCY})
    assert "${SECRET}" in (output := project.cli("validate", code=2))
    assert "swordfish" not in output


@pytest.fixture
def plain_values(project, monkeypatch):
    for name, value in {"N": "3", "TARGET": "price", "TAG": "test"}.items():
        monkeypatch.setenv(name, value)
    project.write("t.parquet", TABLE)
    checks = ["redundancy", {"row_count": {"min": "{{ env_var('N') }}"}}]
    columns = [on("lag_3", {"correlation": {"max_abs": 0.3}}, {"accepted_range": {"max": 3}})]
    spec = {"target": "{{ env_var('TARGET') }}", "tags": "{{ env_var('TAG') }}", "columns": columns, "checks": checks}
    return {"source": "../t.parquet", "exclude": "tenant", **spec}


@pytest.mark.parametrize("where", [None, "lag_3 < {{ env_var('N') }}"])
def test_names_and_numbers_are_never_rewritten(project, plain_values, where):
    path = project.spec(plain_values | {"source": {"path": "../t.parquet", **({"where": where} if where else {})}})
    report = feataudit.run(path, target_path=project.out)
    assert report.selected == ["lag_3", "copy"]
    assert_sql_reproduces(report.results)
    assert FeatureSelector(path).fit(TABLE.drop(columns="price"), B).get_feature_names_out().tolist() == report.selected
    project.cli("baseline", code=0)
    output = everything_shown(project)
    assert ("${" in output, "${" in output.replace("lag_3 < ${N}", "")) == (bool(where), False)

    project.write("t.parquet", TABLE.assign(lag_3=1.0))
    project.cli("run", code=1)
    assert project.states() == {"baseline(lag_3)": ("lost", "fail")}


def test_a_baseline_that_the_released_version_wrote_with_placeholders_still_works(project, plain_values):
    project.spec(plain_values)
    path = project.write(
        "audits/a.baseline.yml", (ROOT / "tests" / "formats" / "baseline_1_placeholders.yml").read_bytes()
    )
    project.cli("run", "--warn-error", code=0)
    assert "for the ${TAG} team" in project.sql("SELECT message FROM latest_results WHERE state = 'accepted'")[0][0]
    project.write("t.parquet", TABLE.assign(lag_3=1.0))
    project.cli("run", code=1)
    assert project.states() == {"baseline(lag_3)": ("lost", "fail")}
    project.cli("baseline", code=0)
    assert '  # agreed\n  - {pair: [copy, test], r: 1.000000, reason: "for the ${TAG} team"}' in path.read_text()


@pytest.mark.parametrize("others", [["globex"], ["globex", "initech"]])
def test_a_baseline_does_not_depend_on_the_secrets_of_another_spec(project, monkeypatch, others):
    monkeypatch.setenv("TENANT", "umbrella")
    project.write("t.parquet", pd.DataFrame({"tenant": ["umbrella", *others] * 99}).assign(x=lambda t: t.index % 7))
    rule = {"row_count": {"min": 1, "where": "tenant = '{{ env_var('TENANT') }}'"}}
    for name, checks in (("a_hidden", ["profile", rule]), ("plain", ["profile"]), ("z_hidden", ["profile", rule])):
        project.spec({"source": "../t.parquet", "checks": checks}, name)
    project.cli("baseline", code=0)
    for name in ("a_hidden", "plain", "z_hidden"):
        project.cli("run", f"audits/{name}.yml", "--warn-error", code=0)
        assert ("umbrella" in (project.folder / f"audits/{name}.baseline.yml").read_text()) == (name == "plain")
    project.cli("run", "--warn-error", code=0)
