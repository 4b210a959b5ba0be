"""The same files are the same table by path, by query and by URI, on each engine."""

import json
import os
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from feataudit import FeatauditError
from tests.stores import FULL
from tests.support import assert_sql_reproduces, audit, on, only

ROWS = pd.DataFrame({"v": range(100), "y": range(100)})
PARQUET = ROWS.to_parquet()


@pytest.fixture(params=["path", "query", *(pytest.param(name, marks=FULL) for name in ("s3", "spark", "spark_uri"))])
def audit_files(request, project, stores):
    """Write `contents`, a mapping from path to bytes, and audit `path` by each route."""
    route = request.param
    if route.startswith("spark"):
        request.getfixturevalue("spark")

    def run_audit(contents, path, **spec):
        for name, content in contents.items():
            project.write(name, content)
        if "columns" not in spec:
            spec["exclude"] = "*"  # Counting rows needs no feature, and each one costs Spark jobs.
        source = path
        if route == "s3":
            stores.upload(contents)
            source = f"{stores.bucket}/{path}"
        elif route == "spark_uri":
            source = f"file://{project.folder}/{path}"
        elif route == "query":
            is_csv = any(name.endswith(".csv") for name in contents)
            source = {"query": f"SELECT * FROM read_{'csv' if is_csv else 'parquet'}('{path}')"}
        return audit(source, target=None, options={"engine": "spark"} if route.startswith("spark") else {}, **spec)

    run_audit.route = route
    return run_audit


def build_streaming_batch(*names):
    entries = (json.dumps({"path": f"s3a://old/sink/{name}", "action": "add"}) for name in names)
    return "\n".join(["v1", *entries]).encode()


def build_commit_marker(added, removed=()):
    return json.dumps({"added": added, "removed": removed}).encode()


def test_unknown_extension_is_read_or_refused_but_never_skipped(audit_files):
    contents = {"t/part0.parquet": PARQUET, "t/part1.pqt": PARQUET, "t/_SUCCESS": b"{}"}
    assert only(audit_files(contents, "t")).observed == 200
    with pytest.raises(FeatauditError, match="t/part-00002-abc.c000 may be a part of the table"):
        audit_files({"t/part-00002-abc.c000": PARQUET}, "t")
    assert only(audit_files({}, "t/*")).observed == 300


def test_directory_without_extensions_is_parquet_by_its_magic_number(audit_files):
    assert only(audit_files({"t/000000_0": PARQUET, "t/part-1.c000": PARQUET}, "t")).observed == 200


@pytest.mark.parametrize(
    ("suffix", "content"), [("parquet", PARQUET), ("csv", ROWS.to_csv(index=False).encode())], ids=["parquet", "csv"]
)
def test_underscore_file_is_read_and_hidden_directory_is_not(audit_files, suffix, content):
    contents = {f"t [1]/{name}.{suffix}": content for name in ("a b%20", "_b", ".c", "_temporary/0/d")}
    assert only(audit_files(contents, "t [1]")).observed == 200


def test_glob_reads_matched_directories_and_any_depth(audit_files):
    contents = {f"t/{name}.parquet": PARQUET for name in ("a", "b.parquet/part", "c/d/e", "_temporary/f")}
    assert only(audit_files(contents, "t/*.parquet")).observed == 200
    assert only(audit_files({}, "t/**/*.parquet")).observed == 300


def test_streaming_sink_gives_its_committed_rows(audit_files):
    contents = {f"t/k=1/{name}.parquet": PARQUET for name in ("a b", "c", "expired", "uncommitted")}
    contents["t/_spark_metadata/8"] = build_streaming_batch("k=1/expired.parquet")
    contents["t/_spark_metadata/9.compact"] = build_streaming_batch("k=1/a%20b.parquet")
    contents["t/_spark_metadata/10"] = build_streaming_batch("k=1/c.parquet")
    for path in ("t", "t/k=1/*.parquet"):
        assert only(audit_files(contents, path)).observed == 200
    with pytest.raises(FeatauditError, match="no file of .* is committed"):
        audit_files({}, "t/k=1/uncommitted.parquet")


