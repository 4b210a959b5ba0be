"""A remote table sends only the columns that its audits need, and that never changes a result."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from feataudit.checks import Check, Finding
from feataudit.checks.base import ColumnCheck
from feataudit.checks.registry import Registry
from tests.support import audit, on

RANDOM = np.random.default_rng(0)
TABLE = pa.table({name: RANDOM.integers(0, 40, 60) for name in ["first", "a", "b", 'The "x"', "y", "unused"]})
X, SQL = 'the "X"', '"the ""X"""'
ARGUMENTS = {
    "accepted_range": {"min": 5},
    "accepted_values": {"values": [1]},
    "aggregate": {"sql": f"avg({SQL})", "min": 99},
    "correlation": {"min_abs": 0.9},
    "expression": {"sql": f"{SQL} > 5"},
    "freshness": {"column": X, "max_age": "1 day"},
    "matches": {"pattern": "[0-9]"},
    "overlap": {"key": X},
    "relationships": {"to": "t.parquet", "field": "a"},
    "relevance": {"min_abs": 0},
    "row_count": {"min": 99, "where": f"{SQL} > 5"},
    "sql": {"query": "FROM data WHERE greatest(*COLUMNS(*)) > 38"},
    "stable_correlation": {"by": "half"},
    "target_trend": {"bins": [-1, 19, 99], "direction": "increasing"},
    "unique_key": {"columns": [X]},
}


def assert_same(stores, *checks, **spec):
    local, remote = (
        audit(source, *checks, include=["a", "b"], reference={"where": "first > 20"}, **spec).results
        for source in (stores.parquet("t", TABLE), stores.sqlite("t", TABLE))
    )
    assert not remote.message.str.contains("Internal error|Binder").any()
    pd.testing.assert_frame_equal(*(results[["id", "status", "observed", "n"]] for results in (local, remote)))


@pytest.mark.parametrize("name", Registry().names())
def test_a_check_may_use_a_column_that_is_no_feature(stores, name):
    check = {name: ARGUMENTS.get(name, {})}
    if name == "stable_correlation":
        assert_same(stores, columns=[on("a", check)], segments={"half": {"column": X, "quantiles": 2}})
    elif issubclass(Registry()[name], ColumnCheck):
        assert_same(stores, columns=[on("the*", check)])
    else:
        assert_same(stores, check)


def test_so_may_a_derived_column_a_pair_and_a_plugin(stores):
    class Total(Check):
        def judge(self, ctx):
            yield Finding("pass", "", observed=ctx.aggregate("sum(unused)"))

    assert_same(stores, "redundancy", derived={"d": f"a + {SQL}"})
    assert_same(stores, columns=[on("a", {"correlation": {"with": X, "max_abs": 0}})])
    assert_same(stores, "total", options={"plugins": Total})


def test_stored_failures_have_every_column(stores, project):
    project.spec({"source": stores.sqlite("t", TABLE), "include": "a", "columns": [on("a", "unique")]})
    project.cli("run", "--store-failures", code=1)
    assert "unused" in str(project.sql("FROM failures LIMIT 1"))
