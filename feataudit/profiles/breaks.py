"""What it is for a column to break, as opposed to move; and the breaks that its gaps or its type show."""

from typing import Literal, NamedTuple

import numpy as np

from feataudit.limits import MAX_CATEGORY_DISTINCT_RATE
from feataudit.profiles.profile import Profile
from feataudit.stats.distance import distance
from feataudit.stats.significance import more_common_p, other_share_p
from feataudit.stats.sketch import Levels, Numbers, Sketch, Value, is_known, is_number
from feataudit.text.words import percent

Kind = Literal[
    "missing", "spike", "scale", "range", "levels", "target", "swapped", "shuffled", "duplicates", "rows", "truncated"
]

MUCH, SOME, LITTLE = 0.1, 0.05, 0.01
"""Shares of the rows."""
_MAX_FILL_RATE_RATIO = 1.5
"""A sparse column loses a third of its values long before its null rate moves by `MUCH`."""
_MIN_UNSUMMARIZED_ROWS = 100
_MAX_FREE_TEXT_REPEAT_RATE = 1 - MAX_CATEGORY_DISTINCT_RATE


class Rows(NamedTuple):
    """Those at fault: the ones whose value stands so to `value`, or that have none."""

    relation: Literal["missing", "=", "<", ">"]
    value: Value = 0.0


class Break(NamedTuple):
    kind: Kind
    message: str
    cause: str
    """The usual one, as a question."""
    now: float
    was: float
    n: int
    p: float
    rows: Rows | None = None
    warns: bool = False
    keeps_links: bool = False
    """Whether it leaves the column's correlations as they were."""
    factor: float | None = None
    """The factor by which all the values were multiplied."""


def of_gaps(then: Profile, now: Profile) -> Break | None:
    share, was = now.missing / now.rows, then.missing / then.rows
    are_new = not then.missing and share >= LITTLE
    emptied = now.sketch.n * then.rows < MUCH * then.sketch.n * now.rows
    moved = abs(share - was) >= MUCH + 0.2 * was * (1 - was)  # where gaps are usual, their share varies too
    fill_rate, previous_fill_rate = now.sketch.n / now.rows, then.sketch.n / then.rows
    has_lost_values = fill_rate * _MAX_FILL_RATE_RATIO < previous_fill_rate
    has_gained_values = fill_rate > _MAX_FILL_RATE_RATIO * previous_fill_rate
    if not (moved or are_new or has_lost_values or has_gained_values):
        return None
    message = f"{percent(now.missing, now.rows)} missing, was {percent(then.missing, then.rows)}"
    if not (moved or are_new):
        message += f" ({percent(fill_rate, 1)} have a value, was {percent(previous_fill_rate, 1)})"
    return Break(
        "missing",
        message,
        "A join that finds no match, or a source that stopped?" if share > was else "Are its gaps now filled in?",
        now=share,
        was=was,
        n=now.rows,
        p=other_share_p(now.missing, now.rows, then.missing, then.rows),
        rows=Rows("missing"),
        warns=not (moved or has_lost_values),
        keeps_links=not emptied,
    )


def of_dates(then: Profile, now: Profile) -> Break | None:
    if not (then.holds_dates and then.sketch.n and now.sketch.n) or now.holds_dates:
        return None
    message = "it held dates, and some or all of its values no longer read as dates"
    return Break("levels", message, "Another format, or a default?", now=0.0, was=1.0, n=now.sketch.n, p=0.0)


def of_type(then: Profile, now: Profile, note: str) -> Break | None:
    """For a column that is now ignored. Among few rows, a category of many levels looks like free text."""
    was, n = then.sketch, now.sketch.n
    repeats = sum(max(rows / was.n * n - 1, 0) for rows in was.common(1).values())
    if isinstance(was, Levels) and was.buckets:
        tail_repeats = max(was.unlisted_row_count - was.buckets.estimated_level_count, 0)
        repeats += tail_repeats / was.n * n * min(n / was.n, 1)  # a smaller sample repeats fewer of its levels
    if not (n and is_known(was)) or (isinstance(was, Levels) and repeats < 0.2 * n + 5):
        return None
    message = f"it held {'numbers' if isinstance(was, Numbers) else 'levels'}, and is now {note}"
    p = 0.0
    if isinstance(was, Levels):
        p = more_common_p(round(repeats / n * was.n), was.n, round(_MAX_FREE_TEXT_REPEAT_RATE * n), n)
    return Break("levels", message, "Another column's values?", now=0.0, was=1.0, n=n, p=p)


def detect_type_change(previous: Sketch, current: Sketch) -> Break | None:
    """Return an anomaly if one sketch holds numbers, and most rows of the other hold text that is no numeral."""
    if isinstance(previous, Numbers) == isinstance(current, Numbers) or not (is_known(previous) and is_known(current)):
        return None
    text, numbers = (previous, current) if isinstance(previous, Levels) else (current, previous)
    assert isinstance(text, Levels)
    numeral_count = sum(rows for level, rows in text.counts.items() if is_number(level))
    if 2 * numeral_count > sum(text.counts.values()):
        return None
    message = "it held text, and now holds numbers" if text is previous else "it held numbers, and now holds text"
    p = more_common_p(text.n - numeral_count, text.n, 0, numbers.n)
    return Break("levels", message, "Another encoding, or another column's values?", 0.0, 1.0, current.n, p)


def detect_truncated_profile(stored: Sketch, current: Sketch) -> Break | None:
    """Return a warning if `stored` omits rows that a profile of `current` would summarize, as format 2 could."""
    if isinstance(stored, Levels):
        has_buckets_today = isinstance(current, Levels) and current.sample is not None
        unsummarized_count = stored.unlisted_row_count if has_buckets_today and not stored.buckets else 0
        min_count = min(SOME * stored.n, (stored.n - stored.top) / 2)
    else:
        remainder = stored.without(stored.point_masses)
        unsummarized_count = int((np.append(remainder.below, remainder.n) - np.append(0, remainder.upto)).max())
        min_count = remainder.n / 2
    if unsummarized_count < max(_MIN_UNSUMMARIZED_ROWS, min_count):
        return None
    return Break(
        "truncated",
        f"the baseline's profile is of format 2 and says nothing of {unsummarized_count:,} of its values",
        "A fault in those values would pass. While the data is valid, store a complete profile.",
        now=unsummarized_count / stored.n,
        was=unsummarized_count / stored.n,
        n=stored.n,
        p=0.0,
        warns=True,
        keeps_links=True,
    )


def of_swap(then: Sketch, now: Sketch, other: str) -> Break:
    """For a column whose values have changed places with another's."""
    moved = distance(then, now)
    assert moved, "only columns that moved are tried"
    message = f"it now looks as {other} did, and {other} as it did ({moved.name} distance {moved.value:.2f})"
    return Break("swapped", message, "Columns taken by position?", now=moved.value, was=0.0, n=now.n, p=moved.p)
