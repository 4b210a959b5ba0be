"""The `correlations` table: links to the target, the pairs that checks name, and links by segment."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from feataudit import limits
from feataudit.errors import FeatauditError
from feataudit.measure.links import MUTUAL, Link, Statistic, as_pairs
from feataudit.measure.pair_links import PairLinks
from feataudit.results import AuditResult, Correlation, Crowd
from feataudit.runner.audit import Auditor
from feataudit.stats import Array
from feataudit.table.columns import Column
from feataudit.table.segments import Segmentation


def named_pairs(auditor: Auditor) -> list[PairLinks]:
    """Those that any check names, once for each statistic."""
    data, named = auditor.data, list[PairLinks | None]()
    for planned in auditor.spec.planned:
        with suppress(FeatauditError):  # the check reports it
            named.append(planned.check.pairs(auditor.context(planned)))
    if auditor.settings.all_pairs:
        for method in sorted({data.method.name, *(pairs.data.method.name for pairs in named if pairs)}):
            named.append(data.close_pairs(method, floor=None, min_rows=0).links)
    found: list[PairLinks] = []
    for pairs in filter(None, named):
        for own in (pairs[pairs.are_numbers], pairs[~pairs.are_numbers]):
            for earlier in found:
                if own and _statistic(earlier) is _statistic(own):
                    own = own[~np.isin(own.keys(), earlier.keys())]
            found += [own] if own else []
    return found


def add_targets(auditor: Auditor, out: AuditResult) -> None:
    data, rows = auditor.data, dict[Column, Correlation]()
    for statistic in {link.statistic for link in data.links.values()}:
        own = {column: link for column, link in data.links.items() if link.statistic is statistic}
        names = np.array([[column.name for column in own], [data.target.name] * len(own)], object)
        crowd = _crowd("target", statistic, names, as_pairs(own.values()), own.values())
        rows.update(zip(own, crowd.rows(slice(None)), strict=True))
    for column, row in rows.items():
        row.p_adjusted = data.adjusted.get(column)
    out.correlations += [rows[column] for column in data.links]


def add_pairs(named: Sequence[PairLinks], out: AuditResult) -> None:
    """Closest first."""
    rows: list[Correlation] = []
    for pairs in (pairs.closest_first() for pairs in named):
        undefined = (link for _, link in pairs[np.isnan(pairs.numbers["r"])].items())
        crowd = _crowd("pair", _statistic(pairs), pairs.names, pairs.numbers, undefined)
        rows += _first_of(crowd, limits.PAIRS_WORDED, out)
    out.correlations += sorted(rows, key=lambda row: -abs(row.r or 0))


def add_segments(auditor: Auditor, name: str, split: Segmentation, out: AuditResult) -> None:
    """Of very many, the features that reports show come first: those with a check, then those closest to the target."""
    data, labels = auditor.data, [segment.segment for segment in split.segments if segment.n]
    if not (numbers := [column for column in data.features if column.number]):
        return
    if len(numbers) > (most := limits.SEGMENT_LINKS_WORDED // len(labels)):
        checked = {result.feature for result in out.results if result.segmentation == name}
        place = {feature.feature: at for at, feature in enumerate(out.ranked())}
        numbers.sort(key=lambda column: (column.name not in checked, place[column.name]))
    groups = data.correlations.by_segment(numbers, data.target, split.key)
    place = {label: at for at, label in enumerate(groups[0].labels)}
    found = np.array([own.pairs for own in groups])[:, [place[label] for label in labels]]
    undefined = (
        data.correlations.link(numbers[i], data.target, found[i, j]) for i, j in np.argwhere(np.isnan(found["r"]))
    )
    names = np.array([[column.name for column in numbers], [data.target.name] * len(numbers)], object)
    segments = np.tile(np.array(labels, object), len(numbers))
    crowd = _crowd("target", data.method, names.repeat(len(labels), axis=1), found.ravel(), undefined, segment=segments)
    crowd.like.segmentation = name
    out.correlations += _first_of(crowd, most * len(labels), out)


def _statistic(pairs: PairLinks) -> Statistic:
    return pairs.data.method if pairs.are_numbers[0] else MUTUAL


def _crowd(
    kind: str, statistic: Statistic, names: Array, numbers: Array, links: Iterable[Link], **more: Array
) -> Crowd[Correlation]:
    """`links` has at least those with no r, in their order."""
    r, n, reasons = numbers["r"], numbers["n"], np.full(len(numbers), None)
    once: dict[str | None, str | None] = {}  # many are the same
    reasons[np.isnan(r)] = [once.setdefault(link.reason, link.reason) for link in links if link.r is None]
    low, high = statistic.interval(r, n)
    cells = {"r": r, "n": n, "p_value": numbers["p"], "ci_low": low, "ci_high": high, "undefined_reason": reasons}
    like = Correlation(kind, "", "", None, statistic.name, None, 0, None, signed=statistic.signed)
    return Crowd(like, {"feature": names[0], "other_feature": names[1], **cells, **more})


def _first_of(crowd: Crowd[Correlation], most: int, out: AuditResult) -> Iterator[Correlation]:
    """The others stay a crowd."""
    if len(crowd) > most:
        out.more_correlations.append(Crowd(crowd.like, {name: cells[most:] for name, cells in crowd.cells.items()}))
    return crowd.rows(slice(most))
