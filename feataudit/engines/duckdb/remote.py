"""Copies what an audit needs of a remote table to the session's folder, and reads it there."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from feataudit import log
from feataudit.engines.base import Field
from feataudit.engines.duckdb import parquet
from feataudit.engines.duckdb.reader import Loaded, Reader, classify
from feataudit.engines.duckdb.session import Session
from feataudit.errors import FeatauditError
from feataudit.sources import files
from feataudit.sources.arrow import Meaning
from feataudit.sources.locations import Files, Remote, Uri
from feataudit.sources.options import Request
from feataudit.sources.remote import buckets, web
from feataudit.sources.remote.mirror import Mirror
from feataudit.sources.remote.stream import NumericCast, Stream
from feataudit.sources.remote.transfer import Transfer
from feataudit.sql.duckdb import DUCKDB
from feataudit.text.words import fold

_GROUP_BYTES = 96 << 20
_NEAR_ROUND_DIGITS = "[1-9]0{9,}[1-9]|9{9}"
"""Matches the digits of a number that lies just beside a shorter one, as 1.000000000000000001 does."""
_MAX_DOUBLE_DIGITS = 15
"""A double distinguishes all numbers that have at most this many significant digits."""


def uri_reader(location: Uri, request: Request, session: Session, local: Callable[[Files], Reader]) -> Reader:
    label, scheme = request.source.label, location.uri.partition("://")[0].lower()
    transfer = Transfer(label, request.source.timeout, session.progress)
    if scheme.startswith(("postgres", "sqlite")):
        raise files.a_database(label)
    if scheme not in ("http", "https") and (scheme not in buckets.EXTRAS or "::" in location.uri):
        raise FeatauditError(
            f"{label} is not a local path, or one of s3://, gs://, az:// and https://. Download it first, or use "
            "--engine spark."
        )
    found = (
        buckets.find(location.uri, scheme, transfer) if scheme in buckets.EXTRAS else web.find(location.uri, transfer)
    )
    if isinstance(found, Remote):
        return stream_reader(found, request, session)
    mirror = Mirror(found, session.folder / session.fresh("files"), transfer)
    reader = local(mirror.files)

    def load() -> Loaded:
        if mirror.files.format != "parquet":
            return _as_remote(reader.load(), reader.names)
        needed = _needed(reader.names, request)
        mirror.fetch_columns(needed, set(map(fold, reader.names)) - needed)
        return _as_remote(parquet.reader(mirror.files, label, session, needed).load(), reader.names)

    return reader._replace(load=load)


def stream_reader(location: Remote, request: Request, session: Session) -> Reader:
    transfer = Transfer(location.label, request.source.timeout, session.progress)
    stream, path = location.stream(), session.folder / f"{session.fresh('rows')}.parquet"
    copy = Files([str(path)], "parquet", str(path), None, {str(path): location.label}, is_private=True)
    end = partial(transfer.end, stream.cancel, stream.close)
    session.stack.callback(end)
    with log.timed(f"Open {location.label}"):
        header = transfer.call(stream.open)
    names = files.column_names(header, location.label)

    def load() -> Loaded:
        needed = _needed(names, request)
        chosen = {name: raw for name, raw in zip(names, header, strict=True) if fold(name) in needed}
        with log.timed(f"Copy {len(chosen):,} of the {len(names):,} columns of {location.label}"):
            parquet.write(_groups(stream, chosen, transfer, min(_GROUP_BYTES, session.share // 4)), path)
        end()  # an open transaction would hold locks for the rest of the audit
        loaded, casts = parquet.reader(copy, location.label, session).load(), stream.casts()
        fields = [
            _as_number(field, casts[raw], loaded.relation, session) if raw in casts else field
            for field, raw in zip(loaded.fields, chosen.values(), strict=True)
        ]
        return _as_remote(loaded._replace(fields=fields), names)

    def explain_failure(sql: str) -> None:
        parquet.reader(copy, location.label, session).explain_failure(sql)

    return Reader(names, load, explain_failure=explain_failure)


def _needed(names: Sequence[str], request: Request) -> set[str]:
    """The first column too, since it is where a row of totals says so."""
    return {*map(fold, names[:1]), *request.needed(names)} if request.needed else set(map(fold, names))


def _groups(stream: Stream, chosen: dict[str, str], transfer: Transfer, size: int) -> Iterator[Any]:
    import pyarrow as pa

    batches, held, rows = [], 0, 0
    for batch in transfer.each(stream.batches(list(chosen.values())), stream.computes):
        batches.append(pa.record_batch(list(map(_storable, batch.columns)), list(chosen)))
        held, rows = held + batch.get_total_buffer_size(), rows + batch.num_rows
        transfer.advance(rows, None, "rows")
        if held >= size:
            yield pa.Table.from_batches(batches)
            batches, held = [], 0
    if not rows:
        raise FeatauditError(f"{transfer.label} has no rows. Check the step that writes it.")
    if batches:
        yield pa.Table.from_batches(batches)


def _storable(column: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_duration(column.type):
        import pyarrow.compute as pc

        return pc.divide(column, pa.scalar(1, pa.duration("s")))
    return column


def _as_number(text: Field, cast: NumericCast, relation: str, session: Session) -> Field:
    """Convert `text` to a number. If only a double holds it and that loses information, mark it as rounded."""
    may_be_double = cast.prefers_double or cast.exact_type is None
    is_lossy = may_be_double and _is_lossy_as_double(text.sql, relation, session)
    sql_type = cast.exact_type or "DOUBLE"
    if may_be_double and not is_lossy:
        sql_type = "DOUBLE"
    meaning = Meaning(rounded=is_lossy and cast.exact_type is None)
    return text._replace(kind=classify(sql_type)[0], sql=f"CAST({text.sql} AS {sql_type})", meaning=meaning)


def _is_lossy_as_double(column: str, relation: str, session: Session) -> bool:
    """Return whether rounding `column` would merge two values, or could move one onto a threshold such as 1."""
    values = f"""
        SELECT CAST({column} AS DOUBLE) AS rounded, trim(replace({column}, '.', ''), '-0') AS digits FROM {relation}"""
    groups = f"""
        SELECT min(hash(digits)) <> max(hash(digits)) AS is_merged,
               bool_or(length(digits) > {_MAX_DOUBLE_DIGITS} AND regexp_matches(digits, '{_NEAR_ROUND_DIGITS}'))
                   AS is_near_round
        FROM ({values}) GROUP BY rounded"""
    return bool(session.query(f"SELECT bool_or(is_merged OR is_near_round) FROM ({groups})")[0][0])


def _as_remote(loaded: Loaded, names: Sequence[str]) -> Loaded:
    """With the whole header, and with no path of the copy in any query that is shown."""
    read = {field.name: field for field in loaded.fields}
    fields = [read.get(name) or Field(name, "other", DUCKDB.name(name), unread=True) for name in names]
    return loaded._replace(fields=fields, origin=replace(loaded.origin, sql=None))
