"""The engines that run the SQL. The packages above see only `base` and `typed_rows`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib import import_module

from feataudit.engines.base import Connection
from feataudit.engines.typed_rows import BuildTypedRows
from feataudit.errors import FeatauditError
from feataudit.settings import Settings
from feataudit.sources.locations import Location


def connect(
    settings: Settings, locations: Sequence[Location], build_typed_rows: BuildTypedRows
) -> AbstractContextManager[Connection]:
    """A connection that can open these, and on DuckDB nothing else."""
    if settings.engine not in ("duckdb", "spark"):
        raise FeatauditError(f"there is no engine '{settings.engine}'. Choose duckdb or spark.")
    return import_module(f"{__name__}.{settings.engine}.dataset").connect(settings, locations, build_typed_rows)
