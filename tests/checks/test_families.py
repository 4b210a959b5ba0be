"""Globs in `allow` and `keep`."""

import numpy as np
import pandas as pd
import pytest

from feataudit import FeatauditError
from tests.support import audit, drops, only, pairs


def windows(seed=0, rows=400):
    """Three families, each of features that move together."""
    random = np.random.default_rng(seed)
    spend, visits, place, other = random.standard_normal((4, rows))
    sources = {"spend_7d": spend, "spend_14d": spend, "spend_28d": spend, "visits_7d": visits, "visits_14d": visits}
    table = {name: x + 0.1 * random.standard_normal(rows) for name, x in (sources | {"lat": place}).items()}
    kind = np.where(other > 0.5, "a", np.where(other < -0.5, "b", "c"))
    table |= {"grid": place, "kind": kind, "kind_code": pd.Categorical(kind).codes}
    return pd.DataFrame(table | {"y": spend + visits + random.standard_normal(rows)})


FAMILIES = ["spend_*", "VISITS_*", ["lat", "gr?d"], "kind*"]


@pytest.mark.parametrize("all_pairs", [False, True])
def test_a_family_may_correlate_and_loses_no_member(all_pairs):
    assert len(pairs(audit(windows(), "redundancy"))) == 6
    report = audit(windows(), {"redundancy": {"allow": FAMILIES}}, options={"all_pairs": all_pairs})
    assert (report.ok, drops(report)) == (True, {})
    assert "6 pairs within families" in only(report).message
    assert ((report.correlations.kind == "pair") & (report.correlations.r > 0.9)).sum() == (6 if all_pairs else 0)


def test_a_pair_across_families_or_with_an_outsider_still_fails():
    table = windows().assign(visits_28d=lambda t: t.spend_7d, north=lambda t: t.lat)
    found = pairs(audit(table, {"redundancy": {"allow": FAMILIES}}))
    across = {(f"spend_{days}d", "visits_28d") for days in (7, 14, 28)}
    assert set(found) == across | {("grid", "north"), ("lat", "north")}


def test_accepted_pairs_are_resolved_by_a_family_and_new_again_without_it(project):
    def spec(**arguments):
        project.spec({"source": "../t.parquet", "target": "y", "checks": [{"redundancy": arguments}]})

    project.write("t.parquet", windows())
    spec()
    project.cli("baseline", code=0)
    spec(allow="spend_*")
    project.cli("run", code=0)
    assert list(project.states().values()) == [("resolved", "pass")] * 3
    project.cli("baseline", code=0)
    project.write("t.parquet", windows(1).assign(spend_56d=lambda t: t.spend_28d))
    project.cli("run", code=0)
    spec()
    project.cli("run", code=1)
    assert list(project.states().values()).count(("new", "fail")) == 6


def test_one_family_of_everything_cannot_pass():
    assert only(audit(windows(), {"redundancy": {"allow": "*"}})).status == "error"


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ({"redundancy": {"allow": ["lat", "grid"]}}, "'lat' alone is no family"),
        ({"redundancy": {"allow": [["lat", "gird"]]}}, "unknown column 'gird'"),
        ({"redundancy": {"allow": "lag_*"}}, "matches no column"),
        ({"redundancy": {"keep": "lag_*"}}, "matches no column"),
        ({"leakage": {"allow": "lag_*"}}, "matches no column"),
    ],
)
def test_an_entry_that_means_nothing_is_an_error(check, cause):
    with pytest.raises(FeatauditError, match=cause):
        audit(windows(), check)


def test_keep_takes_globs():
    dropped = drops(audit(windows(), {"redundancy": {"keep": ["*_7d", "spend_1*"]}}, target=None))
    assert {name for name in dropped if name.endswith("d") and "_" in name} == {"spend_28d", "visits_14d"}


@pytest.mark.parametrize(
    ("check", "arguments"),
    [
        ("vif", {}),
        ("leakage", {}),
        ("relevance", {"min_abs": 0.2}),
        ("profile", {}),
        ("distribution", {}),
        ("drift", {}),
    ],
)
def test_every_allow_takes_globs(check, arguments):
    def table(seed):
        a, z_1, z_2, noise = np.random.default_rng(seed).standard_normal((4, 500))
        return pd.DataFrame({"a": a, "z_1": z_1, "z_2": z_2, "y": a + noise})

    now = table(0)
    if check != "relevance":
        now = now.assign(z_1=60 * now.y + now.z_1, z_2=60 * now.y + now.z_2)
    options = {"reference": table(1)}
    assert set(audit(now, {check: arguments}, options=options).results.query("status == 'fail'").feature) == {
        "z_1",
        "z_2",
    }
    assert audit(now, {check: arguments | {"allow": "z_*"}}, options=options).ok
    everything = only(audit(now, {check: arguments | {"allow": "*"}}, options=options))
    assert (everything.status, "is on `allow`" in everything.message) == ("error", True)
