"""Public tables. The rules' thresholds were set on those marked `tuning`; the others give the figures reported."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parents[3] / "shared" / "data"
_AIR = {"sep": ";", "decimal": ",", "na_values": ["-200", "-200,0"]}
_FILES = {
    # name: target, tuning, how to read it
    "telco_churn": ("Churn", True, {"na_values": " "}),
    "breast_cancer": ("diagnosis", True, {}),
    "melbourne": ("Price", True, {}),
    "weather": ("humid", True, {}),
    "credit": ("Balance", True, {}),
    "air_quality": ("C6H6(GT)", False, _AIR),
    "ansur_male": ("Weightlbs", False, {"encoding": "latin-1"}),
    "cells": ("class", False, {}),
    "mlb_teams": ("wins", False, {}),
    "schools": ("testscr", False, {}),
}
_TINY = {"houses": "sale_price", "longley": "y", "anscombe": "y"}
_BUNDLED = {"fair": "affairs", "anes96": "vote", "randhie": "mdvis"}
"""With statsmodels."""
MONTHS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "weather": lambda table: pd.to_datetime(table[["year", "month", "day"]]),
    "air_quality": lambda table: pd.to_datetime(table.Date, dayfirst=True),
    "melbourne": lambda table: pd.to_datetime(table.Date, dayfirst=True),
}
"""The tables that run through time, each with its rows' dates."""


@dataclass
class Table:
    name: str
    rows: pd.DataFrame
    target: str
    tuning: bool = False
    tiny: bool = False
    """Too small to hold a fault, but not to raise a false alarm."""


def every(folder: Path = FOLDER) -> Iterator[Table]:
    """Those that can be found."""
    from statsmodels import datasets

    for name, (target, tuning, options) in _FILES.items():
        if (path := folder / f"{name}.csv").exists():
            yield Table(name, pd.read_csv(path, **options).dropna(how="all").dropna(how="all", axis=1), target, tuning)
    for name, target in _TINY.items():
        if (path := folder / f"{name}.csv").exists():
            yield Table(name, pd.read_csv(path), target, tiny=True)
    for name, target in _BUNDLED.items():
        yield Table(name, getattr(datasets, name).load_pandas().data, target)
