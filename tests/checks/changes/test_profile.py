import json

import numpy as np
import pandas as pd
import pytest

from feataudit import log
from tests.checks.changes.support import flights, problems, some, start
from tests.support import assert_sql_reproduces, printed_command

THEN, NOW = flights(0), flights(1)
NEWEST = NOW.index >= 2500


def shuffled(column):
    return np.random.default_rng(0).permutation(column)


@pytest.mark.parametrize(
    ("changes", "kind", "says"),
    [
        ({"wind": NOW.wind.mask(some(0.4))}, "missing", "% missing, was 2"),
        ({"air_time": NOW.air_time * 60}, "scale", "times what it was (median 6,"),
        ({"air_time": NOW.air_time / 60}, "scale", "about 1/"),
        ({"distance": (NOW.distance * 1.609).round(1)}, "scale", "about 1.6 times"),
        ({"rain": NOW.rain * 25.4}, "scale", "median but for zeros"),
        ({"stops": NOW.stops * 10}, "scale", "about 10 times"),
        ({"wind": -NOW.wind}, "scale", "negated"),
        ({"weather": -NOW.weather}, "scale", "its links have turned round"),
        ({"air_time": NOW.air_time.mask(some(0.3), 0)}, "spike", "are now 0, was"),
        ({"distance": NOW.distance.mask(some(0.02), -1)}, "spike", "are now -1"),
        ({"weather": NOW.weather.mask(some(0.015), -999)}, "spike", "are now -999, was 0%"),
        ({"wind": NOW.wind.mask(some(0.2), 12)}, "spike", "are now 12"),
        ({"rain": 0.0}, "spike", "100% are now 0"),
        ({"cabin": NOW.cabin.mask(some(0.3), "unknown")}, "spike", "are now 'unknown'"),
        ({"air_time": NOW.air_time.mask(NEWEST, NOW.air_time * 60)}, "range", "17% are above"),
        ({"distance": NOW.distance.mask(NEWEST, NOW.distance / 100)}, "range", "are below"),
        ({"distance": NOW.distance.mask(NEWEST, -NOW.distance)}, "range", "are below -"),
        ({"rain": np.where(NOW.rain > 0, 0.25 + NOW.rain / 20, 0)}, "range", "hardly overlap the old ones"),
        ({"wind": NOW.wind + 273.15}, "range", "100% are above"),
        ({"cabin": NOW.cabin.replace("first", "FIRST")}, "levels", "'first' is gone and 'FIRST' is new"),
        ({"cabin": NOW.cabin.mask(some(0.1), NOW.cabin.str.title())}, "levels", "as 'Economy' for 'economy'"),
        ({"cabin": NOW.cabin.replace("business", "first")}, "spike", "are now 'first'"),
        ({"meal": NOW.meal.map({"Yes": 1, "No": 0})}, "levels", "are gone"),
        ({"stops": NOW.stops.replace(2, 3)}, "levels", "2 is gone and 3 is new"),
        ({"late": NOW.late.mask(some(0.6), "on time")}, "target", "are 'late', was 2"),
        ({"distance": shuffled(NOW.distance)}, "shuffled", "r with air_time is"),
        ({"late": shuffled(NOW.late)}, "shuffled", "its links have vanished"),
        ({"wind": NOW.distance, "distance": NOW.wind}, "swapped", "it now looks as wind did"),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_it_says_how_a_column_broke_and_blames_no_other(project, changes, kind, says):
    start(project, THEN)
    found = problems(project, NOW.assign(**changes), "--exclude", "baseline")
    assert found == {f"profile({name})": ("fail", kind) for name in changes}
    assert says in project.output


@pytest.mark.parametrize(
    ("table", "kind", "says"),
    [
        (NOW[:1400], "rows", "1,400 rows, was 3,000"),
        (pd.concat([NOW, NOW[:900]]), "duplicates", "23% of the rows repeat another, was 0%"),
        (pd.concat([NOW.assign(extra=0), NOW[:900].assign(extra=1)]), "duplicates", "23% of the rows"),
    ],
)
def test_it_notices_a_cut_table_and_a_join_that_fans_out(project, table, kind, says):
    start(project, THEN)
    assert problems(project, table) == {f"profile({kind})": ("fail", kind)}
    assert says in project.output
    assert "1 finding accepted" in project.cli(*printed_command(project.output, "If it is meant"), code=0)
    assert problems(project, table) == {}


@pytest.mark.parametrize(
    ("changes", "kind"),
    [({"cabin": NOW.cabin.mask(some(0.03), "premium")}, "levels"), ({"stops": NOW.stops.mask(some(0.04))}, "missing")],
)
def test_a_new_level_and_the_first_gaps_only_warn(project, changes, kind):
    start(project, THEN)
    assert problems(project, NOW.assign(**changes)) == {f"profile({next(iter(changes))})": ("warn", kind)}


@pytest.mark.parametrize(
    "table",
    [
        flights(2, 1600),
        flights(3, 30_000),
        NOW.assign(distance=(NOW.distance * 1.25).round(), wind=NOW.wind + 2),
        NOW.assign(meal=NOW.meal.mask(some(0.2), "Yes"), wind=NOW.wind.mask(some(0.05))),
        NOW.assign(stops=NOW.stops.mask(some(0.005), 3), meal=NOW.meal.mask(NOW.index < 3, "maybe")),
        NOW.astype({"wind": "f4", "stops": float, "cabin": "category"})[NOW.columns[::-1]],
    ],
    ids=["fewer rows", "more rows", "a trend", "another mix", "rare values", "other types"],
)
def test_it_stays_quiet_where_data_only_moves(project, table):
    start(project, THEN)
    assert problems(project, table) == {}


def test_more_rows_of_few_kinds_repeat_more_and_that_is_no_break(project):
    few = ["stops", "cabin", "air_time", "late"]
    start(project, THEN[few])
    assert problems(project, flights(1, 12_000)[few]) == {}


CALENDARS = {
    "month": lambda day: day.month,
    "orderMonth": lambda day: day.month,
    "yr": lambda day: day.year,
    "week_of_year": lambda day: day.isocalendar().week.to_numpy(),
    "doy": lambda day: day.day_of_year,
    "period": lambda day: day.year * 100 + day.month,
    "cohort": lambda day: day.strftime("%Y-%m"),
    "name": lambda day: day.strftime("%b"),
    "stamp": lambda day: day.astype("datetime64[s]").astype(int),
}


def window(seed, first):
    days = pd.date_range(first, pd.Timestamp(first) + pd.DateOffset(months=6), 3001)[:-1]
    return flights(seed).assign(**{name: form(days) for name, form in CALENDARS.items()})


@pytest.mark.parametrize(("then", "now"), [("2026-01", "2026-02"), ("2026-07", "2026-08"), ("2026-08", "2027-01")])
def test_a_calendar_that_moves_on_is_no_break(project, then, now):
    start(project, window(0, then), "profile", "drift", "distribution")
    assert problems(project, window(1, now)) == {}


def test_a_run_of_batches_may_move_on(project):
    start(project, THEN.assign(batch=THEN.index // 500 + 14))
    assert problems(project, NOW.assign(batch=NOW.index // 500 + 15)) == {}
    assert "taken for a calendar that has moved on: batch" in project.output


@pytest.mark.parametrize(("values", "step"), [(np.arange(3000) % 5 + 1, 1), ((1950 + 15 * THEN.weather).round(), 100)])
def test_a_rating_or_a_weight_is_no_calendar(project, values, step):
    start(project, THEN.assign(x=values))
    assert problems(project, THEN.assign(x=values + step))["profile(x)"][0] == "fail"


def test_shuffled_labels_are_found_where_every_link_is_weak(project):
    def table(seed):
        data = flights(seed, 20_000)
        score = data.weather + 1.5 * data.stops + 8 * np.random.default_rng(seed + 9).standard_normal(20_000)
        return data.assign(late=np.where(score > 0, "late", "on time"))

    start(project, table(0))
    assert problems(project, table(1)) == {}
    assert problems(project, table(1).assign(late=table(2).late)) == {"profile(late)": ("fail", "shuffled")}


def test_one_finding_names_each_way_in_which_a_column_broke(project):
    start(project, THEN)
    assert problems(project, NOW.assign(wind=100 * NOW.wind.mask(some(0.3)))) == {"profile(wind)": ("fail", "missing")}
    assert "; also scale: about" in project.output
    assert "; also scale: about" in project.cli("baseline", code=0)


def test_columns_that_are_shuffled_together_are_found(project):
    def table(data):
        return data.assign(gust=data.wind + 2 * data.weather + data.stops, chill=data.wind - data.distance / 200)

    start(project, table(THEN), target=None)
    block = table(NOW)[["distance", "air_time"]].sample(frac=1, random_state=0).reset_index(drop=True)
    found = problems(project, table(NOW).assign(**block))
    assert found["profile(distance)"] == ("fail", "shuffled")


def test_another_letter_case_is_found_among_many_levels_but_old_mess_is_not(project):
    def towns(seed, upper):
        names = pd.Series(np.random.default_rng(seed).integers(0, 120, 3000)).map("town {}".format)
        return flights(seed).assign(town=names.mask(some(upper), names.str.upper()))

    start(project, towns(0, 0.02))
    assert problems(project, towns(1, 0.02)) == {}
    assert problems(project, towns(1, 0.3)) == {"profile(town)": ("fail", "levels")}


def test_an_order_given_to_a_category_is_no_change_of_sign(project):
    def table(data):
        return data.assign(band=pd.cut(data.weather, [-9, -0.5, 0.5, 9], labels=["c", "b", "a"]).astype(str))

    start(project, table(THEN), "profile", "drift")
    assert problems(project, table(NOW).astype({"band": pd.CategoricalDtype(list("abc"), ordered=True)})) == {}


@pytest.mark.parametrize(("name", "values"), [("month", 1), ("yr", 1970), ("month", np.arange(3000) // 500 + 21)])
def test_a_calendar_can_still_break(project, name, values):
    start(project, window(0, "2026-01"))
    assert f"profile({name})" in problems(project, window(1, "2026-02").assign(**{name: values}))


def test_allow_spares_a_column(project):
    start(project, THEN, {"profile": {"allow": "air_time"}}, {"distribution": {"allow": ["air_time"]}})
    assert problems(project, NOW.assign(air_time=NOW.air_time * 60)) == {}


def test_the_numbers_reach_the_tables_and_the_rows_can_be_kept(project):
    start(project, THEN)
    table = NOW.assign(wind=NOW.wind.mask(some(0.4)), air_time=NOW.air_time.mask(some(0.3), 0))
    table = table.assign(cabin=NOW.cabin.mask(some(0.3), "it's unknown"))
    problems(project, table, "--store-failures")
    columns = ["id", "observed", "sql", "value_then", "value_now"]
    results = pd.DataFrame(project.sql(f"SELECT {', '.join(columns)} FROM latest_results"), columns=columns)
    assert_sql_reproduces(results)
    wind = results.set_index("id").loc["profile(wind)"]
    assert [wind.value_then, wind.value_now] == [THEN.wind.isna().mean(), table.wind.isna().mean()]
    kept = project.sql("SELECT count(*) FROM latest_failures WHERE id = 'profile(air_time)'")
    assert kept == [(some(0.3).sum(),)]
    compared = json.loads((project.out / "results.json").read_text())["audits"][0]["comparisons"]
    assert {row["feature"]: row["missing_now"] for row in compared} == table.isna().mean().to_dict()


@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_profiles_cost_no_scan(project, monkeypatch, method):
    def statements(*checks):
        start(project, THEN, *checks, method=method)
        seen, timed = [], log.timed
        with monkeypatch.context() as patch:
            patch.setattr(log, "timed", lambda what: (seen.append(what), timed(what))[1])
            project.cli("run", "--no-html", code=0)
        return [what for what in seen if "read_parquet" in what]

    assert statements("redundancy", "profile", "distribution", "drift") == statements("redundancy") != []


DAYS = pd.Series(pd.date_range("2026-01-01", periods=3000, freq="h"))


@pytest.mark.parametrize(
    ("days", "broken"),
    [
        ("unknown", True),
        (DAYS.astype(str).mask(some(0.3), "unknown"), True),
        (DAYS.astype(int), True),
        (DAYS + pd.Timedelta(days=200), False),
        (DAYS.astype(str), False),
    ],
    ids=["junk", "partly junk", "numbers", "later", "as text"],
)
def test_dates_must_stay_dates(project, days, broken):
    start(project, THEN.assign(day=DAYS))
    assert problems(project, NOW.assign(day=days)) == ({"profile(day)": ("fail", "levels")} if broken else {})


@pytest.mark.parametrize("share", [1, 0.1])
def test_a_hidden_level_that_changes_its_case_is_seen(project, monkeypatch, share):
    monkeypatch.setenv("CABIN", "business")
    rule = {"row_count": {"min": 1, "where": "lower(cabin) = '{{ env_var('CABIN') }}'"}}
    path, now = start(project, flights(0), "profile", rule), flights(1)
    assert problems(project, now) == {}
    changed = now.assign(cabin=now.cabin.mask(some(share) & (now.cabin == "business"), "BUSINESS"))
    assert problems(project, changed) == {"profile(cabin)": ("fail", "levels")}
    project.cli("run", code=1)
    assert "business" not in (project.all_output() + path.read_text()).lower()


def test_a_column_that_moved_as_a_whole_does_not_read_as_a_few_outliers(project):
    start(project, flights(0))
    now = flights(1)
    assert problems(project, now.assign(weather=now.weather + 5.5)) == {"profile(weather)": ("fail", "range")}
    assert project.sql("SELECT observed FROM latest_results")[0][0] > 0.99


@pytest.mark.parametrize(("broken", "sound"), [("weather", "wind"), ("wind", "weather")])
def test_a_column_that_was_overwritten_does_not_displace_the_sound_one(project, broken, sound):
    start(project, flights(0), "redundancy", "profile")
    now = flights(1)
    problems(project, now.assign(**{broken: now[sound] * 60}))
    assert project.sql("SELECT feature, kept_feature FROM latest_recommended_drops") == [(broken, sound)]
