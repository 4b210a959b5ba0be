"""A feature's buckets against the target, and how much of the target they explain."""

from typing import NamedTuple

import numpy as np

from feataudit.stats import Array


class Table(NamedTuple):
    """Bucket 0 is for the rows where the feature is missing, and class 0 for those where the target is."""

    counts: Array
    """The rows by bucket and class."""
    ranks: Array
    """By bucket, the sum of the target's doubled ranks."""
    gap_squares: float
    """In bucket 0, the sum of their squares."""

    def merged(self, starts: Array) -> Table:
        """Each run of buckets from one of `starts` to the next, as one."""
        return self._replace(counts=np.add.reduceat(self.counts, starts), ranks=np.add.reduceat(self.ranks, starts))


def rank_buckets(doubled: Array, n: int, buckets: int) -> Array:
    """ceil(rank / n * buckets), from the doubled ranks of n values. Equal values stay together, and 0 stays 0."""
    found = np.multiply(doubled, buckets, dtype=np.int64)
    found += 2 * n - 1 if n else 0
    found //= max(2 * n, 1)
    return found


def tabulate(buckets: Array, classes: Array, ranks: Array | None, shape: tuple[int, int]) -> Table:
    """The first three have an item for each row."""
    cells = np.multiply(buckets, shape[1], dtype=np.int64)
    cells += classes
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    if ranks is None:
        return Table(counts, np.zeros(shape[0]), 0.0)
    gap_squares = float((ranks[buckets == 0].astype(float) ** 2).sum()) if counts[0].any() else 0.0
    return Table(counts, np.bincount(buckets, ranks, shape[0]), gap_squares)


def share_of_classes(counts: Array) -> float:
    """Goodman and Kruskal's tau: the share of the classes' variance that lies between the rows of `counts`."""
    sizes, classes = counts.sum(axis=1), counts.sum(axis=0)
    n = sizes.sum()
    alike = classes @ classes / n
    return float(((counts**2).sum(axis=1) @ (1 / sizes) - alike) / (n - alike))


def class_dimensions(classes: Array) -> float:
    """As how many independent numbers the classes' indicators vary, by Satterthwaite's rule. Two classes give 1."""
    p = classes / classes.sum()
    alike = p @ p
    return float((1 - alike) ** 2 / (alike - 2 * (p**3).sum() + alike**2))


def less_chance(share: float, groups: int, n: int) -> float:
    """Kelley's epsilon squared: a share of variance, less what so many groups would explain by chance."""
    return max(round(1 - (1 - share) * (n - 1) / (n - groups), 14), 0)


def level_separation(counts: Array) -> float:
    """2·AUC − 1 of levels against two classes, with each row scored by the rate among the other rows of its level.

    That puts each positive just under the negatives of its own level, and the last sum makes those pairs ties.
    """
    down, up = counts[counts.any(axis=1)].T
    others = down + up - 1
    scores = [np.where(others > 0, hits / np.maximum(others, 1), up.sum() / counts.sum()) for hits in (up - 1, up)]
    order = np.argsort(scores[1])
    upto = np.append(0, np.cumsum(down[order]))
    below = sum(upto[np.searchsorted(scores[1][order], scores[0], side)] for side in ("left", "right"))
    return max(0.0, float((up @ below + up @ down) / (up.sum() * down.sum()) - 1))
