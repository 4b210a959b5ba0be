"""Real tables with no leak, and ways to plant one."""

import functools

import numpy as np
import pandas as pd
from sklearn import datasets
from statsmodels.datasets import anes96

from tests.support import real


def _named(name):
    rows = getattr(datasets, f"load_{name}")(as_frame=True).frame
    return rows.assign(target="c" + rows.target.astype(str)), "target"


def _read(name, target, *left_out):
    return pd.read_csv(real(f"{name}.csv"), na_values=" ").drop(columns=list(left_out)), target


_TABLES = {
    "telco": lambda: _read("telco_churn", "Churn"),
    "cells": lambda: _read("cells", "class"),
    "votes": lambda: (anes96.load_pandas().data, "vote"),
    "wine": lambda: _named("wine"),
    "digits": lambda: _named("digits"),
    "house types": lambda: _read("melbourne", "Type"),
    "melbourne": lambda: _read("melbourne", "Price"),
    "credit": lambda: _read("credit", "Limit", "Rating", "Balance"),
    "diabetes": lambda: (datasets.load_diabetes(as_frame=True).frame, "target"),
}
TWO, SEVERAL, NUMBERS = (list(_TABLES)[start : start + 3] for start in (0, 3, 6))


@functools.cache
def table(name):
    """With its target as `y`."""
    rows, target = _TABLES[name]()
    return rows.rename(columns={target: "y"})


def is_number(y):
    return pd.api.types.is_numeric_dtype(y) and y.nunique() > 2


def codes(y):
    """The classes from the commonest, or the deciles."""
    if is_number(y):
        return pd.qcut(y, 10, labels=False).to_numpy()
    return y.map({label: code for code, label in enumerate(y.value_counts().index)}).to_numpy()


def chosen(y):
    """The rarest class, or the top third."""
    return (y > y.quantile(2 / 3)).to_numpy() if is_number(y) else codes(y) == codes(y).max()


def values(y, random):
    """The target, or a number that its classes are cut from."""
    return y.to_numpy() if is_number(y) else 1 + codes(y) + random.random(len(y))


def shops(y, random, rows_each=4):
    return random.integers(0, len(y) // rows_each, len(y))


def response(y):
    return y if is_number(y) else pd.Series(1.0 * chosen(y))


def _status(y, random):
    """Each class has two codes, far apart, so that no line fits."""
    return {"x": np.where(random.random(len(y)) < 0.5, 100 + 7 * codes(y), 500 - 7 * codes(y))}


def _separated(y, random):
    order = np.roll(np.arange(codes(y).max() + 1), 1)
    return {"x": random.choice([-1, 1], len(y)) * (order[codes(y)] + random.random(len(y)))}


def _boat(y, random):
    share = np.where(chosen(y), 1.0, 0.0) if is_number(y) else np.where(chosen(y), 0.95, 0.01)
    return {"x": pd.Series(random.choice(list("ABCDEFGH"), len(y))).where(random.random(len(y)) < share)}


def _refund(y, random):
    is_refunded = chosen(y) & (random.random(len(y)) < (1 if is_number(y) else 0.6))
    return {"x": is_refunded * random.lognormal(3, 1, len(y)).round(2)}


def _difference(y, random):
    took = values(y, random)
    start = 1.7e9 + 1000 * took.std() * random.random(len(y))
    return {"x": start, "x2": np.where(random.random(len(y)) < 0.1, np.nan, start + took)}


def _ratio(y, random):
    size = random.lognormal(4, 2, len(y))
    return {"x": size, "x2": size * values(y, random)}


def _encoding(y, random, smoothing=0):
    groups = response(y).groupby(shops(y, random))
    return {"x": (groups.transform("sum") + smoothing * response(y).mean()) / (groups.transform("size") + smoothing)}


LEAKS = {
    "a status code": _status,
    "a number that separates": _separated,
    "a logarithm": lambda y, random: {"x": np.log(values(y, random))},
    "a boat": _boat,
    "a refund": _refund,
    "a difference": _difference,
    "a ratio": _ratio,
    "an encoding": _encoding,
}
