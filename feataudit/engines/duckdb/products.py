"""The SQL aggregate that every Pearson and Spearman correlation comes out of.

Both sides arrive centred, with the scale that turns the sum of their products into r. A row of the
input holds a block of table rows for one pair, as two views into a shared buffer: nothing is
copied per pair, and the plan is the same for one pair or a million.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from feataudit.engines.duckdb.session import Session
from feataudit.engines.duckdb.vectors import chunks_of
from feataudit.stats import Array

AGGREGATE = "SELECT pair, sum(list_inner_product(a, b) * scale) AS r FROM blocks GROUP BY pair"

_VIEWS = pa.large_list_view(pa.float64())
_SCHEMA = pa.schema([("pair", pa.int64()), ("a", _VIEWS), ("b", _VIEWS), ("scale", pa.float64())])


class Block(NamedTuple):
    buffer: Array
    pair: Array
    a: Array
    """Where each pair's first side starts in the buffer."""
    b: Array
    length: Array
    scale: Array


def sum_products(session: Session, blocks: Iterable[Block], pairs: int) -> Array:
    raised: list[BaseException] = []

    def batches() -> Iterator[Any]:
        try:
            yield from map(_batch, blocks)
        except BaseException as error:  # DuckDB would flatten it to text, a Ctrl-C included
            raised.append(error)

    session.register(pa.RecordBatchReader.from_batches(_SCHEMA, batches()), "blocks")
    result = session.arrow(AGGREGATE)
    if raised:
        raise raised[0]
    sums = np.zeros(pairs)
    if result.num_rows:
        sums[np.concatenate(chunks_of(result[0]))] = np.concatenate(chunks_of(result[1]))
    return sums


def _batch(block: Block) -> Any:
    def column(values: Array) -> Any:
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, pa.py_buffer(values)])

    def indices(values: Array) -> Array:
        return np.ascontiguousarray(values, np.int64)

    def views(starts: Array) -> Any:
        buffers = [None, pa.py_buffer(indices(starts)), pa.py_buffer(indices(block.length))]
        return pa.Array.from_buffers(_VIEWS, len(starts), buffers, children=[column(block.buffer)])

    columns = [column(indices(block.pair)), views(block.a), views(block.b), column(block.scale)]
    return pa.RecordBatch.from_arrays(columns, schema=_SCHEMA)
