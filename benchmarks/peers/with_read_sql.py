"""The script that most people write for a database. With no method, it only reads."""

import json
import sys

import numpy as np
import pandas as pd
from sqlalchemy import create_engine

url, name, *method = sys.argv[1:]
table = pd.read_sql(f"SELECT * FROM {name}", create_engine(url.replace("postgresql:", "postgresql+psycopg:")))
if method:
    r, names = table.corr(method=method[0]).to_numpy(), table.columns
    wanted = np.triu(np.abs(r) > 0.85, 1)
    wanted[0, 1:] = True  # the target
    print(json.dumps([[names[i], names[j], r[i, j]] for i, j in zip(*np.nonzero(wanted), strict=True)]))
