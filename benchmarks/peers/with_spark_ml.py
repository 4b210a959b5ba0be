"""Spark's own Spearman matrix, on the session that feataudit would start."""

import json
import sys

import numpy as np
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.stat import Correlation

from feataudit.engines.spark.session import start

table = start(None).read.parquet(sys.argv[1])
names = table.columns
vectors = VectorAssembler(inputCols=names, outputCol="features").transform(table).select("features")
r = Correlation.corr(vectors, "features", "spearman").head()[0].toArray()
wanted = np.triu(np.abs(r) > 0.85, 1)
wanted[0, 1:] = True  # the target
print(json.dumps([[names[i], names[j], r[i, j]] for i, j in zip(*np.nonzero(wanted), strict=True)]))
