"""What a reviewer sees in Chromium, on a phone and a desktop, in light and dark. Every page must also pass axe."""

import contextlib
import functools
import re
import shutil

import pandas as pd
import pytest

from tests.reports import scenes
from tests.support import ROOT, Project, real

pytestmark = pytest.mark.full
AXE = ROOT / ".venv-tools" / "node_modules" / "axe-core" / "axe.min.js"
JENKINS = "default-src 'none'; img-src 'self'; style-src 'self'"
OPEN_ALL = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def build(scene):
        project = Project(tmp_path_factory.mktemp(scene.__name__))
        with contextlib.chdir(project.folder):
            scene(project)
        return project.out / "report.html"

    return build


@pytest.fixture(params=[(390, "light"), (390, "dark"), (1280, "light"), (1280, "dark")], ids=str)
def visit(request, browser, built):
    width, scheme = request.param
    page, requests = browser.new_page(viewport={"width": width, "height": 720}, color_scheme=scheme), []
    page.set_default_timeout(10_000)
    page.on("request", lambda sent: requests.append(sent.url))

    def go(scene):
        page.goto(built(scene).as_uri())
        return page

    yield go
    assert len(requests) == 1
    assert "A chart is left out" not in page.content()
    if page.locator(".place").count() < 50:  # axe would take a minute over more
        page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert faults(page) == []
    page.close()


def faults(page):
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(fault["id"], fault["nodes"][0]["html"], fault["nodes"][0]["failureSummary"]) for fault in found]


def is_on_screen(element):
    box = element.bounding_box()
    return element.is_visible() and 0 <= box["y"] <= 720 - box["height"]


def test_axe_finds_a_fault_where_there_is_one(browser, built):
    page = browser.new_page()
    page.set_content(built(scenes.partial).read_text().replace("--soft: #535d6b", "--soft: #bbb"))
    assert [fault[0] for fault in faults(page)] == ["color-contrast"]


def test_ten_windows_and_a_leak_are_two_problems_with_the_leak_first(visit):
    page = visit(scenes.windows_and_a_leak)
    leak, family = page.locator(".problem").all()
    assert page.locator(".tally").inner_text() == "2 problems, from 56 findings"
    assert "leakage(refund)" in leak.locator("h3").inner_text()
    assert all(map(is_on_screen, [leak.locator(".remedy").first, *page.locator(".index li").all()]))
    assert "Keep weather. Drop weather_" in family.inner_text()
    family.get_by_text("55 findings").click()
    assert family.locator(".finding:visible").count() == 55


def test_a_later_audits_failure_is_on_the_first_screen(visit):
    first, *others = visit(scenes.two_audits).locator(".problem").all()
    assert (first.locator("h3").inner_text(), len(others)) == ("fail b · row_count", 5)
    assert is_on_screen(first.locator(".message"))


def test_a_link_leads_to_the_one_place_of_a_feature(visit):
    page = visit(scenes.ansur)
    page.locator(".problem").get_by_role("link", name="axillaheight").click()
    place = page.locator(".place:target")
    whole = place.locator("..")
    assert is_on_screen(whole.locator("summary"))
    text = whole.inner_text()
    table = pd.read_csv(real("ansur_male.csv"), encoding="latin-1")
    r = table.select_dtypes("number").corrwith(table.axillaheight).drop("axillaheight")
    assert f"r +{table.axillaheight.corr(table.Weightlbs, method='spearman'):.3f}" in text
    assert re.search(r"Drop axillaheight and keep \w+, which is closer to Weightlbs", text)
    for name, value in r[r > 0.9].items():
        assert re.search(rf"{name} (new|accepted): Pearson r = \+{value:.3f}", text)
    assert text.count("(sizes go together)") == (r > 0.9).sum() - 1
    assert place.locator(".bins thead th").all_inner_texts() == ["Value", "Baseline", "Now", "Mean Weightlbs"]


def test_the_heatmap_marks_every_pair_over_the_limit(visit):
    section = visit(scenes.ansur).locator(".pairs")
    assert "Pearson, limit 0.9." in section.inner_text()
    new, accepted = section.locator("td.new"), section.locator("td.accepted")
    assert (new.count(), accepted.count()) == (9, 88)
    outlines = [cells.first.evaluate("cell => getComputedStyle(cell).outline") for cells in (new, accepted)]
    assert outlines[0] != outlines[1]
    assert {".898", ".903✓"} <= set(section.locator("td").all_text_contents())


def test_what_changed_since_the_last_run(visit):
    page = visit(scenes.changed)
    lists = {
        item.locator("dt").inner_text(): item.locator("dd").inner_text() for item in page.locator(".changes dl").all()
    }
    assert (lists["Features added"], lists["Features removed"]) == ("gust", "meal")
    assert re.fullmatch(r"fuel \(0\.7\d+, was -?0\.0\d+\)", lists["Links to the target"])
    assert re.fullmatch(r"fuel: \S+ in run 2, \+0\.7\d+ in run 3", page.locator(".trend").inner_text())
    assert re.search(r"3\s+20\d\d-\d\d-\d\d \d\d:\d\d\s+1,200\s+Passed", page.locator(".runs").inner_text())


