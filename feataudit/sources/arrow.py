"""What Arrow's types say of a column beyond its values: in a data frame, or saved with one in Parquet."""

import base64
import graphlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from feataudit.errors import FeatauditError
from feataudit.text.words import fold, quoted

SCHEMA_KEY = b"ARROW:schema"
_MOST_LEVELS = 1_000
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Meaning(NamedTuple):
    levels: tuple[str, ...] = ()
    """An ordered category's values, low to high."""
    labels: bool = False
    """An unordered category, also where its values are numbers."""
    ticks: int = 0
    """For a duration that is stored as a count: how many make a second."""
    months: int = 0
    """For a pandas Period that is stored as a count: the months in one."""
    days: bool = False
    """Whether it counts days instead."""
    rounded: bool = False
    """Decimals that can be read only as doubles, some of which are then equal."""
    is_partition: bool = False
    """Whether its values come from directory names, and not from the rows of a file."""


_PERIODS = {
    "period[D]": Meaning(days=True),
    "period[M]": Meaning(months=1),
    "period[Q-DEC]": Meaning(months=3),
    "period[Y-DEC]": Meaning(months=12),
}


def of_column(column: Any) -> Meaning:
    import pyarrow as pa

    if not pa.types.is_dictionary(column.type):
        return Meaning()
    if not column.type.ordered:
        return Meaning(labels=True)
    return _ordinal([chunk.dictionary.to_pylist() for chunk in column.chunks])


def of_parquet(
    schemas: Mapping[str, bytes], only: Collection[str] | None = None, open_file: Callable[[str], Any] = str
) -> dict[str, Meaning]:
    """By folded column name, from each file's `SCHEMA_KEY` entry. `open_file` gives pyarrow's source for a path."""
    import pyarrow as pa

    kinds: dict[str, dict[str, Any]] = {}
    by_pandas: dict[str, Meaning] = {}
    for path, encoded in schemas.items():
        try:
            schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))
        except ValueError, OSError, pa.ArrowException:  # the columns can be read without it
            continue
        for column in (schema.pandas_metadata or {}).get("columns", ()):
            if column.get("numpy_type") in _PERIODS:
                by_pandas[fold(str(column["name"]))] = _PERIODS[column["numpy_type"]]
            elif column.get("pandas_type") == "categorical":  # it may have become the partition folders
                by_pandas[fold(str(column["name"]))] = Meaning(labels=True)
        for field in schema:
            if pa.types.is_dictionary(field.type) or pa.types.is_duration(field.type):
                kinds.setdefault(field.name, {})[path] = field.type
    wanted = (name for name in kinds if only is None or fold(name) in only)
    return by_pandas | {fold(name): _of_stored(name, kinds[name], open_file) for name in wanted}


def _of_stored(name: str, kinds: Mapping[str, Any], open_file: Callable[[str], Any]) -> Meaning:
    import pyarrow as pa

    if units := {kind.unit for kind in kinds.values() if pa.types.is_duration(kind)}:
        if len(units) > 1:
            raise FeatauditError(
                f"the files hold the durations of {quoted(name)} in different units. Write them in one."
            )
        return Meaning(ticks=_TICKS_A_SECOND[units.pop()])
    if not all(kind.ordered for kind in kinds.values()):
        return Meaning(labels=True)
    of_text = [path for path, kind in kinds.items() if "string" in str(kind.value_type)]
    orders = [order for path in of_text for order in _orders(open_file(path), name)]
    return _ordinal(orders)


def merge_as_doubles(paths: Sequence[str], name: str) -> bool:
    from pyarrow.parquet import ParquetFile

    values = set()
    for path in paths:
        with ParquetFile(path) as file:
            for batch in file.iter_batches(columns=[name]):
                for column in batch.columns:  # none, where the name is that of a struct's field
                    values.update(column.drop_null().unique().to_pylist())
    return len(set(map(float, values))) < len(values)


def _orders(source: Any, name: str) -> Iterable[list[Any]]:
    """Parquet keeps the order of a category of text alone, as the dictionary of each row group."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(source) as file:
        index = [file.schema.column(i).path for i in range(len(file.schema))].index(name)
        for group in range(file.num_row_groups):
            if file.metadata.row_group(group).column(index).has_dictionary_page:
                for batch in file.iter_batches(1, [group], [name]):
                    yield batch.column(0).dictionary.to_pylist()
                    break


def _ordinal(orders: Sequence[list[Any]]) -> Meaning:
    """The one order that agrees with every part's. Where there is none, or several, the category is unordered."""
    sorter = graphlib.TopologicalSorter[Any]()
    for order in orders:
        for lower, higher in pairwise([None, *(value for value in order if value is not None)]):
            sorter.add(higher, lower)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return Meaning(labels=True)
    levels: list[Any] = []
    while ready := sorter.get_ready():
        if len(ready) > 1:  # no part says which is the lower
            return Meaning(labels=True)
        levels += ready
        sorter.done(*ready)
    levels = levels[1:]
    is_text = all(isinstance(level, str) for level in levels)
    if len(levels) > _MOST_LEVELS or (not is_text and levels == sorted(levels)):  # rising numbers keep their values
        return Meaning()
    return Meaning(levels=tuple(map(str, levels)))
