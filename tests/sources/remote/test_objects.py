"""Files in a bucket and on a web server."""

import gzip
import itertools
import re

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from feataudit import FeatauditError
from tests.stores import FULL, Relay
from tests.support import HOUSES, audit, links, on, only

SMALL = pa.table({"v": [1, 2, 3], "y": [1, 2, 3]})
WIDE = (
    pd.DataFrame(np.random.default_rng(0).standard_normal((12_000, 100))).add_prefix("x").rename(columns={"x99": "y"})
)
TENTH = [f"x{i}" for i in range(5, 100, 10)]


@pytest.mark.parametrize("writer", ["pyarrow", "polars", "duckdb"])
def test_only_the_used_columns_are_fetched_and_no_byte_twice(project, web, writer):
    import polars

    table = WIDE.assign(x5=WIDE.x5.round().astype(int))
    if writer == "duckdb":  # with Bloom filters
        duckdb.sql("COPY (FROM 'table') TO 't.parquet' (ROW_GROUP_SIZE 4096)".replace("'table'", '"table"'))
    elif writer == "polars":
        polars.from_pandas(table).write_parquet("t.parquet", row_group_size=4000)
    else:
        table.to_parquet("t.parquet", row_group_size=4000)
    rule = {"columns": [on("x?5", {"not_null": {"where": "x5 = 1"}})], "checks": ["redundancy"]}
    for name, include in (("a", TENTH), ("c", TENTH[:3])):
        project.spec({"source": f"{web.url}/t.parquet", "target": "y", "include": include} | rule, name)
    project.spec({"source": str(HOUSES), "columns": [on("num_*", "not_null")]}, "b")
    project.cli("run", code=0)
    spans = sorted(span for _, *span in web.sent)
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(spans))
    assert sum(stop - start for start, stop in spans) < (project.folder / "t.parquet").stat().st_size / 5
    found = dict(project.sql("SELECT feature, r FROM correlations WHERE audit = 'a' AND kind = 'target'"))
    assert found == pytest.approx(table[TENTH].corrwith(table.y, method="spearman").to_dict(), abs=1e-9)
    assert project.sql("SELECT DISTINCT n FROM results WHERE id = 'not_null(x15)'") == [((table.x5 == 1).sum(),)]
    assert '"x98"' in (project.out / "selected" / "a.sql").read_text()


@FULL
def test_so_it_is_in_a_bucket(stores, s3, monkeypatch):
    content = WIDE.to_parquet(row_group_size=4000)
    stores.upload({"t.parquet": content})
    source = f"{stores.bucket}/t.parquet"
    with Relay(s3["AWS_ENDPOINT_URL"]) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        assert len(links(audit(source, include=TENTH))) == 10
    spans = sorted((int(a), int(b)) for a, b in re.findall(rb"Range: bytes=(\d+)-(\d+)", b"".join(relay.asked)))
    assert spans and all(first[1] < second[0] for first, second in itertools.pairwise(spans))
    assert relay.sent < len(content) / 5


def test_what_unused_columns_mean_is_not_looked_up(project, web):
    levels = pd.Categorical(["low", "high"] * 6000, ["low", "high"], ordered=True)
    project.write("t.parquet", WIDE.assign(x1=levels, x2=levels, x3=[{"a": i} for i in range(12_000)]))
    report = audit(f"{web.url}/t.parquet", include=["x2"], derived={"a": "x3.a"}, columns=[on("x4", type="date")])
    assert report.features.type.tolist() == ["number", "number"]


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("name", ["t.parquet", "a b.csv", "t.csv.gz", "t.jsonl", "t.xlsx"])
def test_each_format_reads_as_its_local_file(project, web, name, has_ranges):
    table, web.has_ranges = pd.read_csv(HOUSES), has_ranges
    if name == "t.jsonl":
        table.to_json(name, orient="records", lines=True)
    else:
        table.to_excel(name, index=False) if name == "t.xlsx" else project.write(name, table)
    local, remote = (audit(path, target="sale_price") for path in (name, f"{web.url}/{name}?v=1"))
    pd.testing.assert_frame_equal(local.features, remote.features)
    assert (
        remote.results.sql.isna().all() and sum(b - a for _, a, b in web.sent) == (project.folder / name).stat().st_size
    )


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_a_file_may_be_stored_with_a_content_encoding(project, web, name):
    project.write(name, gzip.compress(HOUSES.read_bytes()))
    web.headers["Content-Encoding"] = "gzip"
    assert only(audit(f"{web.url}/{name}", target=None)).observed == 12
    project.write(name, gzip.compress(HOUSES.read_bytes())[:-8])
    with pytest.raises(FeatauditError, match="ended before|not a whole gzip file"):
        audit(f"{web.url}/{name}", target=None)


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_url_needs_no_extension_for_parquet_or_csv(project, web, suffix, has_ranges):
    project.write(f"t.{suffix}", WIDE[:99]).rename("download")
    web.has_ranges = has_ranges
    assert len(links(audit(f"{web.url}/download?id=7"))) == 99


