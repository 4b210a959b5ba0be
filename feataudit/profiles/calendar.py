"""Recognizes calendar columns, whose values move forward as a table grows or a window slides.

A calendar is exempt from comparison, so neither a name nor a magnitude is enough: the values must agree.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from feataudit.profiles.breaks import MUCH, SOME
from feataudit.profiles.profile import FEWEST_ROWS, has_few_values
from feataudit.stats import Array
from feataudit.stats.distance import distance
from feataudit.stats.sketch import Levels, Numbers, Sketch, is_number

_CYCLE_LENGTHS = {
    "doy|yday|dayofyear|day of year": 366,
    "dow|weekday|dayofweek|day of week": 7,
    "quarter|qtr|season": 4,
    "month|mnth|mon|monat|mois|mes": 12,
    "week|wk|weekofyear|woy": 53,
    "day|dayofmonth|dom": 31,
}
"""Patterns for the end of a name, the more specific first, with the number of values in the cycle."""
_COUNTER_WORDS = "period|batch|step|snapshot|cohort|cycle|wave|round|month|week|day"
_YEAR_WORDS = "year|yr|yyyy|fy|jahr|annee|anno|ano|season|vintage|cohort|period"
_TIME_WORDS = "(date|unix)?time|(time)?stamp|ts|epoch|unix|date|dt|at|created|updated|modified"
_AGGREGATION_WORDS = "last|next|past|prev|previous|prior|first|this|per|each|every|since|in|by|a"
"""Before a unit of time, these words name a quantity over that time, as in `logins_last_week`."""

_MAX_ADVANCE_YEARS = 10
_SECONDS_PER_YEAR = 365.25 * 86_400
_MAX_YEAR_COUNT = 12
_MAX_SHORT_RUN = 3
"""So few periods have no shape to test."""
_MIN_INTERQUARTILE_FRACTION = 0.35
"""Of the range. It is 0.5 for equally filled periods, and under 0.3 for normal and Poisson values."""
_FULL_CYCLE_FRACTION = 0.85
_MAX_LENGTH_RATIO = 1.5
"""Between two runs that share no period, or between a period that gained rows and the next largest."""
_MIN_DEFAULT_GROWTH = 2.5
_TAIL_FRACTION = 0.01
_MIN_DISTANCE = _MAX_P_VALUE = 0.01

_MONTHS = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_CYCLE_LABELS = (
    ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"),
    ("q1", "q2", "q3", "q4"),
)
_PERIOD_LABEL = re.compile(
    rf"(?i)({_MONTHS}|q[1-4]|spring|summer|autumn|fall|winter)([-/ ]?(\d\d)?\d\d)?|(19|20)\d\d[-/ ]?[qwm]?\d\d?"
)


class _TimeEncoding(NamedTuple):
    """A way to write an absolute time as a number."""

    low: float
    high: float
    units_per_year: float
    name_pattern: str | None = None
    """The words of which the name must have one, where the digits alone could be any quantity's."""
    value_pattern: str | None = None


_YEARS = _TimeEncoding(1900, 2100, 1, name_pattern=_YEAR_WORDS)
_TIME_ENCODINGS = (
    _YEARS,
    _TimeEncoding(190001, 220012, 100, value_pattern=r"\d{4}(0[1-9]|1[0-2])"),
    _TimeEncoding(190001, 220053, 100, "week|wk|yearweek", r"\d{4}[0-5]\d"),
    _TimeEncoding(19000101, 22001231, 10_000, value_pattern=r"\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"),
    _TimeEncoding(1e9, 4e9, _SECONDS_PER_YEAR, name_pattern=_TIME_WORDS),
    _TimeEncoding(1e12, 4e12, 1000 * _SECONDS_PER_YEAR, name_pattern=_TIME_WORDS),
)


def has_moved_on(name: str, previous: Sketch, current: Sketch) -> bool:
    """Return whether the column `name` is a calendar in both sketches, has moved forward, and is not stuck."""
    if not (previous.n and current.n) or current.top / current.n > 2 * previous.top / previous.n + 0.05:
        return False
    if not _is_later_calendar(_split_words(name), previous, current):
        return False
    shift = distance(previous, current)
    return shift is not None and shift.value >= _MIN_DISTANCE and shift.p < _MAX_P_VALUE


def is_calendar(name: str, sketch: Sketch) -> bool:
    """Return whether one `sketch` alone shows a cycle, such as the month, or a few absolute times."""
    if not isinstance(sketch, Numbers):
        return False
    words = _split_words(name)
    has_few_times = len(sketch.values) <= _MAX_SHORT_RUN and _find_time_encoding(words, sketch) is not None
    return has_few_times or _find_run(sketch, _get_cycle_length(words)) is not None


def _is_later_calendar(words: str, previous: Sketch, current: Sketch) -> bool:
    if isinstance(previous, Levels) and isinstance(current, Levels):
        if not (previous.counts and all(map(is_number, [*previous.counts, *current.counts]))):
            return _are_later_labels(previous, current)
        previous, current = previous.as_numbers(), current.as_numbers()
    if not (isinstance(previous, Numbers) and isinstance(current, Numbers)):
        return False
    if encoding := _find_time_encoding(words, current):
        return _is_later_time(previous, current, encoding)
    return _is_later_in_cycle(previous, current, _get_cycle_length(words)) or _is_later_count(words, previous, current)


