from collections.abc import Iterator

from feataudit.checks.base import Context, Finding, verdict
from feataudit.checks.scores._shared import METRIC_NAMES, ModelCheck
from feataudit.documents.fields import Fraction
from feataudit.errors import FeatauditError
from feataudit.measure.collinearity import least_squares
from feataudit.measure.gains import Gains
from feataudit.measure.shapes import Shapes
from feataudit.measure.trials import Trials
from feataudit.table.columns import Column
from feataudit.text.words import count, listing

_TRIED, _NAMED = 8, 3


class DropImpact(ModelCheck):
    """A cross-validated model on the selected features scores about as well as one on all of them."""

    max_loss: Fraction = 0.02
    """The most score that the recommended drops may cost."""

    def judge(self, ctx: Context) -> Iterator[Finding]:
        data, advice = ctx.data, ctx.advice
        drops = {name: verdict.drop.reason for name, verdict in advice.items() if verdict.drop}
        # A leak's score is not real, so losing it is no loss.
        leaks = [name for name, reason in drops.items() if reason == "leakage"]
        suspects = [name for name, verdict in advice.items() if verdict.is_suspect]
        # A suspect would hide every loss, and so would one that was dropped in its favour.
        suspects += [name for name, v in advice.items() if v.drop and v.drop.kept_feature in suspects]
        if any(link.r is not None for column, link in data.links.items() if column.name not in [*leaks, *suspects]):
            leaks += suspects
        everything = [column for column in data.features if column.name not in leaks]
        selected = [column for column in everything if column.name not in drops]
        if all(data.links[column].r is None for column in everything):
            raise FeatauditError(f"no feature has a defined link to {data.target.name}, so there is nothing to fit.")
        trials = data.trials(ctx.frame)
        metric = trials.metric(self.metric)
        before, after = (trials.score(columns, self.model, metric) for columns in (everything, selected))
        loss = round(before.mean - after.mean, 9)
        message = (
            f"{self.model} {METRIC_NAMES[metric]} {before.mean:.4f} on all {count(len(everything), 'feature')} "
            f"({before.seconds:.2f} s), {after.mean:.4f} on the {len(selected):,} selected ({after.seconds:.2f} s): "
            f"loss {loss:+.4f}, limit {self.max_loss:g}; {trials.basis}."
        )
        if loss > self.max_loss / 4 and (costly := self._costliest(ctx, trials, everything, selected, metric)):
            message += f" The drops that cost most, by what each gives back alone: {listing(costly)}."
        if leaks:
            message += f" Left out of both as leaks: {listing(leaks)}."
        coefficients, fit = least_squares(data.correlations, selected, data.target) if data.target.number else ([], "")
        yield Finding(
            verdict(loss <= self.max_loss),
            f"{message} {fit}".strip(),
            "Loosen the limits that cause the drops, or put what the model needs on redundancy's `keep`.",
            observed=loss,
            expected=f"loss ≤ {self.max_loss:g}",
            n=len(trials.y),
            coefficients=coefficients,
        )

    def _costliest(
        self, ctx: Context, trials: Trials, everything: list[Column], selected: list[Column], metric: str
    ) -> list[str]:
        """Each takes a model of its own, so only the likeliest are tried."""
        dropped, shapes = [column for column in everything if column not in selected], ctx.data.once(Shapes)
        kept = [column.name for column in selected]
        gains = Gains(ctx.data, kept, dict.fromkeys(column.name for column in dropped)).of_dropped()
        linear = {gain.name: gain.size for gain in sorted(gains)}  # the best of each

        def promise(column: Column) -> float:
            drop = ctx.advice[column.name].drop
            alone = shapes.strength(column)[0] ** 2 if drop and drop.reason == "weak" else 0.0
            return round(max(alone, linear.get(column.name, 0.0)), 9)

        without = trials.score(selected, self.model, metric).mean
        likeliest = sorted(dropped, key=lambda column: (-promise(column), column.name))[:_TRIED]
        costs = [(trials.score([*selected, c], self.model, metric).mean - without, c.name) for c in likeliest]
        return [f"{name} ({cost:.4f})" for cost, name in sorted(costs, reverse=True)[:_NAMED] if cost >= 0.0005]
