"""Breaks in how common single values are. Each rule sets an outline against today's values."""

import math
from collections.abc import Iterator

from feataudit.profiles.breaks import LITTLE, MUCH, SOME, Break, Rows
from feataudit.profiles.profile import FEWEST_ROWS, fences, has_few_values, other_spellings
from feataudit.stats.significance import more_common_p, other_share_p
from feataudit.stats.sketch import Levels, Numbers, Sketch, Value
from feataudit.text.words import cell, listing, percent

_MOST_CLASSES, _FEW_CODES = 20, 3


def spikes(was: Sketch, now: Sketch, far: tuple[int, int], only_new: bool) -> Iterator[Break]:
    for value, rows in now.common(max(FEWEST_ROWS, LITTLE * now.n)).items():
        before, known = _could_have(value, was, far), was.rows_at(value)
        share, old = rows / now.n, before / was.n
        is_one_of_many = 2 * rows <= _newly_outside(value, was, now)  # then the range has moved
        if share <= old or (only_new and known) or is_one_of_many:
            continue
        of_the_rest = (share - old) / (1 - old)
        if share - old < LITTLE / 2 and of_the_rest < 0.9:
            continue
        is_a_default = value == 0 and isinstance(was, Numbers) and len(was.values) > _FEW_CODES
        grew = share - old >= MUCH and (share >= 2 * old or of_the_rest >= 0.25 or is_a_default)
        is_sure = grew or of_the_rest >= 0.9 or (not known and stands_apart(value, was))
        if is_sure or (known and share - old >= SOME and share >= 5 * old):
            earlier = percent(before, was.n) if known or not before else f"at most {percent(before, was.n)}"
            yield Break(
                "spike",
                f"{percent(rows, now.n)} are now {cell(value)}, was {earlier.replace('at most under', 'under')}",
                "A default, or a code for missing?",
                now=share,
                was=old,
                n=now.n,
                p=more_common_p(rows, now.n, before, was.n),
                rows=Rows("=", value),
                warns=not is_sure,
            )


def _could_have(value: Value, was: Sketch, far: tuple[int, int]) -> int:
    """The most rows that it can have had."""
    most = was.most_rows_at(value)
    if isinstance(was, Levels):
        return most
    lower, upper = fences(was)
    return min(most, far[0]) if float(value) < lower else min(most, far[1]) if float(value) > upper else most


def _newly_outside(value: Value, was: Sketch, now: Sketch) -> float:
    """Today's rows beyond the same end of the old range, less as many as were there. 0 for a value inside it."""
    if not (isinstance(was, Numbers) and isinstance(now, Numbers)):
        return 0
    low, high = was.values[0], was.values[-1]
    if float(value) < low:
        return float(now.under(low) - was.below[0] / was.n * now.n)
    return float(was.upto[-1] / was.n * now.n - now.at_most(high)) if float(value) > high else 0


def stands_apart(value: Value, was: Sketch) -> bool:
    """Outside the old range, and not the next step of a count."""
    if isinstance(was, Levels) or isinstance(value, str):
        return False
    low, high = float(was.values[0]), float(was.values[-1])
    step = max((high - low) / 10, 1 if value % 1 == low % 1 == high % 1 == 0 else 0)
    return not low - step <= value <= high + step or (value <= 0 <= low and value < low)


def odds_of_classes(was: Sketch, now: Sketch) -> Iterator[Break]:
    """The rarest class first, since that is the one that people count."""
    classes = was.common(1)
    if len(classes) == 1:  # the other is too rare to be listed
        classes = {level: was.most_rows_at(level) for level in now.common(FEWEST_ROWS)} | classes
    for level, before in sorted(list(classes.items())[:_MOST_CLASSES], key=lambda item: item[1]):
        rows = now.rows_at(level)
        odds, old_odds = rows * (was.n - before), before * (now.n - rows)
        if max(odds, old_odds) >= 2 * min(odds, old_odds) and (odds or old_odds):
            yield Break(
                "target",
                f"{percent(rows, now.n)} are {cell(level)}, was {percent(before, was.n)}",
                "Were the labels redefined, or are some not in yet?",
                now=rows / now.n,
                was=before / was.n,
                n=now.n,
                p=min(1.0, other_share_p(rows, now.n, before, was.n) * (len(classes) - 1 or 1)),
            )


