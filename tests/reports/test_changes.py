"""What changed since the last run, and runs that left checks out."""

import json
import re

import numpy as np
import pytest

from tests.checks.changes.support import flights
from tests.support import on

TABLE = flights(0).assign(y=lambda t: t.weather + np.random.default_rng(1).standard_normal(len(t))).drop(columns="late")
SPEC = {"source": "../t.parquet", "target": "y", "checks": ["redundancy"], "columns": [on("distance", "not_null")]}


def run(project, table, *options, **spec):
    """What the summary lists under each heading."""
    project.write("t.parquet", table)
    project.spec(SPEC | spec)
    project.output = project.cli("run", *options).output
    project.summary = (project.out / "summary.md").read_text()
    return dict(re.findall(r"(?m)^- \*\*([\w ,]+):\*\* ` (.*) `$", project.summary.partition("` since `")[2]))


def test_nothing_is_listed_for_a_first_run_or_the_same_data(project):
    assert run(project, TABLE) == run(project, TABLE[::-1]) == {}
    assert "since run" not in project.output


def test_columns_links_advice_and_problems(project):
    run(project, TABLE.assign(miles=TABLE.distance))
    found = run(
        project, TABLE.drop(columns="meal").assign(gust=TABLE.wind, rain=TABLE.y, stops="s" + TABLE.stops.astype(str))
    )
    was = TABLE.rain.corr(TABLE.y, method="spearman")
    assert found == {
        "Features added": "gust",
        "Features removed": "meal, miles",
        "Types": "stops (category, was number)",
        "New problems": "redundancy(gust, wind)",
        "No longer reported": "redundancy(distance, miles)",
        "Links to the target": f"rain (1.000, was {was:.3f})",
        "Advice": found["Advice"],
        "Inputs": "the data",
    }
    assert "wind (drop, was keep)" in found["Advice"]
    assert "Features removed: meal, miles" in project.output
    assert "New problems" not in run(project, TABLE.assign(gust=TABLE.wind), "--no-html")


@pytest.mark.parametrize("question", [{"target": "air_time"}, {"method": "pearson"}])
def test_links_are_not_compared_across_questions(project, question):
    run(project, TABLE.assign(rain=np.exp(9 * TABLE.y)))
    found = run(project, TABLE, **question)
    assert "Links to the target" not in found
    assert "not compared" in found["Inputs"]
    history = project.cli("history", code=0)
    assert re.search(r"feature +#2 +change", history)
    assert "Left out: 1 run" in history


def test_the_other_class_as_positive_is_another_question(project):
    table = flights(0)
    run(project, table, target={"column": "late", "positive": "late"})
    assert "Links to the target" not in run(project, table, target={"column": "late", "positive": "on time"})


def test_a_link_that_went_and_came_back_swung_most(project):
    for table in (TABLE.assign(rain=TABLE.y), TABLE, TABLE.assign(rain=TABLE.y, wind=-TABLE.wind / 9 + TABLE.stops)):
        run(project, table)
    assert re.search(r"change\n +rain ", project.cli("history", code=0))


def test_a_narrowed_run_is_partial_and_settles_nothing(project):
    red = TABLE.assign(miles=TABLE.distance)
    run(project, red)
    assert run(project, red, "--select", "not_null") == {}
    assert "Red when last run in full: a (run 1).\nPartial. PASS=1" in project.output
    assert "feataudit: Partial" in project.summary
    document = json.loads((project.out / "results.json").read_text())
    assert (document["partial"], document["status"], document["exit_code"]) == (True, "pass", 0)
    assert re.search(r"#2 .* PARTIAL", project.cli("history", code=0))

    assert run(project, red) == {}
    assert run(project, TABLE)["No longer reported"] == "redundancy(distance, miles)"
    assert project.sql("SELECT list(partial ORDER BY run_number) FROM runs") == [([False, True, False, False],)]


@pytest.mark.parametrize(
    ("options", "headline"),
    [
        (["-s", "a"], "Partial."),
        (["-s", "a b"], "Passed."),
        (["--exclude", "baseline"], "Partial."),
        (["audits/a.yml"], "Passed."),
    ],
)
def test_a_run_is_partial_only_if_a_selector_left_something_out(project, options, headline):
    project.spec(SPEC, "b")
    run(project, TABLE)
    project.cli("baseline", code=0)
    assert project.cli("run", "-q", *options, code=0).splitlines()[-1].startswith(headline)


def test_a_check_that_erred_has_settled_nothing(project):
    run(project, TABLE.assign(miles=TABLE.distance))
    assert "No longer reported" not in run(project, TABLE[["distance", "y"]])


def test_an_audit_that_is_left_out_is_said_to_have_been_red(project):
    project.spec(SPEC | {"checks": []}, "green")
    run(project, TABLE.assign(miles=TABLE.distance))
    assert "Not run: all of a. Red when last run in full: a (run 1)." in project.cli("run", "-s", "green", code=0)
    assert "Red when" not in project.cli("run", "-s", "a", code=1)


def test_what_was_only_waived_does_not_read_as_fixed(project):
    red, checks = TABLE.assign(miles=TABLE.distance), ["redundancy", "profile"]
    run(project, red)
    found = run(project, red, checks=[{"redundancy": {"allow": [["miles", "distance"]]}}])
    assert found["No longer reported, after a change to the spec"] == "redundancy(distance, miles)"
    run(project, TABLE, checks=checks)
    project.cli("baseline", code=0)
    run(project, TABLE.assign(wind=np.nan), checks=checks)
    project.cli("baseline", code=0)
    assert (
        "profile(wind)"
        in run(project, TABLE.assign(wind=np.nan), checks=checks)["No longer reported, after a change to the baseline"]
    )


def test_a_retry_still_says_what_turned_the_build_red(project):
    run(project, TABLE)
    first, retry = (run(project, TABLE.assign(miles=TABLE.distance)) for _ in range(2))
    assert first == retry
    assert retry["Features added"] == "miles"


def test_a_problem_that_grew_names_what_it_gained(project):
    gaps = {name: TABLE[name].mask(TABLE.index < 99) for name in ("distance", "air_time", "weather", "rain")}
    columns = [on(list(gaps), "not_null")]
    run(project, TABLE.assign(**gaps).assign(rain=TABLE.rain), columns=columns)
    assert run(project, TABLE.assign(**gaps), columns=columns)["New problems"] == "not_null(rain)"
    assert "distance, air_time, weather, rain" in project.output
