"""How to run: what the command line and the Python API can set."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from types import ModuleType
from typing import Any

from feataudit.errors import FeatauditError

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the steps done, and the steps in all or 0."""
Plugin = str | os.PathLike[str] | ModuleType | type
"""A .py file, a module or its name, or a check's class."""


@dataclass(frozen=True)
class Settings:
    select: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    vars: Mapping[str, Any] = field(default_factory=dict)
    plugins: tuple[Plugin, ...] = ()
    warn_error: bool = False
    fail_fast: bool = False
    store_failures: bool = False
    all_pairs: bool = False
    charts: bool = False
    threads: int | None = None
    memory_limit: int | None = None
    engine: str = "duckdb"
    spark_master: str | None = None
    target: str | None = None
    """For a spec that names none."""
    method: str | None = None
    """In place of the spec's, as the next."""
    max_abs: float | None = None
    """For the first `redundancy` check, which is added if there is none."""
    keeps_derived: bool = True
    """False where the advice is applied to the source's own columns, so that a derived one cannot stand in."""
    now: datetime = field(default_factory=lambda: parse_time(None))
    """For `freshness`."""
    progress: Progress = lambda doing, done, total: None


def parse_bytes(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([KMGTP])(I?)B?", text.strip().upper())
    if not match:
        raise FeatauditError(f"'{text}' is not an amount of memory. Write it like 2GB or 512MiB.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** ("KMGTP".index(match[2]) + 1))


def parse_time(given: date | str | None) -> datetime:
    """In UTC, which is also the zone of a time that names none. None is the present."""
    if given is None:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        time = datetime.fromisoformat(str(given))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise FeatauditError(f"'{given}' is not a time. Write it like 2026-05-12 or 2026-05-12T06:00:00Z.") from None
