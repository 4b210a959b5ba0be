import logging
import os
import re

import pandas as pd
import pytest
from click.testing import CliRunner

import feataudit
from feataudit.cli import cli
from feataudit.engines.duckdb import driver
from tests.support import AWKWARD, HOUSES, on

ENV = "{{ env_var('SECRET') }}"


def timed(log):
    """What each numbered step was, and how it ended."""
    ended = dict(re.findall(r"(?m)#(\d+) (took|failed after) \d+\.\d{3} s$", log))
    started = re.findall(r"(?ms)^DEBUG +[\d.]+ #(\d+) (?!took|failed after)(.*?)\n(?=DEBUG)", log)
    return [(" ".join(text.split()), ended[number]) for number, text in started]


def test_every_statement_that_reaches_duckdb_is_logged_with_its_time(houses, monkeypatch):
    sent, real = [], driver.duckdb.connect

    class Spy:
        def __init__(self, **options):
            self.connection = real(**options)

        def __getattr__(self, name):
            method = getattr(self.connection, name)
            if name not in ("execute", "sql"):
                return method
            return lambda sql, *parameters: sent.append(" ".join(sql.split())) or method(sql, *parameters)

    monkeypatch.setattr(driver.duckdb, "connect", Spy)
    done, plain = houses.cli("run", "--debug"), houses.cli("run")
    steps = [text.removeprefix("DESCRIBE ") for text, _ in timed(done.stderr)]
    first_run = sent[: sent.index("CHECKPOINT") + 1]
    assert [step for step in steps if not step.startswith(("Audit", "Advice", "Check ", "Write"))] == first_run
    assert any("list_inner_product" in step for step in steps)
    assert (done.exit_code, done.stdout, plain.stderr) == (1, plain.stdout, "")


@pytest.mark.parametrize("command", cli.commands)
@pytest.mark.parametrize("way", ["before", "after", "environment"])
def test_every_command_takes_it(houses, monkeypatch, command, way):
    arguments = [command, "houses.csv"] if command == "init" else [command]
    if way == "environment":
        monkeypatch.setenv("FEATAUDIT_DEBUG", "1")
    done = houses.cli(*{"before": ["--debug", *arguments], "after": [*arguments, "--debug"]}.get(way, arguments))
    assert (done.stderr.count(f"feataudit {feataudit.__version__}, DuckDB"), "DEBUG" in done.stdout) == (1, False)
    assert logging.getLogger("feataudit").handlers == []


@pytest.mark.parametrize("place", ["checks.features.redundancy.Redundancy.judge", "reports.console.closing"])
def test_an_internal_error_says_how_to_get_its_traceback(houses, monkeypatch, place):
    def a_bug(*_):
        raise KeyError(os.environ["SECRET"])

    monkeypatch.setenv("SECRET", "swordfish")
    monkeypatch.setattr(f"feataudit.{place}", lambda *_: a_bug())
    houses.spec({"source": {"path": "../houses.csv", "null_values": ENV}, "checks": ["redundancy"]}, "houses")
    plain, debugged = (CliRunner().invoke(cli, ["run", *options]) for options in ([], ["--debug"]))
    assert (plain.exit_code, debugged.exit_code) == (2, 2)
    assert ("Internal error" in plain.output, "--debug" in plain.output, "Traceback" in plain.output) == (
        True,
        True,
        False,
    )
    assert re.search(r"(?s)Traceback.*in a_bug.*KeyError: '\$\{SECRET\}'", debugged.stderr)
    assert "swordfish" not in plain.output + debugged.output


def test_a_statement_that_fails_is_shown(houses, engine):
    columns = [on("sq_footage", {"not_null": {"where": "no_such_column > 1"}})]
    houses.spec({"source": "../houses.csv", "columns": columns}, "houses")
    log = houses.cli("run", "--debug", "--engine", engine["engine"]).stderr
    assert any("no_such_column > 1" in text for text, outcome in timed(log) if outcome == "failed after")
    assert "Traceback" in log


def test_the_log_obeys_no_name_and_quotes_no_row(project):
    project.write("t.parquet", pd.DataFrame(dict.fromkeys([*AWKWARD, "a\n::error::b", "##[error]c"], range(12))))
    project.write("t.jsonl", '{"a": 1}\n{"a": "private cell", \n')
    project.write("t.csv", "a,b\n" + "1,2\n" * 200 + "private cell,2,3\n")
    for kind in ("parquet", "jsonl", "csv"):
        project.spec({"source": f"../t.{kind}", "checks": ["redundancy"]}, kind)
    log = project.cli("run", "--debug").stderr
    assert log.count("Traceback") > 1
    assert not re.search(r"(?m)\x1b|^\s*::|##\[|private cell", log)


def test_the_library_logs_through_logging_and_only_when_asked(caplog, capsys):
    spec = {"source": HOUSES, "checks": ["redundancy"]}
    with caplog.at_level(logging.INFO):
        feataudit.run(spec)
    assert not caplog.records
    with caplog.at_level(logging.DEBUG, "feataudit"):
        feataudit.run(spec)
    assert any("read_csv" in message for message in caplog.messages)
    assert capsys.readouterr() == ("", "")
