import hashlib
import os

import duckdb
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, links, on, only, replace_after_first_read

RISING, FALLING = pd.DataFrame({"v": [1, 2, 3], "y": [1, 2, 3]}), pd.DataFrame({"v": [3, 2, 1], "y": [1, 2, 3]})
ANY = [on("v", {"correlation": {"min_abs": 0}})]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", ["x[1]", "v=9/t", "it's *"])
def test_the_file_that_was_named_is_read_as_it_is(project, name, suffix):
    project.write(f"x1.{suffix}", FALLING)
    project.write(f"it's not.{suffix}", FALLING)
    report = audit(project.write(f"{name}.{suffix}", RISING), columns=ANY)
    assert (only(report).observed, only(report).n) == (1, 3)
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_are_united_by_name(project, suffix):
    project.write(f"a.{suffix}", pd.DataFrame({"v": pd.array([0, 0], "int32"), "y": [1, 2]}))
    project.write(f"b.{suffix}", pd.DataFrame({"y": [3], "extra": [1], "V": [0.4]}))
    report = audit(f"*.{suffix}", columns=[on("v", {"accepted_range": {"max": 0.3}})])
    assert (only(report).observed, report.features.missing.tolist()) == (1, [0, 2])
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize("source", ["up=1/lake", "up=1/lake/y*/*/*.parquet"])
def test_partition_folders_below_the_root_become_columns(project, source):
    for year, city in ((2023, "a%20b"), (2024, "__HIVE_DEFAULT_PARTITION__")):
        project.write(f"up=1/lake/year={year}/city={city}/part.parquet", RISING.assign(y=year))
    project.write("up=1/lake/_SUCCESS", "")
    project.write("up=1/lake/_temporary/0/part.parquet", RISING)
    report = audit(source, columns=[on("city", {"accepted_values": {"values": ["a b"]}})])
    assert (report.ok, links(report).r.year, report.features.missing.tolist()) == (True, 1, [0, 0, 3])
    assert_sql_reproduces(report.results)


def test_twin_names_in_parquet_are_an_error(project):
    with pytest.raises(FeatauditError, match="'v' and 'V'"):
        audit(project.write("t.parquet", RISING.assign(V=1)))


def test_a_missing_file_suggests_its_neighbour(project):
    project.write("train.csv", RISING)
    with pytest.raises(FeatauditError, match="no data file at trian.csv .*Did you mean 'train.csv'"):
        audit("trian.csv")


@pytest.mark.parametrize(
    "way", [{"table": "t"}, {"table": "s.Other"}, {"table": "w"}, {"query": "FROM t JOIN w USING (v, y);"}]
)
def test_a_database_is_read_and_never_modified(project, way):
    with duckdb.connect("lake.duckdb") as connection:
        connection.execute(
            "CREATE TABLE t AS FROM RISING; CREATE SCHEMA s; CREATE TABLE s.other AS FROM t; CREATE VIEW w AS FROM t"
        )
    digest = hashlib.sha256((project.folder / "lake.duckdb").read_bytes()).digest()
    report = audit({"database": "lake.duckdb", **way}, columns=ANY)
    assert only(report).observed == 1
    if way.get("table") in ("t", "s.Other"):
        assert_sql_reproduces(report.results)
    assert hashlib.sha256((project.folder / "lake.duckdb").read_bytes()).digest() == digest


@pytest.mark.parametrize(
    "reads", ["'../é.csv'", "'../é.csv' AS t", "read_csv('../é.csv')", "read_csv(['../é.csv'], header = true) t"]
)
def test_a_query_reads_relative_to_the_spec_and_samples_nothing(project, reads):
    project.write("é.csv", "v\n" + "0\n" * 30_000 + "0.4\n")
    project.spec(
        {
            "source": {"query": f"SELECT 'é' AS e, v FROM {reads}"},
            "columns": [on("v", {"accepted_range": {"max": 0.3}})],
        }
    )
    project.cli("run", code=1)
    ((observed, sql),) = project.sql("SELECT observed, sql FROM latest_results")
    assert observed == duckdb.sql(sql).fetchall()[0][0] == 1


