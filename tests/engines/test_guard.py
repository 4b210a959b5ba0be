import pytest

from tests.support import on

WRITES = [
    "COPY (SELECT 1) TO 'written.csv'",
    "ATTACH 'written.duckdb'",
    "INSTALL httpfs",
    "SET threads = 1",
    "PRAGMA version",
    "SELECT 1; COPY (SELECT 1) TO 'written.csv'",
    "SELECT 1) TO 'written.csv' --",
    "WITH w AS (DELETE FROM _source_1 RETURNING *) SELECT 1",
    "SELECT * FROM query('SELECT 1')",
    "SELECT * FROM duckdb_settings()",
    "FROM read_text('../t.csv')",
    "SELECT sleep_ms(1)",
    "DESCRIBE SELECT 1",
]
OUTSIDE = [
    "FROM '{outside}'",
    "FROM read_csv('{outside}')",
    "FROM read_csv('../link.csv')",
    "FROM read_csv('../l*k.csv')",
    "FROM read_csv('../../outside' || '.csv')",
    "FROM read_parquet('https://example.invalid/x.parquet')",
    'SELECT (WITH "{outside}" AS (SELECT 1) SELECT 1) FROM "{outside}"',
]
EXPRESSIONS = [
    "TRUE; COPY (SELECT 1) TO 'written.csv'",
    "TRUE) TO 'written.csv' --",
    "a > 0) OR (TRUE",
    "a > 0, a > 1",
    "a > 0 FROM data",
    "a IN (FROM '{outside}')",
    "random() < 0.5",
]


@pytest.fixture
def refused(project):
    source, outside = project.write("t.csv", "a\n1\n2\n"), project.write("../outside.csv", "a\nforbidden_cell\n")
    (project.folder / "link.csv").symlink_to(outside)

    def run(make, sql):
        project.spec({"source": "../t.csv", "checks": [{"row_count": {"min": 1}}]} | make(sql.format(outside=outside)))
        output = project.cli("run", "--store-failures", code=2)
        assert "forbidden_cell" not in output + project.all_output()
        assert (list(project.folder.parent.rglob("written*")), source.read_text()) == ([], "a\n1\n2\n")

    return run


@pytest.mark.parametrize(
    "sql", [*WRITES, *OUTSIDE, "FROM '../t.csv'", "FROM _source_1", "WITH _source_1 AS (FROM _source_1) FROM _source_1"]
)
def test_a_sql_check_reads_data_alone(refused, sql):
    refused(lambda sql: {"checks": [{"sql": {"query": sql}}]}, sql)


@pytest.mark.parametrize("sql", WRITES + OUTSIDE)
def test_a_query_source_reads_the_project_alone(refused, sql):
    refused(lambda sql: {"source": {"query": sql}}, sql)


@pytest.mark.parametrize("sql", EXPRESSIONS)
def test_an_expression_is_only_that(refused, sql):
    refused(lambda sql: {"source": {"path": "../t.csv", "where": sql}}, sql)
    refused(lambda sql: {"derived": {"d": sql}}, sql)
    refused(lambda sql: {"columns": [on("a", {"not_null": {"where": sql}})]}, sql)
