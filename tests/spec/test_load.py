import json

import jsonschema
import pytest
from junitparser import Error
from ruamel.yaml import YAML

from tests.support import ROOT

START = "source: ../houses.csv\ntarget: sale_price\n"


def test_yaml_gives_no_scalar_a_type(project):
    project.write("t.csv", "no,on,2020,1.10,y\n1,1,1,1,1\n2,2,2,2,2\n3,3,3,3,3\n")
    entries = "".join(
        f"  - {{name: {name}, checks: [correlation: {{max_p: 1e-3}}]}}\n" for name in ("no", "on", "2020", "1.10")
    )
    project.spec(f"source: ../t.csv\ntarget: y\nmethod: pearson\ncolumns:\n{entries}")
    project.cli("run", code=0)
    assert project.sql("SELECT list(feature), any_value(expected) FROM results") == [
        (["no", "on", "2020", "1.10"], "p ≤ 0.001")
    ]


def test_anchors_and_merge_keys_work(houses):
    houses.spec(
        """
        source: ../houses.csv
        target: Sale_Price
        columns:
          - name: sq_footage
            checks: &both
              - not_null:
              - correlation: &rises {sign: positive, min_abs: 0.9}
          - {name: num_bedrooms, checks: *both}
          - name: nearest_school_km
            checks: [correlation: {<<: *rises, sign: negative}]
        """,
        "houses",
    )
    assert "expected |r| ≥ 0.9\n" in houses.cli("run", code=1)
    assert (houses.junit().tests, houses.junit().failures) == (5, 1)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (START + "checks: [redundancy]\nchecks: [vif]\n", ":4: 'checks' repeats line 3"),
        (
            START + "checks:\n  - redundancy:\n      max_abss: 0.9\n",
            ":5: unknown key 'max_abss'. Did you mean 'max_abs'?",
        ),
        (START + "checks:\n  - redundancy: {max_abs: 85}\n", ":4: max_abs must be within 0 and 1"),
        (START + "checks:\n  - redundancy: {max_abs: .nan}\n", ":4: max_abs must be a number"),
        (START + "checks:\n  - redundancy: {max_abs: nan}\n", ":4: max_abs must"),
        (START + "checks:\n  - relevance: {min_abs: , max_p: 0.1}\n", ":4: 'min_abs' has no value"),
        (
            START + "checks:\n  - redundancy:\n    max_abs: 0.9\n",
            ":4: a check is a name, or one name with its arguments",
        ),
        (START + "checks: [redundency]\n", "Did you mean 'redundancy'?"),
        (START + "checks: [not_null]\n", "not_null is a check on a column"),
        (
            START + "checks: [redundancy: {keep: [sq_foot]}]\n",
            ":3: unknown column 'sq_foot'. Did you mean 'sq_footage'?",
        ),
        (START + "checks: [redundancy: {severity: warning}]\n", "Did you mean 'warn'?"),
        (START + "columns: [{name: sq_footage, checks: [correlation]}]\n", "give at least one of"),
        (START + "columns: [{name: sq_footage, checks: [stable_correlation: {by: g}]}]\n", "no segments named 'g'"),
        (START + "include: [sqft]\nchecks: [vif]\n", ":3: 'sqft' matches no column"),
        (START + "derived: {SQ_footage: 1}\nchecks: [vif]\n", ":3: there is already a column"),
        (START + "segments: {s: {column: sq_footage, bins: [2, 1]}}\nchecks: [vif]\n", "each edge must be above"),
        (START + "exclude: [*_raw]\n", "If it is a pattern, quote it"),
        (START + "checks:\n\t- vif\n", ":4: not valid YAML"),
        (START + "checks: [vif]\n---\nchecks: [leakage]\n", ":5: a second YAML document"),
        (START + "name: !!python/object/apply:os.getcwd []\n", "tags are not supported"),
        (START, "the audit has no checks"),
        ("source: ../houses.csv\nchecks: [leakage]\n", ":2: leakage needs a target"),
        ("source: {path: ../houses.csv, encodng: x}\nchecks: [vif]\n", "Did you mean 'encoding'?"),
        ("source: {path: ../houses.csv, encoding: hex}\nchecks: [vif]\n", "not a text encoding"),
        ("source: {{ var('x') }}\nchecks: [vif]\n", ":1: a key must be text"),
        ("source: \"{{ var('x') }}\"\nchecks: [vif]\n", ":1: var 'x' is not set. Pass --vars"),
        ("source: \"{{ ref('x') }}\"\nchecks: [vif]\n", "the only templates are"),
        ("source: nowhere.csv\nchecks: [vif]\n", ":1: no data file at nowhere.csv"),
        ("- a list\n", "a spec is a mapping"),
        (b"", "needs a source"),
        (b"name: \xe9\n", "Save it as UTF-8"),
    ],
)
def test_a_faulty_spec_names_file_line_and_remedy(houses, spec, message):
    houses.spec(spec, "bad")
    assert message in houses.cli("validate", code=2)
    output = houses.cli("run", code=2)
    assert message in output
    assert "audits/bad.yml" in output
    bad, good = houses.junit()
    assert isinstance(next(iter(bad)).result[0], Error)
    assert good.failures == 21


