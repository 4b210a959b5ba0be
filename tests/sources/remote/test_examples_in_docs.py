"""Each example of docs/sources.md, as it is written."""

import re
import sys
from types import SimpleNamespace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from tests.stores import FULL
from tests.support import ROOT

EXAMPLES = dict(
    re.findall(r"(?s)\n## ([^\n]+)\n(?:(?!\n## ).)*?```yaml\n(.*?)```", (ROOT / "docs/sources.md").read_text())
)
RANDOM = np.random.default_rng(0)
TABLE = pa.table({"tenure": RANDOM.integers(1, 900, 200), "a": RANDOM.random(200), "b": RANDOM.random(200)})
SERVED = {"PostgreSQL", "Other databases", "Buckets", "dbt"}


@pytest.mark.parametrize("title", [pytest.param(title, marks=FULL) if title in SERVED else title for title in EXAMPLES])
def test_it_passes(stores, project, monkeypatch, title):
    project.write("data/features.csv", TABLE.to_pandas())
    if title == "DuckDB":
        with duckdb.connect("data/features.duckdb") as connection:
            connection.execute("CREATE SCHEMA ml; CREATE TABLE ml.features AS FROM 'data/features.csv'")
    elif title in ("PostgreSQL", "Other databases"):
        import adbc_driver_postgresql

        stores.space = "ml"
        monkeypatch.setenv("WAREHOUSE_URL", url := stores.postgres("features", TABLE)["database"])
        monkeypatch.setenv("SNOWFLAKE_URI", url)
        # PostgreSQL's driver would reject Snowflake's options.
        driver = SimpleNamespace(connect=lambda uri, db_kwargs: adbc_driver_postgresql.connect(uri))
        monkeypatch.setitem(sys.modules, "adbc_driver_snowflake", driver)
    elif title == "SQLite":
        stores.sqlite("features", TABLE)
        (project.folder / "store.db").rename("data/features.sqlite")
    elif title == "Buckets":
        stores.space = "features"
        stores.upload({"year=2026/a.parquet": TABLE})
    elif title == "Web servers":
        monkeypatch.setenv("SIGNED_URL", stores.http("features", TABLE)["path"] + "?signature=abc")
    elif title == "Delta":
        stores.delta("data/features_delta", TABLE)
    elif title == "Iceberg":
        stores.iceberg("features", TABLE)
    elif title == "dbt":
        stores.dbt("customer_features", TABLE)
    project.spec(EXAMPLES[title])
    assert "200 rows, 3 features" in project.cli("run", code=0)
