"""The update and the states, on entries alone."""

import pytest

from feataudit.baseline.entries import NEAR, Baseline, KnownFeature, KnownFinding, Question
from feataudit.baseline.update import Proposal, Today, accept, changes_between, refresh, remeasure


def feature(name, type="number", r=0.5, n=100, selected=True):
    return KnownFeature(name, type, r, n, selected)


def pair(names, r, reason=None, section="redundancy"):
    return KnownFinding(section, "redundancy", tuple(names), r, reason=reason)


def entries(*listed):
    return {entry.key: entry for entry in listed}


def watching(*listed, chosen=False):
    return [Proposal(entry, chosen=chosen) for entry in listed]


FEATURES = [feature(name) for name in "abcd"]
MOVED = [feature(name, r=0.1) for name in "abcd"]
OLD = entries(*FEATURES, pair("ab", 0.9, "first"))


@pytest.mark.parametrize(
    ("state", "chosen", "reason", "expected"),
    [
        ("accepted", True, "second", [pair("ab", 0.9, "first")]),
        ("worsened", True, "second", [pair("ab", 0.99, "second")]),
        ("worsened", True, None, [pair("ab", 0.99, "first")]),
        ("worsened", False, "second", [pair("ab", 0.9, "first")]),
        ("lost", True, None, []),
        ("lost", False, None, [pair("ab", 0.9, "first")]),
        ("resolved", True, None, []),
        ("resolved", False, None, [pair("ab", 0.9, "first")]),
    ],
)
def test_accept_changes_only_what_is_chosen(state, chosen, reason, expected):
    today = Today([Proposal(pair("ab", 0.99), state, chosen)], watching(*MOVED))
    assert accept(OLD, today, reason) == entries(*FEATURES, *expected)


def test_a_near_pair_keeps_its_number_until_it_is_accepted_or_a_side_is_gone():
    near = pair("cd", 0.84, section=NEAR)
    old, today = entries(*FEATURES, near), watching(*FEATURES, near._replace(value=0.849))
    assert accept(old, Today([], today), None) == old
    assert accept(old, Today([], watching(*FEATURES[:3])), None) == entries(*FEATURES[:3])
    over = Today([Proposal(pair("DC", 0.86), "borderline")], watching(*FEATURES))
    assert accept(old, over, "why") == entries(*FEATURES, pair("DC", 0.86, "why"))


@pytest.mark.parametrize(("chosen", "left"), [(True, 3), (False, 4)])
def test_a_removed_feature_stays_until_it_is_chosen(chosen, left):
    today = Today([Proposal(FEATURES[3], "removed", chosen)], watching(*FEATURES[:3]), narrowed=True)
    assert accept(entries(*FEATURES), today, None) == entries(*FEATURES[:left])


@pytest.mark.parametrize(
    ("was", "now", "replaced"),
    [
        (feature("a", "empty", None, 0), feature("a"), True),
        (feature("a", n=4), feature("a"), True),
        (feature("a"), feature("a", n=4), False),
        (feature("a", n=4), feature("a", r=None), False),
        (feature("a", n=4), feature("a", "category"), False),
    ],
)
def test_a_feature_is_replaced_unasked_only_if_nothing_of_it_is_lost(was, now, replaced):
    assert accept(entries(was), Today([], watching(now)), None) == entries(now if replaced else was)


def test_remeasure_gives_the_chosen_todays_numbers_and_keeps_their_reasons():
    findings = [Proposal(pair("ab", 0.91), "accepted"), Proposal(pair("cd", 0.95), "new", chosen=False)]
    today = Today(findings, [*watching(MOVED[0], chosen=True), *watching(*MOVED[1:])], narrowed=True)
    assert remeasure(OLD, today, "second") == entries(MOVED[0], *FEATURES[1:], pair("ab", 0.91, "first"))


def test_refresh_starts_again_and_accepts_nothing_that_is_not_chosen():
    findings = [Proposal(pair(names, 0.95), "new", chosen=names == "bc") for names in ("ab", "bc", "cd")]
    found = refresh(OLD | entries(pair("ad", 0.9)), Today(findings, watching(*MOVED), narrowed=True), "second")
    left_to_fail = pair("cd", 0.95, section=NEAR)
    assert found == entries(*MOVED, pair("ab", 0.95, "first"), pair("bc", 0.95, "second"), left_to_fail)


def test_a_change_that_the_file_would_not_show_is_none():
    question = Question("y", None, "spearman")
    old = Baseline(question, {}, entries(pair("ab", 0.9), pair("ac", 0.9), pair("ad", 0.9)))
    new = Baseline(question, {}, entries(pair("ab", 0.9000001), pair("ac", 0.91), pair("bc", 0.9)))
    assert [(sign, "".join(entry.names)) for sign, entry in changes_between(old, new)] == [
        ("~", "ac"),
        ("-", "ad"),
        ("+", "bc"),
    ]
