"""A table or a view of a DuckDB file, or a query over one or over files."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager

from feataudit import host
from feataudit.engines.duckdb import parquet, query_files
from feataudit.engines.duckdb.column_usage import ColumnUsages
from feataudit.engines.duckdb.driver import QueryError
from feataudit.engines.duckdb.query_files import FileReference
from feataudit.engines.duckdb.query_inputs import QueryInput, QueryInputs, TypeRows, find_reference_files
from feataudit.engines.duckdb.reader import Loaded, Reader, file_list, typed_reader
from feataudit.engines.duckdb.session import Session
from feataudit.engines.duckdb.syntax import parse
from feataudit.errors import FeatauditError
from feataudit.sources import delimited
from feataudit.sources.arrow import Meaning
from feataudit.sources.lines import Lines
from feataudit.sources.locations import Catalog, Query, StoredTable
from feataudit.sources.options import Request
from feataudit.sources.versions import Versions
from feataudit.sql.duckdb import DUCKDB, name_parts
from feataudit.sql.frame import Origin
from feataudit.text import hiding


def table_reader(table: StoredTable, label: str, session: Session) -> Reader:
    catalog = table.catalog
    if catalog.default is None:
        raise FeatauditError("`table` needs `database` beside it: the file or the URL of what holds the table.")
    names = [name for name, _ in name_parts(table.name)]
    select = "FROM " + ".".join(map(DUCKDB.name, names))
    with _as_its_writer(catalog, label):
        columns = session.describe(select)

    def read_view() -> tuple[str, Origin]:
        with _as_its_writer(catalog, label):
            return session.keep(select), Origin()  # it may give its rows in another order each time

    if session.query(f"FROM duckdb_views() WHERE NOT internal AND lower(view_name) = lower({DUCKDB.text(names[-1])})"):
        return typed_reader(columns, label, read_view)
    origin = _table_origin(table.name, names, catalog.databases[catalog.default])
    return typed_reader(columns, label, lambda: (f"({select})", origin))


def _table_origin(written: str, names: list[str], path: str) -> Origin:
    place = f"table_name = {DUCKDB.text(names[-1])}"
    if len(names) > 1:
        place += f", schema_name = {DUCKDB.text(names[-2])}"
    sql = f"read_duckdb({file_list([path])}, {place})"
    if isinstance(written, hiding.Filled):
        place = f"table_name = {DUCKDB.text(written.shown)}"
    hiding.swap(sql, f"read_duckdb({file_list([hiding.shown(path)])}, {place})")
    return Origin(sql)


@contextmanager
def _as_its_writer(catalog: Catalog, label: str) -> Iterator[None]:
    """A view holds relative paths as they were written, and DuckDB looks in the working folder first."""
    try:
        with ExitStack() as stack:
            if catalog.from_writers_folder:
                stack.enter_context(host.STATE_LOCK)
                stack.enter_context(chdir(catalog.folder))
            yield
    except QueryError as error:
        if error.fault != "permission":
            raise
        raise FeatauditError(
            f"{label} is a view that reads a file outside {catalog.project}, or by a relative path from another "
            f"folder ({error}). Make it a table, or name that file as the source."
        ) from error


def query_reader(request: Request, query: Query, session: Session, versions: Versions, type_rows: TypeRows) -> Reader:
    tree = parse(session, query.sql, "one SELECT")
    references = query_files.find_file_references(tree, query.sql)
    listings = [find_reference_files(reference, query) for reference in references]
    labels = {path: label for found in listings for path, label in found.labels.items()}
    versions.watch_files(labels)
    query_inputs = QueryInputs(request, ColumnUsages(tree), session, type_rows)
    inputs = list(map(query_inputs.open_input, references, listings, strict=True))
    select = query_files.replace_references(query.sql, references, [item.relation for item in inputs])

    def read() -> tuple[str, Origin]:
        unverified_labels = (found.labels for found, item in zip(listings, inputs, strict=True) if not item.reader)
        with delimited.verifying_gzip(ChainMap(*unverified_labels)):
            return session.keep(select), _build_query_origin(query, references, inputs)

    def meanings() -> dict[str, Meaning]:
        """Of the columns that come straight from Parquet files."""
        paths = [path for found in listings if found.format == "parquet" for path in found.paths]
        found = parquet.meanings(paths, session) if paths else {}
        defined = query_files.defined_names(tree)
        # The query's inputs have already converted the counts.
        return {name: m._replace(ticks=0, months=0, days=False) for name, m in found.items() if name not in defined}

    reader = typed_reader(session.describe(select), request.source.label, read, meanings)
    return _with_text_properties(reader, inputs, has_database=bool(query.catalog.default))


def _build_query_origin(query: Query, references: Sequence[FileReference], inputs: Sequence[QueryInput]) -> Origin:
    """It is zoned, because the query may use a zoned column of its files and give no such column."""
    relations = [item.shown_relation for item in inputs if item.shown_relation]
    if query.catalog.default or len(relations) < len(inputs):
        return Origin(zoned=True)
    sql = f"(\n{query_files.replace_references(query.sql, references, relations)}\n)"
    if isinstance(query.sql, hiding.Filled):
        hiding.swap(sql, f"(\n{query.sql.shown}\n)")
    return Origin(sql, zoned=True)


def _with_text_properties(reader: Reader, inputs: Sequence[QueryInput], has_database: bool) -> Reader:
    """Return `reader` with what the search for totals, notes and bad cells needs to know of its text files."""

    def load() -> Loaded:
        decimal_marks = {mark for item in inputs for mark in item.decimal_marks}
        return reader.load()._replace(decimal_marks=decimal_marks, semicolons=any(item.semicolons for item in inputs))

    text_readers = [item.reader for item in inputs if item.reader]
    if has_database or not inputs or len(text_readers) < len(inputs):
        return reader._replace(load=load)
    lines = [text_reader.lines for text_reader in text_readers if text_reader.lines]
    line_readers = {path: item.read for item in lines for path in item.labels}
    labels = {path: label for item in lines for path, label in item.labels.items()}
    return reader._replace(
        load=load,
        unnamed=[name for text_reader in text_readers for name in text_reader.unnamed],
        delimited=all(text_reader.delimited for text_reader in text_readers),
        lines=Lines(labels, lambda path: line_readers[path](path)),
        partition_columns=[name for text_reader in text_readers for name in text_reader.partition_columns],
    )
