import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import audit, links, on, only, reference

ROWS = 140_000
"""More than the driver's first batch."""


def database(project, cells, declared="", name="a #?%.db"):
    with closing(sqlite3.connect(project.folder / name)) as connection, connection:
        connection.execute(f'CREATE TABLE "My table" (x {declared}, y)')
        connection.executemany('INSERT INTO "My table" VALUES (?, ?)', ((x, i) for i, x in enumerate(cells)))
    return {"database": name, "table": "my TABLE"}


@pytest.mark.parametrize(
    ("first", "last", "values"),
    [
        (None, [0.5, 1, 2.5], [0.5, 1, 2.5]),
        (0, [0.4, 0.1], [0.4, 0.1]),
        (1, [0.4, 0.1, 2], [0.4, 0.1, 2]),
        (0.1 + 0.2, ["0.3", "NA", "", 7], [0.3, np.nan, np.nan, 7]),
    ],
)
def test_a_column_is_typed_from_all_its_cells(project, first, last, values):
    source = database(project, [first] * ROWS + last, "")
    x = np.array([first] * ROWS + values, float)
    r, _, n = reference(x, np.arange(len(x)), "spearman")
    found = links(audit(source)).loc["x"]
    assert (found.r, found.n) == (pytest.approx(r, abs=1e-9), n)


def test_a_word_among_numbers_is_an_error_whatever_is_declared(project):
    with pytest.raises(FeatauditError, match="'oops'"):
        audit(database(project, [*range(50), "oops"], "INTEGER"))


def test_long_integers_stay_apart_and_blobs_are_left_out(project):
    assert audit(database(project, [2**62, 2**62 + 1]), columns=[on("x", "unique")]).ok
    assert audit(database(project, [None, b"\xff"], name="b.db")).features.type.tolist() == ["other"]


@pytest.mark.parametrize("sign", [1, -1])
def test_long_integers_beside_a_whole_real_stay_distinct(project, sign):
    source = database(project, [*(sign * (2**60 + i) for i in range(100)), 1.0, None])
    distinct_count = {"aggregate": {"sql": "count(DISTINCT x)", "min": 0}}
    assert only(audit(source, distinct_count)).observed == 101


@pytest.mark.parametrize("real", [0.5, 1e30, float("inf")])
def test_long_integers_beside_a_non_integer_are_an_error(project, real):
    with pytest.raises(FeatauditError, match="'x' mixes integers that a double would round"):
        audit(database(project, [2**60 + 1, real]))
    assert audit(database(project, [2**53, real], name="exact.db"), columns=[on("x", "unique")]).ok


def test_a_blob_among_numbers_is_an_error(project):
    with pytest.raises(FeatauditError, match="'x' has blobs among its other values"):
        audit(database(project, [None, 1, 2, np.int64(3).tobytes()]))


@pytest.mark.parametrize(
    "query",
    [
        'DELETE FROM "My table" RETURNING x',
        "SELECT 1; VACUUM INTO 'copy.db'",
        'WITH a AS (SELECT 1) DELETE FROM "My table"',
    ],
)
def test_the_file_is_never_written(project, query):
    source = database(project, [1, 2, 3])
    before = {path: path.read_bytes() for path in project.folder.iterdir()}
    with pytest.raises(FeatauditError, match="one SELECT|syntax error"):
        audit({"database": source["database"], "query": query})
    url = f"sqlite:///{source['database']}"
    assert only(audit({"database": url, "query": "SELECT x, y FROM [My table] WHERE x > 1;"})).observed == 2
    assert {path: path.read_bytes() for path in project.folder.iterdir()} == before


def test_a_quoted_name_is_never_taken_for_a_string(project):
    file = database(project, [1, 2, 3])["database"]
    assert (
        links(audit({"database": file, "query": 'SELECT "x" AS "é`""", \'"\' AS b, y FROM "My table"'})).r['é`"'] == 1
    )
    with pytest.raises(FeatauditError, match="no such column: renamed"):
        audit({"database": file, "query": 'SELECT "renamed" AS x, y FROM "My table"'})


def test_text_that_is_not_utf8_names_its_column(project):
    file = database(project, [1, 2, 3])["database"]
    with pytest.raises(FeatauditError, match="column 'x' cannot be read") as raised:
        audit({"database": file, "query": "SELECT CAST(x'ff' AS TEXT) AS x, y FROM [My table]"})
    assert "feataudit-" not in str(raised.value)


def test_rows_that_are_still_in_the_write_ahead_log_count(project):
    with closing(sqlite3.connect("w.db")) as connection:
        connection.execute("PRAGMA journal_mode = wal")
        pd.DataFrame({"y": range(5)}).to_sql("t", connection)
        assert only(audit({"database": "w.db", "table": "t"})).observed == 5


@pytest.mark.parametrize("damage", ["cut", "zeros"])
def test_a_damaged_file_is_not_audited_in_part(project, damage):
    source = database(project, range(ROWS))
    content = (path := project.folder / source["database"]).read_bytes()
    path.write_bytes(content[:-40_960] + (b"\0" * 40_960 if damage == "zeros" else b""))
    with pytest.raises(FeatauditError, match="malformed"):
        audit(source)


def test_what_is_missing_is_named(project):
    source = database(project, [])
    for change, message in [
        ({}, "has no rows"),
        ({"table": "my tabel"}, "Did you mean 'My table'"),
        ({"database": "gone.sqlite"}, "no SQLite file at"),
    ]:
        with pytest.raises(FeatauditError, match=message):
            audit(source | change)
    assert not (project.folder / "gone.sqlite").exists()
