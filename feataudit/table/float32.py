"""A 32-bit float means the decimal number that it prints as: 0.2, and not 0.200000003."""

import re

import numpy as np

from feataudit.sources import cells

_SMALLEST = float(np.finfo(np.float32).smallest_normal)
_LARGEST = float(np.finfo(np.float32).max)


def widen_to_double(value_sql: str) -> str:
    """Return SQL for the double with the shortest decimal digits of a 32-bit float, as a CSV export would give it."""
    return f"CAST(CAST({value_sql} AS STRING) AS DOUBLE)"


def format_literal(literal: str) -> str:
    """Return SQL for the 32-bit float nearest to `literal`, which compares much faster than a widened value.

    A literal that is out of that type's range, or is no plain number, is returned as it is.
    """
    if re.fullmatch(cells.decimal("."), literal) and _SMALLEST <= abs(float(literal)) <= _LARGEST:
        return f"CAST('{literal}' AS FLOAT)"
    return literal
