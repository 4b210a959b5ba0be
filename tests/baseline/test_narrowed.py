"""A narrowed `baseline` changes only the entries that it names, and a printed command clears its whole problem."""

import re

import pandas as pd
import pytest

from tests.checks.changes.support import flights, problems, some, start
from tests.support import on, printed_command

BEFORE, CURRENT = flights(0), flights(1)
SECONDS = CURRENT.assign(air_time=CURRENT.air_time * 60)


def add_miles(table):
    return table.assign(miles=table.distance / 1.6)


def accept_findings(project, *selectors, reason="intended"):
    options = [word for selector in selectors for word in ("--select", selector)]
    return project.cli("baseline", *options, "--reason", reason, code=0)


def run_printed_command(project, after="is meant"):
    return project.cli(*printed_command(project.output, after), code=0)


def list_changed_lines(before, after):
    """Return the start of each line that only one of two texts has."""
    return sorted({line.partition(",")[0].strip() for line in set(before.splitlines()) ^ set(after.splitlines())})


def add_fan_out(table):
    return pd.concat([table.assign(extra=0), table[some(0.3)].assign(extra=1)], ignore_index=True)


def test_accepting_a_unit_change_leaves_a_fan_out_failing(project, engine):
    options = ["--engine", engine["engine"]]
    path = start(project, BEFORE)
    before = path.read_text()
    assert set(problems(project, add_fan_out(SECONDS), *options)) == {"profile(air_time)", "profile(duplicates)"}
    project.cli("baseline", "--select", "profile(air_time)", *options, code=0)
    assert problems(project, add_fan_out(SECONDS), *options) == {"profile(duplicates)": ("fail", "duplicates")}
    assert list_changed_lines(before, path.read_text()) == ["- {column: air_time"]


def test_adding_the_column_of_a_fan_out_leaves_it_failing(project):
    path = start(project, BEFORE)
    project.write("t.parquet", add_fan_out(CURRENT))
    accept_findings(project, "extra")
    assert "{column: extra," in path.read_text()
    assert problems(project, add_fan_out(CURRENT)) == {"profile(duplicates)": ("fail", "duplicates")}


@pytest.mark.parametrize("options", [[], ["--refresh"]], ids=str)
def test_an_accepted_fan_out_does_not_hide_a_later_double_load(project, options):
    start(project, BEFORE)
    table = add_fan_out(CURRENT)
    project.write("t.parquet", table)
    project.cli("baseline", *options, code=0)
    assert problems(project, table) == {}
    assert problems(project, pd.concat([table, table[:1000]])) == {"profile(duplicates)": ("fail", "duplicates")}


@pytest.mark.parametrize("absent", ["distance", "miles"])
@pytest.mark.parametrize("selector", ["profile(air_time)", "redundancy(*)"])
def test_an_absent_column_keeps_its_profile_pair_and_reason(project, absent, selector):
    path = start(project, BEFORE, "profile", "redundancy")
    project.write("t.parquet", add_miles(BEFORE))
    project.cli("baseline", "--reason", "two units", code=0)
    before = path.read_text()
    project.write("t.parquet", add_miles(SECONDS).assign(gust=CURRENT.weather).drop(columns=absent))
    accept_findings(project, selector)
    kept = [line for line in before.splitlines() if "column: air_time" not in line]
    assert set(kept) <= set(path.read_text().splitlines())
    assert "pair: [distance, miles], r: 1.000000, reason: two units" in path.read_text()


def test_a_pair_of_a_removed_feature_is_not_cleared_until_the_removal_is_accepted(project):
    path = start(project, add_miles(BEFORE), "redundancy")
    (selected,) = re.findall(r"feature: (distance|miles),.*selected: true", path.read_text())
    project.write("t.parquet", add_miles(CURRENT).drop(columns=selected))
    assert f"only while baseline({selected}) fails" in accept_findings(project, "state:resolved")
    assert "pair: [distance, miles]" in path.read_text()
    accept_findings(project, f"baseline({selected})", "state:resolved")
    assert "pair: [distance, miles]" not in path.read_text()


def test_accepting_during_a_triple_load_keeps_the_row_count(project):
    path = start(project, BEFORE)
    project.write("t.parquet", pd.concat([SECONDS] * 3))
    accept_findings(project, "profile(air_time)")
    assert "{count: rows, n: 3000}" in path.read_text()
    assert problems(project, SECONDS) == {}


