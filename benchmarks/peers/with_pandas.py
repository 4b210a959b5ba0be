"""The script that most people write. On a CSV file it also takes scipy's p-values."""

import json
import sys

import numpy as np
import pandas as pd

path, method = sys.argv[1:]
table = pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)
r, names = table.corr(method=method).to_numpy(), table.columns
if path.endswith(".csv"):
    from scipy import stats

    p = [stats.spearmanr(table[name], table.y).pvalue for name in names[1:]]
wanted = np.triu(np.abs(r) > 0.85, 1)
wanted[0, 1:] = True  # the target
print(json.dumps([[names[i], names[j], r[i, j]] for i, j in zip(*np.nonzero(wanted), strict=True)]))
