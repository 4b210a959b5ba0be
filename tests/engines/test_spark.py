"""The same specs on both engines, with Spark's executors in processes of their own."""

import contextlib
import io
import os
import re
import socket
import subprocess

import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError, limits
from feataudit.checks.registry import Registry
from tests.checks.leaks import support as leaks
from tests.support import AWKWARD, COMMAND, HOUSES, audit, links, messy_table, on, only, replace_after_first_read

pytestmark = pytest.mark.full
ON_SPARK = {"engine": "spark"}


def assert_same(source, *table_checks, **spec):
    both = ({"now": "2024-09-01T12:00+02:00", "store_failures": True} | options for options in ({}, ON_SPARK))
    ours, theirs = (audit(source, *table_checks, options=options, **spec) for options in both)
    for table in (
        "results",
        "correlations",
        "features",
        "recommended_drops",
        "segments",
        "coefficients",
        "comparisons",
    ):
        a, b = (
            getattr(report, table).drop(columns=["sql", "seconds", "message"], errors="ignore")
            for report in (ours, theirs)
        )
        assert "error" not in b.get("status", pd.Series()).tolist(), theirs.results.query(
            "status == 'error'"
        ).message.tolist()
        pd.testing.assert_frame_equal(a, b, rtol=1e-6, atol=1e-9, obj=table)
        if "r" in a:
            assert b.r.tolist() == pytest.approx(a.r.tolist(), abs=1e-9, nan_ok=True)
    assert ours.notices == theirs.notices
    return theirs


@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_every_check_agrees_on_both_engines(spark, project, method):
    random, table = np.random.default_rng(1), messy_table(3, rows=300, columns=8)
    a, b, c = random.standard_normal((3, 300))
    table = table.rename(columns=dict(zip(table.columns[1:], AWKWARD[1:], strict=False)))
    table = table.assign(
        a=a, b=b.round(1), total=a + b.round(1), flat=3, big=17 * 10**17 + np.arange(300) % 11, y=a + c
    )
    table = table.assign(
        kind=np.array(["p", "q'", "r\\", None])[np.digitize(b, [-1, 0, 1.5])], flag=np.where(a > 0, "Yes", "no")
    )
    table = table.assign(
        code=table.kind.map({"p": 5, "q'": 2, "r\\": 9}), day=pd.date_range("2024", periods=300).astype(str)
    )
    for part in range(3):
        project.write(f"lake/{part}.parquet", table[part * 100 : part * 100 + 100])
    project.write("keys.csv", "k\np\nq'\n")
    earlier = table.assign(total=table.total * 60, kind=table.kind.replace("p", "P"), a=a[::-1])
    project.write("earlier.parquet", pd.concat([earlier[:260], table[260:]]))
    spec = {
        "source": {"path": "lake", "where": "a > -2"},
        "reference": "earlier.parquet",
        "target": "y",
        "method": method,
        "derived": {"ratio": "a / b", "log": "ln(ratio)"},
        "segments": {"month": {"column": "day", "period": "quarter"}, "size": {"column": "b", "quantiles": 3}},
        "columns": [
            on(
                "kind",
                "not_null",
                {"accepted_values": {"values": ["p", "r\\"]}},
                {"matches": {"pattern": r"p|\w\\"}},
                {"relationships": {"to": "keys.csv", "field": "k"}},
            ),
            on("b", "unique", "not_constant", {"accepted_range": {"min": -1, "where": "flag = 'Yes'"}}),
            on(
                "a",
                {"correlation": {"sign": "positive", "where": "b > 1.9"}},
                {"stable_correlation": {"by": "size"}},
                "adds_value",
            ),
            on("code", {"matches": {"pattern": "[25]"}}),
            on("total", {"target_trend": {"bins": ["-.inf", 0, ".inf"], "direction": "increasing"}}),
        ],
    }
    table_checks = [
        {"redundancy": {"max_abs": 0.6}},
        "vif",
        {"leakage": {"max_abs": 0.5}},
        {"relevance": {"min_abs": 0.02}},
        "drop_impact",
        "profile",
        "distribution",
        {"drift": {"max_change": 0}},
        {"overlap": {"key": ["kind", "b"], "time": "day"}},
        "overlap",
    ]
    table_checks += [
        {"row_count": {"min": 1}},
        {"sql": {"query": "WITH big AS (SELECT * FROM data WHERE a > 2) SELECT a FROM big"}},
        {"unique_key": {"columns": ["kind", "b"], "where": "a > 0"}},
        {"expression": {"sql": "ratio < 1 OR kind = 'p'"}},
        {"aggregate": {"sql": "sum(a) / count(DISTINCT kind)", "max": 0}},
        {"aggregate": {"sql": "avg(log)", "min": 0, "by": "month", "where": "b > -1"}},
        {"aggregate": {"sql": "count(*)", "min": 1, "by": "month", "where": "day > '2024-05-01'"}},
        {"expression": {"sql": "ln(a) / (b - b) IS NULL OR a > 0"}},
        {"freshness": {"column": "day", "max_age": "1 day", "where": "a > 1"}},
    ]
    source = spec.pop("source")
    report = assert_same(source, *table_checks, **spec)
    assert set(report.results.check_type) == set(Registry().names())
    assert report.results.kind.nunique() > 1
    assert {"redundant", "leakage", "constant"} <= set(report.recommended_drops.reason)


