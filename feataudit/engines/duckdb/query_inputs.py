"""Gives a `query` its files as a `path` source has them: with the same listing, reader and column types."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from feataudit.engines.base import Field
from feataudit.engines.duckdb import parquet, text
from feataudit.engines.duckdb.column_usage import ColumnUsages, Usage
from feataudit.engines.duckdb.driver import QueryError
from feataudit.engines.duckdb.query_files import ZSTANDARD_EXTENSION, FileReference
from feataudit.engines.duckdb.reader import Reader, classify, file_list, typed_reader
from feataudit.engines.duckdb.session import Session
from feataudit.engines.typed_rows import TypedRows
from feataudit.errors import FeatauditError, Misread
from feataudit.sources import delimited
from feataudit.sources.local_files import find_local_files
from feataudit.sources.locations import Files, Query, absolute
from feataudit.sources.options import Request, Source
from feataudit.sql.duckdb import DUCKDB
from feataudit.sql.frame import Origin
from feataudit.text import hiding
from feataudit.text.patterns import by_folded, matching
from feataudit.text.words import quoted

TypeRows = Callable[[Reader, Collection[str]], TypedRows]
"""Types the named columns of a reader's rows."""

_SOURCE_KEYS = {
    **dict.fromkeys(["delim", "sep", "delimiter"], "delimiter"),
    "header": "header",
    "skip": "skip_rows",
    "encoding": "encoding",
}
"""The options of read_csv that a source also has, with the source's name for each."""
_REDUNDANT_OPTIONS = {"union_by_name", "sample_size", "auto_detect", "format", "can_have_nan"}
_ISO_FORMATS = {"dateformat": "%Y-%m-%d", "timestampformat": "%Y-%m-%d %H:%M:%S"}


class QueryInput(NamedTuple):
    """What one file reference of a query reads."""

    relation: str
    shown_relation: str | None
    """The same rows for a query from outside the run, if one can read them."""
    reader: Reader | None = None
    """For the text files that feataudit's own reader has read."""
    decimal_marks: Collection[str] = ()
    semicolons: bool = False


def find_reference_files(reference: FileReference, query: Query) -> Files:
    """Return the files of `reference`, and refuse any that is outside the project."""
    catalog = query.catalog

    def reject_external_path(path: str, label: str) -> None:
        if "://" in path or not Path(absolute(path, catalog.folder)).resolve().is_relative_to(
            catalog.project.resolve()
        ):
            raise FeatauditError(f"a query reads only files under {catalog.project}, and {label} is not one.")

    listings = []
    for path in reference.paths:
        if isinstance(query.sql, hiding.Filled):
            path = hiding.Filled(path, "a file of the query", query.sql.values)
        reject_external_path(path, path.shown if isinstance(path, hiding.Filled) else quoted(path))
        listings.append(find_local_files(path, catalog.folder))
    labels = {path: label for listing in listings for path, label in listing.labels.items()}
    for path, label in labels.items():
        reject_external_path(path, label)
    root = os.path.commonpath([listing.root for listing in listings])
    paths = [path for listing in listings for path in listing.paths]
    return Files(paths, reference.format, root, None, labels, listings[0].is_private)


