"""Each feature's one place in the report: all that is known of it, and the link that leads there."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup, escape

from feataudit import limits
from feataudit.reports import changes
from feataudit.reports.html.figures import Scale, number, r_text
from feataudit.results import OPEN, WORST_FIRST, AuditResult, Cause, Correlation, Feature, Result
from feataudit.text import words

_NAMED, _FEW = 24, 4
_SEGMENT_LINKS = 3 * limits.ENTRIES_SHOWN


def fair_share(lengths: Sequence[int]) -> int:
    """How many entries each of some lists may show, so that together they keep to the limit. At least one."""
    every = range(1, limits.ENTRIES_SHOWN + 1)
    return max(bisect.bisect(every, limits.ENTRIES_SHOWN, key=lambda most: sum(min(n, most) for n in lengths)), 1)


class Partner(NamedTuple):
    name: str
    text: str
    tone: str = ""


class Place(NamedTuple):
    feature: Feature
    anchor: str
    link: Correlation | None
    alarm: str
    """The worst status of its findings, unless they pass."""
    facts: list[tuple[str, str]]
    partners: list[Partner]
    results: list[Result]
    more: int
    """Partners and results that there is no room for."""
    segments: dict[str, list[Correlation]]


class _Links(dict[str | None, Markup]):
    def __missing__(self, name: str) -> Markup:
        return escape(name)


class Places:
    def __init__(self, audit: AuditResult, anchor: str) -> None:
        self.audit, self.anchor = audit, anchor
        self._results, self._pairs = (
            defaultdict[str | None, list[Result]](list),
            defaultdict[str | None, list[Result]](list),
        )
        for result in sorted(audit.results, key=lambda result: WORST_FIRST.index(result.status)):
            if result.is_pair:
                self._pairs[result.other_feature].append(result)
            (self._pairs if result.is_pair else self._results)[result.feature].append(result)
        every = [*audit.ranked(), *(feature for feature in audit.features if feature.decision == "ignored")]
        with_room = sorted(every, key=lambda feature: not self._alarm(feature.feature))[: limits.FEATURES_SHOWN]
        self.by_name = {feature.feature: feature for feature in with_room}
        self.features = [feature for feature in every if feature.feature in self.by_name]
        self.anchors = {feature.feature: f"{anchor}-{i}" for i, feature in enumerate(self.features)}
        if audit.target in audit.charts.distributions:
            self.anchors[audit.target] = f"{anchor}-target"
        self.links = _Links({name: Markup(f'<a href="#{id}">{escape(name)}</a>') for name, id in self.anchors.items()})
        """To a feature's place. A name that has none stays text."""

    @cached_property
    def means(self) -> Scale:
        """One for all the charts, so that a flat feature looks flat."""
        return Scale.of(bin.target_mean for bins in self.audit.charts.distributions.values() for bin in bins)

    def named_in(self, cause: Cause) -> list[str]:
        """The first of its features that have a place."""
        sides = (
            (found.feature, found.other_feature) if found.is_pair else (found.feature,)
            for found in cause.findings[:_NAMED]
        )
        names = cause.family or dict.fromkeys(name for both in sides for name in both)
        return [name for name in names if name and name in self.anchors][: _NAMED if cause.family else _FEW]

    def elsewhere(self) -> dict[str, list[Result]]:
        """By check, the results that stand in no feature's place, unless the check's own line says all."""
        return {
            id: [result for result in results if result.feature not in self.by_name]
            for id, results in self.audit.by_check().items()
            if results[0].id != id or results[1:]
        }

    def __iter__(self) -> Iterator[Place]:
        links, partners, by_segment = self.audit.target_links(), self._partners(), self._by_segment()
        most_partners = max(fair_share(list(map(len, self._pairs.values()))), 3)
        most_results = fair_share([len(self._results[name]) for name in self.by_name])
        before, moves = changes.r_before(self.audit), {moved.feature: moved for moved in self.audit.comparisons}
        unworded = Counter[str]()
        for crowd, side in itertools.product(self.audit.more_results, ("feature", "other_feature")):
            unworded.update(crowd.cells[side])
        for feature in self.features:
            name, link = feature.feature, links.get(feature.feature)
            facts = [*self._facts(feature), *(_of_link(link, before.get(name)) if link else ())]
            if (moved := moves.get(name)) and moved.distance is not None:
                facts.append((f"Distance from the {moved.against}", f"{moved.distance:.3f} (PSI {moved.psi:.2f})"))
            pairs, results = self._pairs[name], self._results[name]
            listed = [Partner(_other(pair, name), pair.message, pair.status) for pair in pairs[:most_partners]]
            named = {_other(pair, name) for pair in pairs}
            listed += [partner for partner in partners[name].values() if partner.name not in named][
                : most_partners - len(listed)
            ]
            more = len(pairs[most_partners:]) + len(results[most_results:]) + unworded[name]
            yield Place(
                feature,
                self.anchors[name],
                link,
                self._alarm(name),
                facts,
                listed,
                results[:most_results],
                more,
                by_segment.get(name, {}),
            )

    def _alarm(self, name: str) -> str:
        statuses = {results[0].status for results in (self._results[name], self._pairs[name]) if results}
        return next((status for status in OPEN if status in statuses), "")

    def _facts(self, feature: Feature) -> Iterator[tuple[str, str]]:
        yield "Type", feature.type
        yield (
            "Missing",
            f"{feature.missing:,} ({words.percent(feature.missing, self.audit.row_count or 1)})"
            if feature.missing
            else "none",
        )
        figures = {"VIF": feature.vif, "Shape link": feature.shape, "AUC": feature.auc, "Adds to R²": feature.gain}
        for label, value in figures.items():
            if value is not None:
                yield label, number(value) if label == "VIF" else f"{value:.3f}"

    def _partners(self) -> dict[str, dict[str, Partner]]:
        """Besides those of findings: the pairs that were measured, closest first, and then those estimated."""
        found: dict[str, dict[str, Partner]] = defaultdict(dict)
        pairs = (link for link in self.audit.correlations if link.kind == "pair")
        for _, link in zip(range(10 * limits.ENTRIES_SHOWN), pairs, strict=False):
            text = f"r = {r_text(link.r, link.signed)} on {words.count(link.n, 'row')}"
            for name, other in ((link.feature, link.other_feature), (link.other_feature, link.feature)):
                found[name].setdefault(other, Partner(other, text))
        for name, closest in self.audit.charts.closest.items():
            for other, r in closest:
                found[name].setdefault(other, Partner(other, f"r ≈ {r_text(r, digits=2)}"))
        return found

    def _by_segment(self) -> dict[str, dict[str, list[Correlation]]]:
        """For as many of the first features as there is room for."""
        first = {f.feature for f in self.features[: _SEGMENT_LINKS // max(len(self.audit.segments), 1)]}
        found: dict[str, dict[str, list[Correlation]]] = {}
        for link in self.audit.correlations:
            if link.segmentation and link.feature in first:
                found.setdefault(link.feature, {}).setdefault(link.segmentation, []).append(link)
        return found


def _other(pair: Result, name: str) -> str:
    return (pair.other_feature if pair.feature == name else pair.feature) or ""


def _of_link(link: Correlation, before: float | None) -> Iterable[tuple[str, str]]:
    if link.r is None:
        return [("Link", f"undefined: {link.undefined_reason}")]
    facts = [
        (link.method.replace("_", " ").capitalize(), f"{r_text(link.r, link.signed)} on {words.count(link.n, 'row')}")
    ]
    if link.ci_low is not None:
        facts.append(("95% interval", f"{r_text(link.ci_low, digits=2)} to {r_text(link.ci_high, digits=2)}"))
    if link.p_value is not None and link.p_adjusted is not None:
        facts.append(("p", f"{words.p_value(link.p_value)}, adjusted {words.p_value(link.p_adjusted)}"))
    if before is not None:
        facts.append(("In the last run", r_text(before, link.signed)))
    return facts
