"""PostgreSQL, with each of its types as a Parquet file would hold it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from feataudit import log
from feataudit.errors import FeatauditError
from feataudit.sources.remote.database import Database
from feataudit.sources.remote.stream import BATCH_BYTES, NumericCast, library
from feataudit.sql.duckdb import DUCKDB, name_parts
from feataudit.text import credentials
from feataudit.text.hiding import Filled
from feataudit.text.words import listing, quoted, suggest

_TIME = "CASE WHEN {0} = 'infinity' THEN '9999-12-31' WHEN {0} = '-infinity' THEN '0001-01-01' ELSE {0} END"
_SELECTED_AS = {
    **dict.fromkeys(["bool", "int2", "int4", "int8", "float4", "float8", "text", "bytea", "time"], "{}"),
    **dict.fromkeys(["_bool", "_int2", "_int4", "_int8", "_float4", "_float8", "_text", "_varchar"], "{}"),
    **dict.fromkeys(["date", "timestamp", "timestamptz"], _TIME),  # the driver overflows on infinity
    "_numeric": "{}::float8[]",
    "money": "{}::numeric::text",  # the driver gives cents
    "inet": "abbrev({})",  # a cast would add /32
    "interval": "extract(epoch FROM {})::float8",
}
"""By type. Any other is read as its text: `numeric` too, which the server spells faster than the driver."""
_MAX_DECIMAL_DIGITS = 38
_MIN_QUOTIENT_SCALE = 10
_MAX_QUOTIENT_INTEGER_DIGITS = 15


class Postgres(Database):
    def connect(self, address: str) -> Any:
        driver = library("adbc_driver_postgresql", "postgres", "adbc-driver-postgresql")
        address = re.sub(r"(?i)^postgres(ql)?(\+\w+)?://", "postgresql://", address)  # as SQLAlchemy spells it too
        if "://" in address[:13] and (password := credentials.PASSWORD.search(address)):
            start, end = password.span("secret")
            address = address[:start] + quote(password["secret"], safe="%") + address[end:]
        return driver.connect(address)

    def prepare(self) -> None:
        self._set("TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        self._set("LOCAL client_encoding = 'UTF8'")
        self._set("LOCAL application_name = 'feataudit'")

    def _set(self, setting: str) -> None:
        with log.timed(f"SET {setting}"):
            self.statement.set_sql_query(f"SET {setting}")
            self.statement.execute_update()

    def table(self, written: str) -> str:
        """In any letter case, unless it is quoted or that fits several."""
        self._set("LOCAL row_security = off")  # an error, then, in place of some of the rows
        found = self.fetch(
            "SELECT current_database()::text, nspname::text, relname::text, pg_table_is_visible(c.oid) FROM pg_class c "
            "JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f')"
        )
        parts = name_parts(written)

        def fits(names: Sequence[str]) -> bool:
            return len(parts) <= len(names) and all(
                name == part or (not is_quoted and name.lower() == part.lower())
                for (part, is_quoted), name in zip(parts[::-1], names[::-1], strict=False)
            )

        named = [names for *names, visible in found if (visible or len(parts) > 1) and fits(names)]
        if len(named) > 1 and all(is_quoted or part == part.lower() for part, is_quoted in parts):
            named = [names for names in named if names[-len(parts) :] == [part for part, _ in parts]] or named
        spelt = [".".join(map(DUCKDB.name, names[1:])) for names in named]
        if len(spelt) > 1:
            choices = "several tables" if isinstance(written, Filled) else listing(spelt)
            raise FeatauditError(f"{quoted(written)} fits {choices}. Write one with its quotes.")
        if not spelt:
            own = [f"{schema}.{name}" for _, schema, name, _ in found if not re.match("pg_|information_s", schema)]
            raise FeatauditError(f"the database has no table {quoted(written)}. {suggest(written, own) if own else ''}")
        return spelt[0]

    def describe(self, select: str) -> Any:
        import pyarrow as pa
        from adbc_driver_manager import Error

        with log.timed(f"DESCRIBE {select}"):
            try:
                self.statement.set_sql_query(select)
                return pa.schema(self.statement.execute_schema())
            except Error as error:
                if "row-level security" not in str(error):
                    raise
        raise FeatauditError(
            "row-level security may hide some of the table's rows from this role. Use a role that sees them all; or, "
            "to audit those that it sees, write a `query`."
        )

    def column(self, name: str) -> str:
        return f"q.{DUCKDB.name(name)}"

    def batches(self, names: Sequence[str]) -> Iterator[Any]:
        import pyarrow as pa

        types = [self.schema.field(name).metadata[b"POSTGRESQL:type"].decode() for name in names]
        items = [_selected_as(kind).format(self.column(name)) for name, kind in zip(names, types, strict=True)]
        self._numerics = {
            name: _Numeric(has_declared_scale=self.schema.field(name).metadata.get(b"POSTGRESQL:typmod") != b"-1")
            for name, kind in zip(names, types, strict=True)
            if kind in ("numeric", "money")
        }
        self._set("LOCAL synchronize_seqscans = off")  # or a large table starts where another reader is
        self.statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(BATCH_BYTES)})
        for batch in self.execute(f"SELECT {', '.join(items)} FROM {self.relation}"):
            columns = zip(names, batch.columns, strict=True)
            yield pa.record_batch({n: self._numerics[n].take(c) if n in self._numerics else c for n, c in columns})

    def casts(self) -> Mapping[str, NumericCast]:
        return {name: numeric.get_cast() for name, numeric in self._numerics.items()}


def _selected_as(kind: str) -> str:
    return _SELECTED_AS.get(kind, "{}::text[]" if kind.startswith("_") else "{}::text")


class _Numeric:
    """Such a column comes as text, and need not declare its digits. All its cells show them."""

    def __init__(self, has_declared_scale: bool) -> None:
        self.has_declared_scale = has_declared_scale
        self.digits, self.decimals, self.infinite = 1, 0, False

    def take(self, column: Any) -> Any:
        import pyarrow.compute as pc

        text = pc.if_else(pc.equal(column, "NaN"), None, column)
        length, point = pc.binary_length(text), pc.find_substring(text, ".")
        digits = pc.if_else(pc.less(point, 0), length, point)
        signs = pc.starts_with(text, "-").cast("int32")
        self.digits = max(self.digits, pc.max(pc.subtract(digits, signs)).as_py() or 0)
        self.decimals = max(self.decimals, (pc.max(pc.subtract(length, digits)).as_py() or 0) - 1)
        self.infinite |= bool(pc.any(pc.ends_with(text, "Infinity")).as_py())
        return text

    def get_cast(self) -> NumericCast:
        """Prefer DOUBLE for quotients, such as averages: the product of two would overflow a DECIMAL."""
        precision = self.digits + self.decimals
        if self.infinite or precision > _MAX_DECIMAL_DIGITS:
            return NumericCast(exact_type=None)
        is_quotient = (
            not self.has_declared_scale
            and self.decimals >= _MIN_QUOTIENT_SCALE
            and self.digits <= _MAX_QUOTIENT_INTEGER_DIGITS
        )
        return NumericCast(f"DECIMAL({precision},{self.decimals})", prefers_double=is_quotient)
