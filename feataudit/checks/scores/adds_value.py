import math
from collections.abc import Iterator

from pydantic import FiniteFloat

from feataudit.checks.base import ColumnCheck, Context, Finding, verdict
from feataudit.checks.scores._shared import METRIC_NAMES, ModelCheck
from feataudit.errors import FeatauditError


class AddsValue(ModelCheck, ColumnCheck):
    """A cross-validated model on all the features scores better than one without this feature."""

    min_gain: FiniteFloat | None = None
    """The least gain in score. Default: one standard error of the gain over the folds."""

    def judge(self, ctx: Context) -> Iterator[Finding]:
        column = ctx.measurable(ctx.column)
        if column is ctx.data.target:
            raise FeatauditError(f"{column.name} is the target. Put this check on a feature.")
        trials = ctx.data.trials(ctx.frame, [column])
        metric = trials.metric(self.metric)
        full = trials.score(trials.columns, self.model, metric)
        without = trials.score([other for other in trials.columns if other is not column], self.model, metric)
        gains = full.folds - without.folds
        gain = round(float(gains.mean()), 9)
        least = float(gains.std(ddof=1)) / math.sqrt(len(gains)) if self.min_gain is None else self.min_gain
        # A constant changes no fold, or changes a forest's by luck alone.
        varies = ctx.data.on(ctx.frame).to(ctx.data.target, [column])[0].r is not None
        yield Finding(
            verdict(varies and gain >= least and (gain > 0 or self.min_gain is not None)),
            f"{self.model} {METRIC_NAMES[metric]} {full.mean:.4f} with it ({full.seconds:.2f} s), "
            f"{without.mean:.4f} "
            f"without ({without.seconds:.2f} s): gain {gain:+.4f}, needs {least:.4f}; {trials.basis}",
            f"Drop {column.name}, or rework it.",
            observed=gain,
            expected=f"gain ≥ {least:.4g}",
            n=len(trials.y),
        )
