"""Chooses the anomalies that describe how one column's values changed."""

import itertools
from collections.abc import Iterable, Iterator

from feataudit.profiles import breaks, level_turnover, number_breaks, shifted_values, value_breaks
from feataudit.profiles.breaks import MUCH, SOME, Break
from feataudit.profiles.profile import Profile, has_few_values
from feataudit.stats.sketch import Levels, Numbers, Sketch, in_one_form, is_known
from feataudit.text.words import cell, listing

_MAX_NAMED_SPIKES = 3


def diagnose_values(stored: Profile, sketch: Sketch, is_target: bool, alpha: float) -> list[Break]:
    """Return the likeliest anomaly of `sketch` with a p-value under `alpha`, then those that it does not explain.

    Accepting a finding accepts the column as it is, so every independent fault has to be named first.
    """
    truncation = breaks.detect_truncated_profile(stored.sketch, sketch)
    if not (is_known(stored.sketch) and is_known(sketch)):
        # A category whose levels were all rare has a bound on their counts. Free text and dates have none.
        was_category = stored.sketch.other < stored.sketch.n
        return [truncation] if truncation and was_category and is_known(sketch) else []
    previous, current = in_one_form(stored.sketch, sketch)
    fallbacks = [breaks.detect_type_change(stored.sketch, sketch)]
    if isinstance(previous, Numbers) and isinstance(current, Numbers):
        shifts = shifted_values.find_shifted_values(previous, current)
        if shifts:
            fallbacks.append(shifted_values.describe_shifts(previous, current, shifts))
            current = shifted_values.undo_shifts(current, shifts)
    fallbacks.append(truncation)
    candidates = itertools.chain(_find_anomalies(stored, previous, current, is_target), filter(None, fallbacks))
    significant = [anomaly for anomaly in candidates if anomaly.p < alpha]
    if not significant:
        return []
    primary = min(significant, key=lambda anomaly: anomaly.warns)
    return [primary, *_find_independent_anomalies(primary, stored, previous, current, alpha)]


def _find_anomalies(stored: Profile, previous: Sketch, current: Sketch, is_target: bool) -> Iterator[Break]:
    """Yield every anomaly that is large enough, the likeliest first, whether or not it is significant."""
    is_binary = isinstance(previous, Numbers) and len(previous.values) <= 2 and has_few_values(previous)
    are_classes = is_target and (isinstance(previous, Levels) or is_binary)
    gone, new = value_breaks.gone_values(previous, current), value_breaks.new_values(previous, current)
    if isinstance(previous, Numbers) and isinstance(current, Numbers):
        yield from number_breaks.rescaled(previous, current)
    yield from level_turnover.detect_replaced_levels(previous, current)
    yield from value_breaks.renamed(previous, current, gone, new)
    yield from value_breaks.respelt(previous, current, stored.respelt)
    if are_classes:
        yield from value_breaks.odds_of_classes(previous, current)
    yield from value_breaks.spikes(previous, current, stored.far, only_new=are_classes)
    if isinstance(previous, Numbers) and isinstance(current, Numbers):
        yield from number_breaks.out_of_range(previous, current, stored.far)
        yield from number_breaks.elsewhere(previous, current)
        yield from _find_anomalies_without(previous.point_masses, previous, current)
    yield from level_turnover.detect_merged_levels(previous, current)
    yield from _detect_gone_levels(previous, current)
    if new:
        yield value_breaks.levels_new(previous, current, new)


def _detect_gone_levels(previous: Sketch, current: Sketch) -> Iterator[Break]:
    gone = value_breaks.gone_values(previous, current)
    if sum(gone.values()) >= SOME * previous.n:
        yield value_breaks.levels_gone(previous, current, gone)


def _find_anomalies_without(excluded_values: list[float], previous: Numbers, current: Numbers) -> Iterator[Break]:
    """Yield the anomalies among the rows that have none of `excluded_values`, which would otherwise dilute them."""
    previous_rest, current_rest = previous.without(excluded_values), current.without(excluded_values)
    if not (excluded_values and len(previous_rest.values) > 1 and current_rest.n):
        return
    anomalies: Iterable[Break] = number_breaks.rescaled(previous_rest, current_rest)
    # A few frequent values are already compared in the whole column, unless their rows are too few to matter there.
    if not has_few_values(previous_rest) or previous_rest.n < MUCH * previous.n:
        # Outlier counts are stored for the whole column only. All rows beyond the outer knots are an upper bound.
        outlier_counts = int(previous_rest.below[0]), previous_rest.n - int(previous_rest.upto[-1])
        anomalies = itertools.chain(
            anomalies,
            value_breaks.spikes(previous_rest, current_rest, outlier_counts, only_new=False),
            number_breaks.out_of_range(previous_rest, current_rest, outlier_counts),
            number_breaks.elsewhere(previous_rest, current_rest),
        )
    scope = f"among the values other than {listing(map(cell, excluded_values))}"
    for anomaly in anomalies:
        yield anomaly._replace(message=f"{anomaly.message}, {scope}", rows=None, factor=None)


def _find_independent_anomalies(
    primary: Break, stored: Profile, previous: Sketch, current: Sketch, alpha: float
) -> list[Break]:
    """Return the failing anomalies that remain when the `primary` one, a spike or a scale factor, is set aside."""

    def select_failures(anomalies: Iterable[Break], max_count: int) -> list[Break]:
        failures = (anomaly for anomaly in anomalies if anomaly.p < alpha and not anomaly.warns)
        return list(itertools.islice(failures, max_count))

    if primary.factor and isinstance(previous, Numbers):
        rescaled = previous.times(primary.factor)
        low_count, high_count = stored.far
        outlier_counts = (low_count, high_count) if primary.factor > 0 else (high_count, low_count)
        spikes = value_breaks.spikes(rescaled, current, outlier_counts, only_new=False)
        return select_failures((spike for spike in spikes if _is_default_value(spike, rescaled)), _MAX_NAMED_SPIKES)
    if primary.kind != "spike" or primary.rows is None:
        return []
    spikes = value_breaks.spikes(previous, current, stored.far, only_new=False)
    other_spikes = select_failures((spike for spike in spikes if spike.rows != primary.rows), _MAX_NAMED_SPIKES - 1)
    remaining = _detect_gone_levels(previous, current)
    if isinstance(previous, Numbers) and isinstance(current, Numbers):
        defaults = [float(s.rows.value) for s in (primary, *other_spikes) if s.rows and _is_default_value(s, previous)]
        remaining = itertools.chain(_find_anomalies_without(defaults, previous, current), remaining)
    return [*other_spikes, *select_failures(remaining, 1)]


def _is_default_value(spike: Break, previous: Numbers) -> bool:
    """Return whether the value of `spike` is 0 or outside the range of `previous`, so that it is no measurement."""
    return spike.rows is not None and (spike.rows.value == 0 or value_breaks.stands_apart(spike.rows.value, previous))
