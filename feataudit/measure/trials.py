"""Cross-validated scores of a simple model on some of the features."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feataudit import host, limits
from feataudit.errors import FeatauditError
from feataudit.sql.frame import Frame, Term, is_present
from feataudit.stats import Array
from feataudit.table.columns import Column
from feataudit.table.table import Table
from feataudit.text.words import count, fold

FOLDS = 5
_LEVELS = 50  # a category's rarer levels share one indicator


@dataclass
class Score:
    folds: Array
    seconds: float

    @property
    def mean(self) -> float:
        return float(self.folds.mean())


class Trials:
    """One table's rows and folds, on which sets of features are compared."""

    def __init__(self, table: Table, frame: Frame, columns: Sequence[Column], target: Column, classes: bool) -> None:
        try:
            from sklearn.model_selection import KFold, StratifiedKFold
        except ImportError as error:
            raise FeatauditError(
                "this check needs the `models` extra. Install it with: pip install scikit-learn"
            ) from error
        self.classes, self.threads = classes, table.dataset.threads
        self.columns = sorted(columns, key=lambda column: fold(column.name))
        frame = frame.where(is_present(target.present(table.dialect)))
        total = table.count(frame)
        data = self._fetch(table, frame, [*self.columns, target], total)
        if classes and len(data):  # a class must appear in every fold
            _, codes, sizes = np.unique(data[:, -1], return_inverse=True, return_counts=True)
            data = data[sizes[codes] >= FOLDS]
        self.x, self.y = data[:, :-1], data[:, -1]
        self.distinct = len(np.unique(self.y))
        if len(data) < 2 * FOLDS or self.distinct < 2:
            raise FeatauditError(
                f"{FOLDS} folds need {2 * FOLDS} or more rows, and a target that varies with {FOLDS} or more rows "
                f"in each class; {target.name} gives {count(len(data), 'such row')}. Add rows, or remove this check."
            )
        sampled = "a seeded sample of " if total > limits.MODEL_ROWS else ""
        self.basis = f"{FOLDS} folds on {sampled}{count(len(data), 'row')}"
        splitter = (StratifiedKFold if classes else KFold)(FOLDS, shuffle=True, random_state=0)
        self.folds = list(splitter.split(self.x, self.y))
        self._scores: dict[tuple[Any, ...], Score] = {}

    @staticmethod
    def _fetch(table: Table, frame: Frame, columns: list[Column], total: int) -> Array:
        """Numbers as they are, and each category as the position of its value among those sorted."""
        terms = [column.present(table.dialect) for column in columns]
        terms = [
            Term.over(f"CAST({t.sql} AS DOUBLE)", t) if c.number else t for c, t in zip(columns, terms, strict=True)
        ]
        sql = frame.scan(terms)
        share = limits.MODEL_ROWS / max(total, 1)
        rows = table.dataset.query(table.dialect.sample(sql, share) if share < 1 else sql)
        data = np.empty((len(rows), len(columns)))
        for i, cells in enumerate(zip(*rows, strict=True)):
            data[:, i] = cells if columns[i].number else np.unique([c or "" for c in cells], return_inverse=True)[1]
        return data[np.lexsort(data.T[::-1])]  # the folds must not depend on row order

    def metric(self, asked: str | None) -> str:
        fitting = ("auc", "accuracy") if self.classes else ("r2",)
        if asked not in (None, *fitting):
            raise FeatauditError(f"metric {asked} does not suit this target. Use {' or '.join(fitting)}.")
        return asked or fitting[0]

    def score(self, features: Sequence[Column], model: str, metric: str) -> Score:
        from sklearn.model_selection import cross_val_score

        used = [i for i, column in enumerate(self.columns) if column in features]
        if (key := (model, metric, *used)) not in self._scores:
            scoring = {"auc": "roc_auc" if self.distinct == 2 else "roc_auc_ovr"}.get(metric, metric)
            y = np.unique(self.y, return_inverse=True)[1] if self.classes else self.y
            pipeline = self._pipeline(used, model)  # its imports are no part of the fit time
            started = time.perf_counter()
            with host.ignore_warnings():
                folds = cross_val_score(pipeline, self.x, y, cv=self.folds, scoring=scoring, error_score="raise")
            self._scores[key] = Score(folds, time.perf_counter() - started)
        return self._scores[key]

    def _pipeline(self, used: list[int], model: str) -> Any:
        from sklearn import compose, dummy, ensemble, impute, linear_model, pipeline, preprocessing

        if not used:
            return dummy.DummyClassifier() if self.classes else dummy.DummyRegressor()
        numbers = pipeline.make_pipeline(
            impute.SimpleImputer(strategy="median", keep_empty_features=True), preprocessing.StandardScaler()
        )
        levels = preprocessing.OneHotEncoder(handle_unknown="ignore", max_categories=_LEVELS, sparse_output=False)
        prepare = compose.make_column_transformer(
            (numbers, [i for i in used if self.columns[i].number]),
            (levels, [i for i in used if not self.columns[i].number]),
        )
        if model == "forest":
            forest = ensemble.RandomForestClassifier if self.classes else ensemble.RandomForestRegressor
            share = "sqrt" if self.classes else 1 / 3
            last = forest(50, max_features=share, min_samples_leaf=3, random_state=0, n_jobs=self.threads)
        else:  # the slight ridge only keeps exactly dependent columns from blowing up
            last = linear_model.LogisticRegression(max_iter=1000) if self.classes else linear_model.Ridge(1e-6)
        return pipeline.make_pipeline(prepare, last)
