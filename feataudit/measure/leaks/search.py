"""Every kind of leak, over all the features."""

from collections.abc import Collection, Sequence

from feataudit.measure.correlation import Columns
from feataudit.measure.leaks.combinations import by_combinations
from feataudit.measure.leaks.encodings import by_encodings
from feataudit.measure.leaks.marks import by_marks
from feataudit.measure.leaks.signal import NOTABLE, Signal, strongest
from feataudit.measure.leaks.values import by_method, by_ranks, without_fillers
from feataudit.measure.measures import Measures
from feataudit.table.columns import Column
from feataudit.text.words import fold


def signals(data: Measures, allowed: Collection[Column | None], known: Sequence[Columns], limit: float) -> list[Signal]:
    """The strongest of each feature that has any, and of a few pairs; the largest first. `known` adds pairs.

    An allowed feature may still be one side of a pair, since the fault then lies with the other.
    """
    if not data.labelled_rows:
        data.require_a_link([])
    # Dates and IDs have no correlation, but whether they are filled can still give the target away.
    columns = [c for c in data.all_features if c.audited or c.type == "date" or 0 < data.present[c] < data.rows]
    by_values = by_ranks(data, columns, limit)
    found = {column: by_method(data, column, limit) for column in columns}
    for column, own in found.items():
        if not any(signal.grade == "leak" for signal in own):
            own.extend([*by_values[column], *by_marks(data, column, limit)])
    if not any(own for column, own in found.items() if column not in allowed):
        data.require_a_link([])

    def honest() -> list[Column]:
        return [column for column in columns if all(signal.grade != "leak" for signal in found[column])]

    for signal in without_fillers(data, honest(), limit):
        found[signal.features[0]].append(signal)
    for signal in by_encodings(data, [column for column in honest() if column not in allowed]):
        found[signal.features[0]].append(signal)
    sizes = {column: [s.size for s in by_values[column] if s.p < NOTABLE] for column in honest() if column.number}
    alone = {column: max(own, default=0.0) for column, own in sizes.items()}
    pairs = by_combinations(data, alone, [pair for pair in known if set(pair) <= set(alone)], limit)
    every = [s for s in (*(strongest(own) for own in found.values() if own), *pairs) if set(s.features) - set(allowed)]
    return sorted(every, key=lambda signal: (-round(signal.size, 9), [fold(column.name) for column in signal.features]))
