"""The rows of a JSON file, by Python's reader: it says where a fault is without quoting the row."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from feataudit.errors import FeatauditError
from feataudit.sources.delimited import open_text
from feataudit.sources.lines import Lines, Row
from feataudit.text.words import fold, quoted

_GAP = re.compile(r"[\s,]*")
_LIST_OF_OBJECTS = re.compile(r"\s*\[(?=\s*\{)")


class _Pairs(list[tuple[str, Any]]):
    """An object, with any key that it repeats."""


def lines_of(labels: Mapping[str, str], encoding: str) -> Lines:
    return Lines(labels, lambda path: _rows(path, encoding, labels[path]))


def _rows(path: str, encoding: str, label: str) -> Iterator[Row]:
    """Objects one after another, or in one list."""
    with open_text(path, encoding, label) as file:
        text = file.read()
    at, end = 0, len(text.rstrip())
    if (opening := _LIST_OF_OBJECTS.match(text)) and text[end - 1] == "]":
        at, end = opening.end(), end - 1
    decoder, line, counted = json.JSONDecoder(object_pairs_hook=_Pairs, parse_float=str, parse_int=str), 1, 0
    while (gap := _GAP.match(text, at)) and (at := gap.end()) < end:
        line, counted = line + text.count("\n", counted, at), at
        try:
            row, at = decoder.raw_decode(text, at)
        except ValueError, RecursionError:
            row = None
        if not isinstance(row, _Pairs):
            raise FeatauditError(f"{label}: line {line} is no whole object. Each line must be one JSON object.")
        if repeated := [key for key, times in Counter(key for key, _ in row).items() if times > 1]:
            raise FeatauditError(f"{label}: line {line} has the key {quoted(repeated[0])} twice. Remove one.")
        yield Row(line, {fold(key): value.strip() for key, value in row if isinstance(value, str)})
