"""Public tables, scikit-learn's bundled ones, and generated spectra."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.detection import tables
from benchmarks.detection.tables import Table

_NO_FEATURES = {
    "ansur_male": ["subjectid", "weightkg"],
    "breast_cancer": ["id"],
    "credit": ["ID"],
    "schools": ["distcod", "readscr", "mathscr"],
}
"""IDs; and leaks, beside which no drop could cost anything."""
_MOST_LEVELS = 50


def every(folder: Path, seed: int) -> Iterator[Table]:
    from sklearn import datasets

    for table in tables.every(folder):
        if not table.tiny:
            rows = table.rows.dropna(subset=table.target).drop(columns=_NO_FEATURES.get(table.name, []))
            many = [name for name in rows.select_dtypes(exclude="number") if rows[name].nunique() > _MOST_LEVELS]
            yield Table(table.name, rows.drop(columns=many).reset_index(drop=True), table.target)
    yield Table("diabetes", datasets.load_diabetes(as_frame=True).frame, "target")
    for name in ("iris", "wine", "digits"):
        rows = getattr(datasets, f"load_{name}")(as_frame=True).frame
        yield Table(name, rows.assign(target="class " + rows.target.astype(str)), "target")
    yield from spectra(seed)


def spectra(seed: int) -> Iterator[Table]:
    """Mixtures of six substances. A sample's thickness and its baseline move all the wavelengths together."""
    random = np.random.default_rng(seed)
    for samples, wavelengths, of_classes in ((250, 100, False), (1000, 200, False), (600, 150, True)):
        at = np.linspace(0, 1, wavelengths)
        centres, widths = random.uniform(0, 1, (6, 3, 1)), random.uniform(0.04, 0.15, (6, 3, 1))
        substances = np.exp(-(((at - centres) / widths) ** 2) / 2).sum(axis=1)
        shares = random.dirichlet(np.full(6, 8), samples)
        light = shares @ substances * random.normal(1, 0.05, (samples, 1)) + random.normal(0, 0.3, (samples, 1))
        light += random.normal(0, 0.1, (samples, 1)) * at + random.normal(0, 0.003, light.shape)
        target = shares[:, 0] + random.normal(0, 0.01, samples)
        rows = pd.DataFrame(light).add_prefix("nm")
        rows["y"] = np.where(target > np.median(target), "rich", "lean") if of_classes else target
        yield Table(f"spectra, {samples} by {wavelengths}", rows, "y")
