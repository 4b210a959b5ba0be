"""Headers, aligned columns, and lines that are no rows of data."""

import datetime
import gzip
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, links, on, only, real

X, Y = [1.5, 2.25, 3, 40, 7, 11], [2, 1, 7, 9, 4, 3]
ROWS = "".join(f"{name},{x},{y}\n" for name, x, y in zip("abcdef", X, Y, strict=True))
CLEAN = "id,x,y\n" + ROWS
R = np.corrcoef(X, Y)[0, 1]


def read(project, content, engine=None, target="y", name="t.csv", **source):
    path = project.write(name, content if isinstance(content, bytes) else content.encode())
    return audit({"path": path, **source}, target=target, method="pearson", options=engine)


def refusal(*arguments, **options):
    with pytest.raises(FeatauditError) as raised:
        read(*arguments, **options)
    return str(raised.value)


@pytest.mark.parametrize(
    "content",
    [
        "6,148,0.627\n1,85,0.351\n",
        "1,1,0\n0,1,1\n",
        "FR,2019,7\nDE,2020,8\n",
        "p,x\ne,x\np,b\n",
        "?,3.5,a\n1,2,b\n",
        "4\n5\n",
    ],
)
def test_a_file_with_no_header_is_refused_until_the_spec_says_so(project, content):
    assert re.search("line 1 should name the columns.*`header: false`", refusal(project, content, target=None))
    report = read(project, content, target=None, header=False)
    assert (only(report).observed, report.features.feature[0]) == (content.count("\n"), "column_1")
    assert_sql_reproduces(report.results)


def test_no_header_on_either_engine_and_under_a_title(project, engine):
    for index, (content, skip) in enumerate([(ROWS, {}), ("A title\n" + ROWS, {"skip_rows": 1})]):
        report = read(project, content, engine, "column_3", f"{index}.csv", header=False, **skip)
        assert links(report).r.column_2 == pytest.approx(R)


@pytest.mark.parametrize("header", ["id,2019,2020", ",0,1", "0,1,2", "id,7,y"])
def test_numbers_that_are_plainly_names_are_a_header(project, header):
    assert only(read(project, f"{header}\n{ROWS}", target=None)).observed == 6


def test_header_true_settles_other_numbers_as_names(project):
    assert links(read(project, "id,0.5,0.9\n" + ROWS, target="0.9", header=True)).r["0.5"] == pytest.approx(R)


def test_init_takes_the_options_that_its_errors_offer(project):
    project.write("t.csv", ROWS + "Source: a survey\n")
    assert "header: false" in project.cli("init", "t.csv", code=2)
    project.cli("init", "t.csv", "--no-header", "--skip-footer", 1, "--target", "column_3", code=0)
    assert "6 rows" in project.cli("run", code=0)


@pytest.mark.parametrize(
    "content",
    [
        pd.DataFrame({"id": list("abcdef"), "x": X, "y": Y}).to_string(index=False),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "   ").replace("\n", "  \r\n").replace(".", ","),
        "x   y\tname\n" + "".join(f'{x}   {y}\t"a car"\n' for x, y in zip(X, Y, strict=True)),
    ],
    ids=range(4),
)
def test_columns_aligned_by_spaces_are_columns(project, engine, content):
    assert links(read(project, content, engine)).r.x == pytest.approx(R)


def test_a_hole_in_aligned_columns_names_its_line(project):
    assert "line 3 has 2 cells" in refusal(project, "a  b  y\n1  2  3\n4     6 \n7  8  9\n")


@pytest.mark.parametrize("cells", [["Ann Lee", "Bo Chan"], ["1 480 000", "2 500 000"], ["3 May 2024", "4 May 2024"]])
def test_one_column_with_spaces_in_it_stays_one(project, cells):
    report = read(project, "\n".join(["the value", *cells]), target=None)
    assert report.features.feature.tolist() == ["the value"]


@pytest.mark.parametrize("extra", [[",kg,(m)"], ["code,weight,height", ",kg,m"]])
def test_more_header_rows_are_one_error_whose_remedy_works(project, engine, extra):
    content = "\n".join(["id,x,y", *extra, ROWS])
    message = refusal(project, content, engine)
    assert re.fullmatch(rf"t.csv: line [23] has text where.*`header_rows: {len(extra) + 1}`.*", message)
    assert links(read(project, content, engine, header_rows=len(extra) + 1)).r.x == pytest.approx(R)


