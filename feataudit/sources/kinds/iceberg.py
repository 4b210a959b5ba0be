from functools import partial

from feataudit.documents.fields import Address, PrivateText
from feataudit.sources.locations import Home, Remote
from feataudit.sources.options import Source
from feataudit.sources.remote.iceberg import Iceberg
from feataudit.text.hiding import shown


class IcebergSource(Source):
    """A table of an Iceberg catalog."""

    iceberg: Address
    """The catalog's name in pyiceberg's configuration."""
    table: PrivateText
    """With its namespace, such as ml.features."""
    snapshot: int | None = None
    """A snapshot's id. Default: the current one."""

    @property
    def label(self) -> str:
        return shown(self.table)

    def locate(self, home: Home) -> Remote:
        label = f"{self.label} in the catalog {shown(self.iceberg)}"
        return Remote(partial(Iceberg, self.iceberg, self.table, self.snapshot), label)
