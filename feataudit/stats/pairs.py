"""How well each pair of features explains a response together, from `products.pair_products`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from feataudit.stats import Array
from feataudit.stats.screen import Moments, Screen

_BAND = 64
"""Features at a time, so that no temporary is as large as all pairs."""


class PairFit(NamedTuple):
    first: int
    second: int
    evidence: float
    """It grows with the rows, and with how much less the two leave unexplained than the better one does."""
    weight: float
    """The fit is the first plus this times the second."""


def best_pairs(
    flat: Array, features: int, gaps: Array, ceilings: list[float], least_fit: float, most_left: float
) -> Iterator[PairFit]:
    """For each response, each feature's best partner. A response's ceiling is the R² that counts as a perfect fit.

    Every figure of a pair is taken on the rows that it shares, or a small difference would drown.
    """
    columns, patterns = features + len(ceilings), int(gaps.sum()) + 1
    size = (columns + 2 * patterns) * patterns
    moments, *by_response = np.split(flat, [-k * size for k in range(len(ceilings), 0, -1)])
    gaps, own = np.append(gaps, np.zeros(columns - len(gaps), bool)), slice(features)
    found = Moments.from_flat(moments, columns, patterns)
    screen, pattern = Screen.of(found, gaps), (np.cumsum(gaps) * gaps)[own] if gaps.any() else np.zeros(1, int)
    deviation, n = screen.deviation[own, own], screen.n[own, own]
    r, deviation_of, n_of = (np.broadcast_to(part, (features, features)) for part in (screen.r[own, own], deviation, n))
    del screen
    for ceiling, products in zip(ceilings, by_response, strict=True):
        xy, y, squares = np.split(products.reshape(-1, patterns), [columns, columns + patterns])
        link = np.empty((features, len(pattern)))
        for band in (slice(start, min(start + _BAND, features)) for start in range(0, features, _BAND)):
            per_band = band if len(pattern) > 1 else slice(1)  # without gaps, all share their rows
            both, rows = np.ix_(pattern[per_band], pattern), n[per_band]
            with np.errstate(all="ignore"):
                mean = y[both] / rows
                spread = np.sqrt(squares[both] / rows - mean**2)
                link[band] = (xy[band, pattern] - mean * found.sums[band, pattern]) / (rows * deviation[band] * spread)
        link = np.broadcast_to(np.nan_to_num(link, False, posinf=0, neginf=0), r.shape)
        for a in range(features):  # a row at a time stays in the cache
            mine, theirs, apart = link[a], link[:, a], 1 - r[a] ** 2
            fit = (theirs - r[a] * mine) ** 2 / np.maximum(apart, 1e-13) + mine**2
            if not len(others := np.flatnonzero((fit > least_fit * ceiling) & (apart > 1e-13) & (n_of[a] > 5))):
                continue
            together, alone = fit[others], np.maximum(mine[others] ** 2, theirs[others] ** 2)
            left = (1 - np.minimum(together / ceiling, 0.9999)) / (1 - np.minimum(alone / ceiling, 0.99))
            # Honest features often pass a class's ceiling too. There, what counts is how little each does alone.
            shrunk = np.log(left) if ceiling == 1 else np.log(alone / together + 0.01)
            evidence = np.round((left < most_left) * (n_of[a, others] - 3) * (together - alone - shrunk), 6)
            b = int(others[evidence.argmax()])
            slopes = mine[b] - r[a, b] * theirs[b], theirs[b] - r[a, b] * mine[b]
            if evidence.max() > 0 and slopes[0] and deviation_of[b, a]:
                weight = slopes[1] / slopes[0] * deviation_of[a, b] / deviation_of[b, a]
                yield PairFit(a, b, float(evidence.max()), float(weight))
