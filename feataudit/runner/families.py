"""Redundant pairs that share features are one family, with one piece of advice and one command to accept it."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from feataudit.baseline.commands import Commands
from feataudit.results import Cause, Crowd, Result
from feataudit.runner.audit import Auditor
from feataudit.text import patterns
from feataudit.text.words import count, listing

_NAMES, _SELECTORS = 12, 10
_Selector = tuple[str, tuple[str, str]]


def sides(pair: Result) -> tuple[str, str]:
    assert pair.feature and pair.other_feature
    return pair.feature, pair.other_feature


def members(pairs: Iterable[Result]) -> list[str]:
    return list(dict.fromkeys(name for pair in pairs for name in sides(pair)))


def connected(pairs: Iterable[Result]) -> list[list[Result]]:
    """The families, the largest first. Each keeps its pairs in their order."""
    pairs, family_of = list(pairs), dict[str, set[str]]()
    for pair in pairs:
        first, second = (family_of.setdefault(name, {name}) for name in sides(pair))
        if first is not second:
            small, large = sorted((first, second), key=len)
            large |= small
            family_of.update(dict.fromkeys(small, large))
    found: dict[int, list[Result]] = {}
    for pair in pairs:
        found.setdefault(id(family_of[sides(pair)[0]]), []).append(pair)
    return sorted(found.values(), key=len, reverse=True)


def cause_of(
    pairs: list[Result],
    crowds: Sequence[Crowd[Result]],
    every: Sequence[Result],
    more: Sequence[Crowd[Result]],
    auditor: Auditor,
) -> Cause:
    """`crowds` are the family's unworded pairs. `every` and `more` hold the audit's open findings."""
    names = members(pairs)
    if len(names) == 2:
        cause = Cause.led_by(pairs, "repeat")
        cause.family = names
        return cause
    own = [pair for pair in pairs if pair.check_id == pairs[0].check_id]
    states, sizes = Counter(pair.state for pair in own), [abs(pair.observed or 0) for pair in own]
    for crowd in crowds:
        states[crowd.like.state] += len(crowd)
        sizes.append(abs(crowd.cells["observed"][-1]))  # they come closest first
    counted = " and ".join(count(n, f"{state} pair") for state, n in states.items())
    span = " to ".join(dict.fromkeys(f"{size:.3f}" for size in (min(sizes), max(sizes))))
    also = f"; and {count(len(pairs) - len(own), 'pair')} of another check" if len(own) < len(pairs) else ""
    hub = next((name for name in sides(pairs[0]) if all(name in both for both in _all_sides(pairs, crowds))), None)
    what = f"{hub} repeats {len(names) - 1:,} features" if hub else f"{len(names):,} features repeat each other"
    what = f"{len(names):,} features repeat others" if crowds else what
    return Cause(
        findings=pairs,
        concern="repeat",
        title=f"{pairs[0].check_id}: {what}",
        message=f"{counted}, with |r| of {span}; expected {pairs[0].expected}{also}",
        remedy="\n".join(
            [*_advice(pairs, crowds, hub, auditor), _acceptance(pairs, bool(crowds), every, more, auditor)]
        ),
        others=list(pairs),
        family=names,
        unworded=sum(map(len, crowds)),
    )


def _all_sides(pairs: Iterable[Result], crowds: Iterable[Crowd[Result]]) -> Iterator[tuple[str, str]]:
    return itertools.chain(map(sides, pairs), *(crowd.pairs() for crowd in crowds))


def _advice(pairs: list[Result], crowds: Sequence[Crowd[Result]], hub: str | None, auditor: Auditor) -> Iterator[str]:
    """`hub` is in every pair."""
    if hub in auditor.advice and (drop := auditor.advice[hub].drop):
        yield f"{drop.message} That settles every pair."
        return
    own = set(names := members(pairs))
    verdicts = {name: verdict for name, verdict in auditor.advice.items() if name in own}  # best first
    drops = [verdict.drop for verdict in verdicts.values() if verdict.drop]
    back = [name for name, verdict in verdicts.items() if verdict.taken_back]
    if not (drops or back):
        yield f"Remove or exclude {hub or f'all but one of {listing(names, _NAMES)}'}."
        return
    kept = [name for name, verdict in verdicts.items() if not (verdict.drop or verdict.taken_back)]
    kept = list(dict.fromkeys([*kept, *(drop.kept_feature for drop in drops if drop.kept_feature)]))
    steps = [("Keep", kept), ("Drop", [drop.feature for drop in drops])]
    yield " ".join(f"{verb} {listing(features, _NAMES)}." for verb, features in steps if features)
    if back:
        yield f"Also keep {listing(back, _NAMES)}, which the others cannot stand in for."
    dropped = {drop.feature for drop in drops}
    if left := sum(map(dropped.isdisjoint, _all_sides(pairs, crowds))):
        yield f"That leaves {count(left, 'pair')} over the limit, to accept or to list as a family under `allow`."
    else:
        yield "If they are meant to move together, list them as a family under `allow`."


def _acceptance(
    pairs: list[Result], is_crowded: bool, every: Sequence[Result], more: Sequence[Crowd[Result]], auditor: Auditor
) -> str:
    """Where a feature's pairs are all in the family, one selector with a wildcard stands for them."""
    commands, checks = Commands(auditor.spec.file, auditor.settings), {pair.check_id for pair in pairs}
    own = Counter(wildcard for pair in pairs for wildcard in _wildcards(pair))
    others = [found for found in every if found.check_id in checks and found.other_feature]
    whole = Counter(wildcard for pair in others for wildcard in _wildcards(pair))
    unworded = sum(len(crowd) for crowd in more if crowd.like.check_id in checks)

    def selector(pair: Result) -> _Selector:
        exact = (wildcard for wildcard in _wildcards(pair) if 1 < own[wildcard] == whole[wildcard] and not unworded)
        return max(exact, key=own.__getitem__, default=(pair.check_id, sides(pair)))

    selectors = dict.fromkeys(map(selector, pairs))
    if not is_crowded and (len(selectors) <= _SELECTORS or (own != whole and not unworded)):
        return f"Or accept these pairs: {commands.accept_each(selectors)}"
    everything = commands.accept_each((check, (patterns.ANY,)) for check in sorted(checks))
    which = "these pairs" if own == whole else f"all {len(others) + unworded:,} pairs of {listing(sorted(checks))}"
    return f"Or accept {which}: {everything}"


def _wildcards(pair: Result) -> list[_Selector]:
    first, second = sides(pair)
    return [(pair.check_id, (first, patterns.ANY)), (pair.check_id, (patterns.ANY, second))]
