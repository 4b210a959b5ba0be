from feataudit.checks.base import Context
from feataudit.checks.rows._shared import RowCheck
from feataudit.documents.fields import Text
from feataudit.measure.queries import distinct_keys
from feataudit.sources import cells
from feataudit.sources.kinds import SourceField
from feataudit.sql.frame import Shown, Term


class Relationships(RowCheck):
    """Every value occurs in a column of another table."""

    to: SourceField
    """The other table, written like `source`, or as `ref('model')`."""
    field: Text
    """Its column."""

    remedy = "Add the missing rows to the other table, or filter these out."

    def _missing_from(self, keys: str, ctx: Context) -> Term:
        column, dialect = ctx.column, ctx.frame.dialect
        test = f"{column.written.sql} NOT IN (SELECT k FROM {keys})"
        casts = {
            "float": "TRY_CAST(k AS DOUBLE)",
            "integer": "TRY_CAST(k AS DECIMAL(38, 10))",
            "boolean": "TRY_CAST(k AS BOOLEAN)",
            "date": dialect.instant("k"),
        }
        if cast := casts.get(column.kind):
            plain = f"{cast} IS NOT NULL AND NOT {dialect.matches('k', cells.PADDED)}"
            test += f" AND {column.value.sql} NOT IN (SELECT {cast} FROM {keys} WHERE {plain})"
        return Term.over(test, column.value, column.written, zoned=column.kind == "date")

    def offends(self, ctx: Context) -> Term:
        return self._missing_from(ctx.data.keys_of(self.to, self.field, ctx.planned.file).relation, ctx)

    def shown(self, ctx: Context, show: Shown) -> Term:
        keys = ctx.data.keys_of(self.to, self.field, ctx.planned.file)
        return self._missing_from(f"({distinct_keys(show.select(keys.frame, k=keys.term))})", ctx)

    def offence(self) -> str:
        return f"not in {self.field} of {self.to.label}"
