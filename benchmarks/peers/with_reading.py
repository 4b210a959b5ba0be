"""Prints the seconds that it takes to have a CSV file as a typed table."""

import sys
import time
from pathlib import Path

import duckdb

from feataudit import engines
from feataudit.documents.templates import Templates
from feataudit.settings import Settings
from feataudit.sources.locations import Home
from feataudit.sources.options import Request
from feataudit.table.options import TableOptions
from feataudit.table.table import Table
from feataudit.table.typed_rows import build_typed_rows

path, way = sys.argv[1:]
options = TableOptions.model_validate({"source": path})
started = time.perf_counter()
if way == "duckdb":
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t AS FROM read_csv(?)", [path]).fetchall()
    print(time.perf_counter() - started)
else:
    location = options.source.locate(Home(Path.cwd(), Templates({})))
    with engines.connect(Settings(), [location], build_typed_rows) as opened:
        dataset = opened(Request(options.source, location))
        assert all(column.number for column in Table(dataset, options).features)
        print(time.perf_counter() - started)
