"""A file means the same in a `query` as it does as a `path`."""

import pandas as pd
import pyarrow as pa
import pytest

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, on, only

SECOND_HEADER = "id,v\n" + "1,2\n" * 100 + "id,v,w\n" + "1,2,3\n" * 900
COMMENT_LIKE = "id,v\n" + "1,2\n" * 450 + "#N/A,2\n" * 100 + "1,2\n" * 450 + "# end\n"
AMBIGUOUS_DATES = "day,v\n01/02/2026,1\n03/04/2026,2\n"
DUCKDB_READER = "read_csv('f.csv', filename = true)"


def audit_query(query, *checks, **spec):
    return audit({"query": query}, *checks, target=None, **spec)


def get_aggregate(query, sql, **spec):
    report = audit_query(query, {"aggregate": {"sql": sql, "min": 0}}, **spec)
    assert_sql_reproduces(report.results)
    return only(report).observed


@pytest.mark.parametrize("relation", ["'f.csv'", "read_csv('f.csv')", "read_csv_auto(['f.csv'], header = true) AS t"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SECOND_HEADER, "f.csv: line 102 has 3 cells"),
        (COMMENT_LIKE, "f.csv: line 1002 has 1 cell"),
        ("a,b\nx,p\na,b\nz,q\n", "f.csv: line 3 repeats the header"),
        ("a,b\n1,2\n3,5\n#DIV/0!,6\n7,8\n", "f.csv: line 4: column 'a' looks numeric"),
    ],
    ids=["second header", "comment-like", "repeated header", "bad cell"],
)
def test_query_gives_the_same_error_as_path(project, relation, content, message):
    project.write("f.csv", content)
    for source in ("f.csv", {"query": f"SELECT * FROM {relation}"}):
        with pytest.raises(FeatauditError, match=message):
            audit(source, target=None)


@pytest.mark.parametrize("content", [SECOND_HEADER, COMMENT_LIKE], ids=["second header", "comment-like"])
def test_duckdb_reader_skips_no_rows_by_guessing(project, content):
    project.write("f.csv", content)
    with pytest.raises(FeatauditError, match="(?i)sniffing|CSV Error"):
        audit_query(f"FROM {DUCKDB_READER}")


def test_source_options_apply_to_the_files_of_a_query(project):
    project.write("f.csv", COMMENT_LIKE)
    report = audit({"query": "FROM 'f.csv'", "skip_footer": 1}, target=None, columns=[on("id", "not_null")])
    assert (only(report).observed, only(report).n) == (100, 1000)


@pytest.mark.parametrize("relation", ["'f.csv'", DUCKDB_READER])
def test_ambiguous_dates_are_not_guessed(project, relation):
    project.write("f.csv", AMBIGUOUS_DATES)
    check = {"accepted_range": {"max": "2026-03-15"}}
    query = f"SELECT day, v FROM {relation}"
    assert "whether the day or the month" in only(audit_query(query, columns=[on("day", check)])).message
    for date_format, outside_count in (("%d/%m/%Y", 1), ("%m/%d/%Y", 0)):
        assert only(audit_query(query, columns=[on("day", check, date_format=date_format)])).observed == outside_count
    assert get_aggregate(f"SELECT month(strptime(day, '%d/%m/%Y')) AS m FROM {relation}", "sum(m)") == 6


@pytest.mark.parametrize(
    "query",
    [
        "FROM 'f.csv' WHERE day > '2026-01-15'",
        "FROM 'f.csv' WHERE day <> '2026-02-01'",
        f"FROM {DUCKDB_READER} WHERE day > '2026-01-15'",
        "SELECT max(d) AS latest FROM (SELECT day AS d FROM 'f.csv')",
        "SELECT max(d) AS latest FROM 'f.csv' AS t(d, v)",
        "SELECT max(COLUMNS(*)) FROM 'f.csv'",
        "SELECT * FROM 'f.csv' ORDER BY 1 LIMIT 1",
    ],
)
def test_query_cannot_compare_ambiguous_dates_as_text(project, query):
    project.write("f.csv", AMBIGUOUS_DATES)
    with pytest.raises(FeatauditError, match="would compare column 'day' as text"):
        audit_query(query)


