"""An in-memory DuckDB that fetches nothing, with its errors turned into ours."""

import re
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import duckdb

from feataudit import log
from feataudit.errors import EngineError, FeatauditError

Fault = Literal["statement", "lock", "permission", "data"]

_TRAILER = re.compile(r"\n\s*(LINE \d+:|Original Line:|Possible fixes|Candidate functions|Stack Trace)")
"""What follows in DuckDB's message is generated SQL, a row of the data, or its own options."""
_LOCKED = ("set lock", "file handle conflict", "another process")
_ERRORS_WITHOUT_CELLS = (
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.IOException,
    duckdb.ParserException,
    duckdb.PermissionException,
    duckdb.TransactionException,
)
"""The errors that are about a statement or a file. Any other may quote a cell."""
_SOURCE_COLUMN = re.compile(r"""when casting from source column ([^'"]+)$""")


class QueryError(EngineError):
    """DuckDB refused or failed a query."""

    def __init__(self, error: Exception) -> None:
        said = " ".join(_TRAILER.split(str(error))[0].split())
        super().__init__(said, _summarize_data_error(error, said))
        self.fault = _fault_of(error)


def _summarize_data_error(error: Exception, said: str) -> str | None:
    """Return the class of `error` and the column that its message `said` names, or None if it can quote no cell."""
    if isinstance(error, _ERRORS_WITHOUT_CELLS):
        return None
    column = _SOURCE_COLUMN.search(said)
    return f"DuckDB raised {type(error).__name__}" + (f" on column '{column[1]}'" if column else "")


def _fault_of(error: Exception) -> Fault:
    if isinstance(error, duckdb.BinderException | duckdb.ParserException | duckdb.CatalogException):
        return "statement"
    if isinstance(error, duckdb.PermissionException):
        return "permission"
    return "lock" if any(sign in str(error) for sign in _LOCKED) else "data"  # a lock has no class of its own


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


def execute(
    connection: duckdb.DuckDBPyConnection, sql: str, parameters: Sequence[object] = ()
) -> list[tuple[Any, ...]]:
    with log.timed(sql), translated():
        return connection.execute(sql, parameters).fetchall()


@contextmanager
def interruptible(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """On Ctrl-C, DuckDB waits for its running tasks, which takes long unless they are told to stop."""

    def stop(*_: object) -> None:
        connection.interrupt()
        raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            previous = signal.getsignal(number)
            ours = previous is signal.default_int_handler or getattr(previous, "__code__", None) is stop.__code__
            if ours and threading.current_thread() is threading.main_thread():
                signal.signal(number, stop)
                stack.callback(signal.signal, number, previous)
        yield


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    except duckdb.OutOfMemoryException:
        raise FeatauditError("DuckDB ran out of memory or of temporary disk. Raise --memory-limit.") from None
    except (duckdb.Error, UnicodeError) as error:
        raise QueryError(error) from None  # its whole message may quote a row or a secret
