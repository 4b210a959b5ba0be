"""One snapshot of an Iceberg table."""

from collections.abc import Iterator, Sequence
from typing import Any

from feataudit.errors import FeatauditError
from feataudit.sources.remote.stream import Stream, library
from feataudit.text.words import quoted


class Iceberg(Stream):
    def __init__(self, catalog: str, table: str, snapshot: int | None) -> None:
        self._catalog, self._table, self._snapshot = catalog, table, snapshot

    def open(self) -> list[str]:
        catalog = self._catalog
        catalogs = library("pyiceberg.catalog", "iceberg", "'pyiceberg[pyarrow]'")
        from pyiceberg.utils.config import Config

        settings = Config().get_catalog_config(catalog)  # the library's own copy dates from its import
        if not settings:
            raise FeatauditError(
                f"no Iceberg catalog {quoted(catalog)} is configured. Describe it in .pyiceberg.yaml, or in "
                "PYICEBERG_CATALOG__NAME__URI."
            )
        opened = catalogs.load_catalog(catalog, **{**settings, "init_catalog_tables": "false"})
        self._scan = opened.load_table(str(self._table)).scan(snapshot_id=self._snapshot)
        return [field.name for field in self._scan.projection().fields]

    def batches(self, names: Sequence[str]) -> Iterator[Any]:
        """A file at a time, where the scan's own reader would load them all."""
        from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow

        scan = self._scan.select(*names)
        schema = scan.projection()
        reader, types = ArrowScan(scan.table_metadata, scan.io, schema, scan.row_filter), schema_to_pyarrow(schema)
        for task in scan.plan_files():  # which refuses equality deletes
            for batch in reader.to_record_batches([task]):
                yield batch.cast(types).select(names)
