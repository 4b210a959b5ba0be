from collections.abc import Iterator, Sequence

from feataudit.advice.rules import Rules
from feataudit.baseline.entries import FEW_ROWS, NEAR_LEAKS, Entry, KnownFinding, folded
from feataudit.checks.acceptable import AcceptableCheck, Observation, remembered
from feataudit.checks.base import ColumnGlobs, Context, Finding
from feataudit.checks.links import _leak_words
from feataudit.checks.measurements import feature_today
from feataudit.documents.fields import Fraction
from feataudit.measure.leaks.search import signals
from feataudit.measure.leaks.signal import Signal, is_sure, reach
from feataudit.measure.pairs import in_order
from feataudit.measure.shapes import Shapes
from feataudit.table.columns import Column
from feataudit.text import words

_EXACT, _STRAY_ROWS = 0.999, 20
_TOLERANCE = 0.02
_FAR_STRONGER, _STRONG = 2, 0.5


class Leakage(AcceptableCheck):
    """No feature gives the target away: by its values, its gaps, as an encoding, or together with another."""

    max_abs: Fraction = 0.95
    """The limit on a link to the target."""
    allow: ColumnGlobs = ()
    """Names or globs of features known to be legitimate."""

    concern = "leak"
    uses_target = True
    uses_shapes = True
    near_section = NEAR_LEAKS
    subject = "it, as a warning"

    @property
    def expected(self) -> str:
        return f"at most {self.max_abs:g}"

    def advise(self, ctx: Context, rules: Rules) -> None:
        """Which of a pair is at fault is for the user to say, so neither is dropped."""
        leaks, allowed = self._leaks(ctx), self._allowed(ctx)
        for finding in self.against_baseline(ctx):
            if signal := leaks.get(folded(finding.features)):
                fails = finding.status == "fail" and self.severity == "error" and not signal.formula
                for column in (column for column in signal.features if column not in allowed):
                    (rules.leaks if fails else rules.suspects).setdefault(column.name, self._message(ctx, signal))
        rules.suspects |= {finding.features[0]: finding.message for finding in self._newcomers(ctx)}

    def judge(self, ctx: Context) -> list[Finding]:
        findings = self.against_baseline(ctx)
        for finding in findings:
            if finding.state == "accepted":
                finding.status, finding.remedy = "warn", self.remedy(ctx, finding.features)
        return [*findings, *self._newcomers(ctx)] or [self._all_clear(ctx)]

    def watched(self, ctx: Context) -> list[Entry]:
        """What comes near, and the pairs that another stands for: a fresh sample may make a finding of either."""
        leaks = self._leaks(ctx)
        close = (s for s in self._signals(ctx) if s.grade != "clear" and folded(_names(s)) not in leaks)
        return [self.entry(ctx, NEAR_LEAKS, _names(signal), signal.size) for signal in close]

    def over_limit(self, ctx: Context) -> Iterator[Observation]:
        for signal in self._leaks(ctx).values():
            kind = "pair" if signal.formula else "gaps" if signal.kind == "shape" and signal.at_gaps else signal.kind
            message = self._message(ctx, signal)
            yield Observation(
                _names(signal),
                message,
                signal.value,
                signal.n,
                signal.p,
                sql=signal.query,
                share=signal.size,
                kind=kind,
            )

    def revisit(self, ctx: Context, accepted: Sequence[tuple[str, ...]]) -> list[Observation]:
        message = "it no longer gives the target away, or is no longer judged"
        return [Observation(names, message, kind="pair" if names[1:] else None, standing="under") for names in accepted]

    def is_worse(self, accepted: float, now: float) -> bool:
        return now > accepted + _TOLERANCE

    def may_be_chance(self, ctx: Context, seen: Observation, before: KnownFinding | None) -> bool:
        if before is None or (ctx.baseline and before.section == NEAR_LEAKS and ctx.planned.id in ctx.baseline.retuned):
            return False
        signal = self._leaks(ctx)[folded(seen.names)]
        is_now_exact = signal.size >= _EXACT and (1 - before.value) * signal.evidence > _STRAY_ROWS
        room = reach(signal.evidence) * (1 if before.value > 0.9 else 2)  # a share varies most in the middle
        return signal.size - before.value <= room and not is_now_exact

    def remedy(self, ctx: Context, names: tuple[str, ...]) -> str:
        return _leak_words.remedy(self._leaks(ctx)[folded(names)])

    def spell(self, value: float) -> str:
        return f"a size of {value:.3f}"

    def _allowed(self, ctx: Context) -> frozenset[Column | None]:
        return frozenset(map(ctx.data.feature, ctx.matching(self.allow)))

    def _signals(self, ctx: Context) -> list[Signal]:
        ctx.require_a_feature_beyond(self.allow)
        sides = (list(map(ctx.data.feature, names)) for names in remembered(ctx, ctx.planned.type))
        pairs = tuple(in_order(pair[0], pair[1]) for pair in sides if len(pair) == 2 and pair[0] and pair[1])
        return ctx.data.once(signals, self._allowed(ctx), pairs, self.max_abs)

    def _leaks(self, ctx: Context) -> dict[tuple[str, ...], Signal]:
        """One leak can show in many pairs. A pair is left out if it shares a side with another, unless it is new."""
        accepted, allowed = remembered(ctx, ctx.planned.type), self._allowed(ctx)
        leaks, taken = dict[tuple[str, ...], Signal](), set[Column]()
        found = (signal for signal in self._signals(ctx) if signal.grade == "leak")
        for signal in sorted(found, key=lambda signal: folded(_names(signal)) not in accepted):
            key = folded(_names(signal))
            if key in accepted or taken.isdisjoint(signal.features) or set(_new(ctx, signal.features)) - taken:
                leaks[key] = signal
                taken.update(set(signal.features) - allowed)
        return leaks

    def _newcomers(self, ctx: Context) -> Iterator[Finding]:
        """Features that the baseline lacks, and that are far stronger than any that it has."""
        data = ctx.data
        if not (new := _new(ctx, data.features)):
            return
        shapes, leaks = data.once(Shapes), {c for signal in self._leaks(ctx).values() for c in signal.features}
        strengths = {column: shapes.strength(column) for column in data.features if column not in leaks}
        known = [(size, column.name) for column, (size, _) in strengths.items() if column not in new]
        best, name = max(known, default=(1.0, ""))
        settled = leaks | self._allowed(ctx)
        for column in (column for column in new if column not in settled):
            size, p = strengths[column]
            n = data.labelled_rows
            if size >= max(_STRONG, _FAR_STRONGER * best) and is_sure(data, p, n, shapes.of([column])[0].varied):
                yield Finding(
                    "warn",
                    f"it is new, and far closer to {data.target.name} than any feature in the baseline "
                    f"({size:.3f}, against {best:.3f} for {name})",
                    f"Make sure that {column.name} is known at prediction time. "
                    f"If it is: {ctx.commands.take_one(ctx.planned.id, [column.name])}",
                    features=(column.name,),
                    kind="newcomer",
                    observed=size,
                    p_value=p,
                    entry=feature_today(data, column, ctx.advice),
                )

    def _all_clear(self, ctx: Context) -> Finding:
        if ctx.data.labelled_rows < FEW_ROWS:
            return Finding("skipped", f"{words.count(ctx.data.labelled_rows, 'row')} cannot tell a leak from chance")
        own = [signal for signal in self._signals(ctx) if not signal.formula]
        closest = max(own, key=lambda signal: (signal.is_link, round(abs(signal.value), 9)))
        name, doubt = closest.features[0].name, ", which may be chance" if abs(closest.value) > self.max_abs else ""
        message = (
            f"none of {words.count(len(own), 'feature')} gives {ctx.data.target.name} away; "
            f"the closest is {name} ({abs(closest.value):.3f}{doubt})"
        )
        if nested := [c.name for c in ctx.data.all_features if c.type == "other" and c not in self._allowed(ctx)]:
            message += f"; left out, as neither numbers nor text: {words.listing(nested)}"
        return Finding("pass", message, observed=closest.value, expected=self.expected, sql=closest.query)

    def _message(self, ctx: Context, signal: Signal) -> str:
        return _leak_words.message(ctx.data, signal, self.max_abs)


def _names(signal: Signal) -> tuple[str, ...]:
    return tuple(column.name for column in signal.features)


def _new(ctx: Context, columns: Sequence[Column]) -> list[Column]:
    baseline = ctx.baseline
    return [column for column in columns if not baseline.feature(column.name)] if baseline and baseline.entries else []
