"""Accepted differences from a reference. Each holds only while both tables stay as they were when it was accepted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from feataudit.baseline.entries import TABLE, Key, KnownFeature, KnownFinding, KnownProfile, Measurement
from feataudit.checks import measurements
from feataudit.checks.base import Context, Finding
from feataudit.checks.changes._counts import get_column_label
from feataudit.results import worst
from feataudit.text.words import fold

Compare = Callable[[Context, Sequence[Measurement]], list[Finding]]
_RELATIVE_TOLERANCE = 0.3
_ABSOLUTE_TOLERANCE = 0.1
"""How far the figure in `differs` may move. A scale has no absolute tolerance, since it has the column's unit."""


def apply_accepted_differences(
    ctx: Context,
    compare: Compare,
    findings: list[Finding],
    reference: Sequence[Measurement],
    stored: Sequence[Measurement],
) -> list[Finding]:
    """Return `findings` with their states, and a resolved finding for each accepted difference that is gone.

    `findings` is what `compare` gives for the measurements of the `reference`. `stored` has those of the baseline.
    """
    assert ctx.data.reference
    check_type = ctx.planned.type
    current = {entry.key: entry for entry in reference}
    accepted = {entry.key: entry for entry in stored if check_type in dict(entry.differs)}
    if ctx.planned.column:
        accepted = {key: entry for key, entry in accepted.items() if key.names == (fold(ctx.planned.column),)}
    snapshots = {key: entry.reference for key, entry in accepted.items() if entry.reference and key in current}
    table_changes = _find_changes(ctx, compare, current, accepted)
    reference_changes = _find_changes(replace(ctx, data=ctx.data.reference()), compare, current, snapshots)

    for finding in findings:
        entry = finding.entry
        assert entry and not isinstance(entry, KnownFinding)
        key = entry.key
        figure = finding.then_and_now[0] if finding.then_and_now else finding.observed or 0.0
        finding.entry = entry._replace(differs=((check_type, figure),), reference=_take_snapshot(ctx, current[key]))
        if key in accepted:
            _set_state(finding, check_type, accepted.pop(key), table_changes.get(key), reference_changes.get(key))
    # A column whose rename is not accepted yet was not compared if the reference has only its old name.
    renamed = set(ctx.baseline.renamed.values()) if ctx.baseline else set()
    resolved = (entry for key, entry in accepted.items() if key in current or entry.name not in renamed)
    return [*findings, *(_build_resolved_finding(ctx, entry) for entry in resolved)]


def _find_changes(
    ctx: Context, compare: Compare, reference: dict[Key, Measurement], stored: dict[Key, Measurement]
) -> dict[Key, Finding]:
    """Compare `ctx.data` with `stored`. The other columns take part, since a shuffle shows only in correlations."""
    findings = compare(ctx, list((reference | stored).values())) if stored else []
    return {finding.entry.key: finding for finding in findings if finding.entry}


def _take_snapshot(ctx: Context, entry: Measurement) -> Measurement:
    """Return a measurement of the reference in the form that a baseline may store."""
    assert ctx.data.reference
    if not isinstance(entry, KnownProfile):
        return entry
    reference = ctx.data.reference()
    return measurements.profiles_today(reference, [reference.column(entry.name)])[0]


def _set_state(
    finding: Finding,
    check_type: str,
    accepted: Measurement,
    table_change: Finding | None,
    reference_change: Finding | None,
) -> None:
    entry = finding.entry
    assert entry and not isinstance(entry, KnownFinding)
    figure = dict(entry.differs)[check_type]
    tolerance = 0.0 if finding.kind == "scale" else _ABSOLUTE_TOLERANCE
    is_close = math.isclose(figure, dict(accepted.differs)[check_type], rel_tol=_RELATIVE_TOLERANCE, abs_tol=tolerance)
    # The figure of `then_and_now` is the reference's, and a stored `reference` has been compared in full.
    is_close |= bool(accepted.reference and finding.then_and_now)

    finding.state = "worsened"
    if table_change:
        finding.message += f"; and since that was accepted, {table_change.message}"
    if reference_change:
        finding.message += f"; the reference has changed since that was accepted: {reference_change.message}"
    if changes := [change for change in (table_change, reference_change) if change]:
        finding.status = worst(change.status for change in changes)
    elif isinstance(accepted, KnownFeature) and isinstance(entry, KnownFeature) and accepted.r is None is not entry.r:
        finding.message += "; its r was undefined when that was accepted"
    elif not is_close:
        finding.message += "; the reference has changed since that was accepted"
    else:
        finding.status = "pass"
        finding.state = "accepted"
        finding.message = f"accepted: {finding.message}" + (f" ({accepted.reason})" if accepted.reason else "")


def _build_resolved_finding(ctx: Context, entry: Measurement) -> Finding:
    is_column = isinstance(entry, KnownProfile) and TABLE in ctx.planned.check.sections
    return Finding(
        "pass",
        "resolved: it no longer differs from the reference",
        features=entry.names,
        about=get_column_label(entry.name) if is_column else entry.name,
        state="resolved",
        notice=ctx.commands.about_resolved(),
        entry=entry._replace(differs=((ctx.planned.type, 0.0),)),
    )
