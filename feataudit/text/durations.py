"""Lengths of time, such as `1 day 6 hours`."""

import re

from feataudit.text.words import count

_SECONDS = {"week": 7 * 86_400, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_SPELLINGS = {
    **{spelling: unit for unit in _SECONDS for spelling in (unit, f"{unit}s")},
    "w": "week",
    "d": "day",
    "h": "hour",
    "s": "second",  # m could be months
    "hr": "hour",
    "hrs": "hour",
    "min": "minute",
    "mins": "minute",
    "sec": "second",
    "secs": "second",
}
_PART = r"(\d{1,9}(?:\.\d+)?) *([a-z]+)"


def seconds_in(text: str) -> float:
    parts = re.findall(_PART, text.lower())
    if not parts or re.sub(_PART, "", text.lower()).strip(" ,") or any(unit not in _SPELLINGS for _, unit in parts):
        raise ValueError(
            f"'{text}' is not a length of time. Write it like 2 days or 36 hours, in weeks, days, hours, minutes or "
            "seconds."
        )
    return sum(float(amount) * _SECONDS[_SPELLINGS[unit]] for amount, unit in parts)


def spelt(seconds: float) -> str:
    """Its two largest parts, from days down."""
    parts, rest = [], round(seconds)
    for unit in ("day", "hour", "minute", "second"):
        whole, rest = divmod(rest, _SECONDS[unit])
        if whole:
            parts.append(count(whole, unit))
    return " ".join(parts[:2]) or "0 seconds"
