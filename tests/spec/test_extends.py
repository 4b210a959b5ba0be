"""Specs that start from others."""

import json

import pandas as pd
import pytest

import feataudit
from feataudit import limits
from tests.support import HOUSES

SOURCE = {"source": "../houses.csv", "target": "sale_price"}
TEAM = """\
name: team
exclude: [garden_size_sqm]
derived: {rooms: num_bedrooms + num_bathrooms}
columns:
  - name: "num_*"
    checks: [not_null]
checks:
  - row_count: {min: 100, tags: size}
  - expression: {sql: rooms > 0}
"""


@pytest.fixture
def team(project):
    project.write("houses.csv", HOUSES.read_bytes())
    project.spec(TEAM, "team")
    return project


def statuses(project):
    return project.sql("SELECT id, status FROM latest_results")


def test_inherited_checks_come_first_and_the_base_is_not_run(team):
    team.spec(SOURCE | {"extends": "team.yml", "columns": [{"name": "sq_footage", "checks": ["unique"]}]})
    assert "FAIL  row_count  audits/team.yml:8, for audits/a.yml" in team.cli("run", code=1)
    assert team.sql("SELECT audit, check_id, check_file, line FROM results") == [
        ("a", "not_null(num_*)", "audits/team.yml", 6),
        ("a", "not_null(num_*)", "audits/team.yml", 6),
        ("a", "row_count", "audits/team.yml", 8),
        ("a", "expression", "audits/team.yml", 9),
        ("a", "unique(sq_footage)", None, 1),
    ]
    assert team.cli("validate", "audits/a.yml", "audits/team.yml", code=0) == "OK    audits/a.yml: 5 checks\n"
    assert team.cli("ls", "-s", "tag:size", code=0) == "a.row_count  tag:size from audits/team.yml\n"
    team.cli("baseline", code=0)
    assert [path.name for path in team.folder.glob("audits/*.baseline.yml")] == ["a.baseline.yml"]
    assert "run the specs that extend it" in team.cli("run", "audits/team.yml", code=2)


