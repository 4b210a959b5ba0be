"""What an audit gives whatever its checks are: features, correlations, drops, segments, charts and SQL files."""

import hashlib
from collections.abc import Collection, Iterable, Iterator

from feataudit.advice.rules import Verdict
from feataudit.errors import FeatauditError, explain
from feataudit.measure.measures import Measures
from feataudit.results import AuditResult, Feature, Result
from feataudit.runner import correlations
from feataudit.runner.audit import Auditor
from feataudit.runner.comparisons import comparisons
from feataudit.runner.drawing import draw
from feataudit.sources.locations import Remote, StoredTable
from feataudit.sql.frame import Shown
from feataudit.table.columns import Column
from feataudit.table.table import Table
from feataudit.text import hiding
from feataudit.text.redaction import redact_text
from feataudit.text.words import count, listing, visible


def describe(auditor: Auditor, out: AuditResult) -> None:
    data, table = auditor.data, auditor.table
    out.source, out.row_count, out.method = table.label, table.rows, data.method.name
    out.target = table.target.name if table.target else None
    if (target := auditor.spec.audit.target) and target.positive:
        out.positive = hiding.shown(hiding.if_secret(target.positive))
    out.features = [_feature(auditor, column) for column in table.features]
    out.recommended_drops = [verdict.drop for verdict in auditor.advice.values() if verdict.drop]
    pairs = correlations.named_pairs(auditor)
    correlations.add_targets(auditor, out)
    correlations.add_pairs(pairs, out)
    for name in table.segments:
        _segments(auditor, name, out)
    out.comparisons = comparisons(auditor, out)
    out.data_fingerprint = _fingerprint(table, data)
    out.notices = [*table.notices, *_notices(table, data), *out.notices]
    if auditor.baseline and (orphans := auditor.baseline.orphans):
        left = count(len(orphans), "entry", "entries")
        out.notices.append(f"The baseline has {left} of checks that are gone. `feataudit baseline` clears them.")
    if replaced := dict.fromkeys(f"{p.check_id} at {p.replaces}" for p in auditor.spec.planned if p.replaces):
        out.notices.append(f"Inherited checks that are replaced: {listing(replaced)}.")
    out.compiled_sql = _compiled_sql(table, out.queries)
    if auditor.advice_is_whole:
        out.selected_sql = _selected_sql(table, {drop.feature for drop in out.recommended_drops})
    if auditor.settings.charts:
        try:
            draw(auditor, pairs, out)
        except Exception as error:  # the verdicts do not rest on them
            out.notices.append(f"A chart is left out of the report. {explain(error)}")
    out.notices = list(map(redact_text, out.notices))


def _feature(auditor: Auditor, column: Column) -> Feature:
    data, rules = auditor.data, auditor.rules
    r = data.links[column].r if column in data.links else None
    if column.name in auditor.advice:
        verdict = auditor.advice[column.name]
    elif column.name in rules.suspects:
        verdict = Verdict("review", f"may be a leak: {rules.suspects[column.name]}")
    else:
        verdict = Verdict("ignored", column.note)
    feature = Feature(
        feature=column.name,
        type=column.type,
        missing=data.rows - data.present[column],
        r=r,
        strength=None if r is None else auditor.spec.audit.strength_bands.strength(r),
        vif=rules.vif.vif.get(column.name) if rules.vif else None,
        decision=verdict.decision,
        reason=verdict.reason,
        gain=verdict.taken_back.gain if verdict.taken_back else None,
    )
    if (shapes := auditor.shapes) and column.audited:
        whole, hidden = shapes.of([column])[0].whole, shapes.hidden.get(column)
        feature.shape, feature.curved = whole.size if whole else None, bool(hidden and hidden.way == "curve")
        feature.auc = shapes.auc(column) if data.two_valued_target else None
    return feature


def _segments(auditor: Auditor, name: str, out: AuditResult) -> None:
    data = auditor.data
    try:
        split = data.segmentation(name, data.frame)
    except FeatauditError as error:
        at, id = auditor.spec.root.at(("segments", name)), f"segments({name})"
        out.results.append(
            Result(id, "segments", message=explain(error), check_id=id, line=at.line, check_file=at.file)
        )
        return
    out.segments += split.shown
    out.unredacted_segments += split.unredacted
    if data.has_target and data.target.number:
        correlations.add_segments(auditor, name, split, out)


def _notices(table: Table, data: Measures) -> Iterator[str]:
    numbers = [column for column in (*data.features, table.target) if column and column.number]
    for column, summary in zip(numbers, data.correlations.summaries(numbers), strict=True):
        if summary.infinite:
            yield f"{column.name}: {count(summary.infinite, 'infinite value')} left out."
    for column in data.features:
        if column.name in table.derived and (missing := table.rows - data.present[column]):
            yield (
                f"{column.name}: no value in {count(missing, 'row')} (a missing input, a division by zero, or a value "
                "outside a function's domain)."
            )
    if isinstance(location := table.dataset.request.location, StoredTable | Remote) and location.notice:
        yield location.notice
    if guessed := [f"{column.name} ({column.positive_description})" for column in numbers if not column.signed]:
        yield f"Of two values, the later in sorted order counts as 1: {listing(guessed)}."


def _fingerprint(table: Table, data: Measures) -> str:
    columns = sorted(filter(None, [*table.features, table.target]), key=lambda column: column.name)
    numbers = [column for column in columns if column.number]
    checksums = [summary.checksum for summary in data.correlations.summaries(numbers)]
    facts = [
        (c.name, c.type, c.distinct, data.present.get(c), f"{data.links[c].size:.9f}" if c in data.links else "")
        for c in columns
    ]
    return hashlib.sha256(repr((table.rows, facts, checksums)).encode()).hexdigest()


def _compiled_sql(table: Table, queries: Iterable[tuple[str, str]]) -> str:
    header = (
        f"-- A {table.dialect.language} query for each result: its first column is the observed value.\n"
        "-- The run itself shares scans and ranks between results, and sums products of standardised values.\n"
    )
    parts = [header + table.dialect.preamble, _stand_in(table), *(f"{_comment(id)}{sql};\n" for id, sql in queries)]
    return "\n".join(filter(None, parts))


def _selected_sql(table: Table, dropped: Collection[str]) -> str:
    """One SELECT and no setting, so that it can be a view or a dbt model."""
    show = Shown()
    kept = show.select_as(table.frame, ((name, term) for name, term in table.everything() if name not in dropped))
    notes = _comment(f"Dropped: {listing(sorted(dropped), 20) or 'nothing'}") + _stand_in(table)
    if show.zoned:
        notes += _comment("Run it with the time zone set to UTC.")
    return f"{notes}{hiding.in_sql(kept)}\n"


def _stand_in(table: Table) -> str:
    frame = table.frame
    return "" if frame.origin.sql else _comment(f"No query can read this source: load it as {frame.stand_in} first.")


def _comment(text: str) -> str:
    return f"-- {' '.join(visible(text).split())}\n"
