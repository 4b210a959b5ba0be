import duckdb
import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError, FeatureSelector
from tests.checks.changes.support import flights
from tests.support import AWKWARD

A, B = np.random.default_rng(0).standard_normal((2, 200))
TARGETS = {
    "number": A + B,
    "yes/no": np.where(A > B, "Yes", "No"),
    "two": np.where(A > B, "M", "B"),
    "many": np.array(list("pqr"))[np.digitize(A, [-1, 1])],
    "constant": 1,
}


@pytest.mark.parametrize("kind", TARGETS)
def test_any_kind_of_target(project, kind):
    table = pd.DataFrame(
        {"user_id": range(200), "amount_paid": range(200), "ticket": [f"T{i}" for i in range(200)], "a": A, "copy": -A}
    )
    project.write("data/my table.csv", table.assign(y=TARGETS[kind]))
    output = project.cli("init", "data/my table.csv", "--target", "Y", code=0)
    assert "Shortlist" in output
    assert ("'M' counts as 1" in output) == (kind == "two")
    spec = (project.folder / "audits" / "my_table.yml").read_text()
    assert "source: ../data/my table.csv\n" in spec
    assert "exclude: [user_id, ticket]" in spec
    assert ("sign: positive" in spec) == (kind in ("number", "yes/no", "two"))
    assert ("positive: M" in spec) == (kind == "two")
    project.cli("run", code=0)


@pytest.mark.parametrize("stray", [-1, None])
def test_the_draft_notices_lost_or_stray_labels(project, stray):
    table = pd.DataFrame({"a": A, "b": B, "y": (A > B).astype(int)})
    project.write("t.csv", table)
    project.cli("init", "t.csv", "--target", "y", code=0)
    project.write("t.csv", table.assign(y=table.y.mask(table.index < 5, stray)))
    assert ("accepted_values(y)" if stray else "not_null(y)") in project.cli("run", "-q", code=1)


def test_awkward_names_and_a_database(project):
    table = pd.DataFrame({name: A + i * B for i, name in enumerate(AWKWARD)})
    with duckdb.connect("lake.duckdb") as connection:
        connection.register("frame", table).execute("CREATE TABLE wide AS FROM frame")
    project.cli("init", "lake.duckdb", "--table", "wide", "--target", AWKWARD[0], code=0)
    project.cli("run", "audits/wide.yml", code=0)


def test_nothing_is_overwritten(houses):
    before = (houses.folder / "audits" / "houses.yml").read_text()
    assert "overwrites nothing" in houses.cli("init", "houses.csv", "--target", "sale_price", code=2)
    assert [path.read_text() for path in houses.folder.glob("audits/*")] == [before]


def test_a_file_in_doubt_writes_nothing_until_an_option_settles_it(project):
    project.write("t.csv", pd.DataFrame({"w": [f"{i} kg" for i in range(200)], "a": A, "y": B}))
    assert "--type COLUMN=TYPE" in project.cli("init", "t.csv", "--target", "y", code=2)
    assert "Did you mean 'y'" in project.cli("init", "t.csv", "--target", "yy", code=2)
    assert not (project.folder / "audits").exists()
    project.cli("init", "t.csv", "--target", "y", "--type", "w=number", "--null-values", "-200", code=0)
    project.cli("run", code=0)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"user_id": range(200), "y": A}, ["--target", "y"], "no feature to audit"),
        ({"note": [f"text {i}" for i in range(200)]}, [], "no feature to audit"),
        ({"flat": 1, "a": A}, ["--exclude", "a"], "no feature to audit"),
        ({"a": A, "b": B, "y": None}, ["--target", "y"], "the target 'y' has no values"),
        ({"a": np.where(A > 0, A, np.nan), "b": np.where(A > 0, np.nan, B)}, [], "no pair could be judged"),
    ],
)
def test_nothing_is_written_without_a_feature_or_after_an_error(project, columns, options, cause):
    project.write("t.csv", pd.DataFrame(columns))
    assert cause in project.cli("init", "t.csv", *options, code=2)
    assert not (project.folder / "audits").exists()


