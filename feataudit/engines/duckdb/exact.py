"""Numbers with more digits than a double holds: 64-bit integers and decimals.

Ranks need only their order, which is taken exactly. Values are taken as distances from their median, so that
a cluster keeps its digits however far it is from 0 or from an outlier.
"""

from typing import Any

import numpy as np

from feataudit.stats import Array


def from_median(integers: Array) -> tuple[Array, int]:
    """The distances, and the median. A distance always fits 64 bits without its sign."""
    middle = len(integers) // 2
    median = np.partition(integers, middle)[middle]
    higher, lower = np.maximum(integers, median), np.minimum(integers, median)
    distances = np.subtract(higher, lower, dtype=np.uint64, casting="unsafe")
    return np.where(integers < median, -1.0, 1.0) * distances, int(median)


class Decimals:
    """The present values of an Arrow decimal column, each a 128-bit count of its last digit's unit."""

    def __init__(self, column: Any) -> None:
        import pyarrow as pa

        self._array = column.combine_chunks().cast(pa.decimal128(38, column.type.scale)).drop_null()
        words = np.frombuffer(self._array.buffers()[1] or b"", np.int64, 2 * len(self._array), 16 * self._array.offset)
        self._low, self._high = words[::2], words[1::2]
        self._narrow = bool((self._high == self._low >> 63).all())
        self._unit: float = 10.0**column.type.scale

    def order(self) -> Array:
        """Integers that sort and tie as the decimals do."""
        import pyarrow.compute

        if self._narrow:
            return self._low.copy()
        ranks = pyarrow.compute.rank(self._array, tiebreaker="dense")
        return np.frombuffer(ranks.buffers()[1], np.uint64, len(ranks))

    def values(self) -> Array:
        return self._less(0, 0)

    def from_median(self) -> tuple[Array, float]:
        """The distances, and a value next to the median."""
        values = self.values()
        at = np.argpartition(values, len(values) // 2)[len(values) // 2]
        return self._less(int(self._high[at]), int(self._low[at])), float(values[at])

    def _less(self, high: int, low: int) -> Array:
        """Subtracts word by word. The low word of the result is signed, so that a small result is in it alone."""
        lows = self._low - low  # wraps around
        borrow = self._low.view(np.uint64) < np.uint64(low % 2**64)
        carry = (lows < 0).astype(np.int64) - borrow
        far = (self._high < 0) != (high < 0)  # these could overflow, and lose nothing as floats
        highs = np.where(far, self._high.astype(float) - high + carry, self._high - high + carry)
        return (highs * 2.0**64 + lows) / self._unit