class QueryInputs:
    """Opens the file references of one query."""

    def __init__(self, request: Request, usages: ColumnUsages, session: Session, type_rows: TypeRows) -> None:
        self._request = request
        self._usages = usages
        self._session = session
        self._type_rows = type_rows

    def open_input(self, reference: FileReference, input_files: Files) -> QueryInput:
        """Use the reader of a `path` source, unless `reference` has an option that only DuckDB knows."""
        source = self._apply_options(reference)
        known_options = _REDUNDANT_OPTIONS | {name for name in _SOURCE_KEYS if reference.options.get(name)}
        is_zstandard = any(path.endswith(ZSTANDARD_EXTENSION) for path in input_files.paths)
        is_repeated = len(input_files.labels) < len(input_files.paths)
        needs_duckdb = is_zstandard or is_repeated or not known_options.issuperset(reference.options)
        if input_files.format == "parquet":
            return self._open_parquet(reference, input_files, needs_duckdb)
        if needs_duckdb or source is None:
            return self._open_with_duckdb(reference, input_files, source)
        request = replace(self._request, source=source)
        if input_files.format == "json":
            reader = text.json_reader(input_files, request, self._session, self._get_nested_types(input_files))
        else:
            reader = text.delimited_reader(input_files, request, self._session)
        rows = self._infer_column_types(reader, reader.names)
        return QueryInput(rows.relation, rows.shown_relation, reader, rows.decimal_marks, rows.semicolons)

    def _apply_options(self, reference: FileReference) -> Source | None:
        """Return the source with the options of `reference`, or None if a source cannot have their values."""
        source = self._request.source
        options = {_SOURCE_KEYS[name]: value for name, value in reference.options.items() if name in _SOURCE_KEYS}
        try:
            validated = Source.model_validate(options, strict=False)
        except ValidationError:
            return None
        return source.model_copy(update={key: getattr(validated, key) for key in options})

    def _open_parquet(self, reference: FileReference, input_files: Files, needs_duckdb: bool) -> QueryInput:
        """Only partition values and columns that are stored as counts, such as durations, need typing."""
        label = self._request.source.label
        if needs_duckdb:
            relation = _build_call(reference, input_files, {"union_by_name": "true", "can_have_nan": "true"})
            columns = self._session.describe(f"FROM {relation}")
            parquet.reject_lossy_union(input_files, columns, self._session)
            meanings = parquet.meanings(input_files.paths, self._session)
            reader = typed_reader(columns, label, lambda: (relation, Origin(relation)), lambda: meanings)
        else:
            reader = parquet.reader(input_files, label, self._session)
        loaded = reader.load()
        names = [*reader.partition_columns, *(field.name for field in loaded.fields if _is_stored_as_count(field))]
        if not names:
            return QueryInput(loaded.relation, loaded.origin.sql)
        rows = self._infer_column_types(reader._replace(load=lambda: loaded), names)
        return QueryInput(rows.relation, rows.shown_relation)

    def _infer_column_types(self, reader: Reader, names: Collection[str]) -> TypedRows:
        """Type the columns `names`. One that the spec declares a type for stays text, unless the query needs more."""
        columns = by_folded(names)
        declared_names = {name for pattern in self._request.as_text for name in matching(pattern, columns)}
        text_names = {name for name in declared_names if self._usages.get_usage(name) == Usage.TEXT}
        rows = self._type_rows(reader, set(names) - text_names)
        for name, problem in rows.ambiguous_dates.items():
            self._reject_usage(name, Usage.EQUALITY, problem, f"strptime({DUCKDB.name(name)}, FORMAT)")
        for name, problem in rows.ambiguous_numbers.items():
            self._reject_usage(name, Usage.TYPED, problem, f"TRY_CAST({DUCKDB.name(name)} AS DOUBLE)")
        return rows

    def _reject_usage(self, name: str, min_usage: Usage, problem: str, conversion: str) -> None:
        if self._usages.get_usage(name) >= min_usage:
            raise Misread(
                f"the query would compare column {quoted(name)} as text. A column's own options apply only after the "
                f"query, so convert it there, as in {conversion}. It is text because {problem}"
            )

    def _get_nested_types(self, input_files: Files) -> dict[str, str]:
        """Return DuckDB's types for the keys that hold objects or lists, so that the query can unnest them."""
        options = "sample_size = -1, union_by_name = true, hive_partitioning = false"
        try:
            with self._session.reading_json():
                columns = self._session.describe(f"FROM read_json({file_list(input_files.paths)}, {options})")
        except QueryError:  # The JSON reader names the line or the encoding.
            return {}
        return {name: sql_type for name, sql_type in columns if sql_type.endswith(("]", ")"))}

    def _open_with_duckdb(self, reference: FileReference, input_files: Files, source: Source | None) -> QueryInput:
        """DuckDB's reader may not guess which lines to skip, or whether a day or a month comes first."""
        defaults = {"union_by_name": "true"}
        if input_files.format == "delimited":
            defaults |= _get_layout_options(reference, input_files, source)
        if not reference.options.keys() & _ISO_FORMATS.keys():
            iso_options = {name: DUCKDB.text(value) for name, value in _ISO_FORMATS.items()}
            for name in self._find_guessed_dates(reference, input_files, defaults, iso_options):
                defaults |= iso_options
                problem = f"{reference.function}() has no `dateformat` or `timestampformat` for it."
                self._reject_usage(name, Usage.EQUALITY, problem, f"strptime({DUCKDB.name(name)}, FORMAT)")
        relation = _build_call(reference, input_files, defaults | {"sample_size": "-1"})
        return QueryInput(relation, relation)

    def _find_guessed_dates(
        self, reference: FileReference, input_files: Files, defaults: dict[str, str], iso_options: dict[str, str]
    ) -> Iterator[str]:
        """Yield the columns that DuckDB reads as dates only by guessing a format."""
        guessed_types = dict(self._session.describe(f"FROM {_build_call(reference, input_files, defaults)}"))
        if any(classify(sql_type)[0] == "date" for sql_type in guessed_types.values()):
            for name, sql_type in self._session.describe(
                f"FROM {_build_call(reference, input_files, defaults | iso_options)}"
            ):
                if sql_type == "VARCHAR" and guessed_types.get(name) != "VARCHAR":
                    yield name


def _is_stored_as_count(field: Field) -> bool:
    return field.kind == "integer" and bool(field.meaning.ticks or field.meaning.months or field.meaning.days)


def _get_layout_options(reference: FileReference, input_files: Files, source: Source | None) -> dict[str, str]:
    """Return the read_csv options that keep DuckDB from skipping the rows that do not fit its guess."""
    options = {"skip": "0", "comment": "''"}
    if source is None or "comment" in reference.options:
        return options
    with suppress(FeatauditError):  # The query's other options may be what makes the file readable.
        source = source.model_copy(update={"header": source.header is not False})
        layout = delimited.read_layout(input_files.paths[0], source, input_files.labels[input_files.paths[0]])
        options["skip"] = str(layout.skip)
        if source.delimiter is None and len(layout.names) > 1:
            options["delim"] = DUCKDB.text(layout.delimiter)
    return options


def _build_call(reference: FileReference, input_files: Files, defaults: Mapping[str, str]) -> str:
    """Return the call of DuckDB's reader, with those `defaults` that `reference` does not override."""
    given_names = set(reference.options)
    if given_names & {"columns", "schema"}:
        given_names.add("union_by_name")
    added = "".join(f", {name} = {value}" for name, value in defaults.items() if name not in given_names)
    return f"{reference.function}({file_list(input_files.paths)}{added}{reference.options_sql})"
