"""Excel workbooks, changed in the sheet's XML.

Saving through openpyxl would lose charts, and the value that each formula last had.
"""

import re
import zipfile
from contextlib import closing
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
from openpyxl.utils import get_column_letter

from usn.formats.source import Source
from usn.formats.storage import Sheet
from usn.formats.writing.edit import Edit, Unwritable, Value
from usn.formats.writing.spelling import exact_text, respell_text

_BOOK = "xl/workbook.xml"
_CELL = re.compile(r'<(\w+:|)c\b([^>]*?\br="([A-Z]+\d+)"[^>]*?)(?:/>|>(.*?)</\1c>)', re.DOTALL)
_ROW = re.compile(r'<(\w+:|)row\b[^>]*?\br="(\d+)"[^>]*?(?:/>|>.*?</\1row>)', re.DOTALL)
_FORMULA = re.compile(r"<(\w+:)?f[ />]")
_ANCHORED = re.compile(r"<(\w+:)?(hyperlink|tablePart|drawing|legacyDrawing)[ />]")
_MERGED_TO = re.compile(r'mergeCell ref="\w+:[A-Z]+(\d+)"')


def write_workbook(stored: Sheet, source: Source, edit: Edit, target: Path) -> None:
    with closing(openpyxl.load_workbook(stored.path, read_only=True)) as book:
        sheet = book[stored.name]._worksheet_path
    with zipfile.ZipFile(stored.path) as archive, zipfile.ZipFile(target, "w") as copy:
        names = [name for name in archive.namelist() if re.search(r"sheets/[^/]+\.xml$", name)]
        has_formulas = any(_FORMULA.search(archive.read(name).decode()) for name in names)
        xml = _with_actions(archive.read(sheet).decode(), stored, source, edit)
        if edit.drops:
            dropped = stored.lines[~edit.kept_of(len(stored.lines))]
            is_merged = any(int(row) >= dropped[0] for row in _MERGED_TO.findall(xml))
            if has_formulas or is_merged or _ANCHORED.search(xml):
                raise Unwritable(
                    "formulas, charts, links or the like refer to its rows, which would move. "
                    "Leave out --drop-episodes and --trim-idle, and delete the rows in the "
                    "spreadsheet program."
                )
            xml = _without_rows(xml, dropped)
        changed = {sheet: xml}
        if has_formulas:  # They may read the actions.
            changed[_BOOK] = re.sub(
                r"(<(?:\w+:)?calcPr)(?![^>]*fullCalcOnLoad)",
                r'\1 fullCalcOnLoad="1"',
                archive.read(_BOOK).decode(),
            )
        for member in archive.infolist():
            copy.writestr(member, changed.get(member.filename) or archive.read(member))


def _with_actions(xml: str, stored: Sheet, source: Source, edit: Edit) -> str:
    changes: dict[str, tuple[str, Value]] = {}
    for title, cells in edit.changes.items():
        column = get_column_letter(list(source.fields).index(title) + 1)
        olds = np.asarray(source.fields[title]())
        for row, value in cells.items():
            changes[f"{column}{stored.lines[row]}"] = olds[row], value

    def rewritten(cell: re.Match[str]) -> str:
        prefix, attributes, address, content = cell.groups("")
        if address not in changes:
            return cell[0]
        if _FORMULA.search(content):
            raise Unwritable(f"the action in {address} is a formula. Paste the column as values.")
        old, new = changes[address]
        if isinstance(new, str) or re.search(r'\bt="(s|str|inlineStr)"', attributes):
            attributes = re.sub(r'\st="\w+"', "", attributes) + ' t="inlineStr"'
            text = escape(respell_text(old, new))
            content = f"<{prefix}is><{prefix}t>{text}</{prefix}t></{prefix}is>"
        else:
            content = f"<{prefix}v>{exact_text(new[0])}</{prefix}v>"
        return f"<{prefix}c{attributes}>{content}</{prefix}c>"

    return _CELL.sub(rewritten, xml)


def _without_rows(xml: str, dropped: np.ndarray) -> str:
    gone = set(dropped.tolist())

    def moved_up(number: str) -> int:
        return int(number) - int(np.searchsorted(dropped, int(number), side="right"))

    def renumbered(row: re.Match[str]) -> str:
        address = r'(<[^<>]*?\br="[A-Z]*)\d+'
        return "" if int(row[2]) in gone else re.sub(address, rf"\g<1>{moved_up(row[2])}", row[0])

    extent = r'((?:dimension|autoFilter) ref="\w+:[A-Z]+)(\d+)'
    return re.sub(extent, lambda end: f"{end[1]}{moved_up(end[2])}", _ROW.sub(renumbered, xml))
