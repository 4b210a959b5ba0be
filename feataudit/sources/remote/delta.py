"""One version of a Delta table."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from feataudit.errors import FeatauditError
from feataudit.sources.locations import Remote
from feataudit.sources.remote.stream import Stream, library
from feataudit.text.hiding import shown

LOG = "_delta_log"
_IN_ORDER = {"datafusion.execution.target_partitions": "1"}


def location(address: str, version: int | None, label: str) -> Remote:
    return Remote(partial(Delta, address, version), label)


class Delta(Stream):
    def __init__(self, address: str, version: int | None) -> None:
        self._address, self._version = address, version

    def open(self) -> list[str]:
        deltalake, label = library("deltalake", "delta", "deltalake"), shown(self._address)
        if os.path.isfile(self._address):
            raise FeatauditError(f"{label} is a file, and `version` is for a Delta table's folder. Remove it.")
        is_plain = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")  # s3fs needs no second setting for it
        options = {"allow_http": "true"} if is_plain and self._address.startswith("s3") else None
        self._table = deltalake.DeltaTable(str(self._address), storage_options=options)
        if self._version is not None:
            if self._version > (latest := self._table.version()):
                raise FeatauditError(f"{label} has no version {self._version}. The latest is {latest}.")
            self._table.load_as_version(self._version)
        return [field.name for field in self._table.schema().fields]

    def batches(self, names: Sequence[str]) -> Iterator[Any]:
        """Of the library's readers, this one knows deletion vectors and renamed columns."""
        import pyarrow as pa

        yield from pa.RecordBatchReader.from_stream(self._table.scan(list(names), session_config=_IN_ORDER))
