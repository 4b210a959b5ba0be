import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from feataudit import limits
from feataudit.reports import github, junit, markdown
from feataudit.results import AuditResult, Result, Run
from tests.support import AWKWARD, on


@pytest.fixture
def hostile(project):
    names = [*AWKWARD, "line\n::warning::y", "##[error]z", "@team [x](y) \\|"]
    project.write("t.parquet", pd.DataFrame({name: np.arange(12) for name in names}))
    warned = on(names[5], {"not_constant": {}}, {"accepted_range": {"max": 0, "severity": "warn"}})
    project.spec(
        {
            "name": "../up & <down>",
            "source": "../t.parquet",
            "target": names[0],
            "columns": [warned],
            "checks": ["redundancy"],
        }
    )
    return project


def test_junit_has_the_shape_that_ci_servers_read(hostile):
    hostile.cli("run", code=1)
    root = ElementTree.parse(hostile.out / "junit.xml").getroot()
    (suite,) = root
    assert set(root.attrib) == {"name", "tests", "failures", "errors", "time"}
    assert set(suite.attrib) == {"name", "tests", "failures", "errors", "skipped", "time", "file"}
    assert all(set(case.attrib) == {"classname", "name", "time"} for case in suite)
    assert all(re.fullmatch(r"\d+\.\d{3}", node.get("time")) for node in (root, suite, *suite))
    assert len({case.get("name") for case in suite}) == len(suite) == int(suite.get("tests")) == 2 + 66
    assert suite.find("*/skipped").get("message").startswith("WARN: ")
    assert any("esc\\x1b[31m" in case.get("name") for case in suite)
    assert all(failure.text.startswith(failure.get("message") + "\n") for failure in suite.iter("failure"))


def test_names_stay_text_in_the_terminal_and_in_paths(hostile):
    output = (
        hostile.cli("run", code=1)
        + hostile.cli("baseline", code=0)
        + hostile.cli("history", code=0)
        + hostile.cli("ls", code=0)
    )
    assert not re.search(r"\x1b|^\s*::|##\[", output, re.MULTILINE)
    (selected,) = (hostile.out / "selected").iterdir()
    assert len(hostile.sql(selected.read_text())[0]) == 2
    assert len(hostile.sql((hostile.out / "compiled" / selected.name).read_text())) == 1


def test_github_gets_annotations_on_the_line_and_a_summary(hostile, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := hostile.write("summary.md", "earlier\n")))
    error, warning = (line for line in hostile.cli("run", code=1).splitlines() if line.lstrip().startswith("::"))
    assert re.fullmatch(r"::error file=audits/a.yml,line=1,title=[^:,]+::66 new pairs.*%0AOr accept these.*", error)
    assert warning.startswith("::warning file=audits/a.yml,")
    assert summary.read_text() == "earlier\n" + (hostile.out / "summary.md").read_text()


def test_names_stay_text_in_the_summary(hostile):
    from markdown_it import MarkdownIt

    for _ in range(2):  # the second has what changed
        hostile.cli("run", code=1)
        html = MarkdownIt("commonmark").enable("table").render((hostile.out / "summary.md").read_text())
        assert "&lt;/script&gt;" in html
        tags = {"p", "h2", "h3", "code", "ul", "li", "strong", "br", "details", "summary"}
        assert set(re.findall(r"<(\w+)", html)) <= tags
        assert not re.search(r"@team|\[x\]", re.sub(r"<code>.*?</code>", "", html))
        hostile.write("t.parquet", pd.read_parquet("t.parquet").rename(columns={"select": "@team <i>"}))


def test_huge_runs_stay_within_the_servers_limits():
    def results(check):
        return [
            Result(f"c{check}({i})", "t", status="fail", message="é" * 3000, check_id=f"c{check}") for i in range(600)
        ]

    run = Run([AuditResult(f"a{i}", "f", results=results(i)) for i in range(30)])
    text = junit.render(run)
    assert len(text.encode()) < 30_000_000
    assert text.count("(the rest)") == 30
    lines = list(github.annotations(run))
    assert (len(lines), "17,991 more problems" in lines[-1]) == (10, True)
    for audit in run.audits:
        for result in audit.results:
            result.message = "\n".join(["é" * 1000] * 3)
    summary = markdown.render(run)
    assert 15_000 < len(summary.encode()) <= 30_000
    assert summary.endswith("see report.html.\n")


def test_long_lists_are_cut_but_the_table_holds_them_all(project):
    project.write("t.parquet", pd.DataFrame({f"c{i}": np.arange(12) for i in range(41)}))
    project.spec({"source": "../t.parquet", "target": "c0", "checks": ["redundancy"]})
    output = project.cli("run", code=1)
    assert len(output.splitlines()) < 100
    assert "and 20 more in latest_features" in output
    assert (project.junit().tests, project.sql("SELECT count(*) FROM latest_results")) == (
        limits.FINDINGS_SHOWN + 1,
        [(780,)],
    )


def test_json_and_the_tables_agree_and_latest_follows_each_audit(houses):
    houses.spec({"source": "../houses.csv", "checks": [{"row_count": {"min": 1}}]}, "rows")
    houses.cli("run", code=1)
    document = json.loads((houses.out / "results.json").read_text())
    assert (document["exit_code"], document["totals"]["fail"]) == (1, 21)
    for table in ("results", "correlations", "features", "recommended_drops"):
        stored = houses.sql(f"SELECT * EXCLUDE (run_id, audit) FROM {table} WHERE audit = 'houses'")
        assert stored == [tuple(row.values()) for row in document["audits"][0][table]]

    houses.spec({"name": "renamed", "source": "../houses.csv", "checks": [{"row_count": {"max": 1}}]}, "rows")
    houses.cli("run", "audits/rows.yml", code=1)
    assert houses.sql("SELECT audit, run_number FROM latest_runs ORDER BY 1") == [("houses", 1), ("renamed", 2)]


def test_the_fingerprint_follows_the_data(houses):
    table = pd.read_csv("houses.csv")
    for data in (table, table[::-1], table.assign(crime_rate_score=table.crime_rate_score + 1)):
        houses.write("houses.csv", data)
        houses.cli("run", code=1)
    first, reordered, changed = houses.sql("SELECT data_fingerprint FROM runs ORDER BY run_number")
    assert first == reordered != changed
