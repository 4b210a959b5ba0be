"""One DuckDB, confined to the files of an audit's sources, and each source on it."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from feataudit.engines.base import Connection, Dataset, Field, Kind, Scores
from feataudit.engines.duckdb import database, frames, guard, parquet, remote, text
from feataudit.engines.duckdb.driver import QueryError
from feataudit.engines.duckdb.query_inputs import TypeRows
from feataudit.engines.duckdb.reader import Reader, classify, hide_list
from feataudit.engines.duckdb.scores import DuckDBScores
from feataudit.engines.duckdb.session import Session
from feataudit.engines.typed_rows import BuildTypedRows, TypedRows
from feataudit.errors import FeatauditError
from feataudit.settings import Settings
from feataudit.sources.locations import Catalog, Data, Files, Location, Query, Remote, StoredTable, Uri
from feataudit.sources.options import Request
from feataudit.sources.versions import Versions
from feataudit.sql.duckdb import DUCKDB
from feataudit.sql.frame import Frame, Term
from feataudit.text import hiding

_HASHED_AT_ONCE, _STACKED_CELLS = 10, 1_000_000
_OVERFLOW = re.compile(r"Overflow in |value (?!-?inf|-?nan).* is out of range|Could not cast value [-\d.]+ to")
_DATABASE_PARTS = ("", ".wal", ".wal.checkpoint", ".wal.recovery")


class Catalogs:
    """Keeps one source's databases attached at a time.

    Two sources may each have a database named `dev`, and their views know it by that name. So each query runs with
    its own source's names, and what passes from one source to another goes through a temporary table.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._current: Catalog | None = None
        self._attached: list[str] = []

    def use(self, catalog: Catalog | None) -> None:
        if catalog is self._current:
            return
        self._leave()
        if catalog:
            self._current = catalog
            try:
                self._enter(catalog)
            except FeatauditError:
                self._leave()
                raise

    def _leave(self) -> None:
        if self._current:
            detach = (f"DETACH {DUCKDB.name(name)}" for name in self._attached)
            self._session.query("; ".join(["USE memory", *detach, "RESET file_search_path"]))
        self._current, self._attached = None, []

    def _enter(self, catalog: Catalog) -> None:
        if catalog.default:
            self._attach(catalog.default, catalog.databases[catalog.default])
            self._session.query(f"USE {DUCKDB.name(catalog.default)}")
        for name in catalog.databases.keys() - {catalog.default}:
            with suppress(FeatauditError):  # a view that needs it will say so
                self._attach(name, catalog.databases[name])
        self._session.query(f"SET file_search_path = {DUCKDB.text(str(catalog.folder))}")  # for views over files

    def _attach(self, name: str, path: str) -> None:
        label = hiding.shown(path)
        if not os.path.isfile(path):
            raise FeatauditError(f"no DuckDB file at {label}. Check the path, and the step that writes the file.")
        try:
            self._session.query(f"ATTACH {DUCKDB.text(path)} AS {DUCKDB.name(name)} (TYPE duckdb, READ_ONLY)")
        except QueryError as error:
            remedy = "Close the program that is writing to it." if error.fault == "lock" else "Is it a DuckDB file?"
            raise FeatauditError(f"{label} cannot be opened ({error}). {remedy}") from error
        self._attached.append(name)


