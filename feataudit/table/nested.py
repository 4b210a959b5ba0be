"""The notice about columns that are neither numbers nor text, with a derived column that fits the first one's type."""

import re
from collections.abc import Sequence

from feataudit.documents.tree import scalar
from feataudit.engines.base import Dataset
from feataudit.sql.dialect import Dialect
from feataudit.sql.frame import Frame
from feataudit.table.columns import Column
from feataudit.text.words import listing

_FIRST_FIELD = re.compile(r"""(?i)struct[(<](?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^:]+)(?=:.*>$)|(\w+) )""")


def describe_nested_columns(columns: Sequence[Column], dataset: Dataset, frame: Frame) -> str:
    """Return the notice. `frame` must have a row."""
    first = columns[0]
    (sql_type,) = dataset.row(f"SELECT typeof(x) FROM ({frame.select(x=first.value)}) LIMIT 1")
    suffix, sql = _suggest_expression(frame.dialect.name(first.name), sql_type, frame.dialect)
    return (
        f"Left out, as neither numbers nor text: {listing(column.name for column in columns)}. To audit a field or "
        f"a property of one, derive it, as in `derived: {{{scalar(f'{first.name}_{suffix}')}: {scalar(sql)}}}`."
    )


def _suggest_expression(column_sql: str, sql_type: str, dialect: Dialect) -> tuple[str, str]:
    """Return a suffix for the derived column's name, and its SQL. `sql_type` is as either engine spells it."""
    if sql_type.endswith("]"):
        return "length", f"len({column_sql})"
    if sql_type.lower().startswith(("array<", "map")):
        return "length", f"cardinality({column_sql})"
    if match := _FIRST_FIELD.match(sql_type):
        field_name = next(filter(None, match.groups())).replace('""', '"').replace("``", "`")
        return field_name, f"{column_sql}.{dialect.name(field_name)}"
    if sql_type.lower().startswith("time"):
        return "hour", f"hour({column_sql})"
    return "length", f"length(CAST({column_sql} AS STRING))"
