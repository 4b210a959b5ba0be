"""Kills, rivals, locks, full disks and mangled input lose no run and leave nothing green."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import pytest

from feataudit import limits
from feataudit.history.schema import SCHEMA
from tests.support import HOUSES, ROOT

# A real run, which announces a step of its write and then waits there to be killed.
PAUSED = """
import sys, time
from feataudit import cli
from feataudit.history import store
from feataudit import disk
module, name, nth = globals()[sys.argv[1]], sys.argv[2], int(sys.argv[3])
real, calls = getattr(module, name), []
def paused(*arguments, **options):
    result = real(*arguments, **options)
    calls.append(1)
    if len(calls) == nth:
        print("paused", flush=True)
        time.sleep(60)
    return result
setattr(module, name, paused)
cli.cli(["run", "-q"])
"""


def whole_runs(project, results_each=21):
    counts = project.sql("SELECT count(id) FROM runs FULL JOIN results USING (run_id) GROUP BY run_id")
    assert set(counts) == {(results_each,)}
    return len(counts)


def assert_nothing_green(project):
    assert project.junit().errors == 1
    assert (
        not (project.out / "results.json").exists()
        or json.loads((project.out / "results.json").read_text())["exit_code"]
    )


@pytest.mark.parametrize(
    ("step", "stored"),
    [("store _insert 1", 1), ("store _insert 4", 1), ("store _store 1", 2), ("disk temporary_beside 3", 1)],
)
def test_a_kill_during_the_write(houses, step, stored):
    houses.cli("baseline", code=0)
    houses.cli("run", code=0)
    with subprocess.Popen([sys.executable, "-c", PAUSED, *step.split()], stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "paused\n"
        run.kill()
    assert_nothing_green(houses)
    assert not (houses.out / "report.html").exists()
    assert whole_runs(houses) == stored
    houses.cli("run", code=0)
    assert whole_runs(houses) == stored + 1


def test_a_kill_while_the_first_results_file_is_made(houses):
    with subprocess.Popen(
        [sys.executable, "-c", PAUSED, "store", "_insert", "2"], stdout=subprocess.PIPE, text=True
    ) as run:
        run.stdout.readline()
        run.kill()
    houses.cli("run", code=1)
    assert (whole_runs(houses), list(houses.out.glob(".*"))) == (1, [])


def test_kills_at_unplanned_moments_of_the_write(houses):
    houses.cli("run", code=1)
    for delay in (0, 0.02, 0.04, 0.06, 0.09, 0.13):
        stored = whole_runs(houses)
        with houses.start("run") as run:
            next(line for line in run.stdout if "Shortlist" in line)  # printed just before the write
            time.sleep(delay)
            run.kill()
        assert whole_runs(houses) in (stored, stored + 1)
        assert houses.junit().errors or houses.junit().failures


@pytest.mark.parametrize("earlier", [0, 1])
def test_four_runs_at_once(houses, earlier):
    for _ in range(earlier):
        houses.cli("run", code=1)
    runs = [houses.start("run", "-q") for _ in range(4)]
    assert [(run.communicate()[0].count("ERROR=0"), run.returncode) for run in runs] == [(1, 1)] * 4
    assert whole_runs(houses) == houses.sql("SELECT count(DISTINCT run_number) FROM runs")[0][0] == 4 + earlier
    assert houses.junit().failures == 21


def test_a_results_file_held_open(houses, monkeypatch):
    houses.cli("baseline", code=0)
    houses.cli("run", code=0)
    hold = (
        "import duckdb, time; c = duckdb.connect('target/feataudit/results.duckdb'); print(flush=True); "
        "input(); time.sleep(0.5)"
    )
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with monkeypatch.context() as patch:
            patch.setattr(limits, "LOCK_WAIT_SECONDS", 0.2)
            assert "locked by another program" in houses.cli("run", code=2)
        assert_nothing_green(houses)
        assert houses.junit().tests == 22
        holder.stdin.write(b"\n")
        holder.stdin.flush()
        houses.cli("run", code=0)  # waits for the holder to let go
    assert whole_runs(houses) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("garbage", "cannot be opened"),
        ("UPDATE schema_version SET version = 3", "format version 3"),
        ("DROP TABLE schema_version", "not feataudit's"),
    ],
)
def test_a_corrupt_newer_or_foreign_results_file_is_left_alone(houses, damage, message):
    houses.cli("baseline", code=0)
    houses.cli("run", code=0)
    path = houses.out / "results.duckdb"
    if damage == "garbage":
        path.write_bytes(path.read_bytes()[:5000])
    else:
        with duckdb.connect(str(path)) as connection:
            connection.execute(damage)
    before = path.read_bytes()
    assert message in houses.cli("run", code=2)
    assert message in houses.cli("history", code=2)
    assert path.read_bytes() == before
    assert_nothing_green(houses)


@pytest.mark.parametrize("room", [0, 8_000])
def test_a_full_disk(houses, room):
    houses.cli("baseline", code=0)
    houses.cli("run", code=0)

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with houses.start("run", preexec_fn=limit) as run:
        output = run.communicate()[0]
    assert (run.returncode, "Traceback" in output, "Internal" in output) == (2, False, False)
    assert whole_runs(houses) == 1
    assert not (houses.out / "junit.xml").exists() or houses.junit().errors
    assert not [path.name for path in houses.out.iterdir() if path.suffix in (".tmp", ".json", ".html")]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupt_cleans_up(houses, tmp_path, stop):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    houses.spec(
        {"source": "../houses.csv", "checks": [{"sql": {"query": "FROM range(10000000000000) WHERE hash(range) = 1"}}]},
        "slow",
    )
    options = {
        "env": os.environ | {"TMPDIR": str(scratch)},
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with houses.start("run", **options) as run:
        next(line for line in run.stdout if "Shortlist" in line)
        time.sleep(0.5)
        assert [path.stat().st_mode & 0o777 for path in scratch.iterdir()] == [0o700]
        run.send_signal(stop)
        try:
            output = run.communicate(timeout=20)[0]
        finally:
            run.kill()
    assert_nothing_green(houses)
    if stop == signal.SIGKILL:  # nothing can clean up after that but the next run
        houses.start("run", "audits/houses.yml", **options).communicate()
    else:
        assert (run.returncode, output.split()[-1]) == (130, "Interrupted.")
    assert list(scratch.iterdir()) == []


def test_bad_input_leaves_history_and_no_stale_file(houses):
    houses.cli("baseline", code=0)
    houses.cli("run", code=0)
    houses.write("houses.csv", "sale_price,a\n")
    houses.cli("run", code=2)
    assert_nothing_green(houses)
    assert not list(houses.out.glob("*/*.sql"))
    assert houses.sql("SELECT (SELECT list(status) FROM latest_results), count(*) FROM results") == [(["error"], 22)]


def test_stored_files_of_format_1_stay_readable(houses):
    stored = ROOT / "tests" / "formats"
    for table, columns in json.loads((stored / "results_1.json").read_text()).items():
        assert list(SCHEMA[table].items())[: len(columns)] == list(columns.items())
    shutil.copy(stored / "baseline_1.yml", "audits/houses.baseline.yml")
    houses.spec("source: ../houses.csv\ntarget: sale_price\nchecks: [redundancy, vif, drift]\n", "houses")
    houses.cli("run", "--warn-error", code=0)


SPEC = """name: h
source: {path: ../houses.csv, where: sq_footage > 0, null_values: [NA]}
target: sale_price
derived: {ratio: sq_footage / num_bedrooms}
segments: {size: {column: sq_footage, bins: [0, 800, .inf], labels: [S, L]}}
columns:
  - name: num_bathrooms
    levels: [1, 2, 3]
    checks: [not_null, unique, accepted_range: {min: 0}, accepted_values: {values: [1]}]
  - name: ratio
    checks:
      - correlation: {sign: positive, max_p: 0.05}
      - stable_correlation: {by: size}
      - target_trend: {by: size, direction: increasing}
