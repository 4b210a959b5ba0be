"""Vets the SQL in a spec with Spark's own parser. EXPLAIN runs nothing.

Spark Connect gives the parsed plan only as text. Other parsers refuse some of Spark's SQL, and miss tables in some.
"""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from feataudit.engines.base import Vetted
from feataudit.engines.spark.session import rows_of, translated
from feataudit.errors import FeatauditError
from feataudit.text.hiding import in_error
from feataudit.text.words import fold, quoted

# Ways to run a program or a Java method, or to hide one's name. A plan can abbreviate, so the text is searched.
_ESCAPES = re.compile(r"""(?i)\b((try_)?reflect\b|java_method\b|identifier\s*(\(|/\*|--)|using\s*(r?['"]|/\*|--|:))""")
_RANDOM = {"rand", "randn", "random", "randstr", "uniform", "uuid", "shuffle", "monotonically_increasing_id"}
_GENERATORS = {"range", "explode", "posexplode", "inline", "stack"}


class _Plan(NamedTuple):
    tables: list[str]
    table_functions: list[str]
    has_subquery: bool
    has_window: bool


_PROBE = "SELECT (SELECT 1), rank() OVER (ORDER BY 1) FROM range(1), feataudit_probe"
_PROBE_PLAN = _Plan(["feataudit_probe"], ["range"], has_subquery=True, has_window=True)


class SparkGuard:
    def __init__(self, spark: Any) -> None:
        self._spark = spark
        self._trusted = False

    def vet_expression(self, sql: str) -> Vetted:
        plan = self._parse(f"SELECT ({sql}\n)", f"SELECT {sql}")
        if plan.tables or plan.table_functions or plan.has_subquery:
            raise FeatauditError("an expression names its columns and has no subquery. Use a `query` source.")
        words = _words(sql)
        for word, following in pairwise(words):
            if word in _RANDOM and following == "(":
                raise FeatauditError(f"{word}() would change the rows between scans. Use a `query` source.")
        return Vetted(frozenset(words), plan.has_window)

    def vet_source(self, sql: str) -> _Plan:
        plan = self._parse(f"SELECT * FROM ({sql}\n)", sql)
        for name in plan.table_functions:
            if fold(name) not in _GENERATORS:
                raise FeatauditError(
                    f"{in_error(name)}() is not allowed here. On Spark a query reads tables of the catalog."
                )
        return plan

    @translated()
    def vet_query(self, sql: str) -> Vetted:
        plan = self.vet_source(sql)
        for name in plan.tables:  # one that the catalog lacks can only be the query's own CTE
            if fold(name) != "data" and (not re.fullmatch(r"\w+", name) or self._spark.catalog.tableExists(name)):
                raise FeatauditError(f"this query may read only `data`, not {in_error(quoted(name))}.")
        return Vetted(frozenset(_words(sql)), plan.has_window)

    def _parse(self, bracketed: str, bare: str) -> _Plan:
        """Text that parses both in brackets and bare is one query, and cannot close our brackets."""
        if found := _ESCAPES.search(bare):
            raise FeatauditError(f"{quoted(found[0])} is not allowed in a spec: it could run a program. Remove it.")
        # A Spark that words its plans in another way must not make every query look harmless.
        self._trusted = self._trusted or _read(self._explain(_PROBE)) == _PROBE_PLAN
        if not self._trusted:
            raise FeatauditError("this version of Spark shows its plans in a form that cannot be vetted. Use Spark 4.")
        text = self._explain(bracketed)
        self._explain(bare)
        if not text.startswith("== Parsed Logical Plan =="):
            raise FeatauditError(f"Spark cannot plan this SQL: {in_error(' '.join(text.split()))[:300]}")
        return _read(text)

    def _explain(self, sql: str) -> str:
        return rows_of(self._spark, f"EXPLAIN EXTENDED {sql}")[0][0]


def _read(plan: str) -> _Plan:
    def names(pattern: str) -> list[str]:
        return sorted({parts.replace(", ", ".") for parts in re.findall(pattern, plan, re.DOTALL)})

    return _Plan(
        tables=names(r"UnresolvedRelation \[(.*?)\], "),
        table_functions=names(r"UnresolvedTableValuedFunction \[(.*?)\]"),
        has_subquery=bool(re.search(r"(subquery|list|exists)#", plan)),
        has_window="windowspecdefinition" in plan,
    )


def _words(sql: str) -> list[str]:
    """Its names, keywords and signs, folded, without its comments and strings."""
    import sqlglot

    literals = (sqlglot.TokenType.STRING, sqlglot.TokenType.RAW_STRING)
    tokens = sqlglot.tokenize(f"({sql}\n)", read="spark")  # bare, a first column named `show` would be a command
    return [fold(token.text) for token in tokens if token.token_type not in literals]
