from typing import Annotated

from feataudit.checks.base import Context
from feataudit.checks.rows._shared import RowCheck
from feataudit.documents.fields import Text
from feataudit.sql.frame import Term


class Matches(RowCheck):
    """Every value, as text and from its first character to its last, matches a regular expression."""

    pattern: Annotated[Text, "regex"]
    """The regular expression."""

    reads_text = True
    remedy = "Fix the data, or change the pattern. It must match the whole text."

    def offends(self, ctx: Context) -> Term:
        fits = [ctx.data.fits(text, self.pattern) for text in _spellings(ctx)]
        return Term.over(f"NOT ({' OR '.join(fit.sql for fit in fits)})", *fits)

    def offence(self) -> str:
        return f"do not match {self.pattern}"

    def detail(self, ctx: Context) -> str:
        return "; limit 0"


def _spellings(ctx: Context) -> list[Term]:
    """A cell as the source has it. Whole numbers with a gap among them are often saved as 12.0, so also as 12."""
    column = ctx.column
    text = column.written if column.kind == "boolean" else ctx.data.text_of(column)
    if column.kind not in ("float", "integer") and not column.numerals:
        return [text]
    if text == column.written and not column.numerals:  # the source has numbers, not text
        return list(dict.fromkeys([text, column.as_code]))
    x = text.sql
    return [text, Term.over(f"CASE WHEN {x} LIKE '%.0' THEN left({x}, length({x}) - 2) ELSE {x} END", text)]
