"""Keeps the cells that a message quotes out of every file. The console and the Python API show them.

A message marks each private span where it is built, so it can be embedded in other messages as an ordinary string.
It becomes a `RedactedText` when it is recorded as a result or a notice. From then on its string value has no private
span, and only `reveal_text` gives them back.
"""

import re
from typing import Self

# These are Unicode noncharacters, which are reserved for use inside a program.
_START = "\ufdd0"
_SEPARATOR = "\ufdd1"
_END = "\ufdd2"
_MARKERS = re.compile(f"[{_START}{_SEPARATOR}{_END}]")
# A span that was truncated is private to the end of the text.
_SPAN = re.compile(f"{_START}(?P<private>[^{_SEPARATOR}]*){_SEPARATOR}?(?P<public>[^{_END}]*){_END}?")

OMITTED_CAUSE = "the cause may quote the data, so only the console shows it"


class RedactedText(str):
    """A message without its private spans."""

    marked: str
    """The message with its private spans."""

    def __new__(cls, public: str, marked: str = "") -> Self:
        text = super().__new__(cls, public)
        text.marked = marked
        return text


def mark_private(private: str, public: str = "") -> str:
    """Return a span that reads `private` on the console, and `public` in every file."""
    return f"{_START}{_MARKERS.sub('', reveal_text(private))}{_SEPARATOR}{redact_text(public)}{_END}"


def redact_text(text: str) -> str:
    """Return `text` with the public form of each span. The result can be passed to `reveal_text`."""
    if _START not in text:
        return text
    return RedactedText(_SPAN.sub(r"\g<public>", text), text)


def get_marked(text: str) -> str:
    """Return `text` in the form that keeps its private spans when it is embedded in another message."""
    return text.marked if isinstance(text, RedactedText) else text


def reveal_text(text: str) -> str:
    """Return `text` with the private form of each span."""
    marked = get_marked(text)
    return _SPAN.sub(r"\g<private>", marked) if _START in marked else marked
