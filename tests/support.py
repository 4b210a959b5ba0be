"""Helpers that the tests share."""

import json
import math
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from scipy import stats

import feataudit
from feataudit.cli import cli
from feataudit.table.table import Table

ROOT = Path(__file__).parent.parent
HOUSES = ROOT / "examples" / "houses.csv"
COMMAND = [sys.executable, "-m", "feataudit"]
SCIPY = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
AWKWARD = ['say "hi"', "it's", "a.b c", "*", "</script><b>x", "::error::x", "esc\x1b[31m", "select", "ü|`x`", "a, b"]


def real(name):
    for folder in (ROOT / "tests" / "data", ROOT / "examples", ROOT.parent / "shared" / "data"):
        if (folder / name).exists():
            return folder / name
    return pytest.skip(f"{name} is not distributed with the project")


def audit(data, *checks, target="y", options=None, **spec):
    """Run a spec through the API. `data` is a table, a dict of columns, a path or a source."""
    spec = {**({"target": target} if target else {}), **spec}
    spec["checks"] = list(checks) or ([] if "columns" in spec and has_checks(spec) else [{"row_count": {"min": 1}}])
    if isinstance(data, str | Path) or (isinstance(data, dict) and {"path", "query", "table", "dbt_model"} & set(data)):
        return feataudit.run({"source": data, **spec}, **options or {})
    return feataudit.run(spec, pd.DataFrame(data) if isinstance(data, dict) else data, **options or {})


def has_checks(spec):
    return any("checks" in column for column in spec["columns"])


def on(column, *checks, **options):
    return {"name": column, **({"checks": list(checks)} if checks else {}), **options}


def only(report):
    assert len(report.results) == 1, report.results.message.tolist()
    return report.results.iloc[0]


def links(report):
    found = report.correlations
    return found[(found.kind == "target") & found.segment.isna()].set_index("feature")


def pairs(report):
    found = report.results
    return {(row.feature, row.other_feature): row.observed for row in found[found.state.notna()].itertuples()}


def drops(report):
    return {
        row.feature: (row.reason, row.kept_feature if pd.notna(row.kept_feature) else None)
        for row in report.recommended_drops.itertuples()
    }


def reference(x, y, method):
    """scipy's r, p and n on the rows where both are finite."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    x, y = (side[np.isfinite(x) & np.isfinite(y)] for side in (x, y))
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return math.nan, math.nan, len(x)
    if method == "pearson":  # scipy itself loses digits beside a huge offset
        x, y = x - np.median(x), y - np.median(y)
    r, p = SCIPY[method](x, y)
    if method == "spearman" and len(x) <= 8:
        a, b = stats.rankdata(x), stats.rankdata(y)
        p = stats.permutation_test(
            (a,), lambda a, axis: a @ b, permutation_type="pairings", n_resamples=np.inf, vectorized=True
        ).pvalue
    elif method == "spearman" and len(x) <= 170:
        p = max(p, 2 / math.factorial(len(x)))
    return r, p, len(x)


def messy_table(seed, rows=None, columns=8):
    """Related columns with ties, gaps, constants, infinities and huge offsets."""
    random = np.random.default_rng(seed)
    rows = rows or int(random.choice([5, 7, 12, 40, 400]))
    hidden = random.standard_normal((2, rows))
    table = {}
    for name in ["y", *(f"x{i}" for i in range(columns))]:
        x = random.choice([-1, 1]) * hidden[random.integers(2)] + random.choice(
            [0.05, 0.4, 0.6, 2]
        ) * random.standard_normal(rows)
        forms = [
            x,
            np.round(x),
            np.exp(3 * x),
            1e12 + np.round(100 * x),
            1.0 * (x > 0),
            x.astype("f4"),
            1e200 * x,
            0 * x + 7,
        ]
        x = forms[random.integers(len(forms) - (name == "y"))].copy()
        gaps = [np.zeros(rows, bool), random.random(rows) < 0.1, random.random(rows) < 0.6, hidden[0] > 0.3]
        x[gaps[random.choice(4, p=[0.4, 0.3, 0.15, 0.15])]] = np.nan
        if random.random() < 0.1:
            x[random.integers(rows)] = np.inf
        table[name] = x
    return pd.DataFrame(table)


def assert_sql_reproduces(results, engine=None):
    if engine == {"engine": "spark"}:
        assert results.sql.isna().all()
        return
    checked = 0
    with duckdb.connect() as connection:
        for row in results[results.sql.notna()].itertuples():
            connection.execute("SET TimeZone = 'Asia/Tokyo'")  # a reader's session is not ours
            found = connection.execute(row.sql).fetchall()[0][0]
            assert (math.nan if found is None else found) == pytest.approx(row.observed, abs=1e-9, nan_ok=True), row.id
            checked += 1
    assert checked


def replace_after_first_read(monkeypatch, replace):
    """As another process might, once the row count is taken."""
    real, pending = Table.count, [replace]

    def count(self, frame):
        rows = real(self, frame)
        while pending:
            pending.pop()()
        return rows

    monkeypatch.setattr(Table, "count", count)


def dbt(*arguments, folder, check=True):
    """The real one, from an environment of its own."""
    subprocess.run([ROOT / ".venv-dbt" / "bin" / "dbt", *arguments, "--quiet"], cwd=folder, check=check)


class Project:
    """A user's folder, and the command line run inside it."""

    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "target" / "feataudit"

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pa.Table):  # pandas would turn NaN into NULL
            pq.write_table(content, path)
        elif isinstance(content, pd.DataFrame):
            content.to_parquet(path) if path.suffix == ".parquet" else content.to_csv(path, index=False)
        else:
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    def spec(self, content, name="a"):
        return self.write(f"audits/{name}.yml", content if isinstance(content, str | bytes) else json.dumps(content))

    def cli(self, *arguments, code=None):
        done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert "Internal error" not in done.output, done.output
        assert code is None or done.exit_code == code, done.output
        return done.output if code is not None else done

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [*COMMAND, *arguments],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def sql(self, query):
        with duckdb.connect(str(self.out / "results.duckdb"), read_only=True) as connection:
            return connection.execute(query).fetchall()

    def states(self):
        found = self.sql("SELECT id, state, status FROM latest_results WHERE state <> 'accepted'")
        return {id: (state, status) for id, state, status in found}

    def problems(self):
        """The ids of each problem's findings, in the order of the reports."""
        return [problem["findings"] for problem in json.loads((self.out / "results.json").read_text())["problems"]]

    def junit(self):
        from junitparser import JUnitXml

        return JUnitXml.fromfile(str(self.out / "junit.xml"))

    def all_output(self):
        texts = [path.read_text() for path in self.out.rglob("*") if path.is_file() and "duckdb" not in path.name]
        tables = self.sql("SELECT table_name FROM duckdb_tables()")
        return "\n".join([*texts, *(repr(self.sql(f"FROM {table}")) for (table,) in tables)])


def printed_command(output, after):
    return shlex.split(re.search(f"{after}: feataudit (.*)", output)[1])
