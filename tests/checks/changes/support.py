import numpy as np
import pandas as pd


def flights(seed, rows=3000):
    """A fresh sample of one population."""
    random = np.random.default_rng(seed)
    distance = np.exp(random.normal(6.5, 0.6, rows))
    weather = random.standard_normal(rows)
    return pd.DataFrame(
        {
            "distance": distance.round(),
            "air_time": (distance / 8 * np.exp(random.normal(0, 0.5, rows)) + 20).round(),
            "weather": weather,
            "wind": np.where(
                random.random(rows) < 0.02, np.nan, (12 + 2 * weather + random.normal(0, 2, rows)).round(1)
            ),
            "rain": np.where(random.random(rows) < 0.15, random.exponential(0.1, rows), 0),
            "stops": random.choice([0, 1, 2], rows, p=[0.6, 0.3, 0.1]),
            "cabin": random.choice(["economy", "business", "first"], rows, p=[0.7, 0.25, 0.05]),
            "meal": random.choice(["Yes", "No"], rows),
            "late": np.where(weather + np.log(distance) + random.standard_normal(rows) > 7.7, "late", "on time"),
        }
    )


def start(project, table, *checks, **spec):
    """Write a spec with its baseline."""
    target = {"column": "late", "positive": "late"}
    project.spec({"source": "../t.parquet", "target": target, "checks": checks or ["profile"], **spec})
    project.write("t.parquet", table)
    project.cli("baseline", code=0)
    return project.folder / "audits" / "a.baseline.yml"


def problems(project, table, *options):
    """Each result that does not pass, by its id."""
    project.write("t.parquet", table)
    project.output = project.cli("run", "--no-html", *options).output
    found = project.sql("SELECT id, status, coalesce(kind, state) FROM latest_results WHERE status <> 'pass'")
    return {id: (status, kind) for id, status, kind in found}


def some(share, rows=3000):
    return np.random.default_rng(99).random(rows) < share
