"""Hashes of a category's levels. They summarize all its rare levels in bounded space, and without their text."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from feataudit.stats import Array

HASH_RANGE = 1 << 32
HASH_MULTIPLIER = 1_640_531_527
"""Mixes the bits of a CRC. It is under 2^31, so the product fits Spark's signed 64-bit integer."""
_BUCKETS_PER_LEVEL = 8
"""Few enough that a guessed text falls in an occupied bucket about one time in eight, which confirms nothing."""
_MAX_SAMPLED_BUCKETS = 2048


def hash_levels(texts: Sequence[str]) -> Array:
    """Return the hash of each text, counting 1.0 as 1. Baselines depend on this function, so it must not change."""
    checksums = (zlib.crc32(text.removesuffix(".0").encode(errors="replace")) for text in texts)
    return np.fromiter(checksums, np.int64, len(texts)) * HASH_MULTIPLIER % HASH_RANGE


class LevelBuckets(NamedTuple):
    """Row counts by hash bucket. The hash range is cut into `total` buckets, of which the first `sampled` count."""

    total: int
    sampled: int
    counts: Mapping[int, int]
    """The row count of each occupied bucket, by its index."""

    @classmethod
    def from_counts(cls, total: int, counts: Mapping[int, int]) -> LevelBuckets:
        """Return stored buckets, whose sampled range follows from `total`."""
        return cls(total, min(total, _MAX_SAMPLED_BUCKETS), counts)

    @property
    def estimated_level_count(self) -> float:
        """The number of levels for which stored buckets were sized."""
        return self.total / _BUCKETS_PER_LEVEL


class LevelSample(NamedTuple):
    """Every level whose hash is under `hash_limit`. Two tables therefore sample the same levels."""

    levels: Sequence[str]
    hashes: Array
    counts: Array
    hash_limit: int

    def to_buckets(self, excluded_levels: Collection[str], total: int, max_sampled: int) -> LevelBuckets:
        """Count all but `excluded_levels` in the first `max_sampled` of `total` buckets, or in all that are covered."""
        sampled = min(max_sampled, self.hash_limit * total // HASH_RANGE)
        counts: dict[int, int] = {}
        for level, level_hash, row_count in zip(self.levels, self.hashes.tolist(), self.counts.tolist(), strict=True):
            index = level_hash * total // HASH_RANGE
            if index < sampled and level not in excluded_levels:
                counts[index] = counts.get(index, 0) + row_count
        return LevelBuckets(total, sampled, dict(sorted(counts.items())))

    def to_stored_buckets(self, excluded_levels: Collection[str]) -> LevelBuckets:
        """Return the buckets that a baseline keeps for all levels but `excluded_levels`."""
        sampled_level_count = sum(level not in excluded_levels for level in self.levels)
        level_count = max(sampled_level_count * HASH_RANGE // self.hash_limit, 1)
        return self.to_buckets(excluded_levels, _BUCKETS_PER_LEVEL * level_count, _MAX_SAMPLED_BUCKETS)
