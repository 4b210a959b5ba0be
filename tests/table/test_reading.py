"""Text is read where its cells leave no doubt, and as it is stored."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import assert_sql_reproduces, audit, links, on, only


def csv(project, cells, name="t.csv"):
    return project.write(name, "x,y\n" + "".join(f'"{cell}",{i}\n' for i, cell in enumerate(cells)))


def among(*values):
    return {"accepted_values": {"values": list(values)}}


@pytest.mark.parametrize(
    "cells",
    [
        ["1,480,000.0", "1,200", "950.5"],
        ["1.480.000,0", "1.200", "950,5"],
        ["1 480 000,0", "1\u00a0200", "950,5"],
        ["1'480'000.0", "1'200", "950.5"],
        ["14,80,000", "1,200", "950.5"],
    ],
    ids=lambda cells: cells[0],
)
def test_grouped_digits_that_leave_no_doubt_are_a_number(project, engine, cells):
    report = audit(
        csv(project, cells), method="pearson", columns=[on("x", among(1480000, 1200, 950.5))], options=engine
    )
    assert (only(report).status, only(report).n) == ("pass", 3)
    assert links(report).r.x == pytest.approx(np.corrcoef([1480000, 1200, 950.5], [0, 1, 2])[0, 1])
    assert_sql_reproduces(report.results, engine)


def test_one_columns_groups_bear_on_the_others(project):
    path = project.write("t.csv", 'a,b\n"1,480,000","1,200"\n5,7\n')
    assert audit(path, target=None, columns=[on("b", among(1200, 7))]).ok
    with pytest.raises(FeatauditError, match="column 'b' has the cell '1.200'"):
        audit(project.write("t.csv", 'a,b\n"1.480.000,0",1.200\n5,7\n'), target=None)


@pytest.mark.parametrize("cells", [["1,480,000.0", "1.480.000,0", "5"], ["1,480,000.0", "3,25", "5"]])
def test_marks_that_disagree_are_refused(project, cells):
    with pytest.raises(FeatauditError, match="column 'x'"):
        audit(csv(project, cells))


@pytest.mark.parametrize("cells", [["TRUE", "FALSE", "NA", "TRUE"], ["yes", "no", "N/A", "yes"]])
def test_a_flag_can_be_missing(project, engine, cells):
    checks = ["not_null", {"accepted_range": {"min": 0, "max": 1}}, {"correlation": {"sign": "positive"}}]
    report = audit(csv(project, cells), columns=[on("x", *checks)], options=engine)
    assert report.features[["type", "missing"]].to_numpy().tolist() == [["number", 1]]
    assert (report.results.observed.tolist(), report.results.n.tolist()) == ([1, 0, 0], [4, 3, 3])
    assert_sql_reproduces(report.results, engine)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_true_and_false_are_booleans_in_any_format(project, engine, suffix):
    path = project.write(f"t.{suffix}", pd.DataFrame({"x": [True, False, True]}))
    checks = [among(True, False), among("True"), {"not_null": {"where": "x"}}, {"not_null": {"where": "x = 'True'"}}]
    spec = {"columns": [on("x", *checks), on("n", among(0, 1))], "derived": {"n": "CAST(x AS INT)"}}
    report = audit(path, target=None, **spec, options=engine)
    assert (report.results.observed.tolist(), report.results.n.tolist()) == ([0, 1, 0, 0, 0], [3, 3, 2, 2, 3])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1Fam", "2fmCon", "1.5Fin", "1Fam"], "category"),
        (["1Story", "2Story", "1.5Fin", "2.5Fin", "1.5Unf", "SLvl"] * 5, "category"),
        (["1Fam"] * 20 + ["Duplex", "Twnhs"], "category"),
        (["1st", "2nd", "3rd"] * 3, "category"),
        (["<=50K", ">50K", "<=50K"], "number"),
    ],
)
def test_labels_that_start_with_a_digit_are_labels(project, cells, kind):
    report = audit(csv(project, cells), columns=[on("x", among(*cells))])
    assert (report.ok, report.features.type[0], links(report).n.x) == (True, kind, len(cells))


def test_a_refusal_quotes_a_cell_of_the_file(project):
    with pytest.raises(FeatauditError, match="such as '<1 year'"):
        audit(csv(project, ["1 year", "2 years", "<1 year"]), columns=[on("x", type="number")])


@pytest.mark.parametrize("before", [0, 300])
@pytest.mark.parametrize(
    "cells",
    [
        ["120000000000000001", "120000000000000002", "1.2E+17"],
        ["120000000000000001.0", "120000000000000002.0", "120000000000000003"],
        ["1E3", "10E2", "1E300"],
        ["7E1", "070", "12E345"],
    ],
    ids=lambda cells: cells[0],
)
def test_different_ids_stay_different(project, engine, cells, before):
    checks = [on("x", "unique", "not_null")]
    report = audit(csv(project, [*range(2000, 2000 + before), *cells]), columns=checks, options=engine)
    assert report.results.observed.tolist() == [0, 0]
    assert_sql_reproduces(report.results, engine)
    assert not audit(csv(project, [*cells, cells[0]], "twice.csv"), columns=checks, options=engine).ok


def test_long_decimals_in_text_keep_their_digits(project):
    report = audit(csv(project, [f"500000000.00000000{i}" for i in (1, 2, 4, 3)]), columns=[on("x", "unique")])
    assert (report.ok, links(report).r.x) == (True, pytest.approx(0.8))


def test_numbers_as_labels_have_gaps_and_one_zero(project):
    path = csv(project, ["1.0", "2.0", "NaN", "-0.0", "0.0"])
    checks = ["not_null", "unique", among(0, 1, 2), {"accepted_range": {"max": 1}}]
    for options in ({"type": "category"}, {"levels": [0, 1, 2]}):
        assert audit(path, columns=[on("x", *checks, **options)]).results.observed.tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("form", ["t.parquet", "t.jsonl", "t.duckdb", "frame", "t.csv"])
def test_spaces_count_wherever_they_are_not_a_files_layout(project, form):
    table = data = pd.DataFrame({"x": ["a ", "a", " "]})
    if form == "t.jsonl":
        data = project.write(form, table.to_json(orient="records", lines=True))
    elif form == "t.duckdb":
        with duckdb.connect(form) as connection:
            connection.register("frame", table).execute("CREATE TABLE t AS FROM frame")
        data = {"database": form, "table": "t"}
    elif form != "frame":
        data = project.write(form, table.assign(i=1))
    project.write("parent.parquet", pd.DataFrame({"k": ["a"]}))
    checks = [
        among("a"),
        {"relationships": {"to": "parent.parquet", "field": "k"}},
        "unique",
        among("a", "a "),
        "not_null",
    ]
    report = audit(data, target=None, columns=[on("x", *checks)])
    assert report.results.observed.tolist() == ([0, 0, 1, 0, 1] if form == "t.csv" else [1, 1, 0, 0, 1])
    if form != "frame":
        assert_sql_reproduces(report.results)


def test_ip_addresses_are_labels_and_can_leak(project):
    ip = np.tile(["192.168.100.200", "172.217.160.142", "203.120.113.150", "151.101.129.140"], 50)
    table = pd.DataFrame({"ip": ip, "y": np.tile([0, 1, 1, 0], 50)})
    result = only(audit(project.write("t.csv", table), "leakage"))
    assert (result.status, result.observed) == ("fail", 1)


@pytest.mark.parametrize("target", ["y", {"column": "y", "positive": "M"}], ids=str)
def test_na_among_a_targets_classes_is_not_guessed(project, target):
    path = project.write("t.csv", pd.DataFrame({"x": range(8), "y": [*"BBBMMM", "NA", "NA"]}))
    with pytest.raises(FeatauditError, match="the target 'y' has the value 'NA' among its classes"):
        audit(path, target=target)
    assert links(audit(path, target=target, columns=[on("y", null_values="NA")])).n.x == 6
    assert links(audit(path, target=target, columns=[on("y", type="category")])).n.x == 8


@pytest.mark.parametrize(
    "cells", [["yes", "NA", "yes"], ["2024-01-01", "NaT", "2024-01-02"], ["1.0", '""', "", "3.0"]], ids=str
)
def test_gaps_in_a_file_of_one_column_are_missing(project, engine, cells):
    report = audit(
        project.write("t.csv", "\n".join(["x", *cells, ""])), target=None, columns=[on("x", "not_null")], options=engine
    )
    assert (only(report).observed, only(report).n) == (1, 3)
    assert_sql_reproduces(report.results, engine)


@pytest.mark.parametrize("value", ["1", "true"])
def test_spaces_count_in_stored_numbers_and_flags_too(value):
    table = {"x": [value, f"{value} ", {"1": "0", "true": "false"}[value]], "y": [2, 2, 1]}
    report = audit(table, columns=[on("x", "unique", among(value, "0", "false"))])
    assert (report.results.observed.tolist(), links(report).r.x) == ([0, 1], 1)


@pytest.mark.parametrize("cells", [[10**40 + i for i in range(20)], ["inf", *(2**60 + i for i in range(19))]])
def test_integers_that_no_type_holds_exactly_are_an_error(project, cells):
    path = csv(project, cells)
    with pytest.raises(FeatauditError, match="'x' has integers that a double would round together"):
        audit(path, columns=[on("x", "unique")])
    assert audit(path, columns=[on("x", "unique", type="category")]).ok
