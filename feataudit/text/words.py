"""Names, counts and numbers as messages spell them."""

import difflib
import functools
import math
import re
from collections.abc import Iterable

from feataudit.text.hiding import shown
from feataudit.text.redaction import mark_private

# Control characters, lone surrogates, XML's non-characters and the marks that reorder text.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@functools.lru_cache(1 << 15)  # so that a million pairs share their names
def fold(name: str) -> str:
    """The form in which column names are compared: letter case and outer spaces do not count."""
    return name.strip().casefold()


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 6, unlisted: int = 0) -> str:
    names = list(items)
    more = f" and {rest:,} more" if (rest := len(names[most:]) + unlisted) else ""
    return ", ".join(names[:most]) + more


def quoted(text: str) -> str:
    text = shown(text)
    return f"'{text if len(text) <= 60 else text[:57] + '...'}'"


def quote_cell(cell: str) -> str:
    """Quote a cell of the data for an error or a notice. Files get a placeholder in its place."""
    return mark_private(quoted(cell), "<redacted>")


def nearest(word: str, known: Iterable[str]) -> str | None:
    names = {fold(name): name for name in known}
    return next((names[near] for near in difflib.get_close_matches(fold(word), names, n=1)), None)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them."""
    names = list({fold(name): name for name in known}.values())
    if near := nearest(word, names):
        return f"Did you mean {quoted(near)}?"
    return f"Choose from: {listing(names, 12)}." if names else "None is defined."


def visible(text: str) -> str:
    """Spell out the characters that a terminal would obey or that XML forbids."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float) -> str:
    """Four significant digits, or every digit before the point."""
    if math.isinf(value):
        return "infinite"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def beside(value: float, *limits: float | None, signed: bool = True) -> str:
    """A correlation with three decimals, or as many as it takes to tell it from a limit."""
    close = [limit for limit in limits if limit is not None and limit != abs(value)]
    digits = next((d for d in range(3, 12) if all(round(abs(value), d) != limit for limit in close)), 12)
    return f"{value:{'+' if signed else ''}.{digits}f}"


def apart(value: float, *limits: float | None) -> str:
    """As `number`, or with as many digits as it takes to tell it from a limit."""
    others = [limit for limit in limits if limit is not None and limit != value]
    if all(number(value) != number(limit) for limit in others):
        return number(value)
    digits = next(d for d in range(5, 18) if all(f"{value:.{d}g}" != f"{limit:.{d}g}" for limit in others))
    return f"{value:,.{digits}g}"


def one_line(sql: str) -> str:
    return " ".join(shown(sql).split())


def p_value(p: float) -> str:
    return "<1e-300" if p < 1e-300 else f"{p:.2g}"


def p_is(p: float) -> str:
    return "p < 1e-300" if p < 1e-300 else f"p = {p:.2g}"


def percent(rows: float, of: float) -> str:
    """Whole from 10% up. Only none is 0%, and only all is 100%."""
    share = 100 * rows / of
    if 0 < min(share, 100 - share) < 0.1:
        return "under 0.1%" if share < 1 else "over 99.9%"
    return f"{share:.0f}%" if 10 <= share <= 99 else f"{round(share, 1):g}%"


def cell(value: float | str) -> str:
    """A value of a column. Whole numbers such as years keep their digits."""
    if isinstance(value, str):
        return quoted(value)
    return f"{value:.0f}" if abs(value) < 10_000 and value % 1 == 0 else f"{value:,.10g}"
