import datetime as dt
import sys
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.servers import PASSWORD
from feataudit import FeatauditError
from tests.support import audit, links, on, only

pytestmark = pytest.mark.full
I = np.arange(1, 41)  # noqa: E741
UUIDS = [str(uuid.UUID(int=i)) for i in range(3)]


def decimals(text, kind):
    return pa.array([Decimal(text.format(i * 7 % 41)) for i in I], kind)


TWINS = {
    "(i * 7 % 41 || '.25')::numeric(6, 2)": decimals("{}.25", pa.decimal128(6, 2)),
    "('1' || repeat('0', 25) || '.' || i * 7 % 41)::numeric": decimals("1" + "0" * 25 + ".{}", pa.decimal128(30, 2)),
    "('-9' || repeat('9', 20) || i * 7 % 41)::numeric": decimals("-9" + "9" * 20 + "{}", pa.decimal128(23, 0)),
    "i / 3.0::numeric(60, 50)": I / 3,
    "CASE WHEN i % 5 > 0 THEN i::numeric ELSE 'NaN' END": np.where(I % 5, I, np.nan),
    "CASE WHEN i % 5 > 0 THEN i::numeric ELSE '-Infinity' END": np.where(I % 5, I, -np.inf),
    "CASE WHEN i % 5 > 0 THEN i::float8 ELSE 'NaN' END": np.where(I % 5, I, np.nan),
    "NULL::numeric": pa.nulls(40, pa.float64()),
    "(i / 4.0)::money": I / 4,
    "(i / 4.0)::price": I / 4,
    "i::int2": I,
    "i % 3 = 0": I % 3 == 0,
    "i * interval '1 day 1 hour'": pa.array(I * 90_000, pa.duration("s")),
    "(ARRAY['sad', 'ok', 'glad'])[i % 3 + 1]::mood": np.array(["sad", "ok", "glad"])[I % 3],
    "lpad((i % 3)::text, 32, '0')::uuid": np.array(UUIDS)[I % 3],
    "('10.0.0.' || i % 3 || '/8')::inet": [f"10.0.0.{i % 3}/8" for i in I],
    "('10.0.0.' || i % 3)::inet": [f"10.0.0.{i % 3}" for i in I],
    "repeat('é', i % 3 + 1)::char(5)": ["é" * (i % 3 + 1) for i in I],
    "ROW(i % 3, 'a')::pair": [f"({i % 3},a)" for i in I],
    "ARRAY[i, 0.5]": [[i, 0.5] for i in I],
    "ARRAY['ok'::mood]": [["ok"] for i in I],
}


@pytest.mark.parametrize("expression", TWINS)
def test_a_type_gives_the_numbers_of_its_parquet_twin(stores, postgres, expression):
    stores.sql("CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad'); CREATE DOMAIN price AS numeric(8, 2)")
    stores.sql("CREATE TYPE pair AS (a int, b text)")
    stores.sql(f"CREATE TABLE t AS SELECT {expression} AS x, i * i % 17 + i AS y FROM generate_series(1, 40) i")
    found, twin = (
        audit(source, method="pearson", columns=[on("x", "not_null", {"matches": {"pattern": "[^/]*"}})])
        for source in (
            {"database": postgres, "table": f"{stores.space}.t"},
            stores.parquet("t", pa.table({"x": TWINS[expression], "y": I * I % 17 + I})),
        )
    )
    pd.testing.assert_frame_equal(found.features, twin.features, rtol=1e-12)
    assert found.results.status.tolist() == twin.results.status.tolist()
    assert found.results.message[0] == twin.results.message[0]


def test_money_and_long_numbers_keep_their_values(postgres):
    query = "SELECT 1.5::money AS m, 1e30 + i AS long, 1e50 + i AS id FROM generate_series(1, 9) i"
    checks = [on("m", {"accepted_range": {"min": 1.5, "max": 1.5}}), on("long", "unique")]
    assert audit({"database": postgres, "query": query}, columns=checks, target=None, exclude="id").ok
    with pytest.raises(FeatauditError, match="'id' is a decimal of over 38 digits"):
        audit({"database": postgres, "query": query}, target=None)


