"""Puts a table in each kind of store, and spoils the way to a server."""

import re
import socket
import sqlite3
import threading
import uuid
from contextlib import closing, suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import servers
from tests.support import dbt

FULL = pytest.mark.full
KINDS = [
    *("parquet", "sqlite", "http", "delta", "iceberg"),
    *(pytest.param(kind, marks=FULL) for kind in ("postgres", "s3", "delta_on_s3", "iceberg_on_s3", "dbt")),
]


class Stores:
    """Each method stores an Arrow table under a name, and gives its source for a spec in audits/."""

    def __init__(self, project, request, monkeypatch):
        self.project, self._fixture, self._monkeypatch = project, request.getfixturevalue, monkeypatch
        self.space = f"s{uuid.uuid4().hex[:8]}"

    def parquet(self, name, table):
        return {"path": str(self.project.write(f"{name}.parquet", table))}

    def sqlite(self, name, table):
        with closing(sqlite3.connect(self.project.folder / "store.db")) as connection:
            table.to_pandas().to_sql(name, connection, index=False, if_exists="replace")
        return {"database": str(self.project.folder / "store.db"), "table": name}

    def http(self, name, table):
        self.parquet(name, table)
        return {"path": f"{self._fixture('web').url}/{name}.parquet"}

    def delta(self, name, table, folder=None):
        from deltalake import write_deltalake

        write_deltalake(path := f"{folder or self.project.folder}/{name}", table, mode="overwrite")
        return {"path": path}

    def catalog(self, warehouse=None):
        from pyiceberg.catalog import load_catalog

        settings = {"uri": f"sqlite:///{self.project.folder}/catalog.db"}
        settings["warehouse"] = warehouse or f"file://{self.project.folder}/warehouse"
        if warehouse:
            found = self._fixture("s3")
            settings |= {"s3.endpoint": found["AWS_ENDPOINT_URL"], "s3.region": found["AWS_REGION"]}
            settings |= {"s3.access-key-id": "writer", "s3.secret-access-key": servers.PASSWORD}
        for key, value in settings.items():
            self._monkeypatch.setenv(
                f"PYICEBERG_CATALOG__LAKE__{key.replace('.', '__').replace('-', '_').upper()}", value
            )
        catalog = load_catalog("lake", **settings)
        catalog.create_namespace_if_not_exists("ml")
        return catalog

    def iceberg(self, name, table, warehouse=None):
        stored = self.catalog(warehouse).create_table_if_not_exists(f"ml.{name}", table.schema)
        stored.overwrite(table) if stored.snapshots() else stored.append(table)
        return {"iceberg": "lake", "table": f"ml.{name}"}

    def sql(self, text):
        import psycopg

        with psycopg.connect(self._fixture("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {self.space}; SET search_path = {self.space}")
            cursor = connection.execute(text)
            return cursor.fetchall() if cursor.description else None

    def postgres(self, name, table):
        from adbc_driver_postgresql.dbapi import connect

        self.sql(f'DROP TABLE IF EXISTS "{name}" CASCADE')
        with connect(self._fixture("postgres"), autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(name, table, db_schema_name=self.space)
        return {"database": self._fixture("postgres"), "table": f"{self.space}.{name}"}

    @property
    def bucket(self):
        self._fixture("aws")
        return f"s3://lake/{self.space}"

    def upload(self, contents):
        """Tables or bytes, by their keys."""

        def as_bytes(content):
            if isinstance(content, bytes):
                return content
            pq.write_table(content, sink := pa.BufferOutputStream())
            return sink.getvalue().to_pybytes()

        client = servers.bucket_client(self._fixture("s3"))
        client.pipe({f"{self.bucket}/{key}": as_bytes(content) for key, content in contents.items()}, batch_size=16)

    def s3(self, name, table):
        self.upload({f"{name}/a.parquet": table[:70], f"{name}/b.parquet": table[70:], f"{name}/_SUCCESS": b""})
        return {"path": f"{self.bucket}/{name}"}

    def delta_on_s3(self, name, table):
        bucket = self.bucket
        self._monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        source = self.delta(name, table, bucket)
        self._monkeypatch.delenv("AWS_ALLOW_HTTP")
        return source

    def iceberg_on_s3(self, name, table):
        return self.iceberg(name, table, self.bucket)

    def dbt(self, name, table):
        port = re.search(r":(\d+)/", self.postgres(f"raw_{name}", table)["database"])[1]
        self._monkeypatch.setenv("DBT_ENV_SECRET_PASSWORD", servers.PASSWORD)
        output = f"type: postgres, host: 127.0.0.1, port: {port}, user: writer, dbname: postgres, schema: {self.space}"
        output += """, password: "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}", role: writer, search_path: "public, a" """
        self.project.write("profiles.yml", f"shop:\n  target: dev\n  outputs:\n    dev: {{{output}}}\n")
        self.project.write("dbt_project.yml", "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n")
        self.project.write(
            f"models/{name}.sql", f"{{{{ config(materialized='table') }}}} table {self.space}.raw_{name}"
        )
        dbt("run", "--select", name, folder=self.project.folder)
        return {"dbt_model": f"ref('{name}')"}


class Relay:
    """Stands before a server. Once that has sent so many bytes in all, it cuts every connection or goes silent."""

    def __init__(self, url, fault=None, after=0):
        port = int(re.search(r"127.0.0.1:(\d+)", url)[1])
        self._listener, self._open = socket.create_server(("127.0.0.1", 0)), []
        self.url = url.replace(f":{port}", f":{self._listener.getsockname()[1]}")
        self.fault, self.after, self.sent, self.asked, self.struck = fault, after, 0, [], threading.Event()
        threading.Thread(target=self._serve, args=(port,), daemon=True).start()

    def _serve(self, port):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                server = socket.create_connection(("127.0.0.1", port))
                self._open += [client, server]
                for ends in ((client, server, False), (server, client, True)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, origin, destination, is_answer):
        with suppress(OSError):
            while content := origin.recv(1 << 16):
                if not is_answer:
                    self.asked.append(content)
                self.sent += len(content) * is_answer
                if self.fault and is_answer and self.sent > self.after:
                    self.struck.set()
                    if self.fault == "stall":
                        return
                    break
                destination.sendall(content)
        with suppress(OSError):
            destination.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for end in (self._listener, *self._open):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
