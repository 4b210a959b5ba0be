"""DuckDB's SQL, which is also the SQL that users are shown."""

import re
from collections.abc import Sequence

from feataudit.sql.dialect import Dialect

IN_UTC = "SET TimeZone = 'UTC'"


def name_parts(written: str) -> list[tuple[str, bool]]:
    """Of a name such as ml."Features", each with whether it is quoted."""
    parts = re.findall(r'"((?:[^"]|"")+)"|([^."]+)', written)
    return [(inside.replace('""', '"') or bare, bool(inside)) for inside, bare in parts] or [(written, True)]


class DuckDBDialect(Dialect):
    language = "DuckDB"
    sqlglot_name = "duckdb"

    def name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def in_utc(self, query: str) -> str:
        return f"{IN_UTC};\n{query}"

    def finite(self, value: str) -> str:
        return f"CASE WHEN isfinite({value}) THEN {value} END"

    def trim(self, text: str) -> str:
        return f"trim({text}, ' ' || chr(9) || chr(160))"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_full_match({text}, {self.text(pattern)})"

    def parse_time(self, text: str, formats: Sequence[str]) -> str:
        return f"try_strptime({text}, [{self.texts(formats)}])"

    def instant(self, text: str) -> str:
        return f"TRY_CAST({text} AS TIMESTAMPTZ)"

    def seconds(self, time: str) -> str:
        return f"epoch(CAST({time} AS TIMESTAMP))"

    def attempt(self, expression: str) -> str:
        return f"TRY{expression}"

    def stack(self, values: Sequence[str]) -> str:
        return f"unnest(range({len(values)})) AS k, unnest([{', '.join(values)}]) AS v"

    def row_hash(self, values: Sequence[str]) -> str:
        return f"hash({', '.join(values)})"

    def sample(self, query: str, share: float) -> str:
        # USING SAMPLE is repeatable on one thread only.
        return f"SELECT * FROM ({query}) QUALIFY hash(row_number() OVER ()) < {share!r} * pow(2, 64)"

    def as_json(self, query: str) -> str:
        return f"SELECT CAST(to_json(_row) AS VARCHAR) FROM ({query}) AS _row"


DUCKDB = DuckDBDialect()
