"""A connection with the threads, the memory and the private folder that its work may use."""

import bisect
import glob
import itertools
import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from feataudit import host, log
from feataudit.disk import scratch_folder
from feataudit.engines.base import Slab
from feataudit.engines.duckdb.driver import connect, execute, interruptible, translated
from feataudit.settings import Settings, parse_bytes
from feataudit.sql.duckdb import DUCKDB, IN_UTC
from feataudit.stats import Array

_WORKING_BYTES = 48  # per row, at the peak of ranking or pairing one column
_LEAST_BYTES = 128 << 20
_BYTES_A_COLUMN = 600_000  # each step of a query has buffers for each column on each thread, however few the rows
_JSON_BYTES = 500_000_000  # what a thread of DuckDB's JSON reader may take, none of which can go to disk


class Session:
    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        self.progress, self.stack = settings.progress, stack
        self.folder = stack.enter_context(scratch_folder())
        self.connection = stack.enter_context(closing(connect()))
        stack.enter_context(interruptible(self.connection))
        self._serial = itertools.count(1)

        # DuckDB's own defaults know a container's limits.
        ((threads, ceiling),) = self.query("SELECT current_setting('threads'), current_setting('memory_limit')")
        self.threads: int = settings.threads or threads
        memory = settings.memory_limit or min(parse_bytes(ceiling), psutil.virtual_memory().available * 4 // 5)
        # A third each for DuckDB, for prepared columns and for the columns being worked on.
        self.share = self._room = memory // 3
        own = self._own = max(self.share, _LEAST_BYTES)
        self.widest = max(own // (self.threads * _BYTES_A_COLUMN), 16)
        """The most columns that one query should hold."""
        self.query(
            f"SET threads = {self.threads}; SET memory_limit = '{own}B';"
            f"SET temp_directory = {DUCKDB.text(str(self.folder / 'spill'))};"
            "SET parquet_metadata_cache = true; SET enable_external_file_cache = false;"
            "SET error_on_division_by_zero = false; SET enable_progress_bar = false;"
            # Nothing may depend on the machine's zone or locale, or on statistics that leave NaN out.
            f"{IN_UTC}; SET Calendar = 'gregorian'; SET parquet_can_have_nan = true"
        )
        self._spill = stack.enter_context(tempfile.TemporaryFile(dir=self.folder))  # noqa: SIM115
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(self.threads)
        stack.callback(self._pool.shutdown, cancel_futures=True)

    def confine(self, files: Sequence[str], folders: Sequence[Path]) -> None:
        """From now on, nothing else can be opened."""
        paths = DUCKDB.texts({*files, *map(glob.escape, files)})
        directories = DUCKDB.texts(map(str, [*folders, self.folder]))
        self.query(
            f"SET allowed_paths = [{paths}]; SET allowed_directories = [{directories}];"
            "SET enable_external_access = false"
        )

    @contextmanager
    def reading_json(self) -> Iterator[None]:
        """DuckDB borrows the memory that no column is using, and runs as many threads as that holds."""
        memory = self._own + self.share + self._room
        threads = min(self.threads, max(memory // _JSON_BYTES, 1))
        self.query(f"SET threads = {threads}; SET memory_limit = '{memory}B'")
        try:
            yield
        finally:
            self.query(f"SET threads = {self.threads}; SET memory_limit = '{self._own}B'")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return execute(self.connection, sql)

    def arrow(self, sql: str) -> Any:
        with log.timed(sql), translated():
            return self.connection.sql(sql).to_arrow_table()

    def describe(self, sql: str) -> list[tuple[str, str]]:
        with log.timed(f"DESCRIBE {sql}"), translated():
            relation = self.connection.sql(sql)
            return list(zip(relation.columns, map(str, relation.types), strict=True))

    def fresh(self, stem: str) -> str:
        return f"{stem}_{next(self._serial)}"

    def keep(self, select: str) -> str:
        """A temporary table of its rows."""
        table = f"temp.main.{self.fresh('_source')}"
        self.query(f"CREATE TEMP TABLE {table} AS FROM (\n{select}\n)")
        return table

    def register(self, table: Any, name: str = "") -> str:
        name = name or self.fresh("_table")
        with translated():
            self.connection.register(name, table)
        return name

    def map[T, R](self, work: Callable[[T], R], items: Iterable[T], bytes_each: int = 1) -> Iterator[R]:
        """In order, on all threads, with no more under way than the memory allows."""
        ahead = max(1, min(2 * self.threads, self.share // max(bytes_each, 1)))
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self._pool.submit(work, item))
            del item
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    @contextmanager
    def own_threads(self) -> Iterator[None]:
        """For matrix products in `map`, which keeps every thread busy already."""
        with host.STATE_LOCK, _blas().limit(limits=1, user_api="blas"):
            yield

    def map_columns[T, R](self, work: Callable[[T], R], items: Iterable[T], rows: int) -> Iterator[R]:
        """For work that takes whole columns."""
        if rows < 5_000:  # threads cost more than they save
            return map(work, items)
        return self.map(work, items, rows * _WORKING_BYTES)

    def store(self, parts: list[Array]) -> Slab:
        """Keep an array, given in parts, in memory while there is room and on disk after that."""
        dtype, edges = parts[0].dtype, list(itertools.accumulate(map(len, parts), initial=0))
        with self._lock:
            if (size := edges[-1] * dtype.itemsize) <= self._room:
                self._room -= size
                return partial(_slice, parts, edges)
            offset = self._spill.seek(0, os.SEEK_END)
            self._spill.writelines(part.data for part in parts)

        def read(start: int, stop: int) -> Array:
            part = np.empty(min(stop, edges[-1]) - start, dtype)
            with self._lock:
                self._spill.seek(offset + start * dtype.itemsize)
                self._spill.readinto(part.data)
            return part

        return read


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _slice(parts: list[Array], edges: list[int], start: int, stop: int) -> Array:
    touched = range(bisect.bisect_right(edges, start) - 1, min(bisect.bisect_left(edges, stop), len(parts)))
    return joined([parts[i][max(start - edges[i], 0) : stop - edges[i]] for i in touched])
