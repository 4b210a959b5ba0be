"""Sums of products of features and the target, for `Scores.summed`.

A block has a row for each feature, and then one for the target if that is a number. Only its labelled rows count.
"""

from typing import Any

import numpy as np

from feataudit.stats import Array
from feataudit.stats.screen import Moments


def totals(block: Array, classes: Array, has_number: bool) -> Array:
    """For each row of the block: its values, those that are not 0, their sum and the sum of their sizes."""
    block, _ = _labelled(block, classes, has_number)
    present = np.isfinite(block)
    block = block if present.all() else np.where(present, block, 0)
    with np.errstate(over="ignore", invalid="ignore"):
        parts = present.sum(axis=1), np.count_nonzero(block, axis=1), block.sum(axis=1), np.abs(block).sum(axis=1)
    return np.concatenate(parts)


def filled_products(
    block: Array, classes: Array, has_number: bool, indicators: int, centres: Array, scales: Array, gaps: list[int]
) -> Array:
    """Of 1, the block's rows, the first classes' indicators, and those of some rows' gaps. A gap counts as 0."""
    block, classes = _labelled(block, classes, has_number)
    centred, present = _centred(block, centres, scales)
    rows = np.vstack([np.ones(len(classes)), centred, _indicators(classes, indicators), ~present[gaps]])
    return (rows @ rows.T).ravel()


def pair_products(
    block: Array,
    classes: Array,
    has_number: bool,
    indicators: int,
    centres: Array,
    scales: Array,
    gaps: Array,
    features: int,
) -> Array:
    """The moments of the block's rows and the indicators. Then, by pattern and response, sums of x·y, y and y²."""
    block, classes = _labelled(block, classes, has_number)
    centred, present = _centred(block, centres, scales)
    rows = np.vstack([centred, _indicators(classes, indicators)])
    patterns = np.vstack([np.ones(len(classes)), present[gaps]])
    by_response = [(np.vstack([rows * y, patterns * y, patterns * y**2]) @ patterns.T).ravel() for y in rows[features:]]
    return np.concatenate([Moments.of(rows, present[gaps]).flat(), *by_response])


def log_pair_products(block: Array, classes: Array, logs: int, has_number: bool, **arguments: Any) -> Array:
    """As `pair_products`, of ln|x| for the first `logs` rows, where 0 is a gap; and then of the target as it is."""
    logged = np.log(np.abs(block[:logs]), out=np.full_like(block[:logs], np.nan), where=block[:logs] != 0)
    return pair_products(np.vstack([logged, block[len(block) - has_number :]]), classes, has_number, **arguments)


def _labelled(block: Array, classes: Array, has_number: bool) -> tuple[Array, Array]:
    labelled = np.isfinite(block[-1]) if has_number else classes > 0
    return (block, classes) if labelled.all() else (block[:, labelled], classes[labelled])


def _centred(block: Array, centres: Array, scales: Array) -> tuple[Array, Array]:
    with np.errstate(over="ignore", invalid="ignore"):
        centred = block - centres[:, None]
        centred *= scales[:, None]
    present = np.isfinite(centred)
    centred[~present] = 0
    return centred, present


def _indicators(classes: Array, count: int) -> Array:
    return classes == np.arange(1, count + 1)[:, None]
