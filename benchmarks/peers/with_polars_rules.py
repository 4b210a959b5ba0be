"""The row checks of the `rules` case as one would write them in polars."""

import sys

import polars as pl

table, features = pl.scan_parquet(sys.argv[1]), pl.col("^x.*$")
figures = table.select(
    (features.is_null() | features.cast(pl.Float64).is_nan()).sum().name.suffix(" missing"),
    (features < -9).sum().name.suffix(" low"),
    expression=(pl.col("x0") >= pl.col("x1") + 99).sum(),
    aggregate=pl.col("y").mean(),
)
repeated = table.group_by("x0", "x1").len().filter(pl.col("len") > 1).select(pl.len())
print([part.row(0) for part in pl.collect_all([figures, repeated])])
