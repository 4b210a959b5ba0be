"""Findings that share a cause are one problem, and findings that do not stay apart."""

import numpy as np
import pytest

from tests.checks.changes.support import flights, some, start
from tests.support import on, printed_command

GATE = ["redundancy", "leakage", "profile", "drift", {"distribution": {"severity": "warn"}}]
NOW = flights(1)
NOISE = np.random.default_rng(5).standard_normal((12, len(NOW)))


def problems(project, table, code=1):
    project.write("t.parquet", table)
    project.output = project.cli("run", "-q", "--no-html", code=code)
    found = project.problems()
    stored = project.sql("SELECT id FROM latest_results WHERE status IN ('error', 'fail', 'warn')")
    assert sorted(id for ids in found for id in ids) == sorted(id for (id,) in stored)
    return found


def windows(column, count):
    return {f"{column}_{i}d": NOW[column] + NOW[column].std() / 5 * NOISE[i] for i in range(count)}


def test_ten_windows_and_a_leak_are_two_problems_with_the_leak_first(project):
    start(project, flights(0), *GATE)
    leak, family = problems(project, NOW.assign(**windows("weather", 10), paid=(NOW.late == "late") * 50))
    assert (leak, len(family)) == (["leakage(paid)"], 55)
    assert project.junit().failures == 56
    assert project.output.index("leakage(paid)") < project.output.index("Keep weather. Drop weather_")
    assert len(project.output.splitlines()) < 20
    assert project.output.count("): new: Spearman r = ") == 3

    project.cli(*printed_command(project.output, "Or accept these pairs"), code=0)
    project.cli("run", code=1)
    assert project.problems() == [leak]


def test_families_that_share_no_feature_stay_apart(project):
    start(project, flights(0), "redundancy", "vif")
    now = NOW.assign(**windows("weather", 3), miles=NOW.distance * 0.6)
    weather, distance = problems(project, now)
    assert {id.split("(")[0] for id in weather} == {"redundancy", "vif"}
    assert all("weather" in id for id in weather)
    assert sorted(distance) == ["redundancy(distance, miles)", "vif(distance)", "vif(miles)"]


def test_a_broken_column_leads_what_follows_from_it(project):
    start(
        project,
        flights(0),
        *GATE,
        columns=[
            on(
                "wind",
                {"not_null": {"max_fraction": 0.1}},
                {"accepted_range": {"min": 0}},
                {"correlation": {"sign": "positive"}},
            )
        ],
    )
    wind, air_time = problems(project, NOW.assign(wind=np.nan, air_time=NOW.air_time * 60), code=2)
    assert wind[0] == "profile(wind)"
    assert {"baseline(wind)", "not_null(wind)", "accepted_range(wind)", "correlation(wind)"} < set(wind)
    assert air_time == ["profile(air_time)", "distribution(air_time)"]


def test_a_broken_target_leads_its_links_but_not_another_break(project):
    start(project, flights(0), *GATE)
    broken = NOW.assign(late=np.where(some(0.9), "on time", NOW.late), cabin=NOW.cabin.str.upper())
    by_lead = {ids[0]: ids for ids in problems(project, broken)}
    assert set(by_lead) == {"profile(late)", "profile(cabin)"}
    assert "drift(weather)" in by_lead["profile(late)"]


def test_a_leak_takes_its_pairs_unless_it_only_warns(project):
    def leaking(table):
        return table.assign(y=table.weather + NOISE[0] / 3, guess=table.weather + NOISE[0] / 3 + NOISE[1] / 50)

    start(project, flights(0).assign(y=NOISE[2]), "redundancy", "leakage", target="y", exclude=["late"])
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["redundancy", {"leakage": {"max_abs": 0.99}}]})
    assert problems(project, leaking(NOW)) == [["leakage(guess)", "redundancy(guess, weather)"]]
    project.cli("baseline", "--select", "leakage", code=0)
    assert problems(project, leaking(NOW)) == [["redundancy(guess, weather)"], ["leakage(guess)"]]


def test_a_new_copy_is_not_blamed_on_a_break(project):
    start(project, flights(0), "redundancy", "profile")
    found = problems(project, NOW.assign(air_time=NOW.air_time * 60, copy=NOW.air_time))
    assert found == [["profile(air_time)"], ["redundancy(air_time, copy)"]]


