"""Excel workbooks. A sheet is read as the text table that it would be saved as.

It is changed in its XML. Saving through openpyxl would lose charts, and each formula's last value.
"""

import re
import warnings
import zipfile
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from string import ascii_uppercase
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.delimited import read_table
from usn.formats.edit import Edit, Unwritable, Value
from usn.formats.files import zip_members
from usn.formats.names import find_roles
from usn.formats.source import NoRows, Source, quote
from usn.formats.spelling import exact_text, respell_text

_BOOK = "xl/workbook.xml"
_CELL = re.compile(r'<(\w+:|)c\b([^>]*?\br="([A-Z]+\d+)"[^>]*?)(?:/>|>(.*?)</\1c>)', re.DOTALL)
_ROW = re.compile(r'<(\w+:|)row\b[^>]*?\br="(\d+)"[^>]*?(?:/>|>.*?</\1row>)', re.DOTALL)
_FORMULA = re.compile(r"<(\w+:)?f[ />]")
_ANCHORED = re.compile(r"<(\w+:)?(hyperlink|tablePart|drawing|legacyDrawing)[ />]")
_MERGED_TO = re.compile(r'mergeCell ref="\w+:[A-Z]+(\d+)"')


class Workbook(Format):
    adds_fields = True

    @classmethod
    def matches(cls, path: Path) -> bool:
        return _BOOK in zip_members(path)

    def read(self) -> Source:
        """The first sheet that has actions."""
        with zipfile.ZipFile(self.path) as archive:
            self.reading.budget.spend_on_text(
                sum(member.file_size for member in archive.infolist())
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of each style that it does not keep.
            sheets = pd.read_excel(
                self.path,
                sheet_name=None,
                header=None,
                dtype=object,
                na_filter=False,
                engine="openpyxl",
            )
        sheets = {name: sheet for name, sheet in sheets.items() if sheet.size}
        sources = []
        for name, sheet in sheets.items():
            one_line_each = sheet.map(lambda cell: " ".join(str(cell).splitlines()))
            text = one_line_each.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
            with suppress(NoRows):
                source, lines, header = read_table(text, "\t", "row", f"the sheet {quote([name])}")
                sources.append((source, name, lines, header))
                if others := [other for other in sheets if other != name]:
                    source.notes.append(f"Did not read the other sheets: {quote(others)}.")
                if {"action", "annotators"} & find_roles(list(source.fields), self.reading).keys():
                    del sources[:-1]
                    break
        if not sources:
            raise NoRows
        source, self.sheet, self.lines, self.header = sources[0]
        self.titles = list(source.fields)
        return source

    def write(self, edit: Edit, copy: Copy) -> None:
        import openpyxl
        from openpyxl.utils import get_column_letter

        with closing(openpyxl.load_workbook(self.path, read_only=True)) as book:
            sheet = book[self.sheet]._worksheet_path
        with (
            zipfile.ZipFile(self.path) as archive,
            zipfile.ZipFile(copy.target(self.path), "w") as packed,
        ):
            names = [name for name in archive.namelist() if re.search(r"sheets/[^/]+\.xml$", name)]
            has_formulas = any(_FORMULA.search(archive.read(name).decode()) for name in names)
            xml = _with_cells(archive.read(sheet).decode(), self._cells(edit))
            if self.source.added in edit.changes:
                last = get_column_letter(len(self.titles) + 1)
                xml = re.sub(r'(dimension ref="\w+:)[A-Z]+', rf"\g<1>{last}", xml)
            if edit.drops:
                dropped = self.lines[~edit.kept_of(len(self.lines))]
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
                packed.writestr(member, changed.get(member.filename) or archive.read(member))

    def _cells(self, edit: Edit) -> dict[str, tuple[str, Value]]:
        """By address, the old text and the new value."""
        from openpyxl.utils import get_column_letter

        changes, added = dict[str, tuple[str, Value]](), self.source.added
        for title, cells in edit.changes.items():
            column = get_column_letter([*self.titles, added].index(title) + 1)
            olds = (
                [""] * len(self.lines)
                if title == added
                else np.asarray(self.source.fields[title]())
            )
            changes |= {
                f"{column}{self.lines[row]}": (olds[row], new) for row, new in cells.items()
            }
            if title == added and self.header:
                changes[f"{column}{self.header}"] = "", added
        return changes


def _with_cells(xml: str, changes: dict[str, tuple[str, Value]]) -> str:
    by_line = defaultdict[str, set[str]](set)
    for address in changes:
        by_line[address.lstrip(ascii_uppercase)].add(address)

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
            attributes = attributes.replace(' t="e"', "")  # It was an error, such as #N/A.
            content = f"<{prefix}v>{exact_text(new[0])}</{prefix}v>"
        return f"<{prefix}c{attributes}>{content}</{prefix}c>"

    def completed(row: re.Match[str]) -> str:
        """A blank cell is not in the file at all."""
        prefix, cells = row[1], {own[3]: own[0] for own in _CELL.finditer(row[0])}
        if not (blank := by_line[row[2]] - cells.keys()):
            return row[0]
        cells |= {address: f'<{prefix}c r="{address}"/>' for address in blank}
        in_order = [cells[own] for own in sorted(cells, key=lambda own: (len(own), own))]
        return "".join([row[0][: row[0].index(">") + 1], *in_order, f"</{prefix}row>"])

    return _CELL.sub(rewritten, _ROW.sub(completed, xml))


def _without_rows(xml: str, dropped: np.ndarray) -> str:
    gone = set(dropped.tolist())

    def moved_up(number: str) -> int:
        return int(number) - int(np.searchsorted(dropped, int(number), side="right"))

    def renumbered(row: re.Match[str]) -> str:
        address = r'(<[^<>]*?\br="[A-Z]*)\d+'
        return "" if int(row[2]) in gone else re.sub(address, rf"\g<1>{moved_up(row[2])}", row[0])

    extent = r'((?:dimension|autoFilter) ref="\w+:[A-Z]+)(\d+)'
    return re.sub(extent, lambda end: f"{end[1]}{moved_up(end[2])}", _ROW.sub(renumbered, xml))
