"""The guard knows every node that an ordinary SELECT has, and no other."""

import pytest

from feataudit.engines.duckdb import syntax
from tests.support import audit, on, only

DATA = {"a": [1, 2, 3], "b": ["x", "y", "x"]}
SELECTS = [
    "SELECT DISTINCT ON (b) a FROM data ORDER BY b ASC, a DESC NULLS LAST, 1 LIMIT 2 OFFSET 1",
    "FROM data ORDER BY ALL LIMIT 50%",
    "FROM data FETCH FIRST 2 ROWS ONLY",
    "FROM data TABLESAMPLE 50% (bernoulli, 1) USING SAMPLE 2 ROWS",
    "SELECT * EXCLUDE (b) REPLACE (-a AS a), #1, COLUMNS('a|b'), coalesce(*COLUMNS(['a'])) FROM data",
    "SELECT * RENAME (a AS c), * LIKE 'a%', d: a FROM data",
    "SELECT b, grouping(b), sum(a ORDER BY a) FILTER (a > 1) FROM data GROUP BY CUBE (b) HAVING count(*) > 0",
    "SELECT b, percentile_cont(0.5) WITHIN GROUP (ORDER BY a DESC), count(DISTINCT a) FROM data GROUP BY ALL",
    "SELECT lag(a IGNORE NULLS) OVER w FROM data WINDOW w AS (ORDER BY a ROWS 1 PRECEDING) QUALIFY rank() OVER w = 1",
    "FROM data x JOIN data y USING (a) LEFT JOIN data z ON z.a < y.a ANTI JOIN (VALUES (1)) v(k) ON k = z.a",
    "FROM data x ASOF JOIN data y ON x.a >= y.a POSITIONAL JOIN range(3), LATERAL (SELECT x.a + 1)",
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) FROM n",
    "WITH RECURSIVE n(i) USING KEY (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) FROM n",
    "WITH m AS MATERIALIZED (FROM data) FROM m UNION BY NAME FROM m EXCEPT FROM data INTERSECT ALL FROM m",
    "FROM data WHERE a IN (SELECT 1) OR a > ALL (SELECT 1) OR NOT EXISTS (SELECT 1) AND a = ANY ([1])",
    "FROM data WHERE a BETWEEN 1 AND 2 AND b COLLATE NOCASE ILIKE 'X' ESCAPE '!' AND b SIMILAR TO 'x' AND b GLOB '*'",
    "SELECT CASE a WHEN 1 THEN TRY(ln(a)) END, a IS DISTINCT FROM NULL, (a > 1) IS TRUE, a NOT IN (1, 2) FROM data",
    "SELECT [i * 2 FOR i IN [a] IF i > 1], list_transform([a], lambda i: i)[1:2], {'k': a}.k, MAP {b: a} FROM data",
    "SELECT a::DECIMAL(9, 2), TRY_CAST(b AS STRUCT(k INT[])), b::ENUM('x', 'y'), ARRAY(SELECT 1), (a, b) FROM data",
    "SELECT DATE '2024-01-01' + INTERVAL (a) DAY, extract(year FROM now() AT TIME ZONE 'UTC'), x'01', 1e3 FROM data",
    "SELECT b.upper(), '{}'::JSON->>'k', trim(LEADING 'x' FROM b), position('x' IN b), unnest([a]) FROM data",
    "PIVOT data ON b IN ('x', 'y') USING sum(a)",
    "UNPIVOT (SELECT a, a + 1 AS c FROM data) ON a, c",
    "FROM unnest([1, 2]) WITH ORDINALITY",
    "TABLE data",
    "VALUES (1), (2)",
]


def result_of(query):
    return only(audit(DATA, {"sql": {"query": query}}, target=None))


@pytest.mark.parametrize("query", SELECTS)
def test_an_ordinary_select_runs(query):
    assert result_of(query).status in ("pass", "fail"), result_of(query).message


@pytest.mark.parametrize(("known", "kind"), [("CLAUSES", "JOIN"), ("EXPRESSIONS", "BETWEEN")])
def test_a_node_that_is_not_known_is_refused(monkeypatch, known, kind):
    """As if DuckDB had just added it."""
    monkeypatch.setattr(syntax, known, getattr(syntax, known) - {kind})
    query = "SELECT * FROM range(2) x, (SELECT 1 WHERE 1 BETWEEN 0 AND 2)"
    result = result_of(query)
    assert (result.status, kind in result.message) == ("error", True)


@pytest.mark.parametrize("where", ['"A" > 1', "b.upper() = 'Y' OR a > 2", "a > 1 -- c", "'c' = 'c' AND a > 1 /* c */"])
def test_only_the_columns_that_sql_names_are_read(where):
    doubtful = DATA | {"c": ["1", "2", "#DIV/0!"]}
    columns = [on("a", {"not_null": {"where": where}}), on("b", {"not_null": {"where": "c > 1"}})]
    results = audit(doubtful, target=None, exclude="c", columns=columns).results
    assert (results.status.tolist(), results.n[0]) == (["pass", "error"], 2)
    assert "looks numeric" in results.message[1]
