from feataudit.documents.fields import Address, PrivateText
from feataudit.sources import databases
from feataudit.sources.locations import Home, Remote, StoredTable
from feataudit.sources.options import Source
from feataudit.sources.remote.database import Selection


class TableSource(Source):
    """A table or a view."""

    table: PrivateText
    """A table or view of `database`; on Spark, of the catalog."""
    database: Address | None = None
    """A DuckDB or SQLite file, a postgresql:// URL, or a URI for `driver`. It is only read."""
    driver: databases.Driver | None = None
    """The name of an installed ADBC driver, such as snowflake: a driver manifest, or a package adbc-driver-NAME."""
    driver_options: databases.DriverOptions | None = None
    """The database options of `driver`, such as adbc.bigquery.sql.project_id."""

    def locate(self, home: Home) -> StoredTable | Remote:
        remote = databases.locate(self.database, self.driver, self.driver_options, Selection(table=self.table), home)
        return remote or StoredTable(self.table, home.catalog(self.database))
