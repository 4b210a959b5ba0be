"""What each sign of a leak says."""

from collections.abc import Iterable

from feataudit.measure.classes import as_written
from feataudit.measure.leaks.signal import Signal
from feataudit.measure.measures import Measures
from feataudit.measure.shapes import OTHER_VALUE, Shapes
from feataudit.stats.marks import Mark
from feataudit.text import hiding, words

_MEASURES = {"auc": "|2·AUC − 1|", "gaps": "|2·AUC − 1|", "rank slope": "rank slope", "shape": "shape link"}


def message(data: Measures, signal: Signal, limit: float) -> str:
    target = data.target.name
    if signal.mark:
        return _of_mark(data, signal, signal.mark)
    if signal.kind == "split":
        rows, end = words.count(signal.n, "row"), "highest" if signal.value > 0 else "lowest"
        return f"the {rows} where it is {_state(signal)} have the {end} {target}: 2·AUC − 1 = {signal.value:+.3f}"
    if signal.kind == "encoding":
        return (
            f"each value follows the mean of {target} over the few rows that share it, more closely than chance "
            f"allows (r = {signal.value:.3f} on {words.count(signal.n, 'row')}): a target encoding that saw its labels"
        )
    name = signal.statistic.symbol if signal.statistic and signal.kind == "link" else _MEASURES[signal.kind]
    is_signed = signal.kind == "link" and bool(signal.statistic and signal.statistic.signed)
    measured = f"{name} = {words.beside(signal.value, limit, signed=is_signed)} on {words.count(signal.n, 'row')}"
    if signal.formula:
        return f"{signal.formula} tracks {target}: {measured}, limit {limit:g}; alone, at most {signal.alone:.3f}"
    subject = "whether it is missing" if signal.at_gaps else "it"
    if signal.at_values:
        subject = f"where it is {_state(signal, inverted=True)}, it"
    return f"{subject} tracks {target}: {measured}, limit {limit:g}"


def remedy(signal: Signal) -> str:
    names = [column.name for column in signal.features]
    if signal.kind == "encoding":
        return f"Compute {names[0]} out of fold, or inside the model's pipeline."
    if signal.formula:
        either = " or ".join(names)
        return f"If {either} is not known at prediction time, exclude it. If both are, list them under `allow`."
    return f"If {names[0]} is not known at prediction time, drop it. If it is, list it under `allow`."


def _of_mark(data: Measures, signal: Signal, mark: Mark) -> str:
    labels = [
        words.cell(as_written(data.target, hiding.if_secret(label))) for label in data.once(Shapes).classes.labels
    ]
    unlisted = f"not {labels[0]}" if len(labels) == 1 else "a rare class"
    label = _either([*labels, unlisted][code - 1] for code in mark.classes)
    return (
        f"it is {_state(signal, mark.inverted)} in {words.percent(mark.hits, mark.class_rows)} of the "
        f"{words.count(mark.class_rows, 'row')} where {data.target.name} is {label}, "
        f"and in {words.percent(mark.strays, mark.other_rows)} of the others"
    )


def _state(signal: Signal, inverted: bool = False) -> str:
    if signal.at_gaps:
        return "filled" if inverted else "missing"
    if signal.at_values == (OTHER_VALUE,):
        return "its commonest value" if inverted else "not its commonest value"
    values = (hiding.if_secret(value) if isinstance(value, str) else value for value in signal.at_values)
    text = _either("a rare value" if value is None else words.cell(value) for value in values)
    return f"not {text}" if inverted else text


def _either(texts: Iterable[str]) -> str:
    *first, last = texts
    return f"{words.listing(first, 4)} or {last}" if first else last
