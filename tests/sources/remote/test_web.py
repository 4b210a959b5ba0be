"""Validators, retries and content encodings of a web server."""

import gzip
from email.utils import formatdate

import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import audit, links, only

TABLE = pd.DataFrame(np.random.default_rng(0).standard_normal((5_000, 3)), columns=["x", "unused", "y"])
OLD_DATE = "Thu, 01 Jan 2015 00:00:00 GMT"


def serialize_table(table):
    return table.to_parquet(compression=None, use_dictionary=False, write_statistics=False)


@pytest.mark.parametrize("validator", ["none", "weak ETag", "recent Last-Modified"])
def test_file_without_a_strong_validator_is_read_in_one_version(project, web, validator):
    web.headers["ETag"] = 'W/"1"' if validator == "weak ETag" else None
    web.headers["Last-Modified"] = formatdate(usegmt=True) if validator == "recent Last-Modified" else None
    # Every version has the same size, and a mixture of two has x != y.
    versions = [serialize_table(TABLE.assign(x=TABLE.y + index, y=TABLE.y + index)) for index in range(9)]
    assert len(set(map(len, versions))) == 1

    def replace_file(request):
        project.write("next", versions.pop()).replace("t.parquet")

    web.before = replace_file
    report = audit(f"{web.url}/t.parquet", {"expression": {"sql": "x = y"}}, exclude="unused")
    assert only(report).observed == 0
    assert (0, len(versions[0])) in [(start, stop) for _, start, stop in web.sent]


def test_old_last_modified_allows_range_requests_and_detects_a_replacement(project, web):
    size = project.write("t.parquet", serialize_table(TABLE)).stat().st_size
    web.headers |= {"ETag": None, "Last-Modified": OLD_DATE}
    assert audit(f"{web.url}/t.parquet", exclude="unused").ok
    assert sum(stop - start for _, start, stop in web.sent) < size
    web.sent.clear()
    web.before = lambda request: web.sent and web.headers.update({"Last-Modified": formatdate(usegmt=True)})
    with pytest.raises(FeatauditError, match="changed while it was being read"):
        audit(f"{web.url}/t.parquet")


def close_connection(request):
    request.close_connection = True
    return True


@pytest.mark.parametrize("failing_index", [0, 1, 2])
def test_connection_closed_before_the_response_is_retried(project, web, failing_index):
    project.write("t.parquet", TABLE)
    failures = iter([False] * failing_index + [True])
    web.before = lambda request: next(failures, False) and close_connection(request)
    assert links(audit(f"{web.url}/t.parquet")).r.x == pytest.approx(TABLE.x.corr(TABLE.y, method="spearman"))
    assert next(failures, None) is None


def test_connection_that_always_closes_is_named(project, web, monkeypatch):
    monkeypatch.setattr("feataudit.sources.remote.web._RETRY_DELAYS", (0, 0, 0))
    web.before = close_connection
    with pytest.raises(FeatauditError, match="closed connection without response"):
        audit(f"{web.url}/t.csv")


def send_too_many_requests(request, retry_after):
    request.send_response(429)
    request.send_header("Retry-After", retry_after)
    request.send_header("Content-Length", "0")
    request.end_headers()
    return True


@pytest.mark.parametrize("retry_after", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_retry_after_beyond_the_timeout_names_the_status(project, web, retry_after):
    requests = []
    web.before = lambda request: requests.append(request) or send_too_many_requests(request, retry_after)
    with pytest.raises(FeatauditError, match=r"HTTP 429 Too Many Requests; Retry-After is \d+ s"):
        audit(f"{web.url}/t.csv")
    assert len(requests) == 1


@pytest.mark.parametrize("retry_after", ["1", "invalid"])
def test_short_or_invalid_retry_after_is_retried(project, web, retry_after):
    project.write("t.csv", TABLE)
    failures = iter([True])
    web.before = lambda request: next(failures, False) and send_too_many_requests(request, retry_after)
    assert only(audit(f"{web.url}/t.csv")).observed == len(TABLE)


@pytest.mark.parametrize(("encoding", "encode"), [("gzip", gzip.compress), ("X-GZIP", gzip.compress), ("UTF-8", bytes)])
@pytest.mark.parametrize("name", ["t.parquet", "download"])
def test_content_encoding_is_decoded(project, web, name, encoding, encode):
    project.write(name, encode(TABLE.to_parquet()))
    web.headers["Content-Encoding"] = encoding
    assert only(audit(f"{web.url}/{name}")).observed == len(TABLE)


def test_unsupported_content_encoding_is_named(project, web):
    project.write("t.csv", TABLE)
    web.headers["Content-Encoding"] = "br"
    with pytest.raises(FeatauditError, match="Content-Encoding: br"):
        audit(f"{web.url}/t.csv")