checks:
  - redundancy: &a {max_abs: 0.85, keep: [ratio]}
  - vif
  - leakage
  - sql: {query: FROM data WHERE ratio < 0}
"""
JUNK = [
    *(bytes([b]) for b in b"\0\xff\"',;\t\n\r:-[]{}*&#!%\\ .e9"),
    b"",
    b"1e999",
    b"{{",
    b"<<: ",
    b"*a",
    b"null",
    "é\u2028".encode(),
    b"\\ud800",
]


def mangled(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at = chance.randrange(len(content))
        content[at : at + chance.choice([0, 1, 1, 5, 40])] = chance.choice([*JUNK, content[at // 2 : at // 2 + 12]])
    return bytes(content)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", 4))))
def test_mangled_input_ends_in_an_exit_code_and_valid_junit(project, seed):
    chance, codes = random.Random(seed), set()
    for attempt in range(20):
        project.spec(mangled(SPEC.encode(), chance) if attempt % 2 else SPEC)
        project.write("houses.csv", HOUSES.read_bytes() if attempt % 2 else mangled(HOUSES.read_bytes(), chance))
        code, report = project.cli("run").exit_code, project.junit()
        assert code == (2 if report.errors else 1 if report.failures else 0)
        assert "did not finish" not in (project.out / "junit.xml").read_text()
        codes.add(code)
    assert 2 in codes
