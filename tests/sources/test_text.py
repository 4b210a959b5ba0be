import gzip
import json

import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, links, on, only

CLEAN = "x,name,y\n1.5,ab,2\n2.25,ab,1\n-3,cd,7\n40,ef,9\n"
R = np.corrcoef([1.5, 2.25, -3, 40], [2, 1, 7, 9])[0, 1]
ANY = {"correlation": {"min_abs": 0}}


def read(project, content, name="t.csv", columns=(), target="y", **source):
    path = project.write(name, content if isinstance(content, bytes) else content.encode())
    return audit({"path": path, **source}, target=target, method="pearson", columns=list(columns))


def column(cells):
    return "x,y\n" + "".join(f'"{cell}",{i}\n' for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("7\n", "7\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n", 1),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("7\n", "7\n,,\n , ,\n"),
        CLEAN.replace("7\n", "7\n  \n,\n"),
        CLEAN.replace("-3", "−3"),
        CLEAN.replace("x,name,y", ' X ,"Name",Y'),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN,
        "Sales report\n\n" + CLEAN,
        '"Sales,\nreport",,\n,,\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "".join(f",{line}" for line in CLEAN.splitlines(keepends=True)),
    ],
)
def test_an_ordinary_file_reads_like_the_clean_one(project, content):
    report = read(project, content, columns=[on("x", ANY)])
    assert (only(report).observed, only(report).n) == (pytest.approx(R), 4)
    assert report.features[["type", "missing"]].to_numpy().tolist() == [["number", 0], ["category", 0]]
    if report.results.sql.notna().any():
        assert_sql_reproduces(report.results)


def test_other_formats(project):
    table = pd.read_csv(project.write("clean.csv", CLEAN))
    lines = table.to_json(orient="records", lines=True).encode()
    table.to_excel("t.xlsx", index=False, startrow=2, startcol=1)
    files = {
        "t.tsv": CLEAN.replace(",", "\t").encode(),
        "t.csv.gz": gzip.compress(CLEAN.encode()),
        "t.jsonl": lines,
        "bom.jsonl": b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n\r\n"),
        "t.ndjson.gz": gzip.compress(lines),
        "t.json": table.to_json(orient="records").encode(),
        "t.xlsx": (project.folder / "t.xlsx").read_bytes(),
    }
    for name, content in files.items():
        report = read(project, content, name, [on("x", ANY)])
        assert (only(report).observed, report.selected) == (pytest.approx(R), ["x", "name"]), name
        assert report.results.sql.isna().all() == (name == "t.xlsx"), name
        if report.results.sql.notna().all():
            assert_sql_reproduces(report.results)


def test_a_workbook_with_several_sheets_needs_sheet(project):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame({2020: [1, 2, 4], "y": [1, 2, 3]}).to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(FeatauditError, match="Set `sheet` on the source to one of 'Notes', 'Data'"):
        audit("t.xlsx")
    assert links(audit({"path": "t.xlsx", "sheet": "data"})).r["2020"] == 1


def test_an_error_cell_in_a_workbook_is_not_taken_for_missing(project):
    pd.DataFrame({"x": [1, 2, "#DIV/0!", 4], "y": [1, 2, 3, 4]}).to_excel("t.xlsx", index=False)
    with pytest.raises(FeatauditError, match="#DIV/0!"):
        audit("t.xlsx")


def test_json_keys_and_types_come_from_every_line(project):
    rows = [{"x": 0, "y": i} for i in range(30_000)] + [{"y": 1, "x": 0.4, "late": 1}]
    report = read(project, "\n".join(map(json.dumps, rows)), "t.jsonl", [on("x", {"accepted_range": {"max": 0.3}})])
    assert (only(report).observed, report.features.feature.tolist()) == (1, ["x", "late"])


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "utf-16", "shift_jis"])
def test_encoding_is_declared_and_never_guessed(project, encoding):
    word = "家" if encoding == "shift_jis" else "é"
    content = CLEAN.replace("name", word).encode(encoding)
    with pytest.raises(FeatauditError, match="`encoding`"):
        read(project, content)
    assert read(project, content, encoding=encoding).selected == ["x", word]


def test_a_bad_byte_far_down_names_encoding(project):
    with pytest.raises(FeatauditError, match="`encoding`"):
        read(project, b"x,y\n" + b"a,1\n" * 50_000 + b"\xe9,2\n")


@pytest.mark.parametrize("late", ["0.4", "4e-1"])
def test_a_late_decimal_is_not_rounded(project, late):
    report = read(
        project,
        column(["0"] * 30_000 + [late]),
        columns=[on("x", {"accepted_values": {"values": [0, 0.4]}}, "not_constant")],
    )
    assert report.ok


