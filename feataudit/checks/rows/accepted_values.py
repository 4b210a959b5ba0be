from typing import Annotated

from pydantic import Field

from feataudit.checks.base import Context
from feataudit.checks.rows._shared import RowCheck
from feataudit.documents.fields import Private
from feataudit.profiles.profile import FEWEST_ROWS
from feataudit.sql.frame import Term, all_of, is_present
from feataudit.text.hiding import if_secret, shown
from feataudit.text.words import count, listing, quoted

_NAMED = 3


class AcceptedValues(RowCheck):
    """Every value is one of a list. Text is compared as written, numbers by value."""

    values: Annotated[tuple[Private, ...], Field(min_length=1)]
    """The values allowed."""

    def offends(self, ctx: Context) -> Term:
        accepted = ctx.column.is_one_of(self.values, ctx.frame.dialect)
        return Term.over(f"NOT {accepted.sql}", accepted)

    def offence(self) -> str:
        return f"not among {listing(map(shown, self.values))}"

    def detail(self, ctx: Context) -> str:
        """A rare value may tell of one row, so only common ones are named."""
        rows = ctx.frame.where(all_of(is_present(ctx.column.value), self.offends(ctx))).select(v=ctx.column.written)
        found = ctx.data.query(
            f"SELECT v, count(*) AS n, count(*) OVER () FROM ({rows}) GROUP BY v ORDER BY n DESC, v LIMIT {_NAMED}"
        )
        text = f": {count(found[0][2] if found else 0, 'different value')}"
        common = [f"{quoted(if_secret(value))} in {n:,} rows" for value, n, _ in found if n >= FEWEST_ROWS]
        return f"{text}, with {listing(common)}" if common else text
