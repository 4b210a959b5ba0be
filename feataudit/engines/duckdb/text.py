"""Readers for the sources whose cells are text: CSV, TSV, workbooks and JSON Lines."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace

from feataudit.engines.duckdb.driver import QueryError
from feataudit.engines.duckdb.reader import Loaded, Reader, build_partition_items, file_list, hide_list
from feataudit.engines.duckdb.session import Session
from feataudit.engines.duckdb.text_table import Rows, load_text
from feataudit.errors import FeatauditError
from feataudit.sources import delimited, json_lines
from feataudit.sources.files import column_names
from feataudit.sources.layout import HEAD_LINES, Layout
from feataudit.sources.locations import Files
from feataudit.sources.options import Request
from feataudit.sources.workbook import export_sheet
from feataudit.sql.duckdb import DUCKDB
from feataudit.text.words import fold

_WITH_FILENAME = ", filename = '_file'"
_NATIVE_ENCODINGS = {"utf-8": "utf-8", "utf-8-sig": "utf-8", "iso8859-1": "latin-1"}


def delimited_reader(found: Files, request: Request, session: Session) -> Reader:
    source, workbook, labels = request.source, found.format == "workbook", dict(found.labels)
    partition_keys = {path: found.get_partition_keys(path) for path in found.paths}
    if workbook:
        source = source.model_copy(update={"encoding": "utf-8", "delimiter": ","})
        for path in found.paths:
            copy = delimited.create_copy_path(session.folder, session.fresh("sheet"), path, partition_keys[path])
            labels[str(copy)] = labels.pop(path)
            partition_keys[str(copy)] = partition_keys[path]
            export_sheet(path, source.sheet, labels[str(copy)], copy)
    layouts = {
        path: delimited.with_partition_keys(delimited.read_layout(path, source, label), partition_keys[path])
        for path, label in labels.items()
    }
    for paths in () if workbook else delimited.by_layout(layouts).values():
        hide_list(paths, found)
    first = next(iter(layouts.values()))
    partition_columns = delimited.get_partition_columns(layouts.values())
    names = [*delimited.united_names(layouts.values()), *partition_columns]

    def load_from(parts: dict[str, Layout], encoding: str) -> Loaded:
        reads = [_build_relation(paths, layout, encoding) for layout, paths in delimited.by_layout(parts).items()]
        union = reads[0] if len(reads) == 1 else f"({' UNION ALL BY NAME '.join(f'FROM {r}' for r in reads)})"
        head = {name: [row[i] for row in first.head] for i, name in enumerate(first.names)}
        rows = Rows(union, names, has_blanks=True)
        return load_text(
            rows, head, request, session, semicolons=first.delimiter == ";", is_copy=list(parts) != found.paths
        )

    def load() -> Loaded:
        encoding = _NATIVE_ENCODINGS.get(source.encoding)
        try:
            if encoding and all(_reads_alike(*part, encoding, session) for part in layouts.items()):
                with delimited.verifying_gzip(labels):
                    return load_from(layouts, encoding)
        except QueryError:
            pass  # DuckDB reads regular files only. Python's reader takes the rest, or names the line.
        return load_from(delimited.rewrite(layouts, source, labels, session.folder / session.fresh("copies")), "utf-8")

    unnamed = [name for layout in layouts.values() for name in layout.unnamed]
    lines = delimited.lines_of(layouts, source, labels)
    return Reader(names, load, unnamed, delimited=True, lines=lines, partition_columns=partition_columns)


def _build_relation(paths: Sequence[str], layout: Layout, encoding: str) -> str:
    """Return the rows of files with one `layout`, with their partition columns."""
    if not layout.partition_keys:
        return _read_csv(paths, layout, encoding)
    rows = Rows(_read_csv(paths, layout, encoding, extra_options=_WITH_FILENAME), list(layout.names))
    cells = ", ".join(map(DUCKDB.name, layout.names))
    partitions = build_partition_items(layout.partition_keys)
    # A blank row is dropped here, before its partition values make it look filled.
    return f"(SELECT {cells}, {partitions} FROM {rows.relation} WHERE {rows.is_filled(cells)})"


def _read_csv(paths: Sequence[str], layout: Layout, encoding: str, extra_options: str = "") -> str:
    columns = ", ".join(f"{DUCKDB.text(name)}: 'VARCHAR'" for name in layout.names)
    return (
        f"read_csv({file_list(paths)}, auto_detect = false, hive_partitioning = false, "
        f"header = {str(layout.header_rows == 1).lower()}, skip = {layout.skip}, "
        f"delim = {DUCKDB.text(layout.delimiter)}, quote = '\"', escape = '\"', encoding = '{encoding}', "
        f"columns = {{{columns}}}{', allow_quoted_nulls = false' if len(layout.names) == 1 else ''}{extra_options})"
    )


def _reads_alike(path: str, layout: Layout, encoding: str, session: Session) -> bool:
    """Whether DuckDB splits lines and counts the skipped ones as `layout` did."""
    if not (layout.is_plain and layout.skip):
        return layout.is_plain
    rows = session.query(f"FROM {_read_csv([path], replace(layout, header_rows=0), encoding)} LIMIT 1")
    first = [(cell or "").strip() or f"column_{i}" for row in rows for i, cell in enumerate(row, 1)]
    return layout.header_rows == 1 and tuple(first) == layout.names


def json_reader(found: Files, request: Request, session: Session, nested_types: Mapping[str, str] = {}) -> Reader:
    """The keys in `nested_types` are read as those DuckDB types, and all others as text."""
    source, paths, lines = request.source, found.paths, json_lines.lines_of(found.labels, request.source.encoding)

    def fault() -> FeatauditError:
        """DuckDB's own message would quote the row."""
        lines.find([lambda cells: False])  # raises at the line
        return FeatauditError(f"{source.label} cannot be read as JSON. Each line must be one JSON object.")

    @session.reading_json()
    def keys() -> list[str]:
        objects = f"read_json_objects({file_list(paths)}, format = 'auto', hive_partitioning = false)"
        listed = "CASE WHEN starts_with(json, '{') THEN json_keys(json) END"
        widest_first = f"SELECT {listed} AS k FROM {objects} GROUP BY k ORDER BY -len(k), k"
        shapes = [shape for (shape,) in session.query(widest_first)]
        if any(shape is None or len(set(shape)) < len(shape) for shape in shapes):
            raise fault()
        return list(dict.fromkeys(key for shape in shapes for key in shape))

    def decode(path: str) -> str:
        copy = delimited.create_copy_path(session.folder, session.fresh("rows"), path, found.get_partition_keys(path))
        with delimited.open_text(path, source.encoding, source.label) as file, copy.open("w", encoding="utf-8") as out:
            shutil.copyfileobj(file, out)
        return str(copy)

    try:
        try:
            paths = paths if source.encoding == "utf-8" else list(map(decode, found.paths))
            raw = keys()
        except QueryError:  # DuckDB's error would not name a wrong encoding
            paths = list(map(decode, found.paths))
            raw = keys()
    except QueryError:
        raise fault() from None
    if not raw:
        raise FeatauditError(f"{source.label} holds no JSON object with a key. Check the step that writes it.")
    key_names = column_names(raw, source.label)
    partition_columns = [key for key in found.partition_keys if fold(key) not in set(map(fold, key_names))]
    names = [*key_names, *partition_columns]
    columns = ", ".join(f"{DUCKDB.text(key)}: {DUCKDB.text(nested_types.get(key, 'VARCHAR'))}" for key in raw)
    nested_names = {name for name, key in zip(key_names, raw, strict=True) if key in nested_types}
    text_names = [name for name in names if name not in nested_names]

    def read(paths: list[str]) -> str:
        options = f"format = 'auto', records = true, hive_partitioning = false, columns = {{{columns}}}"
        alias = f"_json({', '.join(map(DUCKDB.name, key_names))})"
        if not partition_columns:
            return f"(FROM read_json({file_list(paths)}, {options}) AS {alias})"
        partitions = build_partition_items(partition_columns, found.root if paths == found.paths else "")
        rows = f"read_json({file_list(paths)}, {options}{_WITH_FILENAME}) AS {alias}"
        return f"(SELECT * EXCLUDE (_file), {partitions} FROM {rows})"

    def head_of(part: list[str]) -> dict[str, list[str]]:
        rows = session.query(f"SELECT {', '.join(map(DUCKDB.name, part))} FROM {read(paths)} LIMIT {HEAD_LINES}")
        return {name: [row[i] or "" for row in rows] for i, name in enumerate(part)}

    @session.reading_json()
    def load() -> Loaded:
        try:
            head: dict[str, list[str]] = {}
            for start in range(0, len(text_names), session.widest):
                head |= head_of(text_names[start : start + session.widest])
            with delimited.verifying_gzip(found.labels):
                loaded = load_text(Rows(read(paths), names), head, request, session, is_copy=paths != found.paths)
        except QueryError:
            raise fault() from None
        fields = [field._replace(kind="other") if field.name in nested_names else field for field in loaded.fields]
        return loaded._replace(fields=fields)

    return Reader(names, load, lines=lines, partition_columns=partition_columns)