def test_accepting_a_column_stores_no_correlation_with_a_column_that_still_fails(project):
    columns = ["weather", "wind", "stops"]
    start(project, BEFORE[columns], target=None)
    scaled = CURRENT[columns].assign(weather=CURRENT.weather * 100)
    assert set(problems(project, scaled.assign(wind=-CURRENT.wind))) == {"profile(weather)", "profile(wind)"}
    accept_findings(project, "profile(weather)")
    assert problems(project, scaled) == {}


def test_a_narrowed_command_keeps_the_entries_of_a_removed_check(project):
    path = start(project, add_miles(BEFORE), "profile", "redundancy")
    path.write_text(before := path.read_text().replace("r: 1.000000}", "r: 1.000000, reason: units}  # agreed"))
    project.spec({"source": "../t.parquet", "target": {"column": "late", "positive": "late"}, "checks": ["profile"]})
    project.write("t.parquet", add_miles(SECONDS))
    accept_findings(project, "profile(air_time)")
    assert list_changed_lines(before, path.read_text()) == ["- {column: air_time"]


@pytest.mark.parametrize(("name", "fault"), [("rows", CURRENT[:900]), ("Duplicates", pd.concat([CURRENT] * 2))])
def test_a_column_named_like_a_count_has_its_own_id(project, name, fault):
    path = start(project, BEFORE.rename(columns={"air_time": name}))
    before = path.read_text()
    table = fault.assign(air_time=fault.air_time * 60).rename(columns={"air_time": name})
    ids = {f"profile({name.lower()})", f'profile("{name}")'}
    for options in ([], ["--refresh"]):
        for accepted in ids:
            path.write_text(before)
            project.write("t.parquet", table)
            project.cli("baseline", "--select", accepted, *options, code=0)
            assert set(problems(project, table)) == ids - {accepted}


@pytest.mark.parametrize("check", ["profile", "distribution"])
def test_an_accepted_difference_fails_once_the_reference_changes(project, check):
    project.write("train.parquet", BEFORE)
    start(project, SECONDS, check, reference="../train.parquet")
    project.write("train.parquet", flights(2))
    assert problems(project, SECONDS) == {}
    changed = BEFORE.air_time.mask(some(0.33)) if check == "profile" else BEFORE.air_time * 2
    project.write("train.parquet", BEFORE.assign(air_time=changed))
    problems(project, SECONDS)
    assert project.states() == {f"{check}(air_time)": ("worsened", "fail")}
    assert "the reference has changed since that was accepted" in " ".join(project.output.split())
    run_printed_command(project)
    assert problems(project, SECONDS) == {}


def test_an_accepted_difference_fails_once_the_column_is_shuffled(project):
    project.write("train.parquet", BEFORE)
    start(project, SECONDS, reference="../train.parquet")
    problems(project, SECONDS.assign(air_time=SECONDS.air_time[::-1].array))
    assert project.states() == {"profile(air_time)": ("worsened", "fail")}


def test_two_checks_keep_their_reasons_for_one_difference(project):
    project.write("train.parquet", BEFORE)
    path = start(project, CURRENT, "profile", "distribution", reference="../train.parquet")
    project.write("t.parquet", SECONDS)
    accept_findings(project, "profile(air_time)", reason="seconds")
    accept_findings(project, "distribution(air_time)", reason="retraining")
    project.cli("baseline", "--refresh", "--reason", "routine", code=0)
    assert '{column: air_time, reason: "seconds; retraining",' in path.read_text()


@pytest.mark.parametrize("spec", [{}, {"reference": "../train.parquet"}], ids=["baseline", "reference"])
@pytest.mark.parametrize("source", ["problem", "finding"])
def test_the_command_for_drift_on_a_constant_column_settles_it(project, spec, source):
    project.write("train.parquet", flights(2))
    start(project, BEFORE, "drift", **spec)
    table = CURRENT.assign(weather=1.0)
    assert set(problems(project, table)) == {"baseline(weather)", "drift(weather)"}
    if source == "finding":
        ((project.output,),) = project.sql("SELECT remedy FROM latest_results WHERE id = 'drift(weather)'")
    run_printed_command(project)
    assert problems(project, table) == {}


def test_the_command_for_a_broken_column_accepts_its_drift_and_names_what_it_leaves(project):
    start(project, BEFORE, "profile", "drift", columns=[on("distance", {"accepted_range": {"min": 0}})])
    table = CURRENT.assign(distance=-CURRENT.distance)
    assert set(problems(project, table)) == {"profile(distance)", "drift(distance)", "accepted_range(distance)"}
    assert "That command leaves accepted_range(distance)." in project.output
    run_printed_command(project)
    assert set(problems(project, table)) == {"accepted_range(distance)"}