def test_a_narrowed_run_after_a_red_one_is_partial(visit):
    page = visit(scenes.partial)
    assert (page.title(), page.locator("h1").inner_text()) == ("feataudit: Partial", "Partial")
    assert is_on_screen(page.get_by_text("Red when last run in full: a (run 1)."))
    assert page.locator(".runs .badge").all_inner_texts() == ["Partial", "Failed"]
    colours = [
        page.locator(of).first.evaluate("e => getComputedStyle(e).color")
        for of in ("h1", ".runs .badge", ".badge.pass")
    ]
    assert colours[0] == colours[1] != colours[2]


def test_a_trend_is_a_chart_and_all_sixty_segments_are_there(visit):
    page = visit(scenes.trend_and_segments)
    widths = [bar.bounding_box()["width"] for bar in page.locator(".problem .bar i").all()]
    rows = scenes.NOW
    means = (rows.late == "late").groupby(pd.cut(rows.weather, [-9, -1, 0, 1, 9]), observed=True).mean()
    assert [width / widths[-1] for width in widths] == pytest.approx(list(means / means.iloc[-1]), abs=0.02)
    assert page.locator(".problem .against").count() == 3
    assert page.locator(".columns i:visible").count() == 60
    page.get_by_text("All 60 segments").click()
    labels = page.locator("details[open] .segments tbody th:visible").all_inner_texts()
    assert (len(labels), labels[0], labels[-1]) == (60, "2021-01", "2025-12")


def test_with_no_target_there_is_still_a_row_for_each_feature(visit):
    page = visit(scenes.no_target)
    rows = [" ".join(text.split()) for text in page.locator(".features summary:visible").all_inner_texts()]
    assert len(rows) == len(scenes.NOW.columns) + 1
    assert f"wind number {scenes.NOW.wind.isna().sum()} missing review there is no target to judge it by" in rows
    assert "miles fail number 0 missing drop redundant with distance (+1.000)" in rows


def test_a_phone_or_a_keyboard_gets_all_the_content(visit):
    page = visit(scenes.long_names)
    assert page.locator("[title]").count() == 0
    page.locator("nav a").press("Enter")
    for key in ("Tab", "Tab", "Enter"):  # past the target, to the first feature
        page.keyboard.press(key)
    assert re.search(
        r"Spearman\s+\S+ on 1,200 rows.*\sp\s+\S+, adjusted", page.locator(".place:visible").inner_text(), re.S
    )

    page.evaluate(OPEN_ALL)
    assert sorted(page.locator(".heatmap a").all_inner_texts()) == scenes.LONG
    hidden = """[...document.querySelectorAll('main *')].filter(e =>
        e.textContent.trim() && !e.closest('.index small, .unseen') && (!e.checkVisibility() ||
        (e.scrollWidth > e.clientWidth + 1 && getComputedStyle(e).overflowX != 'visible' && e.tabIndex < 0))
    ).map(e => e.outerHTML)"""
    assert page.evaluate(hidden) == []


def test_names_stay_text_even_without_the_content_policy(browser, built):
    page, requests = browser.new_page(), []
    page.on("request", lambda sent: requests.append(sent.url))
    page.set_content(re.sub(r"<meta http-equiv[^>]+>", "", built(scenes.hostile).read_text()))
    assert (page.title(), requests) == ("feataudit: Failed", [])
    assert page.locator("img, script, iframe, object, [onerror], [src]").count() == 0
    assert (
        scenes.HOSTILE
        in page.locator(".features summary b").all_inner_texts()[1] + page.locator(".changes").inner_text()
    )
    assert not re.search(r"url\(|@import", page.locator("style").text_content())


def test_under_the_policy_of_jenkins_it_is_plain_but_whole(browser, built):
    page = browser.new_page()
    page.set_content(re.sub(r"default-src[^\"]+", JENKINS, built(scenes.windows_and_a_leak).read_text()))
    assert page.locator("h1").evaluate("e => getComputedStyle(e).color") == "rgb(0, 0, 0)"
    assert re.search(r"(?s)leakage\(refund\).*Keep weather\..*weather_9d.*\.9\d\d!", page.locator("main").inner_text())
    assert all(svg.bounding_box()["width"] <= 200 for svg in page.locator("svg").all())


def test_a_link_in_a_notebook_stays_inside_the_frame(browser):
    import feataudit

    report = feataudit.run({"checks": ["redundancy"]}, scenes.NOW.assign(miles=scenes.NOW.distance))
    page = browser.new_page()
    page.route(
        "http://notebook.test/", lambda route: route.fulfill(body=report._repr_html_(), content_type="text/html")
    )
    page.goto("http://notebook.test/")
    frame = page.frame_locator("iframe")
    frame.locator(".problem").get_by_role("link", name="miles").click()
    assert "Drop miles" in frame.locator(".place:target").inner_text()