def test_databricks_markers_give_the_committed_rows(audit_files):
    names = [f"part-0000{task}-tid-{job}-x-c000.parquet" for job, task in ((1, 0), (2, 0), (2, 1), (3, 0))]
    contents = {f"t/{name}": ROWS.head(10 * 2**index).to_parquet() for index, name in enumerate(names)}
    contents["t/_committed_1"] = build_commit_marker([names[0]])
    contents["t/_committed_2"] = build_commit_marker([names[1]], removed=[names[0]])
    contents["t/_started_3"] = b""
    for path in ("t", "t/*.parquet"):
        assert only(audit_files(contents, path)).observed == 20
    with pytest.raises(FeatauditError, match="none shows whether other.parquet is committed"):
        audit_files({"t/other.parquet": PARQUET}, "t")


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        ({"_spark_metadata/0": build_streaming_batch("a.parquet", "b.parquet")}, "lacks the file b.parquet"),
        ({"_spark_metadata/1": build_streaming_batch("a.parquet")}, "lacks batch 0"),
        ({"_spark_metadata/0": build_streaming_batch("a.parquet")[:-3]}, "commit log 0 of t is incomplete"),
        ({"_spark_metadata/0": b"v2"}, "unknown format"),
        ({"_committed_1": build_commit_marker(["a.parquet", "b.parquet"])}, "lacks the file b.parquet"),
        ({"_committed_1": b"[]"}, "commit log _committed_1 of t is incomplete"),
    ],
)
def test_inconsistent_commit_log_is_an_error(project, logs, message):
    for name, content in {"a.parquet": PARQUET, **logs}.items():
        project.write(f"t/{name}", content)
    with pytest.raises(FeatauditError, match=message):
        audit("t")


def test_file_whose_markers_were_vacuumed_is_committed(project):
    project.write("t/part-00000-tid-1-x.parquet", PARQUET)
    project.write("t/_committed_vacuum7", build_commit_marker([]))
    assert only(audit("t")).observed == 100


@FULL
def test_real_streaming_sink_excludes_an_uncommitted_file(project, spark):
    project.write("input/a.parquet", PARQUET)
    stream = spark.readStream.schema("v long, y long").parquet(str(project.folder / "input")).writeStream
    stream = stream.trigger(availableNow=True).option("checkpointLocation", str(project.folder / "checkpoint"))
    stream.start(str(project.folder / "sink")).awaitTermination()
    project.write("sink/part-00001-failed.parquet", PARQUET)
    assert only(audit("sink")).observed == 100


def test_hudi_table_is_refused(audit_files):
    contents = {"t/americas/brazil/a.parquet": PARQUET, "t/.hoodie/hoodie.properties": b"name=t"}
    for path in ("t", "t/americas/*/*.parquet"):
        with pytest.raises(FeatauditError, match="is in a Delta, Iceberg or Hudi table"):
            audit_files(contents, path)


@pytest.fixture
def deny_listing(monkeypatch):
    """Make the S3 client refuse to list the prefixes that a predicate selects, as a restricted role would."""
    from s3fs import S3FileSystem

    list_directory = S3FileSystem._lsdir

    def install(is_denied):
        async def list_if_permitted(self, path, *arguments, prefix="", **options):
            if is_denied(f"{path.rstrip('/')}/{prefix}"):
                raise PermissionError("Access Denied")
            return await list_directory(self, path, *arguments, prefix=prefix, **options)

        monkeypatch.setattr(S3FileSystem, "_lsdir", list_if_permitted)

    return install


@FULL
@pytest.mark.parametrize(
    ("permitted", "log"), [("t/data", "t/metadata/1.metadata.json"), ("t/k=1", "t/_delta_log/0.json")]
)
def test_role_that_cannot_list_a_lake_log_is_an_error(stores, deny_listing, permitted, log):
    stores.upload({f"{permitted}/a.parquet": PARQUET, log: b"{}"})
    deny_listing(lambda prefix: f"/{permitted}/" not in prefix)
    for path in (permitted, f"{permitted}/*.parquet"):
        with pytest.raises(FeatauditError, match="permission to look for the table's log was denied"):
            audit(f"{stores.bucket}/{path}")


@FULL
def test_role_limited_to_the_table_directory_can_read_it(stores, deny_listing):
    stores.upload({"team/features/k=1/a.parquet": PARQUET, "team/one.parquet": PARQUET})
    deny_listing(lambda prefix: "/team/features/" not in prefix)
    for path in ("team/features", "team/features/k=1/*.parquet", "team/one.parquet"):
        assert only(audit(f"{stores.bucket}/{path}")).observed == 100


@FULL
def test_bucket_glob_does_not_skip_a_denied_directory(stores, deny_listing):
    stores.upload({f"t/{name}/a.csv": b"v,y\n1,2\n" for name in ("open", "closed")})
    deny_listing(lambda prefix: "/closed/" in prefix)
    with pytest.raises(FeatauditError, match="Access Denied"):
        audit(f"{stores.bucket}/t/*/*.csv")


def test_local_glob_does_not_skip_an_unreadable_directory(project, monkeypatch):
    for name in ("open", "closed"):
        project.write(f"t/{name}/a.parquet", PARQUET)
    scan_directory = os.scandir

    def scan_if_permitted(path):
        if "closed" in str(path):
            raise PermissionError(13, "Permission denied", path)
        return scan_directory(path)

    monkeypatch.setattr(os, "scandir", scan_if_permitted)
    project.spec({"source": "../t/*/*.parquet", "checks": [{"row_count": {"min": 1}}]})
    assert "closed/: Permission denied" in project.cli("run", code=2)


