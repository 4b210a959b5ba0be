"""Vets a `query` source, and finds the places where it reads files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import duckdb

from feataudit.engines.duckdb.guard import GENERATORS
from feataudit.engines.duckdb.syntax import Node, Tree, texts, walk
from feataudit.errors import FeatauditError
from feataudit.sources.files import format_of
from feataudit.sql.duckdb import DUCKDB
from feataudit.text.hiding import in_error
from feataudit.text.words import fold, quoted

ZSTANDARD_EXTENSION = ".zst"
_FUNCTIONS_BY_FORMAT = {"parquet": "read_parquet", "delimited": "read_csv", "json": "read_json"}
_FORMATS_BY_FUNCTION = {
    **dict.fromkeys(["read_parquet", "parquet_scan"], "parquet"),
    **dict.fromkeys(["read_csv", "read_csv_auto"], "delimited"),
    **dict.fromkeys(["read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto"], "json"),
}


class FileReference(NamedTuple):
    """`FROM 'a.csv'`, or a call of a reader function."""

    start: int
    end: int
    """The byte offsets of the text that a relation replaces."""
    paths: list[str]
    format: str
    function: str
    options: Mapping[str, str | None] = {}
    """Each option's literal by its folded name, or None if the value is no literal."""
    options_sql: str = ""
    """The options as written, starting with a comma."""
    alias_sql: str = ""
    """What must follow the relation that replaces it."""


def find_file_references(select: Tree, sql: str) -> list[FileReference]:
    """Return the file references of the query `sql`, whose parse tree is `select`."""
    references: list[FileReference] = []
    for node in walk(select):
        if node.kind == "BASE_TABLE":
            references += _parse_bare_path(node)
        elif node.kind == "TABLE_FUNCTION" and node.function not in GENERATORS:
            references.append(_parse_reader_call(node, sql))
    return references


def replace_references(sql: str, references: Sequence[FileReference], relations: Sequence[str]) -> str:
    """Return `sql` with each of `references` replaced by the relation at the same index."""
    encoded = sql.encode()
    for reference, relation in sorted(zip(references, relations, strict=True), key=lambda pair: -pair[0].start):
        encoded = encoded[: reference.start] + (relation + reference.alias_sql).encode() + encoded[reference.end :]
    return encoded.decode()


def defined_names(select: Tree) -> set[str]:
    """Every name that the query may give to something new. A column of any other name is a file's own."""
    return set(texts(select, but=("column_names",)))


def _parse_bare_path(node: Node) -> Iterator[FileReference]:
    path = node.table
    file_format = format_of(path.removesuffix(ZSTANDARD_EXTENSION))
    if file_format is None and path.startswith(("./", "../")):
        raise FeatauditError(
            f"{in_error(quoted(path))} has no extension that shows its format. Read it with FROM read_parquet(...), "
            "read_csv(...) or read_json(...)."
        )
    is_qualified_table = file_format == "workbook" and len(node.tree["qualified_name"]["path"]) > 1  # such as ml.ods
    if file_format is None or is_qualified_table or fold(path) in node.ctes:
        return
    function = _FUNCTIONS_BY_FORMAT.get(file_format, "read_csv")
    if "sample" in node.tree or "query_location" not in node.tree:  # as after TABLE
        raise FeatauditError(f"here, read {in_error(quoted(path))} with FROM {function}(...).")
    alias_sql = " AS " + DUCKDB.name(node.tree.get("alias") or path.rpartition("/")[2].partition(".")[0] or "file")
    if renames := node.tree.get("column_name_alias"):
        alias_sql += f"({', '.join(map(DUCKDB.name, renames))})"
    start = node.tree["query_location"]
    yield FileReference(start, _end_of(node.tree), [path], file_format, function, alias_sql=alias_sql)


def _parse_reader_call(node: Node, sql: str) -> FileReference:
    if node.function not in _FORMATS_BY_FUNCTION:
        raise FeatauditError(f"{in_error(node.function)}() is not allowed. Use read_parquet, read_csv or read_json.")
    first, *options = node.tree["function"].get("arguments") or [{"expression": {}}]
    files = first["expression"]
    is_list = files.get("function_name") == "list_value" and "arguments" in files
    paths = [item["expression"] for item in files["arguments"]] if is_list else [files]
    if any(path.get("literal", {}).get("kind") != "STRING" for path in paths):
        raise FeatauditError(f"{node.function}() needs its paths written out, as a string or a list of them.")
    start = node.tree["query_location"]
    closing_offset = _find_closing_parenthesis(sql, start)
    return FileReference(
        start,
        closing_offset + 1,
        [path["literal"]["text"] for path in paths],
        _FORMATS_BY_FUNCTION[node.function],
        node.function,
        dict(map(_parse_option, options)),
        sql.encode()[_end_of(files) : closing_offset].decode(),
        alias_sql="" if node.tree.get("alias") or _end_of(node.tree) > closing_offset + 1 else f" AS {node.function}",
    )


def _find_closing_parenthesis(sql: str, start: int) -> int:
    """Return the byte offset of the parenthesis that closes the first one after `start`."""
    encoded = sql.encode()[start:]
    depth = 0
    for offset, _ in duckdb.tokenize(encoded.decode()):
        character = encoded[offset : offset + 1]
        depth += (character == b"(") - (character == b")")
        if character == b")" and not depth:
            return start + offset
    raise AssertionError("a call that parses has a closing parenthesis")


def _parse_option(argument: Tree) -> tuple[str, str | None]:
    """Return an option's name and literal. `a := 1` is parsed as a named argument, and `a = 1` as a comparison."""
    expression = argument["expression"]
    name = argument.get("name") or expression.get("left", {}).get("column_names", [""])[0]
    value = expression if "name" in argument else expression.get("right", {})
    return fold(name), value.get("literal", {}).get("text")


def _end_of(tree: Tree) -> int:
    return tree["query_location"] + tree["query_location_length"]