def test_an_annotation_points_at_the_inherited_line(team, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    team.spec(SOURCE | {"extends": "team.yml"})
    assert "::error file=audits/team.yml,line=8," in team.cli("run", code=1)


def test_the_same_id_and_the_same_key_are_replaced(team):
    own = {
        "exclude": "crime_*",
        "derived": {"twice": "2 * rooms"},
        "columns": [{"name": "NUM_bedrooms", "checks": [{"not_null": {"max_fraction": 0.5}}]}],
        "checks": [{"row_count": {"min": 10}}],
    }
    team.spec(SOURCE | {"extends": ["team.yml"]} | own)
    assert "replaced: row_count at audits/team.yml:8, not_null(NUM_bedrooms) at audits/team.yml:6" in team.cli(
        "run", code=0
    )
    assert "a.row_count  replaces audits/team.yml:8" in team.cli("ls", code=0)
    assert team.sql("SELECT id, expected FROM results") == [
        ("not_null(num_bathrooms)", "0 rows"),
        ("row_count", "at least 10"),
        ("expression", "0 rows"),
        ("not_null(NUM_bedrooms)", "at most 50% of rows"),
    ]
    features = {name for (name,) in team.sql("SELECT feature FROM features")}
    assert {"garden_size_sqm", "rooms", "twice", "crime_rate_score"} - features == {
        "garden_size_sqm",
        "crime_rate_score",
    }


@pytest.mark.parametrize("own_exclude", ["crime_*", ["crime_*"], "{{ var('columns') }}"])
def test_exclude_lists_add_up_and_keep_a_column_out_of_the_baseline(team, own_exclude):
    team.spec({"exclude": "garden_size_sqm"}, "team")
    team.spec({"extends": "team.yml", "exclude": []}, "middle")
    team.spec(SOURCE | {"extends": "middle.yml", "exclude": own_exclude, "checks": ["profile"]})
    team.cli("baseline", "--vars", "{columns: [crime_*]}", code=0)
    baseline = (team.folder / "audits" / "a.baseline.yml").read_text()
    assert [name for name in ("sq_footage", "garden_size_sqm", "crime_rate_score") if name in baseline] == [
        "sq_footage"
    ]


def test_null_exclude_does_not_clear_the_inherited_list(team):
    team.spec("extends: team.yml\nsource: ../houses.csv\nexclude:\n")
    team.cli("run", code=1)
    assert team.sql("SELECT count(*), count_if(feature = 'garden_size_sqm') FROM features") == [(9, 0)]


def test_an_unnamed_rule_about_something_else_replaces_nothing(team):
    team.spec({"checks": [{"expression": {"sql": "sq_footage < 0"}}, {"sql": {"query": "FROM data"}}]}, "team")
    others = [{"expression": {"sql": "sq_footage > 0"}}, {"sql": {"query": "FROM data WHERE FALSE"}}]
    team.spec(SOURCE | {"extends": "team.yml", "checks": others})
    team.cli("run", code=1)
    assert statuses(team) == [("expression", "fail"), ("sql", "fail"), ("expression#2", "pass"), ("sql#2", "pass")]
    team.spec(
        SOURCE | {"extends": "team.yml", "checks": [{"expression": {"sql": "sq_footage < 0", "severity": "warn"}}]}
    )
    team.cli("run", code=1)
    assert statuses(team) == [("expression", "warn"), ("sql", "fail")]


@pytest.mark.parametrize(
    ("theirs", "ours", "where", "is_replaced"),
    [
        ("num_bedrooms", "num_bedrooms", None, True),
        ("num_bedrooms", ["num_bedrooms", "sq_footage"], None, True),
        ("num_be*", "num_bedrooms", None, True),
        ("num_be*", "NUM_be*", None, True),
        ("num_bedrooms", "num_bedrooms", "sq_footage > 0", False),
        ("num_bedrooms", "num_*", None, False),
        ("num_be*", "*", None, False),
    ],
)
def test_a_broader_glob_or_other_rows_switch_off_no_rule(team, theirs, ours, where, is_replaced):
    team.spec({"columns": [{"name": theirs, "checks": [{"accepted_range": {"max": 0}}]}]}, "team")
    loose = {"name": ours, "checks": [{"accepted_range": {"min": 0, "where": where}}]}
    team.spec(SOURCE | {"extends": "team.yml", "columns": [loose]})
    team.cli("run", code=0 if is_replaced else 1)


def test_of_overlapping_globs_the_same_one_is_replaced(team):
    def entries(**highest):
        return [{"name": f"{start}*", "checks": [{"accepted_range": {"max": most}}]} for start, most in highest.items()]

    team.spec({"columns": entries(num=9, num_be=0)}, "team")
    team.spec(SOURCE | {"extends": "team.yml", "columns": entries(num_be=8)})
    team.cli("run", code=0)
    assert len(statuses(team)) == 3
    team.spec(SOURCE | {"extends": "team.yml", "columns": entries(num=8)})
    team.cli("run", code=1)


def test_without_leaves_out_inherited_checks_and_what_they_need(team):
    base = {"columns": [{"name": ["id", "num_*"], "checks": ["not_null"]}], "checks": ["leakage", "overlap"]}
    team.spec(base, "team")
    spec = {"source": "../houses.csv", "extends": "team.yml"}
    team.spec(spec)
    assert "audits/team.yml:1: leakage needs a target" in team.cli("run", code=2)
    team.spec(spec | {"without": ["leakage overlap", "id", "not_null(num_bedrooms)"]})
    team.cli("run", code=0)
    assert statuses(team) == [("not_null(num_bathrooms)", "pass")]
    team.spec(spec | {"without": ["leakage", "overlap", "id", "not_null(num_bedroms)"]})
    assert "audits/a.yml:1: 'not_null(num_bedroms)' is no inherited check" in team.cli("run", code=2)
    team.spec(spec | {"without": "*"})
    assert "has no checks" in team.cli("run", code=2)


def test_of_several_the_later_wins_and_a_shared_base_counts_once(team):
    team.spec({"extends": "team.yml", "method": "kendall", "checks": [{"row_count": {"min": 1}}]}, "left")
    team.spec({"extends": "./team.yml", "method": "pearson"}, "right")
    team.spec(SOURCE | {"extends": ["left.yml", "right.yml"]})
    team.cli("run", code=0)
    assert (team.sql("SELECT audit, method FROM runs"), len(statuses(team))) == ([("a", "pearson")], 4)


def test_paths_start_from_the_file_that_holds_them(project):
    for folder, values in (("shared", [1, 2, 3]), ("audits", [7, 8, 9])):
        for name in ("t", "parent", "train"):
            project.write(f"{folder}/{name}.csv", pd.DataFrame({"k": values}))
    related = {"name": "k", "checks": [{"relationships": {"to": "parent.csv", "field": "k"}}]}
    base = {"source": "t.csv", "reference": "train.csv", "columns": [related], "checks": [{"overlap": {"key": "k"}}]}
    project.write("shared/base.yml", json.dumps(base))
    project.write("shared/deeper/middle.yml", "extends: ../base.yml")
    for own, expected in (({}, [0, 3]), ({"source": "t.csv"}, [3, None]), ({"reference": "train.csv"}, [0, None])):
        project.spec({"extends": "../shared/deeper/middle.yml"} | own)
        project.cli("run")
        assert [observed for (observed,) in project.sql("SELECT observed FROM latest_results")] == expected
    assert feataudit.run({"extends": "shared/base.yml"}).results.observed.tolist() == [0, 3]


def test_a_base_with_a_source_runs_only_if_it_has_checks(team):
    team.spec({"extends": "team.yml", "checks": ["redundancy"]})
    team.spec(SOURCE, "team")
    assert team.cli("ls", code=0).split() == ["a.redundancy"]
    team.spec(SOURCE | {"checks": ["redundancy"]}, "team")
    assert team.cli("ls", code=0).splitlines() == ["a.redundancy  replaces audits/team.yml:1", "team.redundancy"]


@pytest.mark.parametrize(
    ("base", "message"),
    [
        ("checks:\n  - redundency\n", "audits/team.yml:2: unknown check"),
        ("checks:\n  - redundancy:\n      max_abs: 85\n", "audits/team.yml:3: max_abs must be within"),
        ("\nmethd: pearson\n", "audits/team.yml:2: unknown key"),
        ("columns:\n  - name:\n    - sq_footage\n    - sqft\n", "audits/team.yml:4: unknown column 'sqft'"),
        ("checks:\n\t- vif\n", "audits/team.yml:2: not valid YAML"),
        ("tags: a\ntags: b\n", "audits/team.yml:2: 'tags' repeats"),
        ("checks: vif\n", "audits/team.yml:1: checks must be a list"),
        ("- vif\n", "audits/team.yml:1: a spec is a mapping"),
        ("\nexclude: \"{{ var('x') }}\"\n", "audits/team.yml:2: var 'x' is not set"),
        ("\nextends: gone.yml\n", "audits/team.yml:2: no spec at audits/gone.yml"),
        ("\nextends: {a: b}\n", "audits/team.yml:2: extends must be a list"),
        ("\nextends: .\n", "audits/team.yml:2: audits: Is a directory"),
        ("extends: team.yml\n", "audits/team.yml:1: `extends` goes round in a cycle"),
        ("extends: a.yml\n", "cycle: audits/a.yml extends audits/team.yml extends audits/a.yml"),
    ],
)
def test_a_fault_in_a_base_names_that_file_and_line(team, base, message):
    team.spec(base.encode(), "team")
    team.spec(SOURCE | {"extends": "team.yml", "checks": ["vif"]})
    for command in ("validate", "run"):
        assert message in team.cli(command, code=2)


def test_a_cycle_of_bases_alone_is_an_error_too(houses):
    houses.cli("baseline", code=0)
    houses.spec("extends: b.yml")
    houses.spec("extends: a.yml", "b")
    assert "cycle" in houses.cli("run", code=2)


def test_too_long_a_chain_is_refused(project):
    for index in range(limits.EXTENDED_FILES + 2):
        project.write(f"{index}.yml", f"extends: {index + 1}.yml")
    assert "may extend up to" in project.cli("run", "0.yml", code=2)


def test_templates_in_what_is_replaced_need_no_value(team):
    team.spec({"source": "{{ env_var('NO_SUCH_WAREHOUSE') }}", "checks": "{{ var('checks') }}"}, "team")
    team.spec(SOURCE | {"extends": "{{ var('base', 'team.yml') }}", "checks": [{"row_count": {"min": 1}}]})
    assert team.cli("ls", "audits/a.yml", "--vars", "{checks: [vif]}", code=0).split()[::3] == ["a.vif", "a.row_count"]


def test_a_change_of_the_base_changes_the_hash(team):
    team.spec(SOURCE | {"extends": "team.yml"})
    team.cli("run", code=1)
    team.spec(TEAM.replace("100", "10"), "team")
    team.cli("run", code=0)
    assert team.sql("SELECT count(DISTINCT spec_sha256) FROM runs") == [(2,)]


def test_the_selector_follows_extends(team):
    rows = [{"unique_key": {"columns": "house_id"}}, {"redundancy": {"max_abs": 0.1}}]
    team.spec({"target": "sale_price", "exclude": "*_id", "checks": rows}, "team")
    path = team.spec({"extends": "team.yml", "checks": ["redundancy"]})
    X = pd.read_csv(HOUSES)
    y = X.pop("sale_price")
    assert list(feataudit.FeatureSelector(path).fit(X, y).get_feature_names_out()) == [
        "sq_footage",
        "nearest_school_km",
    ]
    assert feataudit.FeatureSelector(path, max_abs=1).fit(X, y).get_support().all()