def test_csv_partition_directories_become_columns(audit_files):
    contents = {
        "day=0/t/day=2026-05-01/city=a%20b+c/part.csv": b"v,y\n1,2\n,\n3,4\n",
        "day=0/t/day=2026-05-02/city=NULL/part.csv": b"v,y\n5,6\n",
    }
    day_checks = on("day", {"accepted_range": {"max": "2026-05-01"}})
    city_checks = on("city", "not_null", {"accepted_values": {"values": ["a b+c"]}})
    report = audit_files(contents, "day=0/t", columns=[day_checks, city_checks])
    assert report.results.observed.tolist() == [1, 1, 0]
    assert report.features.feature.tolist() == ["v", "y", "day", "city"]
    if audit_files.route in ("path", "query"):
        assert_sql_reproduces(report.results)


@pytest.mark.parametrize("suffix", ["jsonl", "xlsx", "csv"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_text_format_has_partition_columns(project, suffix, encoding):
    for year, row_count in ((2025, 3), (2026, 5)):
        rows = ROWS.head(row_count)
        text = rows.to_json(orient="records", lines=True) if suffix == "jsonl" else rows.to_csv(index=False)
        path = project.write(f"t/year={year}/part.{suffix}", text.encode(encoding))
        if suffix == "xlsx":
            rows.to_excel(path, index=False)
    report = audit({"path": "t", "encoding": encoding}, {"aggregate": {"sql": "sum(year)", "min": 0}})
    assert only(report).observed == 3 * 2025 + 5 * 2026


def test_file_column_wins_over_partition_and_irregular_csv_keeps_partitions(project, engine):
    project.write("t/k=1/a.csv", "Title\nv,y\n1,2\n3,4\n")
    project.write("t/k=2/a.csv", "v,k,y\n5,10,6\n")
    assert only(audit("t", {"aggregate": {"sql": "sum(k)", "min": 0}}, options=engine)).observed == 12


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nx,p\na,b\nz,q\n", "line 3 repeats the header"),
        ("a,b\nx,p\nz,q\n\nSource: us,\n", "line 5 looks like a note"),
    ],
)
def test_partition_columns_do_not_hide_non_data_rows(project, engine, content, message):
    project.write("t/k=1/part.csv", content)
    with pytest.raises(FeatauditError, match=message):
        audit("t", target=None, options=engine)


def build_parquet(values, arrow_type):
    return pa.table({"v": pa.array(values, arrow_type)}).to_pandas(types_mapper=pd.ArrowDtype).to_parquet()


LOSSY_PARTS = {
    "decimals": (([Decimal("0.4"), Decimal("-0.4")], pa.decimal128(38, 18)), ([Decimal(1)], pa.decimal128(38, 0))),
    "float32": ((range(20_000_000, 20_000_100), pa.int64()), ([0.5], pa.float32())),
    "float64": ((range(2**60, 2**60 + 100), pa.int64()), ([0.5], pa.float64())),
}


@pytest.mark.parametrize("name", LOSSY_PARTS)
def test_lossy_union_of_parquet_types_names_the_files(audit_files, name):
    first, second = LOSSY_PARTS[name]
    with pytest.raises(FeatauditError, match=r"column 'v' is .* in .*t/a.parquet and .* in .*t/b.parquet"):
        audit_files({"t/a.parquet": build_parquet(*first), "t/b.parquet": build_parquet(*second)}, "t")


def test_exact_union_of_parquet_types_is_read(project):
    project.write("t/a.parquet", build_parquet([2**40, None], pa.int64()))
    project.write("t/b.parquet", build_parquet([0.5], pa.float64()))
    assert only(audit("t", {"aggregate": {"sql": "sum(v)", "min": 0}}, target=None)).observed == 2**40 + 0.5


def test_arrow_types_keep_their_meaning(audit_files):
    table = pd.DataFrame(
        {
            "wait": pd.to_timedelta([5, 90], "s"),
            "size": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
            "at": pd.to_datetime(["2026-01-01", "2026-03-01"]).astype("datetime64[ns]"),
        }
    )
    columns = [on("wait", {"accepted_range": {"min": 60}}), on("at", {"accepted_range": {"min": "2026-02-01"}})]
    report = audit_files(dict.fromkeys(["t/a.parquet", "t/b.parquet"], table.to_parquet()), "t", columns=columns)
    assert report.results[["status", "observed"]].values.tolist() == [["fail", 2], ["fail", 2]]
    assert report.features.set_index("feature").type["size"] == "number"


def test_init_takes_a_glob_before_the_audits_directory_exists(project):
    for name in ("a", "b"):
        project.write(f"data/{name}.csv", ROWS)
    project.cli("init", "data/*.csv", code=0)
    (spec,) = (path for path in project.folder.glob("audits/*.yml") if "baseline" not in path.name)
    assert "../data/*.csv" in spec.read_text()
    project.cli("run")
    assert project.sql("SELECT max(n) FROM results") == [(200,)]
