"""SQL never orders an ordinal by its text."""

import re

import pandas as pd
import pytest

from feataudit import FeatauditError
from feataudit.sql.duckdb import DUCKDB
from feataudit.table.ordinal_order import Ordinal, reject_text_ordering
from tests.support import audit, on, only

LEVELS = ("low", "medium", "high")
TABLE = pd.DataFrame({"size": ["low"] * 2 + ["medium"] * 3 + ["high"] * 4, "x": [1] * 5 + [-1] * 4})
CAUSE = "compares or sorts the ordinal 'size'"


def run_on_sizes(project, *checks, where=None, levels=LEVELS, **spec):
    source = {"path": project.write("t.csv", TABLE), "where": where}
    return audit(source, *checks, target=None, columns=[on("size", levels=levels)], **spec)


def test_ordering_is_an_error_in_every_kind_of_check_and_each_suggestion_works(project, engine):
    checks = [
        {"expression": {"sql": "x > 0", "where": "size >= 'medium'"}},
        {"expression": {"sql": "size BETWEEN 'low' AND 'medium'"}},
        {"aggregate": {"sql": "CAST(max(size) = 'medium' AS INT)", "min": 1}},
        {"sql": {"query": "SELECT * FROM data WHERE size > 'medium'"}},
        {"row_count": {"max": 3, "where": "filled >= 'medium'"}},
    ]
    results = run_on_sizes(project, *checks, derived={"filled": "coalesce(size, 'low')"}, options=engine).results
    assert results.status.tolist() == ["error"] * 5
    assert results.message.str.contains("compares or sorts the ordinal").all()

    listed, index = re.search(r"For example: (.*)\nIts index: (.*)", results.message[0]).groups()
    checks = [{"expression": {"sql": "x > 0", "where": where}} for where in (listed, f"{index} >= 1")]
    results = run_on_sizes(project, *checks, options=engine).results
    assert (results.n.tolist(), results.observed.tolist()) == ([7, 7], [4, 4])


@pytest.mark.parametrize("spec", [{"where": "size >= 'medium'"}, {"derived": {"is_large": "size >= 'medium'"}}])
def test_ordering_is_an_error_in_a_source_filter_and_a_derived_column(project, engine, spec):
    with pytest.raises(FeatauditError, match=CAUSE):
        run_on_sizes(project, **spec, options=engine)


def test_ordered_categorical_is_an_ordinal():
    table = TABLE.astype({"size": pd.CategoricalDtype(LEVELS, ordered=True)})
    assert CAUSE in only(audit(table, {"row_count": {"min": 1, "where": "size > 'low'"}}, target=None)).message


def test_levels_in_text_order_can_be_compared(project):
    check = {"row_count": {"min": 1, "where": "size >= 'low'"}}
    assert only(run_on_sizes(project, check, levels=sorted(LEVELS))).observed == 5


@pytest.mark.parametrize(
    "sql",
    [
        "'medium' <= (\"SIZE\")",
        "size.lower() < other",
        "size::TEXT NOT BETWEEN 'a' AND 'z'",
        "greatest('low', CASE WHEN x > 0 THEN size END)",
        "size >= lag(size) OVER (ORDER BY x)",
        "rank() OVER (ORDER BY size DESC)",
        "first(x ORDER BY size)",
        "arg_max(x, size)",
        "min(DISTINCT size) FILTER (x > 0)",
        "median(size)",
        "quantile_disc(size, 0.9)",
        "list_max(list(size))",
        "SELECT * FROM (SELECT s AS t FROM (SELECT size AS s FROM data)) WHERE t > 'low'",
        "WITH t(s) AS (SELECT d.size FROM data d) FROM t WHERE s > 'low'",
        "SELECT size FROM data ORDER BY 1 LIMIT 1",
        "SELECT size FROM data ORDER BY ALL LIMIT 1",
        "FROM data WHERE 'low' < (SELECT any_value(size) FROM data)",
        "FROM data WHERE 'low' < ALL (SELECT size FROM data)",
    ],
)
def test_sql_that_orders_the_text_is_rejected(sql):
    with pytest.raises(FeatauditError, match=CAUSE):
        reject_text_ordering(sql, {"size": Ordinal("size", LEVELS)}, DUCKDB)


@pytest.mark.parametrize(
    "sql",
    [
        "size = 'low' AND x > y",
        "x >= CASE size WHEN 'low' THEN y ELSE z END",
        "max(if(size IN ('low', 'high'), x, y))",
        "max(x) FILTER (size <> 'low') > max(y) OVER (PARTITION BY size)",
        "count(DISTINCT size) >= count(x)",
        "CAST(size AS INTEGER) > x",
        "list_position(['low', 'medium', 'high'], size) >= x",
        "MAP {'low': 1, 'high': 2}[size] > x",
        "arg_max(size, x) = 'high'",
        "SELECT size, max(x) AS top FROM data GROUP BY size HAVING top > min(y) ORDER BY size",
    ],
)
def test_sql_that_does_not_order_the_text_is_accepted(sql):
    ordinal = Ordinal("size", LEVELS)
    assert reject_text_ordering(sql, {"size": ordinal}, DUCKDB) == (ordinal if sql.startswith("SELECT") else None)


def test_sql_that_cannot_be_parsed_is_rejected():
    with pytest.raises(FeatauditError, match="its syntax cannot be checked"):
        reject_text_ordering("size >= >= 'low'", {"size": Ordinal("size", LEVELS)}, DUCKDB)
