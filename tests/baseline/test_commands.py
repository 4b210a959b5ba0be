import re

import numpy as np
import pandas as pd
import pytest
from junitparser import Failure

from tests.baseline.support import BASIS, mix, table
from tests.support import AWKWARD, ROOT, assert_sql_reproduces, printed_command

PAIR = "redundancy(a, b)"


def take(project, data, *checks, **spec):
    project.spec(
        {"source": "../t.parquet", "target": "y", "method": "pearson", "checks": checks or ["redundancy"], **spec}
    )
    project.write("t.parquet", data)
    project.cli("baseline", "--reason", "first", code=0)
    return project.folder / "audits" / "a.baseline.yml"


def test_red_then_baseline_then_green_then_red_for_one_pair(houses):
    houses.cli("run", code=1)
    assert (houses.junit().tests, houses.junit().failures) == (21, 21)
    assert not (houses.folder / "audits" / "houses.baseline.yml").exists()
    assert "21 findings accepted" in houses.cli("baseline", "--reason", "known", code=0)
    houses.cli("run", code=0)
    assert (houses.junit().tests, houses.junit().failures) == (21, 0)

    data = pd.read_csv("houses.csv")
    houses.write("houses.csv", data.assign(noise=np.arange(12) * 5 % 7))
    houses.cli("run", code=0)
    houses.write("houses.csv", data.assign(noise=np.arange(12) * 5 % 7, negated=-(np.arange(12) * 5 % 7)))
    houses.cli("run", code=1)
    (failed,) = (case for suite in houses.junit() for case in suite if case.result)
    assert failed.name == "redundancy(negated, noise)"
    assert isinstance(failed.result[0], Failure)
    assert "r = -1.000" in failed.result[0].message
    assert "Drop noise and keep negated" in failed.result[0].text
    assert houses.sql("SELECT list(status ORDER BY run_number) FROM runs") == [(["fail", "pass", "pass", "fail"],)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (0.5, table(0.86), {PAIR: ("new", "fail")}),
        (0.9, table(0.949), {}),
        (0.9, table(0.951), {PAIR: ("worsened", "fail")}),
        (0.9, table(-0.9), {PAIR: ("worsened", "fail")}),
        (0.99, table(1), {PAIR: ("worsened", "fail")}),
        (1, table(1), {}),
        (0.84, table(0.86), {PAIR: ("borderline", "warn")}),
        (0.84, table(0.88), {PAIR: ("borderline", "warn")}),
        (0.84, table(0.91), {PAIR: ("new", "fail")}),
        (0.82, table(0.86), {PAIR: ("borderline", "warn")}),
        (0.75, table(0.86), {PAIR: ("new", "fail")}),
        (0.84, table(1), {PAIR: ("new", "fail")}),
        (0.5, table(0.85), {}),
        (0.9, table(0.1), {PAIR: ("resolved", "pass")}),
        (0.9, table(0.9, b=None), {PAIR: ("resolved", "pass")}),
        (0.9, table(0.9, c=None), {"baseline(c)": ("removed", "fail")}),
        (0.9, table(0.9, b=np.nan), {PAIR: ("lost", "fail"), "baseline(b)": ("lost", "fail")}),
        (
            0.9,
            table(0.9, b=np.where(np.arange(500) < 5, mix(0.9), np.nan)),
            {PAIR: ("lost", "fail"), "baseline(b)": ("lost", "fail")},
        ),
        (0.5, table(0.5, c=np.where(np.arange(500) < 2, BASIS[2], np.nan)), {"baseline(c)": ("lost", "fail")}),
        (0.5, table(0.5, y=1.0), {f"baseline({name})": ("lost", "fail") for name in "abc"}),
        (0.5, table(0.5, c=3.0), {"baseline(c)": ("lost", "fail")}),
        (0.5, table(0.5, c=list("pqrs") * 125), {"baseline(c)": ("lost", "fail")}),
        (0.5, table(0.5, c=[f"id{i}" for i in range(500)]), {"baseline(c)": ("lost", "fail")}),
    ],
)
def test_every_state_and_accepting_it(project, before, after, expected):
    take(project, table(before))
    project.write("t.parquet", after)
    project.cli("run", code=int(any(status == "fail" for _, status in expected.values())))
    assert project.states() == expected
    project.cli("baseline", code=0)
    project.cli("run", "--warn-error", code=0)
    assert project.states() == {}