@pytest.mark.parametrize(
    "content", [CLEAN + CLEAN, CLEAN + "\ufeff" + CLEAN, "x,y\n" + "a,b\n" * 6 + "x,y\nc,d\n"], ids=range(3)
)
def test_a_repeated_header_is_one_error_with_its_line(project, engine, content):
    assert re.fullmatch(r"t.csv: line 8 repeats the header. Remove it;.*", refusal(project, content, engine))


@pytest.mark.parametrize(
    ("footer", "line", "cause", "lines"),
    [
        (",64.75,26\n", 8, "holds the sums", 1),
        ("All regions,64.75,26\n\n", 8, "holds the sums", 1),
        ("Total,64.75,26\n", 8, "is labelled as a total", 1),
        ("\nSource: a survey\nSee the notes\n", 9, "has 1 cell", 2),
        (",,\nProvisional,,\nRevised,,\n", 9, "looks like a note", 2),
        ("Source: a survey,,\n", 8, "looks like a note", 1),
        ("x,n.a.,n.a.\n", 8, "has text where", 1),
    ],
)
def test_a_footer_is_an_error_whose_remedy_works(project, engine, footer, line, cause, lines):
    assert re.search(rf"line {line} {cause}.*`skip_footer: {lines}`", refusal(project, CLEAN + footer, engine))
    report = read(project, CLEAN + footer, engine, skip_footer=lines)
    assert (only(report).observed, links(report).r.x) == (6, pytest.approx(R))


@pytest.mark.parametrize(
    "labels", [("Subtotal", "Subtotal"), ("Total", "Total"), ("a Total", "b Total"), ("", "")], ids=str
)
def test_subtotals_are_an_error(project, engine, labels):
    content = CLEAN.replace("\nd,", f"\n{labels[0]},6.75,10\nd,") + f"{labels[1]},58,16\n"
    assert "line 5 holds sums of other rows (2 such rows in all)" in refusal(project, content, engine)
    assert links(read(project, content, engine, where="length(id) = 1")).r.x == pytest.approx(R)
    assert only(read(project, content.replace("58,16", "9,1"), engine, name="u.csv")).observed == 8


@pytest.mark.parametrize("label", ["All", None])
def test_a_row_of_sums_is_an_error_in_any_source(project, label):
    table = pd.DataFrame({"id": [*"abcdef", label], "x": [*X, sum(X)], "y": [*Y, sum(Y)]})
    project.write("t.csv", table)
    lines = project.write("t.jsonl", table.to_json(orient="records", lines=True))
    for data in (table, lines, project.write("t.parquet", table), {"query": "FROM 't.parquet'"}):
        with pytest.raises(FeatauditError, match="holds sums of other rows"):
            audit(data)
    with pytest.raises(FeatauditError, match="t.csv: line 8 holds the sums of the other rows"):
        audit({"query": "FROM 't.csv'"})


@pytest.mark.parametrize(
    "content",
    [
        "text,label\n" + "this is one more review and it is fine.,1\n" * 5 + "I did not like the product at all.,\n",
        "title,year\n" + "Up,2009\n" * 5 + "The Lord of the Rings,\n",
        "milk,eggs\n" + "milk,\n,eggs\nmilk,eggs\n" * 2,
        "A,B\n" + "A,C\nB,B\nC,A\n" * 2,
        "x,y\n" + "".join(f"{2**i},{3 * 2**i}\n" for i in range(20)),
    ],
    ids=["prose", "title", "ticks", "letters", "doubling"],
)
def test_data_that_resembles_a_fault_is_data(project, content):
    assert only(read(project, content, target=None)).observed == content.count("\n") - 1


def test_a_unit_over_one_column_is_offered_as_part_of_the_header(project):
    assert refusal(project, "id,x,y\n,kg,\n" + ROWS).endswith("If line 2 is part of the header, set `header_rows: 2`.")


def test_rare_events_that_split_evenly_are_no_subtotals(project, engine):
    """As many fall in the rows with no label as in all the others."""
    table = pd.DataFrame({"region": [None, "a", "b", "c"] * 25, "y": [1, 1, 0, 0] * 2 + [0] * 92})
    assert only(audit(project.write("t.parquet", table), options=engine)).observed == 100


