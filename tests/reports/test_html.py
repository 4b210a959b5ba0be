"""The report's numbers and its size. test_browser.py has what a reader sees."""

import re

import numpy as np
import pandas as pd
import pytest

from feataudit import limits
from tests.checks.changes.support import flights, start
from tests.reports.page import chart, heatmap, place, text_of
from tests.support import messy_table, on, reference


def report(project, table, runs=1, **spec):
    project.write("t.parquet", table)
    project.spec({"source": "../t.parquet", "target": "y", "checks": [{"redundancy": {"max_abs": 0.7}}], **spec})
    for _ in range(runs):
        project.cli("run")
    page = (project.out / "report.html").read_text()
    assert "A chart is left out" not in page
    return page


def rows_in(label, x):
    if label == "missing":
        return x.isna()
    if found := re.fullmatch(r"(?:up to (\S+)|over (\S+)|(\S+) to (\S+))", label):
        top, bottom, low, high = (text and float(text.replace(",", "")) for text in found.groups())
        return (x > next((v for v in (bottom, low) if v is not None), -np.inf)) & (
            x <= next((v for v in (top, high) if v is not None), np.inf)
        )
    return x == (label.strip("'") if label.startswith("'") else float(label))


def percent(cell):
    return 0.05 if cell == "under 0.1%" else float(cell.rstrip("%"))


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
@pytest.mark.parametrize("seed", range(3))
def test_every_heatmap_cell_is_right_to_its_last_digit(project, seed, method):
    table = messy_table(500 + seed, rows=150, columns=10)
    cells = heatmap(report(project, table, checks=[{"redundancy": {"max_abs": 0.7, "method": method}}]))
    size = len({name for pair in cells for name in pair})
    assert len(cells) == size * (size - 1) / 2 > 10
    for (a, b), shown in cells.items():
        r, _, n = reference(table[a], table[b], method)
        digits = shown.rstrip("!")
        assert (
            np.isnan(r) if shown == "n/a" else abs(float(digits) - r) <= 0.5 / 10 ** len(digits.split(".")[1]) + 1e-12
        )
        assert shown.endswith("!") == (abs(r) > 0.7 and n >= 10)


