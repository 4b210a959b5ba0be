"""A source as a Spark DataFrame: Parquet, CSV, a table of the catalog, a query, or the user's own."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import PurePath
from types import MappingProxyType
from typing import Any, NamedTuple

from feataudit.disk import scratch_folder
from feataudit.engines.spark.file_store import INCLUDE_HIDDEN_FILES, SparkFileStore, escape_glob
from feataudit.engines.spark.guard import SparkGuard
from feataudit.engines.spark.overflow import detect_overflow
from feataudit.engines.spark.session import SparkError, plan_of, quietly, translated
from feataudit.errors import FeatauditError, about
from feataudit.sources import arrow, delimited, files
from feataudit.sources.layout import HEAD_LINES, Layout, find_layout
from feataudit.sources.lines import Lines
from feataudit.sources.locations import Data, Files, Query, Remote, StoredTable
from feataudit.sources.options import Request, Source
from feataudit.sources.versions import Versions
from feataudit.sql.spark import SPARK
from feataudit.text import hiding
from feataudit.text.words import fold


class Reader(NamedTuple):
    names: list[str]
    load: Callable[[], Any]
    unnamed: Sequence[str] = ()
    semicolons: bool = False
    delimited: bool = False
    lines: Lines | None = None
    meanings: Mapping[str, arrow.Meaning] = MappingProxyType({})
    origin: str | None = None
    """A self-contained relation with the same columns in the same order, if there is one."""


def choose_reader(request: Request, spark: Any, stack: ExitStack, versions: Versions, guard: SparkGuard) -> Reader:
    source, location = request.source, request.location

    def typed(table: Any, load: Callable[[], Any] | None = None, origin: str | None = None) -> Reader:
        return Reader(files.column_names(table.columns, source.label), load or (lambda: table), origin=origin)

    if isinstance(location, Data):
        if not hasattr(location.frame, "sparkSession"):
            raise FeatauditError("on Spark, data must be a Spark DataFrame. Convert it, or leave the engine out.")
        return typed(location.frame)
    if isinstance(location, Remote):
        raise FeatauditError(
            f"Spark does not read {location.label}. Name a `table` of its catalog, or use --engine duckdb."
        )
    if isinstance(location, StoredTable | Query) and location.catalog.databases:
        raise FeatauditError("Spark cannot open a DuckDB file. Name a `table` of its catalog, or use --engine duckdb.")
    if isinstance(location, StoredTable):
        return typed(spark.table(location.name), origin=hiding.bracketed([location.name], "SELECT * FROM {}".format))
    if isinstance(location, Query):
        guard.vet_source(location.sql)
        select = f"SELECT * FROM ({location.sql}\n)"
        table = plan_of(spark, select)
        return typed(table, lambda: _load_query(spark, select, table), hiding.bracketed([location.sql]))

    if isinstance(location, Files):
        store = None
        found = location
        versions.watch_files(found.labels)
    else:
        store = SparkFileStore(location.uri, spark)
        found = store.find_files(source.label, versions)
    if found.format == "delimited":
        return _delimited(found, store is None, source, spark, stack)
    if found.format != "parquet":
        raise FeatauditError(f"Spark reads Parquet and CSV, not {source.label}. Convert it, or use --engine duckdb.")
    return _parquet(found, store, source, spark)


def _load_query(spark: Any, select: str, table: Any) -> Any:
    """Store the rows of `table`, the plan of `select`, because a query may give other rows each time."""
    with about("the query"):
        if detect_overflow(spark, select):
            raise FeatauditError(
                "in some rows a value is too large for its integer or decimal type. Compute it in a wider type, as "
                "in CAST(a AS DOUBLE) * b."
            )
    return table.localCheckpoint()


def _parquet(found: Files, store: SparkFileStore | None, source: Source, spark: Any) -> Reader:
    """`store` reads the files if they are not local."""
    from pyarrow import types

    open_file = store.open_file if store else str
    footers = {} if store else _read_footers(found.labels, open_file)
    options: dict[str, object] = {"mergeSchema": True}
    reader = spark.read.options(**options, **INCLUDE_HIDDEN_FILES)
    if found.partition_keys:
        reader = reader.option("basePath", found.root if store else f"file:{found.root}")
    try:
        with translated():
            table = reader.parquet(*map(_uri, found.paths))
            column_types = table.dtypes
    except SparkError:
        _refuse_type_conflict(footers or _read_footers(found.labels, open_file), found)
        raise
    _refuse_skipped_files(table, found.paths, source.label)
    if store:
        footers = _read_relevant_footers(found, store, table.columns)

    stored = {field.name: field.type for footer in footers.values() for field in footer.schema.to_arrow_schema()}
    items = []
    for name, kind in column_types:
        value = SPARK.name(name)
        if kind == "bigint" and name in stored and types.is_timestamp(stored[name]):  # nanoseconds are read as a count
            value = f"timestamp_micros({value} div 1000)"
        elif kind == "string" and name in found.partition_keys:
            value = f"CASE WHEN {value} NOT IN ({SPARK.texts(files.NULL_PARTITIONS)}) THEN {value} END"
        items.append(f"{value} AS {SPARK.name(name)}")

    whole = _whole("parquet", found, options)
    meanings = arrow.of_parquet(_get_arrow_schemas(footers), open_file=open_file)
    names, origin = (
        files.column_names(table.columns, source.label),
        whole and f"(SELECT {', '.join(items)} FROM {whole})",
    )
    return Reader(names, lambda: table.selectExpr(*items), meanings=meanings, origin=origin)


def _read_footers(labels: Mapping[str, str], open_file: Callable[[str], Any]) -> dict[str, Any]:
    from pyarrow import parquet

    footers = {}
    for path, label in labels.items():
        try:
            footers[path] = parquet.read_metadata(open_file(path))
        except (ValueError, OSError) as error:
            raise FeatauditError(f"{label} cannot be read as Parquet ({error}). Write it again.") from error
    return footers


def _read_relevant_footers(found: Files, store: SparkFileStore, column_names: Sequence[str]) -> dict[str, Any]:
    """Read the smallest file's footer, and the others only if they may change what a column means.

    Each footer is a request from the driver, and a table may have many thousands.
    """
    from pyarrow import types

    smallest_path = min(found.paths, key=store.get_size)
    footers = _read_footers({smallest_path: found.labels[smallest_path]}, store.open_file)
    schema = footers[smallest_path].schema.to_arrow_schema()
    has_every_column = set(column_names) <= {*schema.names, *found.partition_keys}
    if has_every_column and not any(types.is_duration(kind) or types.is_dictionary(kind) for kind in schema.types):
        return footers
    return _read_footers(found.labels, store.open_file)


def _get_arrow_schemas(footers: Mapping[str, Any]) -> dict[str, bytes]:
    schemas = {path: (footer.metadata or {}).get(arrow.SCHEMA_KEY) for path, footer in footers.items()}
    return {path: schema for path, schema in schemas.items() if schema}


def _refuse_type_conflict(footers: Mapping[str, Any], found: Files) -> None:
    """Raise an error that names the files, if a column's Parquet type differs between them."""
    labels_by_type: dict[str, dict[tuple[str, str], str]] = {}
    for path, footer in footers.items():
        for column in footer.schema:
            labels = labels_by_type.setdefault(column.path, {})
            labels.setdefault((column.physical_type, str(column.logical_type)), found.labels[path])
    for name, labels in labels_by_type.items():
        if len(labels) > 1:
            examples = {
                physical if logical == "None" else logical: label for (physical, logical), label in labels.items()
            }
            raise files.build_type_conflict_error(name, examples, "Spark cannot merge these types")