@pytest.mark.parametrize("sql_type", ["numeric(38, 18)", "numeric"])
@pytest.mark.parametrize(
    ("value", "condition", "failure_count"),
    [
        ("1.000000000000000001", "x <= 1", 1),
        ("0.999999999999999999", "x >= 1", 1),
        ("1.000000000000000000", "x = 1", 0),
    ],
)
def test_numeric_beside_a_threshold_is_compared_exactly(postgres, sql_type, value, condition, failure_count):
    source = {"database": postgres, "query": f"SELECT {value}::{sql_type} AS x"}
    assert only(audit(source, {"expression": {"sql": condition}}, target=None)).observed == failure_count


@pytest.mark.parametrize("sql_type", ["numeric(19, 10)", "numeric"])
def test_numerics_that_are_equal_as_doubles_stay_distinct(postgres, sql_type):
    query = f"SELECT (123456789.1234567 + i * 1e-10)::{sql_type} AS x FROM generate_series(1, 100) i"
    distinct_count = {"aggregate": {"sql": "count(DISTINCT x)", "min": 0}}
    assert only(audit({"database": postgres, "query": query}, distinct_count, target=None)).observed == 100


def test_numeric_with_a_declared_scale_has_exact_arithmetic(postgres):
    source = {"database": postgres, "query": "SELECT 0.1::numeric(38, 18) AS a, 0.2::numeric(38, 18) AS b"}
    assert only(audit(source, {"expression": {"sql": "a + b = 0.3"}}, target=None)).observed == 0


@pytest.mark.parametrize("values", ["'Infinity', 123456789.1234567001, 123456789.1234567002", "1 + 1e-45"])
def test_numeric_that_no_type_holds_exactly_is_an_error(postgres, values):
    query = f"SELECT unnest(ARRAY[{values}]::numeric[]) AS x"
    with pytest.raises(FeatauditError, match="'x' is a decimal of over 38 digits or with an infinity"):
        audit({"database": postgres, "query": query}, target=None)


def test_averages_can_be_multiplied(postgres):
    query = "SELECT avg(i) AS a, avg(90 - i) AS b, 50000 AS n FROM generate_series(1, 9) i GROUP BY i % 3"
    report = audit(
        {"database": postgres, "query": query},
        {"aggregate": {"sql": "sum(product)", "min": 0, "where": "a * b * a > 0"}},
        derived={"product": "a * b * n"},
        target=None,
    )
    assert only(report).observed == 50_000 * (4 * 86 + 5 * 85 + 6 * 84)


@pytest.mark.parametrize(
    ("last", "ok"), [("2026-05-12 00:00Z", True), ("2026-05-12 00:00-01", False), ("infinity", False)]
)
def test_a_zoned_time_is_its_instant_whatever_the_servers_zone(postgres, last, ok):
    query = f"SELECT t::timestamptz, t::date AS day FROM unnest(ARRAY['2026-05-12 09:00+09', '{last}']) t"
    source = {"database": f"{postgres}?options=-c%20TimeZone%3DAsia/Tokyo", "query": query}
    instant = dt.datetime(2026, 5, 12).isoformat()
    checks = [on("t", {"accepted_range": {"max": instant}}), on("day", {"accepted_range": {"min": "2026-01-01"}})]
    assert audit(source, columns=checks, target=None).results.status.tolist() == ["pass" if ok else "fail", "pass"]


def test_a_name_is_found_in_any_case_unless_that_is_ambiguous(stores, postgres):
    for rows, name in enumerate(['"Only"', "twin", '"Twin"', '"a.""b"'], 1):
        stores.sql(f"CREATE TABLE {name} AS SELECT generate_series(1, {rows}) AS x")

    def rows_of(name, schema=f"{stores.space}."):
        source = {"database": f"{postgres}?options=-csearch_path%3D{stores.space}", "table": schema + name}
        return only(audit(source, target=None)).observed

    assert [rows_of(name) for name in ("Only", "only", '"Only"', "twin", '"Twin"', '"a.""b"')] == [1, 1, 1, 2, 3, 4]
    assert rows_of("Only", "") == rows_of("only", f"postgres.{stores.space.upper()}.") == 1
    with pytest.raises(FeatauditError, match="Write one with its quotes"):
        rows_of("Twin")
    for name, schema in (('"only"', f"{stores.space}."), ("only", "public."), ("only", f"other.{stores.space}.")):
        with pytest.raises(FeatauditError, match="has no table"):
            rows_of(name, schema)
    with pytest.raises(FeatauditError, match=f"Did you mean '{stores.space}.Only'"):
        rows_of("Onyl")


