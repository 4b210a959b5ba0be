"""A scikit-learn transformer that drops what the audit recommends."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas

from feataudit.api import SpecLike, as_plugins, require_spec, run_with
from feataudit.runner.workspace import Workspace
from feataudit.settings import Plugin, Settings
from feataudit.spec.loaded import Spec
from feataudit.stats import Array
from feataudit.text.patterns import by_folded, exactly, matching
from feataudit.text.words import fold

try:
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("FeatureSelector needs the `models` extra. Install it with: pip install scikit-learn") from error


class FeatureSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns that an audit of the training rows selects.

    `spec` is a spec's path or a dict, whose source is replaced by `X` and whose target by `y`. The default
    is a `redundancy` check. Columns that the spec excludes are dropped too. `vars` fills its templates.
    `max_abs` replaces the limit on a pair's |r|, and `method` the audit's method. `plugins` is as for `run`.

    After `fit`, `report_` is the audit's `Report`. Failing checks do not stop the fit.
    """

    def __init__(
        self,
        spec: SpecLike | None = None,
        vars: Mapping[str, Any] | None = None,
        *,
        max_abs: float | None = None,
        method: str | None = None,
        plugins: Plugin | Sequence[Plugin] = (),
    ) -> None:
        self.spec, self.vars, self.max_abs, self.method = spec, vars, max_abs, method
        self.plugins = plugins

    def fit(self, X: Any, y: Any = None) -> Self:
        is_frame = hasattr(X, "columns")
        X = validate_data(self, X, dtype="numeric", ensure_all_finite="allow-nan", skip_check_array=is_frame)
        unnamed = [f"x{i}" for i in range(self.n_features_in_)]
        names = list(map(str, getattr(self, "feature_names_in_", unnamed)))
        table = pandas.DataFrame(X.to_pandas() if hasattr(X, "to_pandas") else X).set_axis(names, axis=1)

        spec = {"checks": ["redundancy"]} if self.spec is None else self.spec
        require_spec(spec)
        settings, target = Settings(vars=self.vars or {}, plugins=as_plugins(self.plugins)), None
        written = Workspace(settings, table).load_one(spec if isinstance(spec, Mapping) else Path(spec))
        if written.audit.target:
            target = written.audit.target.column
            if y is None and fold(target) not in map(fold, [*names, *written.audit.derived]):
                raise ValueError(f"the spec's target {target!r} is not a column of X. Pass it to fit as y.")
        elif y is not None and not _has_baseline(written):  # one taken with no target holds for none
            target = "target" + "_" * max(map(len, names))
        if target and y is not None:
            table = table.drop(columns=[name for name in names if fold(name) == fold(target)])
            table[target] = y.array if isinstance(y, pandas.Series) else column_or_1d(y)

        absent = _checked_but_absent(written, table.columns)
        table = table.assign(**dict.fromkeys(absent))
        settings = replace(settings, exclude=tuple(map(exactly, absent)), charts=True, target=target)
        settings = replace(settings, max_abs=self.max_abs, method=self.method, keeps_derived=False)
        self.report_ = run_with(spec, table, settings)
        selected, drops = set(self.report_.selected), self.report_.recommended_drops
        # `transform` makes no derived column, so one cannot stand in for a column of X.
        if derived := selected - {name.strip() for name in names}:
            selected.update(drops.feature[drops.kept_feature.isin(derived) | (drops.reason == "vif")])
        self.support_ = np.array([name.strip() in selected for name in names])
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _checked_but_absent(spec: Spec, columns: Iterable[str]) -> set[str]:
    """A spec may check an ID that it excludes, which X has no need of."""
    named = [name for entry in spec.columns for name in entry.name]
    named += (mention.text for mention in spec.mentions() if mention.kind == "column")
    there = by_folded(columns)
    absent = by_folded(name for name in named if not matching(name, there))
    return {fold(name) for pattern in spec.audit.exclude for name in matching(pattern, absent)}


def _has_baseline(spec: Spec) -> bool:
    return spec.baseline_path is not None and spec.baseline_path.exists()
