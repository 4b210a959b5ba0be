"""A feature stays dropped only if the kept ones can stand in for it."""

from collections.abc import Collection, Iterator, Mapping

from feataudit.advice.rules import Gains, MeasureGains, Rules, TakenBack, Verdict
from feataudit.results import Drop
from feataudit.stats.significance import SIGNIFICANT
from feataudit.text.words import fold

LEAST_GAIN = 0.005


def take_back(
    walked: Mapping[str, Verdict], rules: Rules, favoured: Collection[str], target: str, measure: MeasureGains
) -> dict[str, TakenBack]:
    """Suspected leaks come last, since beside a leak nothing would add anything."""
    found: dict[str, TakenBack] = {}
    for suspected in (False, True):
        verdicts = {name: verdict for name, verdict in walked.items() if suspected or not rules.suspicion(name)}
        drops = {
            name: drop
            for name, verdict in verdicts.items()
            if (drop := verdict.drop)
            and drop.reason in ("redundant", "vif")
            and bool(rules.suspicion(name)) == suspected
        }
        if drops:
            kept = [name for name, verdict in verdicts.items() if not verdict.drop or name in found]
            gains = measure(kept, {name: drop.kept_feature for name, drop in drops.items()})
            for name, gain, way in _useful(gains, favoured):
                found[name] = TakenBack(gain, _reason(drops[name], gain, way, target))
    return found


def _useful(gains: Gains, favoured: Collection[str]) -> Iterator[tuple[str, float, str]]:
    """Best first, each with its gain and its way. One that the baseline selected needs half as much, to stay put."""

    def is_enough(name: str, size: float, p: float, level: float) -> bool:
        if name in favoured:
            return size >= LEAST_GAIN / 2 and p < SIGNIFICANT
        return size >= LEAST_GAIN and p < level

    tests = len(gains.of_dropped())
    for step in range(1, tests + 1):
        level = SIGNIFICANT * step / tests  # Benjamini and Hochberg's
        measured = gains.of_dropped()
        useful = [(-size, fold(name), name, way) for name, size, p, way in measured if is_enough(name, size, p, level)]
        if not useful:
            return
        gain, _, name, way = min(useful)
        gains.keep([name])
        yield name, -gain, way


def _reason(drop: Drop, gain: float, way: str, target: str) -> str:
    name, partner = drop.feature, drop.kept_feature
    adds = f"({name} adds {gain:.{2 if gain >= 0.1 else 3}f} to R²)"
    start = f"{name} and {partner} move together" if partner else f"the kept features nearly add up to {name}"
    if way == "gaps":
        return f"{start}, but the gaps of {name} predict {target} {adds}"
    if way == "mismatch":
        return f"{start}, but the rows where they disagree predict {target} {adds}"
    if not partner:
        return f"{start}, but the remainder predicts {target} {adds}"
    if abs(drop.r or 0) == 1:
        return f"{start}, but differ in their gaps or their curve, and that predicts {target} {adds}"
    return f"{start}, but their difference predicts {target} {adds}"