def test_a_cell_that_would_cost_too_much_has_no_number(project):
    random = np.random.default_rng(0)
    base = random.standard_normal((6, 60_000))
    table = pd.DataFrame({f"x{i}": base[i // 2] + random.standard_normal(60_000) / 9 for i in range(12)})
    table = table.mask(random.random(table.shape) < 0.3).assign(y=base[0])
    page = report(project, table)
    shown = {pair: cell for pair, cell in heatmap(page).items() if cell}
    assert 6 == sum(cell.endswith("!") for cell in shown.values()) < len(shown) < 66
    assert "A cell with no number" in page
    for (a, b), cell in shown.items():
        assert float(cell.rstrip("!")) == pytest.approx(reference(table[a], table[b], "spearman")[0], abs=0.005)


def test_related_features_stand_side_by_side(project):
    a, b, *noise = np.random.default_rng(0).standard_normal((6, 200))
    table = pd.DataFrame({"a1": a, "b1": b, "a2": a + noise[0], "b2": b + noise[1] / 2, "y": a + 1.1 * b})
    assert "".join(name[0] for name in dict.fromkeys(a for a, _ in heatmap(report(project, table)))) in ("abb", "baa")


@pytest.mark.parametrize("then", [None, "baseline", "compared", "reference"])
@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_a_distribution_and_the_target_along_it_are_those_of_pandas(project, then, method):
    before, now = (flights(seed, 900).assign(y=lambda t: t.weather * 3 + 20) for seed in (0, 1))
    spec = {"method": method, "checks": ["redundancy", *(["profile"] if then in ("compared", "reference") else [])]}
    if then == "reference":
        spec["reference"] = str(project.write("before.parquet", before))
    elif then:
        start(project, before, *spec["checks"], target="y", method=method)
    page = report(project, now, **spec)
    for name in now.columns.drop("y"):
        header, *rows = chart(page, name).items()
        assert header[1] == ([then.replace("compared", "baseline").title(), "Now"] if then else ["Rows"]) + ["Mean y"]
        assert sum(rows_in(label, now[name]).sum() for label, _ in rows) == len(now)
        for label, (*shares, mean) in rows:
            for share, table in zip(shares[::-1], (now, before), strict=False):
                assert percent(share) == pytest.approx(100 * rows_in(label, table[name]).mean(), abs=0.51)
            inside = now.y[rows_in(label, now[name])]
            assert float(mean) == pytest.approx(inside.mean(), abs=0.051) if len(inside) >= 10 else mean == ""


@pytest.mark.parametrize(("target", "level"), [("late", "on time"), ("cabin", "economy")])
def test_a_target_of_classes_gives_the_share_of_one(project, target, level):
    table = flights(0)
    found = chart(report(project, table, target=target), "stops")
    assert found["Value"][-1] == f"{target}: share of '{level}'"
    assert float(found["1"][-1]) == pytest.approx((table[target] == level)[table.stops == 1].mean(), abs=0.001)


def test_a_large_table_is_drawn_from_a_sample_that_it_names(project):
    table = flights(0, 50_000).assign(y=lambda t: t.weather).sort_values("y")
    page = report(project, table)
    assert "a sample of 10,000 rows" in page
    for label, (share, _) in list(chart(page, "wind").items())[1:]:
        assert percent(share) == pytest.approx(100 * rows_in(label, table.wind).mean(), abs=2)


def test_no_chart_names_a_rare_value_or_gives_a_few_rows_their_mean(project):
    table = flights(0, 500).assign(y=lambda t: t.weather)
    table.loc[:8, ["cabin", "stops", "y"]] = "ceo@example.org", 77, 1234.5
    page = report(project, table)
    assert "ceo@" not in page
    assert chart(page, "cabin")["any other"] == chart(page, "stops")["any other"] == ["1.8%", ""]


@pytest.mark.parametrize("seed", range(12))
def test_awkward_columns_are_drawn(project, seed):
    table = messy_table(seed)
    page = report(project, table, runs=2, method=["pearson", "spearman"][seed % 2])
    for name in table:
        labels = list(chart(page, name).items())[1:]
        assert sum(percent(cells[0]) for _, cells in labels) == pytest.approx(100, abs=4)


def test_the_levels_of_an_ordinal_keep_their_order(project):
    levels = ["economy", "business", "first"]
    page = report(project, flights(0), target="late", columns=[on("cabin", levels=levels)])
    assert list(chart(page, "cabin"))[1:] == [f"'{level}'" for level in levels]


def test_a_problem_draws_then_against_now(project):
    now = flights(1)
    start(project, flights(0), "profile")
    project.write("t.parquet", now.assign(cabin=now.cabin.replace("first", "<b>1st"), air_time=now.air_time * 60))
    project.cli("run", code=1)
    cards = re.findall(r"(?s)<article .*?</article>", (project.out / "report.html").read_text())
    air_time, cabin = (" ".join(text_of(card.replace("<t", " <t")).split()) for card in cards)
    assert re.search(r"'<b>1st' 0% [45].\d% .*'first' [45].\d% 0%", cabin)
    assert re.search(r"over \d+ [\d.]+% 100%", air_time)


def test_a_thousand_features_each_have_a_place_in_a_small_file(project):
    random = np.random.default_rng(0)
    copies = random.standard_normal((300, 250)).repeat(4, axis=1) + random.standard_normal((300, 1000)) / 9
    table = pd.DataFrame(copies).add_prefix("customer_spend_rolling_")
    page = report(project, table.assign(y=copies[:, 0]), runs=2, columns=[on("customer_*", "not_null", "not_constant")])
    assert len(page.encode()) < 3_000_000
    assert page.count("class=place") == 1001
    assert page.count("<table class=bins>") == limits.CHARTS
    last = text_of(place(page, "customer_spend_rolling_999"))
    assert all(f"customer_spend_rolling_{i} new:" in last for i in (996, 997, 998))
    assert set(re.findall(r'href="#([^"]+)', page)) <= set(re.findall(r" id=([\w-]+)", page))


def test_lists_past_the_limit_say_so(project):
    table = pd.DataFrame({f"c{i}": np.arange(12) for i in range(100)}).assign(y=np.arange(12) % 5)
    page = report(project, table)
    assert f"{4950 - limits.ENTRIES_SHOWN:,} more: see results.duckdb" in page
    assert "79 more: see results.duckdb" in place(page, "c0")
    assert "Marks 780 of 4,950 pairs" in page


def test_a_level_that_the_baseline_did_not_list_is_not_said_to_have_been_absent(project):
    before, now = flights(0, 1000), flights(1, 1000)
    before.loc[:7, "cabin"], now.loc[:19, "cabin"] = "crew", "crew"
    start(project, before, "profile")
    assert chart(report(project, now, target={"column": "late", "positive": "late"}), "cabin")["'crew'"][:2] == [
        "≤ 0.8%",
        "2%",
    ]


def test_no_output_gives_the_target_of_a_segment_of_one_or_two_rows(project):
    table = flights(0, 500).assign(y=lambda t: t.weather)
    table.loc[:4, ["cabin", "distance", "y"]] = "crew", 1e6, np.nan
    table.loc[0, "y"] = 54321
    trend = on("distance", {"target_trend": {"bins": [0, 700, 1e5, 1e7], "direction": "decreasing"}})
    report(project, table, segments={"s": {"column": "cabin"}}, columns=[trend])
    assert project.sql("SELECT status FROM latest_results WHERE check_type = 'target_trend'") == [("fail",)]
    assert not re.search(r"54,?321\b(?!\.\d*[1-9])", project.cli("run", code=1) + project.all_output())
