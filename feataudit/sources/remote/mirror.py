"""Local copies of remote files, for the ordinary readers. In Parquet, the unused columns stay holes."""

import gzip
import os
import shutil
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from feataudit import log
from feataudit.errors import FeatauditError
from feataudit.sources import files
from feataudit.sources.locations import Files
from feataudit.sources.remote.transfer import Transfer
from feataudit.text.words import fold

Span = tuple[int, int]
"""From a byte up to another."""

PIECE_BYTES = 2 << 20
_TAIL_BYTES = 16 << 10
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(eq=False)
class Part:
    """One remote file."""

    name: str
    """Its path below the named folder."""
    label: str
    size: int | None
    """None where `start` is all of it."""
    read: Callable[[int, int], bytes]
    start: Iterator[bytes] | None = None
    """What has already been asked for."""
    fetched: list[Span] = field(default_factory=list)


class Listing(NamedTuple):
    parts: list[Part]
    verify: Callable[[], None] = lambda: None
    """Raises if a part has changed since."""


class Mirror:
    """Once made, it holds the footers of Parquet files, and all of any others."""

    def __init__(self, listing: Listing, folder: Path, transfer: Transfer) -> None:
        self._listing, self._transfer = listing, transfer
        self._paths = {part: _local_path(folder / f"{i:08}", part.name) for i, part in enumerate(listing.parts)}
        labels = {str(path): part.label for part, path in self._paths.items()}
        self.files = Files(list(labels), files.one_format(labels, transfer.label), str(folder), None, labels, True)
        for part, path in self._paths.items():
            self._create(part, path)
        if self.files.format == "parquet":
            self._fetch(lambda part: [(0, (part.size or 0) - _TAIL_BYTES)], "footers")
            self._fetch(lambda part: [(0, self._footer_start(part))], "footers")
        else:
            self._fetch(lambda part: [], "files")
            transfer.call(listing.verify)
        for part in self._paths:
            self._decode_content(part)

    def fetch_columns(self, needed: Collection[str], unused: Collection[str]) -> None:
        """By their folded names."""
        from pyarrow.parquet import read_metadata

        self._fetch(lambda part: _unused(read_metadata(self._paths[part]), needed, unused), "columns")
        self._transfer.call(self._listing.verify)

    def _create(self, part: Part, path: Path) -> None:
        path.parent.mkdir(parents=True)
        with path.open("wb") as file:
            if part.start:
                self._transfer.advance(0, None, "MB")
                for piece in self._transfer.each(part.start):
                    file.write(piece)
                    self._transfer.advance(file.tell() // 10**6, None, "MB")
            part.fetched.append((0, file.tell()))
            part.size = file.truncate(part.size)

    def _footer_start(self, part: Part) -> int:
        """Return 0 for a file without a footer, so that all of it is fetched: it may be gzip-encoded."""
        size = part.size or 0
        with self._paths[part].open("rb") as file:
            file.seek(-min(8, size), os.SEEK_END)
            end = file.read()
        return size - 8 - int.from_bytes(end[:4], "little") if end[4:] == b"PAR1" else 0

    def _decode_content(self, part: Part) -> None:
        """Decompress an object that is stored with Content-Encoding: gzip, which a bucket's listing does not show."""
        path = self._paths[part]
        with path.open("rb") as file:
            is_gzip = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
        if not is_gzip or path.suffix.lower() == ".gz":
            return
        encoded_path = path.rename(path.with_name("encoded"))
        try:
            with gzip.open(encoded_path) as encoded_file, path.open("wb") as decoded_file:
                shutil.copyfileobj(encoded_file, decoded_file)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise FeatauditError(f"{part.label} is not a whole gzip file ({error}). Upload it again.") from error
        encoded_path.unlink()
        part.size = path.stat().st_size
        part.fetched = [(0, part.size)]

    def _fetch(self, but: Callable[[Part], Iterable[Span]], what: str) -> None:
        def read(piece: tuple[Part, Span]) -> bytes:
            part, (start, stop) = piece
            if len(content := part.read(start, stop)) != stop - start:
                self._listing.verify()
                raise FeatauditError(f"{part.label} came with other bytes than were asked for. Run again.")
            return content

        pieces = [(part, span) for part in self._paths for span in _pieces(part.size or 0, [*part.fetched, *but(part)])]
        done, total = 0, sum(stop - start for _, (start, stop) in pieces)
        with log.timed(f"Fetch the {what} of {self._transfer.label}: {total:,} bytes in {len(pieces):,} requests"):
            for (part, span), content in self._transfer.map(read, pieces):
                with self._paths[part].open("r+b") as file:
                    file.seek(span[0])
                    done += file.write(content)
                part.fetched.append(span)
                self._transfer.advance(done // 10**6, total // 10**6, "MB")


def _local_path(folder: Path, name: str) -> Path:
    """With its partition folders and its extension. The rest of a key may be no valid path."""
    remote = PurePosixPath(name.replace("\\", "%5C"))
    return folder.joinpath(
        *(part for part in remote.parent.parts if "=" in part), "part" + "".join(remote.suffixes[-2:])
    )


def _pieces(size: int, but: Sequence[Span]) -> Iterator[Span]:
    position = 0
    for start, stop in sorted([*but, (size, size)]):
        yield from ((at, min(at + PIECE_BYTES, start)) for at in range(position, start, PIECE_BYTES))
        position = max(position, stop)


def _unused(metadata: Any, needed: Collection[str], unused: Collection[str]) -> Iterator[Span]:
    """Runs of other columns' chunks. All else is fetched, such as the filters and indexes between row groups."""

    def is_needed(index: int) -> bool:
        steps = metadata.schema.column(index).path.split(".")  # a name may hold a dot, too
        names = {fold(".".join(steps[:end])) for end in range(1, len(steps) + 1)}
        return any(name in needed for name in names) or not any(name in unused for name in names)

    wanted = list(map(is_needed, range(metadata.num_columns)))
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunks = sorted((_span(group.column(index)), is_wanted) for index, is_wanted in enumerate(wanted))
        for is_wanted, run in groupby(chunks, key=lambda chunk: chunk[1]):
            spans = [span for span, _ in run]
            if group.num_rows and not is_wanted:
                yield spans[0][0], spans[-1][1]


def _span(chunk: Any) -> Span:
    start = min(filter(None, [chunk.dictionary_page_offset, chunk.data_page_offset]), default=0)
    return start, start + chunk.total_compressed_size