@pytest.mark.parametrize("before", [0, 500])
def test_missing_markers_in_a_number_column(project, before):
    report = read(
        project,
        column([*range(before), "", " ", "NA", "n/a", "NaN", "null", "#N/A", "?", 1, 2, 3]),
        columns=[on("x", "not_null")],
    )
    assert (only(report).observed, report.features.type[0], report.features.missing[0]) == (8, "number", 8)


@pytest.mark.parametrize("before", [0, 500])
@pytest.mark.parametrize("cell", ["about 5", "#DIV/0!", "<5", "1,200", "1_000", "-", "12 kg"])
def test_one_odd_cell_among_numbers_is_an_error(project, before, cell):
    with pytest.raises(FeatauditError) as raised:
        read(project, column([*range(before), 1, 2, 3, cell]))
    assert f"'{cell}'" in str(raised.value)
    assert "column 'x'" in str(raised.value)
    assert "type: category" in str(raised.value)


@pytest.mark.parametrize(
    ("cells", "source", "options", "values"),
    [
        (["1,200", "3,400", "5,000"], {"thousands": ","}, {}, [1200, 3400, 5000]),
        (["1,200", "3,400", "5,000"], {"decimal": ","}, {}, [1.2, 3.4, 5]),
        (["1.200", "3,25", "900"], {"thousands": "."}, {}, [1200, 3.25, 900]),
        (["12 kg", "7.5 kg", "9 kg"], {}, {"type": "number"}, [12, 7.5, 9]),
        (["$1,200.50", "-$3", "$9"], {}, {"type": "number"}, [1200.5, -3, 9]),
        (["1 year", "2 years", "3 years"], {}, {"type": "number"}, [1, 2, 3]),
        (["5%", "10%", "12.5%"], {}, {"type": "number"}, [5, 10, 12.5]),
        (["1", "2", "#DIV/0!", "4"], {}, {"type": "number"}, [1, 2, 4]),
        (["1", "2", "#DIV/0!", "4"], {}, {"null_values": ["#DIV/0!"]}, [1, 2, 4]),
    ],
)
def test_an_option_settles_what_looks_numeric(project, cells, source, options, values):
    with pytest.raises(FeatauditError, match="column 'x'"):
        read(project, column(cells))
    report = read(
        project, column(cells), columns=[on("x", {"accepted_values": {"values": values}}, ANY, **options)], **source
    )
    assert (report.ok, report.features.type[0], report.results.n[0]) == (True, "number", len(values))
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize(
    "cells", [["12k", "900", "3k"], ["12 kg", "500 g", "3 kg"], ["1,200", "900", "7"], ["a", "b", "c"]]
)
def test_type_number_does_not_guess_a_scale(project, cells):
    with pytest.raises(FeatauditError, match="column 'x'"):
        read(project, column(cells), columns=[on("x", type="number")])


def test_a_column_of_mostly_errors_does_not_leave_silently(project):
    with pytest.raises(FeatauditError, match="looks numeric"):
        read(project, column(["#VALUE!"] * 90 + list(range(10))))


def test_a_point_in_a_decimal_comma_file_is_not_guessed(project):
    for content in ("x;y\n1.200;1,5\n3.400;2,5\n900;7\n", "x;y\n1.200;1\n3.400;2\n900;7\n"):
        with pytest.raises(FeatauditError, match='`thousands: "."`'):
            read(project, content)
        assert (
            only(read(project, content, columns=[on("x", {"accepted_range": {"min": 900}})], thousands=".")).status
            == "pass"
        )


def test_an_excluded_column_need_not_be_settled(project):
    path = project.write("t.csv", column([1, 2, 3, "4A", "A5"]))
    assert audit(path, exclude="x", columns=[on("x", "unique")]).ok


def test_na_is_a_category_in_text_unless_declared(project):
    content = column(["NA", "None", "EU", "EU", "NA", "None"])
    assert read(project, content).features.missing[0] == 0
    assert read(project, content, null_values=["NA"]).features.missing[0] == 2


@pytest.mark.parametrize(
    ("cells", "values", "bad"),
    [
        (["yes", "no", "Yes"], ["yes", "no"], 1),
        (["007", "7", "012"], ["007", "012"], 1),
        (["7", "12", "12"], ["007", "12"], 1),
        (["10.1.2", "10.1.20", "10.1.2"], ["10.1.2"], 1),
        (["1.0", "2.0", "3.0"], [1, 2], 1),
        (["13/01/2024", "14/01/2024", "15/01/2024"], ["13/01/2024", "2024-01-14"], 1),
    ],
)
def test_values_are_compared_as_written(project, cells, values, bad):
    report = read(project, column(cells), columns=[on("x", {"accepted_values": {"values": values}})])
    assert only(report).observed == bad
    assert_sql_reproduces(report.results)


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        (["03/04/2024", "13/04/2024", "1/5/2024 10:30"], ["2024-04", "2024-05"]),
        (["03/04/2024", "04/13/2024", "NA"], ["2024-03", "2024-04", "(missing)"]),
        (["03.04.24", "13.04.24", "01.05.24"], ["2024-04", "2024-05"]),
        (["2024/04/03", "2024/4/13", "2024/05/01"], ["2024-04", "2024-05"]),
        (["3-Apr-24", "13-Apr-24", "1-May-24"], ["2024-04", "2024-05"]),
        (["April 3, 2024", "April 13, 2024", "May 1, 2024"], ["2024-04", "2024-05"]),
    ],
)
def test_any_cell_settles_the_order_of_dates(project, cells, months):
    report = audit(project.write("t.csv", column(cells)), segments={"m": {"column": "x", "period": "month"}})
    assert report.segments.segment.tolist() == months


