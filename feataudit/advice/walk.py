"""The walk: best feature first, each is kept unless it is useless or repeats one that was kept."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from feataudit.advice.rules import Candidate, Rules, Verdict, VifRule
from feataudit.results import Drop
from feataudit.stats.linear import GrowingSet
from feataudit.text import words


def walk(
    candidates: Sequence[Candidate], rules: Rules, favoured: Collection[str], target: str | None
) -> dict[str, Verdict]:
    """In the order of the walk. A suspected leak competes only with others of its kind, and comes after the rest."""

    def place(c: Candidate) -> tuple[bool, bool, float, str]:
        score = round(_merit(c, target) + (rules.margin if c.name in favoured else 0), 12)
        return bool(rules.suspicion(c.name)), c.name not in rules.keep, -score, words.fold(c.name)

    partners = defaultdict[str, dict[str, float]](dict)
    for (a, b), r in rules.over.items():
        partners[a][b] = partners[b][a] = r
    inflation = KeptSet(rules.vif)
    kept: dict[str, Candidate] = {}

    def objection(c: Candidate) -> Verdict | None:
        if verdict := _set_aside(c, rules):
            return verdict
        own, is_suspect = partners[c.name], bool(rules.suspicion(c.name))
        if rivals := [
            (name, own[name]) for name in own.keys() & kept.keys() if bool(rules.suspicion(name)) == is_suspect
        ]:
            name, r = min(rivals, key=lambda rival: (-abs(rival[1]), words.fold(rival[0])))
            why = _preference(kept[name], c, rules, favoured, target)
            drop = Drop(c.name, "redundant", name, r, f"Drop {c.name} and keep {name}, which {why}.", f"{name} {why}")
            return Verdict("drop", f"redundant with {name} ({r:+.3f})", drop)
        return None

    # Without its commonest dummy a full set has low VIFs. Without a rare one, it would lose more.
    last = rules.vif.reference_levels - rules.keep if rules.vif else frozenset()
    verdicts: dict[str, Verdict] = {}
    for c in sorted(sorted(candidates, key=place), key=lambda c: (bool(rules.suspicion(c.name)), c.name in last)):
        pinned = c.name in rules.keep
        if not pinned and (verdict := objection(c)):
            verdicts[c.name] = verdict
        elif why_not := inflation.admit(c.name, pinned):
            why_not = "the others of its full set of dummies imply it" if c.name in last else why_not
            verdicts[c.name] = _drop(c, "vif", why_not)
        else:
            kept[c.name] = c
            verdicts[c.name] = Verdict("keep", "")
    return verdicts


def _merit(c: Candidate, target: str | None) -> float:
    return round(abs(c.r or 0) * math.sqrt(c.share) if target else c.share, 12)


def _drop(c: Candidate, reason: str, why: str) -> Verdict:
    return Verdict("drop", f"{reason}: {why}", Drop(c.name, reason, None, c.r, f"Drop {c.name}: {why}.", why))


def _set_aside(c: Candidate, rules: Rules) -> Verdict | None:
    if c.name in rules.leaks:
        return _drop(c, "leakage", rules.leaks[c.name])
    if c.useless and not (c.hidden or c.name in rules.suspects):  # one value or none is a flag
        return _drop(c, "constant", "it is empty" if c.useless == "empty" else "it has one value only")
    return _drop(c, "weak", rules.weak[c.name]) if c.name in rules.weak else None


def _preference(kept: Candidate, other: Candidate, rules: Rules, favoured: Collection[str], target: str | None) -> str:
    """What put it first in the walk."""
    mine, theirs = abs(kept.r or 0), abs(other.r or 0)
    if kept.name in rules.keep:
        return "is on the keep list"
    if _merit(kept, target) <= _merit(other, target):
        if kept.name in favoured and other.name not in favoured:
            return "is about as good and is in the baseline's selection"
        if rules.vif and other.name in rules.vif.reference_levels:
            return "is rarer in their full set of dummies"
        return "is as good and comes first by name"
    if target and mine > theirs:
        digits = next(d for d in range(2, 14) if round(mine, d) != round(theirs, d))
        return f"is closer to {target} ({mine:.{digits}f} against {theirs:.{digits}f})"
    return f"has more values ({kept.share:.1%} of the rows against {other.share:.1%})"


class KeptSet:
    def __init__(self, rule: VifRule | None) -> None:
        # A subset's VIFs are never above the whole's, so a table under the limit needs no walk.
        over = rule if rule and max(rule.vif.values()) > rule.limit else None
        self.names = list(over.vif) if over else []
        self.index = {name: i for i, name in enumerate(self.names)}
        self.limit = over.limit * (1 + 1e-11) if over else math.inf
        self.is_judged = np.array([not (over and name in over.allowed) for name in self.names], bool)
        self.set = GrowingSet(over.r if over else np.empty((0, 0)))

    def admit(self, name: str, pinned: bool) -> str | None:
        """Add the feature, or say why not."""
        if name not in self.index:
            return None
        vif, step = self.set.trial(self.index[name])
        # Features on the keep list may be over the limit already, which is not this one's doing.
        pushed = (vif > self.limit) & (np.append(self.set.vif, 0) <= self.limit)
        pushed &= self.is_judged[[*self.set.members, self.index[name]]]
        if pinned or not self.is_judged[self.index[name]] or not pushed.any():
            self.set.add(self.index[name], vif, step)
            return None
        if math.isinf(vif[-1]):
            return "it is an exact combination of kept features"
        worst = int(np.where(pushed, vif, 0).argmax())
        whose = "its VIF" if worst == len(vif) - 1 else f"the VIF of {self.names[self.set.members[worst]]}"
        return f"beside the kept features, {whose} would be {words.number(vif[worst])}, over {self.limit:.6g}"
