"""Finds an ADBC driver by its name, and opens a database with that driver's own options."""

from collections.abc import Mapping
from importlib import import_module
from inspect import signature
from typing import Any

from feataudit.errors import FeatauditError
from feataudit.sources.remote.stream import library

_SEARCH_INSTALLED_DRIVERS = 0b0111
"""The driver manager's load flags for the environment, the user and the system, without relative paths."""
_DEFAULT_OPTIONS = {
    # In nanoseconds, the driver's default, a timestamp after the year 2262 silently overflows.
    "snowflake": {"adbc.snowflake.sql.client_option.max_timestamp_precision": "microseconds"}
}


def open_database(driver: str, uri: str | None, driver_options: Mapping[str, str]) -> Any:
    """Return an `AdbcDatabase` from the Python package of `driver`, or else from the driver manager."""
    options = {**_DEFAULT_OPTIONS.get(driver, {}), **driver_options}
    if uri:
        options["uri"] = uri
    # The driver manager accepts no subclass of str.
    options = {key: str(value) for key, value in options.items()}
    try:
        package = import_module(f"adbc_driver_{driver}")
    except ModuleNotFoundError as error:
        if error.name != f"adbc_driver_{driver}":
            raise
        return _open_with_manager(driver, options)
    if "uri" in options and "uri" in signature(package.connect).parameters:
        return package.connect(options.pop("uri"), db_kwargs=options)
    return package.connect(db_kwargs=options)


def _open_with_manager(driver: str, options: Mapping[str, str]) -> Any:
    manager = library("adbc_driver_manager", "adbc", "adbc-driver-manager")
    try:
        return manager.AdbcDatabase(driver=driver, load_flags=_SEARCH_INSTALLED_DRIVERS, **options)
    except manager.Error as error:
        if error.status_code != manager.AdbcStatusCode.NOT_FOUND or "Could not load" not in str(error):
            raise
    raise FeatauditError(
        f"the ADBC driver '{driver}' is not installed: there is no manifest {driver}.toml on the driver manager's "
        f"search path, and no package adbc-driver-{driver}. Install it, for example with: dbc install {driver}"
    )
