"""Runs a kernel on every block of a DataFrame's values, or of their exact average ranks."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from feataudit.engines.spark import kernels
from feataudit.engines.spark.kernels import Consume, Extract
from feataudit.stats import buckets, products, ranks, screen

_BLOCK_VALUES = 4_000_000
_BUCKET_ROWS = 2_000_000


def ship_by_value() -> None:
    from pyspark import cloudpickle

    for module in (kernels, buckets, products, ranks, screen):
        cloudpickle.register_pickle_by_value(module)


def on_values(table: Any, width: int, extract: Extract, consume: Consume, schema: str) -> Any:
    """`table` holds doubles. `width` is the most values that one of its rows turns into."""
    return _on_blocks(table, width, lambda place, block: consume(extract(block)), schema)


def on_ranks(table: Any, width: int, extract: Extract, consume: Consume, schema: str, rows: int) -> Any:
    """A sample sort: a range of values goes to each bucket, and the ranks come back to their blocks.

    The splitters need only be roughly even. No task holds more than a block or a bucket.
    """
    from pyspark.sql import functions

    every = kernels.SAMPLES_A_BUCKET
    share = every / max(min(rows / 4, _BUCKET_ROWS), rows / 20_000, 1)  # a note holds 2^15 buckets
    drawn = on_values(table, width, extract, lambda series: kernels.sample(series, share), "series long, v double")
    in_order = "sort_array(collect_list(v + 0D))"
    chosen = functions.expr(f"array_distinct(filter({in_order}, (v, i) -> i % {every} = {every - 1}))")
    splitters = dict(drawn.groupBy("series").agg(chosen).collect())

    sent = _on_blocks(
        table, width, lambda place, block: kernels.scatter(extract(block), place, splitters), kernels.MESSAGE
    )
    answered = sent.groupBy("series", "bucket").applyInArrow(lambda group: kernels.rank_bucket(group), kernels.MESSAGE)
    return answered.groupBy("block").applyInArrow(lambda group: pa.table(consume(kernels.gather(group))), schema)


def _on_blocks(table: Any, width: int, work: Callable[[int, Any], Any], schema: str) -> Any:
    rows = max(_BLOCK_VALUES // width, 256)

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        from pyspark import TaskContext

        partition = TaskContext.get().partitionId()
        for index, block in enumerate(kernels.blocks(batches, rows)):
            yield work(partition << 12 | index % 4096, block)

    return table.mapInArrow(run, schema)
