"""How SQL refers to a value that too few rows share for an output to hold it."""

import hashlib
from collections.abc import Collection, Mapping

from feataudit import limits
from feataudit.sources import cells
from feataudit.sql.dialect import Dialect

RARE_VALUE = f"a value of under {limits.MIN_ROWS_PER_VALUE} rows"
_FLAG_VALUES = frozenset([*cells.YES, *cells.NO, "0", "1", "0.0", "1.0"])


def is_rare(value: str, row_count: int) -> bool:
    """Return whether `value` must stay out of outputs. A value of a flag, such as yes or 0, identifies no row."""
    return row_count < limits.MIN_ROWS_PER_VALUE and value.strip().lower() not in _FLAG_VALUES


def map_without_literals(text_sql: str, mapping: Mapping[str, str], values: Collection[str], dialect: Dialect) -> str:
    """Return SQL that maps the keys of `mapping` to its values and any other text to NULL, without spelling a key.

    `values` are all the texts that `text_sql` can have. They are told apart by the fewest digits of their MD5 hashes.
    """
    hashes = {value: hashlib.md5(value.encode(), usedforsecurity=False).hexdigest() for value in values}
    digit_count = 1
    while len({digest[:digit_count] for digest in hashes.values()}) < len(set(hashes.values())):
        digit_count += 1
    branches = (f"WHEN '{hashes[key][:digit_count]}' THEN {dialect.text(result)}" for key, result in mapping.items())
    return f"CASE substr(md5({text_sql}), 1, {digit_count}) {' '.join(branches)} END"
