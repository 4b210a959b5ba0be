"""What a data frame's types mean, also once it is saved as Parquet."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, links, on, only

CODES = np.arange(120) % 3
RISING = [on("x", {"correlation": {"sign": "positive"}})]
Y = CODES + np.random.default_rng(0).standard_normal(120)


def ordered(levels, codes=CODES):
    return pd.Categorical.from_codes(codes, levels, ordered=True)


@pytest.mark.parametrize("levels", [["low", "medium", "high"], ["small", "large"], ["9", "10", "NA"]], ids=str)
def test_an_ordered_category_is_an_ordinal_in_parquet(project, engine, levels):
    codes = CODES % len(levels)
    path = project.write("t.parquet", pd.DataFrame({"x": ordered(levels, codes), "y": Y})[::-1])
    report = audit(path, columns=RISING, options=engine)
    assert only(report).observed == pytest.approx(stats.spearmanr(codes, Y)[0])
    assert_sql_reproduces(report.results, engine)


@pytest.mark.parametrize(
    "x",
    [ordered(["low", "medium", "high"]), ordered([3, 2, 1]), pd.cut(CODES * 10, [-1, 5, 10, 20])],
    ids=["text", "falling numbers", "cut"],
)
def test_an_ordered_category_is_an_ordinal_in_a_frame(x):
    table = pd.DataFrame({"x": x, "y": Y})
    assert only(audit(table, columns=RISING)).observed == pytest.approx(stats.spearmanr(CODES, Y)[0])
    assert audit(table, columns=[on("x", type="category")]).features.type[0] == "category"


def test_a_polars_enum_is_an_ordinal(project):
    levels = ["low", "medium", "high"]
    table = pl.DataFrame({"x": pl.Series([levels[i] for i in CODES], dtype=pl.Enum(levels)), "y": Y})
    table.reverse().write_parquet("t.parquet", row_group_size=50)
    for data in (table, "t.parquet"):
        assert only(audit(data, columns=RISING)).observed == pytest.approx(stats.spearmanr(CODES, Y)[0])


@pytest.mark.parametrize(
    ("second", "kind"),
    [(["medium", "high"], "number"), (["medium", "low"], "category"), (["tiny", "medium"], "category")],
)
def test_files_give_an_order_only_where_they_settle_it(project, second, kind):
    for name, levels in (("a", ["low", "medium"]), ("b", second)):
        project.write(f"lake/{name}.parquet", pd.DataFrame({"x": ordered(levels, CODES % 2), "y": Y}))
    project.write("lake/c.parquet", pd.DataFrame({"x": ordered(["medium", "high"], CODES % 2), "y": Y}))
    assert audit("lake").features.type[0] == kind


def test_an_order_that_the_file_did_not_keep_is_not_made_up(project):
    pd.DataFrame({"x": ordered(["low", "medium", "high"]), "y": Y})[::-1].to_parquet(
        "t.parquet", use_dictionary=False, index=False
    )
    assert audit("t.parquet").features.type.tolist() == ["category"]


@pytest.mark.parametrize("label", [int, str])
def test_an_unordered_category_of_numbers_is_a_category_and_can_leak(project, engine, label):
    store = np.arange(200) % 20
    flag = pd.Categorical(np.arange(200) // 100)
    table = pd.DataFrame({"store": pd.Categorical(map(label, store)), "flag": flag, "y": np.sin(store * 7)})
    report = audit(project.write("t.parquet", table), "leakage", options=engine)
    assert report.features.type.tolist() == ["category", "number"]
    assert (only(report).feature, only(report).status, only(report).observed) == ("store", "fail", 1)
    pd.testing.assert_frame_equal(report.features, audit(table, "leakage").features)


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "resaved.csv"])
def test_a_saved_row_index_is_no_feature(project, engine, name):
    table = pd.DataFrame({"x": Y, "y": range(120)}, index=np.arange(120) ** 2)
    if name == "t.parquet":
        table.to_parquet(name)
    else:
        table.to_csv(name, index_label="Unnamed: 0" if name == "resaved.csv" else None)
    report = audit(name, "leakage", options=engine)
    assert (report.ok, report.features.feature.tolist()) == (True, ["x"])


def test_an_unnamed_column_that_is_no_index_stays_a_feature(project):
    assert audit(project.write("t.csv", ",y\n5,1\n5,2\n7,3\n")).selected == ["column_1"]
    assert audit(project.write("t.csv", ",y\n5,1\n6,2\n7,3\n"), columns=[on("column_1")]).selected == ["column_1"]


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl"])
def test_a_nested_column_is_named_as_left_out(project, name):
    table = pd.DataFrame({"x": CODES, "meta": [{"size": y} for y in Y], "y": Y})
    path = project.write(name, table if name == "t.parquet" else table.to_json(orient="records", lines=True))
    report = audit(path, "leakage")
    assert only(report).message.endswith("left out, as neither numbers nor text: meta")
    assert report.notices[0].startswith("Left out, as neither numbers nor text: meta. To audit a field")
    field = "meta.size" if name == "t.parquet" else "CAST(meta ->> 'size' AS DOUBLE)"
    assert only(audit(path, "leakage", derived={"size": field})).id == "leakage(size)"


def test_a_duration_is_seconds_in_a_frame_and_in_parquet(project, engine):
    table = pd.DataFrame({"x": pd.to_timedelta([1.5, 60, 61], "s")})
    columns = [on("x", {"accepted_range": {"min": 1.5, "max": 60}})]
    assert only(audit(project.write("t.parquet", table), target=None, columns=columns, options=engine)).observed == 1
    assert only(audit(table, target=None, columns=columns)).observed == 1


def test_nanoseconds_and_times_of_day_do_not_stop_a_run(project, engine):
    times = pa.array([10**18, 15 * 10**17, 17 * 10**17], pa.timestamp("ns"))
    table = pa.table({"at": times, "skip": times, "hour": pa.array([1, 2, 3], pa.time64("us")), "y": [1, 2, 3]})
    columns = [on("at", {"accepted_range": {"max": "2020-01-01"}})]
    report = audit(project.write("t.parquet", table), exclude=["skip", "hour"], columns=columns, options=engine)
    assert (only(report).observed, report.features.type.tolist()) == (1, ["date"])


@pytest.mark.parametrize(
    "data",
    [
        pa.table({"x": pa.array([Decimal(1), Decimal(3), Decimal(2)], pa.decimal256(50, 2)), "y": [1, 2, 3]}),
        pa.table({"x": pa.array([Decimal(100), Decimal(300), Decimal(200)], pa.decimal128(5, -2)), "y": [1, 2, 3]}),
        pd.DataFrame({"x": pd.arrays.SparseArray([0, 3, 2]), "y": [1, 2, 3]}),
    ],
    ids=["decimal256", "negative scale", "sparse"],
)
def test_rare_types_of_number_are_read(data):
    assert links(audit(data)).r.x == 0.5


@pytest.mark.parametrize(
    "data",
    [
        pa.table({"y": [1], "x": pa.array([Decimal(10**45)], pa.decimal256(50, 0))}),
        pa.table(
            {"y": [1], "x": pa.UnionArray.from_dense(pa.array([0], "int8"), pa.array([0], "int32"), [pa.array([1])])}
        ),
        pl.DataFrame({"y": [1], "x": pl.Series([1], dtype=pl.Int128)}),
    ],
    ids=["46 digits", "union", "Int128"],
)
def test_a_type_that_cannot_be_read_names_its_column(data):
    with pytest.raises(FeatauditError, match="column 'x' of the data cannot be read .*Convert it"):
        audit(data)


@pytest.mark.parametrize("fault", ["text", "page"])
def test_a_parquet_column_that_cannot_be_read_is_named_with_its_file(project, fault):
    table = pa.table({"a": Y, "x": ["private_cell"] * 120, "y": Y})
    project.write("lake/good.parquet", table)
    pq.write_table(table, path := project.folder / "lake" / "bad.parquet", compression="none", write_statistics=False)
    content = bytearray(path.read_bytes())
    if fault == "text":
        content[content.index(b"private_cell") + 11] = 0xFF
    else:
        start = pq.read_metadata(path).row_group(0).column(1).dictionary_page_offset
        content[start : start + 12] = b"\xff" * 12
    path.write_bytes(content)
    with pytest.raises(FeatauditError, match="lake/bad.parquet: column 'x' cannot be read") as raised:
        audit("lake")
    assert "private" not in str(raised.value)


@pytest.mark.parametrize("step", ["D", "M", "Q", "Y"])
def test_a_period_is_a_date_in_parquet_too(project, engine, step):
    table = pd.DataFrame({"x": pd.period_range("1969-11-30", periods=6, freq=step), "y": range(6)})
    report = audit(project.write("t.parquet", table), segments={"x": {"column": "x"}}, options=engine)
    assert report.features.type.tolist() == ["date"]
    assert report.segments.segment.tolist() == table.x.dt.start_time.dt.strftime("%Y-%m-%d").tolist()


def test_a_category_stays_one_as_partition_folders(project):
    pd.DataFrame({"k": pd.Categorical(CODES * 10), "y": CODES % 2}).to_parquet(
        "lake", partition_cols=["k"], index=False
    )
    assert only(audit("lake", "leakage")).status == "fail"


@pytest.mark.parametrize(
    ("select", "types", "seconds"),
    [
        ("*", ["number", "category", "number"], True),
        ("x, k, wait, y", ["number", "category", "number"], True),
        ("* REPLACE (upper(x) AS x, k + 1 AS k, wait * 2 AS wait)", ["category", "number", "number"], False),
        ("upper(x) AS x, k + 1 AS k, wait * 2 AS wait, y", ["category", "number", "number"], False),
    ],
)
def test_a_query_keeps_the_meaning_of_the_columns_that_it_passes_on(project, select, types, seconds):
    table = {
        "x": ordered(["low", "medium", "high"]),
        "k": pd.Categorical(CODES),
        "wait": pd.to_timedelta(CODES * 0.5, "s"),
    }
    project.write("t.parquet", pd.DataFrame(table | {"y": Y}))
    report = audit({"query": f"SELECT {select} FROM 't.parquet'"}, columns=[on("wait", {"accepted_range": {"max": 1}})])
    assert (report.features.type.tolist(), report.ok) == (types, seconds)


def test_a_parquet_decimal_of_over_38_digits_is_read_only_where_nothing_is_lost(project):
    def write(offset):
        x = pa.array([Decimal(offset + step) for step in range(30)], pa.decimal256(76, 38))
        nested = pa.StructArray.from_arrays([x], ["field"])
        return project.write("t.parquet", pa.table({"x": x, "nested": nested, "y": range(30)}))

    assert links(audit(write(0))).r.x == 1
    with pytest.raises(FeatauditError, match="t.parquet: column 'x' is a decimal of over 38 digits"):
        audit(write(10**18))
    assert audit(write(10**18), exclude="x").ok
