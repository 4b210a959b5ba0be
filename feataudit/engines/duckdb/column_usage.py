"""Finds how a query uses each column, which decides whether the column may reach it as text."""

from collections import defaultdict
from enum import IntEnum
from typing import Any

from feataudit.engines.duckdb.syntax import Tree
from feataudit.text.words import fold


class Usage(IntEnum):
    """From the weakest dependence on a column's type to the strongest."""

    TEXT = 0
    """It is selected, grouped by, joined on, cast, or given to a text function."""
    EQUALITY = 1
    """It is tested for equality with a value."""
    TYPED = 2
    """Any other use, such as `<`, ORDER BY or max()."""


_TEXT_FUNCTIONS = {
    *("strptime", "try_strptime", "count", "length", "lower", "upper", "trim", "ltrim", "rtrim", "nullif"),
    *("replace", "translate", "left", "right", "substr", "substring", "split_part", "string_split", "concat", "||"),
    *("contains", "starts_with", "ends_with", "~~", "!~~", "~~*", "!~~*"),
    *("regexp_replace", "regexp_extract", "regexp_matches", "regexp_full_match"),
}
_TEXT_OPERATORS = {"OPERATOR_CAST", "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"}
_EQUALITY_OPERATORS = {"COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN"}


class ColumnUsages:
    """The usage of each column name in one query. Columns of different tables with one name share it."""

    def __init__(self, select: Tree) -> None:
        self._usages: dict[str, Usage] = {}
        self._aliases: dict[str, set[str]] = defaultdict(set)
        self._usage_of_all = Usage.TEXT
        self._visit(select, Usage.TYPED)

    def get_usage(self, name: str) -> Usage:
        """Return the strongest usage of the column `name`, under that name or any alias."""
        names = {fold(name)}
        while new_names := {alias for known in names for alias in self._aliases[known]} - names:
            names |= new_names
        return max(self._usage_of_all, *(self._usages.get(known, Usage.TEXT) for known in names))

    def _visit(self, tree: Any, usage: Usage) -> None:
        """Record the columns in `tree`. `usage` applies if it is a column itself."""
        if isinstance(tree, list):
            for item in tree:
                self._visit(item, usage)
        if not isinstance(tree, dict):
            return
        if tree.get("class") == "COLUMN_REF":
            name = fold(tree["column_names"][-1])
            self._usages[name] = max(usage, self._usages.get(name, usage))
            self._aliases[name].add(fold(tree.get("alias") or name))
        elif tree.get("class") in ("STAR", "POSITIONAL_REFERENCE"):
            self._usage_of_all = max(self._usage_of_all, Usage.TYPED if "rename_list" in tree else usage)
        elif tree.get("column_name_alias") or tree.get("aliases"):  # These rename columns by position.
            self._usage_of_all = Usage.TYPED
        for key, child in tree.items():
            self._visit(child, _get_child_usage(tree, key, usage))


def _get_child_usage(tree: Tree, key: str, usage: Usage) -> Usage:
    """Return the usage of a column that is directly under `key` in `tree`, whose own usage is `usage`."""
    if key == "select_list":
        return Usage.TYPED if _has_positional_limit(tree) else Usage.TEXT
    if key == "group_expressions":
        return Usage.TEXT
    if "class" not in tree:
        return usage if key == "expression" and "type" not in tree else Usage.TYPED  # The first is an argument.
    if tree["type"] in _TEXT_OPERATORS or fold(tree.get("function_name", "")) in _TEXT_FUNCTIONS:
        return Usage.TEXT
    if tree["type"] in _EQUALITY_OPERATORS:
        is_join = all(tree.get(side, {}).get("class") == "COLUMN_REF" for side in ("left", "right"))
        return Usage.TEXT if is_join else Usage.EQUALITY
    return Usage.TYPED


def _has_positional_limit(select: Tree) -> bool:
    """Return whether `select` has a LIMIT after `ORDER BY 1` or the like."""
    modifiers = select.get("modifiers", ())
    sort_keys = [order["expression"] for modifier in modifiers for order in modifier.get("orders", ())]
    has_limit = any("LIMIT" in modifier["type"] for modifier in modifiers)
    return has_limit and any(key["class"] == "CONSTANT" for key in sort_keys)