class DuckDBDataset(Dataset):
    dialect = DUCKDB
    columns_at_once = 64  # planning takes the square of the width, and a scan holds a row group of each in memory

    def __init__(
        self,
        request: Request,
        settings: Settings,
        session: Session,
        catalogs: Catalogs,
        build_typed_rows: BuildTypedRows,
        reader: Reader | None = None,
    ) -> None:
        """With `reader`, it is one of the files that the query of `request` reads."""
        super().__init__(request, settings)
        self.session, self.threads, self._catalogs = session, session.threads, catalogs
        self.guard = guard.DuckDBGuard(session)
        self._catalog = request.location.catalog if isinstance(request.location, StoredTable | Query) else None
        if self._catalog:
            self.versions.watch_files({path: hiding.shown(path) for path in self._catalog.databases.values()})
        catalogs.use(self._catalog)

        def type_rows(file_reader: Reader, names: Collection[str]) -> TypedRows:
            dataset = DuckDBDataset(request, settings, session, catalogs, build_typed_rows, file_reader)
            return build_typed_rows(dataset, names)

        self._reader = reader = reader or _reader_for(request, session, self.versions, type_rows)
        self.names, self.unnamed = reader.names, reader.unnamed
        self.delimited, self.lines = reader.delimited, reader.lines

    @contextmanager
    def _running(self, sql: str = "") -> Iterator[Session]:
        self._catalogs.use(self._catalog)
        try:
            yield self.session
        except QueryError as error:
            if error.fault == "data":
                self._reader.explain_failure(sql)
            raise

    def load(self) -> list[Field]:
        with self._running():
            loaded = self._reader.load()
        self.relation, self.origin = loaded.relation, loaded.origin
        self.decimal_marks, self.semicolons = set(loaded.decimal_marks), loaded.semicolons
        return [
            field._replace(meaning=field.meaning._replace(is_partition=field.name in self._reader.partition_columns))
            for field in loaded.fields
        ]

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        with self._running(sql) as session:
            return session.query(sql)

    def overflows(self, sql: str) -> bool:
        try:
            self.row(sql)
        except QueryError as error:
            return bool(_OVERFLOW.search(error.said))
        return False

    def arrow(self, sql: str) -> Any:
        with self._running(sql) as session:
            return session.arrow(sql)

    def keep(self, select: str) -> str:
        with self._running(select) as session:
            return session.keep(select)

    def texts_at_once(self, frame: Frame) -> int:
        """A long stack is slow to build, and a short one is not worth planning a query for."""
        return min(super().texts_at_once(frame), self.session.widest, 8 + _STACKED_CELLS // (self.count(frame) + 1))

    def row_hashes(self, frame: Frame, terms: Sequence[Term]) -> str:
        """A few columns at a time, since a scan holds a whole Parquet row group of each in memory."""
        batches = (terms[start : start + _HASHED_AT_ONCE] for start in range(0, len(terms), _HASHED_AT_ONCE))
        parts = [self.keep(frame.scan([frame.hash_of(batch)])) for batch in batches]
        joined = " POSITIONAL JOIN ".join(f"{table} AS part{i}" for i, table in enumerate(parts))
        return f"SELECT hash({', '.join(f'part{i}.c0' for i in range(len(parts)))}) AS k FROM {joined}"

    def kind_of(self, select: str) -> tuple[Kind, Callable[[str], str]]:
        with self._running(select) as session:
            ((_, sql_type),) = session.describe(select)
        return classify(sql_type)

    def scores(self, frame: Frame, rows: int, ranked: bool) -> Scores:
        return DuckDBScores(self, frame, rows, ranked, self.session, self.arrow)


def _reader_for(request: Request, session: Session, versions: Versions, type_rows: TypeRows) -> Reader:
    location, label = request.location, request.source.label
    if isinstance(location, Uri):
        return remote.uri_reader(location, request, session, lambda copies: _files_reader(copies, request, session))
    if isinstance(location, Remote):
        return remote.stream_reader(location, request, session)
    if isinstance(location, Data):
        return frames.reader(location.frame, label, session)
    if isinstance(location, StoredTable):
        return database.table_reader(location, label, session)
    if isinstance(location, Query):
        return database.query_reader(request, location, session, versions, type_rows)
    versions.watch_files(location.labels)
    return _files_reader(location, request, session)


def _files_reader(found: Files, request: Request, session: Session) -> Reader:
    hide_list(found.paths, found)
    if found.format == "parquet":
        return parquet.reader(found, request.source.label, session)
    return (text.json_reader if found.format == "json" else text.delimited_reader)(found, request, session)


@contextmanager
def connect(
    settings: Settings, locations: Sequence[Location], build_typed_rows: BuildTypedRows
) -> Iterator[Connection]:
    catalogs = [location.catalog for location in locations if isinstance(location, StoredTable | Query)]
    databases = [os.path.realpath(file) for catalog in catalogs for file in catalog.databases.values()]
    files = [path for location in locations if isinstance(location, Files) for path in location.paths]
    files += [database + part for database in databases for part in _DATABASE_PARTS]
    with ExitStack() as stack:
        session = Session(settings, stack)
        session.confine(files, [catalog.project for catalog in catalogs])
        yield partial(
            DuckDBDataset,
            settings=settings,
            session=session,
            catalogs=Catalogs(session),
            build_typed_rows=build_typed_rows,
        )
