"""A spec's SQL as DuckDB's own parse tree, refused unless every node of it is known to only read."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from feataudit.engines.duckdb.session import Session
from feataudit.errors import FeatauditError
from feataudit.sql.duckdb import DUCKDB
from feataudit.text.hiding import in_error
from feataudit.text.words import fold

Tree = dict[str, Any]

# Lists of what is allowed, so that a statement or a clause that a later DuckDB adds is refused until it is added here.
EXPRESSIONS = {
    *("CONSTANT", "COLUMN_REF", "POSITIONAL_REFERENCE", "STAR", "TYPE", "CAST", "COLLATE", "SUBQUERY"),
    *("OPERATOR", "COMPARISON", "BETWEEN", "CONJUNCTION", "CASE", "FUNCTION", "LAMBDA", "WINDOW"),
}
CLAUSES = {
    *("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"),
    *("EMPTY", "BASE_TABLE", "TABLE_FUNCTION", "SUBQUERY", "JOIN", "EXPRESSION_LIST", "PIVOT"),
    *("DISTINCT_MODIFIER", "LIMIT_MODIFIER", "LEGACY_LIMIT_PERCENT_MODIFIER", "ORDER_MODIFIER"),
    *("ORDER_DEFAULT", "ASCENDING", "DESCENDING"),
}
_EFFECTS = {"nextval", "setval", "setseed", "sleep_ms", "write_log", "json_serialize_plan"}


class Node(NamedTuple):
    tree: Tree
    ctes: frozenset[str]
    """The folded names of the CTEs that it can see."""

    @property
    def kind(self) -> str | None:
        """An expression's class, or a clause's type. None for what only groups other values, such as an argument."""
        kind = self.tree.get("class") or self.tree.get("type")
        return kind if isinstance(kind, str) else None

    @property
    def function(self) -> str:
        """The folded name of the function or table function that it calls, if any."""
        call = self.tree["function"] if self.kind == "TABLE_FUNCTION" else self.tree
        return fold(call.get("function_name", ""))

    @property
    def table(self) -> str:
        return ".".join(self.tree["qualified_name"]["path"])


def parse(session: Session, sql: str, wanted: str) -> Tree:
    """The tree of one SELECT. `wanted` is what an error says should stand here."""
    skips = "skip_default := true, skip_empty := true, skip_null := true"
    ((serialized,),) = session.query(f"SELECT json_serialize_sql({DUCKDB.text(sql)}, {skips})")
    parsed = json.loads(serialized)
    if parsed.get("error_type") == "parser":
        raise FeatauditError(f"not {wanted}: {in_error(parsed['error_message'])}.")
    rule = f"only {wanted} is allowed here: it cannot write, attach, install or set"
    if len(parsed.get("statements", ())) != 1:
        raise FeatauditError(f"{rule}.")
    select: Tree = parsed["statements"][0]["node"]
    for node in walk(select):
        if node.kind and node.kind not in (EXPRESSIONS if "class" in node.tree else CLAUSES):
            raise FeatauditError(f"{rule}. DuckDB parses a part of it as {node.kind}, which is not known to be safe.")
        if node.function in _EFFECTS:
            raise FeatauditError(f"{rule}, and {node.function}() has side effects.")
    return select


def walk(tree: Any, ctes: frozenset[str] = frozenset()) -> Iterator[Node]:
    if isinstance(tree, list):
        for item in tree:
            yield from walk(item, ctes)
    elif isinstance(tree, dict):
        yield Node(tree, ctes)
        for cte in tree.get("cte_map", {}).get("map", ()):  # each sees those before it
            yield from walk(cte["value"], ctes)
            ctes |= {fold(cte["key"])}
        for key, child in tree.items():
            if key == "right" and tree.get("type") == "RECURSIVE_CTE_NODE":
                yield from walk(child, ctes | {fold(tree["cte_name"])})
            elif key != "cte_map":
                yield from walk(child, ctes)


def texts(tree: Any, but: tuple[str, ...]) -> Iterator[str]:
    """Every name and literal in the tree, folded, but for those under these keys."""
    if isinstance(tree, str):
        yield fold(tree)
    elif isinstance(tree, list):
        for item in tree:
            yield from texts(item, but)
    elif isinstance(tree, dict):
        yield from texts([child for key, child in tree.items() if key not in ("class", "type", *but)], but)
