"""A pandas, polars or Arrow table as Arrow that DuckDB reads."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from feataudit.engines.duckdb.driver import QueryError, connect, translated
from feataudit.engines.duckdb.reader import Reader, typed_reader
from feataudit.engines.duckdb.session import Session
from feataudit.errors import FeatauditError
from feataudit.sources import arrow
from feataudit.sources.files import column_names
from feataudit.sql.frame import Origin
from feataudit.text.redaction import OMITTED_CAUSE, mark_private
from feataudit.text.words import fold, quoted


def reader(data: Any, label: str, session: Session) -> Reader:
    table = _to_arrow(data)
    try:
        relation = session.register(table)
    except QueryError:
        _refuse_unreadable(table)
        raise
    meanings = {fold(name): arrow.of_column(table[name]) for name in table.column_names}
    return typed_reader(session.describe(f"FROM {relation}"), label, lambda: (relation, Origin()), lambda: meanings)


def _to_arrow(data: Any) -> Any:
    import pyarrow as pa

    library = type(data).__module__.partition(".")[0]
    convert: Callable[[int], Any]
    if library == "pandas" and hasattr(data, "columns"):
        header, convert = [str(name) for name in data.columns], lambda i: _from_pandas(data.iloc[:, i])
    elif library == "polars" and hasattr(data, "lazy"):
        frame = data.lazy().collect()
        header, convert = frame.columns, lambda i: frame.to_series(i).to_arrow()
    elif library not in ("pandas", "polars") and hasattr(data, "__arrow_c_stream__"):
        table = pa.table(data)
        header, convert = table.column_names, table.column
    else:
        remedy = 'Pass engine="spark".' if library == "pyspark" else "Pass a pandas, polars or Arrow table."
        raise FeatauditError(f"data cannot be a {type(data).__name__}. {remedy}")
    if not header:
        raise FeatauditError("the data has no columns. Pass the feature table itself.")

    columns = {}
    for index, name in enumerate(column_names(header, "the data")):
        try:
            columns[name] = _in_a_known_type(convert(index))
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise _unreadable(name, mark_private(str(error)[:200], OMITTED_CAUSE)) from None
    return pa.table(columns)


def _refuse_unreadable(table: Any) -> None:
    """Name the column that made DuckDB refuse a table."""
    for name in table.column_names:
        try:
            with closing(connect()) as connection, translated():
                connection.register("one", table.select([name]))
        except QueryError:
            raise _unreadable(name, f"DuckDB has no type for {table[name].type}") from None


def _unreadable(name: str, cause: str) -> FeatauditError:
    return FeatauditError(f"column {quoted(name)} of the data cannot be read ({cause}). Convert it, or drop it.")


def _in_a_known_type(column: Any) -> Any:
    import pyarrow as pa

    kind = column.type
    if kind == pa.float16():
        return column.cast(pa.float32())
    if pa.types.is_decimal256(kind) or (pa.types.is_decimal(kind) and kind.scale < 0):
        return column.cast(pa.decimal128(38, max(kind.scale, 0)))
    return column


def _from_pandas(series: Any) -> Any:
    import pyarrow as pa

    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    kind = getattr(series.dtype, "categories", series).dtype
    if str(kind).startswith("period"):
        series = series.astype(kind).dt.to_timestamp()
    if not str(kind).startswith("interval"):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(series, from_pandas=True)
    # The bins of pandas.cut, or objects of several types: read as text, like a CSV.
    text = series.cat.rename_categories(str) if hasattr(series, "cat") else series.astype(str).mask(series.isna())
    return pa.array(text, from_pandas=True)
