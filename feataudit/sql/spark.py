"""Spark's SQL."""

import re
from collections.abc import Sequence

from feataudit.errors import FeatauditError
from feataudit.sql.dialect import Dialect

MEANING = {
    "spark.sql.ansi.enabled": "false",  # a division by zero is a missing value
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # or one such column makes the whole file unreadable
    "spark.sql.timeType.enabled": "true",  # likewise
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # they are typed like any other text
}
"""The settings that a query's result depends on."""
_DATE_PATTERNS = {"Y": "yyyy", "y": "yy", "m": "M", "d": "d", "b": "MMM", "B": "MMMM"}
_PATTERNS = _DATE_PATTERNS | {"H": "H", "I": "h", "M": "m", "S": "s", "p": "a", "z": "[XXX][XX][X]"}
"""Java's letters for strptime's."""


class SparkDialect(Dialect):
    language = "Spark SQL"
    sqlglot_name = "spark"
    preamble = "".join(f"SET {key} = {value};\n" for key, value in MEANING.items())
    keeps_order = False

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def text(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    def finite(self, value: str) -> str:
        return f"CASE WHEN abs({value}) < CAST('inf' AS DOUBLE) THEN {value} END"  # NaN sorts above all

    def trim(self, text: str) -> str:
        return f"btrim({text}, ' \\t\\u00A0')"

    def matches(self, text: str, pattern: str) -> str:
        whole = rf"\A(?:{pattern})\z"
        return f"({text} RLIKE {self.text(whole)})"

    def parse_time(self, text: str, formats: Sequence[str]) -> str:
        return f"coalesce({', '.join(f'try_to_timestamp({text}, {self.text(_java_pattern(f))})' for f in formats)})"

    def instant(self, text: str) -> str:
        to_the_minute = self.text("yyyy-MM-dd['T'][ ]HH:mm[XXX][XX][X]")  # the cast takes an offset only after seconds
        return f"coalesce(TRY_CAST({text} AS TIMESTAMP), try_to_timestamp({text}, {to_the_minute}))"

    def seconds(self, time: str) -> str:
        return f"CAST(CAST({time} AS TIMESTAMP) AS DOUBLE)"

    def attempt(self, expression: str) -> str:
        return expression  # the session has ANSI mode off

    def stack(self, values: Sequence[str]) -> str:
        return f"posexplode(array({', '.join(values)})) AS (k, v)"

    def row_hash(self, values: Sequence[str]) -> str:
        return f"xxhash64({', '.join(f'{value}, {value} IS NULL' for value in values)})"  # it skips a NULL

    def sample(self, query: str, share: float) -> str:
        return f"SELECT * FROM ({query}) WHERE rand(0) < {share!r}"

    def as_json(self, query: str) -> str:
        return f"SELECT to_json(struct(*), map('ignoreNullFields', 'false')) FROM ({query})"


def _java_pattern(format: str) -> str:
    def piece(match: re.Match[str]) -> str:
        if match[1] is None:
            return f"'{match[0]}'"
        if match[1] not in _PATTERNS:
            raise FeatauditError(f"Spark cannot read %{match[1]} in a date_format. Use only %{', %'.join(_PATTERNS)}.")
        letters = _PATTERNS[match[1]]
        return letters * 2 if len(letters) == 1 and match[1] != "p" and re.search("%.%", format) else letters

    return re.sub(r"%(.)|[A-Za-z]+", piece, format)


SPARK = SparkDialect()