@pytest.mark.parametrize(
    ("name", "headers", "message"),
    [
        ("t.csv", {"Content-Type": "text/html; charset=utf-8"}, "is a web page"),
        ("t.csv", {"Content-Length": None, "Connection": "close"}, "comes with no length"),
        ("t.csv", {"Content-Length": "999", "Connection": "close"}, "not read to its end"),
        ("*.csv", {}, "is a glob"),
        ("gone.csv", {}, "HTTP 404"),
        ("t.parquet", {}, r"t.parquet cannot be read as Parquet"),
        ("ragged.csv", {}, r"ragged.csv.* line 3"),
    ],
)
def test_what_is_not_the_whole_file_is_refused(project, web, name, headers, message):
    for written in ("t.csv", "t.parquet"):
        project.write(written, "v,y\n1,2\n3,4\n")
    project.write("ragged.csv", "v,y\n1,2\n3,4,5\n6,7\n")
    web.headers |= headers
    with pytest.raises(FeatauditError, match=message) as raised:
        audit(f"{web.url}/{name}")
    assert "feataudit-" not in str(raised.value)


def test_a_busy_server_is_asked_again_and_a_replaced_file_is_an_error(project, web):
    project.write("t.parquet", WIDE)
    busy = iter([503, 429])
    web.before = lambda request: (code := next(busy, None)) and (request.send_error(code) or True)
    assert audit(f"{web.url}/t.parquet", include=TENTH).ok
    web.sent.clear()
    web.before = lambda request: len(web.sent) > 2 and web.headers.update(ETag="another")
    with pytest.raises(FeatauditError, match="changed while it was being read"):
        audit(f"{web.url}/t.parquet", include=TENTH)


@FULL
def test_a_replaced_object_is_an_error(stores, monkeypatch):
    from feataudit.sources.remote.mirror import Mirror

    stores.upload({"t/a.parquet": WIDE.to_parquet(compression=None, use_dictionary=False)})
    fetch = Mirror.fetch_columns

    def replace_first(*arguments):
        stores.upload({"t/a.parquet": (-WIDE).to_parquet(compression=None, use_dictionary=False)})
        fetch(*arguments)

    monkeypatch.setattr(Mirror, "fetch_columns", replace_first)
    with pytest.raises(FeatauditError, match="t/a.parquet changed while it was being read"):
        audit(f"{stores.bucket}/t")


@FULL
def test_a_long_listing_is_read_to_its_end(stores):
    stores.upload({f"t/{i}.csv": f"v,y\n{i},{i}\n".encode() for i in range(1_100)})
    for source in ("t", "t/*.csv"):
        assert only(audit(f"{stores.bucket}/{source}")).observed == 1_100


@FULL
def test_folders_and_globs_follow_the_local_rules(stores):
    stores.upload({f"up=1/t/year={year}/city=a%20b/part.parquet": SMALL for year in (2023, 2024)})
    stores.upload({"up=1/t/_temporary/0/part.parquet": SMALL, "up=1/t/.part.crc": b"x", "up=1/t2/a.parquet": SMALL})
    stores.upload({"x[1].parquet": SMALL, "x1.parquet": SMALL[:1]})
    for source in ("up=1/t", "up=1/t/", "up=1/t/**/*.parquet", "up=1/t/year=202?/*/*.parquet"):
        report = audit(f"{stores.bucket}/{source}", columns=[on("city", {"accepted_values": {"values": ["a b"]}})])
        assert (report.ok, only(report).n, report.features.feature.tolist()) == (True, 6, ["v", "year", "city"])
    assert only(audit(f"{stores.bucket}/x[1].parquet")).observed == 3
    stores.upload({"up=1/t/more.orc": b"rows"})
    with pytest.raises(FeatauditError, match="t/more.orc may be a part of the table"):
        audit(f"{stores.bucket}/up=1/t")


@FULL
@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/00001-a.metadata.json", ".hoodie/hoodie.properties"])
def test_a_lake_tables_files_are_never_read_as_plain_ones(stores, log):
    stores.upload({"t/data/k=1/a.parquet": SMALL, f"t/{log}": b"{}"})
    stores.upload({"u/env=prod/a.parquet": SMALL, "u/env=prod/_delta_log/0.json": b"{}"})
    stores.upload({"t/metadata/m0.avro": b"a manifest"})
    for source in ("", "u", "u/*/*.parquet", "t/data", "t/*/*/*.parquet", "t/data/k=1/a.parquet"):
        with pytest.raises(FeatauditError, match="whose files also hold deleted rows"):
            audit(f"{stores.bucket}/{source}")
