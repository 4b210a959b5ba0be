from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from feataudit.checks.base import ColumnCheck, Context, Finding, verdict
from feataudit.documents.fields import Fraction, Text
from feataudit.errors import FeatauditError
from feataudit.measure import queries
from feataudit.measure.links import Link
from feataudit.measure.methods import MethodName
from feataudit.table.columns import Column
from feataudit.text import words


class Correlation(ColumnCheck):
    """The column's correlation with the target meets every condition given. Undefined never passes."""

    sign: Literal["positive", "negative"] | None = None
    """The direction expected."""
    strength: Literal["strong", "moderate", "weak"] | None = None
    """`strong` and `moderate` mean at least that; `weak` means under moderate."""
    min_abs: Fraction | None = None
    """The least |r|."""
    max_abs: Fraction | None = None
    """The greatest |r|."""
    max_p: Fraction | None = None
    """The greatest two-sided p-value."""
    method: MethodName | None = None
    """Default: the audit's."""
    other: Annotated[Text | None, "column"] = Field(None, alias="with")
    """Another column, in place of the target."""

    @model_validator(mode="after")
    def _can_fail_and_pass(self) -> Self:
        if all(given is None for given in (self.sign, self.strength, self.min_abs, self.max_abs, self.max_p)):
            raise ValueError("give at least one of sign, strength, min_abs, max_abs and max_p.")
        if self.max_abs is not None and (self.min_abs or 0) > self.max_abs:
            raise ValueError("min_abs must not be above max_abs.")
        return self

    @property
    def needs_target(self) -> bool:
        return self.other is None

    def measure_ahead(self, ctx: Context, columns: Sequence[Column]) -> None:
        ctx.data.on(ctx.frame, self.method).to(self._other(ctx), [column for column in columns if column.audited])

    def judge(self, ctx: Context) -> Iterator[Finding]:
        column, other = ctx.measurable(ctx.column), self._other(ctx)
        if column is other:
            raise FeatauditError(f"this compares {column.name} with itself. Name another column in `with`.")
        if self.sign:
            _require_direction(column, "List its values from low to high under `levels`.")
            is_target = ctx.data.has_target and other is ctx.data.target
            _require_direction(other, "Set `positive` on the target." if is_target else "Give it `levels`.")
        rows = ctx.data.on(ctx.frame, self.method)
        (link,) = rows.to(other, [column])
        conditions = self._conditions(link, ctx)
        unmet = [text for text, met in conditions.items() if not met or link.r is None]
        message = link.describe(self.min_abs, self.max_abs, 0, ctx.bands.moderate, ctx.bands.strong)
        if link.p is not None:
            message += f" ({words.p_is(link.p)})"
        yield Finding(
            verdict(not unmet),
            f"{message}, expected {' and '.join(unmet)}" if unmet else message,
            f"Look at how {column.name} and {other.name} are built. If the change is real, update the spec.",
            features=(column.name, other.name),
            observed=link.r,
            expected=", ".join(conditions),
            p_value=link.p,
            n=link.n,
            sql=queries.link(ctx.frame, column, other, link, rows.method),
        )

    def _other(self, ctx: Context) -> Column:
        return ctx.measurable(ctx.data.column(self.other)) if self.other else ctx.data.target

    def _conditions(self, link: Link, ctx: Context) -> dict[str, bool]:
        r, conditions = link.r or 0.0, dict[str, bool]()
        if self.sign:
            conditions[self.sign] = r > 0 if self.sign == "positive" else r < 0
        if self.strength == "weak":
            conditions[f"weak (|r| < {ctx.bands.moderate:g})"] = abs(r) < ctx.bands.moderate
        elif self.strength:
            least = getattr(ctx.bands, self.strength)
            conditions[f"{self.strength} (|r| ≥ {least:g})"] = abs(r) >= least
        if self.min_abs is not None:
            conditions[f"|r| ≥ {self.min_abs:g}"] = abs(r) >= self.min_abs
        if self.max_abs is not None:
            conditions[f"|r| ≤ {self.max_abs:g}"] = abs(r) <= self.max_abs
        if self.max_p is not None:
            conditions[f"p ≤ {self.max_p:g}"] = link.p is not None and link.p <= self.max_p
        return conditions


def _require_direction(column: Column, remedy: str) -> None:
    if not (column.number and column.signed):
        raise FeatauditError(f"`sign` needs a direction, and the values of {column.name} have no order. {remedy}")
