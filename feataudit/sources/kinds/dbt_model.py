from feataudit.documents.fields import PrivateText
from feataudit.sources.locations import Home, Query, Remote, StoredTable
from feataudit.sources.options import Source


class DbtModelSource(Source):
    """The table that dbt built for a model."""

    dbt_model: PrivateText
    """A model of a dbt-duckdb or dbt-postgres project that has been built: its name, ref(...) or source(...)."""
    dbt_project: PrivateText | None = None
    """The folder that holds dbt_project.yml. Default: the nearest one above the spec."""
    dbt_target: PrivateText | None = None
    """The profile's target. Default: the one that dbt would take."""

    def locate(self, home: Home) -> StoredTable | Query | Remote:
        from feataudit.sources.dbt.resolve import resolve

        return resolve(self.dbt_model, self.dbt_project, self.dbt_target, home)

    def beside(self, audited: Source) -> Source:
        """ref() means the audited model's own project."""
        if self.dbt_project:
            return self
        project, target = (getattr(audited, key, None) for key in ("dbt_project", "dbt_target"))
        return self.model_copy(update={"dbt_project": project, "dbt_target": target})
