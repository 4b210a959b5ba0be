"""The console may quote a cell in an error. No file and no annotation does."""

import pandas as pd
import pytest

import feataudit
from feataudit.text.redaction import get_marked, mark_private, redact_text, reveal_text
from tests.support import audit, on

EMAIL = "alice@example.com"
NUMBERS = [str(3 * index + 1) for index in range(40)]
ROW_COUNT = {"row_count": {"min": 1}}


def write_table(project, cells, cell=EMAIL):
    """The column `x` gets `cell` on line 7."""
    project.write("t.csv", pd.DataFrame({"y": range(len(cells)), "x": [*cells[:5], cell, *cells[6:]]}))


@pytest.fixture
def run_on_github(project, monkeypatch):
    """Return a function that runs a spec, and returns the console's text and the text of all that is published."""
    step_summary = project.write("step_summary.md", "")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(step_summary))

    def run(spec, *options, code=2):
        project.spec({"source": "../t.csv", "checks": [ROW_COUNT]} | spec)
        lines = project.cli("run", *options, code=code).splitlines()
        console = "\n".join(line for line in lines if not line.startswith("::"))
        annotations = "\n".join(line for line in lines if line.startswith("::"))
        published = "\n".join([annotations, step_summary.read_text(), project.all_output()])
        assert bool(annotations) == bool(code)
        assert not set("\ufdd0\ufdd1\ufdd2") & set(console + published)
        return console, published

    return run


@pytest.mark.parametrize(
    ("cells", "spec", "expected"),
    [
        (NUMBERS, {}, "t.csv: line 7: column 'x' looks numeric, but 1 cell cannot be read as one."),
        (["low"] * 40, {"columns": [on("x", levels=["low", "high"])]}, "t.csv: line 7: column 'x' has the value"),
        (["2026-01-02"] * 40, {"columns": [on("x", type="date")]}, "t.csv: line 7: column 'x' is declared a date"),
        (["a", "b"] * 20, {"target": {"column": "x", "positive": "zzz"}}, "no row of x has that value"),
        (NUMBERS, {"exclude": "x", "checks": [{"expression": {"sql": "x > 0"}}]}, "column 'x' looks numeric"),
    ],
)
def test_error_about_a_cell_quotes_it_on_the_console_only(project, run_on_github, engine, cells, spec, expected):
    write_table(project, cells)
    console, published = run_on_github(spec, "--engine", engine["engine"])
    assert EMAIL in console
    assert "alice" not in published
    assert expected in published


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n" + "1,2\n" * 20 + f"{EMAIL},bob\n" + "3,4\n" * 60, "line 22 has text"),
        (f"{EMAIL},1\nbob,2\ncarol,3\n", "line 1 should name the columns"),
        (f"{EMAIL},{EMAIL}\na,b\n", "columns 1 and 2"),
    ],
)
def test_error_about_a_line_quotes_it_on_the_console_only(project, run_on_github, content, expected):
    project.write("t.csv", content)
    console, published = run_on_github({})
    assert EMAIL in console
    assert "alice" not in published
    assert expected in published


def test_notice_quotes_a_cell_on_the_console_only(project, run_on_github):
    write_table(project, NUMBERS)
    console, published = run_on_github({"columns": [on("x", type="number")]}, code=0)
    assert f"1 cell such as '{EMAIL}' read as missing" in console
    assert "alice" not in published
    assert "x: 1 cell read as missing" in published


def test_engine_error_quotes_a_cell_on_the_console_only(project, run_on_github, engine):
    write_table(project, NUMBERS)
    on_spark = engine["engine"] == "spark"
    value = "to_number(x, '999')" if on_spark else "CAST(x AS INTEGER)"
    checks = [
        {"expression": {"sql": f"{value} > 0"}},
        {"aggregate": {"sql": f"max({value})", "min": 0}},
        {"row_count": {"min": 1, "where": f"{value} > 0"}},
        {"sql": {"query": f"SELECT * FROM data WHERE {value} < 0"}},
    ]
    spec = {"columns": [on("x", type="category")], "checks": checks}
    console, published = run_on_github(spec, "--engine", engine["engine"])
    assert EMAIL in console
    assert "alice" not in published
    assert project.sql("SELECT count(*) FROM results WHERE status = 'error'") == [(4,)]
    assert ("Spark raised [INVALID_FORMAT" if on_spark else "ConversionException on column 'x'") in published


def test_engine_error_about_the_statement_is_published_whole(project, run_on_github):
    write_table(project, NUMBERS, "5")
    _, published = run_on_github({"checks": [{"expression": {"sql": "no_such_function(x) > 0"}}]})
    assert "no_such_function does not exist" in published


def test_python_api_quotes_the_cell_but_writes_it_to_no_file(project):
    options = {"target_path": project.out}
    with pytest.raises(feataudit.FeatauditError, match=f"such as '{EMAIL}'. Fix"):
        audit({"x": [*NUMBERS, EMAIL]}, target=None, options=options)
    report = audit(
        {"x": ["a", "b", EMAIL]}, {"expression": {"sql": "x > 'a' AND error(x)"}}, target=None, options=options
    )
    assert "Invalid Input Error" in report.results.message[0]
    assert "Invalid Input Error" not in report._repr_html_()
    assert "alice" not in project.all_output()


def test_nested_or_truncated_span_stays_private():
    nested = f"a {mark_private(f'b {mark_private(EMAIL)} c', 'public')} d"
    assert (redact_text(nested), reveal_text(redact_text(nested))) == ("a public d", f"a b {EMAIL} c d")
    assert redact_text(f"Each: {get_marked(redact_text(nested))}") == "Each: a public d"
    assert all("@" not in redact_text(nested[:length]) for length in range(len(nested)))
    assert redact_text(mark_private(f"\ufdd1{EMAIL}\ufdd2{EMAIL}")) == ""
