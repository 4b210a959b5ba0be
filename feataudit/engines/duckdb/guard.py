"""Vets a spec's expressions and `sql` checks.

The connection is also confined to the sources' files, but that alone would still allow COPY TO.
"""

import re
from typing import NamedTuple

from feataudit.engines.base import Vetted
from feataudit.engines.duckdb.session import Session
from feataudit.engines.duckdb.syntax import Tree, parse, texts, walk
from feataudit.engines.duckdb.undefined import without_nan
from feataudit.errors import FeatauditError
from feataudit.text.hiding import in_error
from feataudit.text.words import fold, quoted

GENERATORS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
"""The table functions that read nothing."""
_UNREPEATABLE = {"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "unnest"}
_ZONED = re.compile(r"timestamptz|time ?zone|to_timestamp|%z|^(now|today)$|current_(date|time|local)|localtime")
"""The types, functions and formats that bring the session's time zone in."""


class DuckDBGuard(NamedTuple):
    session: Session

    def vet_expression(self, sql: str) -> Vetted:
        # Parsed bare and in brackets, so that it can neither close ours nor carry a clause.
        for text in (f"SELECT {sql}", f"SELECT ({sql}\n)"):
            select = parse(self.session, text, "one SQL expression")
            if len(select.get("select_list", ())) != 1 or select["from_table"]["type"] != "EMPTY":
                raise FeatauditError("only one SQL expression is allowed here.")
        for node in walk(select):
            if node.kind in ("SUBQUERY", "STAR", "POSITIONAL_REFERENCE"):
                raise FeatauditError("an expression names its columns and has no subquery. Use a `query` source.")
            if node.function in _UNREPEATABLE:
                raise FeatauditError(f"{node.function}() would change the rows between scans. Use a `query` source.")
        (expression,) = select["select_list"]
        return _facts(expression)._replace(edited=without_nan(self.session, sql, expression))

    def vet_query(self, sql: str) -> Vetted:
        select = parse(self.session, sql, "one SELECT")
        for node in walk(select):
            if node.kind == "BASE_TABLE" and fold(node.table) not in {"data", *node.ctes}:
                raise FeatauditError(f"this query may read only `data`, not {in_error(quoted(node.table))}.")
            if node.kind == "TABLE_FUNCTION" and node.function not in GENERATORS:
                raise FeatauditError(f"this query may read only `data`, not {in_error(node.function)}().")
        return _facts(select)


def _facts(tree: Tree) -> Vetted:
    names = set(texts([node.tree.get(key) for node in walk(tree) for key in ("column_names", "using_columns")], ()))
    for node in walk(tree):
        if node.kind == "FUNCTION":  # in name.lower(), the column is parsed as the function's schema
            names.update(map(fold, node.tree.get("qualified_name", {}).get("path", ())[:-1]))
    windowed = any(node.kind == "WINDOW" for node in walk(tree))
    return Vetted(frozenset(names), windowed, zoned=any(map(_ZONED.search, texts(tree, ()))))
