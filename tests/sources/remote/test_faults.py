"""A server that fails gives exit 2, one message and no secret."""

import json
import signal
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.servers import PASSWORD, free_ports
from feataudit import FeatauditError
from feataudit.reports import terminal
from tests.stores import FULL, Relay
from tests.support import audit

LARGE = pa.table(dict(zip("aby", np.random.default_rng(0).standard_normal((3, 400_000)), strict=True)))
SERVED = ["http", *(pytest.param(kind, marks=FULL) for kind in ("postgres", "s3", "delta_on_s3", "iceberg_on_s3"))]


@pytest.fixture
def relayed(stores, project, request, monkeypatch):
    """Writes a spec whose table lies behind a relay."""

    @contextmanager
    def start(kind, fault, after, **options):
        source = getattr(stores, kind)("t", LARGE)
        key = {"http": "path", "postgres": "database"}.get(kind)
        with Relay(source[key] if key else request.getfixturevalue("s3")["AWS_ENDPOINT_URL"], fault, after) as relay:
            if key:
                source[key] = relay.url
            for name in ("AWS_ENDPOINT_URL", "PYICEBERG_CATALOG__LAKE__S3__ENDPOINT"):
                monkeypatch.setenv(name, relay.url)
            project.spec({"source": source | options, "target": "y", "checks": ["redundancy"]})
            yield relay

    return start


def assert_one_error(project, printed, *words):
    assert any(word in printed for word in words), printed
    assert (
        printed.count("ERROR ") == 1 and "Traceback" not in printed and PASSWORD not in printed + project.all_output()
    )
    assert project.sql("SELECT status FROM results") == [("error",)]


@pytest.mark.parametrize("kind", SERVED)
@pytest.mark.parametrize(("fault", "after"), [("stall", 0), ("stall", 5_000_000), ("cut", 5_000_000)])
def test_a_server_that_stalls_or_hangs_up_ends_the_process(project, relayed, kind, fault, after):
    with relayed(kind, fault, after, timeout=4) as relay:
        process = project.start("run", "-q")
        printed = process.communicate(timeout=100)[0]
    assert (process.returncode, relay.struck.is_set()) == (2, True), printed
    cut = ["cannot be read", "not read to its end"] if fault == "cut" else []
    assert_one_error(project, printed, "sent nothing for 4 s", *cut)


@pytest.mark.parametrize("kind", SERVED)
def test_ctrl_c_stops_a_transfer(project, relayed, kind, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with relayed(kind, "stall", 5_000_000, timeout=999) as relay:
        process = project.start("run")
        assert relay.struck.wait(100)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=100)[0]
    assert (process.returncode, printed.strip(), list(tmp_path.glob("feataudit-*"))) == (130, "Interrupted.", [])


@FULL
def test_a_query_that_is_given_up_stops_on_the_server(stores, postgres):
    with pytest.raises(FeatauditError, match="sent nothing for 1 s"):
        audit({"database": postgres, "query": "SELECT pg_sleep(99)::text AS y", "timeout": 1})
    assert stores.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == [(0,)]


@FULL
def test_so_does_one_that_waits_for_a_lock(stores, postgres):
    import psycopg

    source = stores.postgres("t", LARGE[:9])
    with psycopg.connect(postgres) as other:
        other.execute(f"LOCK {source['table']}")
        with pytest.raises(FeatauditError, match="what locks the table"):
            audit(source | {"timeout": 1})
        assert stores.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == [(0,)]


@pytest.mark.parametrize("command", [["run"], ["run", "--threads"], ["init", "a"], ["ls"]])
def test_an_address_in_the_wrong_place_shows_no_secret(project, command):
    printed = project.cli(*command, f"postgresql://me:{PASSWORD}@127.0.0.1/db", code=2)
    written = [path.read_bytes() for path in project.folder.rglob("*") if path.is_file()]
    assert "me:***@" in printed and PASSWORD not in printed + repr(written)


def test_a_stalled_server_is_waited_for_once(project, web):
    project.write("t.parquet", LARGE[:99])
    asked, over = [], threading.Event()
    web.before = lambda request: asked.append(request.path) or over.wait()
    stalled = {"path": f"{web.url}/t.parquet", "timeout": 0.3}
    for name in "ab":
        project.spec({"source": stalled, "columns": [{"name": "*", "checks": ["not_null"]}]}, name)
    project.spec({"source": "../t.parquet", "reference": stalled, "checks": ["profile", "distribution"]}, "c")
    project.cli("run", code=2)
    over.set()
    assert len(asked) == 2 and project.sql("SELECT count(*) FROM results WHERE status = 'error'") == [(4,)]


def test_a_long_transfer_shows_progress_in_a_log(project, stores, monkeypatch):
    monkeypatch.setattr(terminal, "_LINE_SECONDS", 0)
    project.spec({"source": stores.http("t", LARGE), "checks": ["redundancy"]})
    assert "t.parquet (MB): 10 of 10" in project.cli("run", code=0)


