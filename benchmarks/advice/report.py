"""Selects inside each fold, and scores two models on the held-out rows."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.advice import tables
from benchmarks.detection.tables import Table
from feataudit import FeatureSelector

FOLDS, LIMIT = 5, 0.85
SELECTORS = ("feataudit", "the walk alone", "feature-engine")
MODELS = ("linear", "boosted")


class Cost(NamedTuple):
    losses: list[float]
    """Of held-out R² or AUC, for each model."""
    dropped: float
    features: int


def advice(folder: Path, seed: int) -> Iterator[tuple[str, str]]:
    every, costs = list(tables.every(folder, seed)), []
    yield f"loss ({', '.join(MODELS)}) and features dropped", "".join(f"{name:<28}" for name in SELECTORS)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for table, found in zip(every, pool.map(costs_on, every, repeat(seed)), strict=True):
            costs.append(found)
            cells = (f"{c.losses[0]:+.3f} {c.losses[1]:+.3f} {c.dropped:5.1f}" for c in found.values())
            yield f"{table.name}: {table.rows.shape[1] - 1} features", "".join(f"{cell:<28}" for cell in cells)
    for name in SELECTORS:
        own = [found[name] for found in costs]
        losses, share = np.array([cost.losses for cost in own]), np.mean([c.dropped / c.features for c in own])
        yield (
            f"{name}, {len(own)} tables",
            f"mean loss {losses.mean():.4f}; worst {losses.max():.3f}; "
            f"{sum(cost.dropped for cost in own):.0f} features dropped, {share:.1%} of a table on average",
        )


def costs_on(table: Table, seed: int) -> dict[str, Cost]:
    from sklearn.model_selection import KFold, StratifiedKFold
    from threadpoolctl import threadpool_limits

    x, y = table.rows.drop(columns=table.target), table.rows[table.target]
    classes = y.nunique() == 2 or not pd.api.types.is_numeric_dtype(y)
    losses: dict[str, list[Any]] = {name: [] for name in SELECTORS}
    dropped = dict.fromkeys(SELECTORS, 0.0)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for train, test in (StratifiedKFold if classes else KFold)(FOLDS, shuffle=True, random_state=seed).split(x, y):
            chosen = _selections(x.iloc[train], y.iloc[train], classes)
            scores = {kept: _scores(x[list(kept)], y, train, test, classes) for kept in {tuple(x), *chosen.values()}}
            for name, kept in chosen.items():
                losses[name].append(scores[tuple(x)] - scores[kept])
                dropped[name] += (x.shape[1] - len(kept)) / FOLDS
    return {name: Cost(np.mean(losses[name], axis=0).tolist(), dropped[name], x.shape[1]) for name in SELECTORS}


def _selections(x: pd.DataFrame, y: pd.Series, classes: bool) -> dict[str, tuple[str, ...]]:
    from feature_engine.selection import SmartCorrelatedSelection

    ours = FeatureSelector(max_abs=LIMIT).fit(x, y)
    taken_back = set(ours.report_.features.dropna(subset="gain").feature)
    peer = SmartCorrelatedSelection(method="spearman", threshold=LIMIT, selection_method="corr_with_target")
    peer.fit(x, y.astype("category").cat.codes if classes else y)
    kept = tuple(ours.get_feature_names_out())
    walked = tuple(name for name in kept if name not in taken_back)
    return dict(zip(SELECTORS, (kept, walked, tuple(peer.get_feature_names_out())), strict=True))


def _scores(x: pd.DataFrame, y: pd.Series, train: Any, test: Any, classes: bool) -> Any:
    from sklearn import compose, ensemble, impute, linear_model, metrics, model_selection, pipeline, preprocessing

    numbers = list(x.select_dtypes("number"))
    levels = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False), list(x.drop(columns=numbers))
    scaled = pipeline.make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler())
    linear, penalties = linear_model.RidgeCV(np.logspace(-3, 3, 7)), {"C": np.logspace(-3, 3, 7)}
    if classes:
        logistic = linear_model.LogisticRegression(max_iter=2000)
        linear = model_selection.GridSearchCV(logistic, penalties, scoring="neg_log_loss", cv=3)
    boosted = ensemble.HistGradientBoostingClassifier if classes else ensemble.HistGradientBoostingRegressor
    scorer = metrics.get_scorer("r2" if not classes else "roc_auc" if y.nunique() == 2 else "roc_auc_ovr")
    models = (
        pipeline.make_pipeline(compose.make_column_transformer((form, numbers), levels), last)
        for form, last in ((scaled, linear), ("passthrough", boosted(random_state=0)))
    )
    return np.array([scorer(model.fit(x.iloc[train], y.iloc[train]), x.iloc[test], y.iloc[test]) for model in models])