@pytest.mark.parametrize(("count", "sizes"), [(2, [1, 1]), (6, [6])])
def test_many_findings_of_one_check_and_kind_are_one_problem(project, count, sizes):
    project.spec({"source": "../t.parquet", "columns": [on("weather_*", "not_null")]})
    table = NOW.assign(**{name: values.mask(some(0.3)) for name, values in windows("weather", count).items()})
    assert list(map(len, problems(project, table))) == sizes


def test_the_worst_comes_first_across_audits(project):
    rules = [on(name, {"accepted_range": {"max": 0, "severity": "warn"}}) for name in NOW.columns[:6]]
    project.spec({"source": "../t.parquet", "columns": rules}, "a")
    project.spec({"source": "../t.parquet", "checks": [{"row_count": {"max": 1}}]}, "b")
    assert problems(project, NOW)[0] == ["row_count"]
    assert project.output.startswith("FAIL  row_count")
    summary = (project.out / "summary.md").read_text()
    assert summary.index("row_count") < summary.index("<details>") < summary.index("accepted_range")


def test_a_run_that_stops_early_leaves_no_green_summary(houses):
    houses.cli("baseline", code=0)
    houses.cli("run", code=0)
    assert "feataudit: Passed" in (houses.out / "summary.md").read_text()
    houses.cli("run", "--selct", "x", code=2)
    assert "feataudit: Error" in (houses.out / "summary.md").read_text()


def test_a_change_of_unit_explains_no_link(project):
    def table(seed):
        rows = flights(seed).assign(miles=lambda t: t.distance * 0.6)
        return rows.assign(y=rows.weather + np.log(rows.distance) + 9).drop(columns="late")

    start(project, table(0), "redundancy", "drift", {"profile": {"allow": ["weather", "air_time"]}}, target="y")
    now = table(1)
    now = now.assign(y=now.y * 100, weather=-now.weather, air_time=NOISE[0], distance=now.distance * 9, miles=np.nan)
    by_lead = {ids[0]: ids for ids in problems(project, now)}
    assert by_lead["profile(y)"] == ["profile(y)"]
    assert {"drift(weather)", "drift(air_time)"} < set(by_lead)
    assert "redundancy(distance, miles)" in by_lead["profile(miles)"]


def test_two_rules_on_a_column_are_two_problems(project):
    project.spec({"source": "../t.parquet", "columns": [on("wind", "not_null", "unique")]})
    assert problems(project, NOW) == [["not_null(wind)"], ["unique(wind)"]]


def test_one_command_accepts_many_columns_that_broke_alike_and_no_other(project):
    start(project, flights(0), "profile")
    gaps = {name: NOW[name].mask(some(0.3)) for name in ("weather", "stops", "rain")}
    for other in ({"air_time": NOW.air_time * 60}, {}):
        before = (project.folder / "audits/a.baseline.yml").read_text()
        problems(project, NOW.assign(**gaps, **other))
        project.cli(*printed_command(project.output, "To accept all 3"), code=0)
        assert problems(project, NOW.assign(**gaps, **other), code=len(other)) == [
            [f"profile({name})"] for name in other
        ]
        project.write("audits/a.baseline.yml", before)


def test_the_stored_rows_of_every_finding_of_a_problem_can_be_queried(project):
    project.spec({"source": "../t.parquet", "columns": [on(["wind", "rain", "stops"], "not_null")]})
    project.write("t.parquet", NOW[:9].assign(wind=None, rain=None, stops=None))
    query = project.cli("run", "--store-failures", code=1).partition("More rows: ")[2].splitlines()[0]
    assert len(project.sql(query)) == 27


def test_a_family_says_how_many_pairs_its_advice_leaves(project):
    table = NOW[["weather"]].assign(**windows("weather", 3))
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["redundancy"]})
    problems(project, table.assign(y=table.weather_0d - table.weather_1d))
    assert "That leaves " in project.output
    left = int(project.output.partition("That leaves ")[2].split()[0])
    dropped = [name for (name,) in project.sql("SELECT feature FROM latest_recommended_drops")]
    assert (
        sum(map(len, problems(project, table.assign(y=table.weather_0d - table.weather_1d).drop(columns=dropped))))
        == left
    )


def test_a_failing_vif_is_not_put_under_a_pair_that_only_warns(project):
    project.spec({"source": "../t.parquet", "checks": [{"redundancy": {"severity": "warn"}}, "vif"]})
    found = problems(project, NOW.assign(miles=NOW.distance * 0.6))
    assert found == [["vif(distance)"], ["vif(miles)"], ["redundancy(distance, miles)"]]
