import numpy as np
import pandas as pd

# Orthonormal columns, so that a mix of two has exactly the correlation asked for.
_RAW = np.random.default_rng(0).standard_normal((500, 6))
BASIS = np.linalg.qr(_RAW - _RAW.mean(axis=0))[0].T


def mix(r, first=0, second=1):
    return r * BASIS[first] + np.sqrt(1 - r * r) * BASIS[second]


def table(r, **changes):
    columns = {"a": BASIS[0], "b": mix(r), "c": BASIS[2], "y": mix(0.6, 0, 3)} | changes
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})
