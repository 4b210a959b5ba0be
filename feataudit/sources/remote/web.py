"""One file at an http:// or https:// URL."""

import gzip
import re
import time
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import unquote, urlsplit

from feataudit.errors import FeatauditError
from feataudit.sources import files
from feataudit.sources.remote.mirror import Listing, Part
from feataudit.sources.remote.stream import library
from feataudit.sources.remote.transfer import AT_ONCE, Transfer
from feataudit.sources.versions import SourceChanged

_CHUNK_BYTES = 256 << 10
_RETRY_STATUSES = (429, 500, 502, 503, 504)
_RETRY_DELAYS = (0.0, 0.6, 1.2)
"""The seconds before each retry, unless the server asks for more with Retry-After."""
_RETRY_TIMEOUT_FRACTION = 0.9
"""Retries end before the source's timeout, so that the error names the server's response."""
_MIN_LAST_MODIFIED_AGE = timedelta(seconds=60)
"""Last-Modified counts whole seconds on a file server's clock, so two recent versions may share it."""
_ONE_FILE = "A web server cannot list its files, so give the URL of one file's own bytes."


def find(url: str, transfer: Transfer) -> Listing:
    return Listing([transfer.call(lambda: _File(url, transfer.label, transfer.seconds).part)])


class _File:
    def __init__(self, url: str, label: str, seconds: float) -> None:
        requests = library("requests", "http", "requests")
        self._url, self._label, self._seconds = str(url), label, seconds
        name = unquote(urlsplit(url).path.rpartition("/")[2])
        if "*" in urlsplit(url).path:
            raise FeatauditError(f"{label} is a glob. {_ONE_FILE}")
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=AT_ONCE))

        # With GET, since a signed URL allows no other method. A server that knows no ranges sends it all.
        first = self._get("0-3" if files.format_of(name) in ("parquet", None) else None)
        if first.status_code == 206 and not _can_combine_ranges(first):
            first.close()
            first = self._get(None)
        if first.headers.get("Content-Type", "").startswith("text/html"):
            raise FeatauditError(f"{label} is a web page, such as a folder's index or a login form. {_ONE_FILE}")
        if first.raw.length_remaining is None and not first.raw.chunked:
            raise FeatauditError(
                f"{label} comes with no length, so a part of it would pass for the whole. Download it in a step before."
            )
        self._version = _version(first)
        body = self._decode_body(first, name)
        head = body.read(4)
        if head == b"PAR1" and not files.format_of(name):
            name += ".parquet"
        start = chain([head], iter(partial(body.read, _CHUNK_BYTES), b""))
        self.part = Part(name, label, _size(first), self._read, start)

    def _decode_body(self, response: Any, name: str) -> Any:
        """Return the body as a file, without its Content-Encoding unless `name` is that of a gzip file."""
        encoding = response.headers.get("Content-Encoding", "").lower()
        if encoding in ("gzip", "x-gzip") and not name.lower().endswith(".gz"):
            return gzip.GzipFile(fileobj=response.raw)  # urllib3 would accept a truncated stream.
        if encoding in ("br", "compress", "deflate", "zstd"):
            raise FeatauditError(
                f"{self._label} has Content-Encoding: {encoding}, and only gzip is supported. Store it uncompressed "
                "or with gzip."
            )
        return response.raw  # Other values, such as UTF-8, are common in stored metadata and do not change the bytes.

    def _get(self, span: str | None) -> Any:
        """Request the byte range `span`, or the whole file, and retry a lost connection or a busy server."""
        import requests

        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={span}"} if span else {})
        deadline = time.monotonic() + self._seconds * _RETRY_TIMEOUT_FRACTION
        for default_delay in (*_RETRY_DELAYS, None):
            retry_after = 0.0
            try:  # the wait is the transfer's to end; this limit only frees the thread
                response = self._session.get(self._url, headers=headers, stream=True, timeout=self._seconds + 5)
            except requests.ConnectionError as error:
                failure = _first_cause(error)
            else:
                if response.status_code in (200, 206):
                    return response
                response.close()
                failure = OSError(f"HTTP {response.status_code} {response.reason}")
                if response.status_code not in _RETRY_STATUSES:
                    break
                retry_after = _parse_retry_after(response)
            if default_delay is None:
                break
            delay = max(default_delay, retry_after)
            if time.monotonic() + delay > deadline:
                if retry_after:
                    failure = OSError(f"{failure}; Retry-After is {retry_after:.0f} s, which exceeds `timeout`")
                break
            time.sleep(delay)
        raise failure

    def _read(self, start: int, stop: int) -> bytes:
        with self._get(f"{start}-{stop - 1}") as response:
            if _version(response) != self._version:
                raise SourceChanged(self._label)
            return response.content


def _size(response: Any) -> int | None:
    found = re.fullmatch(r"bytes \d+-\d+/(\d+)", response.headers.get("Content-Range", ""))
    return int(found[1]) if found and response.status_code == 206 else None


def _version(response: Any) -> tuple[Any, ...]:
    return _size(response), response.headers.get("ETag") or response.headers.get("Last-Modified")


def _can_combine_ranges(response: Any) -> bool:
    """Return whether further range requests would show that the file has been replaced since `response`."""
    if _size(response) is None or "Content-Encoding" in response.headers:
        return False
    if etag := response.headers.get("ETag"):
        return not etag.startswith("W/")  # Different bytes may share a weak ETag.
    try:
        age = parsedate_to_datetime(response.headers["Date"]) - parsedate_to_datetime(response.headers["Last-Modified"])
    except KeyError, TypeError, ValueError:
        return False
    return age >= _MIN_LAST_MODIFIED_AGE


def _parse_retry_after(response: Any) -> float:
    """Return the seconds that the Retry-After header asks for, or 0 if it is absent or invalid."""
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


def _first_cause(error: BaseException) -> BaseException:
    """Such as "Connection refused", which the library wraps three times."""
    return _first_cause(error.__context__) if error.__context__ else error