def test_an_accepted_pair_is_still_a_recommended_drop(project):
    take(project, table(0.9))
    project.cli("run", code=0)
    assert project.sql("SELECT feature, kept_feature FROM latest_recommended_drops") == [("b", "a")]


def test_a_refresh_of_the_data_does_not_swap_near_equals(project):
    take(project, table(0.99, y=0.5 * BASIS[0] + BASIS[3]))
    project.write("t.parquet", table(0.99, y=0.5 * mix(0.99) + BASIS[3]))
    project.cli("run", code=0)
    assert project.sql("SELECT feature FROM latest_recommended_drops") == [("b",)]


def test_other_lines_are_left_alone_until_a_refresh(project):
    path = take(project, table(0.9))
    path.write_text(path.read_text().replace("  - {pair: [a, b]", "  # agreed in review\n  - {pair: [a, b]"))
    before = list(filter(None, path.read_text().splitlines()))
    project.write("t.parquet", table(0.93, d=mix(0.95, 2, 4)))
    assert "+ redundancy: {pair: [c, d], r: 0.950000, reason: second}" in project.cli(
        "baseline", "--reason", "second", code=0
    )
    assert [
        line for line in path.read_text().splitlines() if line and not re.search(r"(feature|column): d|c, d", line)
    ] == before
    assert "up to date" in project.cli("baseline", code=0)
    project.cli("baseline", "--refresh", "--reason", "third", code=0)
    assert "{pair: [a, b], r: 0.930000, reason: first}" in path.read_text()


@pytest.mark.parametrize("selector", ["d", "redundancy(c, d)"])
def test_select_narrows_what_is_accepted(project, selector):
    take(project, table(0.5))
    project.write("t.parquet", table(0.9, d=BASIS[2]))
    project.cli("baseline", "--select", "nothing_like_it", code=2)
    project.cli("baseline", "--select", selector, code=0)
    project.cli("run", code=1)
    assert project.states() == {PAIR: ("new", "fail")}


@pytest.mark.parametrize(
    "change", [{"target": "c"}, {"method": "spearman"}, {"checks": [{"redundancy": {"method": "kendall"}}]}]
)
def test_a_changed_target_or_method_asks_for_a_refresh(project, change):
    take(project, table(0.99))
    project.spec({"source": "../t.parquet", "target": "y", "method": "pearson", "checks": ["redundancy"]} | change)
    assert "--refresh" in project.cli("run", code=2)
    project.cli("baseline", code=2)
    project.cli("baseline", "--refresh", code=0)
    project.cli("run", code=0)


def test_two_redundancy_checks_keep_their_own_entries(project):
    take(project, table(0.9), {"redundancy": {"max_abs": 0.8}}, {"redundancy": {"max_abs": 0.93}})
    project.write("t.parquet", table(0.94))
    project.cli("run", code=1)
    assert project.states() == {"redundancy#2(a, b)": ("new", "fail")}


@pytest.mark.parametrize(("r", "state"), [(0.972, None), (0.99, ("worsened", "fail")), (0.5, ("resolved", "pass"))])
def test_vif_states(project, r, state):
    take(project, table(0.97), "vif")
    project.write("t.parquet", table(r))
    project.cli("run")
    assert project.states() == ({"vif(a)": state, "vif(b)": state} if state else {})


def test_an_infinite_vif_and_awkward_names_survive_the_file(project):
    names = [*AWKWARD, "null", "2020", "é: #\n{x}"]
    take(project, pd.DataFrame(dict.fromkeys(names, BASIS[0]) | {"y": BASIS[1]}), "redundancy", "vif")
    project.cli("run", "--warn-error", code=0)
    assert "up to date" in project.cli("baseline", code=0)