@pytest.mark.parametrize("folder", ["k=NULL", "k=__HIVE_DEFAULT_PARTITION__"])
def test_a_null_partition_is_missing(project, engine, folder):
    for name in (folder, "k=a"):
        project.write(f"lake/{name}/part.parquet", RISING)
    report = audit("lake", columns=[on("k", "not_null")], options=engine)
    assert only(report).observed == 3
    assert_sql_reproduces(report.results, engine)


@pytest.mark.parametrize("source", ["lake", "lake/*.parquet"])
def test_a_dangling_link_is_an_error(project, source):
    project.write("lake/a.parquet", RISING)
    (project.folder / "lake" / "b.parquet").symlink_to("gone.parquet")
    with pytest.raises(FeatauditError, match="lake/b.parquet is a link to a file that is not there"):
        audit(source)


@pytest.mark.parametrize("name", ["000000_0", "b.parquet.gzip", "b.orc", "b.csv.1", "2024.01.02"])
def test_a_part_that_cannot_be_read_is_an_error_and_other_files_are_not(project, name):
    part = project.write("lake/a.parquet", RISING)
    for other in ("README", "notes.md", "_metadata", ".a.parquet.crc", "a.parquet.dvc"):
        project.write(f"lake/{other}", "text")
    assert only(audit("lake")).observed == 3
    project.write(f"lake/{name}", part.read_bytes())
    with pytest.raises(FeatauditError, match=f"lake/{name} may be a part of the table"):
        audit("lake")


@pytest.mark.parametrize(("source", "rows"), [("lake/**/*.parquet", 3), ("lake/*/_temporary/*.parquet", 2)])
def test_a_glob_enters_a_writers_folder_only_by_name(project, source, rows):
    project.write("lake/x/a.parquet", RISING)
    project.write("lake/x/_temporary/a.parquet", RISING.head(2))
    assert only(audit(source)).observed == rows


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/00001-a.metadata.json", ".hoodie/hoodie.properties"])
@pytest.mark.parametrize(
    "source", [".", "t", "t/data", "t/*/*.parquet", "t/data/a.parquet", {"query": "FROM 't/data/*.parquet'"}], ids=str
)
def test_a_lake_tables_files_are_never_read_as_plain_ones(project, log, source):
    project.write("t/data/a.parquet", RISING)
    assert only(audit(source)).observed == 3
    project.write(f"t/{log}", "{}")
    is_named = source == "t" and "delta" in log  # then it is read by its log, which is no sound one
    with pytest.raises(FeatauditError, match="not a Delta table" if is_named else "whose files also hold deleted rows"):
        audit(source)


def test_two_drives_have_no_relative_path(project, monkeypatch):
    def relpath(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    path = project.write("t.csv", RISING.assign(w=[1, 2, 4]))
    monkeypatch.setattr(os.path, "relpath", relpath)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    project.cli("init", "t.csv", "--target", "y", code=0)
    assert f"source: {path}" in (project.folder / "audits" / "t.yml").read_text()
    project.write("t.csv", RISING.assign(w=[1, 2, 4], copy=[2, 4, 8]))
    assert "::error file=" in project.cli("run", code=1)


@pytest.mark.parametrize("command", ["run", "baseline"])
@pytest.mark.parametrize("way", ["renamed", "overwritten"])
def test_a_file_replaced_during_a_run_is_an_error(project, monkeypatch, engine, command, way):
    table = pd.DataFrame({"a": range(20), "copy": range(20)})
    path, other = project.write("t.parquet", table), project.write("other.parquet", table[::-1].reset_index(drop=True))
    project.spec({"source": "../t.parquet", "checks": ["redundancy", {"row_count": {"min": 1}}]})
    before = path.stat()

    def overwrite():
        path.write_bytes(other.read_bytes())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    replace_after_first_read(monkeypatch, overwrite if way == "overwritten" else lambda: other.replace(path))
    output = project.cli(command, "--engine", engine["engine"], code=2)
    assert "t.parquet changed while it was being read" in output
    assert "PASS " not in output
    assert not list(project.folder.glob("audits/*.baseline.yml"))
