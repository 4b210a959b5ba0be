"""The whole advice: the walk, what is taken back, and whether each feature that stays is `keep` or `review`."""

from collections.abc import Collection, Sequence

from feataudit.advice.rules import Candidate, MeasureGains, Rules, Verdict
from feataudit.advice.take_back import take_back
from feataudit.advice.walk import walk
from feataudit.stats.significance import SIGNIFICANT

_OF_THE_BEST = 1 / 3


def advise(
    candidates: Sequence[Candidate],
    rules: Rules,
    favoured: Collection[str],
    target: str | None,
    moderate: float,
    gains: MeasureGains | None = None,
) -> dict[str, Verdict]:
    """`favoured` holds the features that the baseline selected."""
    verdicts = walk(candidates, rules, favoured, target)
    back = take_back(verdicts, rules, favoured, target, gains) if target and gains else {}
    level = SIGNIFICANT / max(len(candidates), 1)
    honest = (_strength(c) for c in candidates if not rules.suspicion(c.name))
    best = max((size for size, p in honest if p < level), default=0.0)

    def judged(c: Candidate) -> Verdict:
        leak, taken = rules.suspicion(c.name), back.get(c.name)
        if doubts := list(filter(None, [taken.why if taken else None, leak and f"may be a leak: {leak}"])):
            return Verdict("review", "; ".join(doubts), taken_back=taken, is_suspect=bool(leak))
        if target is None:
            return Verdict("review", "there is no target to judge it by")
        if c.p is None and not c.hidden:
            return Verdict("review", f"its link to {target} is undefined")
        size, p = _strength(c)
        if (size >= moderate and p < SIGNIFICANT) or (size >= _OF_THE_BEST * best and p < level):
            ways = {"curve": f"curved link to {target}", "gaps": f"its gaps predict {target}"}
            return Verdict("keep", ways[c.hidden[0]] if c.hidden else f"clear link to {target}")
        is_sure = p < level or (p < SIGNIFICANT and size < _OF_THE_BEST * best)
        return Verdict("review", f"weak link to {target}" if is_sure else f"its link to {target} may be chance")

    return verdicts | {c.name: judged(c) for c in candidates if c.name in back or not verdicts[c.name].drop}


def _strength(c: Candidate) -> tuple[float, float]:
    """The size and the p of its best link."""
    if c.hidden and c.hidden[1] > abs(c.r or 0):
        return c.hidden[1:]
    return abs(c.r or 0), 1.0 if c.p is None else c.p
