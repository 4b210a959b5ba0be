"""One table in each kind of store, with the servers on the same machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest import mock

import pyarrow.parquet

from benchmarks import servers
from benchmarks.tables import Shape
from benchmarks.timing import Bench, Lines, peer

_API = "import feataudit, sys; feataudit.run(sys.argv[1])"


def postgres(bench: Bench) -> Lines:
    import psycopg

    with servers.postgres() as url:
        source = _in_database(url, Shape(1_000_000, 100).path(bench.seed))
        for method in ("spearman", "pearson"):
            ours, theirs = bench.in_turn(bench.run(source, method=method), peer("read_sql", url, "t", method))
            bench.agrees_with(theirs)
            yield f"1M × 100 in PostgreSQL, {method}", str(ours)
            yield "  read_sql and corr", f"{theirs}: {theirs.seconds / ours.seconds:.2f}× the time"
        ours, theirs = bench.in_turn(bench.run(source), peer("read_sql", url, "t"))
        yield "  read_sql alone", f"{theirs}: {theirs.seconds / ours.seconds:.2f}× the time of spearman"
        yield "  with --memory-limit 400MB", str(bench.in_turn(bench.run(source, "--memory-limit", "400MB"))[0])
        yield "  10 columns included", str(bench.in_turn(bench.run(source, include=["x?5", "x5"]))[0])
        with psycopg.connect(url, autocommit=True) as connection:
            columns = ", ".join(f"x{i}::numeric(18, 6)" for i in range(100))
            connection.execute(f"CREATE TABLE numerics AS SELECT y, {columns} FROM t LIMIT 200000")
        ours, theirs = bench.in_turn(bench.run(source | {"table": "numerics"}), peer("read_sql", url, "numerics"))
        yield "200k × 100 of numeric", str(ours)
        yield "  read_sql alone", f"{theirs}: {theirs.seconds / ours.seconds:.2f}× the time"


def stores(bench: Bench) -> Lines:
    for shape in (Shape(1_000, 10), Shape(1_000_000, 100)):
        with ExitStack() as stack:
            for title, source, read in _sources(shape.path(bench.seed), bench.folder / str(shape.rows), stack):
                api = [sys.executable, "-c", _API, bench.spec(source)]
                ours, by_api, theirs = bench.in_turn(
                    bench.run(source), api, peer("polars", read[0], "spearman", *read[1:])
                )
                bench.agrees_with(theirs)
                figures = f"{ours}; API {by_api.seconds:.2f} s; polars {theirs}: {theirs.seconds / ours.seconds:.2f}×"
                yield f"{shape.rows:,} × {shape.columns}, {title}", figures


def _sources(path: Path, folder: Path, stack: ExitStack) -> Iterator[tuple[str, Any, list[Any]]]:
    """Each with the arguments that the polars script needs."""
    from deltalake import write_deltalake
    from pyiceberg.catalog import load_catalog

    folder.mkdir()
    yield "Parquet", path, [path]
    url = f"{stack.enter_context(servers.Web(path.parent)).url}/{path.name}"
    yield "HTTP", url, [url]
    with servers.s3() as environment, mock.patch.dict(os.environ, environment):
        servers.bucket_client(environment).put(str(path), "lake/t.parquet", max_concurrency=1)
        yield "S3", "s3://lake/t.parquet", ["s3://lake/t.parquet"]
    write_deltalake(folder / "delta", table := pyarrow.parquet.read_table(path))
    yield "Delta", folder / "delta", [folder / "delta", "delta"]
    uri = f"sqlite:///{folder}/catalog.db"
    stack.enter_context(mock.patch.dict(os.environ, PYICEBERG_CATALOG__LAKE__URI=uri))
    catalog = load_catalog("lake", uri=uri, warehouse=folder.as_uri())
    catalog.create_namespace("ml")
    catalog.create_table("ml.t", table.schema).append(table)
    del table
    yield "Iceberg", {"iceberg": "lake", "table": "ml.t"}, ["lake", "iceberg"]
    yield "SQLite", _in_database(url := f"sqlite:///{folder}/t.db", path), [url, "database"]
    with servers.postgres() as url:
        yield "PostgreSQL", _in_database(url, path), [url, "database"]


def _in_database(url: str, path: Path) -> dict[str, str]:
    import adbc_driver_postgresql.dbapi
    import adbc_driver_sqlite.dbapi

    is_sqlite = url.startswith("sqlite")
    driver = adbc_driver_sqlite if is_sqlite else adbc_driver_postgresql
    with driver.dbapi.connect(url.removeprefix("sqlite:///")) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("t", pyarrow.parquet.read_table(path))
        if not is_sqlite:  # or the first to read the rows would pay for marking them as committed
            connection.commit()
            cursor.execute("SELECT count(*) FROM t").fetchall()
        connection.commit()
    return {"database": url, "table": "t"}