def test_no_remedy_would_skip_every_row(project):
    assert "skip_footer" not in refusal(project, pd.DataFrame({"x": X, "y": Y}).to_string())


def test_a_last_row_can_be_declared_data(project):
    assert only(read(project, CLEAN + ",64.75,26\n", skip_footer=0)).observed == 7


@pytest.mark.parametrize("last", ["New Zealand,,", ",64.75,3", ",5,5"])
def test_an_ordinary_last_row_is_data(project, last):
    content = CLEAN.replace("y\n", "y,u,v\n").replace("\n", ",1,2\n").replace("v,1,2", "v")
    assert only(read(project, f"{content}{last},,\n")).observed == 7


@pytest.mark.parametrize("name", ["credit.csv", "schools.csv", "mlb_teams.csv", "melbourne.csv", "weather.csv"])
def test_samples_of_real_tables_have_no_stray_rows_until_sums_are_added(project, name):
    table = pd.read_csv(real(name))
    for seed, rows in enumerate([4, 6, 10, 20, 50, 300]):
        sample = table.sample(rows, random_state=seed)
        assert only(read(project, sample.to_csv(index=False), target=None)).observed == rows
    summed = pd.concat([sample, sample.sum(numeric_only=True).to_frame().T])
    assert "line 302 holds the sums" in refusal(project, summed.to_csv(index=False), target=None)


def test_a_parent_may_have_a_row_called_total(project):
    project.write("parent.csv", "k,n\na,1\nTotal,1\n")
    check = {"relationships": {"to": "parent.csv", "field": "k"}}
    assert only(audit({"n": [1, 2], "k": ["Total", "b"]}, target=None, columns=[on("k", check)])).observed == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.csv", "x,y\n1,1\n\n2,2\noops,3\n4,4\n"), ("t.jsonl", '{"x":1}\n{"x":2}\n\n{"x":3}\n{"x":"oops"}\n{"x":4}')],
)
def test_a_cell_in_doubt_comes_with_its_line(project, name, content):
    assert refusal(project, content, name=name, target=None).startswith(f"{name}: line 5: column 'x' looks numeric")


@pytest.mark.parametrize("row", ['["private", 1]', '{"x": "private", "x": 2}', '"private"', '{"x": "private'])
@pytest.mark.parametrize("before", [0, 3000])
def test_a_faulty_json_row_is_named_by_its_line_and_never_quoted(project, row, before):
    project.write("t.jsonl", '{"x": 1}\n' * before + f'{row}\n{{"x": 2}}\n')
    project.spec({"source": "../t.jsonl", "checks": [{"row_count": {"min": 1}}]})
    output = project.cli("run", code=2)
    assert f"t.jsonl: line {before + 1} " in output
    assert "private" not in output + project.all_output()


@pytest.mark.parametrize(("name", "row"), [("t.csv.gz", b"1\n"), ("t.jsonl.gz", b'{"x": 1}\n')])
def test_a_gzip_file_that_fails_its_checksum_is_refused(project, name, row):
    content = bytearray(gzip.compress(b"x\n" * name.count("csv") + row * 90_000))
    content[-6] ^= 1
    assert "not a whole gzip file (CRC check failed" in refusal(project, bytes(content), name=name, target=None)
    with pytest.raises(FeatauditError, match="not a whole gzip file"):
        audit({"query": f"FROM '{name}'"}, target=None)


def sheet(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_workbooks_durations_are_seconds(project):
    path = sheet(["x", "y"], *([datetime.timedelta(hours=x), y] for x, y in zip(X, Y, strict=True)))
    report = audit(path, method="pearson", columns=[on("x", {"accepted_range": {"min": 5400, "max": 144000}})])
    assert (report.ok, links(report).r.x) == (True, pytest.approx(R))


def test_a_formula_with_no_stored_value_is_an_error(project):
    with pytest.raises(FeatauditError, match="cell B2 has a formula with no stored value"):
        audit(sheet(["y", "x"], [1, "=A2*2"], [2, "=A3*2"]))
    assert audit(sheet(["y", "x"], [1, None], [2, 5])).features.missing.tolist() == [1]
