"""What the text of a cell can mean. The patterns suit Python, DuckDB and Spark alike."""

MISSING = ("na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n", "?")
"""In lower case. Missing among numbers, dates or flags; a value like any other in text."""
YES = ("yes", "y", "true", "t")
NO = ("no", "n", "false", "f")
TRUTHS = ("true", "false")
INFINITE = ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity")
TOTALS = ("total", "totals", "total:", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "合計", "合计")

SUBTOTAL = r"all|(sub-?)?totals?([ :].*)?|.* (sub-?)?total|zwischensumme|小計|小计"
"""In lower case. These mark a row of totals only where its numbers agree."""

EXACT_WHOLE = 2**53

INTEGER = r"[-+]?(0|[1-9][0-9]{0,14})"
PADDED = r"0[0-9]+"
CODE = PADDED + r"|([0-9]{2,}|0)[eE][0-9]+"
"""Spellings that no program gives a number: 007, or 10E2."""
LONG = r"[-+]?[0-9]{16,38}"
IP_ADDRESS = r"((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
POWER = r"[-+]?[0-9]+[eE][-+]?[0-9]+"


def decimal(mark: str) -> str:
    return rf"[-+]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"


def doubtful(mark: str) -> str:
    """1.200 or 1,200: a little over one, or twelve hundred."""
    return rf"[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}"


def grouped(mark: str) -> str:
    """Digits in groups of three, or in India's groups of two."""
    return rf"[1-9][0-9]{{0,2}}([{mark}][0-9]{{2}})*([{mark}][0-9]{{3}})+"


SPACES = " \u00a0\u202f"
GROUPINGS = {
    ",": rf"[-+]?{grouped(',')}([.][0-9]+)?",
    ".": r"[-+]?[1-9][0-9]{0,2}([.][0-9]{3})+(,[0-9]+)?",
    " ": rf"[-+]?[1-9][0-9]{{0,2}}([{SPACES}][0-9]{{3}})+([.,][0-9]+)?",
    "'": r"[-+]?[1-9][0-9]{0,2}('[0-9]{3})+([.,][0-9]+)?",
    "’": r"[-+]?[1-9][0-9]{0,2}(’[0-9]{3})+([.,][0-9]+)?",
}
"""By the mark between their groups of digits."""
DECIMAL_BESIDE = {",": ".", ".": ","}
"""The decimal mark that such a mark implies."""
AMOUNT = rf"(({grouped(f'.,{SPACES}’' + chr(39))}|[0-9]+)([.,][0-9]+)?|[.,][0-9]+)([eE][-+]?[0-9]+)?"
_BEFORE = rf"[-+–(<>=~≈≤≥$€£¥₹'\"{SPACES}]*(([A-Z]{{3}}[{SPACES}]|[A-Z]{{1,2}}[$])[-{SPACES}]*)?"
_AFTER = rf"[{SPACES}]*[-+*%‰$€£¥₹°µ²³/.A-Za-z]{{0,8}}[)\"]?"
NUMBER_LIKE = _BEFORE + AMOUNT + _AFTER
"""A number with a currency, a unit, a comparison or marks between its digits."""

_TIME = r"([ T,].*)?"
YEAR_FIRST = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}" + _TIME
ZONED = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}[ T][0-9]+:[0-9:.]*[0-9] *[-+A-Za-z].*"
"""Year first, with something after the time: an offset, a zone, or AM or PM."""
_YEAR_LAST = (
    r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}",
    r"([0-9]{1,2}/[0-9]{1,2}/|[0-9]{2}[-.][0-9]{2}[-.])[0-9]{2}",
    r"([0-9]{1,2}[- ][A-Za-z]{3,9}|[A-Za-z]{3,9} [0-9]{1,2},?)[- ]([0-9]{4}|[0-9]{2})",
)
DATE = "|".join([YEAR_FIRST, *(day + _TIME for day in _YEAR_LAST)])
