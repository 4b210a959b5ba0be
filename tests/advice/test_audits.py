import os
import subprocess

import numpy as np
import pandas as pd
import pytest

from tests.support import COMMAND, audit, drops, messy_table, pairs

RANDOM = np.random.default_rng(0).standard_normal((4, 2000))


@pytest.mark.parametrize("seed", range(15))
def test_the_guarantees_hold_under_any_column_order(seed):
    random, table = np.random.default_rng(seed), messy_table(400 + seed, rows=80, columns=12)
    table["twin"] = table.x0
    keep = list(random.choice(table.columns[1:], seed % 3, replace=False))
    check = {"redundancy": {"max_abs": 0.6, "keep": keep}}
    report = audit(table, check, target="y" if seed % 4 else None)
    dropped, kept = drops(report), set(report.selected)
    assert set(keep) <= kept
    taken_back = set(report.features.dropna(subset="gain").feature)
    for pair in pairs(report):
        assert not set(pair) <= kept - taken_back or set(pair) <= set(keep)
    for name, (reason, partner) in dropped.items():
        assert reason == "constant" or (partner in kept and tuple(sorted([name, partner])) in pairs(report))
    shuffled = audit(table[random.permutation(table.columns)], check, target="y" if seed % 4 else None)
    assert (drops(shuffled), pairs(shuffled)) == (dropped, pytest.approx(pairs(report)))


def test_a_negated_copy_is_redundant():
    assert pairs(audit({"a": RANDOM[0], "b": -RANDOM[0]}, "redundancy", target=None)) == {("a", "b"): -1}


def test_the_same_twin_is_kept_under_any_hash_seed(project):
    project.spec({"source": "../t.csv", "target": "y", "checks": ["redundancy"]})
    for seed, order in enumerate(["cab", "bca"]):
        project.write("t.csv", pd.DataFrame(dict.fromkeys(order, RANDOM[0]) | {"y": RANDOM[1]}))
        subprocess.run(
            [*COMMAND, "run", "-q"], env=os.environ | {"PYTHONHASHSEED": str(seed)}, capture_output=True, check=False
        )
        assert project.sql("SELECT feature, kept_feature FROM latest_recommended_drops ORDER BY 1") == [
            ("b", "a"),
            ("c", "a"),
        ]


def test_nothing_is_dropped_for_a_partner_that_is_itself_dropped():
    a, c = RANDOM[:2]
    report = audit({"A": a, "B": a + c, "C": c, "y": 3 * a - 2 * c}, {"redundancy": {"max_abs": 0.6}})
    assert list(drops(report)) == ["B"]


def test_a_full_column_beats_a_sparse_one_that_looks_better():
    y = RANDOM[0]
    table = {"sparse": np.where(np.arange(2000) < 100, y, np.nan), "full": y + 0.2 * RANDOM[1], "y": y}
    assert drops(audit(table, "redundancy")) == {"sparse": ("redundant", "full")}


def test_each_reason_and_decision():
    y, noise, other, faint = RANDOM
    good = y + other
    table = {
        "y": y,
        "leak": y,
        "noise": noise,
        "flat": 1,
        "empty": np.nan,
        "good": good,
        "copy": 2 * good + 0.1 * noise,
        "faint": faint + y / 4,
    }
    report = audit(table, "redundancy", "leakage", {"relevance": {"min_abs": 0.1}})
    assert {name: reason for name, (reason, _) in drops(report).items()} == {
        "leak": "leakage", "noise": "weak", "flat": "constant", "empty": "constant", "copy": "redundant",
    }  # fmt: skip
    assert report.features.query("decision != 'drop'").decision.tolist() == ["keep", "review"]
    warned = audit(table, {"leakage": {"severity": "warn"}}).features.set_index("feature")
    assert warned.decision.leak == "review"


def test_the_kept_set_is_under_the_vif_limit():
    a, b, c, noise = RANDOM
    table = pd.DataFrame({"a": a, "b": b, "c": c, "total": a + b + c + 0.1 * noise, "y": a + 0.5 * b - c})
    report = audit(table, "redundancy", "vif")
    assert drops(report) == {"total": ("vif", None)}
    assert audit(table[[*report.selected, "y"]], "vif").ok


def test_an_inflated_keep_list_costs_no_other_feature():
    a, b, c, _ = RANDOM
    table = {"a": a, "a2": a + 0.01 * b, "a3": a, "c": c}
    assert drops(audit(table, {"redundancy": {"keep": ["a", "a2", "a3"]}}, "vif", target=None)) == {}