@FULL
def test_wrong_credentials_and_missing_things(project, stores, postgres, monkeypatch):
    def fails(source, *words):
        project.spec({"source": source, "checks": ["redundancy"]})
        (project.out / "results.duckdb").unlink(missing_ok=True)
        assert_one_error(project, project.cli("run", "-q", code=2), *words)

    fails({"database": postgres.replace(PASSWORD, PASSWORD + "x"), "table": "t"}, "password authentication failed")
    fails({"database": postgres + "x", "table": "t"}, 'database "postgresx" does not exist')
    fails({"database": postgres, "table": "t"}, "has no table 't'")
    source = stores.s3("t", LARGE[:99])
    fails("s3://no-such-bucket/t", "no data file at s3://no-such-bucket/t")
    fails(f"{stores.bucket}/other/*.parquet", "no data file at")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD + "x")
    fails(source, "Forbidden", "signature")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    fails(source, "Could not connect")


ADDRESSES = [
    "postgresql://me:{secret}@127.0.0.1:{port}/db",
    "postgresql://me:a@{secret}/x@127.0.0.1:{port}/db",
    "postgresql://me:{secret}%zz@127.0.0.1:{port}/db",
    "postgresql://127.0.0.1:{port}/db?user=me&password={secret}",
    "host=127.0.0.1 port={port} password='a {secret}' dbname=db",
    "host=127.0.0.1 port={port} password=a {secret} dbname=db",
    "mysql://me:{secret}@127.0.0.1:{port}/db",
    "http://me:{secret}@127.0.0.1:{port}/t.csv",
    "http://{secret}@127.0.0.1:{port}/t.csv",
    "http://127.0.0.1:{port}/t.csv?X-Amz-Date=1&X-Amz-Signature={secret}",
]


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize("way", ["written", "var", "env_var"])
def test_a_refused_connection_shows_no_secret(project, monkeypatch, address, way):
    address = address.format(secret=PASSWORD, port=free_ports(1)[0])
    monkeypatch.setenv("URL", address)
    monkeypatch.setattr("feataudit.sources.remote.web._RETRY_DELAYS", (0, 0, 0))
    written = address if way == "written" else f"{{{{ {way}('URL') }}}}"
    source = written if address.startswith("http") else {"database": written, "table": "t"}
    project.spec({"source": source, "checks": ["redundancy"]})
    project.spec({"source": [written], "checks": ["redundancy"]}, "mistyped")
    project.spec({"source": written, "checks": ["redundancy"]}, "as_a_path")
    printed = project.cli("run", "--debug", "--vars", json.dumps({"URL": address}), code=2)
    assert any(
        cause in printed for cause in ("Connection refused", "percent-encoded", 'missing "="', "set `driver`")
    ), printed
    assert PASSWORD not in printed + project.all_output()


@pytest.mark.parametrize("way", ["url", "signature"])
def test_a_printed_command_repeats_no_secret(project, stores, way):
    url = stores.http("t", LARGE[:99].append_column("copy", LARGE["a"][:99]))["path"] + "?v=1&sig="
    value, written = (url + PASSWORD, "") if way == "url" else (PASSWORD, url)
    project.spec({"source": written + "{{ var('x') }}", "checks": ["redundancy"]})
    printed = project.cli("run", "--vars", json.dumps({"x": value}), code=1)
    assert "--vars" in printed and PASSWORD not in printed + project.all_output()


def test_init_names_a_variable_in_place_of_a_signed_url(project, stores, monkeypatch):
    url = stores.http("t", LARGE[:99])["path"] + f"?sig={PASSWORD}"
    printed = project.cli("init", url, code=0)
    assert "FEATAUDIT_T_URL" in printed and "'FEATAUDIT_T_URL' is not set" in project.cli("run", code=2)
    monkeypatch.setenv("FEATAUDIT_T_URL", url)
    printed += project.cli("run", code=0) + "".join(path.read_text() for path in project.folder.glob("audits/*"))
    assert PASSWORD not in printed + project.all_output()


@pytest.mark.parametrize(
    ("source", "module", "package"),
    [
        ({"database": "postgresql://127.0.0.1/a", "table": "t"}, "adbc_driver_postgresql", "adbc-driver-postgresql"),
        ({"database": "a.sqlite", "table": "t"}, "adbc_driver_sqlite", "adbc-driver-sqlite"),
        ({"database": "a", "table": "t", "driver": "absent"}, "adbc_driver_manager", "adbc-driver-manager"),
        ("s3://a/b", "s3fs", "s3fs"),
        ("gs://a/b", "gcsfs", "gcsfs"),
        ("az://a/b", "adlfs", "adlfs"),
        ("http://127.0.0.1/b", "requests", "requests"),
        ({"path": "a", "version": 1}, "deltalake", "deltalake"),
        ({"iceberg": "a", "table": "b.c"}, "pyiceberg.catalog", r"'pyiceberg\[pyarrow\]'"),
    ],
)
def test_a_missing_extra_names_the_command(project, monkeypatch, source, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(FeatauditError, match=f"pip install {package}$"):
        audit(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"database": "a", "table": "t", "driver": "./libevil.so"}, "must be the NAME of an installed ADBC driver"),
        ({"database": "a", "table": "t", "driver": "manager"}, "must be the NAME of an installed ADBC driver"),
        ({"database": "own.duckdb", "query": "FROM '../outside.csv'", "driver": "duckdb"}, "reads only files under"),
        ({"query": "FROM 'http://127.0.0.1/t.csv'"}, "reads only files under"),
        ("s3://a/b::file://c", "is not a local path"),
        ("ssh://127.0.0.1/b", "is not a local path"),
    ],
)
def test_a_spec_reaches_nothing_that_it_should_not(project, source, message):
    import duckdb

    duckdb.connect("own.duckdb").close()
    with pytest.raises(FeatauditError, match=message):
        audit(source)