# Names


def _split_words(name: str) -> str:
    """Return the lower-case words of `name` with spaces between them, or nothing if it names an aggregate."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)).lower()
    is_aggregate = re.search(rf"\w ({_AGGREGATION_WORDS}) (day|week|wk|month|quarter|season|year|yr|period)$", words)
    return "" if is_aggregate else words


def _ends_with(words: str, pattern: str) -> bool:
    return bool(re.search(rf"\b({pattern})( (num|number|no|id|index|of \w+))?$", words))


def _get_cycle_length(words: str) -> int:
    """Return the length of the cycle that `words` name, or 0."""
    # In `week_of_month` the unit is the word before "of".
    unit_words = re.sub(r" of (month|quarter|season)$", "", words)
    return next((length for pattern, length in _CYCLE_LENGTHS.items() if _ends_with(unit_words, pattern)), 0)


# Cycles and counters


class _Run(NamedTuple):
    """Periods in the order of time."""

    values: Array
    """The knots from the first period on. Those after the end of a cycle have its length added."""
    last_fraction: float
    """The fraction of the rows in the last period."""

    @property
    def length(self) -> float:
        return float(self.values[-1] - self.values[0] + 1)

    @property
    def steps(self) -> Array:
        return np.diff(self.values).astype(int)


def _find_run(numbers: Numbers, cycle_length: float) -> _Run | None:
    """Return `numbers` as a run of evenly filled periods, or None. A counter has an infinite `cycle_length`."""
    values = numbers.values
    last_value = cycle_length - (values[0] == 0)
    if not (cycle_length and (values % 1 == 0).all() and values[0] >= 0 and values[-1] <= last_value):
        return None
    counts = np.diff(numbers.upto, prepend=0)
    # The run starts after the widest gap in the cycle, or at its lowest value if no gap is wider than that one.
    start = int(np.diff(values, prepend=values[-1] - cycle_length).argmax())
    run_values = np.append(values[start:], values[:start] + cycle_length)
    run_counts = np.roll(counts, -start)
    if len(values) <= _MAX_SHORT_RUN:
        is_even = values[0] > 0  # 0 and 1 are a flag
    else:
        cumulative = np.append(0, np.cumsum(run_counts)) / run_counts.sum()
        fractions = [_TAIL_FRACTION, 0.25, 0.75, 1 - _TAIL_FRACTION]
        low, first_quartile, third_quartile, high = np.interp(
            fractions, cumulative, np.append(run_values[0] - 1, run_values)
        )
        is_even = third_quartile - first_quartile >= _MIN_INTERQUARTILE_FRACTION * (high - low)
    return _Run(run_values, run_counts[-1] / numbers.n) if is_even else None


def _has_same_spacing(previous: _Run, current: _Run) -> bool:
    """Return whether `current` has no wider steps than `previous`, as it has after a factor or a default value."""
    if not len(current.steps):
        return True
    previous_steps = previous.steps if len(previous.steps) else np.ones(1, int)
    has_no_hole = current.steps.max() <= 2 * previous_steps.max()
    return bool(has_no_hole and np.gcd.reduce(current.steps) <= np.gcd.reduce(previous_steps))


def _is_later_in_cycle(previous: Numbers, current: Numbers, cycle_length: int) -> bool:
    previous_run, current_run = _find_run(previous, cycle_length), _find_run(current, cycle_length)
    if not (previous_run and current_run and _has_same_spacing(previous_run, current_run)):
        return False
    is_full = max(previous_run.length, current_run.length) >= _FULL_CYCLE_FRACTION * cycle_length
    is_zero_based = previous.values[0] == 0
    if current.values[-1] > cycle_length - is_zero_based or (current.values[0] == 0 and not is_zero_based):
        return False
    if _has_overwritten_period(previous, previous_run, current, cycle_length):
        return False
    shorter_length, longer_length = sorted([previous_run.length, current_run.length])
    offset = (current_run.values[0] - previous_run.values[0]) % cycle_length
    are_apart = previous_run.length < offset < cycle_length - current_run.length
    if are_apart and longer_length > _MAX_LENGTH_RATIO * shorter_length:
        return False  # A window that slides keeps its length, and one that grows keeps its start.
    has_new_end = (current_run.values[-1] - previous_run.values[-1]) % cycle_length > 0
    return bool(is_full or has_new_end or current_run.last_fraction > previous_run.last_fraction)


def _has_overwritten_period(previous: Numbers, previous_run: _Run, current: Numbers, cycle_length: float) -> bool:
    """Return whether a period vanished from between two that remain, or a complete one outgrew all the others."""
    incomplete_period = previous_run.values[-1] % cycle_length if previous_run.length < cycle_length else None
    previous_fractions, current_fractions = (
        {float(value) % cycle_length: rows / side.n for value, rows in side.common(1).items()}
        for side in (previous, current)
    )
    retained = previous_fractions.keys() & current_fractions.keys()
    for period, previous_fraction in previous_fractions.items():
        fraction = current_fractions.get(period, 0.0)
        is_enclosed = {(period - 1) % cycle_length, (period + 1) % cycle_length} <= retained
        if is_enclosed and previous_fraction >= SOME and not fraction:
            return True
        has_grown = fraction >= max(previous_fraction + MUCH, _MIN_DEFAULT_GROWTH * previous_fraction)
        other_fractions = (other for key, other in current_fractions.items() if key != period)
        if (
            has_grown
            and period != incomplete_period
            and fraction > _MAX_LENGTH_RATIO * max(other_fractions, default=0.0)
        ):
            return True
    return False


def _is_later_count(words: str, previous: Numbers, current: Numbers) -> bool:
    """Return whether a counter of periods, such as `batch`, now ends later and starts no earlier."""
    if not (_ends_with(words, _COUNTER_WORDS) and has_few_values(previous)):
        return False
    previous_run, current_run = _find_run(previous, np.inf), _find_run(current, np.inf)
    if not (previous_run and current_run and _has_same_spacing(previous_run, current_run)):
        return False
    if _has_overwritten_period(previous, previous_run, current, np.inf):
        return False
    advance = current.values[-1] - previous.values[-1]
    return bool(current.values[0] >= previous.values[0] and 0 < advance <= previous_run.length)


# Absolute times


def _find_time_encoding(words: str, numbers: Numbers) -> _TimeEncoding | None:
    low, high = numbers.quantile(np.array([_TAIL_FRACTION, 1 - _TAIL_FRACTION]))
    for encoding in _TIME_ENCODINGS:
        if not encoding.low <= low <= high <= encoding.high:
            continue
        has_name = not encoding.name_pattern or re.search(rf"\b({encoding.name_pattern})\b", words)
        inner_values = numbers.values[(low <= numbers.values) & (numbers.values <= high)].tolist()
        if has_name and all(re.fullmatch(encoding.value_pattern or ".*", f"{x:.15g}") for x in inner_values):
            return encoding
    return None


def _is_later_time(previous: Numbers, current: Numbers, encoding: _TimeEncoding) -> bool:
    """Return whether later times have come, or there are only two or three and the later ones have gained."""
    first, last = previous.values[0], previous.values[-1]
    advance = current.quantile(1 - _TAIL_FRACTION) - last
    if first < encoding.low or last > encoding.high or advance > _MAX_ADVANCE_YEARS * encoding.units_per_year:
        return False
    if encoding is _YEARS and not (has_few_values(previous) and len(previous.values) <= _MAX_YEAR_COUNT):
        return False  # such as the year in which a house was built
    if current.under(first) / current.n > previous.below[0] / previous.n + 5 * _TAIL_FRACTION:
        return False
    if len(previous.values) <= _MAX_SHORT_RUN and has_few_values(previous):
        return True
    return bool(1 - current.at_most(last) / current.n > 1 - previous.upto[-1] / previous.n + _TAIL_FRACTION)


# Text


def _are_later_labels(previous: Levels, current: Levels) -> bool:
    """Return whether the levels name periods. Bare months and quarters must also move as their numbers would."""
    if not _are_period_labels(previous, current):
        return False
    for labels in _CYCLE_LABELS:
        previous_numbers, current_numbers = (_number_labels(side, labels) for side in (previous, current))
        if previous_numbers and current_numbers:
            return _is_later_in_cycle(previous_numbers, current_numbers, len(labels))
    return True


def _number_labels(levels: Levels, labels: tuple[str, ...]) -> Numbers | None:
    """Return the frequent `levels` as their positions among `labels`, from 1, or None if one is not among them."""
    counts: Counter[str] = Counter()
    for level, row_count in levels.common(FEWEST_ROWS).items():
        period = _get_label_period(str(level))
        if period not in labels:
            return None
        counts[str(labels.index(period) + 1)] += row_count
    return Levels(counts.total(), counts, 0).as_numbers() if counts else None


def _are_period_labels(previous: Levels, current: Levels) -> bool:
    """Return whether the levels are labels such as Jan, 2026-Q1 or 2026-07, in one format on both sides."""
    period_count = sum(rows for label, rows in current.counts.items() if _PERIOD_LABEL.fullmatch(label))
    if period_count < (1 - _TAIL_FRACTION) * current.n or not all(map(_PERIOD_LABEL.fullmatch, previous.counts)):
        return False
    formats = set(map(_get_label_format, previous.counts))
    periods = set(map(_get_label_period, previous.counts))
    new_labels = (str(label) for label in current.common(_TAIL_FRACTION * current.n) if label not in previous.counts)
    return not formats or all(
        _get_label_format(label) in formats and _get_label_period(label) not in periods for label in new_labels
    )


def _get_label_format(label: str) -> str:
    """Return `label` with one character for each run of digits, capitals or small letters."""
    return re.sub(r"\d+", "9", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", label)))


def _get_label_period(label: str) -> str:
    """Return what `Jan 26` and `January 26` share."""
    return re.sub(r"(?<=[a-z]{3})[a-z]+", "", label.lower())
