"""Checks some of a run's correlations on a table too large to hold whole."""

import json
import sys
from pathlib import Path

from pyarrow.parquet import read_table
from scipy.stats import spearmanr

path, results = sys.argv[1:]
found = json.loads(Path(results).read_text())["audits"][0]["correlations"]
worst = 0.0
for row in found[:5] + found[-2:]:  # each kind of column, and two pairs
    columns = read_table(path, columns=[row["feature"], row["other_feature"]])
    worst = max(worst, abs(spearmanr(*(column.to_numpy() for column in columns))[0] - row["r"]))
print(f"{worst:.0e}")
sys.exit(2 * int(worst > 1e-9))
