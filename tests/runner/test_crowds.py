"""Past a limit, pairs and links by segment are stored without words. Every verdict and number stays."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from feataudit import limits
from tests.support import AWKWARD, audit, messy_table, on, printed_command

WORDS = "run_id, message, remedy, sql, seconds"


def copies(seed, columns=12, noise=0.3, names=None):
    random = np.random.default_rng(seed)
    y = random.standard_normal(3000)
    table = pd.DataFrame(y[:, None] + noise * random.standard_normal((3000, columns)), columns=names)
    return (table if names else table.add_prefix("x")).assign(y=y + random.standard_normal(3000))


@pytest.fixture
def few(monkeypatch):
    def lower(pairs=4, links=30, family=2):
        monkeypatch.setattr(limits, "SMALL_FAMILY", family)
        monkeypatch.setattr(limits, "PAIRS_WORDED", pairs)
        monkeypatch.setattr(limits, "SEGMENT_LINKS_WORDED", links)

    return lower


def seen(project, code, *options):
    shutil.rmtree(project.out, ignore_errors=True)
    output = project.cli("run", *options, code=code)
    return {
        "results": project.sql(f"SELECT * EXCLUDE ({WORDS}) FROM latest_results ORDER BY ALL"),
        "correlations": project.sql("SELECT * EXCLUDE (run_id) FROM latest_correlations ORDER BY ALL"),
        "drops": project.sql("SELECT * EXCLUDE (run_id) FROM latest_recommended_drops ORDER BY ALL"),
        "totals": re.findall(r"PASS=.*|from [\d,]+ findings", output),
        "summary": sorted(re.search(r"redundancy \.+ (.*)", output)[1].split(", ")),
        "marks": re.findall(
            r"Marks .*? pairs|is marked: \d+|<td class=\"p\d \w+", (project.out / "report.html").read_text()
        ),
    }


def left_out(project):
    return json.loads((project.out / "results.json").read_text())["audits"][0]["left_out"]


@pytest.mark.parametrize(
    ("severity", "options", "code"), [("error", [], 1), ("warn", [], 0), ("warn", ["--warn-error"], 1)]
)
def test_new_pairs_are_counted_and_stored_alike(project, few, severity, options, code):
    levels = {f"c{i}": [f"l{i}{row % 4}" for row in range(3000)] for i in range(5)}
    project.write("t.parquet", copies(0).assign(**levels))
    project.spec({"source": "../t.parquet", "target": "y", "checks": [{"redundancy": {"severity": severity}}]})
    whole = seen(project, code, *options)
    assert left_out(project) == {"results": 0, "correlations": 0}
    few()
    crowded = seen(project, code, *options)
    assert {**crowded, "marks": sorted(crowded["marks"])} == {**whole, "marks": sorted(whole["marks"])}
    (findings,) = project.problems()
    assert len(findings) + left_out(project)["results"] == 66 + 10 > 2 * len(findings)
    rest = list(next(iter(project.junit())))[-1]
    assert rest.name == "redundancy (the rest)" and f"{76 - len(findings)} more" in rest.result[0].message


def test_each_state_is_found_among_many_accepted_pairs(project, few):
    project.write("t.parquet", copies(0))
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["redundancy"]})
    project.cli("baseline", code=0)
    today = copies(1)
    project.write(
        "t.parquet", today.assign(x1=today.x0, x2=today.x2.sample(frac=1, random_state=0).to_numpy(), z=today.y)
    )
    whole = seen(project, 1)
    few()
    assert seen(project, 1)["results"] == whole["results"]
    assert project.states()["redundancy(x0, x1)"] == ("worsened", "fail")
    assert project.states()["redundancy(x0, x2)"] == ("resolved", "pass")
    assert ["redundancy(x0, x1)"] in project.problems()
    assert left_out(project)["results"] > 30

    project.write("t.parquet", today)
    assert "66 accepted" in project.cli("run", code=0)


def test_the_baseline_is_the_same_and_takes_one_unworded_pair_by_its_id(project, few):
    project.write("t.parquet", copies(0))
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["redundancy"]})
    project.cli("baseline", code=0)
    whole = (path := project.folder / "audits/a.baseline.yml").read_text()
    path.unlink()
    few()
    project.cli("run", code=1)
    ((unworded,),) = project.sql("SELECT min(id) FROM latest_results WHERE message NOT LIKE '%Spearman%'")
    assert "1 finding accepted" in project.cli("baseline", "--select", unworded, code=0)
    assert "FAIL=65 " in project.cli("run", code=1) and unworded not in project.states()
    project.cli("baseline", code=0)
    assert path.read_text() == whole


def test_the_one_weak_new_pair_is_worded_beside_many_closer_accepted_ones(project, few):
    few()
    project.write("t.parquet", table := copies(0, noise=0.05))
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["redundancy"]})
    project.cli("baseline", code=0)
    other = copies(1, 2)
    project.write("t.parquet", table.assign(a=other.x0, b=other.x1))
    assert "redundancy(a, b)" in project.cli("run", "-q", code=1)
    assert project.problems() == [["redundancy(a, b)"]]


def test_a_small_family_beside_a_crowd_is_a_problem_of_its_own(project, few):
    few(family=4)
    pair, three = copies(1, 2).drop(columns="y").add_prefix("p"), copies(2, 3).drop(columns="y").add_prefix("t")
    project.write("t.parquet", pd.concat([copies(0, noise=0.05), pair, three], axis=1))
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["redundancy"]})
    output = project.cli("run", "-q", code=1)
    assert "66 new pairs" in output and "3 new pairs" in output and "accept all 70 pairs" in output
    assert ["redundancy(px0, px1)"] in project.problems() and len(project.problems()) == 3
    project.cli(*printed_command(output, "Or accept these pairs"), code=0)
    assert "FAIL=67 " in project.cli("run", code=1)


def test_the_printed_command_accepts_the_unworded_pairs_too(project, few):
    few()
    project.write("t.parquet", copies(0, len(AWKWARD) + 2, names=[*AWKWARD, "a", "b, select"]))
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["redundancy"]})
    output = project.cli("run", "-q", code=1)
    assert "66 new pairs" in output
    assert project.sql("SELECT count(DISTINCT id) FROM latest_results") == [(66,)]
    again = project.cli("run", code=1)
    assert "No longer reported" not in again and "New problems" not in again
    project.cli(*printed_command(output, "Or accept these pairs"), code=0)
    assert "PASS=66 " in project.cli("run", code=0)


def test_a_failure_is_not_put_among_thousands_of_warnings(project, few):
    few()
    table = copies(0)
    project.write("t.parquet", table.assign(x1=table.x0))
    checks = [{"redundancy": {"severity": "warn", "name": "loose"}}, {"redundancy": {"max_abs": 0.99}}]
    project.spec({"source": "../t.parquet", "target": "y", "checks": checks})
    project.cli("run", code=1)
    assert project.problems()[0] == ["redundancy(x0, x1)"]


@pytest.mark.parametrize("seed", range(4))
def test_python_gets_every_row(few, seed):
    def tables():
        table = messy_table(seed, rows=60).assign(g=list("abcdefghij") * 6)
        spec = {"segments": {"s": {"column": "g"}}, "columns": [on("x1", {"stable_correlation": {"by": "s"}})]}
        report = audit(table, {"redundancy": {"max_abs": 0.2}}, options={"all_pairs": True}, **spec)
        results = report.results.drop(columns=["message", "remedy", "sql", "seconds"]).sort_values("id")
        links = report.correlations.sort_values(["kind", "feature", "other_feature", "segment"])
        assert "Segments by s" in str(report) and "left out" not in report._repr_html_().partition("Segments")[2][:2000]
        return results.reset_index(drop=True), links.reset_index(drop=True)

    whole = tables()
    few()
    for before, after in zip(whole, tables(), strict=True):
        pd.testing.assert_frame_equal(before, after)
