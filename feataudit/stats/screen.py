"""Every pair's correlation from matrix products, with an error bound that cannot miss a pair."""

from dataclasses import dataclass

import numpy as np

from feataudit.stats import Array

_ROUNDING = 1e-10  # far above the relative error of a float64 sum taken in blocks
ROUGH_ROWS = 4_096
_ROUGH = 4 * ROUGH_ROWS * 2.0**-24  # an r rests on three such sums in float32, each of which may err by a step a row


@dataclass
class Moments:
    """Sums over rows, which add across blocks and machines.

    Pattern 0 is "every row"; pattern k > 0 is "the rows where the k-th column with gaps is present".
    """

    cross: Array
    """Column by column: the sum of products."""
    counts: Array
    """Pattern by pattern: the rows in both."""
    sums: Array
    """Column by pattern."""
    squares: Array
    """Column by pattern."""

    @classmethod
    def of(cls, block: Array, present: Array) -> Moments:
        """`block` has a row per column, 0 where missing; `present` a row per column with gaps."""
        cross = block @ block.T
        if not len(present):
            rows = np.full((1, 1), float(block.shape[1]))
            return cls(cross, rows, block.sum(axis=1, keepdims=True), np.diag(cross)[:, None].copy())
        patterns = np.ones((len(present) + 1, block.shape[1]), block.dtype)
        patterns[1:] = present
        return cls(cross, patterns @ patterns.T, block @ patterns.T, (block * block) @ patterns.T)

    def in_doubles(self) -> Moments:
        return Moments(*(part.astype(float, copy=False) for part in vars(self).values()))

    def flat(self) -> Array:
        return np.concatenate([part.ravel() for part in vars(self).values()])

    @classmethod
    def from_flat(cls, flat: Array, columns: int, patterns: int) -> Moments:
        shapes = [(columns, columns), (patterns, patterns), (columns, patterns), (columns, patterns)]
        parts = np.split(flat, np.cumsum([rows * width for rows, width in shapes[:-1]]))
        return cls(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    def scaled(self, by: Array) -> Moments:
        """As if each column had been multiplied first."""
        for sums in (self.cross, self.cross.T, self.sums, self.squares, self.squares):
            sums *= by[:, None]
        return self

    def subset(self, columns: Array, gaps: Array) -> Moments:
        """`gaps` marks those of all the columns that have missing values."""
        patterns = np.append(0, np.cumsum(gaps)[columns][gaps[columns]])
        by_pattern = np.ix_(columns, patterns)
        return Moments(
            self.cross[np.ix_(columns, columns)],
            self.counts[np.ix_(patterns, patterns)],
            self.sums[by_pattern],
            self.squares[by_pattern],
        )

    def add(self, other: Moments) -> Moments:
        self.cross += other.cross
        self.counts += other.counts
        self.sums += other.sums
        self.squares += other.squares
        return self


@dataclass
class Screen:
    """Column-by-column matrices; all but `r` may be smaller arrays that broadcast."""

    r: Array
    n: Array
    deviation: Array
    """Of the row's column on the rows that the pair shares."""
    rounding: Array
    """Bounds the floating-point error of `r`."""
    angle: Array
    """Bounds how far ranking the shared rows anew can turn the two vectors, in radians."""

    @classmethod
    def of(cls, moments: Moments, gaps: Array, rough: bool = False) -> Screen:
        """`gaps` marks the columns that have missing values."""
        pattern = np.cumsum(gaps) * gaps if gaps.any() else np.zeros(1, int)
        n = moments.counts[np.ix_(pattern, pattern)]
        sums, squares = moments.sums[:, pattern], moments.squares[:, pattern]
        with np.errstate(all="ignore"):
            scatter = squares - sums * sums / n
            scatter = np.where(scatter > 0, scatter, np.nan)
            scale = scatter**-0.5
            r = moments.cross - (sums / n) * sums.T
            r *= scale
            r *= scale.T
            del sums, scale  # with gaps, each is as large as r
            # Cancellation multiplies the error by squares / scatter. Where nothing is left, all is open.
            lost = np.nan_to_num((_ROUGH if rough else _ROUNDING) * squares / scatter, False, nan=2.0, posinf=2.0)
            del squares
            scatter /= n
            deviation = np.nan_to_num(np.sqrt(scatter, out=scatter), False)
        rounding = lost + lost.T if gaps.any() else 2 * lost.max(keepdims=True)
        r[~np.isfinite(r)] = 0
        return cls(np.clip(r, -1, 1, out=r), n, deviation, rounding, np.zeros((1, 1)))

    def allow_for_reranking(self, moved: Array, unit: Array) -> None:
        """Spearman ranks a pair's shared rows, but `r` used each column's ranks over all its rows.

        `moved[i, j]` bounds the root-mean-square distance, in ranks, between column i's ranks and
        some rescaling of its ranks on the rows shared with j. `unit` is each column's deviation.
        """
        with np.errstate(all="ignore"):
            sine = np.where(moved > 0, moved / (self.deviation * unit[:, None]), 0) * (1 + 1e-6 + self.rounding)
        turn = np.where(sine < 1, np.arcsin(np.minimum(sine, 1)), np.pi)
        self.angle = turn + turn.T

    def at_most(self) -> Array:
        """No pair's true |r| is above this."""
        bound = np.abs(self.r)
        bound += self.rounding
        if self.angle.any():
            bound = np.cos(np.maximum(np.arccos(np.minimum(bound, 1)) - self.angle, 0)) + _ROUNDING
        return bound


def count_bits(rows: Array) -> Array:
    """For each bit of some rows of bytes, the rows that have it. Eight counts of up to 255 add up as one word."""
    words = np.unpackbits(rows, axis=1).view(np.uint64)
    return np.add.reduceat(words, np.arange(0, len(words), 255)).view(np.uint8).sum(axis=0, dtype=np.int32)


def moved_by_removal(present: Array, shared: Array) -> Array:
    """Removing k rows lowers each rank by 0 to k, which is within k/2 of one common shift."""
    return (present[:, None] - shared) / 2


def moved_by_buckets(sizes: Array, shared: Array) -> Array:
    """A closer bound for one column, from where along its ranks the rows are removed.

    `sizes[b]` counts its rows in the b-th range of ranks, and `shared[j, b]` those that column j has too.
    """
    kept = np.maximum(shared.sum(axis=1, keepdims=True), 1)
    stretch = sizes.sum() / kept - 1
    removed = sizes - shared
    removed_to, shared_to = np.cumsum(removed, axis=1), np.cumsum(shared, axis=1)
    # old rank - (1 + stretch) * new rank = rows removed below - stretch * new rank
    high = removed_to - stretch * (shared_to - shared)
    low = removed_to - removed - stretch * (shared_to + 1)
    worst = np.maximum(np.abs(high), np.abs(low))
    return np.sqrt((shared * worst**2).sum(axis=1) / kept[:, 0])


def kendall_at_most(spearman: Array, n: Array, tied_pairs: Array) -> Array:
    """Daniels' inequality, 3·tau ≤ 1 + 2·rho, for finite n and widened from tau-a to tau-b."""
    with np.errstate(all="ignore"):
        untied = np.maximum(1 - tied_pairs[:, None] / (n * (n - 1) / 2), 0)
        bound = (n - 2 + 2 * (n + 1) * spearman) / (3 * n) / np.sqrt(untied * untied.T)
    return np.nan_to_num(bound + _ROUNDING, nan=1.0)
