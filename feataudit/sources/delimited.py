"""The rows of a CSV or TSV file, by Python's reader: it takes what the engines refuse, and knows each row's line."""

import csv
import gzip
import itertools
import threading
import zlib
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from feataudit.errors import FeatauditError, Misread
from feataudit.sources import unlimited_csv
from feataudit.sources.layout import HEAD_LINES, Layout, find_layout, is_filled, records, trimmed
from feataudit.sources.lines import LONGEST_FOOTER, Lines, Row
from feataudit.sources.options import Source
from feataudit.text.words import count, fold


@contextmanager
def open_text(path: str, encoding: str, label: str) -> Iterator[TextIO]:
    opener = gzip.open if path.lower().endswith(".gz") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig" if encoding == "utf-8" else encoding) as file:
            yield file
    except UnicodeError as error:
        raise Misread(
            f"{label} is not {encoding} text. Set `encoding` on the source to the one it was saved in, "
            "such as cp1252, latin-1 or utf-16."
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FeatauditError(f"{label} is not a whole gzip file ({error}). Copy it again.") from error


@contextmanager
def verifying_gzip(labels: Mapping[str, str]) -> Iterator[None]:
    """DuckDB reads a gzip file without checking its checksum. This does, on another thread meanwhile."""

    def verify() -> None:
        for path in (path for path in labels if path.lower().endswith(".gz")):
            with open_text(path, "utf-8", labels[path]) as file:
                while not interrupted.is_set() and file.buffer.read(1 << 20):
                    pass

    interrupted = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        verified = pool.submit(verify)
        try:
            yield
            verified.result()
        finally:
            interrupted.set()


def read_layout(path: str, source: Source, label: str) -> Layout:
    with open_text(path, source.encoding, label) as file:
        above = (source.skip_rows or 0) + source.header_rows
        lines = list(itertools.islice(_without_footer(file, source.skip_footer or 0), HEAD_LINES + above))
    layout = find_layout(lines, source, label)
    below_header = itertools.islice(records(lines, layout.delimiter), layout.skip + layout.header_rows, None)
    if len(next(filter(None, map(trimmed, below_header)), ())) > len(layout.names):
        next(_rows(iter(lines), layout, label))  # say so now, before the spec's columns are missed in a title
    return layout


def with_partition_keys(layout: Layout, keys: Iterable[str]) -> Layout:
    """Return `layout` with those partition `keys` that the file has no column for."""
    column_names = set(map(fold, layout.names))
    return replace(layout, partition_keys=tuple(key for key in dict.fromkeys(keys) if fold(key) not in column_names))


def get_partition_columns(layouts: Collection[Layout]) -> list[str]:
    """Return the partition keys that are not a column of any file."""
    column_names = set(map(fold, united_names(layouts)))
    keys = {fold(key): key for layout in layouts for key in layout.partition_keys}
    return [key for folded_key, key in keys.items() if folded_key not in column_names]


def create_copy_path(directory: Path, name: str, original_path: str, partition_keys: Collection[str]) -> Path:
    """Return a path under `directory` with the partition directories of `original_path`, and create those."""
    partitions = [part for part in Path(original_path).parent.parts if part.partition("=")[0] in partition_keys]
    parent = directory.joinpath(*partitions)
    parent.mkdir(parents=True, exist_ok=True)
    return parent / name


def united_names(layouts: Iterable[Layout]) -> list[str]:
    """Every file's columns, each as the first file to have it spells it."""
    spellings: dict[str, str] = {}
    return list(dict.fromkeys(spellings.setdefault(fold(name), name) for layout in layouts for name in layout.names))


def by_layout(layouts: Mapping[str, Layout]) -> dict[Layout, list[str]]:
    groups: dict[Layout, list[str]] = {}
    for path, layout in layouts.items():
        groups.setdefault(layout, []).append(path)
    return groups


def rewrite(
    layouts: Mapping[str, Layout], source: Source, labels: Mapping[str, str], folder: Path
) -> dict[str, Layout]:
    """Copy each file's rows into regular UTF-8 CSV with no header, or say which line is at fault."""
    copies = {}
    for index, (path, layout) in enumerate(layouts.items()):
        with open_text(path, source.encoding, labels[path]) as file:
            rows = _rows(_without_footer(file, layout.footer), layout, labels[path])
            copy = create_copy_path(folder, f"regular_{index}.csv", path, layout.partition_keys)
            write_rows((row for _, row in rows), copy)
        copies[str(copy)] = Layout(",", layout.names, partition_keys=layout.partition_keys)
    return copies


def lines_of(layouts: Mapping[str, Layout], source: Source, labels: Mapping[str, str]) -> Lines:
    def read(path: str) -> Iterator[Row]:
        layout = layouts[path]
        with open_text(path, source.encoding, labels[path]) as file:
            for line, row in _rows(_without_footer(file, layout.footer), layout, labels[path]):
                if trimmed(row):
                    yield Row(line, {fold(name): cell.strip() for name, cell in zip(layout.names, row, strict=True)})

    return Lines({path: labels[path] for path in layouts}, read)


def write_rows(rows: Iterable[Iterable[str]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows(rows)


def _without_footer(lines: Iterator[str], footer: int) -> Iterator[str]:
    def held_back() -> Iterator[str]:
        held, filled = deque[str](), 0
        for line in lines:
            held.append(line)
            filled += is_filled(line)
            while filled > footer:
                filled -= is_filled(held[0])
                yield held.popleft()

    return held_back() if footer else lines


def _rows(lines: Iterator[str], layout: Layout, label: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its first line."""
    reader = records(lines, layout.delimiter)
    deque(itertools.islice(reader, layout.skip + layout.header_rows), maxlen=0)
    above = reader.line_num
    reader = records(lines, layout.delimiter, strict=True)
    width, line = len(layout.names), above + 1
    try:
        for row in reader:
            if len(row) == width:
                yield line, row
            elif cells := len(trimmed(row)):
                if cells > width or len(row) < width:
                    found = count(min(len(row), max(cells, width)), "cell")
                    first = f"the header on line {above}" if layout.header_rows else "the first row"
                    remedy = _remedy(lines, layout, below_rows=line > above + 1)
                    raise Misread(f"{label}: line {line} has {found}, but {first} has {width}. {remedy}")
                yield line, row[:width]
            line = above + reader.line_num + 1
    except unlimited_csv.Error as error:
        raise FeatauditError(
            f"{label}: line {line} has a quote that is not closed where its cell ends ({error}). "
            'Close it, and write a quote inside a cell as "".'
        ) from error


def _remedy(rest: Iterator[str], layout: Layout, below_rows: bool) -> str:
    """For a line of the wrong width, given the lines after it."""
    after = list(itertools.islice(filter(is_filled, rest), LONGEST_FOOTER))
    remedy = (
        "Fix that line; or, if the header or the separator was misread, set `skip_rows` or `delimiter` on the source."
    )
    if (
        below_rows
        and len(after) < LONGEST_FOOTER
        and all(len(row) != len(layout.names) for row in records(after, layout.delimiter))
    ):
        return f"{remedy} If it is a note under the table, set `skip_footer: {layout.footer + len(after) + 1}`."
    return remedy
