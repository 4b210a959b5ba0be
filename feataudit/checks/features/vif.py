import math
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from feataudit.advice.rules import Rules, VifRule
from feataudit.checks.acceptable import AcceptableCheck, Observation, noting
from feataudit.checks.base import ColumnGlobs, Context, Finding
from feataudit.measure.collinearity import Collinearity
from feataudit.text import words

GROWTH = 1.5


class Vif(AcceptableCheck):
    """No numeric feature's variance inflation factor, 1 / (1 − R²) on the others, is over the limit."""

    max: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 10
    """The limit."""
    allow: ColumnGlobs = ()
    """Names or globs of features that may be over it."""

    concern = "repeat"
    only_first_advises = True

    @property
    def expected(self) -> str:
        return f"VIF ≤ {self.max:g}"

    def advise(self, ctx: Context, rules: Rules) -> None:
        found = ctx.data.collinearity(self.max)
        allowed = ctx.matching(self.allow)
        free = ([name for name in names if name not in allowed] for names in found.dummies if len(names) > 2)
        rules.vif = VifRule(self.max, found.data.r, found.vif, allowed, frozenset(names[0] for names in free if names))

    def judge(self, ctx: Context) -> list[Finding]:
        findings, found = self.against_baseline(ctx), ctx.data.collinearity(self.max)
        if findings:
            return noting(found.data.left_out.strip(), findings)
        if not (judged := self._highest_first(ctx)):
            return [Finding("error", "every numeric feature is on `allow`, so none was judged.", "Shorten the list.")]
        name, vif = judged[0]
        message = f"the highest is {words.number(vif)} ({name}) on {_rows(found)}, limit {self.max:g}."
        message += found.data.left_out
        return [Finding("pass", message.rstrip("."), observed=vif, expected=self.expected, n=found.data.n)]

    def over_limit(self, ctx: Context) -> Iterator[Observation]:
        found = ctx.data.collinearity(self.max)
        for name, vif in self._highest_first(ctx):
            if math.isinf(vif):
                message = f"VIF is infinite, since {found.dependency[name]}"
                yield Observation((name,), message, vif, found.data.n)
            elif vif > self.max:
                message = f"VIF = {words.number(vif)} on {_rows(found)}, limit {self.max:g}"
                yield Observation((name,), message, vif, found.data.n)

    def revisit(self, ctx: Context, accepted: Sequence[tuple[str, ...]]) -> Iterator[Observation]:
        found = ctx.data.collinearity(self.max)
        for names in accepted:
            if (column := ctx.data.feature(names[0])) is None:
                yield Observation(names, "it is no longer a feature", n=found.data.n, standing="gone")
            elif column.name in ctx.matching(self.allow):
                yield Observation(names, "it is on `allow`", n=found.data.n, standing="gone")
            elif (vif := found.vif.get(column.name)) is None:
                yield Observation(
                    names, "its accepted VIF can no longer be measured", n=found.data.n, standing="unmeasurable"
                )
            else:
                yield Observation(
                    names, f"VIF = {words.number(vif)}, limit {self.max:g}", vif, found.data.n, standing="under"
                )

    def is_worse(self, accepted: float, now: float) -> bool:
        return now > GROWTH * accepted

    def remedy(self, ctx: Context, names: tuple[str, ...]) -> str:
        verdict = ctx.advice[names[0]]
        if verdict.taken_back:
            return f"Keep it, and list it under `allow`: {verdict.taken_back.why}."
        if verdict.drop:
            return verdict.drop.message
        if any(other.drop for other in ctx.advice.values()):
            return f"Keep {names[0]}, and make the recommended drops."
        return "What it repeats must stay, so list it under `allow` too."

    def _highest_first(self, ctx: Context) -> list[tuple[str, float]]:
        allowed = ctx.matching(self.allow)
        judged = (item for item in ctx.data.collinearity(self.max).vif.items() if item[0] not in allowed)
        return sorted(judged, key=lambda item: (-item[1], item[0]))


def _rows(found: Collinearity) -> str:
    return words.count(found.data.n, "complete row")
