"""The base of every check whose findings a baseline can accept."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import ClassVar, NamedTuple

from feataudit.baseline.entries import NEAR, KnownFinding, folded
from feataudit.baseline.states import STATUS, Standing, state_of
from feataudit.checks.base import Check, Context, Finding, all_given
from feataudit.errors import FeatauditError
from feataudit.results import State
from feataudit.sql.frame import ShownQuery
from feataudit.text import words


class Observation(NamedTuple):
    """What a check measures today of some features."""

    names: Sequence[str]
    """With the check, they are what the baseline knows it by."""
    message: str
    value: float | None = None
    n: int | None = None
    p_value: float | None = None
    standing: Standing = "over"
    sql: ShownQuery | None = None
    failing_rows: Callable[[], str] | None = None
    share: float | None = None
    """Where `value` says little of its size, what the baseline stores and compares in its place."""
    kind: str | None = None

    @property
    def stored(self) -> float | None:
        return self.value if self.share is None else self.share


class AcceptableCheck(Check):
    """A check says what is over its limit and how much change it bears. The states, and what they print, are here."""

    uses_baseline = True
    accepts = True
    subject: ClassVar[str] = "it"
    """Completes "Or accept ..."."""
    near_section: ClassVar[str] = NEAR
    """Where the baseline holds what was close to being a finding."""
    names_features: ClassVar[bool] = True
    """Otherwise an observation has one name, which says what it is about."""

    @property
    def expected(self) -> str | None:
        return None

    def over_limit(self, ctx: Context) -> Iterable[Observation]:
        raise NotImplementedError("this check needs a method over_limit(self, ctx)")

    def judge(self, ctx: Context) -> Iterable[Finding]:
        return self.against_baseline(ctx)

    def revisit(self, ctx: Context, accepted: Sequence[tuple[str, ...]]) -> Iterable[Observation]:
        """What has become of the accepted findings, by their names, that `over_limit` no longer gives."""
        return [Observation(names, "it is no longer over the limit", standing="under") for names in accepted]

    def remedy(self, ctx: Context, names: tuple[str, ...]) -> str:
        return "Fix the data."

    def is_worse(self, accepted: float, now: float) -> bool:
        """Not knowing which way is worse, it takes any change of over a tenth to be. A baseline holds six decimals."""
        return not math.isclose(accepted, now, rel_tol=0.1, abs_tol=1e-6)

    def is_borderline(self, near: float, now: float) -> bool:
        return False

    def may_be_chance(self, ctx: Context, seen: Observation, before: KnownFinding | None) -> bool:
        """Whether a fresh sample of the baseline's data could give what would be new, or worse than accepted."""
        return False

    def spell(self, value: float) -> str:
        return words.number(value)

    def own_method(self, ctx: Context) -> str | None:
        """Where it is not the audit's."""
        return None

    def entry(self, ctx: Context, section: str, names: tuple[str, ...], value: float | None) -> KnownFinding:
        check = ctx.baseline.checks[ctx.planned.id].id if ctx.baseline else ctx.planned.id
        return KnownFinding(section, check, names, value or 0.0, self.own_method(ctx))

    def against_baseline(
        self, ctx: Context, only: Iterable[Observation] | None = None, apart: Collection[tuple[str, ...]] = ()
    ) -> list[Finding]:
        """`only` stands in for `over_limit`, and `apart` has the folded names of all that it omits."""
        accepted, near = remembered(ctx, ctx.planned.type), remembered(ctx, self.near_section)
        if {entry.method for entry in (*accepted.values(), *near.values())} - {self.own_method(ctx)}:
            raise FeatauditError(
                "this check's method has changed since the baseline. "
                f"Measure it again, and accept today's findings: {ctx.commands.refresh()}"
            )
        over = [_sound(ctx, seen) for seen in all_given(self.over_limit(ctx) if only is None else only, Observation)]
        if len(today := {folded(seen.names): seen for seen in over}) < len(over):
            raise ValueError("two observations have the same names, so a baseline could not tell them apart")
        others = [entry.names for key, entry in accepted.items() if key not in today and key not in apart]
        today |= {folded(seen.names): seen for seen in self.revisit(ctx, others)}
        return [self._finding(ctx, seen, accepted.get(key), near.get(key)) for key, seen in today.items()]

    def _state(
        self, ctx: Context, seen: Observation, accepted: KnownFinding | None, near: KnownFinding | None
    ) -> State:
        state = state_of(seen.standing, seen.stored or 0.0, accepted, near, self)
        if state in ("new", "worsened") and self.may_be_chance(ctx, seen, accepted or near):
            return "accepted" if accepted else "borderline"
        return state

    def _finding(
        self, ctx: Context, seen: Observation, accepted: KnownFinding | None, near: KnownFinding | None
    ) -> Finding:
        names, state = tuple(seen.names), self._state(ctx, seen, accepted, near)
        finding = Finding(
            STATUS[state],
            f"{state}: {seen.message}",
            features=names if self.names_features else (),
            about=None if self.names_features else seen.names[0],
            kind=seen.kind,
            observed=seen.value,
            expected=self.expected,
            p_value=seen.p_value,
            n=seen.n,
            state=state,
            sql=seen.sql,
            failing_rows=seen.failing_rows,
            entry=self.entry(ctx, ctx.planned.type, names, seen.stored),
        )
        if state == "accepted" and accepted and accepted.reason:
            finding.message += f" ({accepted.reason})"
        elif state == "worsened" and accepted:
            finding.message += f", accepted at {self.spell(accepted.value)}"
        elif state == "borderline":
            finding.message += f", was {self.spell(near.value)}" if near else ", which may be chance"

        if state == "resolved":
            finding.notice = ctx.commands.about_resolved()
        elif state == "lost":
            finding.remedy = ctx.commands.if_meant(ctx.planned.id, names)
        elif state != "accepted":
            accept = ctx.commands.accept(ctx.planned.id, () if ctx.planned.column else names)
            finding.remedy = f"{self.remedy(ctx, names)}\nOr accept {self.subject}: {accept}"
        return finding


def _sound(ctx: Context, seen: Observation) -> Observation:
    """As a baseline can hold it, whatever a plugin gave. Under a column, it is about that column."""
    if seen.value is not None and math.isnan(seen.value):
        raise ValueError("an observation's value is NaN, which no baseline could hold it to")
    names = ctx.column.name if ctx.planned.column else seen.names
    return seen._replace(names=(names,) if isinstance(names, str) else tuple(map(str, names)))


def remembered(ctx: Context, section: str) -> dict[tuple[str, ...], KnownFinding]:
    """This check's entries in one section of the baseline."""
    return ctx.baseline.findings(section, ctx.planned.id) if ctx.baseline else {}


def noting(notice: str | None, findings: list[Finding]) -> list[Finding]:
    """Add a notice that is about the whole check."""
    findings[0].notice = "; ".join(filter(None, [findings[0].notice, notice])) or None
    return findings