def test_kendall_classes_and_few_rows_agree(spark, project, monkeypatch):
    size = {"size": {"column": "sq_footage", "bins": [0, 800, 1000, 2000]}}
    assert_same(HOUSES, target="sale_price", include="property_age_yrs", segments=size)
    path = project.write(
        "t.parquet", pd.DataFrame({"x": [1, 1, 2, 2, 3, 3, None], "c": list("pqpqrrp"), "y": [1, 2, 1, 3, 2, 3, 3]})
    )
    assert_same(path, method="kendall")
    assert_same(path, "leakage", target="c")
    assert_same(path, "leakage", target={"column": "c", "positive": "r"})
    monkeypatch.setattr(limits, "KENDALL_ROWS_ON_SPARK", 5)
    with pytest.raises(FeatauditError, match="needs the rows on the driver"):
        audit(path, method="kendall", options=ON_SPARK)


@pytest.mark.parametrize("name", ["votes", "wine", "diabetes"])
def test_every_kind_of_leak_and_what_is_taken_back_agree(spark, project, name):
    rows, random = leaks.table(name), np.random.default_rng(0)
    for number, plant in enumerate(leaks.LEAKS.values()):
        rows = rows.assign(**{f"{key}_{number}": cells for key, cells in plant(rows.y, random).items()})
    path = project.write("t.parquet", rows.assign(y=rows.y.mask(rows.index % 50 == 0)))
    report = assert_same(path, "redundancy", "leakage", target="y")
    assert {"pair", "encoding", "shape"} < set(report.results.kind)
    assert report.features.gain.count() >= 1

    project.spec({"source": "../t.parquet", "target": "y", "checks": ["leakage"]})
    project.cli("run", "--engine", "spark", code=1)
    assert run_compiled(spark, project)[1] == pytest.approx(dict(project.sql("SELECT id, observed FROM results")))


def run_compiled(spark, project):
    """In a new session; gives it, and each query's first cell by its id."""
    header, *queries = (project.out / "compiled" / "a.sql").read_text().split("\n\n")
    assert header.startswith("-- A Spark SQL query")
    session, found = spark.newSession(), {}
    for setting in re.findall(r"(?m)^(SET .*);", header):
        session.sql(setting)
    for title, _, sql in (query.partition("\n") for query in queries):
        found[title.removeprefix("-- ")] = session.sql(sql.strip()).first()[0]
    return session, found


