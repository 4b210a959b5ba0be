"""Numbers written as text: their units, their marks, and the SQL type that keeps them apart."""

import math
import re
from typing import NamedTuple

from feataudit.sources import cells
from feataudit.sql.dialect import Dialect
from feataudit.table.survey import MARKS, NUMBERS, Shape, Survey, as_number, totals
from feataudit.text.redaction import mark_private
from feataudit.text.words import count, quote_cell, quoted

_CURRENCIES = "$€£¥₹"
_UNIT = re.compile(rf"[{_CURRENCIES}]|(?<=[0-9 \u00a0])[%‰°µA-Za-z][^0-9]*$")
_MOST_UNITS = 6  # with more endings than this, 11B and 68W are codes and not amounts
_FEW_LABELS = 12
_DECIMAL_DIGITS = 38


class Doubt(NamedTuple):
    message: str
    cell: str
    rows: int


class Style(NamedTuple):
    """What stands in a column's cells besides the number."""

    unit: str = ""
    thousands: str = ""

    def digits(self, cell: str, dialect: Dialect) -> str:
        """The cell without those. One that is then no number stays as it is, to be quoted."""
        if self.unit:
            bare = dialect.trim(f"regexp_replace({cell}, {dialect.text(_unit_pattern(self.unit))}, '')")
            cell = f"CASE WHEN {dialect.matches(bare, f'[-+−]?{cells.AMOUNT}')} THEN {bare} ELSE {cell} END"
        if self.thousands:
            marks = cells.SPACES if self.thousands == " " else self.thousands
            grouped = dialect.matches(cell, f"[-+−]?{cells.grouped(marks)}([.,][0-9]+)?")
            cell = f"CASE WHEN {grouped} THEN translate({cell}, {dialect.text(marks)}, '') ELSE {cell} END"
        return cell

    @property
    def decimal_mark(self) -> str | None:
        return cells.DECIMAL_BESIDE.get(self.thousands)


def _unit_pattern(unit: str) -> str:
    if unit in _CURRENCIES:
        return re.escape(unit)
    word = re.fullmatch(r"([A-Za-z]{2,}?)(es|e|s)?", unit)  # 1 year, 2 years
    return f"{word[1]}(es|e|s)?$" if word else f"{re.escape(unit)}$"


def shared_unit(shapes: Survey) -> str:
    found = _UNIT.search(shapes["number-like"].first) if "number-like" in shapes else None
    # Beside bare numbers, a suffix such as k may be a scale and not a unit.
    return found[0] if found and (found[0] in _CURRENCIES or not NUMBERS & set(shapes)) else ""


def looks_numeric(shapes: Survey) -> bool:
    """Most cells, or most of the different values, are numbers or amounts."""
    filled = {name: shape for name, shape in shapes.items() if name != "missing"}
    near = [shape for name, shape in filled.items() if name in NUMBERS]
    if "number-like" in filled and _are_amounts(filled["number-like"], set(filled)):
        near.append(filled["number-like"])
    return any(2 * part > whole for part, whole in zip(totals(near), totals(filled.values()), strict=True))


def _are_amounts(like: Shape, shapes: set[str]) -> bool:
    """As opposed to labels that start with a digit, such as 1Fam and 2fmCon, or <=50K and >50K."""
    if like.units > _MOST_UNITS:
        return False
    if NUMBERS & shapes or like.grouping:
        return True
    if like.units == like.distinct:
        return False
    one_unit_throughout = like.units == 1 and len(shapes) == 1
    return one_unit_throughout or like.distinct > _FEW_LABELS or like.rows < 2 * like.distinct