def _are_codes(numbers: Numbers) -> bool:
    return has_few_values(numbers) and bool((numbers.values % 1 == 0).all())


def gone_values(was: Sketch, now: Sketch) -> dict[Value, int]:
    """The listed values that have all but left, with their old rows."""
    if isinstance(was, Numbers) and not _are_codes(was):
        return {}
    return {v: rows for v, rows in was.common(1).items() if now.most_rows_at(v) * was.n <= SOME * rows * now.n}


def new_values(was: Sketch, now: Sketch) -> dict[Value, int]:
    """Common values that can only have been rare, with today's rows."""
    if isinstance(was, Numbers) and not (_are_codes(was) and len(was.values) <= _MOST_CLASSES):
        return {}
    unlisted = {v: rows for v, rows in now.common(max(FEWEST_ROWS, LITTLE * now.n)).items() if not was.rows_at(v)}
    return {v: rows for v, rows in unlisted.items() if rows * was.n >= 3 * was.most_rows_at(v) * now.n}


def renamed(was: Sketch, now: Sketch, gone: dict[Value, int], new: dict[Value, int]) -> Iterator[Break]:
    before, after = sum(gone.values()) / was.n, sum(new.values()) / now.n
    are_names = isinstance(was, Levels) or len(gone) <= _FEW_CODES
    if are_names and before >= LITTLE and before / 3 <= after <= 3 * before and (len(new) > 1 or len(gone) == 1):
        left = levels_gone(was, now, gone)
        message = f"{_are(gone)} gone and {_are(new)} new ({percent(after, 1)} of the rows, was {percent(before, 1)})"
        yield levels_new(was, now, new)._replace(message=message, cause="Renamed?", was=before, p=left.p, warns=False)


def respelt(was: Sketch, now: Sketch, before: int) -> Iterator[Break]:
    """`before` is the rows that were other spellings of the listed levels already."""
    if not (isinstance(was, Levels) and isinstance(now, Levels) and (others := other_spellings(now, was))):
        return
    rows = sum(map(now.rows_at, others))
    share, old = rows / now.n, before / was.n
    if share - old >= LITTLE and share >= 3 * old:
        yield describe_respelling(was, now, share, old, more_common_p(rows, now.n, before, was.n))


def describe_respelling(
    previous: Levels, current: Levels, fraction: float, previous_fraction: float, p: float
) -> Break:
    """Return the anomaly in which `fraction` of the rows are other spellings of the levels of `previous`."""
    spellings = other_spellings(current, previous)
    spelling = max(sorted(spellings), key=current.rows_at)
    example = f"as {cell(spelling)} for" if current.rows_at(spelling) >= FEWEST_ROWS else "such as"
    message = f"{percent(fraction, 1)} are other spellings of old levels, {example} {cell(spellings[spelling])}"
    return Break("levels", message, "Another letter case, or spaces?", fraction, previous_fraction, current.n, p)


def levels_gone(was: Sketch, now: Sketch, gone: dict[Value, int]) -> Break:
    before, rows, listed = sum(gone.values()), sum(map(now.rows_at, gone)), len(was.common(1))
    first = next(iter(gone))
    # Of many levels, some will be absent by chance: each set of as many could have been the one.
    p = more_common_p(before, was.n, rows, now.n) * math.comb(listed, len(gone))
    p = min(p, more_common_p(gone[first], was.n, now.rows_at(first), now.n) * listed, 1.0)
    message = f"{_are(gone)} gone: {percent(rows, now.n)} of the rows, was {percent(before, was.n)}"
    return Break("levels", message, "A filter, or a new name?", now=rows / now.n, was=before / was.n, n=now.n, p=p)


def levels_new(was: Sketch, now: Sketch, new: dict[Value, int]) -> Break:
    rows, first = sum(new.values()), next(iter(new))
    return Break(
        "levels",
        f"{_are(new)} new, in {percent(rows, now.n)} of the rows",
        "Has the model seen it?",
        now=rows / now.n,
        was=was.most_rows_at(first) / was.n,
        n=now.n,
        p=more_common_p(new[first], now.n, was.most_rows_at(first), was.n),
        warns=True,
    )


def _are(levels: dict[Value, int]) -> str:
    return f"{listing(map(cell, levels), 3)} {'is' if len(levels) == 1 else 'are'}"