def test_csv_is_read_and_typed_alike(spark, project):
    untidy = (
        "Title\n\nx;code;when;y;\n1,5;007;13/01/2024;1;\n;;;;\nNA;012;1/2/2024;2\r\n-2;é;3/2/2024;4;\n7;é;4/2/2024;3;\n"
    )
    source = {"path": project.write("x[1].csv", untidy.encode("cp1252")), "encoding": "cp1252"}
    columns = [on("code", {"accepted_values": {"values": ["007"]}}, type="category")]
    assert_same(source, method="pearson", columns=columns, segments={"m": {"column": "when", "period": "month"}})
    for content, message in (
        (b"a,y\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        (b"a,y\n1,2\n2,3\n#DIV/0!,4\n", "looks numeric"),
    ):
        with pytest.raises(FeatauditError, match=message):
            audit(project.write(f"{len(content)}.csv", content), options=ON_SPARK)


def test_a_baseline_made_on_one_engine_holds_on_the_other(spark, houses):
    houses.spec("source: ../houses.csv\ntarget: sale_price\nchecks: [redundancy, drift, profile]\n", "houses")
    houses.cli("baseline", "--engine", "spark", code=0)
    written = (path := houses.folder / "audits" / "houses.baseline.yml").read_text()
    houses.cli("run", "--warn-error", code=0)
    path.unlink()
    houses.cli("baseline", code=0)
    assert path.read_text() == written
    houses.cli("run", "--engine", "spark", "--warn-error", code=0)
    page = (houses.out / "report.html").read_text()
    assert all(chart in page for chart in ("The first flagged pairs", "<table class=heatmap>", "<table class=bins>"))
    assert "A chart is left out" not in page
    assert houses.sql("SELECT count(*), count(DISTINCT run_id) FROM results") == [(46, 2)]


def test_a_dataframe_a_table_and_a_query(spark):
    table = spark.createDataFrame([(1, 1.0), (2, float("nan")), (3, 5.0), (4, 4.0)], "x int, y double")
    table.createOrReplaceTempView("features")
    spark.conf.set("spark.sql.ansi.enabled", "true")
    assert links(audit(table)).r.x == 0.5
    assert spark.conf.get("spark.sql.ansi.enabled") == "true"
    assert links(audit({"table": "features"}, method="pearson", options=ON_SPARK)).n.x == 3
    assert links(audit({"query": "SELECT -x AS x, y FROM features"}, options=ON_SPARK)).r.x == -0.5


def test_spec_sql_cannot_write_or_read_elsewhere(spark, project):
    spark.range(3).createOrReplaceTempView("private")
    refused = [
        f"INSERT OVERWRITE DIRECTORY '{project.folder}/written' USING csv SELECT 1",
        "DROP VIEW private",
        "SELECT 1; SELECT 2",
        "SELECT 1) UNION (SELECT 2",
        "SELECT * FROM private",
        "WITH private AS (SELECT * FROM private) SELECT (SELECT max(id) FROM private)",
        "SELECT * FROM data WHERE EXISTS (SELECT * FROM `private`)",
        f"SELECT * FROM csv.`{HOUSES}`",
        "SELECT reflect('java.lang.Math', 'abs', -1)",
        "SELECT TRANSFORM(id) USING 'cat' FROM data",
    ]
    wheres = [
        {"not_null": {"where": sql}} for sql in ("id IN (SELECT id FROM private)", "id > 0) OR (TRUE", "rand() < 2")
    ]
    report = audit(
        spark.range(3), *({"sql": {"query": sql}} for sql in refused), target=None, columns=[on("id", *wheres)]
    )
    assert report.results.status.tolist() == ["error"] * (len(refused) + len(wheres))
    assert (spark.table("private").count(), list(project.folder.iterdir())) == (3, [])
    assert (
        only(
            audit(
                spark.range(3), {"sql": {"query": "SELECT * FROM data WHERE length('${env:HOME}') <> 11"}}, target=None
            )
        ).status
        == "pass"
    )


def test_spec_sql_is_refused_where_plans_cannot_be_read(spark, monkeypatch):
    check, real = {"sql": {"query": "SELECT * FROM data WHERE id < 0"}}, spark.sql
    assert only(audit(spark.range(3), check, target=None)).status == "pass"

    def reworded(sql):
        found = real(sql)
        return found.selectExpr("replace(plan, 'UnresolvedRelation', 'Table')") if sql.startswith("EXPLAIN") else found

    monkeypatch.setattr(spark, "sql", reworded)
    assert "cannot be vetted" in only(audit(spark.range(3), check, target=None)).message


def test_no_step_gathers_all_rows_and_only_aggregates_reach_the_driver(spark, monkeypatch):
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3  # the driver and two executors
    table = spark.range(0, 40_000, 1, 4).selectExpr(
        "sin(id) y", "sin(id) + cos(id) / 9 a", "IF(id % 7 = 0, NULL, round(sin(id), 1)) b"
    )
    plans, collected = [], []

    def spy(name):
        real = getattr(type(table), name)

        def spied(self, *arguments, **options):
            with contextlib.redirect_stdout(io.StringIO()) as plan:
                self.explain()
            plans.append(plan.getvalue())
            result = real(self, *arguments, **options)
            collected.append(len(result) if name != "localCheckpoint" else 0)
            return result

        monkeypatch.setattr(type(table), name, spied)

    for name in ("collect", "toArrow", "localCheckpoint"):
        spy(name)
    report = audit(table, "redundancy", "vif", "leakage", segments={"s": {"column": "a", "quantiles": 2}})
    assert set(report.recommended_drops.reason) == {"leakage"}
    assert audit(table, "redundancy").features.gain.count() == 1
    assert max(collected) < 2000
    assert any(re.search(r"hashpartitioning\(series#\d+L, bucket#", plan) for plan in plans)
    for plan in plans:
        assert not re.search(r"\bWindow\b|Coalesce 1\b|percentile", plan)
        for below in re.findall(r"SinglePartition.*\n(.*)", plan):
            assert "partial_" in below


@pytest.mark.parametrize("fault", ["java", "extra", "master", "remote", "bad master", "job"])
def test_a_failure_is_exit_2_and_one_message(houses, fault):
    environment, command = dict(os.environ), [*COMMAND, "run", "-q", "--engine", "spark"]
    with socket.socket() as closed:  # bound but not listening, so that it refuses
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        if fault == "java":
            environment["JAVA_HOME"] = str(houses.folder)
        elif fault == "extra":
            command[1:3] = ["-c", "import sys; sys.modules['pyspark'] = None; from feataudit.cli import main; main()"]
        elif fault == "remote":
            environment["SPARK_REMOTE"] = f"sc://{address}"
        elif fault == "job":
            houses.spec(
                {"source": {"query": "SELECT id, raise_error('no luck') AS x FROM range(3)"}, "checks": ["vif"]},
                "houses",
            )
        else:
            command += ["--spark-master", f"spark://{address}" if fault == "master" else "nonsense"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    expected = {
        "java": "needs Java 17",
        "extra": "`spark` extra",
        "job": "no luck",
        "bad master": "Spark did not start",
    }
    assert (done.returncode, done.stderr, houses.junit().errors) == (2, "", 1)
    assert expected.get(fault, "nothing answers at") in done.stdout
    assert len(done.stdout.splitlines()) <= 4


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_a_corrupt_part_is_an_error_whatever_the_session_says(spark, project, scheme):
    project.write("lake/a.parquet", pd.DataFrame({"y": [1, 2, 3]}))
    project.write("lake/b.parquet", "not Parquet")
    spark.conf.set("spark.sql.files.ignoreCorruptFiles", "true")
    try:
        with pytest.raises(FeatauditError, match="b.parquet"):
            audit(f"{scheme}{project.folder}/lake", options=ON_SPARK)
    finally:
        spark.conf.unset("spark.sql.files.ignoreCorruptFiles")


def test_a_uri_is_refused_in_a_lake_table_or_when_it_changes(spark, project, monkeypatch):
    table, uri = pd.DataFrame({"y": [1, 2, 3]}), f"file://{project.folder}/t/*.parquet"
    project.write("t/a.parquet", table)
    assert only(audit(uri, options=ON_SPARK)).observed == 3
    replace_after_first_read(monkeypatch, lambda: project.write("t/a.parquet", table[::-1].reset_index(drop=True)))
    with pytest.raises(FeatauditError, match="changed while it was being read"):
        audit(uri, options=ON_SPARK)
    project.write("t/_delta_log/0.json", "{}")
    with pytest.raises(FeatauditError, match="also hold deleted rows"):
        audit(uri, options=ON_SPARK)


@pytest.mark.parametrize(("name", "method"), [("t.parquet", "spearman"), ("t.csv", "pearson"), ("lake", "kendall")])
def test_compiled_queries_run_on_the_engine_that_their_header_names(spark, project, name, method):
    a, b = np.random.default_rng(0).standard_normal((2, 60))
    kind = np.array(list("pqr"))[np.digitize(a, [-0.5, 0.5])]
    table = pd.DataFrame({"a": a, "b": b.round(1), "kind": kind, "same": kind, "y": (a + b > 0).astype(int)})
    project.write("lake/k=1/t.parquet" if name == "lake" else name, table)
    project.write("keys.csv", "k\np\n")
    trend = {"target_trend": {"by": "half", "direction": "increasing"}}
    columns = [
        on("a", {"correlation": {"min_abs": 0}}, {"stable_correlation": {"by": "half"}}, "not_null", "not_constant"),
        on("b", "unique", {"accepted_range": {"min": 0}}, trend),
        on("kind", {"correlation": {"min_abs": 0}}, {"relationships": {"to": "../keys.csv", "field": "k"}}),
    ]
    checks = ["redundancy", {"leakage": {"max_abs": 0.3}}, {"sql": {"query": "SELECT * FROM data WHERE a / b > 1"}}]
    spec = {
        "source": f"../{name}",
        "target": "y",
        "method": method,
        "segments": {"half": {"column": "b", "quantiles": 2}},
    }
    project.spec(spec | {"columns": columns, "checks": checks})
    assert "--engine spark --select" in project.cli("run", "--engine", "spark", code=1)

    session, found = run_compiled(spark, project)
    assert found == pytest.approx(dict(project.sql("SELECT id, observed FROM results")))
    assert session.sql((project.out / "selected" / "a.sql").read_text()).count() == 60