def test_swapped_columns_are_one_problem_and_are_accepted_together(project):
    start(project, BEFORE)
    table = CURRENT.assign(distance=CURRENT.wind, wind=CURRENT.distance)
    project.write("t.parquet", table)
    assert "that would accept profile(wind) too" in accept_findings(project, "profile(distance)")
    assert set(problems(project, table)) == {"profile(distance)", "profile(wind)"}
    assert len(project.problems()) == 1
    run_printed_command(project)
    assert problems(project, table) == {}


@pytest.mark.parametrize("selector", ["profile(rows)", "a.profile(wind)", "baseline(wind)", "redundancy(*)"])
def test_excluding_one_finding_of_a_table_check_is_an_error(project, selector):
    start(project, BEFORE, "profile", "redundancy")
    assert "only a whole check can be excluded" in project.cli("run", "--exclude", selector, code=2)


def test_a_column_check_can_be_excluded_beside_a_table_check_of_its_type(project):
    start(project, BEFORE, "distribution", columns=[on("w*", "distribution")])
    listed = project.cli("ls", "--exclude", "distribution(wind)", code=0).split()
    assert listed == ["a.distribution(weather)", "a.distribution", "a.baseline"]


@pytest.mark.parametrize(
    ("table", "state", "after"),
    [
        (SECONDS.drop(columns="weather"), "removed", "is meant"),
        (SECONDS.rename(columns={"weather": "storm"}), "renamed", "To keep the new name"),
    ],
    ids=["removed", "renamed"],
)
def test_a_selected_feature_that_is_removed_or_renamed_fails_until_accepted(project, table, state, after):
    path = start(project, BEFORE)
    before = path.read_text()
    project.write("t.parquet", table)
    accept_findings(project, "profile(air_time)")
    assert list_changed_lines(before, path.read_text()) == ["- {column: air_time"]
    assert problems(project, table) == {"baseline(weather)": ("fail", state)}
    run_printed_command(project, after)
    assert problems(project, table) == {}


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("column: air_time", "profiles:air_time"),
        ("column: late", "profiles:late"),
        ("feature: air_time", "features:air_time"),
        ("count: rows", "table:rows"),
        ("count: duplicates", "table:duplicates"),
    ],
)
def test_a_missing_line_is_an_error_that_says_how_to_restore_it(project, line, label):
    path = start(project, BEFORE)
    path.write_text(re.sub(rf"  - \{{{line},.*\n", "", path.read_text()))
    table = (SECONDS if line == "column: air_time" else CURRENT).assign(wind=CURRENT.wind * 100)
    project.write("t.parquet", table)
    accept_findings(project, "profile")
    assert problems(project, table) == {f"baseline({label})": ("error", None)}
    assert "from git" in project.output
    run_printed_command(project, "measure it again")
    assert problems(project, table) == {}


def test_a_refresh_after_a_change_of_method_keeps_the_reason_of_a_measurement(project):
    path = start(project, BEFORE)
    project.write("t.parquet", SECONDS)
    accept_findings(project, "profile(air_time)", reason="seconds")
    project.spec({"source": "../t.parquet", "target": "late", "method": "pearson", "checks": ["profile"]})
    project.cli("baseline", "--refresh", code=0)
    assert "{column: air_time, reason: seconds," in path.read_text()


def test_a_column_that_is_renamed_back_gets_its_profile_back(project):
    project.write("train.parquet", flights(2))
    path = start(project, BEFORE, reference="../train.parquet")
    project.write("t.parquet", CURRENT.rename(columns={"weather": "storm"}))
    accept_findings(project, "baseline(weather)", "profile(weather)")
    project.write("t.parquet", CURRENT)
    accept_findings(project, "baseline(storm)")
    assert "{column: weather, rows: 3000, missing: 0," in path.read_text()


def test_a_rename_does_not_resolve_an_accepted_difference(project):
    project.write("train.parquet", flights(2))
    path = start(project, BEFORE, reference="../train.parquet")
    project.write("t.parquet", SECONDS)
    accept_findings(project, "profile(air_time)", reason="seconds")
    project.write("t.parquet", SECONDS.rename(columns={"air_time": "duration"}))
    accept_findings(project, "state:resolved")
    assert "{column: air_time, reason: seconds," in path.read_text()
