"""Rejects SQL that orders the values of an ordinal column.

In SQL an ordinal is its text. So `size >= 'medium'` would leave out 'high', and a check would pass on the wrong rows.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from feataudit.errors import FeatauditError
from feataudit.sql.dialect import Dialect
from feataudit.text.redaction import mark_private
from feataudit.text.words import fold, quoted

_ORDERED_ARGUMENTS: dict[tuple[type[exp.Expr], ...], tuple[str, ...]] = {
    (exp.GT, exp.GTE, exp.LT, exp.LTE): ("this", "expression"),
    (exp.Between,): ("this", "low", "high"),
    (exp.Min, exp.Max, exp.Least, exp.Greatest): ("this", "expressions"),
    (exp.ArgMin, exp.ArgMax): ("expression",),
    (exp.Median, exp.Quantile, exp.PercentileDisc, exp.PercentileCont, exp.ApproxQuantile): ("this",),
    (exp.ArraySort, exp.ArrayMin, exp.ArrayMax): ("this",),
}
"""The arguments that each kind of node compares by order."""
_NON_TEXT_NODES = (
    *(exp.Predicate, exp.Connector, exp.Not, exp.RegexpLike, exp.RegexpFullMatch),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Sum, exp.Avg),
    *(exp.Count, exp.CountIf, exp.ApproxDistinct, exp.Length, exp.ArraySize, exp.ArrayPosition, exp.StrPosition),
)
"""The nodes whose value is not an ordinal's text, whatever their arguments are. Any other may pass it on."""
_NON_TEXT_FUNCTIONS = {"array_position", "list_position", "list_indexof", "array_indexof", "hash", "xxhash64"}
_VALUE_IS_FIRST_ARGUMENT = (exp.Window, exp.Filter, exp.Order, exp.ArgMin, exp.ArgMax, exp.Bracket, exp.Alias)


class Ordinal(NamedTuple):
    """A text column whose `levels` are not in the order of their text."""

    name: str
    levels: tuple[str, ...]


def reject_text_ordering(sql: str, ordinals: Mapping[str, Ordinal], dialect: Dialect) -> Ordinal | None:
    """Raise if `sql` orders one of `ordinals`, keyed by folded name. Return the one it evaluates to, if any."""
    try:
        tree = sqlglot.parse_one(f"({sql}\n)", read=dialect.sqlglot_name)
    except sqlglot.errors.SqlglotError:
        name = next(iter(ordinals.values())).name
        raise FeatauditError(
            f"this SQL names the ordinal {quoted(name)}, and its syntax cannot be checked for comparisons that would "
            "use the order of the text. Use standard SQL syntax, or move the part that names the ordinal to `derived`."
        ) from None
    known = _add_aliases(tree, ordinals)
    for node in tree.walk():
        for operand in _get_ordered_operands(node):
            if ordinal := _find_ordinal(operand, known):
                raise FeatauditError(_describe_text_ordering(ordinal, dialect))
    return _find_ordinal(tree, known)


def _add_aliases(tree: exp.Expr, ordinals: Mapping[str, Ordinal]) -> dict[str, Ordinal]:
    """Return `ordinals` with the other names that a query gives to their values."""
    aliases = [(alias.alias, alias.this) for alias in tree.find_all(exp.Alias)]
    for table_alias in tree.find_all(exp.TableAlias):
        if table_alias.parent and isinstance(query := table_alias.parent.this, exp.Query):
            aliases += zip((column.name for column in table_alias.columns), query.selects, strict=False)
    known = dict(ordinals)
    for _ in aliases:  # An alias may refer to another, so each pass resolves at least one more.
        for name, value in aliases:
            if ordinal := _find_ordinal(value, known):
                known.setdefault(fold(name), ordinal)
    return known


def _get_ordered_operands(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Order):
        return list(_get_sort_keys(node))
    keys = next((keys for kinds, keys in _ORDERED_ARGUMENTS.items() if isinstance(node, kinds)), ())
    operands = [child for child in node.iter_expressions() if child.arg_key in keys]
    # Compared with a number, the text is either converted or refused by the engine.
    return [] if any(operand.is_number for operand in operands) else operands


def _get_sort_keys(order: exp.Order) -> Iterator[exp.Expr]:
    """Yield the keys of an ORDER BY, unless it is that of a query with no LIMIT, which returns the same rows."""
    query = order.parent if isinstance(order.parent, exp.Query) else None
    if query and not any(query.args.get(clause) for clause in ("limit", "offset", "distinct")):
        return
    for key in (ordered.this for ordered in order.expressions):
        if query and key.is_int:
            yield from query.selects[int(key.name) - 1 : int(key.name)]
        elif query and isinstance(key, exp.Var):  # This is ORDER BY ALL.
            yield from query.selects
        else:
            yield key


def _find_ordinal(node: exp.Expr, ordinals: Mapping[str, Ordinal]) -> Ordinal | None:
    """Return the ordinal whose text `node` may evaluate to."""
    if isinstance(node, exp.Column | exp.Identifier):
        return ordinals.get(fold(node.name))
    candidates = (_find_ordinal(source, ordinals) for source in _get_value_sources(node))
    return next(filter(None, candidates), None)


def _get_value_sources(node: exp.Expr) -> list[exp.Expr]:
    """Return the children whose text may become the value of `node`."""
    if isinstance(node, exp.Any | exp.All):
        return [node.this]
    if isinstance(node, _NON_TEXT_NODES) or (
        isinstance(node, exp.Anonymous) and fold(node.name) in _NON_TEXT_FUNCTIONS
    ):
        return []
    if isinstance(node, exp.Cast):
        return [node.this] if node.to.is_type(*exp.DataType.TEXT_TYPES) else []
    if isinstance(node, exp.Case | exp.If):
        return [child for child in node.iter_expressions() if child.arg_key != "this"]
    if isinstance(node, exp.Query):
        return list(node.selects)
    if isinstance(node, _VALUE_IS_FIRST_ARGUMENT):
        return [node.this] if node.this else []
    return list(node.iter_expressions())


def _describe_text_ordering(ordinal: Ordinal, dialect: Dialect) -> str:
    """The levels of a data frame's column come from the data, so the examples that list them are private."""
    column = dialect.name(ordinal.name)
    upper_levels = dialect.texts(ordinal.levels[len(ordinal.levels) // 2 :])
    branches = " ".join(f"WHEN {dialect.text(level)} THEN {index}" for index, level in enumerate(ordinal.levels))
    examples = mark_private(f"\nFor example: {column} IN ({upper_levels})\nIts index: CASE {column} {branches} END")
    return (
        f"this SQL compares or sorts the ordinal {quoted(ordinal.name)}, which SQL would do by its text and not by the "
        f"order of its `levels`. List the levels with IN, or compare each level's index from a CASE.{examples}"
    )
