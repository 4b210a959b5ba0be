"""dbt tests for ML feature tables. See `run`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from feataudit.errors import FeatauditError
from feataudit.version import __version__

if TYPE_CHECKING:
    from feataudit.api import Report, run
    from feataudit.selector import FeatureSelector

__all__ = ["FeatauditError", "FeatureSelector", "Report", "__version__", "run"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `feataudit --help` stays instant.
    if module := {"run": "api", "Report": "api", "FeatureSelector": "selector"}.get(name):
        return getattr(import_module(f"feataudit.{module}"), name)
    raise AttributeError(f"module 'feataudit' has no attribute '{name}'")