@pytest.mark.parametrize(
    ("query", "refusal"),
    [
        ("DELETE FROM t RETURNING x", "one SELECT"),
        ("SELECT 1 AS x; COMMIT; DELETE FROM t", "one SELECT"),
        ("SELECT 1 AS x) a; COMMIT; DELETE FROM t; SELECT * FROM (SELECT 1", "one SELECT"),
        ("SELECT 1 AS x) a, (SELECT 2", "one SELECT"),
        ("WITH gone AS (DELETE FROM t RETURNING x) SELECT * FROM gone", "data-modifying"),
        ("SELECT x INTO copied FROM t", "INTO is not allowed"),
        ("SELECT wipe() AS x", "read-only transaction"),
        ("SELECT nextval('s') AS x", "read-only transaction"),
        ("SELECT set_config('transaction_read_only', 'off', false), wipe() AS x", "must be set before any query"),
    ],
)
def test_a_role_that_could_write_does_not(stores, postgres, query, refusal):
    stores.sql("CREATE TABLE t AS SELECT 1 AS x; CREATE SEQUENCE s")
    stores.sql("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING x'")
    source = {"database": f"{postgres}?options=-csearch_path%3D{stores.space}", "query": query}
    with pytest.raises(FeatauditError, match=refusal):
        audit(source, target=None)
    assert stores.sql("SELECT x, is_called, to_regclass('copied') FROM t, s") == [(1, False, None)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ';)' AS x; -- the end",
        "SELECT $a$);$a$ AS x -- ;",
        r"SELECT E'\');' AS x /* /* ) */ ; */",
        "VALUES ('50%?')",
    ],
)
def test_a_query_is_in_the_servers_own_dialect(postgres, query):
    assert only(audit({"database": postgres.replace("ql:", "ql+psycopg:"), "query": query}, target=None)).observed == 1


def test_an_error_in_a_late_row_leaves_no_audit(postgres):
    query = "SELECT i, 1 / (900000 - i) AS y FROM generate_series(1, 900000) i"
    with pytest.raises(FeatauditError, match=r"not read to its end \(division by zero\)"):
        audit({"database": postgres, "query": query})


def test_a_table_that_hides_rows_from_the_role_is_refused(stores, postgres):
    role = stores.space
    stores.sql(
        f"CREATE TABLE t AS SELECT generate_series(1, 9) AS x; CREATE ROLE {role} LOGIN PASSWORD 'a@b/c#d:e';"
        f"GRANT USAGE ON SCHEMA {role} TO {role}; GRANT SELECT ON t TO {role};"
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (x < 4)"
    )
    url = postgres.replace(f"writer:{PASSWORD}", f"{role}:a@b/c#d:e")
    with pytest.raises(FeatauditError, match="row-level security.*`query`"):
        audit({"database": url, "table": "t"}, target=None)
    assert only(audit({"database": url, "query": "TABLE t"}, target=None)).observed == 3


def test_unused_columns_are_never_selected(stores, postgres):
    stores.sql("CREATE VIEW v AS SELECT i AS x, i AS y, 1 / (i - i) AS unused FROM generate_series(1, 9) i")
    source = {"database": postgres, "table": f"{stores.space}.v"}
    assert links(audit(source, exclude="unused")).r.x == pytest.approx(1)
    with pytest.raises(FeatauditError, match="division by zero"):
        audit(source)


def test_the_password_may_come_from_libpqs_own_places(postgres, monkeypatch):
    source = {"database": postgres.replace(f":{PASSWORD}", ""), "query": "SELECT 1 AS x"}
    with pytest.raises(FeatauditError, match="no password supplied"):
        audit(source, target=None)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert audit(source, target=None).ok


def test_another_driver_goes_through_the_same_code(stores, monkeypatch):
    import adbc_driver_postgresql

    source = stores.postgres("t", pa.table({"A b": I, "y": -I}))
    monkeypatch.setitem(sys.modules, "adbc_driver_other", adbc_driver_postgresql)
    assert links(audit(source | {"driver": "other"})).r["A b"] == pytest.approx(-1)
    with pytest.raises(FeatauditError, match="one SELECT"):
        audit(source | {"driver": "other", "table": f"{source['table']}; DROP TABLE {source['table']}"})
