"""What the baseline keeps of a table, and how a finding against it is accepted."""

import re

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from tests.checks.changes.support import flights, problems, some, start
from tests.support import AWKWARD, printed_command

THEN, NOW = flights(0), flights(1)
SECONDS = NOW.assign(air_time=NOW.air_time * 60)


def test_a_break_is_accepted_alone_with_its_reason_and_then_held_to(project):
    path = start(project, THEN)
    table = SECONDS.assign(wind=NOW.wind.mask(some(0.3)))
    assert set(problems(project, table)) == {"profile(air_time)", "profile(wind)"}
    command = [*printed_command(project.output, "If it is meant")[:-1], "the feed is in seconds now"]
    assert "1 finding accepted, 0 updated" in project.cli(*command, code=0)
    assert "{column: air_time, reason: the feed is in seconds now," in path.read_text()
    assert set(problems(project, table)) == {"profile(wind)"}
    assert problems(project, NOW) == {"profile(air_time)": ("fail", "scale")}
    project.write("t.parquet", SECONDS)
    project.cli("baseline", "--refresh", code=0)
    assert "reason: the feed is in seconds now" in path.read_text()


def test_accepting_a_negated_column_does_not_pass_the_blame_to_its_partner(project):
    pair = ["weather", "wind"]
    start(project, THEN[pair], target=None)
    table = NOW[pair].assign(wind=-NOW.wind)
    assert set(problems(project, table)) == {"profile(wind)"}
    project.cli("baseline", code=0)
    assert problems(project, table) == {}


@pytest.mark.parametrize("options", [[], ["--refresh"]])
def test_accepting_a_move_does_not_accept_a_break(project, options):
    start(project, THEN, "profile", {"distribution": {"severity": "warn"}})
    table = SECONDS.assign(wind=NOW.wind + 1.5)
    assert set(problems(project, table)) == {"profile(air_time)", "distribution(air_time)", "distribution(wind)"}
    said = project.cli("baseline", "--select", "distribution", *options, code=0)
    assert "Not accepted: distribution(air_time): that would accept profile(air_time) too" in said
    assert set(problems(project, table)) == {"profile(air_time)", "distribution(air_time)"}
    project.cli("baseline", "--select", "profile(air_time)", code=0)
    assert problems(project, table) == {}


def test_drift_is_accepted_by_name_with_its_reason(project):
    path = start(project, THEN, "drift")
    table = NOW.assign(weather=-NOW.weather, wind=-NOW.wind)
    assert set(problems(project, table)) == {"drift(weather)", "drift(wind)"}
    assert "Not accepted: drift(wind)" in project.cli("baseline", "--select", "wind", code=0)
    project.cli("baseline", "--select", "drift(wind)", "--reason", "a headwind", code=0)
    assert set(problems(project, table)) == {"drift(weather)"}
    assert "{feature: wind, reason: a headwind," in path.read_text()


def profile_lines(path):
    return [line for line in path.read_text().splitlines() if line.startswith(("  - {column", "  - {count"))]


def test_a_refresh_rewrites_only_the_profiles_that_moved(project):
    path = start(project, THEN)
    before = profile_lines(path)
    project.write("t.parquet", NOW.assign(rain=NOW.rain * 25.4))
    project.cli("baseline", "--refresh", code=0)
    (changed,) = set(profile_lines(path)) - set(before)
    assert "column: rain" in changed


@pytest.mark.parametrize("rows", [5, 12, 40, 3000])
def test_a_profile_holds_no_minimum_no_maximum_and_no_rare_level(project, rows):
    table = THEN[:rows].assign(cabin=THEN.cabin.mask(THEN.index < 4, "Ada"))
    for line in YAML(typ="safe").load(start(project, table))["profiles"]:
        values, counts = table[line["column"]], table[line["column"]].value_counts()
        assert all(n >= 10 for n in line.get("levels", {}).values())
        assert "Ada" not in line.get("levels", {})
        assert all(values.min() < x < values.max() or counts[x] >= 10 for x in line.get("upto", ()))


def test_a_secret_among_the_levels_is_stored_by_its_name(project, monkeypatch):
    monkeypatch.setenv("CLASS", "business")
    source = {"path": "../t.parquet", "where": "cabin IN ('economy', '{{ env_var('CLASS') }}')"}
    path = start(project, THEN, source=source)
    assert "business" not in path.read_text()
    assert problems(project, NOW) == {}


