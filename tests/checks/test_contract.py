"""What every check owes, whatever it measures."""

import numpy as np
import pandas as pd
import pytest

from feataudit.checks.base import ColumnCheck
from feataudit.checks.registry import Registry
from feataudit.documents.tree import Node
from feataudit.spec.schema import field_help
from feataudit.sql.duckdb import DUCKDB
from tests.support import AWKWARD, assert_sql_reproduces

ARGUMENTS = {
    "accepted_range": {"min": -99},
    "accepted_values": {"values": list(range(40))},
    "aggregate": {"sql": "avg({x})", "min": -99},
    "expression": {"sql": "{x} > -99"},
    "freshness": {"column": "day", "max_age": "99999 days"},
    "matches": {"pattern": "[0-9]+"},
    "unique_key": {"columns": ["day", "day"]},
    "correlation": {"max_abs": 1},
    "relationships": {"to": "../keys.csv", "field": "k"},
    "relevance": {"min_abs": 0},
    "row_count": {"min": 0},
    "sql": {"query": "FROM data WHERE FALSE"},
    "stable_correlation": {"by": "half"},
    "target_trend": {"bins": [-1, 19, 99], "direction": "increasing"},
}
COUNTS_ROWS = {"row_count", "sql"}
COUNTS_VALUES = COUNTS_ROWS | {"not_null", "accepted_range", "accepted_values", "relationships"}
COUNTS_VALUES |= {"aggregate", "expression", "freshness", "matches"}
X = np.arange(40.0)
NOISE = np.random.default_rng(0).standard_normal((2, 40))

pytestmark = pytest.mark.parametrize("name", Registry().names())


def run(project, name, x=X, z=NOISE[0], y=X + 9 * NOISE[1], names=("x", "z", "y"), rows=40):
    quoted, arguments = DUCKDB.name(names[0]), ARGUMENTS.get(name, {})
    check = {name: arguments | ({"sql": arguments["sql"].format(x=quoted)} if "sql" in arguments else {})}
    placed = (
        {"columns": [{"name": names[0], "checks": [check]}]}
        if issubclass(Registry()[name], ColumnCheck)
        else {"checks": [check]}
    )
    segments = {"half": {"column": names[0], "bins": [-1, 19, 99]}}
    if name in ("freshness", "unique_key"):
        placed["derived"] = {"day": f"DATE '2020-01-01' + CAST({quoted} AS INTEGER)"}
    if Registry()[name].needs_reference:
        placed["reference"] = "../earlier.parquet"
        project.write("earlier.parquet", pd.DataFrame(dict.fromkeys(names, X - 99)))
    project.spec({"source": "../t.parquet", "target": names[2], "segments": segments, **placed})
    project.write("keys.csv", pd.DataFrame({"k": range(40)}))
    project.write("t.parquet", pd.DataFrame(dict(zip(names, (x, z, y), strict=True)), index=range(40)).head(rows))
    if Registry()[name].sections:
        project.cli("baseline")
    project.cli("run")
    columns = ["id", "status", "observed", "sql"]
    return pd.DataFrame(project.sql(f"SELECT {', '.join(columns)} FROM latest_results"), columns=columns).astype(
        {"observed": float}
    )


def test_it_is_documented_in_its_model(name):
    model = Registry()[name]
    assert model.__doc__
    assert len(field_help(model)) == len(model.model_fields)


@pytest.mark.parametrize("start", [0, 3, 6, 7])
def test_it_passes_on_sound_data_with_awkward_names(project, name, start):
    results = run(project, name, names=AWKWARD[start : start + 3])
    assert set(results.status) == {"pass"}
    if results.sql.notna().any():
        assert_sql_reproduces(results)
    assert project.junit().tests == len(results)


def test_an_empty_table_is_an_error(project, name):
    assert set(run(project, name, rows=0).status) == {"error"}


def test_it_does_not_pass_on_empty_features(project, name):
    assert ("pass" in set(run(project, name, x=np.nan, z=np.nan).status)) == (name in COUNTS_ROWS)


def test_it_does_not_pass_on_constant_features(project, name):
    assert ("pass" in set(run(project, name, x=7, z=7).status)) == (name in COUNTS_VALUES)


@pytest.mark.parametrize("y", [np.nan, 7])
def test_it_does_not_pass_on_a_target_that_tells_nothing(project, name, y):
    needs_target = Registry()[name].model_validate(Node.of(ARGUMENTS.get(name, {})).plain()).needs_target
    assert ("pass" in set(run(project, name, y=y).status)) == (not needs_target)
