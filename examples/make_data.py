"""Writes the generated tables of the examples, and the breast cancer one: python examples/make_data.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def synthetic_houses() -> pd.DataFrame:
    random, n = np.random.default_rng(11), 500
    area = random.uniform(40, 200, n)
    rooms = np.clip(np.round(area / 35 + random.normal(0, 0.7, n)), 1, 6)
    age = random.uniform(0, 40, n)
    floor = random.integers(0, 15, n)
    distance = random.uniform(0.5, 25, n)
    noise = {f"noise_{i}": column for i, column in enumerate(random.standard_normal((n, 5)).T, 1)}
    price = 20 * area + 150 * area / rooms - 2500 * np.log1p(distance) - 40 * age + 60 * floor
    columns = {"area": area, "rooms": rooms, "age": age, "floor": floor, "distance": distance}
    return pd.DataFrame(columns | noise | {"price": price + random.normal(0, 300, n)})


def flights_may(month: int = 5) -> pd.DataFrame:
    random, n = np.random.default_rng(month), 800
    distance, storm = np.exp(random.normal(6.8, 0.5, n)), random.standard_normal(n)
    delay = storm + np.log(distance) + random.standard_normal(n)
    columns = {
        "flight_id": 1000 * month + np.arange(n),
        "distance_km": distance.round().astype(int),
        "air_time": (30 + distance / 10 * np.exp(random.normal(0, 0.4, n))).round().astype(int),
        "wind_kmh": (20 * np.exp(0.3 * storm + random.normal(0, 0.3, n))).round(1),
        "stops": random.choice(3, n, p=[0.6, 0.3, 0.1]),
        "aircraft": random.choice(["narrow", "wide", "regional"], n, p=[0.6, 0.15, 0.25]),
        "late": (delay > 7.9).astype(int),
    }
    return pd.DataFrame(columns)


def flights_june() -> pd.DataFrame:
    """A fresh sample, with three faults and a copied column."""
    table = flights_may(6)
    return table.assign(
        air_time=table.air_time * 60,
        wind_kmh=table.wind_kmh.mask(table.index >= 520),
        aircraft=table.aircraft.replace("wide", "WIDE"),
        distance_miles=(table.distance_km / 1.609).round(1),
    )


def subscribers() -> pd.DataFrame:
    """100 features. The first 4,000 rows are for training, and the later 2,000 for the test."""
    random, n = np.random.default_rng(3), 6000
    columns = {
        "customer_id": [f"C{number:06}" for number in random.permutation(n)],
        "seen_at": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(n), "h"),
        "loaded_at": pd.Timestamp.now("UTC").floor("s"),
        "split": np.where(np.arange(n) < 4000, "train", "test"),
    }
    habits = {
        name: random.gamma(2, 0.5, n) for name in ("visits", "orders", "tickets", "refunds", "searches", "shares")
    }
    for name, rate in habits.items():
        so_far = random.poisson(rate[:, None], (n, 180)).cumsum(axis=1)
        columns |= {f"{name}_{days}d": so_far[:, days - 1] for days in (1, 3, 7, 14, 21, 28, 42, 56, 90, 180)}
    spend = random.lognormal(3, 0.8, n)
    for month in range(1, 25):
        paid = (spend * random.lognormal(0, 0.25, n)).round(2)
        columns[f"lag_{month}"] = np.where(random.random(n) < 0.02, np.nan, paid)
    region = random.integers(0, 12, n)
    columns |= {f"region_{letter}": (region == index).astype(int) for index, letter in enumerate("abcdefghijkl")}
    columns |= {
        "age": random.integers(18, 80, n),
        "tenure_days": random.integers(180, 3000, n),
        "plan": random.choice(["basic", "plus", "pro"], n, p=[0.6, 0.3, 0.1]),
        "country": random.choice(["DE", "FR", "NL", "PL"], n),
    }
    risk = habits["tickets"] - habits["visits"] - 0.5 * np.log(spend) + random.logistic(0, 0.8, n)
    return pd.DataFrame(columns | {"churned": (risk > -0.2).astype(int)})


def breast_cancer() -> pd.DataFrame:
    """Wolberg, Street and Mangasarian's Wisconsin diagnostic data, as scikit-learn ships it."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    return data.data.assign(diagnosis=data.target_names[data.target])


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "data"
    folder.mkdir(exist_ok=True)
    for make in (synthetic_houses, subscribers, breast_cancer, flights_may, flights_june):
        make().to_csv(folder / f"{make.__name__}.csv", index=False)