def test_awkward_levels_survive_the_file(project):
    levels = [*AWKWARD, "null", "1.0", "<<", "é: #\n{x}", "x" * 2000, "{{ env_var('HOME') }}"]
    path = start(
        project, THEN.assign(cabin=np.resize(levels, 3000), huge=1e300 * THEN.weather, tiny=1e-300 * THEN.rain)
    )
    before = path.read_text()
    project.cli("run", "--warn-error", code=0)
    project.cli("baseline", "--refresh", code=0)
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("old", "new"), [("missing: 0, levels", "missing: 2999, levels"), ("upto: {0: ", "upto: {9: ")]
)
def test_a_damaged_profile_is_refused_with_its_line(project, old, new):
    path = start(project, THEN)
    path.write_text(path.read_text().replace(old, new))
    assert re.search(r"a.baseline.yml:\d+: .*do not add up", project.cli("run", code=2))


@pytest.mark.parametrize("check", ["profile", "distribution"])
def test_format_1_is_an_error_until_it_is_upgraded(project, check):
    project.spec({"source": "../t.parquet", "checks": [check]})
    project.write("t.parquet", pd.DataFrame({"a": THEN.wind}))
    assert "needs a baseline" in project.cli("run", code=2)
    project.write("audits/a.baseline.yml", "version: 1\nmethod: spearman\n")
    output = project.cli("run", code=2)
    assert "format 1, which holds no profiles" in output
    project.cli(*printed_command(output, "upgrade it"), code=0)
    project.cli("run", code=0)


def test_accepting_its_partners_new_units_leaves_a_column_guarded(project):
    trio = ["distance", "air_time", "fuel"]
    then, now = (data.assign(fuel=data.distance + 3 * data.air_time)[trio] for data in (THEN, NOW))
    start(project, then, target=None)
    table = now.assign(distance=now.distance * 1000, air_time=now.air_time * 60, fuel=then.fuel)
    assert problems(project, table)["profile(fuel)"] == ("fail", "shuffled")
    project.cli("baseline", "--select", "profile(distance) profile(air_time)", code=0)
    assert problems(project, table) == {"profile(fuel)": ("fail", "shuffled")}


def test_a_command_whose_finding_is_settled_already_is_no_error(project):
    start(project, THEN)
    for selector in ("profile(air_time)", "state:resolved"):
        assert "nothing was accepted" in project.cli("baseline", "--select", selector, code=0)
    assert "matches nothing" in project.cli("baseline", "--select", "profile(air_tim)", code=2)


def test_a_pair_keeps_its_reason_while_one_of_its_columns_is_broken(project):
    path = start(project, THEN.assign(miles=THEN.distance / 1.6), "redundancy", "profile")
    problems(project, NOW.assign(miles=(NOW.distance / 1.6).mask(some(0.3), 0)))
    project.cli("baseline", "--select", "profile(miles)", code=0)
    assert "pair: [distance, miles]" in path.read_text()


def test_a_table_that_has_grown_again_is_watched_from_there(project):
    start(project, THEN[:200])
    project.write("t.parquet", NOW)
    project.cli("baseline", code=0)
    assert problems(project, NOW[:200]) == {"profile(rows)": ("fail", "rows")}


def test_a_secret_number_is_stored_by_its_name_too(project, monkeypatch):
    monkeypatch.setenv("ACCOUNT", "987654")
    source = {"path": "../t.parquet", "where": "account = {{ env_var('ACCOUNT') }}"}
    assert "987654" not in start(project, THEN.assign(account=987654), source=source).read_text()
    assert problems(project, NOW.assign(account=987654)) == {}


def test_decisions_come_before_measurements_in_the_output_and_in_the_diff(project):
    path, now = start(project, flights(0), "redundancy", "leakage", "profile"), flights(1)
    before = path.read_text().splitlines()
    copies = {f"a{i}": now.weather for i in range(6)}
    project.write(
        "t.parquet", now.assign(**copies, air_time=now.air_time * 60, z=now.late == "late").drop(columns="meal")
    )
    _, *printed = project.cli("baseline", "--reason", "meant", code=0).splitlines()
    kinds = [re.search(r"[a-zA-Z]+", line)[0] for line in printed]
    assert kinds == ["profile", "leakage", "meal", *["redundancy"] * 12, "and", "Measurements"]
    added = [line for line in path.read_text().splitlines() if line.startswith("  - ") and line not in before]
    has_reason = ["reason: meant" in line for line in added]
    assert (sum(has_reason), all(has_reason[:22])) == (23, True)

    path.write_text(path.read_text().replace("  - {column: air_time", "  # asked\n  - {column: air_time"))
    project.cli("baseline", "--refresh", code=0)
    assert "# asked\n  - {column: air_time, reason: meant," in path.read_text()