def _refuse_skipped_files(table: Any, paths: Sequence[str], label: str) -> None:
    """Spark skips some file names without an error, and which ones depends on its version."""
    if skipped_count := len(paths) - len(table.inputFiles()):
        raise FeatauditError(
            f"Spark skips {skipped_count:,} of the files of {label} because of their names. Rename those that start "
            "with `_` or `.`."
        )


def _whole(format: str, found: Files, options: Mapping[str, object]) -> str | None:
    """The source in SQL, where Spark's own listing of one file or directory gives the same files."""
    if not found.named or any(PurePath(path).name.startswith(("_", ".")) for path in found.paths):
        return None
    path = hiding.like(found.named, _uri(found.named))
    listed = ", ".join(f"{SPARK.text(key)} = {SPARK.text(str(value))}" for key, value in options.items())
    return hiding.bracketed([path], lambda text: f"SELECT * FROM {format}.{SPARK.name(text)} WITH ({listed})")


def _uri(path: str) -> str:
    return escape_glob(path) if "://" in path else f"file:{escape_glob(path)}"


def _delimited(found: Files, is_local: bool, source: Source, spark: Any, stack: ExitStack) -> Reader:
    labels = found.labels if is_local else {}
    if is_local:
        layouts = {path: delimited.read_layout(path, source, label) for path, label in labels.items()}
    else:
        head = spark.read.options(**INCLUDE_HIDDEN_FILES).text(_uri(found.paths[0])).limit(HEAD_LINES).collect()
        layouts = dict.fromkeys(found.paths, find_layout([f"{line}\n" for (line,) in head], source, source.label))
    layouts = {
        path: delimited.with_partition_keys(layout, found.get_partition_keys(path)) for path, layout in layouts.items()
    }
    file_columns = delimited.united_names(layouts.values())
    partition_columns = delimited.get_partition_columns(layouts.values())
    names = [*file_columns, *partition_columns]
    first, *others = delimited.by_layout(layouts)
    is_plain = source.encoding == "utf-8" and all(layout.is_plain and not layout.skip for layout in (first, *others))

    def load_from(parts: dict[str, Layout], rewritten: bool) -> Any:
        tables = []
        for layout, group in delimited.by_layout(parts).items():
            schema = ", ".join(f"{SPARK.name(name)} STRING" for name in layout.names)
            # Without enforceSchema, Spark compares each file's header with the first's.
            options = _csv_options(layout) | {"mode": "FAILFAST", "multiLine": rewritten, "enforceSchema": is_local}
            part = spark.read.options(**INCLUDE_HIDDEN_FILES).csv(list(map(_uri, group)), schema, **options)
            _refuse_skipped_files(part, group, source.label)
            part = part.selectExpr("*", *map(_build_partition_item, layout.partition_keys))
            tables.append(part.where(_build_row_filter(layout.names)) if len(file_columns) > 1 else part)
        table = functools.reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), tables)
        table = table.selectExpr(*map(SPARK.name, names)).persist()
        stack.callback(quietly, table.unpersist)
        with translated():  # Spark puts this character in place of a bad byte
            if table.where(f"contains({_concatenate_cells(names)}, '\\uFFFD')").count() and not rewritten:
                raise SparkError("it is not UTF-8")
        return table

    def load() -> Any:
        try:
            if not is_plain:
                raise SparkError("it is not UTF-8, is aligned by spaces, or has lines that are no rows")
            with delimited.verifying_gzip(labels):
                return load_from(layouts, rewritten=False)
        except SparkError as error:
            if not is_local:
                raise FeatauditError(
                    f"{source.label} is not regular CSV ({error}). Fix it, or convert it to Parquet."
                ) from error
        return load_from(delimited.rewrite(layouts, source, labels, stack.enter_context(scratch_folder())), True)

    origin = None
    is_one_relation = is_plain and not others and not found.partition_keys
    if is_one_relation and (whole := _whole("csv", found, _csv_options(first) | {"multiLine": True})):
        filled = _build_row_filter(names) if len(names) > 1 else "TRUE"  # in one column, "" is a missing value
        origin = f"(SELECT * FROM {whole} AS _csv({', '.join(map(SPARK.name, names))}) WHERE {filled})"
    unnamed = [name for layout in layouts.values() for name in layout.unnamed]
    lines, semicolons = delimited.lines_of(layouts, source, labels) if is_local else None, first.delimiter == ";"
    meanings = {fold(name): arrow.Meaning(is_partition=True) for name in partition_columns}
    return Reader(names, load, unnamed, semicolons, delimited=True, lines=lines, meanings=meanings, origin=origin)


def _concatenate_cells(names: Sequence[str]) -> str:
    return f"concat_ws('', {', '.join(map(SPARK.name, names))})"


def _build_row_filter(names: Sequence[str]) -> str:
    """Return the condition that a row is not blank."""
    return f"trim({_concatenate_cells(names)}) <> ''"


def _build_partition_item(key: str) -> str:
    """Return the SELECT item for the value of the last `key=value` directory in a row's path."""

    def decode(text: str) -> str:  # Java would decode + as a space.
        return f"coalesce(try_url_decode(replace({text}, '+', '%2B')), {text})"

    value = f"regexp_extract({decode('_metadata.file_path')}, {SPARK.text(f'.*/{re.escape(key)}=([^/]*)/')}, 1)"
    return (
        f"CASE WHEN {value} NOT IN ({SPARK.texts(files.NULL_PARTITIONS)}) THEN {decode(value)} END AS {SPARK.name(key)}"
    )


def _csv_options(layout: Layout) -> dict[str, object]:
    trimming = {"ignoreLeadingWhiteSpace": True, "ignoreTrailingWhiteSpace": True}
    return {"sep": layout.delimiter, "escape": '"', "header": layout.header_rows == 1, **trimming}