def test_query_sees_typed_columns(project):
    project.write(
        "f.csv",
        "Title\nstart;stop;x;code\n13/01/2026;15/01/2026;9,5;007\n01/02/2026;13/02/2026;10,5;012\n01/01/2026;02/01/2026;NA;5\n",
    )
    query = "SELECT stop - start AS days, code FROM 'f.csv' WHERE x > 9 AND start < '2026-03-01'"
    assert get_aggregate(query, "sum(days) + sum(length(code))") == 14 + 6


def test_query_can_clean_or_filter_a_column_with_bad_cells(project):
    project.write("f.csv", "x\n9\n10\n#DIV/0!\n")
    assert get_aggregate("SELECT TRY_CAST(x AS DOUBLE) AS x FROM 'f.csv'", "sum(x)") == 19
    assert get_aggregate("FROM 'f.csv' WHERE x <> '#DIV/0!'", "sum(x)") == 19
    with pytest.raises(FeatauditError, match="would compare column 'x' as text"):
        audit_query("SELECT max(x) AS x FROM 'f.csv'")


def test_declared_labels_stay_as_written(project):
    project.write("f.csv", "version\n1.10\n1.1\n")
    assert only(audit_query("FROM 'f.csv'", columns=[on("version", "unique", type="category")])).status == "pass"


@pytest.mark.parametrize(
    "relation",
    [
        "read_csv('é).csv', sep = '|', skip := 1 /* ) */) t",
        "read_csv('é).csv', types = {'x': 'DOUBLE'}) t",
        "read_csv('é).csv') USING SAMPLE 100%",
        "read_csv('é).csv') AS t(x, z)",
        "'é).csv' AS a JOIN read_csv('é).csv') USING (x)",
    ],
)
def test_reader_options_and_aliases_are_kept(project, relation):
    project.write("é).csv", "Title\nx|y\n1|2\n3|4\n")
    assert get_aggregate(f"SELECT 'é' AS e, x FROM {relation}", "sum(x)") == 4


def test_json_keeps_nested_values_and_guesses_no_date(project):
    project.write(
        "f.jsonl", '{"day": "01-02-2026", "a": {"b": [1, 2]}}\n{"day": "03-04-2026", "a": {"b": [4], "c": 1}}\n'
    )
    assert get_aggregate("SELECT unnest(a.b) AS b FROM 'f.jsonl'", "sum(b)") == 7
    with pytest.raises(FeatauditError, match="would compare column 'day' as text"):
        audit_query("FROM 'f.jsonl' ORDER BY day")


def test_zstandard_file_is_listed_like_any_other(project):
    for name in ("t/a.csv.zst", "t/_temporary/b.csv.zst"):
        project.write(name, pa.compress(b"x\n1\n2\n", "zstd", asbytes=True))
    assert get_aggregate("FROM 't/**/*.csv.zst'", "sum(x)") == 3


@pytest.mark.parametrize("relation", ["'t/*/*.parquet'", "read_parquet('t/*/*.parquet', hive_partitioning = true)"])
def test_query_sees_typed_partitions_and_durations_in_seconds(project, relation):
    for month in (9, 10):
        project.write(f"t/month={month}/a.parquet", pd.DataFrame({"wait": pd.to_timedelta([5, 90], "s")}))
    assert get_aggregate(f"SELECT wait AS w FROM {relation} WHERE month > 9 AND wait < 60", "sum(w)") == 5


def test_directory_after_from_is_an_error_that_names_the_reader_functions(project):
    project.write("d/a.csv", "x,y\n1,2\n")
    project.spec({"source": {"query": "FROM '../d'"}, "checks": [{"row_count": {"min": 1}}]})
    assert "Read it with FROM read_parquet(...), read_csv(...)" in " ".join(project.cli("run", code=2).split())
    project.spec({"source": {"query": "FROM read_csv('../d')"}, "checks": [{"row_count": {"min": 1}}]})
    project.cli("run", code=0)