def test_all_of_a_specs_errors_are_shown_at_once(houses):
    houses.spec(
        """
        source: ../houses.csv
        target: sale_prize
        methd: pearson
        columns:
          - name: sq_footag
            type: integer
            checks: [not_nul]
        checks:
          - vif: {max: 0}
        """
    )
    output = houses.cli("validate", "audits/a.yml", code=2)
    assert [int(line.split(":")[1]) for line in output.splitlines()] == [2, 3, 5, 6, 7, 9]


def test_validate_reads_no_rows_but_vets_sql(project):
    project.write("t.csv", "a,b\n1,2\n" + "1,2,3\n")
    project.spec({"source": "../t.csv", "checks": ["redundancy"]})
    project.cli("validate", code=0)
    project.spec({"source": "../t.csv", "checks": [{"sql": {"query": "DROP TABLE data"}}]})
    assert "only one SELECT" in project.cli("validate", code=2)
    assert not project.out.exists()


def test_vars_fill_text_numbers_and_lists(houses):
    houses.spec(
        """
        source: "../{{ var('stem') }}.csv"
        exclude: "{{ var('skip') }}"
        checks: [redundancy: {max_abs: "{{ var('limit', 0.85) }}"}]
        """,
        "houses",
    )
    houses.cli("run", "--vars", "{stem: houses, skip: [sale_price, garden_size_sqm]}", code=1)
    assert houses.sql("SELECT count(*) FROM latest_features") == [(7,)]
    houses.cli("run", "--vars", '{"stem": "houses", "skip": "x", "limit": 1}', code=0)
    assert "space after each colon" in houses.cli("run", "--vars", "{stem:houses}", code=2)
    assert houses.junit().errors == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 [x, x, x, x, x, x, x, x]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(30)),
            "aliases expand",
        ),
        ("a: &a [*a]\n", "refers to no anchor"),
        ("a: " + "[" * 50_000, "levels deep"),
        ("# " + "x" * 1_000_000, "larger than the limit"),
    ],
    ids=["aliases", "cycle", "nesting", "size"],
)
def test_limits_are_refused(project, text, message):
    project.spec(text)
    assert message in project.cli("run", code=2)


def test_two_audits_cannot_share_a_name(houses):
    houses.spec("name: Houses\n" + START + "checks: [vif]\n", "other")
    assert "is also named" in houses.cli("run", code=2)


def test_the_schema_accepts_our_specs_and_refuses_typos(project):
    schema = json.loads(project.cli("schema", code=0))
    jsonschema.Draft7Validator.check_schema(schema)
    validator, load = jsonschema.Draft7Validator(schema), YAML(typ="safe").load
    for path in [*ROOT.glob("examples/**/*.yml"), ROOT / "audits" / "houses.yml"]:
        if "baseline" not in path.name:
            validator.validate(load(path))
    validator.validate(load(START + "exclude: 2020\nchecks: [vif: {max: \"{{ var('x') }}\"}, leakage: ]"))
    for wrong in ("checks: [redundency]", "checks: [redundancy: {max_abs: 85}]", "checks: [not_null]", "methd: x"):
        assert not validator.is_valid(load(START + wrong))
    for definition in [schema, *schema["definitions"].values()]:
        assert all("description" in field for field in definition["properties"].values()), definition["title"]
