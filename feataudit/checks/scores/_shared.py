"""The shared part of the checks that fit models."""

from typing import Literal

from feataudit.checks.base import Check

METRIC_NAMES = {"r2": "R²", "auc": "AUC", "accuracy": "accuracy"}


class ModelCheck(Check):
    model: Literal["linear", "forest"] = "linear"
    """Linear or logistic regression, or a random forest."""
    metric: Literal["r2", "auc", "accuracy"] | None = None
    """Default: `r2` for a number, `auc` for classes."""

    uses_target = True
