"""What runs on the executors. It travels by value, so they need NumPy and Arrow but not feataudit.

A block is some rows of one partition. A series is one block's share of a list of numbers, such as
a column, or one side of a pair within a segment; series are numbered alike in every block.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from feataudit.stats import Array
from feataudit.stats.buckets import rank_buckets, tabulate
from feataudit.stats.ranks import doubled_ranks, knot_places
from feataudit.stats.screen import Moments

Series = dict[int, Array]
"""A negative number marks a series that is carried along unranked."""
Extract = Callable[[Array], Series]
Consume = Callable[[Series], Any]

MESSAGE = "series long, bucket long, block long, data binary, inside long, equal long"
SAMPLES_A_BUCKET = 32
_SLICE = 2048


def blocks(batches: Iterable[Any], rows: int) -> Iterator[Array]:
    """Arrow batches of doubles as matrices with a row per column, NaN where missing."""
    held: list[Array] = []
    for batch in batches:
        for start in range(0, batch.num_rows, rows):
            piece = batch.slice(start, rows)
            held.append(np.array([column.to_numpy(zero_copy_only=False) for column in piece.columns]))
            if sum(part.shape[1] for part in held) >= rows:
                yield np.concatenate(held, axis=1)
                held = []
    if held:
        yield np.concatenate(held, axis=1)


def columns(block: Array) -> Series:
    return dict(enumerate(block))


def sides(block: Array, pairs: list[tuple[int, int]], labels: int, carry: bool) -> Series:
    """Series 2g and 2g + 1 are group g's shared rows. The block's last row holds each row's label."""
    order = np.argsort(block[-1], kind="stable")
    block, series = block[:, order], {}
    for index, (a, b) in enumerate(pairs):
        shared = np.flatnonzero(np.isfinite(block[a]) & np.isfinite(block[b]))
        edges = np.searchsorted(block[-1, shared], np.arange(labels + 1))
        for label in np.flatnonzero(np.diff(edges)).tolist():
            rows, x = shared[edges[label] : edges[label + 1]], 2 * (index * labels + label)
            series[x], series[-x - 1 if carry else x + 1] = block[a, rows], block[b, rows]
    return series


