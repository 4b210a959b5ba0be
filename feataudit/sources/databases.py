"""Which reader a source's `database` is for."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import Annotated

from pydantic import AfterValidator

from feataudit.documents.fields import Private, Text
from feataudit.errors import FeatauditError
from feataudit.sources.locations import Home, Remote
from feataudit.sources.remote.database import Database, Selection
from feataudit.sources.remote.postgres import Postgres
from feataudit.sources.remote.sqlite import Sqlite
from feataudit.text.hiding import keep_password, like, shown

_READERS: dict[str, Callable[..., Database]] = {"postgresql": Postgres, "sqlite": Sqlite}
_DRIVER_MANAGER_OPTION = re.compile(r"driver|entrypoint|init_func|load_flags|profile|additional_\w*search_path_list")
_SECRET_OPTION = re.compile(r"(?i)password|pwd|secret|token|key|credentials$|authorization")


def _a_package(name: str) -> str:
    """The driver manager itself would load any file."""
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name == "manager":
        raise ValueError("must be the NAME of an installed ADBC driver, such as snowflake.")
    return "postgresql" if name == "postgres" else name


Driver = Annotated[Text, AfterValidator(_a_package)]


class _HashableOptions(dict[str, str]):
    """Sources are used as dictionary keys, so their fields must be hashable."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _validate_driver_options(options: dict[str, str]) -> dict[str, str]:
    """Refuse the options that would let a spec load a library, and register the secret values."""
    for key, value in options.items():
        if _DRIVER_MANAGER_OPTION.fullmatch(key):
            raise ValueError(f"must not set '{key}', which selects the library to load. Set `driver` instead.")
        if key == "uri":
            raise ValueError("must not set 'uri'. Set `database` instead.")
        if _SECRET_OPTION.search(key):
            keep_password(value)
    return _HashableOptions(options)


DriverOptions = Annotated[dict[str, Private], AfterValidator(_validate_driver_options)]


def locate(
    database: str | None, driver: str | None, driver_options: dict[str, str] | None, selection: Selection, home: Home
) -> Remote | None:
    """None for DuckDB, which its own engine reads and confines."""
    if driver_options and driver in (None, "duckdb", *_READERS):
        raise FeatauditError(
            "`driver_options` needs a `driver` other than duckdb, postgresql and sqlite. Set `driver`, or put the "
            "options in `database`."
        )
    if driver and not database and not driver_options:
        raise FeatauditError("`driver` needs `database` beside it, the URI to connect to, or `driver_options`.")
    driver = driver or (_driver_for(database, home) if database else "duckdb")
    if driver == "duckdb":
        return None
    label = f"{shown(selection.table or 'the query')} in {shown(database or driver)}"
    if database and driver == "sqlite":
        database = like(database, home.path(database.removeprefix("sqlite:///")))
    return Remote(partial(_READERS.get(driver, Database), database or "", driver, selection, driver_options), label)


def is_postgres(database: str) -> bool:
    """A URL, or libpq's settings."""
    return bool(re.match(r"(?i)postgres(ql)?(\+\w+)?://|(\w+ *= *\S+ +)*(host|dbname|service) *=", database))


def _driver_for(database: str, home: Home) -> str:
    if is_postgres(database) and not os.path.exists(home.path(database)):
        return "postgresql"
    if database.startswith("sqlite:///") or _is_sqlite(home.path(database)):
        return "sqlite"
    if "://" in database:
        raise FeatauditError(
            f"{shown(database)} is not a postgresql:// URL or a local file. For another database, set `driver`."
        )
    return "duckdb"


def _is_sqlite(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError:
        return path.lower().endswith((".sqlite", ".sqlite3"))
