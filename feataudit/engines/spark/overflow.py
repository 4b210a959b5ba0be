"""Detects arithmetic overflow, which Spark reports only in ANSI mode.

That mode also stops at the first division by zero or malformed cast, which are missing values in an audit. Such SQL
is run again with those operations rewritten to give NULL, so that every row is examined.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from feataudit.engines.spark.session import SparkError, job, plan_of
from feataudit.errors import FeatauditError

if TYPE_CHECKING:
    from sqlglot import exp

_ANSI_SETTING = "spark.sql.ansi.enabled"
_OVERFLOW = re.compile(r"ARITHMETIC_OVERFLOW|NUMERIC_VALUE_OUT_OF_RANGE|CAST_OVERFLOW")
_GENERATED_CTE = re.compile(r"_step\d+")
"""The steps of a `Frame`. Their SQL is feataudit's own, or has been examined before."""
_ARITHMETIC_NODES = {"add", "sub", "mul", "div", "intdiv", "neg", "abs", "sum", "avg", "round", "ceil", "floor"}
_ARITHMETIC_FUNCTIONS = {"negative", "bround", "mean", "tinyint", "smallint", "bigint", "decimal"}
_TRY_FUNCTIONS = {"to_date", "to_timestamp", "to_number", "element_at", "make_timestamp", "parse_url", "url_decode"}
"""The functions that have a `try_` variant, which gives NULL for invalid input."""


def detect_overflow(spark: Any, sql: str) -> bool:
    """Return whether any row of the query `sql` overflows, or raise an error if that cannot be determined."""
    import sqlglot

    tree = None
    with suppress(sqlglot.errors.SqlglotError):
        tree = sqlglot.parse_one(sql, read="databricks")  # Unlike "spark", it tells CAST from TRY_CAST.
    if tree and not _can_overflow(tree):
        return False
    error = _run_in_ansi_mode(spark, sql)
    if error and tree and not _OVERFLOW.search(error.said):
        error = _run_in_ansi_mode(spark, _build_tolerant_sql(tree))
    if error is None or _OVERFLOW.search(error.said):
        return error is not None
    _evaluate_all_rows(spark, sql)  # If it also fails outside ANSI mode, that error is the cause.
    raise FeatauditError(
        f"it cannot be checked for overflow, because it fails in ANSI mode ({error}). Make it valid there, with an "
        "explicit CAST or a function such as try_to_date or get."
    )


def _run_in_ansi_mode(spark: Any, sql: str) -> SparkError | None:
    try:
        with _enable_ansi_mode(spark):
            _evaluate_all_rows(spark, sql)
    except SparkError as error:
        return error
    return None


@contextmanager
def _enable_ansi_mode(spark: Any) -> Iterator[None]:
    spark.conf.set(_ANSI_SETTING, "true")
    try:
        yield
    finally:
        spark.conf.set(_ANSI_SETTING, "false")


@job("overflow")
def _evaluate_all_rows(spark: Any, sql: str) -> None:
    plan_of(spark, sql).write.format("noop").mode("overwrite").save()


def _can_overflow(tree: exp.Expr) -> bool:
    from sqlglot import exp

    def is_generated(node: exp.Expr) -> bool:
        return isinstance(node, exp.CTE) and bool(_GENERATED_CTE.fullmatch(node.alias))

    return any(
        node.key in _ARITHMETIC_NODES
        or (isinstance(node, exp.Anonymous) and node.name.lower() in _ARITHMETIC_FUNCTIONS)
        or (node.key == "cast" and _is_exact_number(node.args["to"]))
        for node in tree.walk(prune=is_generated)
    )


def _is_exact_number(data_type: exp.DataType) -> bool:
    return data_type.is_type(*data_type.INTEGER_TYPES, "decimal")


def _build_tolerant_sql(tree: exp.Expr) -> str:
    """Return the query with NULL for a division by zero and for malformed text, but not for an overflow."""
    tree = tree.copy()
    for node in reversed(list(tree.dfs())):  # Operands come before their operator.
        _make_tolerant(node)
    return tree.sql(dialect="spark")


def _make_tolerant(node: exp.Expr) -> None:
    from sqlglot import exp

    if isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
        node.set("expression", _build_nonzero(node.expression))
    elif isinstance(node, exp.Anonymous) and node.name.lower() == "pmod":
        node.set("expressions", [node.expressions[0], _build_nonzero(node.expressions[1])])
    elif isinstance(node, exp.Cast) and node.key == "cast":
        node.replace(_build_tolerant_cast(node))
    elif isinstance(node, exp.Func | exp.Bracket):
        call = node.sql(dialect="spark")
        if call.partition("(")[0].lower() in _TRY_FUNCTIONS:
            node.replace(exp.var(f"TRY_{call}"))


def _build_nonzero(divisor: exp.Expr) -> exp.Expr:
    from sqlglot import exp

    return exp.Nullif(this=divisor.copy(), expression=exp.Literal.number(0))


def _build_tolerant_cast(cast: exp.Cast) -> exp.Expr:
    """Return a cast that is strict for a number, and gives what non-ANSI mode does for text, where '1.5' is 1."""
    from sqlglot import exp

    value = cast.this.sql(dialect="spark")
    target = cast.to.sql(dialect="spark")
    tolerant = f"TRY_CAST({value} AS {target})"
    if not _is_exact_number(cast.to):
        return exp.var(tolerant)
    truncated = f"TRY_CAST(TRY_CAST(CAST({value} AS STRING) AS DOUBLE) AS {target})"
    return exp.var(f"IF(typeof({value}) = 'string', coalesce({tolerant}, {truncated}), CAST({value} AS {target}))")
