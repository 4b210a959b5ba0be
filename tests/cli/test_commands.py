import os
import pty
import shlex
import subprocess
import sys

import pandas as pd
import pytest

import feataudit
from feataudit import FeatauditError
from tests.support import COMMAND, HOUSES, ROOT, on


@pytest.fixture
def two(houses):
    weak = {"correlation": {"strength": "weak", "severity": "warn", "tags": "soft"}}
    columns = [on("sq_footage", "not_null", weak), on("num_bedrooms", {"unique": {"name": "one_each"}}, "not_null")]
    houses.spec({"source": "../houses.csv", "target": "sale_price", "tags": ["nightly"], "columns": columns}, "rows")
    return houses


@pytest.mark.parametrize(
    ("arguments", "count", "code"),
    [
        ([], 5, 1),
        (["-s", "not_null"], 2, 0),
        (["-s", "houses"], 1, 1),
        (["-s", "sq_footage"], 2, 0),
        (["-s", "tag:soft one_each"], 2, 1),
        (["-s", "tag:nightly,not_*"], 2, 0),
        (["-s", "rows.not_null(num_bedrooms)", "-s", "correlation"], 2, 0),
        (["-s", "not_null(sq_footage) redundancy"], 2, 1),
        (["-s", "not_null(*),tag:nightly 'one_each'"], 3, 1),
        (["audits/r*.yml"], 4, 1),
        (["--exclude", "redundancy unique"], 3, 0),
        (["audits/rows.yml", "--exclude", "num_bedrooms"], 2, 0),
    ],
)
def test_select_and_exclude(two, arguments, count, code):
    listed = [line.split()[0] for line in two.cli("ls", *arguments, code=0).splitlines()]
    two.cli("test", *arguments, code=code)
    assert sorted(listed) == [
        id for (id,) in two.sql("SELECT DISTINCT audit || '.' || check_id FROM results ORDER BY 1")
    ]
    assert len(listed) == count


@pytest.mark.parametrize(
    "arguments", [["-s", "not_null nul"], ["--exclude", "*"], ["nowhere.yml"], ["target"], ["--memory-limit", "lots"]]
)
def test_running_nothing_is_an_error(two, arguments):
    two.cli("run", *arguments, code=2)
    assert two.junit().errors == 1


def test_a_run_in_which_every_check_is_skipped_is_an_error(houses):
    checks = ["not_null", {"stable_correlation": {"by": "size"}}]
    segments = {"size": {"column": "sq_footage", "quantiles": 4}}
    spec = {"source": "../houses.csv", "target": "sale_price", "segments": segments}
    path = houses.spec(spec | {"columns": [on("sq_footage", *checks)]}, "houses")
    houses.cli("run", code=0)
    assert "nothing was judged" in houses.cli("run", "-q", "-s", "stable_correlation", code=2)
    assert (houses.junit().errors, feataudit.run(path, select="stable_correlation").ok) == (1, False)


@pytest.mark.parametrize("places", [[], ["--target-path", "out"], ["--junit=out/junit.xml"]], ids=str)
@pytest.mark.parametrize("mistake", [["run", "--selct", "x"], ["test", "--threads", "many"], ["-q", "run"]], ids=str)
def test_a_mistyped_option_leaves_no_green_file(houses, places, mistake):
    houses.cli("baseline", code=0)
    houses.cli("run", *places, code=0)
    houses.cli(*mistake, *places, code=2)
    houses.out = houses.folder / "out" if places else houses.out
    assert (houses.junit().errors, (houses.out / "results.json").exists()) == (1, False)


@pytest.mark.parametrize("redirect", [">&-", ">&- 2>&-", ">/dev/full"])
def test_an_output_that_is_closed_or_full_does_not_change_the_verdict(houses, redirect):
    houses.cli("baseline", code=0)
    done = subprocess.run(f"GITHUB_ACTIONS=true {shlex.join(COMMAND)} run {redirect}", shell=True, capture_output=True)
    assert (done.returncode, done.stderr, houses.junit().tests, houses.junit().errors) == (0, b"", 21, 0)


def test_a_step_summary_that_cannot_be_written_leaves_no_green_file(houses, monkeypatch):
    houses.cli("baseline", code=0)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "no/such/folder.md")
    assert "no/such/folder.md" in houses.cli("run", code=2)
    assert houses.junit().errors == 1


