from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from feataudit.advice.rules import Rules
from feataudit.checks.base import Check, ColumnGlobs, Context, Finding
from feataudit.documents.fields import Fraction
from feataudit.measure.shapes import Shapes
from feataudit.table.columns import Column
from feataudit.text import words


class Relevance(Check):
    """Every feature has a link to the target. Those that do not are recommended as `weak` drops."""

    min_abs: Fraction | None = None
    """The least |r|."""
    max_p: Fraction | None = None
    """The greatest p-value, after the Benjamini-Hochberg adjustment."""
    allow: ColumnGlobs = ()
    """Names or globs of features that may be weak."""

    uses_target = True
    uses_shapes = True

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.min_abs is None and self.max_p is None:
            raise ValueError("give min_abs, max_p or both.")
        return self

    def advise(self, ctx: Context, rules: Rules) -> None:
        rules.weak |= {column.name: why for column, why in self._reasons(ctx).items() if why}

    def judge(self, ctx: Context) -> Iterator[Finding]:
        data, reasons = ctx.data, self._reasons(ctx)
        limits = (("|r| ≥", self.min_abs), ("adjusted p ≤", self.max_p))
        expected = " and ".join(f"{text} {limit:g}" for text, limit in limits if limit is not None)
        weak = [(column, why) for column, why in reasons.items() if why]
        for column, why in sorted(weak, key=lambda item: (data.links[item[0]].size, item[0].name)):
            yield Finding(
                "fail",
                why,
                f"Drop {column.name}, or list it under `allow`.",
                features=(column.name,),
                observed=data.links[column].r,
                expected=expected,
                p_value=data.adjusted.get(column),
                n=data.links[column].n,
                sql=data.link_query(column),
            )
        if not weak:
            message = f"all of {words.count(len(reasons), 'feature')} have {expected}"
            if spared := [column.name for column in data.once(Shapes).hidden if column in reasons]:
                message += f", or a link by a curve or by their gaps ({words.listing(spared)})"
            yield Finding("pass", message, expected=expected)

    def _reasons(self, ctx: Context) -> dict[Column, str | None]:
        ctx.require_a_feature_beyond(self.allow)
        allowed = ctx.matching(self.allow)
        links = {column: link for column, link in ctx.data.links.items() if column.name not in allowed}
        ctx.data.require_a_link(links.values())
        reasons: dict[Column, str | None] = dict.fromkeys(links)
        hidden = ctx.data.once(Shapes).hidden
        for column, link in links.items():
            if column in hidden and hidden[column].size >= (self.min_abs or 0):
                continue
            if link.r is None:
                reasons[column] = link.describe()
            elif link.size < (self.min_abs or 0):
                reasons[column] = f"{link.describe(self.min_abs)}, under {self.min_abs:g}"
            elif self.max_p is not None and (p := ctx.data.adjusted[column]) > self.max_p:
                reasons[column] = f"{link.describe()}, adjusted {words.p_is(p)}, over {self.max_p:g}"
        return reasons