def test_drift_needs_both_size_and_significance(project):
    take(project, table(0.5), "drift")
    project.write("t.parquet", table(0.5, y=mix(0.52, 0, 3)))
    project.cli("run", code=0)
    few = table(0.5).head(15)
    assert abs(few.a.corr(few.y) - 0.6) > 0.1
    project.write("t.parquet", few)
    project.cli("run", code=0)
    project.write("t.parquet", table(0.5, y=mix(0.4, 0, 3)))
    project.cli("run", code=1)
    results = pd.DataFrame(
        project.sql("SELECT id, observed, sql FROM latest_results"), columns=["id", "observed", "sql"]
    )
    assert (results.id.tolist(), results.observed[0]) == (["drift(a)"], pytest.approx(-0.2))
    assert_sql_reproduces(results)
    assert "Not accepted: drift(a)" in project.cli("baseline", code=0)
    project.cli("run", code=1)
    project.cli("baseline", "--refresh", code=0)
    project.cli("run", code=0)
    (project.folder / "audits" / "a.baseline.yml").unlink()
    assert "drift needs a baseline" in project.cli("run", code=2)


@pytest.mark.parametrize("selector", ["a.a", "drift(a)"])
def test_a_narrowed_refresh_accepts_nothing_else(project, selector):
    take(project, table(0.5, e=BASIS[4]), "drift", "redundancy")
    project.write("t.parquet", table(0.5, y=mix(0.4, 0, 3), d=BASIS[2], e=np.nan))
    assert "--select 'drift(a)' --reason" in project.cli("run", code=1)
    project.cli("baseline", "--refresh", "--select", selector, code=0)
    project.cli("run", code=1)
    failed = project.sql("SELECT id FROM latest_results WHERE status = 'fail' ORDER BY id")
    assert failed == [("baseline(e)",), ("drift(e)",), ("redundancy(c, d)",)]


def test_a_feature_that_fills_again_is_watched_again(project):
    sparse = table(0.5, c=np.where(np.arange(500) < 4, BASIS[2], np.nan))
    take(project, sparse)
    project.cli("run", code=0)
    project.write("t.parquet", table(0.5))
    project.cli("baseline", code=0)
    project.write("t.parquet", sparse)
    assert "measured on 500 rows, and now has 4" in project.cli("run", code=1)


def test_drift_stays_quiet_on_resamples(project):
    data = pd.DataFrame(
        np.random.default_rng(0).standard_normal((2000, 101)), columns=["y", *map("x{}".format, range(100))]
    )
    take(project, data, "drift")
    for seed in range(8):
        project.write("t.parquet", data.sample(frac=1, replace=True, random_state=seed))
        project.cli("run", "--no-html", code=0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 3", "version: 4", "format version 4"),
        ("features:", "<<<<<<< HEAD\nfeatures:", "a.baseline.yml:14: an unresolved merge conflict"),
        ("r: 0.900000", "r: high", "a.baseline.yml:7: r must be a number"),
        ("r: 0.900000", "r: nan", "a.baseline.yml:7"),
    ],
)
def test_a_newer_or_damaged_baseline_is_refused_and_kept(project, old, new, message):
    path = take(project, table(0.9))
    path.write_text(damaged := path.read_text().replace(old, new))
    for command in (["run"], ["baseline"], ["baseline", "--refresh"], ["validate"]):
        assert message in project.cli(*command, code=2)
    assert path.read_text() == damaged


def test_the_projects_own_audit_passes(project):
    project.cli("run", ROOT / "audits", "--warn-error", code=0)


@pytest.mark.parametrize(("standard_errors", "code"), [(3.1, 0), (3.5, 1)])
def test_drift_uses_spearmans_own_standard_error(project, standard_errors, code):
    data = table(0.5, y=mix(0.95, 0, 3))[["a", "y"]]
    path = take(project, data, {"drift": {"max_change": 0}}, method="spearman")
    r = data.a.corr(data.y, method="spearman")
    was = np.tanh(np.arctanh(r) - standard_errors * np.sqrt(2 * (1 + r * r / 2) / 497))
    path.write_text(path.read_text().replace(f"{r:.6f}", f"{was:.6f}"))
    project.cli("run", code=code)


