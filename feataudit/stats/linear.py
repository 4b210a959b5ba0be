"""Variance inflation, exact dependencies, least squares and what a column adds, all from a correlation matrix."""

from dataclasses import dataclass

import numpy as np

from feataudit.stats import Array

EXACT = 1e-11  # a column with less of its variance unexplained is an exact combination of others
_NOTHING_LEFT = 1e-14  # two times in a year that differ by seconds leave more than this


@dataclass
class Inflation:
    vif: Array
    dependencies: list[dict[int, float]]
    """Each is weights w, by column, such that the standardised columns' weighted sum is 0."""
    basis: list[int]
    """Columns that span all the others."""


def inflation(r: Array) -> Inflation:
    from scipy.linalg import lapack, solve_triangular

    factor, pivots, rank, _ = lapack.dpstrf(r, tol=EXACT)
    basis, rest = pivots[:rank] - 1, pivots[rank:] - 1
    upper = np.triu(factor[:rank, :rank])
    inverse, _ = lapack.dtrtri(upper)
    vif = np.empty(len(r))
    vif[basis] = np.einsum("ij,ij->i", inverse, inverse)
    dependencies = []
    if len(rest):
        for column, weights in zip(rest, solve_triangular(upper, factor[:rank, rank:]).T, strict=True):
            # A column belongs if, without it, the fit would no longer be exact.
            used = np.flatnonzero(weights**2 / np.einsum("ij,ij->i", inverse, inverse) > EXACT)
            dependencies.append({int(column): -1.0} | {int(basis[i]): float(weights[i]) for i in used})
    for dependency in dependencies:
        vif[list(dependency)] = np.inf
    return Inflation(np.maximum(vif, 1), dependencies, sorted(basis.tolist()))


def rough_inflation(r: Array) -> Array:
    """VIFs from correlations taken on different rows. Their matrix may have eigenvalues at or under 0."""
    values, vectors = np.linalg.eigh(r)
    return vectors**2 @ (1 / np.maximum(np.abs(values), 1e-4))


class GrowingSet:
    """The VIFs of a set of columns as it grows one column at a time."""

    def __init__(self, r: Array) -> None:
        self.r = r
        self.members: list[int] = []
        self.vif = np.empty(0)
        self._inverse_factor = np.zeros_like(r)

    def trial(self, column: int) -> tuple[Array, Array]:
        """The VIFs with `column` added last, and the step that `add` takes."""
        k = len(self.members)
        inverse = self._inverse_factor[:k, :k]
        projection = inverse @ self.r[column, self.members]
        unexplained = 1 - projection @ projection
        if unexplained < EXACT:
            return np.append(self.vif, np.inf), np.empty(0)
        step = np.append(-(projection @ inverse), 1) / np.sqrt(unexplained)
        return np.append(self.vif, 0) + step**2, step

    def add(self, column: int, vif: Array, step: Array) -> None:
        if len(step):  # an exact combination adds nothing to the span
            self._inverse_factor[len(self.members), : len(step)] = step
            self.members.append(column)
            self.vif = vif


@dataclass
class Fit:
    estimates: Array
    """The intercept first."""
    errors: Array
    r_squared: float
    freedom: int


def least_squares(r: Array, mean: Array, deviation: Array, n: int) -> Fit:
    """Regress the last column on the others, which must be independent, with an intercept."""
    inverse = np.linalg.inv(r[:-1, :-1])
    beta = np.linalg.solve(r[:-1, :-1], r[:-1, -1])
    r_squared = min(1.0, float(beta @ r[:-1, -1]))
    freedom = n - len(r)
    noise = deviation[-1] * np.sqrt((1 - r_squared) / freedom)
    slopes = beta * deviation[-1] / deviation[:-1]
    offset = mean[:-1] / deviation[:-1]
    errors = noise * np.append(np.sqrt(1 + offset @ inverse @ offset), np.sqrt(np.diag(inverse)) / deviation[:-1])
    return Fit(np.append(mean[-1] - slopes @ mean[:-1], slopes), errors, r_squared, freedom)


class Sweep:
    """What is left of some columns' covariances, as more of them are regressed out."""

    def __init__(self, products: Array) -> None:
        """`products` has the sums of products of 1, which comes first, and the columns."""
        self.n = round(products[0, 0])
        means = products[0, 1:] / max(self.n, 1)
        scatter = products[1:, 1:] - np.outer(products[0, 1:], means)
        varies = np.diag(scatter) > 1e-9 * np.diag(products)[1:]
        self.variances = np.diag(scatter) * varies
        scale = np.divide(1, np.sqrt(self.variances), out=np.zeros(len(means)), where=varies)
        self.left = scatter * scale * scale[:, None]
        self.used = 0

    def regress_out(self, columns: list[int]) -> None:
        values, vectors = np.linalg.eigh(self.left[np.ix_(columns, columns)])
        independent = values > _NOTHING_LEFT * len(columns)
        parts = self.left[:, columns] @ (vectors[:, independent] / np.sqrt(values[independent]))
        self.left -= parts @ parts.T
        self.used += int(independent.sum())

    def gains(self, responses: list[int]) -> tuple[Array, float]:
        """The share of the responses' variance that each column would explain next, and the share unexplained."""
        weights, left = self.variances[responses] / (self.variances[responses].sum() or 1), np.diag(self.left)
        explained = self.left[:, responses] ** 2 @ weights
        gains = np.divide(explained, left, out=np.zeros(len(left)), where=left > _NOTHING_LEFT * (self.used + 1))
        return gains, float(left[responses] @ weights)
