"""Makes 0/0 and ln(-1) inside a spec's expression missing. DuckDB gives NaN, which it holds to be above every number.

Its setting for that would also lose 3/0, and would not go with a query that is shown. So the parse tree is edited.
"""

import json
from collections.abc import Callable
from typing import Any

from feataudit.engines.duckdb.session import Session
from feataudit.engines.duckdb.syntax import Node, Tree, walk
from feataudit.sql.duckdb import DUCKDB

_MAKES_NAN = {"/", "**", "^", "pow", "power", "sqrt", "ln", "log", "log2", "log10", "asin", "acos", "acosh", "atanh"}
_PASSES_NAN_ON = _MAKES_NAN | {"+", "-", "*", "abs", "exp", "round"}
_GUARD = "CASE WHEN isnan(TRY_CAST(x AS DOUBLE)) THEN NULL ELSE x END"  # a quotient may be an interval


def without_nan(session: Session, sql: str, expression: Tree) -> str | None:
    """None where it needs no change. A NaN that it gives as a whole is the caller's to handle."""
    if not any(node.function in _MAKES_NAN for node in walk(expression)):
        return None
    (guard,) = _select(_parsed(session, _GUARD))["select_list"]
    select = _select(statement := _parsed(session, sql))
    if (edited := _guarded(select["select_list"], lambda x: _filled(guard, x))) == select["select_list"]:
        return None
    select["select_list"] = edited
    ((text,),) = session.query(f"SELECT json_deserialize_sql({DUCKDB.text(json.dumps(statement))})")
    return text.removeprefix("SELECT ")


def _parsed(session: Session, expression: str) -> Tree:
    """With every default, so that it can be made into text again."""
    whole = DUCKDB.text(f"SELECT ({expression}\n)")
    return json.loads(session.query(f"SELECT json_serialize_sql({whole})")[0][0])


def _select(parsed: Tree) -> Tree:
    return parsed["statements"][0]["node"]


def _guarded(tree: Any, guard: Callable[[Tree], Tree], parent_passes_on: bool = True) -> Any:
    """With the guard around each piece of arithmetic that may give NaN to something else, such as a comparison."""
    if isinstance(tree, list):
        return [_guarded(item, guard, parent_passes_on) for item in tree]
    if not isinstance(tree, dict):
        return tree
    is_an_expression = "class" in tree
    passes_on = Node(tree, frozenset()).function in _PASSES_NAN_ON if is_an_expression else parent_passes_on
    edited = {key: _guarded(child, guard, passes_on) for key, child in tree.items()}
    if passes_on and not parent_passes_on and any(node.function in _MAKES_NAN for node in walk(tree)):
        return guard(edited)
    return edited


def _filled(guard: Any, x: Tree) -> Any:
    if isinstance(guard, list):
        return [_filled(item, x) for item in guard]
    if not isinstance(guard, dict):
        return guard
    return x if guard.get("class") == "COLUMN_REF" else {key: _filled(child, x) for key, child in guard.items()}
