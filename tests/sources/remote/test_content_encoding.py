"""Objects that a bucket stores with Content-Encoding: gzip."""

import gzip

import numpy as np
import pandas as pd
import pytest

from benchmarks import servers
from feataudit import FeatauditError
from tests.support import audit, links

pytestmark = pytest.mark.full
TABLE = pd.DataFrame(np.random.default_rng(0).standard_normal((5_000, 3)), columns=["x", "unused", "y"])


def serialize_table(table, suffix):
    return table.to_parquet() if suffix == "parquet" else table.to_csv(index=False).encode()


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
def test_gzip_encoded_object_is_decoded(stores, s3, suffix):
    client = servers.bucket_client(s3)
    content = gzip.compress(serialize_table(TABLE[:4_000], suffix))
    client.pipe_file(f"{stores.bucket}/t/a.{suffix}", content, ContentEncoding="gzip")
    stores.upload({f"t/b.{suffix.removesuffix('.gz')}": serialize_table(TABLE[4_000:], suffix)})
    link = links(audit(f"{stores.bucket}/t", exclude="unused")).loc["x"]
    assert (link.n, link.r) == (5_000, pytest.approx(TABLE.x.corr(TABLE.y, method="spearman")))

    client.pipe_file(f"{stores.bucket}/t/a.{suffix}", content[:-8], ContentEncoding="gzip")
    with pytest.raises(FeatauditError, match=f"a.{suffix} is not a whole gzip file"):
        audit(f"{stores.bucket}/t")
