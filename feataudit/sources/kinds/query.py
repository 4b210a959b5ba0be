from feataudit.documents.fields import Address, PrivateText
from feataudit.sources import databases
from feataudit.sources.locations import Home, Query, Remote
from feataudit.sources.options import Source
from feataudit.sources.remote.database import Selection


class QuerySource(Source):
    """The rows of a SELECT."""

    query: PrivateText
    """One SELECT, in the dialect of `database`. DuckDB's may read files under the project."""
    database: Address | None = None
    """As for `table`. Default: none, for a query over files."""
    driver: databases.Driver | None = None
    """As for `table`."""
    driver_options: databases.DriverOptions | None = None
    """As for `table`."""

    @property
    def label(self) -> str:
        return "the query"

    def locate(self, home: Home) -> Query | Remote:
        remote = databases.locate(self.database, self.driver, self.driver_options, Selection(query=self.query), home)
        return remote or Query(self.query.strip().strip(";"), home.catalog(self.database))
