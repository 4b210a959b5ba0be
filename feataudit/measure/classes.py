"""The target's classes. A number with few values has them too, and a quantity may have one common value."""

from typing import NamedTuple

from feataudit.engines.base import Coded, Response
from feataudit.measure.measures import Measures
from feataudit.sql.frame import Term
from feataudit.stats.sketch import Value
from feataudit.table.columns import Column

_MOST_CLASSES = 50
_FEW_VALUES, _ROWS_A_VALUE = 20, 5
_COMMON = 0.1


class Classes(NamedTuple):
    response: Response
    sizes: tuple[int, ...] = ()
    """The rows of each listed class, commonest first."""
    are_all: bool = False
    """False for a quantity, whose only class is its commonest value."""

    @property
    def labels(self) -> tuple[str, ...]:
        return self.response.classes.labels if self.response.classes else ()


def classes_of(data: Measures) -> Classes:
    target, rows = data.target, data.labelled_rows
    text, are_all = target.written, True
    if target.number:
        present, (ties,) = target.present(data.frame.dialect), data.correlations.ties([target])
        text = Term.over(f"CAST({present.sql} AS STRING)", present)
        are_all = ties.distinct == 2 or ties.distinct <= min(_FEW_VALUES, rows / _ROWS_A_VALUE)
        if not are_all and 2 * ties.pairs + rows < (_COMMON * rows) ** 2:
            return Classes(Response(None, target.number))
    found = data.correlations.scores.levels([text], _MOST_CLASSES if are_all else 1)[0].rows
    if not are_all and sum(found.values()) < max(_COMMON * rows, _ROWS_A_VALUE):
        return Classes(Response(None, target.number))
    labels = tuple(sorted(found, key=lambda label: (-found[label], label)))
    return Classes(Response(Coded(text, labels), target.number), tuple(found[label] for label in labels), are_all)


def as_written(column: Column, value: Value) -> Value:
    """A number that stands for a text, as that text."""
    if not column.number:
        return value
    return column.labels[round(float(value))] if column.labels else float(value)
