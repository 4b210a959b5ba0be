"""The walk, on numbers alone."""

import numpy as np
import pytest

from feataudit.advice.rules import Candidate, Rules, VifRule
from feataudit.advice.shortlist import advise


def candidate(name, r, p=0.001, share=1.0, useless=None):
    return Candidate(name, r, p, share, useless)


def walk(*candidates, favoured=(), target="y", **rules):
    return advise(candidates, Rules(**rules), favoured, target, moderate=0.4)


def drops(verdicts):
    return {name: (v.drop.reason, v.drop.kept_feature) for name, v in verdicts.items() if v.drop}


@pytest.mark.parametrize(
    ("a", "b", "options", "kept"),
    [
        (candidate("a", 0.5), candidate("b", -0.6), {}, "b"),
        (candidate("a", 0.5), candidate("b", 0.6, share=0.5), {}, "a"),
        (candidate("a", 0.5), candidate("b", 0.51), {"favoured": {"a"}}, "a"),
        (candidate("a", 0.5), candidate("b", 0.53), {"favoured": {"a"}}, "b"),
        (candidate("a", 0.1), candidate("b", 0.9), {"keep": {"a"}}, "a"),
        (candidate("a", None, share=0.8), candidate("b", None, share=0.9), {"target": None}, "b"),
        (candidate("a", 0.5), candidate("b", 0.5), {}, "a"),
        (candidate("a", 0.5), candidate("b", 0.99), {"leaks": {"b": "why"}}, "a"),
    ],
    ids=["closer", "fuller", "steady", "past the margin", "pinned", "no target", "by name", "not for a leak"],
)
def test_which_of_a_pair_is_kept(a, b, options, kept):
    for order in ((a, b), (b, a)):
        found = drops(walk(*order, over={("a", "b"): 0.9}, **options))
        assert set(found) == {"a", "b"} - {kept}
        assert list(found.values()) == [("leakage", None) if "leaks" in options else ("redundant", kept)]


def test_a_drop_names_its_closest_kept_partner():
    over = {("a", "b"): 0.86, ("b", "c"): -0.95, ("b", "d"): 0.99}
    found = walk(candidate("a", 0.9), candidate("c", 0.8), candidate("b", 0.7), candidate("d", 0.6), over=over)
    assert (drops(found), found["b"].drop.r) == ({"b": ("redundant", "c")}, -0.95)


@pytest.mark.parametrize(
    ("feature", "rules", "decision", "reason"),
    [
        (candidate("a", 0.4), {}, "keep", None),
        (candidate("a", 0.39), {}, "keep", None),
        (candidate("a", 0.39, p=0.06), {}, "review", None),
        (candidate("a", 0.9, p=0.05), {}, "review", None),
        (candidate("a", None, None), {}, "review", None),
        (candidate("a", 0.9), {"suspects": {"a": "why"}}, "review", None),
        (candidate("a", 0.9), {"leaks": {"a": "why"}, "keep": {"a"}}, "review", None),
        (candidate("a", 0.9), {"leaks": {"a": "why"}, "weak": {"a": "why"}}, "drop", "leakage"),
        (candidate("a", None, useless="empty"), {"weak": {"a": "why"}}, "drop", "constant"),
        (candidate("a", 0.01), {"weak": {"a": "why"}}, "drop", "weak"),
    ],
)
def test_each_decision(feature, rules, decision, reason):
    verdict = walk(feature, **rules)["a"]
    assert (verdict.decision, verdict.drop and verdict.drop.reason) == (decision, reason)


@pytest.mark.parametrize("seed", range(10))
def test_the_kept_set_is_under_the_vif_limit_and_no_drop_would_fit(seed):
    random = np.random.default_rng(seed)
    r = np.corrcoef(random.standard_normal((8, 4)) @ random.standard_normal((4, 200)) + random.random((8, 200)))
    names = list("abcdefgh")

    def vifs(chosen):
        at = [names.index(name) for name in chosen]
        return np.diag(np.linalg.inv(r[np.ix_(at, at)]))

    rule = VifRule(5, r, dict(zip(names, vifs(names), strict=True)))
    dropped = drops(walk(*(candidate(name, random.random()) for name in names), vif=rule))
    kept = [name for name in names if name not in dropped]
    assert (set(dropped.values()), vifs(kept).max() <= 5) == ({("vif", None)}, True)
    assert all(vifs([*kept, name]).max() > 5 for name in dropped)


def test_keep_is_a_third_as_strong_as_the_best_honest_feature_and_beyond_chance():
    features = {"leak": 0.99, "best": 0.3, "third": -0.11, "faint": 0.09}
    found = walk(
        *map(candidate, features, features.values(), strict=True),
        candidate("unsure", 0.3, p=0.02),
        suspects={"leak": "why"},
    )
    assert {name for name, verdict in found.items() if verdict.decision == "keep"} == {"best", "third"}


@pytest.mark.parametrize(
    ("kept", "other", "favoured", "why"),
    [
        (candidate("b", 0.6), candidate("a", 0.5), {"b"}, "b is closer to y (0.60 against 0.50)"),
        (
            candidate("b", 0.6, share=0.68),
            candidate("a", 0.5),
            {"b"},
            "b is about as good and is in the baseline's selection",
        ),
        (
            candidate("b", 0.5),
            candidate("a", 0.6, share=0.5),
            (),
            "b has more values (100.0% of the rows against 50.0%)",
        ),
        (candidate("a", 0.5), candidate("b", 0.5), {"a", "b"}, "a is as good and comes first by name"),
    ],
)
def test_the_reason_is_the_one_that_decided(kept, other, favoured, why):
    assert walk(kept, other, favoured=favoured, over={("a", "b"): 0.9})[other.name].drop.why == why
