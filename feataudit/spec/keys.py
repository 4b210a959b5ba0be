"""The top level of a spec."""

from typing import Annotated, Any

from pydantic import Field

from feataudit.checks.base import Bands
from feataudit.documents.fields import Model, Texts
from feataudit.measure.methods import DEFAULT, MethodName
from feataudit.sources.kinds import ReferenceField
from feataudit.table.options import ColumnOptions, TableOptions


class ColumnSpec(ColumnOptions):
    """Attaches checks, and a way of reading, to one or more columns."""

    checks: tuple[Any, ...] = ()
    """Checks on this column."""


class Inheritance(Model):
    extends: Texts = ()
    """Specs to start from, relative to this one. Its own keys, and its checks with the same ids, replace theirs."""
    without: Texts = ()
    """Checks of those specs to leave out, written as for `--exclude`."""


class Audit(TableOptions, Inheritance):
    """One feataudit spec: a table, its target, and what must hold."""

    name: Annotated[str, Field(min_length=1, max_length=80)] | None = None
    """Default: the file's stem."""
    description: str | None = None
    """Shown in the reports."""
    reference: ReferenceField | None = None
    """The table to compare with, written like `source`; or `where` alone, for other rows of the source."""
    method: MethodName = DEFAULT
    """The correlation that the audit uses."""
    tags: Texts = ()
    """For `--select tag:NAME`."""
    strength_bands: Bands = Field(default_factory=Bands)
    """The least |r| that counts as moderate, and as strong."""
    columns: tuple[Any, ...] = ()
    """Checks and types for columns. Those not listed are still features."""
    checks: tuple[Any, ...] = ()
    """Checks on the whole table."""
