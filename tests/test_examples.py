import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from tests.support import ROOT, real

EXAMPLES = ROOT / "examples"
EXIT_CODES = {
    name: int(code) for name, code in re.findall(r"\]\((\w+)\.yml\) \| (\d) ", (EXAMPLES / "README.md").read_text())
}
FILES = {"telco_churn": "telco_churn.csv", "ansur": "ansur_male.csv", "melbourne": "melbourne.csv"}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    subprocess.run([sys.executable, EXAMPLES / "make_data.py", folder], check=True)
    return folder


def run(project, name, **variables):
    project.cli("run", EXAMPLES / f"{name}.yml", "--vars", json.dumps(variables, default=str), code=EXIT_CODES[name])
    return [id for (id,) in project.sql("SELECT id FROM results WHERE status <> 'pass' ORDER BY 1")]


def test_the_readme_lists_every_example():
    assert set(EXIT_CODES) == {path.stem for path in EXAMPLES.glob("*.yml") if "source:" in path.read_text()}


def test_added_column(project):
    assert run(project, "added_column") == ["redundancy(nearest_school_km, nearest_school_miles)"]


def test_twelve_houses(project):
    assert len(run(project, "twelve_houses")) == 22


def test_synthetic_houses(project, made):
    assert run(project, "synthetic_houses", folder=made) == [f"relevance(noise_{i})" for i in range(1, 6)]
    found = dict(project.sql("SELECT feature, r FROM features"))
    assert [found["area_per_room"], found["log_distance"]] == pytest.approx([0.6738, -0.6469], abs=6e-5)
    assert project.sql("SELECT min(p_value) > 0.05 FROM correlations WHERE feature LIKE 'noise%'") == [(True,)]
    selected = (project.out / "selected" / "synthetic_houses.sql").read_text()
    means = project.sql(f"SELECT round(avg(area_per_room), 2), round(avg(log_distance), 2) FROM ({selected})")
    assert (means, len(pd.read_csv(made / "synthetic_houses.csv"))) == ([(37.70, 2.43)], 500)


def test_subscribers(project, made):
    assert run(project, "subscribers", folder=made) == []
    assert project.sql("SELECT count(*), count(*) FILTER (decision = 'drop') FROM features") == [(100, 0)]
    assert len((EXAMPLES / "subscribers.yml").read_text().splitlines()) < 40

    table = pd.read_csv(made / "subscribers.csv")
    table.loc[5000:5150, "lag_9"] = None
    table.loc[5999, ["customer_id", "region_a", "region_b", "country"]] = [table.customer_id[0], 1, 1, "DEU"]
    project.write("subscribers.csv", table.assign(calls_90d=table.tickets_90d, loaded_at="2026-01-01"))
    project.cli("run", EXAMPLES / "subscribers.yml", "--vars", json.dumps({"folder": str(project.folder)}), code=1)
    failed = {id for (id,) in project.sql("SELECT id FROM latest_results WHERE status = 'fail'")}
    copies = {id for id in failed if id.startswith("redundancy(calls_90d, tickets_")}
    assert copies
    assert failed - copies == {"not_null(lag_9)", "matches(country)", "overlap(key)", "freshness", "one_region"}


def test_breast_cancer(project, made):
    assert len(run(project, "breast_cancer", folder=made)) == 15
    assert project.sql("SELECT round(observed, 2) FROM results WHERE id = 'drop_impact'") == [(0.03,)]


@pytest.mark.parametrize(
    ("name", "besides_pairs"),
    [("telco_churn", []), ("ansur", ["leakage(weightkg)"]), ("melbourne", ["stable_correlation(Distance, type)"])],
)
def test_public_data(project, name, besides_pairs):
    assert [id for id in run(project, name, path=real(FILES[name])) if not id.startswith("redundancy")] == besides_pairs


def test_flights(project, made):
    failed = run(project, "flights")
    assert [id for id in failed if id.startswith("profile")] == [
        f"profile({c})" for c in ("air_time", "aircraft", "wind_kmh")
    ]
    project.cli("run", EXAMPLES / "flights.yml", "--vars", "{month: may}", "--warn-error", code=0)
    for name in ("flights_may.csv", "flights_june.csv"):
        assert (made / name).read_text() == (EXAMPLES / name).read_text()