def test_annotations_are_utf_8_whatever_the_console_is(project):
    project.write("t.csv", "温度,y\n,1\n2,2\n")
    project.spec({"source": "../t.csv", "columns": [on("温度", "not_null")]})
    environment = os.environ | {"GITHUB_ACTIONS": "true", "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, "run"], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
    assert "title=a%3A not_null(温度)::1 of 2 rows missing".encode() in done.stdout


def test_on_windows_a_star_in_a_selector_is_not_expanded(houses):
    """click takes any argument for a pattern of files there."""
    windows = "import click.core, os, types; click.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'})"
    command = [sys.executable, "-c", f"{windows}; from feataudit.cli import main; main()", "ls", "-s", "h*"]
    assert subprocess.check_output(command, text=True) == "houses.redundancy\n"


@pytest.mark.parametrize("drawing", ["feataudit.measure.charts.heatmap", "feataudit.reports.html.figures.pair_plot"])
def test_the_verdicts_stand_when_a_chart_fails(houses, monkeypatch, drawing):
    def fail(*_):
        raise FeatauditError("no ink.")

    monkeypatch.setattr(drawing, fail)
    houses.cli("run", code=1)
    assert (houses.junit().failures, houses.junit().errors) == (21, 0)
    assert "no ink." in (houses.out / "report.html").read_text()


def test_no_audits_folder_points_to_init(project):
    assert "feataudit init" in project.cli("run", code=2)


def test_warn_error_and_fail_fast(two):
    two.cli("run", "-s", "correlation", "--warn-error", code=1)
    assert "FAIL=21 ERROR=0 SKIP=4" in two.cli("run", "-x", code=1)
    assert "PASS=1 WARN=1 FAIL=1 ERROR=0 SKIP=1" in two.cli("run", "-x", "audits/rows.yml", code=1)


def test_selecting_checks_does_not_change_the_advice(houses):
    houses.spec("source: ../houses.csv\ntarget: sale_price\nchecks: [redundancy, row_count: {min: 1}]\n", "houses")
    houses.cli("run", "-s", "row_count", code=0)
    selected = houses.sql((houses.out / "selected" / "houses.sql").read_text())
    assert selected == list(
        pd.read_csv(HOUSES)[["sale_price", "sq_footage", "nearest_school_km"]].itertuples(index=False)
    )


def test_outputs_go_where_they_are_told(houses):
    houses.cli("run", "--target-path", "out", "--db", "kept/r.duckdb", "--junit", "j.xml", "--no-html", code=1)
    written = {str(path.relative_to(houses.folder)) for path in houses.folder.rglob("*.*")} - {
        "houses.csv",
        "audits/houses.yml",
    }
    assert written == {
        "out/results.json",
        "out/summary.md",
        "out/compiled/houses.sql",
        "out/selected/houses.sql",
        "kept/r.duckdb",
        "j.xml",
    }


def test_history_shows_what_moved(houses):
    houses.cli("history", code=2)
    houses.cli("run", code=1)
    houses.write("houses.csv", pd.read_csv(HOUSES).assign(nearest_school_km=lambda t: -t.nearest_school_km))
    houses.cli("baseline", code=0)
    houses.cli("run", code=0)
    lines = [line.split() for line in houses.cli("history", code=0).splitlines()]
    assert ["redundancy", "FAIL", "PASS"] in lines
    assert lines[lines.index(["feature", "#1", "#2", "change"]) + 1] == [
        "nearest_school_km",
        "-0.804",
        "+0.804",
        "+1.608",
    ]
    assert "dist_city_km" not in houses.cli("history", "houses", "--feature", "sq_footage", "-n", 1, code=0)
    assert "Did you mean 'houses'" in houses.cli("history", "house", code=2)


def test_output_is_plain_when_piped_and_coloured_on_a_terminal(houses):
    assert "\x1b" not in houses.start("run").communicate()[0]
    master, slave = pty.openpty()
    with subprocess.Popen([*COMMAND, "run", "-q"], stdout=slave):
        assert b"\x1b[31m" in os.read(master, 4096)
        os.close(master)
    os.close(slave)


def test_a_closed_pipe_does_not_change_the_verdict(houses):
    with houses.start("run") as run:
        run.stdout.close()
    assert (run.returncode, houses.junit().failures) == (1, 21)


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [("--help", "numpy duckdb pydantic"), ("run", "pandas scipy.stats sklearn pyspark")]
)
def test_heavy_libraries_are_imported_only_where_needed(houses, arguments, unwanted):
    log = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], arguments], capture_output=True, text=True
    ).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & set(unwanted.split())


@pytest.mark.full
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_runs_outside_the_checkout(houses, tmp_path, way):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    tools, source = tmp_path / "env" / "bin", f"git+file://{ROOT}"
    if way == "wheel":
        subprocess.run([tools / "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    subprocess.run([tools / "pip", "install", "--quiet", "--no-compile", source], check=True)
    assert subprocess.run([tools / "feataudit", "run"], capture_output=True).returncode == 1
    assert houses.junit().failures == 21
    assert "<style>:root" in (houses.out / "report.html").read_text()
