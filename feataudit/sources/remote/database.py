"""A table or a SELECT of any database that has an ADBC driver."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from feataudit import log
from feataudit.errors import FeatauditError
from feataudit.sources.remote.drivers import open_database
from feataudit.sources.remote.stream import Stream


class Selection(NamedTuple):
    """One of the two."""

    table: str | None = None
    query: str | None = None


class Database(Stream):
    """It reads in one transaction, and never commits."""

    computes = True

    def __init__(
        self, address: str, driver: str, selection: Selection, driver_options: Mapping[str, str] | None = None
    ) -> None:
        self.address, self.driver, self.selection = address, driver, selection
        self.driver_options = driver_options or {}
        self._stack = ExitStack()

    def open(self) -> list[str]:
        query = self.selection.query and one_select(self.selection.query, self.driver)
        database = self._stack.enter_context(self.connect(self.address))
        import adbc_driver_manager as adbc  # its DB-API layer would import pandas

        connection = self._stack.enter_context(adbc.AdbcConnection(database))
        for option, value in (("autocommit", "false"), ("readonly", "true")):
            with suppress(adbc.Error):  # not every driver has both
                connection.set_options(**{f"adbc.connection.{option}": value})
        self.statement = self._stack.enter_context(adbc.AdbcStatement(connection))
        self.prepare()
        self.relation = f"(\n{self.query(query)}\n) q" if query else f"{self.table(self.selection.table or '')} q"
        self.schema = self.describe(f"SELECT * FROM {self.relation} WHERE 1 = 0")
        return self.schema.names

    def connect(self, address: str) -> Any:
        return open_database(self.driver, address, self.driver_options)

    def prepare(self) -> None:
        """Before any query."""

    def query(self, select: str) -> str:
        return select

    def table(self, written: str) -> str:
        """Its name in SQL."""
        one_select(f"SELECT * FROM {written}", self.driver)
        return written

    def describe(self, select: str) -> Any:
        return self.execute(select).read_all().schema

    def column(self, name: str) -> str:
        """With its table, or a database could take it for a string."""
        from sqlglot import exp

        return exp.column(exp.to_identifier(name, quoted=True), "q").sql(_dialect(self.driver))

    def batches(self, names: Sequence[str]) -> Iterator[Any]:
        yield from self.execute(f"SELECT {', '.join(map(self.column, names))} FROM {self.relation}")

    def execute(self, sql: str) -> Any:
        import pyarrow as pa

        with log.timed(sql):
            self.statement.set_sql_query(sql)
            return pa.RecordBatchReader.from_stream(self.statement.execute_query()[0])

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return list(zip(*(column.to_pylist() for column in self.execute(sql).read_all().columns), strict=True))

    def cancel(self) -> None:
        self.statement.cancel()

    def close(self) -> None:
        self._stack.close()


def one_select(sql: str, driver: str) -> str:
    """Without its closing semicolon. It cannot leave the brackets of a subquery, where a database takes no write."""
    from sqlglot import TokenType, tokenize
    from sqlglot.errors import TokenError

    refusal = FeatauditError(
        "a `query` is one SELECT. Start it with SELECT or WITH, close its brackets and quotes, and add no statement."
    )
    try:
        tokens = tokenize(sql, _dialect(driver))
    except TokenError:
        raise refusal from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        sql = sql[: tokens.pop().start]
    depth = 0
    for token in tokens:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if depth < 0 or token.token_type == TokenType.SEMICOLON:
            raise refusal
    if depth or not tokens or tokens[0].text.upper() not in ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "("):
        raise refusal
    return sql


def _dialect(driver: str) -> Any:
    from sqlglot import Dialect

    return Dialect.get({"postgresql": "postgres", "mssql": "tsql"}.get(driver, driver))
