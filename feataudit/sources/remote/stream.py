"""What a database or a lake table provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from feataudit.errors import FeatauditError

BATCH_BYTES = 4 << 20


class NumericCast(NamedTuple):
    """How to convert a column of numbers that was transferred as text."""

    exact_type: str | None
    """The DuckDB DECIMAL type that holds every value, or None if there is none."""
    prefers_double: bool = False
    """Whether to use DOUBLE instead, provided that rounding changes no comparison."""


class Stream(ABC):
    """One snapshot of a table. Its methods run through a `Transfer`."""

    computes = False
    """Whether a query may have to run before the first rows come."""

    @abstractmethod
    def open(self) -> list[str]:
        """The names of its columns."""

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[Any]:
        """These columns, as Arrow. It is called once."""

    def casts(self) -> Mapping[str, NumericCast]:
        """Return the cast for each numeric column that was transferred as text. Call it after the last batch."""
        return {}

    def cancel(self) -> None:  # noqa: B027
        """Stop the call that is under way on another thread."""

    def close(self) -> None:  # noqa: B027
        pass


def library(module: str, extra: str, packages: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise FeatauditError(
            f"this source needs the `{extra}` extra. Install it with: pip install {packages}"
        ) from error
