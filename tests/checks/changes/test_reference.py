"""`distribution` and `overlap`, and the checks against a reference table."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import feataudit
from feataudit.measure.measures import Measures
from tests.checks.changes.support import flights, problems, some, start
from tests.support import assert_sql_reproduces, audit, on, only, printed_command

TRAIN, TEST = flights(0), flights(1, 1000)
GATE = ["profile", "drift", "distribution", "overlap"]
DAYS = pd.date_range("2026-01-01", periods=4000, freq="h")
TRAIN_KEYED, TEST_KEYED = (
    TRAIN.assign(id=range(3000), at=DAYS[:3000]),
    TEST.assign(id=range(3000, 4000), at=DAYS[3000:]),
)


def against(table, reference, *checks, **spec):
    return audit(table, *checks, **{"target": "late", "options": {"reference": reference}} | spec)


def failed(report):
    return report.results.query("status != 'pass'").id.tolist()


def test_the_distances_are_scipys_and_pandas():
    table = TEST.assign(wind=TEST.wind + 1.5, cabin=TEST.cabin.mask(some(0.25, 1000), "business"))
    report = against(table, TRAIN[:1000], "distribution")
    found = report.results.set_index("feature")
    shares = table.cabin.value_counts(normalize=True) - TRAIN.cabin[:1000].value_counts(normalize=True)
    ks = stats.ks_2samp(table.wind.dropna(), TRAIN.wind[:1000].dropna()).statistic
    assert found.observed.to_dict() == pytest.approx({"wind": ks, "cabin": shares.abs().sum() / 2})
    assert f"PSI {report.comparisons.set_index('feature').psi.wind:.2f}" in found.message.wind


def test_against_a_baseline_the_distance_is_close_to_scipys(project):
    start(project, TRAIN, "distribution")
    table = flights(1).pipe(lambda t: t.assign(distance=t.distance * 1.3))
    assert problems(project, table) == {"distribution(distance)": ("fail", "new")}
    ((found,),) = project.sql("SELECT observed FROM latest_results")
    assert found == pytest.approx(stats.ks_2samp(table.distance, TRAIN.distance).statistic, abs=0.01)


def test_a_distance_needs_its_size_and_significance():
    few = only(against(TEST[:25], TRAIN, "distribution"))
    assert (few.status, few.observed > 0.1) == ("pass", True)
    moved = flights(1).pipe(lambda t: t.assign(wind=t.wind + 0.5))
    assert against(moved, TRAIN, "distribution").ok
    assert failed(against(moved, TRAIN, {"distribution": {"max_distance": 0.03}})) == ["distribution(wind)"]


def test_distribution_on_one_column_even_an_excluded_one(project):
    start(project, TRAIN, "redundancy", exclude=["wind"], columns=[on("wind", "distribution")])
    assert problems(project, flights(1).assign(rain=1.0 * some(0.5))) == {}
    table = flights(1).pipe(lambda t: t.assign(wind=t.wind + 2))
    assert problems(project, table) == {"distribution(wind)": ("fail", "new")}
    project.cli(*printed_command(project.output, "If it is meant"), code=0)
    assert problems(project, table) == {}


@pytest.mark.parametrize("form", [lambda table: table, pl.from_pandas])
def test_a_frame_can_be_the_reference(form):
    assert against(TEST, form(TRAIN), *GATE).status == "pass"
    report = against(TEST.assign(weather=-TEST.weather), form(TRAIN), *GATE)
    assert failed(report) == ["profile(weather)", "drift(weather)"]


def test_both_tables_are_read_and_typed_alike(project):
    def written(table):
        return table.fillna(-200).to_csv(index=False, sep=";", decimal=",")

    spec = {
        "reference": str(project.write("train.csv", written(TRAIN))),
        "derived": {"speed": "distance / air_time"},
        "columns": [on("stops", type="category"), on("cabin", levels=["economy", "business", "first"])],
    }
    source = {"path": str(project.write("test.csv", written(TEST))), "null_values": [-200]}
    report = audit(source, *GATE, target="late", **spec)
    assert report.status == "pass"
    assert report.comparisons.set_index("feature").missing_then.wind == TRAIN.wind.isna().mean()
    assert "speed" in report.comparisons.feature.tolist()


@pytest.mark.parametrize("where", [None, "split = 'test'"])
def test_other_rows_of_the_source_can_be_the_reference(project, where):
    table = pd.concat([TRAIN.assign(split="train"), TEST.assign(split="test")])
    source = {"path": str(project.write("t.parquet", table)), "where": where}
    spec = {"target": "late", "reference": {"where": "split = 'train'"}}
    report = audit(source, *GATE, {"row_count": {"max": 1000}}, **spec)
    assert report.status == "pass"
    project.write("t.parquet", pd.concat([table, TRAIN[:40].assign(split="test")]))
    report = audit(source, *GATE, **spec)
    assert failed(report) == ["overlap(rows)"]
    assert_sql_reproduces(report.results)


def test_a_serving_table_must_have_the_columns_but_not_the_target():
    serving = TEST.drop(columns=["late", "wind"])
    assert failed(against(serving, TRAIN, "profile", target=None, exclude=["late"])) == ["profile(wind)"]
    report = against(TEST, TRAIN.drop(columns="late"), "profile", "drift")
    assert report.results.status.tolist() == ["pass", "error"]
    assert "needs late in the reference too" in report.results.message[1]


KEYS = {
    "whole numbers": (lambda ids: ids, lambda ids: ids),
    "text": (lambda ids: "c" + ids.astype(str),) * 2,
    "numbers against text": (lambda ids: ids, lambda ids: ids.astype(str).mask(ids == 2999, "A1")),
    "floats against whole numbers": (lambda ids: ids.mask(ids == 3999), lambda ids: ids),
    "19 digits": (lambda ids: ids + 9 * 10**18,) * 2,
}


@pytest.mark.parametrize("kind", KEYS)
def test_shared_keys_are_counted_however_they_are_stored(project, kind):
    ours, theirs = KEYS[kind]
    ids = TEST_KEYED.id.mask(TEST.index < 50, pd.Series(np.arange(1000) % 40))
    spec = {
        "exclude": ["id"],
        "reference": str(project.write("train.parquet", TRAIN_KEYED.assign(id=theirs(TRAIN_KEYED.id)))),
    }

    def run(ids, **arguments):
        path = project.write("test.parquet", TEST_KEYED.assign(id=ours(ids)))
        return audit(path, {"overlap": {"key": "id", "time": "at"} | arguments}, target="late", **spec)

    assert run(TEST_KEYED.id).status == "pass"
    found = only(report := run(ids))
    assert (found.id, found.status, found.observed) == ("overlap(key)", "fail", 50)
    assert "(id) that the reference has too: 40 different keys" in found.message
    assert_sql_reproduces(report.results)
    assert run(ids, max_fraction=0.05).ok


def test_a_key_of_two_columns_must_match_in_both():
    train, test = TRAIN.assign(a=TRAIN.index % 50, b=TRAIN.index // 50), TEST.assign(a=TEST.index % 50, b=60.0)
    assert against(test, train, {"overlap": {"key": ["a", "b"]}}).ok
    assert (
        only(
            against(test.assign(b=np.where(test.index < 7, 59, np.nan)), train, {"overlap": {"key": ["a", "b"]}})
        ).observed
        == 7
    )


@pytest.mark.parametrize(
    "form", [lambda at: at, lambda at: at.dt.strftime("%Y-%m-%dT%H:%M:%SZ"), lambda at: at.astype(int)]
)
def test_a_table_that_starts_before_the_reference_ends_fails(project, form):
    early = TEST_KEYED["at"] - pd.Timedelta(hours=24)
    reference = str(project.write("train.csv", TRAIN_KEYED.assign(at=form(TRAIN_KEYED["at"]))))
    path = project.write("test.parquet", TEST_KEYED.assign(at=form(early)))
    report = audit(path, {"overlap": {"key": "id", "time": "at"}}, target="late", reference=reference)
    found = only(report)
    assert (found.id, found.status, found.observed) == ("overlap(time)", "fail", 24)
    assert (
        form(early).dtype == int
        or "starts at 2026-05-05, and the reference ends at 2026-05-05 23:00:00" in found.message
    )
    assert_sql_reproduces(report.results)


def test_whole_rows_may_repeat_as_often_as_they_do_within_the_reference():
    few = ["stops", "cabin", "air_time", "late"]
    assert against(TEST[few], TRAIN[few], "overlap").ok
    assert failed(against(pd.concat([TEST[:300], TRAIN[:700]])[few], TRAIN[few], "overlap")) == ["overlap(rows)"]
    assert only(against(pd.concat([TEST, TRAIN[:40]]).astype({"weather": "f4"}), TRAIN, "overlap")).observed == 40


def test_a_difference_from_the_reference_is_accepted_only_as_far_as_it_goes(project):
    project.write("train.parquet", TRAIN_KEYED)
    checks = ["profile", {"overlap": {"key": "id"}}]
    start(project, TEST_KEYED, *checks, reference="../train.parquet", exclude=["id"])
    table = TEST_KEYED.assign(wind=TEST.wind.mask(some(0.3, 1000)), id=TEST_KEYED.id - 10)
    assert problems(project, table) == {"profile(wind)": ("fail", "missing"), "overlap(key)": ("fail", "new")}
    project.cli("baseline", "--select", "profile(wind) overlap(key)", "--reason", "known", code=0)
    project.cli("baseline", "--refresh", code=0)
    assert problems(project, table) == {}
    accepted = project.sql("SELECT id FROM latest_results WHERE state = 'accepted' AND message LIKE '%(known)'")
    assert sorted(accepted) == [("overlap(key)",), ("profile(wind)",)]
    worse = problems(project, table.assign(wind=table.wind * 10, id=table.id - 10))
    assert worse == {"profile(wind)": ("fail", "missing"), "overlap(key)": ("fail", "worsened")}
    assert "since that was accepted, scale" in project.output


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"checks": ["overlap"]}, "overlap needs a table to compare with"),
        ({"reference": {"encoding": "utf-8"}}, "a reference is a table"),
        ({"reference": "../none.csv"}, "the reference: .*none.csv"),
        ({"reference": {"where": "stops > 9"}}, "the reference: .*no row of"),
        ({"reference": {"where": "stops < 9"}}, "none is left to audit"),
        ({"reference": "../other.csv"}, "the reference has none of the columns"),
        ({"reference": "../other.csv", "checks": [{"overlap": {"key": "stops"}}]}, "other.csv has no column 'stops'"),
        ({"reference": "../t.parquet", "checks": [{"overlap": {"time": "cabin"}}]}, "`time` needs dates or numbers"),
    ],
)
def test_a_reference_that_cannot_be_used_is_an_error(project, spec, cause):
    project.write("t.parquet", TEST)
    project.write("other.csv", "p,q\n1,2\n3,5\n")
    project.spec({"source": "../t.parquet", "checks": ["profile"]} | spec)
    assert re.search(cause, project.cli("run", code=2))


def test_a_reference_that_changes_during_the_run_is_an_error(project, monkeypatch):
    spec = {"source": str(project.write("t.parquet", TEST)), "reference": str(project.write("r.parquet", TRAIN))}
    real = Measures.keep

    def keep(self, select):
        project.write("r.parquet", TRAIN[::-1].reset_index(drop=True))
        return real(self, select)

    monkeypatch.setattr(Measures, "keep", keep)
    with pytest.raises(feataudit.FeatauditError, match="r.parquet changed while it was being read"):
        feataudit.run(spec | {"checks": ["overlap"]})


def test_an_acceptance_ends_with_the_fix_or_with_another_reference(project):
    project.write("train.parquet", TRAIN)
    seconds = TEST.assign(air_time=TEST.air_time * 60)
    start(project, seconds, reference="../train.parquet")
    assert problems(project, seconds) == {}
    project.write("train.parquet", TRAIN.assign(air_time=TRAIN.air_time / 60))
    assert problems(project, seconds) == {"profile(air_time)": ("fail", "scale")}
    project.write("train.parquet", TRAIN)
    assert problems(project, TEST) == {}
    project.cli(*printed_command(project.output, "can be cleared with"), code=0)
    assert problems(project, seconds) == {"profile(air_time)": ("fail", "scale")}


def test_an_accepted_overlap_is_a_share_of_the_rows(project):
    project.write("train.parquet", TRAIN)
    start(project, pd.concat([TEST, TRAIN[:20]]), "overlap", reference="../train.parquet")
    assert problems(project, TRAIN[:20]) == {"overlap(rows)": ("fail", "worsened")}


def test_a_path_is_no_frame_and_a_tiny_reference_is_noted():
    with pytest.raises(feataudit.FeatauditError, match="Name a file under `reference:`"):
        against(TEST, "train.parquet", "profile")
    assert "with only 5 rows on one side" in against(TEST, TRAIN[:5], "profile").notices[-1]


def test_whole_rows_of_a_wide_table_are_compared_within_little_memory(project):
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((400_000, 60))).add_prefix("x")
    near = table[:25].assign(x59=0.0)
    project.write("train.parquet", table[:200_000])
    project.write("t.parquet", pd.concat([table[200_000:], table[:40], near], ignore_index=True))
    project.spec({"source": "../t.parquet", "reference": "../train.parquet", "checks": ["overlap", "profile"]})
    assert "40 of 200,065 rows" in project.cli("run", "-q", "--no-html", "--memory-limit", "100MB", code=1)


@pytest.mark.parametrize("arguments", [{}, {"key": "id"}, {"key": "weather", "time": "at"}])
def test_the_rows_that_overlap_can_be_kept(project, arguments):
    project.write("train.parquet", TRAIN_KEYED)
    project.spec({"source": "../t.parquet", "reference": "../train.parquet", "checks": [{"overlap": arguments}]})
    found = problems(project, pd.concat([TEST_KEYED, TRAIN_KEYED[:40]]), "--store-failures")
    assert dict(project.sql("SELECT id, count(*) FROM latest_failures GROUP BY id")) == dict.fromkeys(found, 40) != {}


@pytest.mark.parametrize("check", ["drift", "distribution"])
def test_a_column_that_only_the_reference_can_measure_is_named(check):
    table = TEST.drop(columns="wind").assign(cabin=[f"note {i}" for i in range(1000)])
    assert "no such number or category: wind, cabin" in against(table, TRAIN, check).notices[-1]
    assert not any("no such" in notice for notice in against(TEST, TRAIN, check).notices)
