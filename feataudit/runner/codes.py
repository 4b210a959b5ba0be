"""Values that look like codes for missing, such as -999, for `init` to point out."""

import re
from collections.abc import Sequence

from feataudit.measure.measures import Measures
from feataudit.stats.sketch import Numbers
from feataudit.table.columns import Column

_CODE = re.compile(r"-?9{2,}(\.9+)?|-9|-1|-[1-9]0{2,}|-?(7{3,}|8{3,})")
_FEWEST_ROWS = 3


def likely_codes(data: Measures, columns: Sequence[Column]) -> dict[str, list[str]]:
    """Each with the names of its columns."""
    found: dict[str, list[str]] = {}
    for column, profile in zip(columns, data.profiles.of(columns), strict=True):
        if isinstance(numbers := profile.sketch, Numbers) and len(numbers.values) > 5:
            for end in (0, -1):
                code = f"{numbers.values[end]:.12g}"
                if _CODE.fullmatch(code) and numbers.equal[end] >= _FEWEST_ROWS and _stands_alone(numbers, end):
                    found.setdefault(code, []).append(column.name)
    return found


def _stands_alone(numbers: Numbers, end: int) -> bool:
    """Far from all other values; or the only negative one, and more common than the next."""
    value, rest = numbers.values[end], numbers.values[1:] if end == 0 else numbers.values[:-1]
    is_far = abs(rest[end] - value) > (rest[-1] - rest[0]) / 2
    return bool(is_far or (value < 0 <= rest[0] and (value < -1 or numbers.equal[0] > 2 * numbers.equal[1])))