def test_each_printed_command_accepts_its_own_finding_alone(project):
    take(project, table(0.5, e=BASIS[4], f=mix(0.95, 4, 5)), source="../{{ var('name', 't') }}.parquet")
    project.write("new's.parquet", table(0.9, d=BASIS[2], e=BASIS[4], f=BASIS[5], c=np.nan, copy=BASIS[2]))
    run = ["run", "--vars", "{name: new's}"]
    left = {"redundancy(copy, d)", PAIR, "baseline(c)"}

    def failing():
        return {id for id, (_, status) in project.states().items() if status == "fail"}

    project.cli(*printed_command(project.cli(*run, code=1), "can be cleared with"), code=0)
    for after, accepted, said in [
        ("Or accept the pair", "redundancy(copy, d)", "1 finding accepted, 0 updated"),
        ("if this is meant", "baseline(c)", "0 findings accepted, 1 updated"),
        ("Or accept the pair", PAIR, "1 finding accepted, 0 updated"),
    ]:
        output = project.cli(*run, code=1)
        assert set(project.states()) == failing() == left
        assert said in project.cli(*printed_command(output, after), code=0)
        left.remove(accepted)
    project.cli(*run, code=0)


@pytest.mark.parametrize("name", [*AWKWARD, "x)", "CO(GT)", "b[1]", "two\nlines"])
@pytest.mark.parametrize("check", ["redundancy", {"redundancy": {"name": "no copies"}}], ids=["plain", "named"])
def test_the_printed_command_works_for_any_name(project, name, check):
    take(project, table(0.5), check)
    project.write("t.parquet", table(0.9, **{name: BASIS[0]}).assign(b=BASIS[1], z=mix(0.9, 2, 4)))
    command = printed_command(project.cli("run", code=1), "Or accept the pair")
    assert "1 finding accepted" in project.cli(*command, code=0)
    project.cli("run", code=1)
    assert project.sql("SELECT observed FROM latest_results WHERE state = 'accepted'") == [(1,)]


@pytest.mark.parametrize("name", [*AWKWARD, "x)", "CO(GT)", "b[1]", "two\nlines"])
def test_the_command_for_a_family_accepts_that_family_alone(project, name):
    take(project, table(0.5))
    project.write("t.parquet", table(0.9, **{name: BASIS[2], "z": mix(0.9, 2, 4)}))
    command = printed_command(project.cli("run", code=1), "Or accept these pairs")
    assert "3 findings accepted" in project.cli(*command, code=0)
    project.cli("run", code=1)
    assert project.states() == {"redundancy(a, b)": ("new", "fail")}


@pytest.mark.parametrize("other", ["vif", "profile"])
def test_the_command_for_a_lost_feature_settles_its_lost_pairs_alone(project, other):
    take(project, table(0.95, d=mix(0.95, 2, 4)), "redundancy", other)
    project.write("t.parquet", table(0.95, b=np.ones(500), d=np.ones(500)))
    project.cli(*printed_command(project.cli("run", "-q", code=1), "is meant"), code=0)
    left = project.cli("run", "-q", code=1)
    assert "redundancy(c, d)" in left and "redundancy(a, b)" not in left
    project.cli(*printed_command(left, "is meant"), code=0)
    project.cli("run", code=0)


def test_only_problems_are_counted_among_those_not_shown(project):
    copies = {f"a{i}": BASIS[0] for i in range(5)}
    take(project, table(0.99, **copies))
    project.write("t.parquet", table(0.99, **copies, **{f"c{i}": BASIS[2] for i in range(3)}))
    assert "... and 3 more" in project.cli("run", "-q", code=1)
    assert (project.junit().failures, project.junit().tests) == (6, 27)
