"""One sheet of a workbook as CSV, so that it is laid out and typed like any other text."""

import re
import zipfile
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

from feataudit.errors import FeatauditError, Misread
from feataudit.sources.delimited import write_rows
from feataudit.text.words import fold, listing, quoted, suggest


def export_sheet(path: str, sheet: str | None, label: str, copy: Path) -> None:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        raise FeatauditError(
            "workbooks need the `excel` extra. Install it with: pip install python-calamine"
        ) from error
    try:
        book = CalamineWorkbook.from_path(path)
        names = [name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)]
        if sheet is not None and not names:
            raise FeatauditError(f"{label} has no sheet {quoted(sheet)}. {suggest(sheet, book.sheet_names)}")
        filled = [found for name in names if (found := book.get_sheet_by_name(name, load_merged_cells=False)).height]
        if len(filled) > 1:
            choices = listing(quoted(found.name) for found in filled)
            raise Misread(f"{label} has several sheets. Set `sheet` on the source to one of {choices}.")
        rows = filled[0].to_python(skip_empty_area=False, preserve_errors=True) if filled else []
    except CalamineError as error:
        raise FeatauditError(f"{label} cannot be read as a workbook ({error}). Save it again.") from error
    if filled and any("" in row for row in rows) and (cell := _formula_without_value(path, filled[0].name)):
        raise FeatauditError(
            f"{label}: cell {cell} has a formula with no stored value, as when a program wrote the file. Open and "
            "save it in a spreadsheet program, or write values in place of formulas."
        )
    write_rows(([_text(cell) for cell in row] for row in rows), copy)


def _formula_without_value(path: str, sheet: str) -> str | None:
    """The first such cell of an .xlsx sheet. The reader gives it as an empty one."""
    if not path.lower().endswith((".xlsx", ".xlsm")) or not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as book:
        sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        (link,) = (v for s in sheets if s.get("name") == sheet for key, v in s.items() if key.endswith("}id"))
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        (part,) = (found.attrib["Target"] for found in links if found.get("Id") == link)
        content = book.read(part[1:] if part.startswith("/") else f"xl/{part}")
    if not re.search(rb"<(\w+:)?f[ >]", content):
        return None
    for cell in ElementTree.fromstring(content).iterfind(".//{*}c[{*}f]"):
        value = cell.find("{*}v")
        if value is None or not (value.text or cell.get("t") == "str"):  # a formula may give empty text
            return cell.get("r", "(unnumbered)")
    return None


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    # A workbook holds every number as a float; a header or a code of 2020 must not become 2020.0.
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(getattr(cell, "value", cell))