def exact_decimals(shapes: Survey) -> int | None:
    """The scale of the DECIMAL that the numbers need, or None where a double will do or a DECIMAL will not."""
    numbers = [shape for name, shape in shapes.items() if name in NUMBERS]
    merged = any(shape.merged for shape in numbers)
    if "infinite" in shapes or not (merged or "long" in shapes):
        return None
    decimals = max(shape.decimals for name, shape in shapes.items() if name in NUMBERS)
    if all(shape.whole for shape in numbers) and not any(s.merged and s.decimals for s in numbers):
        decimals = 0
    elif not merged:
        return None
    digits = math.log10(max(1, *(shape.largest for shape in numbers)))
    return decimals if digits + decimals < _DECIMAL_DIGITS else None


def detect_merged_integers(name: str, shapes: Survey) -> Doubt | None:
    """Return an error if column `name` has distinct integers that only a double can hold, and that it would merge."""
    merged = [shape for key, shape in shapes.items() if key in NUMBERS and shape.merged and not shape.decimals]
    if not merged or exact_decimals(shapes) is not None:
        return None
    return Doubt(
        f"column {quoted(name)} has integers that a double would round together, and an infinity or over "
        f"{_DECIMAL_DIGITS} digits, which no exact type holds. Set `type: category` on the column, or exclude it.",
        merged[0].first,
        merged[0].rows,
    )


def are_whole(shapes: Survey) -> bool:
    return all(s.whole and s.largest < cells.EXACT_WHOLE for name, s in shapes.items() if name in NUMBERS)


def parse(digits: str, mark: str, shapes: Survey) -> str:
    if (decimals := exact_decimals(shapes)) is not None:
        return as_number(digits, mark, f"DECIMAL({_DECIMAL_DIGITS}, {decimals})")
    double = f"nullif({as_number(digits, mark)} + 0, CAST('NaN' AS DOUBLE))"  # -0.0 + 0 is 0.0
    return f"CAST({double} AS BIGINT)" if are_whole(shapes) else double


def unsettled_mark(name: str, mark: str, shape: Shape, other_is_used: bool) -> Doubt:
    others = f" (other cells use '{',' if mark == '.' else '.'}')" if other_is_used else ""
    return Doubt(
        f"column {quoted(name)} has the cell {quote_cell(shape.first)}, and the file does not settle what '{mark}' "
        f'means there. On the source, set `thousands: "{mark}"` if it groups digits, or `decimal: "{mark}"` if it is '
        f"the decimal mark{others}. If these are not numbers, set `type: category` on the column.",
        shape.first,
        shape.rows,
    )


def unreadable(name: str, shapes: Survey, declared: bool, has_shared_unit: bool) -> Doubt:
    """`has_shared_unit` says whether every amount is a number once `type: number` has dropped the unit."""
    junk = junk_among(shapes)
    example = junk.get("number-like", next(iter(junk.values()))).first
    rows, remedies = totals(junk.values())[0], []
    if not declared and "number-like" not in junk:
        remedies.append("set `type: number` on the column to read such cells as missing")
    elif has_shared_unit:
        in_doubt = re.fullmatch(rf"\D*{cells.doubtful(',')}\D*", example)
        also = 'set `thousands: ","` on the source and ' if in_doubt else ""
        remedies.append(f"{also}set `type: number` on the column to drop a unit that all cells share")
    if NUMBERS & set(shapes):
        remedies.append("list the cell under `null_values` if it means missing")
    such_as = mark_private(f", such as {quoted(example)}")
    cause = f"{count(rows, 'cell')} cannot be read as one{such_as}"
    remedy = "; or ".join(["Fix the data", *remedies, "set `type: category` if these are labels."])
    seems = "is declared a number" if declared else "looks numeric"
    return Doubt(f"column {quoted(name)} {seems}, but {cause}. {remedy}", example, rows)


def junk_among(shapes: Survey) -> Survey:
    return {name: shape for name, shape in sorted(shapes.items()) if name not in NUMBERS | {"missing"}}


def marks_used(shapes: Survey) -> dict[str, Shape]:
    """Each mark in the cells, with its sure shape if it has one."""
    return {mark: shapes[name] for mark, names in MARKS.items() for name in reversed(names) if name in shapes}
