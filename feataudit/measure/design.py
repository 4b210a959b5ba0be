"""Some numeric features beside the target, for sums of products that rest on a sample where the table is large."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from feataudit.measure.measures import Measures
from feataudit.measure.shapes import Shapes
from feataudit.sql.frame import Term
from feataudit.stats import Array, products
from feataudit.table.columns import Column

_RARE = 0.05
_MOST_INDICATORS = 20


class Totals(NamedTuple):
    """Each has an item for each column."""

    n: Array
    nonzero: Array
    centres: Array
    sizes: Array
    """The mean |value|, or 1 where there is none."""


class Design:
    def __init__(self, data: Measures, numbers: Sequence[Column], rows: int) -> None:
        """`rows` are enough, unless a class is rare."""
        self._data, self._classes = data, data.once(Shapes).classes
        self.has_number = data.target.number is not None
        self.columns = [*numbers, data.target] if self.has_number else list(numbers)
        has_classes = self._classes.are_all and not data.two_valued_target
        self.indicators = min(len(self._classes.labels), _MOST_INDICATORS) if has_classes else 0
        """Of the commonest classes. They follow the columns."""
        self.rare_share = 1 - self._classes.sizes[0] / data.labelled_rows if self._classes.are_all else 1.0
        """Of the rows off the commonest class."""
        self._rows = round(rows * max(1, _RARE / (self.rare_share or 1)) * data.rows / data.labelled_rows)

    def summed(self, kernel: Callable[..., Array], ranked: bool = False, **arguments: object) -> Array:
        terms, classes = [column.measured for column in self.columns], self._classes.response.classes
        filled = partial(kernel, has_number=self.has_number, **arguments)
        return self._data.correlations.scores.summed(terms, classes, filled, ranked, self._rows)

    @cached_property
    def totals(self) -> Totals:
        n, nonzero, sums, sizes = np.nan_to_num(self.summed(products.totals).reshape(4, -1))
        sizes = sizes / np.maximum(n, 1)
        return Totals(n, nonzero, sums / np.maximum(n, 1), np.where(sizes > 1e-300, sizes, 1))


def combined(a: Column, operator: str, b: Column, weight: float = 1.0) -> Column:
    """Two numbers as one, named by its formula. The operator is one of + - * /."""
    first, second = (f"CAST({column.measured.sql} AS DOUBLE)" for column in (a, b))
    times = ""
    if weight != 1:
        second, times = f"CAST('{weight:.10g}' AS DOUBLE) * {second}", f"{weight:.3g} × "
    sql = f"({first} {operator} {f'nullif({second}, 0)' if operator == '/' else second})"
    term, sign = Term.over(sql, a.measured, b.measured), {"-": "−", "*": "×"}.get(operator, operator)
    return Column(f"{a.name} {sign} {times}{b.name}", "number", "float", term, term, number=term)