def long_rows(series: Series) -> Any:
    firsts = [number for number in series if number >= 0 and number % 2 == 0]
    x = np.concatenate([np.empty(0), *(series[number] for number in firsts)])
    seconds = [number + 1 if number + 1 in series else -number - 1 for number in firsts]
    y = np.concatenate([np.empty(0), *(series[number] for number in seconds)])
    groups = np.repeat(np.array(firsts, int) // 2, [len(series[number]) for number in firsts])
    return pa.record_batch({"g": groups, "x": x, "y": y})


def summaries(series: Series) -> Any:
    def summary(number: int, values: Array) -> tuple[Any, ...]:
        finite = values[np.isfinite(values)]
        low, high, mean = (finite.min(), finite.max(), (finite / len(finite)).sum()) if len(finite) else [None] * 3
        whole, checksum = bool((finite % 1 == 0).all()), int(finite.view(np.uint32).sum(dtype=np.uint32))
        return number, len(finite), int(np.isinf(values).sum()), low, high, mean, whole, checksum

    types = dict.fromkeys(["g", "n", "infinite"], "int64") | dict.fromkeys(["low", "high", "mean"], "double")
    return _batch(types | {"whole": "bool", "checksum": "int64"}, [summary(*item) for item in series.items()])


def with_copies(block: Array) -> Series:
    """Each column to be ranked, and a copy that keeps its values."""
    return columns(block) | {-number - 1: values for number, values in enumerate(block)}


def near_knots(series: Series, present: list[int]) -> Any:
    """For each knot's place, the block's ranks next under and next over it, with their values and rows.

    The value at that place has one of those ranks in every block that holds it, so its rows add up to the whole.
    """
    found = []
    for number, n in enumerate(present):
        filled = np.isfinite(series[number])
        ranks, first, counts = np.unique(series[number][filled], return_index=True, return_counts=True)
        over = np.searchsorted(ranks, knot_places(n) + 1)
        near = np.intersect1d([over - 1, over], np.arange(len(ranks)))
        found.append((np.full(len(near), number), ranks[near], series[-number - 1][filled][first[near]], counts[near]))
    return pa.record_batch(list(map(np.concatenate, zip(*found, strict=True))), names=["g", "rank", "v", "n"])


def products(series: Series, centres: Array, scales: Array, gaps: Array) -> Any:
    """The block's matrix products, flat and in slices, so that no task has to add up whole matrices."""
    block = np.array([series[number] for number in range(len(centres))])
    present = np.isfinite(block)
    found = Moments.of(np.where(present, (block - centres[:, None]) * scales[:, None], 0), present[gaps])
    return _sliced(found.flat())


def with_codes(block: Array, ranked: int) -> Series:
    """So many columns to be ranked, and then those that are carried as they are."""
    return {(number if number < ranked else ranked - number - 1): values for number, values in enumerate(block)}


def summed(series: Series, kernel: Callable[[Array, Array], Array], stretch: float) -> Any:
    """Series -1 holds the classes. `stretch` turns a sample's ranks into about those of all the rows."""
    block = np.array([series[number] for number in range(len(series) - 1)]) * stretch
    return _sliced(kernel(np.where(np.isfinite(block), block, np.nan), series[-1].astype(int)))


def table_cells(series: Series, present: list[int], buckets: int, sizes: list[int], width: int) -> Any:
    """The cells that have rows. Series 0 is the target, and -1 its classes; the numbers and the codes follow."""

    def doubled(number: int) -> Array:
        return np.nan_to_num(2 * series[number]).astype(np.int64)

    features = [rank_buckets(doubled(number), n, buckets) for number, n in enumerate(present, 1)]
    features += [series[-2 - number].astype(int) for number in range(len(sizes) - len(present))]
    found, classes, ranks = [], series[-1].astype(int), doubled(0)
    for g, (codes, size) in enumerate(zip(features, sizes, strict=True)):
        table = tabulate(codes, classes, ranks, (size, width))
        flat = np.concatenate([table.counts.ravel(), table.ranks, [table.gap_squares]])
        cells = np.flatnonzero(flat)
        found.append((np.full(len(cells), g), cells, flat[cells]))
    return pa.record_batch(list(map(np.concatenate, zip(*found, strict=True))), names=["g", "cell", "total"])


def _sliced(flat: Array) -> Any:
    return _slices({start: flat[start : start + _SLICE] for start in range(0, len(flat), _SLICE)})


def add_slices(batches: Iterable[Any]) -> Iterator[Any]:
    totals: Series = {}
    for batch in batches:
        for start, data in zip(*batch.to_pydict().values(), strict=True):
            totals[start] = totals.get(start, 0) + np.frombuffer(data)
    yield _slices(totals)


def _slices(slices: Series) -> Any:
    return _batch({"start": "int64", "data": "binary"}, [(start, part.tobytes()) for start, part in slices.items()])


def sample(series: Series, share: float) -> Any:
    random = np.random.default_rng(0)
    drawn = {n: v[(random.random(len(v)) < share) & np.isfinite(v)] for n, v in series.items() if n >= 0}
    numbers = np.repeat(np.array(list(drawn), int), [len(values) for values in drawn.values()])
    return pa.record_batch({"series": numbers, "v": np.concatenate([np.empty(0), *drawn.values()])})


def scatter(series: Series, place: int, splitters: dict[int, list[float]]) -> Any:
    """Send each value to its range's bucket, and keep a note of where it went.

    Of the values equal to a splitter only the count is sent, so that heavy ties overload no bucket.
    """
    # A retried task may see its rows in another order. Then its messages must not pass for the first try's.
    block = place << 32 | zlib.crc32(b"".join(values[::7].tobytes() for values in series.values()))
    messages: list[tuple[Any, ...]] = []
    for number, values in series.items():
        note = values
        if number >= 0:
            edges = np.array(splitters.get(number, []))
            below = np.searchsorted(edges, values)
            note = (2 * below + (np.append(edges, np.nan)[below] == values)).astype(np.uint16)
            note[~np.isfinite(values)] = 2 * len(edges) + 2
            sizes = np.bincount(note, minlength=2 * len(edges) + 3)
            parts = np.split(values[np.argsort(note, kind="stable")], np.cumsum(sizes))
            messages += [(number, b, block, parts[2 * b].tobytes(), 0, sizes[2 * b + 1]) for b in range(len(edges) + 1)]
        messages.append((number, -1 - place, block, note.tobytes(), 0, 0))
    return _messages(messages)


def rank_bucket(table: Any) -> Any:
    """Answer each block with its values' ranks within this bucket, and with the bucket's totals."""
    number, bucket, senders, data, _, equal = table.to_pydict().values()
    if bucket[0] < 0:
        return table
    parts = [np.frombuffer(values) for values in data]
    ranks = doubled_ranks(np.concatenate(parts))
    answers = np.split(ranks, np.cumsum([len(part) for part in parts])[:-1])
    totals = len(ranks), sum(equal)
    rows = [(number[0], bucket[0], to, answer.tobytes(), *totals) for to, answer in zip(senders, answers, strict=True)]
    return pa.table(_messages(rows))


def gather(table: Any) -> Series:
    """One block's series as average ranks, from its notes and the buckets' answers."""
    by_series: dict[int, list[tuple[Any, ...]]] = {}
    for number, bucket, _, *rest in zip(*table.to_pydict().values(), strict=True):
        by_series.setdefault(number, []).append((bucket, *rest))
    series = {}
    for number, messages in by_series.items():
        (bucket, data, *_), *answers = sorted(messages)
        if bucket >= 0:
            raise RuntimeError("the rows changed while they were being ranked")
        if number < 0:
            series[number] = np.frombuffer(data)
            continue
        note = np.frombuffer(data, np.uint16)
        sizes, ranks, before = np.bincount(note, minlength=2 * len(answers) + 1), [], 0
        for bucket, answer, inside, equal in answers:
            ranks += [
                before + np.frombuffer(answer, np.uint32) / 2,
                np.full(sizes[2 * bucket + 1], before + inside + (equal + 1) / 2),
            ]
            before += inside + equal
        series[number] = np.empty(len(note))
        series[number][np.argsort(note, kind="stable")] = np.concatenate([*ranks, np.full(sizes[-1], np.nan)])
    return series


def _messages(rows: list[tuple[Any, ...]]) -> Any:
    fields = (field.split() for field in MESSAGE.split(", "))
    return _batch({name: "int64" if kind == "long" else kind for name, kind in fields}, rows)


def _batch(types: dict[str, str], rows: list[tuple[Any, ...]]) -> Any:
    arrays = [pa.array([row[i] for row in rows], kind) for i, kind in enumerate(types.values())]
    return pa.record_batch(arrays, names=list(types))
