"""The fastest script that we know of. It takes no p-values, and is wrong where values are missing."""

import json
import sys

import numpy as np
import polars as pl

path, method, *kind = sys.argv[1:]
if kind == ["database"]:
    table = pl.read_database_uri("SELECT * FROM t", path, engine="adbc")
elif kind == ["iceberg"]:
    from pyiceberg.catalog import load_catalog

    table = pl.scan_iceberg(load_catalog(path).load_table("ml.t")).collect()
else:
    table = pl.read_delta(path) if kind == ["delta"] else pl.read_parquet(path)
if method == "spearman":
    table = table.select(pl.all().rank())
r, names = np.corrcoef(table.to_numpy(), rowvar=False), table.columns
wanted = np.triu(np.abs(r) > 0.85, 1)
wanted[0, 1:] = True  # the target
print(json.dumps([[names[i], names[j], r[i, j]] for i, j in zip(*np.nonzero(wanted), strict=True)]))