def test_an_error_in_the_last_step_writes_nothing(project, monkeypatch):
    def fail(*_):
        raise FeatauditError("no luck.")

    monkeypatch.setattr("feataudit.runner.run.describe", fail)
    project.write("t.csv", pd.DataFrame({"a": A, "b": B}))
    assert "no luck." in project.cli("init", "t.csv", code=2)
    assert not (project.folder / "audits").exists()


@pytest.mark.parametrize(
    ("content", "hinted"),
    [
        ("é,y\n1,2\n".encode("cp1252"), True),
        ("1.5,2.5\n3.5,4.5\n", True),
        ("a,y\n1,1\n2,2\n3,3\n#DIV/0!,4\n", True),
        ("a,y\n1,2\n1,2,3\n", True),
        ("left,right\n1,2\n", True),
        ("a,y\n", False),
        (None, False),
    ],
)
def test_the_options_are_pointed_to_only_where_a_setting_could_help(project, content, hinted):
    if content:
        project.write("t.csv", content)
    assert ("init --help" in project.cli("init", "t.csv", "--target", "y", code=2)) == hinted


def test_a_bare_list_of_ids_is_checked_as_a_key(project):
    project.write("t.csv", "customer_id\nA1\nB2\nC3\n")
    project.cli("init", "t.csv", code=0)
    project.cli("run", code=0)
    project.write("t.csv", "customer_id\nA1\nB2\nA1\n")
    assert "FAIL  unique(customer_id)" in project.cli("run", "-q", code=1)


def test_the_draft_is_the_whole_gate(project):
    project.write("t.csv", flights(0).assign(flight_id=range(3000), crew_id=[f"c{i % 2900}" for i in range(3000)]))
    project.cli("init", "t.csv", "--target", "late", code=0)
    listed = [line for line in project.cli("ls", code=0).splitlines() if "(late)" not in line and "corr" not in line]
    assert listed == [
        "t.not_null(flight_id)",
        "t.unique(flight_id)",
        "t.redundancy",
        "t.leakage",
        "t.profile",
        "t.drift",
        "t.distribution  warn",
        "t.baseline",
    ]
    fresh = flights(1).assign(flight_id=range(3000), crew_id="c1")
    project.write("t.csv", fresh.assign(late=fresh.late.mask(fresh.index < 2)))
    project.cli("run", "--warn-error", code=0)
    project.write("t.csv", fresh.assign(air_time=fresh.air_time * 60))
    assert "FAIL  profile(air_time)" in project.cli("run", "-q", code=1)

    kept = FeatureSelector("audits/t.yml").fit(fresh.drop(columns=["flight_id", "crew_id", "late"]), fresh.late)
    assert kept.report_.ok
    assert "distance" in kept.get_feature_names_out()


@pytest.mark.parametrize(("code", "named"), [(-200, True), (9999, True), (-1, True), (300, False)])
def test_codes_for_missing_are_named_with_the_option_that_settles_them(project, code, named):
    table = flights(0)
    project.write("t.csv", table.assign(air_time=table.air_time.mask(table.index < 90, code)))
    output = project.cli("init", "t.csv", code=0)
    assert (f"{code} looks like a code for missing in air_time." in output) == named
    assert (f"--null-values {code}" in output) == named
    assert (f"null_values: [{code}]" in (project.folder / "audits" / "t.yml").read_text()) == named
    assert "looks like a code" not in project.cli("init", "t.csv", "--dir", "again", "--null-values", code, code=0)


@pytest.mark.parametrize("file_name", ["t.parquet", "t.csv", "saved_twice.csv"])
def test_saved_row_index_gets_no_check(project, file_name):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 3)), columns=["a", "b", "y"]).sample(frac=1, random_state=0)
    path = project.folder / file_name
    if file_name == "t.parquet":
        table.to_parquet(path)
    else:
        table.to_csv(path, index_label="Unnamed: 0" if file_name == "saved_twice.csv" else None)
    project.cli("init", file_name, "--target", "y", code=0)
    assert "__index_level_0__" not in (project.folder / "audits" / f"{path.stem}.yml").read_text()

    project.write(file_name, table.reset_index(drop=True))
    project.cli("run", code=0)
    assert project.sql("SELECT id FROM results WHERE check_type IN ('not_null', 'unique')") == [("not_null(y)",)]