def test_an_unsettled_date_is_an_error_only_where_it_is_used(project):
    content, spring = (
        column(["03/04/2024", "05/04/2024", "06/04/2024"]),
        {"accepted_range": {"min": "2024-04-01", "max": "2024-04-30"}},
    )
    assert read(project, content).features.decision[0] == "ignored"
    for check in (spring, {"not_null": {"where": "x > '2024-01-01'"}}):
        assert (
            "whether the day or the month comes first" in only(read(project, content, columns=[on("x", check)])).message
        )
    assert only(read(project, content, columns=[on("x", spring, date_format="%d/%m/%Y")])).status == "pass"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,y\n1,2\n3,4,5\n6,7,8\n", "line 3 has 3 cells, but the header on line 1 has 2"),
        ("a,b,y\n1,2,3\n4,5\n", "line 3 has 2 cells"),
        ('a,y\n1,2\n"3,4\n5,6\n', "line 3 has a quote that is not closed"),
        ("Report,2024\na,b,y\n1,2,3\n", "skip_rows"),
        ("age,Age,y\n1,2,3\n", "'age' and 'Age'"),
        ("", "is empty"),
        ("\n,\n", "is empty"),
        ("a,y\n", "has no rows"),
        ("a,y\n,\n", "has no rows"),
        ("a,y\n1,\x002\n", "NUL"),
    ],
)
def test_a_broken_file_names_the_cause(project, content, message):
    with pytest.raises(FeatauditError, match=message):
        read(project, content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv.gz", gzip.compress(column(range(90_000)).encode())[:-3000], "not a whole gzip file"),
        ("t.jsonl", b'{"y": 1}\n{"y": \n', "one JSON object"),
        ("t.xlsx", b"x,y\n", "cannot be read as a workbook"),
        ("t.parquet", b"x,y\n", "cannot be read as Parquet"),
    ],
    ids=range(4),
)
def test_a_damaged_file_is_refused(project, name, content, message):
    with pytest.raises(FeatauditError, match=message):
        read(project, content, name)


def test_skip_rows_settles_a_title(project):
    assert links(read(project, "Report,2024\n\n" + CLEAN, skip_rows=2)).r.x == pytest.approx(R)


def test_numbers_can_be_a_header_and_a_hash_can_start_a_row(project):
    report = read(project, "0,1,2\n#a,1,2\n#b,2,3\n#a,3,5\n", target="2")
    assert (report.selected, only(report).observed) == (["0", "1"], 3)


def test_too_many_columns_are_refused(project):
    with pytest.raises(FeatauditError, match="the limit is 10,000"):
        read(project, ",".join(map("c{}".format, range(10_001))) + "\n")


@pytest.mark.parametrize("label", ["Total", " GRAND TOTAL", "Summe"])
@pytest.mark.parametrize("names", ["abcd", "1234"])
def test_a_row_of_totals_is_refused_even_where_its_column_is_excluded(project, label, names):
    rows = zip([*names, label], [1.5, 2.25, -3, 40, 40.75], [2, 1, 7, 9, 19], strict=True)
    path = project.write("t.csv", "id,x,y\n" + "".join(f"{a},{x},{y}\n" for a, x, y in rows))
    spec = {"target": "y", "method": "pearson", "exclude": ["id"]}
    with pytest.raises(FeatauditError, match=r"labelled as a total in column 'id'.*type: category"):
        audit(path, columns=[on("x", ANY)], **spec)
    columns = [on("x", ANY), {"name": "id", "type": "category"}]
    assert only(audit(path, columns=columns, **spec)).n == 5
    without = {"path": path, "where": f"id <> '{label.strip()}'"}
    assert only(audit(without, columns=columns, **spec)).observed == pytest.approx(R)


def test_a_currency_with_grouped_digits_names_both_settings(project):
    content = column(["$10,174", "$9,500", "$120"])
    with pytest.raises(FeatauditError, match='`thousands: ","` on the source and set `type: number`'):
        read(project, content, columns=[on("x", ANY)])
    report = read(project, content, columns=[on("x", ANY) | {"type": "number"}], thousands=",")
    assert only(report).observed == pytest.approx(np.corrcoef([10174, 9500, 120], [0, 1, 2])[0, 1])
